package metrics

import (
	"fmt"

	"github.com/marginal/marginal"
)

// decisions holds the true and the decided marks of one label at a time.
type decisions struct {
	truth, decided marginal.Target
	weights        []float64
	matches        []match
	want, got      []marginal.Mark
}

func newDecisions(truth marginal.Target, p *marginal.Prediction, weights []float64) (*decisions, error) {
	matches, err := align(truth, p, weights)
	if err != nil {
		return nil, err
	}
	if p.Decided == nil {
		return nil, fmt.Errorf("metrics: %w: the prediction has no decisions", marginal.ErrUnsupported)
	}
	return &decisions{truth, p.Decided, weights, matches, make([]marginal.Mark, p.Len()), make([]marginal.Mark, p.Len())}, nil
}

// classes returns each row's true and decided column, if both are Classes.
func (d *decisions) classes() (want, got []int, ok bool) {
	truth, truthOK := d.truth.(marginal.Classes)
	decided, decidedOK := d.decided.(marginal.Classes)
	return truth.Index, decided.Index, truthOK && decidedOK
}

// each visits the rows that are judged for a label.
func (d *decisions) each(m match, visit func(row int, want, got bool)) {
	fillMarks(d.want, d.truth, m.truth)
	fillMarks(d.got, d.decided, m.model)
	for i, want := range d.want {
		if want != marginal.Unjudged {
			visit(i, want == marginal.Positive, d.got[i] == marginal.Positive)
		}
	}
}

// f1 returns the terms of F1 = TP / (TP + (FP + FN)/2) for a label.
func (d *decisions) f1(m match) (hits, total float64) {
	d.each(m, func(row int, want, got bool) {
		switch w := weightAt(d.weights, row); {
		case want && got:
			hits, total = hits+w, total+w
		case want || got:
			total += w / 2
		}
	})
	return hits, total
}

// Accuracy returns the share of rows whose class is decided rightly. With tags,
// a row is right if every tag judged for it is.
func Accuracy(truth marginal.Target, p *marginal.Prediction, weights []float64) (float64, error) {
	d, err := newDecisions(truth, p, weights)
	if err != nil {
		return 0, err
	}
	if want, got, ok := d.classes(); ok {
		var right mean
		for i, class := range want {
			hit := 0
			if d.matches[class].model == got[i] {
				hit = 1
			}
			right = right.with(float64(hit), weightAt(weights, i))
		}
		return right.value()
	}
	judged, wrong := make([]bool, p.Len()), make([]float64, p.Len())
	for _, m := range d.matches {
		d.each(m, func(row int, want, got bool) {
			judged[row] = judged[row] || m.truth != absent
			if want != got {
				wrong[row] = 1
			}
		})
	}
	var right mean
	for i := range judged {
		if judged[i] {
			right.add(1-wrong[i], weightAt(weights, i))
		}
	}
	return right.value()
}

// F1 returns the harmonic mean of precision and recall for the decisions on each
// label. Their mean is the macro F1. A label that is neither true of any row nor
// decided for any is left out.
func F1(truth marginal.Target, p *marginal.Prediction, weights []float64) (ByLabel, error) {
	d, err := newDecisions(truth, p, weights)
	if err != nil {
		return ByLabel{}, err
	}
	return byLabel(d.matches, errNoPositive, func(m match) (float64, bool) {
		hits, total := d.f1(m)
		return hits / total, total > 0
	})
}

// MicroF1 returns the F1 of the decisions on all labels taken together.
func MicroF1(truth marginal.Target, p *marginal.Prediction, weights []float64) (float64, error) {
	d, err := newDecisions(truth, p, weights)
	if err != nil {
		return 0, err
	}
	var f1 mean
	for _, m := range d.matches {
		hits, total := d.f1(m)
		f1.add(hits/total, total)
	}
	if f1.weight == 0 {
		return 0, errNoPositive
	}
	return f1.value()
}

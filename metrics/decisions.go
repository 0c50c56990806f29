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

// An f1 holds the terms of F1 = TP / (TP + (FP + FN)/2).
type f1 struct{ hits, total float64 }

// f1s returns the terms of each label.
func (d *decisions) f1s() map[match]f1 {
	terms := make([]f1, len(d.matches))
	if want, got, ok := d.classes(); ok {
		place := make([]int, len(d.matches)) // of each column of the prediction
		for at, m := range d.matches {
			if m.model != absent {
				place[m.model] = at
			}
		}
		for i, class := range want {
			terms[class].add(true, class == place[got[i]], weightAt(d.weights, i))
			terms[place[got[i]]].add(false, class != place[got[i]], weightAt(d.weights, i))
		}
	} else {
		for at, m := range d.matches {
			d.each(m, func(row int, want, got bool) { terms[at].add(want, got, weightAt(d.weights, row)) })
		}
	}
	byMatch := make(map[match]f1, len(terms))
	for at, m := range d.matches {
		byMatch[m] = terms[at]
	}
	return byMatch
}

func (f *f1) add(want, got bool, weight float64) {
	switch {
	case want && got:
		f.hits, f.total = f.hits+weight, f.total+weight
	case want || got:
		f.total += weight / 2
	}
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
	terms := d.f1s()
	return byLabel(d.matches, errNoPositive, func(m match) (float64, bool) {
		f := terms[m]
		return f.hits / f.total, f.total > 0
	})
}

// MicroF1 returns the F1 of the decisions on all labels taken together.
func MicroF1(truth marginal.Target, p *marginal.Prediction, weights []float64) (float64, error) {
	d, err := newDecisions(truth, p, weights)
	if err != nil {
		return 0, err
	}
	var micro mean
	terms := d.f1s()
	for _, m := range d.matches {
		f := terms[m]
		micro.add(f.hits/f.total, f.total)
	}
	if micro.weight == 0 {
		return 0, errNoPositive
	}
	return micro.value()
}

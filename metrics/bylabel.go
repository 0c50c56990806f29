package metrics

import "github.com/marginal/marginal"

// ByLabel is a measure of each label, and its mean over the labels.
type ByLabel struct {
	Mean   float64
	Labels []marginal.Label // those of the truth first, in their order
	Values []float64        // one for each of Labels
	// LeftOut is the labels for which the measure is not defined, such as a tag
	// with no positive. They are not in Labels and do not count in Mean.
	LeftOut []marginal.Label
}

// byLabel measures each label, and returns ifNone if all are left out.
func byLabel(matches []match, ifNone error, measure func(match) (value float64, defined bool)) (ByLabel, error) {
	var b ByLabel
	for _, m := range matches {
		if v, ok := measure(m); ok {
			b.Labels, b.Values = append(b.Labels, m.label), append(b.Values, v)
			b.Mean += v
		} else {
			b.LeftOut = append(b.LeftOut, m.label)
		}
	}
	if len(b.Values) == 0 {
		return b, ifNone
	}
	b.Mean /= float64(len(b.Values))
	return b, nil
}

// MAP returns the [AP] of each label and their mean. Each class is ranked against
// the rest. A label with no positive row is left out; if all are, the error is
// [ErrUndefined].
func MAP(truth marginal.Target, p *marginal.Prediction, weights []float64) (ByLabel, error) {
	return rankByLabel(truth, p, weights, errNoPositive, (*rankCounts).ap)
}

// MeanAUC returns the [AUC] of each label and their mean. Each class is ranked
// against the rest. A label that lacks a positive row or a negative one is left out.
func MeanAUC(truth marginal.Target, p *marginal.Prediction, weights []float64) (ByLabel, error) {
	return rankByLabel(truth, p, weights, errOneSided, (*rankCounts).auc)
}

func rankByLabel(truth marginal.Target, p *marginal.Prediction, weights []float64,
	ifNone error, measure func(*rankCounts) (float64, bool),
) (ByLabel, error) {
	matches, err := align(truth, p, weights)
	if err != nil {
		return ByLabel{}, err
	}
	var t rankCounts
	scores, marks := make([]float64, p.Len()), make([]marginal.Mark, p.Len())
	return byLabel(matches, ifNone, func(m match) (float64, bool) {
		fillScores(scores, p, m.model)
		fillMarks(marks, truth, m.truth)
		t.count(scores, marks, weights)
		return measure(&t)
	})
}

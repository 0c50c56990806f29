package main

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/svm"
)

// answers is what scikit-learn said of some rows. A model has only some of the lists.
type answers struct {
	Rows                  matrix
	Labels                []*marginal.Label // nil for a near tie
	Scores, Probabilities []float64
	Pairs                 []float64 // the decision values of an SVC
}

// gap returns how far the model's numbers are from the answers. Another label is an error.
func (a answers) gap(ctx context.Context, model *feature.Model) (float64, error) {
	x := a.Rows.input()
	if len(a.Scores)+len(a.Probabilities)+len(a.Pairs) == 0 {
		return 0, errors.New("the file has no answers to check the model by")
	}
	p, err := model.Predict(ctx, x)
	if err != nil {
		return 0, err
	}
	decided, _ := p.Decided.(marginal.Classes)
	if decided.Len() != len(a.Labels) {
		return 0, fmt.Errorf("the model gives %d labels, and scikit-learn gave %d", decided.Len(), len(a.Labels))
	}
	for i, want := range a.Labels {
		if want != nil && decided.At(i) != *want {
			return 0, fmt.Errorf("row %d is %q, and in scikit-learn %q", i, decided.At(i), *want)
		}
	}
	var pairs []float64
	if machines, ok := model.Predictor().(*svm.Model); ok && a.Pairs != nil {
		if x, err = model.Steps().Transform(ctx, x); err == nil {
			pairs, err = machines.DecisionValues(ctx, x)
		}
	}
	return max(largestGap(a.Scores, p.Scores), largestGap(a.Probabilities, p.Probabilities), largestGap(a.Pairs, pairs)), err
}

func largestGap(want, got []float64) (gap float64) {
	if want != nil && len(got) != len(want) {
		return math.Inf(1)
	}
	for i, w := range want {
		gap = max(gap, math.Abs(got[i]-w)/max(1, math.Abs(w)))
	}
	return gap
}

package svm

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/marginal/marginal/internal/estimator"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/kernel"
)

// A Regressor is ε-support vector regression. For rows with value y and weight w,
// it finds the f(x) = Σ β·k(xᵢ, x) + b that minimises
//
//	½‖f‖² + C Σ w·max(0, |y − f(x)| − Epsilon).
//
// It takes [marginal.Values], and the inputs and weights that a [Classifier] takes.
// C and Epsilon are in the units of the values.
type Regressor struct {
	C       float64       // as in [Classifier]; 0 means 1
	Epsilon float64       // errors up to this are free, and make no support vector
	Kernel  kernel.Kernel // nil means kernel.RBF{}

	// Tolerance is as in [Classifier], in the units of the values; 0 means 0.001. If their
	// standard deviation or interquartile range is under 1, it counts in units of that.
	Tolerance     float64
	MaxIterations int // as in [Classifier]
}

// Fit returns the model of data. If it stops short of the tolerance, it returns the
// model together with [marginal.ErrNotConverged].
func (r Regressor) Fit(ctx context.Context, data marginal.Dataset) (*Model, error) {
	return r.learner().fit(ctx, data)
}

// Train implements [marginal.Trainer].
func (r Regressor) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	return estimator.AsPredictor(r.Fit(ctx, data))
}

// SharesWith implements [marginal.Sharer]. All kernel machines share work.
func (Regressor) SharesWith(other marginal.Trainer) bool { return isLearner(other) }

// RunBatch implements [marginal.Sharer], as [Classifier.RunBatch] does.
func (Regressor) RunBatch(ctx context.Context, data marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	return runBatch(ctx, data, jobs, done)
}

func (r Regressor) learner() learner {
	return learner{regression{r.Epsilon}, r.Kernel, cmp.Or(r.C, 1), r.Tolerance, r.MaxIterations, nil}
}

type regression struct{ epsilon float64 }

func (r regression) plan(data marginal.Dataset, rows []int) (*plan, error) {
	if !(r.epsilon >= 0) || math.IsInf(r.epsilon, 0) {
		return nil, fmt.Errorf("%w: Epsilon is %g, want a finite number of 0 or more", marginal.ErrSetting, r.epsilon)
	}
	y, ok := data.Y.(marginal.Values)
	if !ok {
		return nil, errTarget(data.Y, "Values")
	}
	return &plan{
		rule: valueRule, segments: [][]int{rows}, epsilon: r.epsilon, spread: spread(data, y, rows),
		tasks: []task{{none, none, []int{0}, func(i int) variable {
			return variable{y[i], -data.Weight(i), data.Weight(i)}
		}}},
	}, nil
}

// spread returns the standard deviation of the values or, since a few outliers can
// inflate that, their interquartile range if it is smaller and not 0.
func spread(data marginal.Dataset, y marginal.Values, rows []int) float64 {
	if len(rows) == 0 {
		return 0
	}
	values, weights := array.Pick(y, rows), make([]float64, len(rows))
	for a, i := range rows {
		weights[a] = data.Weight(i)
	}
	stat.SortWeighted(values, weights)
	if values[0] == values[len(values)-1] {
		return 0
	}
	deviation := stat.PopStdDev(values, weights)
	quartiles := stat.Quantile(0.75, stat.Empirical, values, weights) - stat.Quantile(0.25, stat.Empirical, values, weights)
	return min(deviation, cmp.Or(quartiles, deviation))
}

package linear

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/estimator"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/linfit"
)

// A RegressionLoss is the price of an error e, after Epsilon is taken off its size.
type RegressionLoss int

const (
	// Squared is e². With [L2] it makes ridge regression, and with [L1] the lasso.
	Squared RegressionLoss = iota
	// Absolute is |e|, which outliers sway less. It makes support vector regression.
	Absolute
)

// A Regressor learns [marginal.Values] by minimising
//
//	Penalty(w) + C·Σ weight[i]·Loss(max(0, |y[i] − w·x[i] − b| − Epsilon)).
//
// The zero value is ridge regression, whose usual λ or alpha is 1/(2·C).
// It takes the inputs that a [Classifier] does.
type Regressor struct {
	Loss    RegressionLoss
	Penalty Penalty
	C       float64 // 0 means 1
	Epsilon float64 // the largest error that costs nothing

	// Tolerance is how far the objective may lie above its minimum, as a fraction.
	// 0 means 0.00001 for Squared and 0.001 for Absolute. A nil error means that a
	// duality gap proves it. Rounding the weights to float32 may then add errors of a millionth
	// of the targets' spread, which do not count. Where the rows are fitted exactly, a large
	// C can make those most of [Model.Objective] and of [Model.Gap].
	Tolerance float64
	// MaxIterations caps the solver's steps. 0 means 20,000.
	MaxIterations int
	// Seed orders the rows for the solver that visits them one by one.
	Seed uint64
}

// Fit returns the model of data. With [marginal.ErrNotConverged] it returns the model reached.
func (r Regressor) Fit(ctx context.Context, data marginal.Dataset) (*Model, error) {
	return fit(ctx, r, data, nil)
}

// Train implements [marginal.Trainer].
func (r Regressor) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	return estimator.AsPredictor(fit(ctx, r, data, nil))
}

// TrainFrom implements [marginal.WarmTrainer]. The start must be the [*Model] of a
// Regressor, with the same number of features.
func (r Regressor) TrainFrom(ctx context.Context, data marginal.Dataset, start marginal.Predictor) (marginal.Predictor, error) {
	return estimator.AsPredictor(fit(ctx, r, data, start))
}

// SharesWith implements [marginal.Sharer]. All Regressors share work.
func (Regressor) SharesWith(other marginal.Trainer) bool {
	_, ok := as[Regressor](other)
	return ok
}

// RunBatch implements [marginal.Sharer], as [Classifier.RunBatch] does.
func (Regressor) RunBatch(ctx context.Context, data marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	return runFolds[Regressor](ctx, data, jobs, done)
}

func (r Regressor) settings() (settings, error) {
	loss, tolerance := linfit.Absolute, r.Tolerance
	if r.Loss == Squared {
		loss, tolerance = linfit.Squared, cmp.Or(r.Tolerance, 1e-5)
	} else if r.Loss != Absolute {
		return settings{}, fmt.Errorf("linear: %w: there is no RegressionLoss %d", marginal.ErrSetting, r.Loss)
	}
	if err := checkSize("Epsilon", r.Epsilon); err != nil {
		return settings{}, err
	}
	return newSettings(loss, r.Penalty, r.C, tolerance, r.MaxIterations, r.Seed)
}

// plan poses one problem, on targets moved so that an intercept alone is best at zero, or nearly.
func (r Regressor) plan(s settings, data marginal.Dataset) (plan, error) {
	y, ok := data.Y.(marginal.Values)
	if !ok {
		return plan{}, fmt.Errorf("linear: %w: a Regressor needs Values, not %T", marginal.ErrUnsupported, data.Y)
	}
	p := newProblem(s, len(y), []int{0})
	var total, sum, spread float64
	for i, v := range y {
		total, sum = total+data.Weight(i), sum+(v-y[0])*data.Weight(i)
	}
	if p.offset = y[0] + sum/total; r.Loss == Absolute {
		p.offset = middle(y, data, total, p.offset)
	}
	for i, v := range y {
		p.Target[i], p.Cost[i] = v-p.offset, s.c*data.Weight(i)
		spread += math.Abs(v-p.offset) * data.Weight(i)
	}
	spread /= total
	p.Regression, p.Epsilon, p.Unit = true, r.Epsilon, spread
	if lo, hi := slices.Min(p.Target), slices.Max(p.Target); hi-lo <= 2*r.Epsilon { // An intercept alone has no loss.
		p.Prior[0], p.Settled = min(max(0, hi-r.Epsilon), lo+r.Epsilon), true
	}
	return plan{output: outputValue, problems: 1, pose: func(int) *problem { return p }}, nil
}

// middle returns the weighted median of the targets, or their mean if that is nearly one.
func middle(y marginal.Values, data marginal.Dataset, total, mean float64) float64 {
	var below float64
	for i, v := range y {
		if v < mean {
			below += data.Weight(i)
		}
	}
	if math.Abs(below/total-0.5) < 0.02 {
		return mean
	}
	order := array.Range[int](0, len(y))
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(y[i], y[j]) })
	for below = data.Weight(order[0]); 2*below < total && len(order) > 1; below += data.Weight(order[0]) {
		order = order[1:]
	}
	return y[order[0]]
}

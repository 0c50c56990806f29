package svm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/internal/work"
	"github.com/marginal/marginal/kernel"
)

// Logistic is kernel logistic regression. It finds the functions
// f(x) = Σ β·k(xᵢ, x) + b that minimise
//
//	½ Σ ‖f‖² − C Σ w·log P(y | x).
//
// For a tag, or for the later of two classes, P is 1/(1 + exp(−f)). Three or more
// classes have a function each, and P is their softmax. The score of a tag is f, and
// that of a class is log P. It takes the same data as a [Classifier].
//
// It gives probabilities without calibration, but unless the kernel matrix has a low
// rank, every row is a support vector and each of some tens of iterations reads the
// whole matrix. It is fastest where [marginal.WithMemory] allows 4·rows² bytes. If the
// kernel is not positive semi-definite there is no minimum, and the result is either
// the best f over a few rows on which it is, or [marginal.ErrNotConverged].
//
// A tag whose judged rows, of total weight W, are all on one side gives the other
// side the probability 1/(W + 2).
type Logistic struct {
	C      float64       // the weight of the loss; 0 means 1
	Kernel kernel.Kernel // nil means kernel.RBF{}

	// Balanced and ClassWeights are as in [Classifier]. The probabilities are then
	// those of the reweighted classes.
	Balanced     bool
	ClassWeights map[marginal.Label]float64

	// Tolerance is the change in f at any training row below which a step counts as
	// small; 0 means 0.001. A fit has converged if its duality gap is within ten times
	// that share of the objective, or within 1% once its steps are small.
	Tolerance     float64
	MaxIterations int // 0 means 5,000
}

// Fit returns the model of data. If it stops short of the tolerance, it returns the
// model together with [marginal.ErrNotConverged].
func (l Logistic) Fit(ctx context.Context, data marginal.Dataset) (*Model, error) {
	return l.learner().fit(ctx, data)
}

// Train implements [marginal.Trainer].
func (l Logistic) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	return estimator.AsPredictor(l.Fit(ctx, data))
}

// SharesWith implements [marginal.Sharer]. All kernel machines share work.
func (Logistic) SharesWith(other marginal.Trainer) bool { return isLearner(other) }

// RunBatch implements [marginal.Sharer]. It shares distances and kernel values as [Classifier.RunBatch] does.
func (Logistic) RunBatch(ctx context.Context, data marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	return runBatch(ctx, data, jobs, done)
}

func (l Logistic) learner() learner {
	return learner{classification{l.Balanced, l.ClassWeights}, l.Kernel, cmp.Or(l.C, 1), l.Tolerance, l.MaxIterations, l}
}

func (l Logistic) check() error {
	if !array.Finite(l.C) {
		return fmt.Errorf("%w: C is %g, and logistic regression needs a finite one", marginal.ErrSetting, l.C)
	}
	return nil
}

func (Logistic) rules() (classes, tags *rule) { return softmaxRule, sigmoidRule }

// learn advances the problems side by side, so that one pass over the kernel matrix serves all.
func (l Logistic) learn(ctx context.Context, v *view, problems []problem) error {
	ctx, advance := marginal.StartTask(ctx, "kernel logistic regression", 0)
	all := make([]*descent, len(problems))
	tolerance, limit := cmp.Or(l.Tolerance, 1e-3), cmp.Or(l.MaxIterations, 5000)
	curvatures := make([]float64, len(v.rows))
	for i, c := range problems {
		all[i] = newDescent(c, cmp.Or(l.C, 1), tolerance)
		for _, column := range all[i].curvatures {
			for row, curvature := range column {
				curvatures[row] = max(curvatures[row], curvature)
			}
		}
	}
	b, err := newBasis(ctx, v, len(problems)*len(problems[0].machines), curvatures)
	if err != nil {
		return err
	}
	stopped := func(d *descent) bool { return d.stopped }
	moving := slices.DeleteFunc(slices.Clone(all), stopped)
	var waiting []*descent // for a check, which one pass makes for all
	for len(moving) > 0 {
		if err := work.For(ctx, len(moving), func(i int) error { return moving[i].precondition(ctx, b) }); err != nil {
			return err
		}
		if !b.complete {
			var values, gradients [][]float64
			for _, d := range moving {
				values, gradients = append(values, d.gradientAt...), append(gradients, d.gradient...)
			}
			if b.needsFloat64 {
				err = v.f.AddPrecisely(ctx, values, v.x, v.rows, v.rows, gradients)
			} else {
				err = v.combineEach(ctx, values, v.rows, gradients)
			}
			if err != nil {
				return err
			}
		}
		if err := work.For(ctx, len(moving), func(i int) error {
			moving[i].step(limit)
			return nil
		}); err != nil {
			return err
		}
		for _, d := range moving {
			// Rounding can end a descent at the optimum, which the gap of a convex problem shows.
			if d.stopped && (d.lastStep <= d.tolerance || d.iterations < limit && v.f.IsDefinite()) {
				waiting = append(waiting, d)
			}
		}
		if moving = slices.DeleteFunc(moving, stopped); len(moving) == 0 {
			if err := certify(ctx, v, b, waiting, 10*tolerance); err != nil {
				return err
			}
			moving, waiting = slices.DeleteFunc(waiting, stopped), nil
		}
		advance(1)
	}
	for _, d := range all {
		objective := d.objective(d.f)
		for j := range d.machines {
			m := &d.machines[j]
			m.Bias, m.Objective, m.Iterations, m.Converged = d.bias[j], objective, d.iterations, d.converged
			if m.expand(v.rows, d.beta[j]); !array.Finite(m.Bias, objective) {
				return fmt.Errorf("%w: the solution overflows; scale the features and the weights", marginal.ErrNotFinite)
			}
		}
	}
	return nil
}

var (
	softmaxRule = newRule(rule{"softmax", fitsMulticlass, scoreSoftmax, func(labels []marginal.Label, scores []float64) *marginal.Prediction {
		return withProbabilities(marginal.DecideClasses(labels, scores), math.Exp)
	}})
	sigmoidRule = newRule(rule{"sigmoids", fitsEachLabel, scoreDirectly, func(labels []marginal.Label, scores []float64) *marginal.Prediction {
		return withProbabilities(marginal.DecideTags(labels, scores, 0), sigmoid)
	}})
)

func withProbabilities(p *marginal.Prediction, of func(score float64) float64) *marginal.Prediction {
	p.Probabilities = make([]float64, len(p.Scores))
	for i, score := range p.Scores {
		p.Probabilities[i] = of(score)
	}
	return p
}

func sigmoid(f float64) float64 { return 1 / (1 + math.Exp(-f)) }

func scoreSoftmax(h *head, scores, values, spare []float64) {
	scoreMulticlass(h, scores, values, spare)
	if lone := h.machines[0].Negative; lone != none {
		scores[lone] = 0
	}
	estimator.LogSoftmax(scores)
}

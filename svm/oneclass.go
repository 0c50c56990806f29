package svm

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/estimator"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/kernel"
)

// A OneClass learns a region that holds most of its training rows (Schölkopf et al.,
// 2001), to tell usual rows from novel ones. Its score f(x) = Σ β·k(xᵢ, x) + b is
// positive inside the region. Each β lies between 0 and its row's weight, and they
// add up to Nu times the total weight. The rows on the boundary count as inside: b is
// raised by the error of the solution and of float32, so that they score just above 0.
//
// Without targets, the prediction has one column, as that of a regression. With
// [marginal.Tags], each tag gets a region from its positive rows alone, so a search
// can tune the settings on MAP. Inputs and weights are those of a [Classifier].
type OneClass struct {
	// Nu, up to 1, is the greatest share of the training rows that is left outside, and
	// the least share that become support vectors; 0 means 0.1.
	Nu     float64
	Kernel kernel.Kernel // nil means kernel.RBF{}

	Tolerance     float64 // as in [Classifier]
	MaxIterations int     // as in [Classifier]
}

// Fit returns the model of data. If it stops short of the tolerance, it returns the
// model together with [marginal.ErrNotConverged].
func (o OneClass) Fit(ctx context.Context, data marginal.Dataset) (*Model, error) {
	return o.learner().fit(ctx, data)
}

// Train implements [marginal.Trainer].
func (o OneClass) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	return estimator.AsPredictor(o.Fit(ctx, data))
}

// SharesWith implements [marginal.Sharer]. All kernel machines share work.
func (OneClass) SharesWith(other marginal.Trainer) bool { return isLearner(other) }

// RunBatch implements [marginal.Sharer], as [Classifier.RunBatch] does.
func (OneClass) RunBatch(ctx context.Context, data marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	return runBatch(ctx, data, jobs, done)
}

func (o OneClass) learner() learner {
	return learner{novelty{cmp.Or(o.Nu, 0.1)}, o.Kernel, 1, o.Tolerance, o.MaxIterations, nil}
}

type novelty struct{ nu float64 }

func (n novelty) plan(data marginal.Dataset, rows []int) (*plan, error) {
	if !(n.nu > 0 && n.nu <= 1) {
		return nil, fmt.Errorf("%w: Nu is %g, want more than 0 and at most 1", marginal.ErrSetting, n.nu)
	}
	switch y := data.Y.(type) {
	case nil:
		usual := func(i int) variable { return variable{upper: data.Weight(i)} }
		return &plan{rule: valueRule, segments: [][]int{rows}, nu: n.nu, tasks: []task{{none, none, []int{0}, usual}}}, nil
	case marginal.Tags:
		p := planEachTag(y, rows, func(tag int) func(int) variable {
			return func(i int) variable {
				if y.Row(i)[tag] != marginal.Positive {
					return variable{}
				}
				return variable{upper: data.Weight(i)}
			}
		})
		p.nu = n.nu
		return p, nil
	}
	return nil, errTarget(data.Y, "nil or Tags")
}

// raisedBias returns a bias under which the rows that score 0 in m stay inside the region,
// however a prediction rounds.
func (s *source) raisedBias(m Machine) float64 {
	terms := math.Abs(m.Bias)    // On the boundary, terms of one sign add up to this.
	if s.f.Pairing == gram.Dot { // Those of both signs cancel, and their errors partly do.
		terms += floats.Norm(m.Coefficients, 2) * largestValue(s.f, s.x, m.Support)
	}
	return math.Nextafter(m.Bias+s.rounding*terms, math.Inf(1))
}

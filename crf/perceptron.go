package crf

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/internal/simd"
)

// Perceptron trains the averaged structured perceptron (Collins, 2002): each graph
// that is decoded wrongly moves the weights towards its labels, and the model has the
// mean of the weights over all steps. It has no objective, so it never fails to
// converge. Unlabelled nodes and their edges are left out.
type Perceptron struct {
	// Potential gives the scores, and is [Linear] or [Kernel]. Nil means Linear.
	Potential Potential
	// Epochs is the number of passes over the data. 0 means 10, or enough for 1,000
	// steps, of which each graph makes one.
	Epochs int
	// Inference serves training and the model.
	Inference Inference
	// Seed orders the graphs, and is passed to the potential.
	Seed uint64
}

// leastSteps is the default for a few graphs, however large: each update then overshoots,
// and only the mean of many is good.
const leastSteps = 1000

// Train implements [marginal.Trainer]. The predictor is a [*Model].
func (p Perceptron) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	return estimator.AsPredictor(p.Fit(ctx, data))
}

// Fit trains a model.
func (p Perceptron) Fit(ctx context.Context, data marginal.Dataset) (*Model, error) {
	if err := checkSettings([]string{"Epochs"}, float64(p.Epochs)); err != nil {
		return nil, err
	}
	t, err := setup{potential: p.Potential, inference: p.Inference, seed: p.Seed, detach: true, online: true, standardise: true}.prepare(ctx, data)
	if err != nil {
		return nil, err
	}
	f, err := t.linear("Perceptron")
	if err != nil {
		return nil, err
	}
	passes, rate := cmp.Or(p.Epochs, max(10, (leastSteps-1)/len(t.all)+1)), t.perceptronRate()
	ctx, advance := marginal.StartTask(ctx, "crf: perceptron", passes)
	// The mean is w less each update times the share of the steps that came before it.
	o, w, missed := newOnline(t, p.Seed), f.Start(), f.Start()
	step, steps := -1.0, float64(passes)*float64(len(t.all))
	for range passes {
		err := o.sweep(ctx, w, func(_ int, truth *truth) error {
			step++
			best, err := o.solver.Decode(ctx, &o.problem)
			if err != nil || slices.Equal(best.Labels, truth.y) {
				return err
			}
			if err := o.move(ctx, w, rate*truth.weight, truth.y, best.Labels); err != nil {
				return err
			}
			return o.move(ctx, missed, rate*truth.weight*step/steps, truth.y, best.Labels)
		})
		if err != nil {
			return nil, err
		}
		advance(1)
	}
	simd.Axpy(-1, missed, w)
	return t.finish(ctx, w, Summary{passes, math.NaN(), math.Inf(1)}, nil)
}

// perceptronRate returns the size of a step. It changes no decision, but keeps the scores
// within the range that inference is made for, whatever the weights and sizes of the graphs.
func (t *training) perceptronRate() float64 {
	return min(1, 16*float64(len(t.all))/float64(t.x.Len())) / t.maxWeight()
}

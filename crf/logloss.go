package crf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/internal/penalty"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/internal/lbfgs"
)

// LogLoss trains a conditional random field (Lafferty, McCallum and Pereira, 2001)
// by L-BFGS, or by the potential's own [Optimizer]. It minimises
//
//	Σ weight·(log Z − score of the true labels) + L1·‖w‖₁ + L2·‖w‖².
//
// Unlabelled nodes are summed over, and the objective is then not convex. On a graph
// with loops that is too large to enumerate, log Z gives way to its convex
// tree-reweighted bound (Wainwright, 2006).
//
// With [Linear], [Kernel] or another [LinearFunction], a nil error means that the duality gap has met
// the Tolerance. That proves the objective so near its minimum, and [Summary.Gap] has the bound,
// unless the likelihood sums over unlabelled nodes, messages stand in for exact inference, or
// a kernel is not known to be positive semi-definite. There the same test shows only that
// the gradient is small. With any other [Function], a nil error means that progress has become
// slow, and with an [Optimizer], such as [Neural], that it has run its course.
type LogLoss struct {
	// Potential gives the scores. Nil means [Linear].
	Potential Potential
	// L1 and L2 weigh the penalties, as CRFsuite's c1 and c2 do. If both are 0, L2 is 1.
	L1, L2 float64
	// Pseudo replaces the likelihood by the product, over the nodes, of the
	// probability of each label given its neighbours' (Besag, 1975), which needs no
	// inference. Unlabelled nodes and their edges are left out. It is less accurate,
	// since it hardly tells which label should fill a region. So on large graphs
	// with loops, the log loss of each node without its edges is added, and
	// afterwards each class's score is shifted until decoding some of those graphs
	// gives the classes their true shares.
	Pseudo bool
	// Inference serves training and the model. [infer.LoopyBP] defines no objective,
	// so on graphs with loops it needs Pseudo.
	Inference Inference
	// Tolerance ends training once ten iterations have together lowered the objective by
	// less than this fraction of it, and the duality gap is within max(√Tolerance, 1e-4)
	// of it. 0 means 1e-4, and so a gap of 1%.
	Tolerance float64
	// MaxIterations limits L-BFGS. 0 means 10,000.
	MaxIterations int
	// Seed is for potentials that draw random numbers.
	Seed uint64
}

// Train implements [marginal.Trainer]. The predictor is a [*Model].
func (l LogLoss) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	return estimator.AsPredictor(l.Fit(ctx, data))
}

// Fit trains a model. An error that is [marginal.ErrNotConverged] comes with one.
func (l LogLoss) Fit(ctx context.Context, data marginal.Dataset) (*Model, error) {
	return l.fit(ctx, data, nil)
}

// TrainFrom implements [marginal.WarmTrainer]. Start must be a [*Model]. If it has the
// same labels and kinds of edge, training begins with its weights for the features
// that the two share. A [Neural] potential ignores it. With unlabelled nodes, the
// minimum reached may be another than that of Train.
func (l LogLoss) TrainFrom(ctx context.Context, data marginal.Dataset, start marginal.Predictor) (marginal.Predictor, error) {
	earlier, ok := start.(*Model)
	if !ok {
		return nil, fmt.Errorf("crf: %w: cannot start from a %T", marginal.ErrUnsupported, start)
	}
	return estimator.AsPredictor(l.fit(ctx, data, earlier))
}

// Gradient returns the loss of the graphs of x under scores from any source, without
// penalty, and sets d to its gradient with respect to them. Node i has label y[i], or
// none if that is -1. The features of x are not read.
func (l LogLoss) Gradient(ctx context.Context, x Graphs, y []int, scores, d *Tables) (float64, error) {
	return l.loss().gradient(ctx, l.Inference, l.Pseudo, x, y, scores, d)
}

func (l LogLoss) loss() lossFunc {
	if l.Pseudo {
		return pseudoLikelihood
	}
	return likelihood
}

func (l LogLoss) fit(ctx context.Context, data marginal.Dataset, earlier *Model) (*Model, error) {
	if err := checkSettings([]string{"L1", "L2", "Tolerance", "MaxIterations"}, l.L1, l.L2, l.Tolerance, float64(l.MaxIterations)); err != nil {
		return nil, err
	}
	if l.L1 == 0 && l.L2 == 0 {
		l.L2 = 1
	}
	t, err := setup{potential: l.Potential, inference: l.Inference, seed: l.Seed, detach: l.Pseudo, pseudo: l.Pseudo, earlier: earlier}.prepare(ctx, data)
	if err != nil {
		return nil, err
	}
	t.model.probabilistic = true
	r := &risk{training: t, loss: l.loss(), inference: l.Inference}
	m, err := l.minimize(ctx, r)
	if m != nil && l.Pseudo {
		if err := t.fitOffsets(ctx); err != nil {
			return nil, err
		}
	}
	return m, err
}

func (l LogLoss) minimize(ctx context.Context, r *risk) (*Model, error) {
	if optimizer, ok := baseOf(r.f).(Optimizer); ok {
		return r.delegate(ctx, optimizer, l.L1, l.L2)
	}
	unit := max(r.maxWeight()/(1<<20), 1) // of the objective, so that gradients fit in float32
	for g := range r.truths {
		r.truths[g].weight /= unit
	}
	ctx, advance := marginal.StartTask(ctx, "crf: L-BFGS", 0)
	p := &logLossSolver{
		risk: r, DualBound: penalty.DualBound{L1: l.L1 / unit, L2: l.L2 / unit}, params: r.f.Start(),
		tolerance: cmp.Or(l.Tolerance, 1e-4), limit: cmp.Or(l.MaxIterations, 10_000), advance: advance,
	}
	err := p.minimize(ctx)
	switch {
	case errors.Is(err, lbfgs.ErrStart):
		err = errScoreOverflow
	case err == nil && p.last.unconverged > 0:
		err = fmt.Errorf("crf: %w: inference ran out of iterations on %d graphs", marginal.ErrNotConverged, p.last.unconverged)
	}
	summary := Summary{Iterations: p.iterations, Objective: unit * p.value, Gap: math.Inf(1)}
	if p.convex() {
		summary.Gap = unit * p.Gap(p.value)
	}
	return r.finish(ctx, p.params, summary, err)
}

package crf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/fault"
	"github.com/marginal/marginal/internal/huge"
	"github.com/marginal/marginal/internal/lbfgs"
	"github.com/marginal/marginal/internal/simd"
)

// LogLoss trains a conditional random field (Lafferty, McCallum and Pereira, 2001)
// by L-BFGS, or by the potential's own [Optimizer]. It minimises
//
//	Σ weight·(log Z − score of the true labels) + L1·‖w‖₁ + L2·‖w‖².
//
// Unlabelled nodes are summed over, and the objective is then not convex. On a graph
// with loops that is too large to enumerate, log Z gives way to its convex
// tree-reweighted bound (Wainwright, 2006).
type LogLoss struct {
	// Potential gives the scores. Nil means [Linear].
	Potential Potential
	// L1 and L2 weigh the penalties, as CRFsuite's c1 and c2 do. If both are 0, L2 is 1.
	L1, L2 float64
	// Pseudo replaces the likelihood by the product, over the nodes, of the
	// probability of each label given its neighbours' (Besag, 1975), which needs no
	// inference. Unlabelled nodes and their edges are left out. It is less accurate,
	// since it hardly tells which label should fill a region. So on graphs with loops
	// and over 256 nodes, the log loss of each node without its edges is added, and
	// afterwards each class's score is shifted until decoding some of those graphs
	// gives the classes their true shares.
	Pseudo bool
	// Inference serves training and the model. [infer.LoopyBP] defines no objective,
	// so on graphs with loops it needs Pseudo.
	Inference Inference
	// Tolerance ends training once ten iterations have together lowered the
	// objective by less than this fraction of it. 0 means 1e-4.
	Tolerance float64
	// MaxIterations limits L-BFGS. 0 means 2,000.
	MaxIterations int
	// Seed is for potentials that draw random numbers.
	Seed uint64
}

// Train implements [marginal.Trainer]. The predictor is a [*Model].
func (l LogLoss) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	return fault.AsPredictor(l.Fit(ctx, data))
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
	return fault.AsPredictor(l.fit(ctx, data, earlier))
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
	t, err := setup{potential: l.Potential, inference: l.Inference, seed: l.Seed, detach: l.Pseudo, earlier: earlier, merge: l.L1 == 0}.prepare(ctx, data)
	if err != nil {
		return nil, err
	}
	t.model.probabilistic = true
	r := &risk{training: t, loss: l.loss(), inference: l.Inference}
	m, err := l.minimize(ctx, r)
	if m != nil && l.Pseudo {
		if err := t.balance(ctx); err != nil {
			return nil, err
		}
	}
	return m, err
}

func (l LogLoss) minimize(ctx context.Context, r *risk) (*Model, error) {
	if optimizer, ok := baseOf(r.f).(Optimizer); ok {
		return r.delegate(ctx, optimizer, l.L1, l.L2)
	}
	unit := max(r.heaviest()/(1<<20), 1) // of the objective, so that gradients fit in float32
	for g := range r.truths {
		r.truths[g].weight /= unit
	}
	l.L1, l.L2 = l.L1/unit, l.L2/unit
	params, p := r.f.Start(), &penalised{risk: r, l2: l.L2}
	ctx, advance := marginal.StartTask(ctx, "crf: L-BFGS", 0)
	result, err := p.minimize(ctx, params, float32(l.L1), lbfgs.Minimizer{
		Memory: 8, MaxIterations: cmp.Or(l.MaxIterations, 2000), Tolerance: cmp.Or(l.Tolerance, 1e-4),
		Done: func(lbfgs.Point) bool { advance(1); return false },
	})
	switch {
	case errors.Is(err, lbfgs.ErrStart):
		err = errScoreOverflow
	case err != nil:
	case result.Reason == lbfgs.Exhausted:
		err = fmt.Errorf("crf: %w: the objective is still falling after %d iterations", marginal.ErrNotConverged, result.Iterations)
	case p.last.unsettled > 0:
		err = fmt.Errorf("crf: %w: inference ran out of iterations on %d graphs", marginal.ErrNotConverged, p.last.unsettled)
	}
	return r.finish(ctx, params, Summary{Iterations: result.Iterations, Objective: unit * result.Value, Gap: math.Inf(1)}, err)
}

// penalised adds l2·‖w‖² to a risk.
type penalised struct {
	*risk
	l2   float64
	last lossValue
}

func (p *penalised) minimize(ctx context.Context, params []float32, l1 float32, m lbfgs.Minimizer) (lbfgs.Result, error) {
	f, dual := baseOf(p.f).(*kernelFunction)
	scale := preconditioner(p.f, len(params))
	switch {
	case dual && l1 > 0:
		return lbfgs.Result{}, fmt.Errorf("crf: %w: an L1 penalty on a potential in dual form", marginal.ErrUnsupported)
	case dual:
		return p.minimizeDual(ctx, f, params, m)
	case l1 > 0:
		set := workingSet{objective: p.primal, l1: l1, params: params, grad: huge.Make[float32](len(params))}
		return set.minimize(ctx, m, scale)
	case scale != nil:
		m.Precondition = func(_ context.Context, dst, v []float32) error {
			copy(dst, v)
			applyMask(dst, scale)
			return nil
		}
	}
	return m.Minimize(ctx, p.primal, params)
}

func (p *penalised) primal(ctx context.Context, w, grad []float32) (value float64, err error) {
	p.last, err = p.evaluate(ctx, w, grad, p.all)
	if p.l2 == 0 {
		return p.last.value, err
	}
	simd.Axpy(float32(2*p.l2), w, grad)
	return p.last.value + p.l2*simd.Dot64(w, w), err
}

// minimizeDual minimises over the coefficients α of a function in dual form. The gradient is
// K·c, where c is what Backward gives plus 2·l2·α, and K⁻¹ preconditions it, so that the steps
// are those of the primal form. They combine the vectors c, whose products with K are known.
// So K·α rides along as more variables, and an evaluation takes one product instead of two.
// That ends once rounding, which grows with α, begins to part the two.
func (p *penalised) minimizeDual(ctx context.Context, f *kernelFunction, params []float32, m lbfgs.Minimizer) (lbfgs.Result, error) {
	n := len(params)
	x, c, riding := slices.Concat(params, params), make([]float32, n), true
	if _, err := p.gram(ctx, x[n:], params); err != nil {
		return lbfgs.Result{}, err
	}
	m.Precondition = func(_ context.Context, dst, grad []float32) error {
		copy(dst, c)
		copy(dst[n:], grad)
		return nil
	}
	result, err := m.Minimize(ctx, func(ctx context.Context, x, grad []float32) (value float64, err error) {
		alpha, scores := x[:n], x[n:]
		if riding = riding && f.isGram(ctx, scores, alpha, grad); riding {
			p.last, err = p.evaluateKnowing(ctx, alpha, scores, c)
		} else {
			p.last, scores, err = p.evaluateAll(ctx, alpha, c, grad[n:])
		}
		if err != nil {
			return 0, err
		}
		simd.Axpy(float32(2*p.l2), alpha, c)
		value = p.last.value + p.l2*simd.Dot64(alpha, scores)
		clear(grad[n:])
		_, err = p.gram(ctx, grad[:n], c)
		return value, err
	}, x)
	copy(params, x)
	return result, err
}

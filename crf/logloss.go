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
	//
	// Under a slight penalty it can fall that slowly far above its minimum. So with a
	// [Kernel], or with [Linear], no L1 and an L2 under 0.01, the gradient must also
	// prove it within a fraction max(√Tolerance, 1e-4) of the minimum, which is 1% by
	// default. Training goes on until it does, or else gives [marginal.ErrNotConverged].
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
	params, p := r.f.Start(), &penalised{risk: r, l2: l.L2 / unit, slight: l.L2 < 0.01}
	ctx, advance := marginal.StartTask(ctx, "crf: L-BFGS", 0)
	result, err := p.minimize(ctx, params, float32(l.L1/unit), lbfgs.Minimizer{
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
	l2     float64
	slight bool // l2 is so small that slow progress says little about the minimum
	last   lossValue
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
	search := func(m lbfgs.Minimizer, _ bool) (lbfgs.Result, error) { return m.Minimize(ctx, p.primal, params) }
	if _, linear := baseOf(p.f).(LinearFunction); linear && p.slight {
		return p.prove(m, search, func(at lbfgs.Point) float64 { return at.GradientNorm * at.GradientNorm })
	}
	return search(m, false)
}

func (p *penalised) primal(ctx context.Context, w, grad []float32) (value float64, err error) {
	p.last, err = p.evaluate(ctx, w, grad, p.all)
	if p.l2 == 0 {
		return p.last.value, err
	}
	simd.Axpy(float32(2*p.l2), w, grad)
	return p.last.value + p.l2*simd.Dot64(w, w), err
}

// prove runs search, and runs it again from where it ended unless the objective is then known to be near
// its minimum. If convex, it is at most ‖gradient‖²/(4·l2) above that, in the norm whose square is given.
// The bound is loose by a factor of 10 to 100, so it is held to the root of the tolerance.
func (p *penalised) prove(m lbfgs.Minimizer, search func(m lbfgs.Minimizer, again bool) (lbfgs.Result, error), square func(lbfgs.Point) float64) (lbfgs.Result, error) {
	slack, done := max(math.Sqrt(m.Tolerance), 1e-4), m.Done
	least, gap, again := math.Inf(-1), 0.0, false
	m.Done = func(at lbfgs.Point) bool {
		least = max(least, at.Value-square(at)/(4*p.l2))
		gap = (at.Value - least) / math.Abs(at.Value)
		return done(at) || again && gap <= slack/10
	}
	result, err := search(m, again)
	if err != nil || result.Reason == lbfgs.Exhausted {
		return result, err
	}
	if taken := result.Iterations; gap > slack && taken < m.MaxIterations {
		m.Tolerance, m.MaxIterations, least, again = 0, m.MaxIterations-taken, math.Inf(-1), true
		result, err = search(m, again)
		result.Iterations, result.Reason = taken+result.Iterations, lbfgs.Converged // The gap decides.
	}
	if err == nil && gap > slack {
		err = fmt.Errorf("crf: %w: the objective may still be far above its minimum after %d iterations; raise L2",
			marginal.ErrNotConverged, result.Iterations)
	}
	return result, err
}

// minimizeDual minimises over the coefficients α of a function in dual form. They grow as 1/l2 and
// cancel in K·α, whose rounding can halt the search. So a second one sums that product in float64.
func (p *penalised) minimizeDual(ctx context.Context, f *kernelFunction, params []float32, m lbfgs.Minimizer) (lbfgs.Result, error) {
	c := make([]float32, len(params))
	return p.prove(m,
		func(m lbfgs.Minimizer, again bool) (lbfgs.Result, error) {
			return p.searchDual(ctx, f, params, c, m, again)
		},
		func(at lbfgs.Point) float64 { return math.Abs(simd.Dot64(c, at.Gradient[:len(c)])) })
}

// searchDual runs L-BFGS over α, and keeps c up to date. The gradient is
// K·c, where c is what Backward gives plus 2·l2·α, and K⁻¹ preconditions it, so that the steps
// are those of the primal form. They combine the vectors c, whose products with K are known.
// So K·α rides along as more variables, and an evaluation takes one product instead of two.
// That ends once rounding, which grows with α, begins to part the two.
func (p *penalised) searchDual(ctx context.Context, f *kernelFunction, params, c []float32, m lbfgs.Minimizer, precise bool) (lbfgs.Result, error) {
	n := len(params)
	x, riding := slices.Concat(params, params), !precise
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
			f.precise = precise
			p.last, scores, err = p.evaluateAll(ctx, alpha, c, grad[n:])
			f.precise = false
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

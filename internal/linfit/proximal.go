package linfit

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A proximal minimises a smooth loss of one score under L1 by Newton's method (Lee, Sun and Saunders,
// 2014). Each step minimises the penalty plus a quadratic model of the loss, by coordinate descent
// on the model's Hessian (Friedman, Hastie and Tibshirani, 2010), which does not touch the rows.
type proximal struct {
	*objective
	sampler *preconditioner
	hessian []float32 // of the weights, with the intercept at its best
	offset  []float32 // the mean row by curvature, less the plain mean
	total   float64   // the curvature of the intercept
}

func descendProximal(ctx context.Context, b *budget, start []float64) error {
	x, d := b.x, b.x.dim
	release, err := work.Reserve(ctx, 4*float64(d*d))
	if err != nil {
		return err
	}
	defer release()
	s := &proximal{objective: newObjective(x, newSmoothLoss(b.Problem, 0)), hessian: make([]float32, d*d), offset: make([]float32, d)}
	s.sampler = newPreconditioner(ctx, s.objective)
	_, scatter := x.costs(1)
	s.sampler.sampleSize = min(x.n, max(16*d, int(x.passCost(1)/scatter)))
	price := float64(s.sampler.sampleSize) * scatter

	v := s.variables(start)
	g, trial, step := make([]float32, d+1), make([]float32, d+1), make([]float32, d+1)
	evaluate := func(v []float32) (float64, error) {
		b.passes--
		value, err := s.evaluate(ctx, v, g)
		return value + simd.AbsoluteSum(v[:d]), err
	}
	value, err := evaluate(v)
	for first := true; err == nil && !b.spent() && simd.FirstNonFinite(g) < 0; first = false {
		if gap := s.estimateGap(v, subgradient(step, v[:d], g), value); !first && b.due(gap, value) {
			if err := s.check(ctx, b, v, gap); err != nil || b.solved() {
				return err
			}
		}
		if first || !b.quadratic() || s.sampler.sampleSize < x.n {
			if err := s.estimateHessian(ctx); err != nil {
				return err
			}
			b.passes -= price / x.passCost(1)
		}
		promise, spent := s.direct(ctx, step, v, g, max(2*price, 1e5))
		b.passes, b.best.Iterations = b.passes-spent/x.passCost(1), b.best.Iterations+1
		before, length := value, float32(1)
		for ; err == nil && promise < 0 && length > 1e-4; length /= 2 {
			copy(trial, v)
			simd.Axpy(length, step, trial)
			if value, err = evaluate(trial); value <= before+0.01*float64(length)*promise+1e-8*before {
				break
			}
		}
		if !(promise < 0 && length > 1e-4) {
			break
		}
		v, trial = trial, v
	}
	if err != nil {
		return err
	}
	return s.check(ctx, b, v, 0)
}

// subgradient sets dst to the subgradient of least norm at the weights w, where the loss has the gradient g.
func subgradient(dst, w, g []float32) []float32 {
	for j, weight := range w {
		if dst[j] = float32(shrink(float64(g[j]), 1)); weight != 0 {
			dst[j] = g[j] + float32(math.Copysign(1, float64(weight)))
		}
	}
	return dst
}

// estimateHessian sets the model from the curvature of the last pass.
func (s *proximal) estimateHessian(ctx context.Context) error {
	x, d := s.x, s.x.dim
	sample, typical := s.sampler.draw(0)
	sample.average(s.offset, x)
	clear(s.hessian)
	if err := s.sampler.scatter(ctx, s.hessian, sample, s.offset); err != nil {
		return err
	}
	// One more row, with the data's spread, stands for features that the sample missed.
	unseen := typical / 1000
	if len(sample.rows) < x.n {
		unseen += sample.total / float64(s.sampler.sampleSize)
	}
	for j := range d {
		for l := range j {
			s.hessian[j*d+l] = s.hessian[l*d+j]
		}
		s.hessian[j*d+j] = max(s.hessian[j*d+j], 0)*(1+1e-5) + float32(unseen*x.variance[j])
	}
	s.total = sample.total + typical
	simd.ShiftScale(s.offset, s.offset, x.mean, 1, float32(sample.total/s.total))
	return nil
}

// direct sets step to the way from v to the model's minimum, or as near as so many nanoseconds reach.
// It returns the change that the slope promises, and the nanoseconds spent.
func (s *proximal) direct(ctx context.Context, step, v, g []float32, limit float64) (promise, spent float64) {
	d := s.x.dim
	w, slope := slices.Clone(v[:d]), slices.Clone(g[:d])
	simd.Axpy(-g[d], s.offset, slope)
	for first := 0.0; spent < limit && ctx.Err() == nil; {
		var violation float64
		for j, weight := range w {
			h := float64(s.hessian[j*d+j])
			if h == 0 {
				w[j] = 0
				continue
			}
			if w[j] = float32(shrink(float64(weight)*h-float64(slope[j]), 1) / h); w[j] != weight {
				simd.Axpy(w[j]-weight, s.hessian[j*d:][:d], slope)
				violation, spent = max(violation, math.Abs(float64(w[j]-weight))*h), spent+20+0.1*float64(d)
			}
		}
		if first, spent = max(first, violation), spent+5*float64(d); !(violation > first/100) {
			break
		}
	}
	simd.ShiftScale(step[:d], w, v[:d], 1, 1)
	step[d] = -float32(float64(g[d])/s.total) - simd.Dot(s.offset, step[:d])
	return simd.Dot64(g, step) + simd.AbsoluteSum(w) - simd.AbsoluteSum(v[:d]), spent
}

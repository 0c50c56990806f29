package linfit

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A proximal minimises a smooth loss of one score under L1 by a proximal Newton method (Lee, Sun and
// Saunders, 2014). Each step minimises the penalty plus a quadratic model of the loss, by coordinate
// descent on the model's Hessian (Friedman, Hastie and Tibshirani, 2010), which does not touch the rows.
// Far from the minimum the Hessian is estimated from a sample at each step. Near it, BFGS updates
// correct the last estimate, which costs less and removes the error of sampling.
type proximal struct {
	*objective
	sampler *preconditioner
	// The model's last variable is the score of the mean row by curvature, which barely depends on the weights.
	hessian []float32
	offset  []float32 // that row, less the plain mean
}

func descendProximal(ctx context.Context, b *budget, start []float64) error {
	x, d := b.x, b.x.dim
	release, err := work.Reserve(ctx, 4*float64(d*d))
	if err != nil {
		return err
	}
	defer release()
	s := &proximal{objective: newObjective(x, newSmoothLoss(b.Problem, 0)), hessian: make([]float32, (d+1)*(d+1)), offset: make([]float32, d)}
	s.sampler = newPreconditioner(ctx, s.objective)
	_, scatter := x.costs(1)
	s.sampler.sampleSize = min(x.n, max(16*d, int(x.passCost(1)/scatter)))
	buildCost, exact := float64(s.sampler.sampleSize)*scatter, b.quadratic() && s.sampler.sampleSize == x.n

	v := s.variables(start)
	g, trial, step, change := make([]float32, d+1), make([]float32, d+1), make([]float32, d+1), make([]float32, d+1)
	evaluate := func(v []float32) (float64, error) {
		b.passes--
		value, err := s.evaluate(ctx, v, g)
		return value + simd.AbsoluteSum(v[:d]), err
	}
	value, err := evaluate(v)
	gain := 1.0 // of the last step, as a share of the objective
	for first := true; err == nil && !b.spent() && simd.FirstNonFinite(g) < 0; first = false {
		if gap := s.estimateGap(v, subgradient(step, v[:d], g), value); !first && b.due(gap, value) {
			if err := s.check(ctx, b, v, gap); err != nil || b.solved() {
				return err
			}
		}
		if first || !exact && gain > 2e-3 {
			if err := s.estimateHessian(ctx, gain); err != nil {
				return err
			}
			b.passes -= buildCost / x.passCost(1)
		}
		predicted, spent := s.direction(ctx, step, v, g, max(buildCost, 1e5))
		b.passes, b.best.Iterations = b.passes-spent/x.passCost(1), b.best.Iterations+1
		copy(change, g)
		before, length := value, float32(1)
		for ; err == nil && predicted < 0 && length > 1e-4; length /= 3 {
			copy(trial, v)
			simd.Axpy(length, step, trial)
			if value, err = evaluate(trial); value <= before+0.01*float64(length)*predicted+1e-8*before {
				break
			}
		}
		if !(predicted < 0 && length > 1e-4) {
			break
		}
		if !exact {
			simd.ShiftScale(step, trial, v, 1, 1)
			simd.ShiftScale(change, g, change, 1, 1)
			s.update(step, change)
		}
		v, trial, gain = trial, v, (before-value)/before
	}
	if err != nil {
		return err
	}
	return s.check(ctx, b, v, 0)
}

// subgradient sets dst to the subgradient of least norm at the weights w, where the loss has the gradient g.
func subgradient(dst, w, g []float32) []float32 {
	for j, weight := range w {
		if dst[j] = float32(softThreshold(float64(g[j]), 1)); weight != 0 {
			dst[j] = g[j] + float32(math.Copysign(1, float64(weight)))
		}
	}
	return dst
}

func (s *proximal) row(j int) []float32 { return s.hessian[j*(s.x.dim+1):][:s.x.dim+1] }

// estimateHessian sets the model from the curvature of the last pass, after a step of some gain.
func (s *proximal) estimateHessian(ctx context.Context, gain float64) error {
	x, d := s.x, s.x.dim
	if s.loss.Loss == Logistic { // A row far on the wrong side has a slope but no curvature, and would call for a huge step.
		least := float32(min(0.25, 4*gain))
		for i, slope := range s.loss.slope {
			if floor := -least * slope * s.loss.target[i]; floor > s.loss.curvature[i] {
				s.loss.curvature[i] = floor
			}
		}
	}
	sample, typical := s.sampler.draw(0)
	sample.average(s.offset, x)
	clear(s.hessian)
	if err := s.sampler.scatter(ctx, s.hessian[:d*d], sample, s.offset); err != nil {
		return err
	}
	for j := d - 1; j >= 0; j-- { // Make room for the last variable.
		copy(s.row(j)[j:d], s.hessian[j*d+j:])
		s.row(j)[d], s.row(d)[j] = 0, 0
	}
	// A rare feature that the sample missed may hold as much as one sampled row does.
	var missed float64
	if len(sample.rows) < x.n {
		missed = sample.total / float64(s.sampler.sampleSize) * x.totalVariance * float64(x.n) / float64(x.size)
	}
	for j, variance := range x.variance {
		row := s.row(j)
		for l := range j {
			row[l] = s.hessian[l*(d+1)+j]
		}
		row[j] = max(row[j], 0)*(1+1e-5) + float32(typical/1000*variance+min(missed, sample.total*variance/10))
	}
	s.row(d)[d] = float32(sample.total + typical)
	simd.ShiftScale(s.offset, s.offset, x.mean, 1, float32(sample.total/(sample.total+typical)))
	return nil
}

// update makes the Hessian map a step to the change in the gradient, by the BFGS formula with
// Powell's (1978) damping, which keeps it positive definite. It overwrites both.
func (s *proximal) update(step, change []float32) {
	d := s.x.dim
	step[d] += simd.Dot(s.offset, step[:d])
	simd.Axpy(-change[d], s.offset, change[:d])
	expected := make([]float32, d+1)
	simd.DotRows(expected, step, s.hessian)
	old, seen := simd.Dot64(step, expected), simd.Dot64(step, change)
	if seen < old/5 {
		simd.ShiftScale(change, change, expected, 1, float32(0.8*old/(old-seen)))
		simd.Axpy(1, expected, change)
		seen = old / 5
	}
	for j := 0; j <= d && old > 0; j++ {
		simd.Axpy(float32(float64(change[j])/seen), change, s.row(j))
		simd.Axpy(float32(-float64(expected[j])/old), expected, s.row(j))
	}
}

// direction sets step to the way from v to the model's minimum, or as near as so many nanoseconds reach.
// It returns the change that the slope predicts, and the nanoseconds spent.
func (s *proximal) direction(ctx context.Context, step, v, g []float32, limit float64) (predicted, spent float64) {
	d := s.x.dim
	// The change in the slope is kept apart from it, which would round small changes away.
	slope, change := slices.Clone(g), make([]float32, d+1)
	simd.Axpy(-g[d], s.offset, slope[:d])
	clear(step)
	for first := 0.0; spent < limit && ctx.Err() == nil; {
		var violation float64
		for j, from := range step {
			h := float64(s.hessian[j*(d+2)])
			pull := float64(from)*h - float64(slope[j]) - float64(change[j])
			if !(h > 0) {
				step[j] = -v[j]
			} else if w := float64(v[j]); j < d {
				step[j] = float32(softThreshold(w*h+pull, 1)/h - w)
			} else {
				step[j] = float32(pull / h)
			}
			if moved := step[j] - from; moved != 0 {
				simd.Axpy(moved, s.row(j), change)
				violation, spent = max(violation, math.Abs(float64(moved))*h), spent+20+0.1*float64(d)
			}
		}
		if first, spent = max(first, violation), spent+5*float64(d); !(violation > first/100) {
			break
		}
	}
	step[d] -= simd.Dot(s.offset, step[:d])
	for j, w := range v[:d] {
		predicted += math.Abs(float64(w)+float64(step[j])) - math.Abs(float64(w))
	}
	return predicted + simd.Dot64(g, step), spent
}

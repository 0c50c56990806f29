package linfit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

const (
	maxInteriorSteps = 300
	maxIdleSteps     = 25 // that lower neither the gap nor the residual
)

// finish runs the interior-point method until the problem is solved, or until it can do no more.
func (c *certificate) finish(ctx context.Context, plan systemPlan) error {
	release, err := work.Reserve(ctx, plan.bytes)
	if err != nil {
		return err
	}
	defer release()
	v, mu := append(make([]float64, c.x.dim*c.K), c.Prior...), c.baseline/float64(len(c.weightedRows()))
	t, err := newInterior(ctx, c.x, c.Problem, v, mu)
	if err != nil {
		return err
	}
	t.system = plan.build(&t.newton)

	// The loss is measured without the rounding errors of float64, which a large cost would magnify.
	exact := *c.Problem
	if c.Regression {
		exact.Epsilon += 1e-13 * c.Unit
	}
	lowest, least := slices.Clone(v), math.Inf(1)
	var gaps, residuals runningMin
	for steps, idle := 0, 0; ; steps++ {
		if err := t.linearise(ctx); err != nil {
			return err
		}
		value, err := exact.objective(ctx, t.v, t.z)
		if err != nil {
			return err
		}
		bound, err := c.bound(ctx, append(t.q[:0], t.a...))
		if err != nil {
			return err
		}
		if value < least {
			lowest, least = append(lowest[:0], t.v...), value
		}
		if steps > 0 && c.proves(min(value, c.best.Objective)) {
			if err := c.offerWithMargin(ctx, t.sparse()); err != nil || c.solved() {
				return err
			}
		}
		if idle++; gaps.lowered(value-bound) || residuals.lowered(floats.Norm(t.residual, 2)) {
			idle = 0
		}
		allowed := c.allowance(min(least, c.best.Objective))
		if c.exhausted() || steps == maxInteriorSteps || idle == maxIdleSteps || !(value-bound > allowed/1e4) {
			break
		}
		if steps == 0 || !c.ridge() {
			if err := t.system.factorise(ctx); err != nil {
				return err
			}
		}
		if err := t.step(ctx, min(least, c.best.Objective)-c.best.Bound, allowed); err != nil {
			return err
		}
		if c.best.Iterations++; !simd.AllFinite(t.v) {
			break
		}
	}
	if !c.proves(least) {
		return c.offerWithMargin(ctx, lowest)
	}
	return c.roundCarefully(ctx, t, lowest)
}

// A runningMin is the least of some values, or 0 before the first.
type runningMin float64

// lowered notes a value, and reports whether it is clearly the least.
func (r *runningMin) lowered(value float64) bool {
	if *r != 0 && !(value < 0.9*float64(*r)) || value == 0 {
		return false
	}
	*r = runningMin(value)
	return true
}

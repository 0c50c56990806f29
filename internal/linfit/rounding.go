package linfit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// offerStretched offers a point and, if that is not enough, a slightly longer one. Under a
// large cost, rows that rounding leaves just inside the margin outweigh the tolerance.
func (c *certificate) offerStretched(ctx context.Context, v []float64) error {
	value, err := c.offer(ctx, v)
	if err != nil || c.solved() || c.Regression || c.Loss == Logistic {
		return err
	}
	_, err = c.offer(ctx, floats.ScaleTo(make([]float64, len(v)), 1+c.allowance(value)/value/4, v))
	return err
}

// roundCarefully rounds a point that is within the tolerance, though its nearest float32 weights may
// not be, as when large features cancel. It rounds the weights of the greatest effect first, and
// moves the others by a Newton step to make up for that, like Babai's (1986) nearest-plane method.
//
// A regression that fits its rows exactly keeps errors that no float32 weights remove. If they
// are all that stands between the model and the tolerance, the problem counts as solved.
func (c *certificate) roundCarefully(ctx context.Context, t *interior, v []float64) error {
	const rounds, rigid = 12, 1e150
	effect := func(at int) float64 {
		if t.penalty[at] == rigid {
			return 0
		}
		return math.Abs(v[at]) * math.Sqrt(c.x.meanSquare(at/c.K))
	}
	if rows, ok := t.system.(*byRow); ok {
		rows.stale = true
	}
	effects := make([]float64, c.x.dim*c.K)
	for round := 0; ; round++ {
		if err := c.offerStretched(ctx, v); err != nil || c.solved() {
			return err
		}
		for at := range effects {
			effects[at] = effect(at)
		}
		greatest := slices.Max(effects)
		if round == rounds || greatest == 0 || c.K > 1 {
			break
		}
		clear(t.dv)
		for at, e := range effects {
			if e > greatest/3 {
				t.dv[at], t.penalty[at] = float64(float32(v[at]))-v[at], rigid
			}
		}
		floats.Add(v, t.dv)
		if err := t.compensate(ctx, c.allowance(c.best.Bound)/1000); err != nil {
			return err
		}
		floats.Add(v, t.dv)
	}
	if c.Regression {
		var unavoidable float64
		for i, cost := range c.Cost {
			unavoidable += cost * c.price(1e-6*max(c.Unit, math.Abs(c.Target[i])))
		}
		c.best.Converged = c.best.Objective-c.best.Bound <= c.allowance(c.best.Bound)+unavoidable
	}
	return nil
}

// compensate replaces the change t.dv by the step that best undoes its effect on the loss.
func (t *interior) compensate(ctx context.Context, tolerance float64) error {
	if err := t.x.multiply(ctx, t.q, t.dv); err != nil {
		return err
	}
	t.applyCurvature(t.q)
	floats.Scale(-1, t.q)
	clear(t.f)
	if err := t.system.factorise(ctx); err != nil {
		return err
	}
	return t.system.solve(ctx, t.dv, t.dz, t.q, t.f, tolerance)
}

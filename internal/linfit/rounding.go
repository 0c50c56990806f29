package linfit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// offerWithMargin offers a point and, if that is not enough, the point scaled up a little. Under a
// large cost, rows that rounding leaves just inside the margin outweigh the tolerance.
func (c *certificate) offerWithMargin(ctx context.Context, v []float64) error {
	value, err := c.offer(ctx, v)
	if err != nil || c.solved() || c.Regression || c.Loss == Logistic {
		return err
	}
	_, err = c.offer(ctx, floats.ScaleTo(make([]float64, len(v)), 1+c.allowance(value)/value/4, v))
	return err
}

// maxRounds is the most groups in which weights are rounded.
const maxRounds = 24

// roundCarefully rounds a point that is within the tolerance, though its nearest float32 weights may
// not be, as when large features cancel. Few weights get further tries, each of which rounds
// one of them the other way, and so leaves other errors in the rest.
//
// A regression that fits its rows exactly keeps errors that no float32 weights remove. If they
// are all that stands between the model and the tolerance, the problem counts as solved.
func (c *certificate) roundCarefully(ctx context.Context, t *interior, v []float64) error {
	if rows, ok := t.system.(*byRow); ok {
		rows.stale = true
	}
	var unavoidable float64
	if c.Regression {
		for i, cost := range c.Cost {
			unavoidable += cost * c.lossOf(1e-6*max(c.Unit, math.Abs(c.Target[i])))
		}
	}
	penalty := slices.Clone(t.penalty)
	for flipped := -1; ; flipped++ {
		copy(t.penalty, penalty)
		if err := c.roundInTurn(ctx, t, slices.Clone(v), flipped); err != nil || c.solved() {
			return err
		}
		c.best.Converged = c.Regression && c.best.Objective-c.best.Bound <= c.allowance(c.best.Bound)+unavoidable
		if c.best.Converged || c.K > 1 || c.x.dim > maxRounds || flipped+1 >= min(c.x.dim, 8) {
			return nil
		}
	}
}

// roundInTurn rounds the weights of the greatest effect first, and moves the others by a Newton step to make
// up for that, like Babai's (1986) nearest-plane method. The round that is flipped takes the farther neighbours.
func (c *certificate) roundInTurn(ctx context.Context, t *interior, v []float64, flipped int) error {
	const rigid = 1e150
	effects := make([]float64, c.x.dim)
	for round := 0; ; round++ {
		if err := c.offerWithMargin(ctx, v); err != nil || c.solved() || c.K > 1 {
			return err
		}
		for j := range effects {
			if effects[j] = 0; t.penalty[j] != rigid {
				effects[j] = math.Abs(v[j]) * math.Sqrt(c.x.meanSquare(j))
			}
		}
		least := slices.Max(effects)
		if round == maxRounds || least == 0 {
			return nil
		}
		if len(effects) > maxRounds { // too many to take one by one
			least /= 3
		}
		clear(t.dv)
		for j, effect := range effects {
			if effect >= least {
				w := float32(v[j])
				if round == flipped {
					w = math.Nextafter32(w, float32(math.Copysign(math.MaxFloat32, v[j]-float64(w))))
				}
				t.dv[j], t.penalty[j] = float64(w)-v[j], rigid
			}
		}
		floats.Add(v, t.dv)
		if err := t.compensate(ctx, c.allowance(c.best.Bound)/1000); err != nil {
			return err
		}
		floats.Add(v, t.dv)
	}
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

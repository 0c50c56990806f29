// Package penalty holds two aids for minimising a smooth loss plus L1 and L2 penalties by L-BFGS:
// a lower bound that gives the duality gap, and a working set of the weights that can be non-zero.
package penalty

import "math"

// A DualBound bounds from below the minimum of
//
//	loss(w) + l1·‖w‖₁ + l2·‖w‖²
//
// for a convex loss that is never negative. Such a loss lies above each of its tangent planes, above
// any mean of them, and above that mean scaled towards zero. A plane plus the penalty has a minimum in
// closed form, which is the Fenchel dual objective at the marginals that gave the plane.
//
// One tangent is a poor dual point, because it errs most where the loss is most curved. Those errors
// change sign from step to step, so a DualBound keeps a running mean of the tangents, as an
// aggregate bundle method does (Kiwiel, 1983).
type DualBound struct {
	L1, L2 float64
	Lower  float64 // the best bound so far

	Mean Affine // of the tangents
}

// An Affine is the function intercept + slope·w.
type Affine struct {
	Intercept float64
	Slope     []float64
}

// Blend turns the value and the gradient of a loss at w into those of share·loss + (1−share)·a.
func (a Affine) Blend(share float64, w, grad []float32, loss float64) float64 {
	own := a.Intercept
	for i, g := range a.Slope {
		own += g * float64(w[i])
		grad[i] = float32(g + share*(float64(grad[i])-g))
	}
	return own + share*(loss-own)
}

// Add takes in the tangent at w.
func (c *DualBound) Add(w, grad []float32, loss float64) {
	first := c.Mean.Slope == nil
	if first {
		c.Mean.Slope = make([]float64, len(w))
	}
	tangent, mean := minorant{intercept: loss}, minorant{}
	below, along, square := loss-c.Mean.Intercept, 0.0, 0.0
	limit := c.L1 * c.L1
	for i, v := range w {
		x, g := float64(v), float64(grad[i])
		if x == 0 && g*g < limit && c.Mean.Slope[i]*c.Mean.Slope[i] < limit {
			continue // Under L1 most weights rest at zero, and add to none of these sums.
		}
		tangent.intercept -= g*x + 0x1p-23*math.Abs(g*x) // allows for the rounding of g
		tangent.add(g, c.L1)
		below -= c.Mean.Slope[i] * x
		old := c.residual(c.Mean.Slope[i], x)
		change := old - c.residual(g, x)
		along, square = along+old*change, square+change*change
	}
	if math.IsNaN(tangent.intercept - tangent.intercept) {
		return
	}
	// The tangent's share minimises the gap at w, or without l2 the norm of the residual.
	share := 1.0
	if !first && square > 0 {
		share = min(max((along+2*c.L2*math.Abs(below))/square, 0), 1)
	}
	c.Mean.Intercept = (1-share)*c.Mean.Intercept + share*tangent.intercept
	mean.intercept = c.Mean.Intercept
	slopes := c.Mean.Slope[:len(grad)]
	for i, g := range grad {
		slope := (1-share)*slopes[i] + share*float64(g)
		if slopes[i] = slope; slope*slope >= limit {
			mean.add(slope, c.L1)
		}
	}
	c.Raise(max(c.dual(tangent), c.dual(mean)))
}

// Raise takes in a lower bound, unless that has overflowed.
func (c *DualBound) Raise(bound float64) {
	if bound > c.Lower && !math.IsInf(bound, 1) {
		c.Lower = bound
	}
}

// residual returns the objective's subgradient of least magnitude in a weight x, where the loss has slope g.
func (c *DualBound) residual(g, x float64) float64 {
	if x != 0 {
		return g + 2*c.L2*x + math.Copysign(c.L1, x)
	}
	if excess := math.Abs(g) - c.L1; excess > 0 {
		return math.Copysign(excess, g)
	}
	return 0
}

// A minorant is what the dual objective needs of a plane. Peak is the most by which the
// magnitude of a slope exceeds l1, and squares sums the squares of all such excesses.
type minorant struct{ intercept, peak, squares float64 }

func (p *minorant) add(slope, l1 float64) {
	if excess := math.Abs(slope) - l1; excess > 0 {
		if p.squares += excess * excess; excess > p.peak {
			p.peak = excess
		}
	}
}

// dual returns the minimum of the penalty plus p, or plus p scaled until no slope exceeds l1, whichever is greater.
func (c *DualBound) dual(p minorant) float64 {
	if p.peak == 0 {
		return p.intercept
	}
	return max(p.intercept-p.squares/(4*c.L2), p.intercept*c.L1/(c.L1+p.peak))
}

// Gap returns how far a value of the objective can be above the minimum.
func (c *DualBound) Gap(value float64) float64 { return max(value-c.Lower, 0) }

package linfit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/work"
)

// A certificate holds the best model and the best lower bound that any solver has found.
// It alone decides that a problem is solved.
//
// By Fenchel duality, any multipliers a, one for each score, bound the minimum from below by
//
//	Σ conjugate(a[i]) − penalty*(Xᵀa), if Σ a[i] = 0.
//
// The condition on the sum comes from the free intercept. Under L2, penalty*(u) is ½·|u|².
// Under L1 it is 0, but no |u[j]| may exceed 1. At the optimum a is minus the derivative of
// the loss, and the bound is the minimum. The solvers pass in rough multipliers, which are
// made feasible here, so that a solver's errors can weaken the bound but cannot make it false.
type certificate struct {
	*Problem
	x        *Design
	baseline float64
	best     Solution
	dual     []float64 // the feasible multipliers behind best.Bound
	capped   bool      // as in a Solution

	scores       []float64 // of the last model offered
	correlations []float64 // Xᵀa of the last multipliers, before they were scaled
}

func newCertificate(x *Design, p *Problem) *certificate {
	return &certificate{
		Problem: p, x: x, baseline: p.baseline(), best: Solution{Objective: math.Inf(1)},
		scores: make([]float64, x.n*p.K), correlations: make([]float64, (x.dim+1)*p.K),
	}
}

// allowance returns the error that an objective of this value may have. Where weights
// gain little over the baseline, as under a small C or for a rare tag, the tolerance
// applies to that gain, which is all that ranks the rows.
func (c *certificate) allowance(value float64) float64 {
	return c.Tolerance * min(value, max(c.baseline-value, value/100))
}

// proves reports whether an objective of this value is within the tolerance of the minimum.
func (c *certificate) proves(value float64) bool {
	return value-c.best.Bound <= c.allowance(value) && !math.IsInf(value, 1)
}

func (c *certificate) solved() bool { return c.proves(c.best.Objective) }

// exhausted reports whether the solvers have taken all the steps that they may.
func (c *certificate) exhausted() bool { return c.best.Iterations >= c.MaxIterations }

// offer rounds a point to a model, and keeps that if it is the best so far. It returns its objective.
func (c *certificate) offer(ctx context.Context, point []float64) (float64, error) {
	v, size := slices.Clone(point), len(point)-c.K
	c.standardise(v)
	weights := make([]float32, size)
	for j := range weights {
		weights[j] = float32(v[j])
		v[j] = float64(weights[j])
	}
	if err := c.x.multiply(ctx, c.scores, v); err != nil {
		return 0, err
	}
	value, err := c.objective(ctx, v, c.scores)
	if value < c.best.Objective {
		c.best.Weights, c.best.Intercepts, c.best.Objective = weights, slices.Clone(v[size:]), value
	}
	return value, err
}

// objective returns the objective of a point with the given scores.
func (p *Problem) objective(ctx context.Context, v, scores []float64) (float64, error) {
	loss, err := p.sumRows(ctx, func(lo, hi int) float64 { return p.loss(scores[lo*p.K:hi*p.K], lo) })
	return loss + p.penalty(v[:len(v)-p.K]), err
}

// sumRows adds up f over ranges of the rows, in parallel but in a fixed order.
func (p *Problem) sumRows(ctx context.Context, f func(lo, hi int) float64) (float64, error) {
	grain := max(8192/p.K, 1)
	sums := make([]float64, len(p.Cost)/grain+1)
	err := work.Ranges(ctx, len(p.Cost), grain, func(lo, hi int) error {
		sums[lo/grain] = f(lo, hi)
		return nil
	})
	return floats.Sum(sums), err
}

// standardise picks one of the optima of competing classes, whose loss ignores what is
// added to all scores. Intercepts get the mean 0. Under L1 a feature's weights are cheapest
// when any median is 0, and the lower one is taken.
func (p *Problem) standardise(v []float64) {
	if p.K == 1 {
		return
	}
	size := len(v) - p.K
	centreClasses(v[size:], p.K)
	sorted := make([]float64, p.K)
	for w := v[:size]; p.L1 && len(w) > 0; w = w[p.K:] {
		copy(sorted, w)
		slices.Sort(sorted)
		floats.AddConst(-sorted[(p.K-1)/2], w[:p.K])
	}
}

// centreClasses makes each k values of v sum to zero. Under L2 the best weights of
// competing classes do, since adding a vector to all of them changes no loss.
func centreClasses[F float32 | float64](v []F, k int) {
	for ; len(v) > 0; v = v[k:] {
		var sum F
		for _, value := range v[:k] {
			sum += value
		}
		for c := range k {
			v[c] -= sum / F(k)
		}
	}
}

// bound makes the multipliers a feasible, and keeps their bound if it is the best so far. It returns that bound.
func (c *certificate) bound(ctx context.Context, a []float64) (float64, error) {
	if err := c.makeFeasible(ctx, a); err != nil {
		return 0, err
	}
	if err := c.x.correlate(ctx, c.correlations, a); err != nil {
		return 0, err
	}
	u := c.correlations[:c.x.dim*c.K]
	if err := c.discountRounding(ctx, u, a); err != nil {
		return 0, err
	}
	var bound float64
	if c.L1 {
		floats.Scale(1/max(1, floats.Norm(u, math.Inf(1))), a)
	} else {
		bound = -floats.Dot(u, u) / 2
	}
	terms, err := c.sumRows(ctx, func(lo, hi int) (sum float64) {
		for i := lo; i < hi; i++ {
			term := c.conjugate(i, a[i*c.K:][:c.K])
			sum += term - roundoff*math.Abs(term) // Under a large cost, terms of both signs may cancel.
		}
		return sum
	})
	if bound += terms; bound > c.best.Bound && !math.IsInf(bound, 1) {
		c.best.Bound, c.dual = bound, append(c.dual[:0], a...)
	}
	return bound, err
}

// roundoff is the relative error allowed for a sum in float64.
const roundoff = 0x1p-49

// discountRounding takes off each of the correlations u its rounding error, roundoff·Σ |x·a|.
// Without that, no multipliers in float64 could balance a feature of the size 10²⁰. The bound
// then holds for rows that differ from the given ones by roundoff, far under their last bit.
// The pass is spared if it could change little.
func (c *certificate) discountRounding(ctx context.Context, u, a []float64) error {
	if roundoff*math.Sqrt(c.x.maxColumnSquare*floats.Dot(a, a)) <= 1e-7*floats.Norm(u, math.Inf(1)) {
		return nil
	}
	k, sizes := c.K, make([]float64, len(u))
	for i := range c.x.n {
		if i%16 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		features, values := c.x.row(i)
		for at, v := range values {
			for class, multiplier := range a[i*k:][:k] {
				sizes[featureAt(features, at)*k+class] += math.Abs(float64(v) * multiplier)
			}
		}
	}
	for j, size := range sizes {
		u[j] = softThreshold(u[j], roundoff*size)
	}
	return nil
}

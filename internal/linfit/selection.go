package linfit

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// firstSelection is the number of features that solveBySelection starts with.
const firstSelection = 100

// solveBySelection solves a problem under L1, where most weights are zero, on a growing working
// set of features (Massias, Gramfort and Salmon, 2018). The multipliers of the smaller problem
// bound the whole one too, unless their correlation with another feature exceeds 1.
// Such features join the set, the worst first.
func (c *certificate) solveBySelection(ctx context.Context, v []float64) error {
	x, k := c.x, c.K
	o := newObjective(x, newSmoothLoss(c.Problem, firstSmoothing(x, c.Problem)))
	gradient := make([]float32, len(v))
	if _, err := o.evaluate(ctx, o.variables(v), gradient); err != nil {
		return err
	}
	widen(c.correlations, gradient)
	var chosen []int32
	for j := range x.dim {
		if floats.Norm(v[j*k:][:k], 1) > 0 {
			chosen = append(chosen, int32(j))
		}
	}
	chosen = c.extend(chosen, -1)
	for tolerance := max(c.Tolerance, 0.1); len(chosen) < x.dim*2/3; {
		part, err := c.solveOn(ctx, chosen, v, tolerance)
		if err != nil {
			return err
		}
		value, err := c.offer(ctx, v)
		if err == nil && part.dual != nil {
			_, err = c.bound(ctx, part.dual)
		}
		if err != nil || c.solved() || c.exhausted() {
			return err
		}
		if part.dual == nil {
			break
		}
		before := len(chosen)
		switch chosen = c.extend(chosen, 1); {
		case len(chosen) > before: // Precision would be wasted while features are missing.
			tolerance = max(c.Tolerance/2, min(0.1, (value-c.best.Bound)/value/30))
		case tolerance > c.Tolerance/2:
			tolerance = c.Tolerance / 2
		default:
			c.best.Converged = part.best.Converged
			return nil
		}
	}
	if err := c.correct(ctx, nil); err != nil {
		return err
	}
	return c.solve(ctx, v)
}

// extend adds to a set the features whose correlations exceed the limit most, and at most doubles it.
func (c *certificate) extend(chosen []int32, limit float64) []int32 {
	sizes := make([]float64, c.x.dim)
	for at, u := range c.correlations[:c.x.dim*c.K] {
		sizes[at/c.K] = max(sizes[at/c.K], math.Abs(u))
	}
	for _, j := range chosen {
		sizes[j] = limit
	}
	var others []int32
	for j, size := range sizes {
		if !(size <= limit) {
			others = append(others, int32(j))
		}
	}
	if room := max(firstSelection, len(chosen)); len(others) > room {
		slices.SortFunc(others, func(a, b int32) int { return cmp.Compare(sizes[b], sizes[a]) })
		others = others[:room]
	}
	chosen = append(chosen, others...)
	slices.Sort(chosen)
	return chosen
}

// solveOn moves the point v to the solution on some features, whose certificate it returns.
func (c *certificate) solveOn(ctx context.Context, features []int32, v []float64, tolerance float64) (*certificate, error) {
	x, p, k := &Design{matrix: c.x.only(features)}, *c.Problem, c.K
	for _, j := range features {
		x.shift = append(x.shift, float32(c.x.shiftOf(int(j))))
	}
	if err := x.measure(ctx); err != nil {
		return nil, err
	}
	p.Tolerance = tolerance
	part := newCertificate(x, &p)
	part.best.Iterations = c.best.Iterations
	places := append(slices.Clone(features), int32(c.x.dim))
	var start []float64
	for _, j := range places {
		start = append(start, v[int(j)*k:][:k]...)
	}
	if err := part.solve(ctx, start); err != nil {
		return nil, err
	}
	if c.best.Iterations, c.capped = part.best.Iterations, part.capped; part.best.Weights != nil {
		for at, value := range part.best.point() {
			v[int(places[at/k])*k+at%k] = value
		}
	}
	var corrections []correction // The whole problem must have the rows that the part was proven on.
	for _, found := range part.x.corrections {
		corrections = append(corrections, correction{int(features[found.feature]), found.errors})
	}
	return part, c.correct(ctx, corrections)
}

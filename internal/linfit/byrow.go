package linfit

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/linalg"
)

// A byRow solves a newton for Δa, which suits fewer rows than features:
//
//	| D⁻¹ + X·P⁻¹·Xᵀ    U | | Δa |   | D⁻¹·q − X·P⁻¹·f |
//	| Uᵀ               −P | | Δu | = | −f              |
//
// The weights u, with the columns U, are not eliminated. They are the intercepts, for which P is 0,
// and those whose terms of X·P⁻¹·Xᵀ are so large that the other terms would be rounded away.
//
// The multipliers of several classes sum to zero, so those of a row are written as flows
// to its class of the greatest curvature, the pivot, from each of the others.
type byRow struct {
	*newton
	factor   linalg.Symmetric
	flows    []flow
	kept     []int              // the places of u in a point
	inverse  []float64          // P⁻¹, but 0 for u
	products []linalg.Symmetric // X·P⁻¹·Xᵀ, for each class under L1
	stale    bool               // P has changed though the penalty is L2
}

// A flow is an unknown of a byRow. It adds to a row's multiplier of a class, and takes from that of the pivot.
type flow struct{ row, class, pivot int }

// of returns the difference that a flow sees in k values for each row.
func (f flow) of(z []float64, k int) float64 {
	if k == 1 {
		return z[f.row]
	}
	return z[f.row*k+f.class] - z[f.row*k+f.pivot]
}

// sign returns what a unit of the flow adds to a class.
func (f flow) sign(class int) float64 {
	switch class {
	case f.class:
		return 1
	case f.pivot:
		return -1
	}
	return 0
}

// maxKept returns the most weights that a system of so many flows leaves uneliminated.
func maxKept(flows int) int { return max(flows/4, 128) }

// eliminate chooses u, and multiplies the rows over the other features.
func (s *byRow) eliminate(ctx context.Context) error {
	k, size := s.K, s.x.dim*s.K
	s.inverse = make([]float64, size+k)
	terms := make([]float64, size)
	for at := range terms {
		s.inverse[at] = 1 / s.penalty[at]
		terms[at] = s.x.meanSquare(at/k) * s.inverse[at]
	}
	order := array.Range[int](0, size)
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(terms[b], terms[a]), a-b) })
	// The largest terms, as many as there are flows, decide the solution.
	limit, count := 1e6*terms[order[min(len(s.flows), size-1)]], 0
	for count < maxKept(len(s.flows)) && terms[order[count]] > limit {
		count++
	}
	count -= count % (k / len(s.products)) // Classes that share a product keep the same features.
	for _, at := range order[:count] {
		s.inverse[at] = 0
	}
	s.kept = slices.Concat(order[:count], array.Range[int](size, size+max(k-1, 1))) // Only differences of intercepts count.
	columns, err := s.x.transposed(ctx)
	if err != nil {
		return err
	}
	weights := make([]float64, s.x.dim)
	for c := range s.products {
		for j := range weights {
			weights[j] = s.inverse[j*k+c]
		}
		if err := gram(ctx, &s.products[c], columns, weights, false); err != nil {
			return err
		}
	}
	return nil
}

func (s *byRow) factorise(ctx context.Context) error {
	k := s.K
	s.flows = s.flows[:0]
	for _, i := range s.rows {
		pivot := -1
		if k > 1 {
			pivot = argMax(s.curvature[int(i)*k:][:k])
		}
		for class := range k {
			if class != pivot {
				s.flows = append(s.flows, flow{int(i), class, pivot})
			}
		}
	}
	if s.inverse == nil || s.L1 || s.stale {
		if err := s.eliminate(ctx); err != nil {
			return err
		}
	}
	h, n := &s.factor, len(s.flows)
	h.Reset(n + len(s.kept))
	for t, f := range s.flows {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		s.fill(h.Row(t)[t:], f, s.flows[t:])
	}
	for t, at := range s.kept {
		h.Row(n + t)[n+t] = -s.penalty[at]
	}
	return h.FactoriseSaddle(ctx, n)
}

// fill sets the row of the matrix for a flow, from the diagonal on.
func (s *byRow) fill(line []float64, f flow, later []flow) {
	k := s.K
	own := s.products[f.class%len(s.products)].Row(f.row)
	if k == 1 {
		for t, g := range later {
			line[t] = own[g.row]
		}
	} else {
		pivot := s.products[f.pivot%len(s.products)].Row(f.row)
		for t, g := range later {
			if line[t] = g.sign(f.class)*own[g.row] - g.sign(f.pivot)*pivot[g.row]; g.row == f.row {
				line[t] += 1 / s.curvature[f.row*k+f.pivot]
			}
		}
	}
	line[0] += 1 / s.curvature[f.row*k+f.class]
	for t, at := range s.kept {
		line[len(later)+t] = f.sign(at%k) * s.x.at(f.row, at/k)
	}
}

// applyInverseCurvature returns a flow's element of D⁻¹·a, for multipliers a that sum to zero in each row.
func (s *byRow) applyInverseCurvature(f flow, a []float64) float64 {
	own := a[f.row*s.K+f.class] / s.curvature[f.row*s.K+f.class]
	if s.K == 1 {
		return own
	}
	return own - a[f.row*s.K+f.pivot]/s.curvature[f.row*s.K+f.pivot]
}

// solve refines its solution once. It takes Δz from the first equation and not from Δv, whose
// rounding errors D would magnify.
func (s *byRow) solve(ctx context.Context, dv, dz, q, f []float64, _ float64) error {
	k, n := s.K, len(s.flows)
	da, rest := make([]float64, len(q)), slices.Clone(q) // rest is q − Δa
	y, r, step := make([]float64, s.factor.Len()), make([]float64, len(f)), make([]float64, len(f))
	floats.MulTo(dv, f, s.inverse)
	copy(r, f) // f + Xᵀ·Δa
	for range 2 {
		if err := s.x.multiply(ctx, dz, dv); err != nil {
			return err
		}
		for t, flow := range s.flows {
			y[t] = s.applyInverseCurvature(flow, rest) - flow.of(dz, k)
		}
		for t, at := range s.kept {
			y[n+t] = s.penalty[at]*dv[at] - r[at]
		}
		s.factor.Solve(y)
		clear(da)
		for t, flow := range s.flows {
			if da[flow.row*k+flow.class] = y[t]; k > 1 {
				da[flow.row*k+flow.pivot] -= y[t]
			}
		}
		if err := s.x.correlate(ctx, step, da); err != nil {
			return err
		}
		floats.Sub(rest, da)
		floats.Add(r, step)
		floats.Add(dv, floats.MulTo(step, step, s.inverse))
		for t, at := range s.kept {
			dv[at] += y[n+t]
		}
	}
	clear(dz)
	for _, flow := range s.flows {
		dz[flow.row*k+flow.class] = s.applyInverseCurvature(flow, rest)
	}
	return nil
}

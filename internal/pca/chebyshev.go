package pca

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// accelerate replaces y = Cq, for Ritz vectors q, by T(C)q, where the Chebyshev polynomial T
// is small from 0 up to the last Ritz value (Rutishauser, 1970). For a relative gap g that takes
// about 1/√g products where powers of C take 1/g. It returns how many more products it made.
//
// excess is each wanted vector's residual over what is tolerated. The leading vectors that
// have converged are kept out of the others, which they would swamp.
func (s *subspace) accelerate(ctx context.Context, values, excess []float64) (int, error) {
	const maxDegree, maxGrowth = 10, 1e4
	locked, cut := slices.IndexFunc(excess, func(e float64) bool { return e > 1 }), values[s.size-1]
	if locked < 0 || cut <= 1e-6*values[0] {
		return 0, nil
	}
	rate := func(value float64) float64 { return math.Acosh(max(2*value/cut-1, 1+1e-9)) } // T grows by e^rate a degree
	var needed float64
	for i, e := range excess {
		needed = max(needed, math.Acosh(max(2*e, 1))/rate(values[i]))
	}
	degree := int(min(math.Ceil(needed), maxDegree, math.Acosh(maxGrowth)/rate(values[locked])))
	if degree < 2 {
		return 0, nil
	}

	if s.spare == nil {
		s.spare = make([]float32, len(s.q))
	}
	from, group := locked*s.dim, len(s.q)
	if s.strips { // each stays with one worker, and in its cache
		group = simd.StripWidth * s.dim
	}
	s.setBasis(s.q[:from])
	return degree - 1, work.Ranges(ctx, len(s.q)-from, group, func(lo, hi int) error {
		return s.filter(ctx, from+lo, from+hi, degree, cut)
	})
}

// filter does the work of accelerate on the vectors in q[lo:hi]: T₀ = q, T₁ = Xq and
// Tⱼ₊₁ = 2XTⱼ − Tⱼ₋₁, where X = 2C/cut − I.
func (s *subspace) filter(ctx context.Context, lo, hi, degree int, cut float64) error {
	before, now, next := s.q[lo:hi], s.y[lo:hi], s.spare[lo:hi]
	simd.ScaleBy(now, now, 2/cut)
	simd.Axpy(-1, before, now)
	for range degree - 1 {
		if err := s.multiply(ctx, next, now); err != nil {
			return err
		}
		for at := 0; at < len(next); at += s.dim {
			v := next[at:][:s.dim]
			simd.ScaleBy(v, v, 4/cut)
			simd.Axpy(-2, now[at:][:s.dim], v)
			simd.Axpy(-1, before[at:][:s.dim], v)
		}
		if err := s.deflate(ctx, next); err != nil {
			return err
		}
		before, now, next = now, next, before
	}
	copy(s.y[lo:hi], now)
	return nil
}

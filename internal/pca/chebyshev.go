package pca

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/simd"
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

	// T₀ = q, T₁ = Xq and Tⱼ₊₁ = 2XTⱼ − Tⱼ₋₁, where X = 2C/cut − I.
	if s.spare == nil {
		s.spare = make([]float32, len(s.q))
	}
	from := locked * s.dim
	before, now, next := s.q[from:], s.y[from:], s.spare[from:]
	simd.ScaleBy(now, now, 2/cut)
	simd.Axpy(-1, before, now)
	s.setBasis(s.q[:from])
	for range degree - 1 {
		if err := s.multiply(ctx, next, now); err != nil {
			return 0, err
		}
		simd.ScaleBy(next, next, 4/cut)
		simd.Axpy(-2, now, next)
		simd.Axpy(-1, before, next)
		if err := s.deflate(ctx, next); err != nil {
			return 0, err
		}
		before, now, next = now, next, before
	}
	copy(s.y[from:], now)
	return degree - 1, nil
}

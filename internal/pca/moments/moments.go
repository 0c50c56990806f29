// Package moments computes the weighted mean and variance of each feature.
package moments

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// Moments describes each feature. A variance is divided by the total weight, and
// is exactly 0 for a constant feature.
type Moments struct {
	Mean, Variance []float64
}

// Shares returns the weights of n rows scaled to sum to 1. Nil weights are equal.
func Shares(weights []float64, n int) []float64 {
	if weights == nil {
		return slices.Repeat([]float64{1 / float64(n)}, n)
	}
	shares, total := make([]float64, n), floats.Sum(weights)
	for i, w := range weights {
		shares[i] = w / total
	}
	return shares
}

// UnitScale returns a power of two that brings the root of square close to 1.
func UnitScale(square float64) float64 {
	_, exponent := math.Frexp(math.Sqrt(square))
	return math.Ldexp(1, -exponent)
}

// Dense returns the moments of at least one row, whose [Shares] are given.
func Dense(ctx context.Context, x marginal.Dense, shares []float64) (Moments, error) {
	// Sums are taken about the heaviest row, so an offset does not cancel.
	origin := make([]float64, x.Dim)
	for j, v := range x.Row(floats.MaxIdx(shares)) {
		origin[j] = float64(v)
	}
	const maxParts = 16
	n := len(shares)
	grain := max(n/maxParts+1, 256, 1<<16/x.Dim)
	parts := make([]Moments, (n+grain-1)/grain)
	err := work.Ranges(ctx, n, grain, func(lo, hi int) error {
		part := zero(x.Dim)
		parts[lo/grain] = part
		for step := 1<<20/x.Dim + 1; lo < hi; lo += step {
			if err := ctx.Err(); err != nil {
				return err
			}
			to := min(lo+step, hi)
			simd.AddMoments(part.Mean, part.Variance, origin, x.Slice(lo, to).Data, shares[lo:to])
		}
		return nil
	})
	if err != nil {
		return Moments{}, err
	}
	m := parts[0]
	for _, part := range parts[1:] {
		floats.Add(m.Mean, part.Mean)
		floats.Add(m.Variance, part.Variance)
	}
	m.finish(origin)
	return m, nil
}

// Sparse is like [Dense], in time linear in the stored values.
func Sparse(ctx context.Context, x marginal.Sparse, shares []float64) (Moments, error) {
	origin := make([]float64, x.Dim)
	columns, values := x.Row(floats.MaxIdx(shares))
	for k, j := range columns {
		origin[j] = float64(values[k])
	}
	m, stored, total := zero(x.Dim), make([]float64, x.Dim), 0.0
	for i, w := range shares {
		if i%1024 == 0 && ctx.Err() != nil {
			return Moments{}, ctx.Err()
		}
		total += w
		columns, values := x.Row(i)
		for k, j := range columns {
			d := float64(values[k]) - origin[j]
			m.Mean[j] += w * d
			m.Variance[j] += w * d * d
			stored[j] += w
		}
	}
	for j, o := range origin {
		w, d := total-stored[j], -o // the zeros that are not stored
		m.Mean[j] += w * d
		m.Variance[j] += w * d * d
	}
	m.finish(origin)
	return m, nil
}

func zero(dim int) Moments {
	return Moments{Mean: make([]float64, dim), Variance: make([]float64, dim)}
}

// finish turns the first two moments about origin into mean and variance.
func (m Moments) finish(origin []float64) {
	for j, d := range m.Mean {
		m.Variance[j] = max(m.Variance[j]-d*d, 0)
		m.Mean[j] += origin[j]
	}
}

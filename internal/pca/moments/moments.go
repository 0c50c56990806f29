// Package moments computes the weighted mean and variance of each feature.
package moments

import (
	"context"
	"math"
	"math/bits"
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

// Dense returns the moments of at least one row. Nil weights are equal.
// If a value is not finite, whatever its weight, they come with [marginal.ErrNotFinite].
func Dense(ctx context.Context, x marginal.Dense, weights []float64) (Moments, error) {
	// Sums are taken about the heaviest row, so an offset does not cancel.
	n, heaviest, abreast := x.Len(), 0, 1
	step := min(1<<20/x.Dim+1, 256) // rows in a call
	var shares []float64
	if weights != nil {
		shares, heaviest = Shares(weights, n), floats.MaxIdx(weights)
	} else {
		// Short rows are summed several abreast, lest each addition wait for the last.
		abreast = 1 << bits.Len(uint(min(64/x.Dim, n/step)))
		shares = slices.Repeat([]float64{1 / float64(n)}, min(n, step))
	}
	origin := make([]float64, x.Dim)
	for j, v := range x.Row(heaviest) {
		origin[j] = float64(v)
	}
	origins := slices.Repeat(origin, abreast)

	const maxParts = 16
	grain := max(n/maxParts+1, 256, 1<<16/x.Dim)
	parts := make([]Moments, (n+grain-1)/grain)
	err := work.Ranges(ctx, n, grain, func(lo, hi int) error {
		part := zero(len(origins))
		parts[lo/grain] = part
		for lo < hi {
			if err := ctx.Err(); err != nil {
				return err
			}
			across, some := min(abreast, hi-lo), shares
			if weights != nil {
				some = shares[lo:]
			}
			rows, width := min((hi-lo)/across, step), across*x.Dim
			simd.AddMoments(part.Mean[:width], part.Variance[:width], origins[:width], x.Slice(lo, lo+rows*across).Data, some[:rows])
			lo += rows * across
		}
		return nil
	})
	if err != nil {
		return Moments{}, err
	}
	m := zero(x.Dim)
	for _, part := range parts {
		for at := 0; at < len(origins); at += x.Dim {
			floats.Add(m.Mean, part.Mean[at:][:x.Dim])
			floats.Add(m.Variance, part.Variance[at:][:x.Dim])
		}
	}
	if m.finish(origin); !simd.AllFinite(m.Mean) {
		return m, marginal.ErrNotFinite
	}
	return m, nil
}

// Sparse is like [Dense], in time linear in the stored values.
func Sparse(ctx context.Context, x marginal.Sparse, weights []float64) (Moments, error) {
	origin, shares := make([]float64, x.Dim), Shares(weights, x.Len())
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
	for _, j := range columns { // elsewhere the origin is 0
		w, d := total-stored[j], -origin[j] // the zeros that are not stored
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

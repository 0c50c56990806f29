package kernel

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/linalg"
	"github.com/marginal/marginal/internal/work"
)

// cholesky factors the rows of k that it keeps as LLᵀ, and returns the lower
// triangle of L. It takes the row least explained by those before it, until what
// is left of each is near the rounding of float32.
func cholesky(ctx context.Context, k marginal.Dense) (kept []int, lower [][]float64, err error) {
	const noise = 1e-5
	column := make([]float64, k.Dim)
	for i := range column {
		column[i] = float64(k.Row(i)[i])
	}
	l := linalg.NewPivoted[float64](slices.Clone(column), k.Dim)
	for pivot := l.LargestShare(noise); pivot >= 0; pivot = l.LargestShare(noise) {
		for i, v := range k.Row(pivot) {
			column[i] = float64(v)
		}
		if err := l.Add(ctx, pivot, column); err != nil {
			return nil, nil, err
		}
	}
	return l.Pivots, l.Triangle(), nil
}

// invertLower returns the inverse of a lower triangle, by forward substitution
// on a few columns at a time.
func invertLower(ctx context.Context, lower [][]float64) (marginal.Dense, error) {
	n := len(lower)
	inverse := marginal.Dense{Data: make([]float32, n*n), Dim: n}
	return inverse, work.Ranges(ctx, n, 8, func(lo, hi int) error {
		columns := make([]float64, (hi-lo)*n)
		for i := lo; i < n; i++ {
			for j := lo; j < min(hi, i+1); j++ {
				column, v := columns[(j-lo)*n:], 1.0
				if j < i {
					v = -floats.Dot(lower[i][j:i], column[j:i])
				}
				column[i] = v / lower[i][i]
				inverse.Data[i*n+j] = float32(column[i])
			}
		}
		return nil
	})
}

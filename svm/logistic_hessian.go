package svm

import (
	"context"
	"fmt"
	"math"

	"github.com/marginal/marginal/internal/array"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

// A hessian is the curvature of one machine's objective in a basis and, last, the bias.
// It is kept as the rows of its lower Cholesky factor.
type hessian [][]float64

// update makes h again, given the loss's second derivative at each row.
func (h *hessian) update(ctx context.Context, b *basis, curvatures []float64) error {
	const jitter = 1 + 1e-5 // outweighs the rounding of float32
	m := len(b.values) + 1
	if *h == nil {
		*h = make(hessian, m)
		for a, all := 0, make([]float64, m*(m+1)/2); a < m; a++ {
			(*h)[a], all = all[:a+1], all[a+1:]
		}
	}
	if err := h.accumulate(ctx, b, curvatures); err != nil {
		return err
	}
	for a, row := range *h {
		if row[a] *= jitter; a < m-1 {
			row[a]++
		}
		for c, earlier := range (*h)[:a] {
			row[c] = (row[c] - floats.Dot(row[:c], earlier[:c])) / earlier[c]
		}
		if row[a] = math.Sqrt(max(row[a], 1e-30) - floats.Dot(row[:a], row[:a])); !(row[a] > 0) || !array.Finite(row[a]) {
			return fmt.Errorf("%w: the curvature overflows; scale the features, or lower C or the weights", marginal.ErrNotFinite)
		}
	}
	return nil
}

// accumulate sets h to the lower triangle of the loss's part.
func (h hessian) accumulate(ctx context.Context, b *basis, curvatures []float64) error {
	const band = 48 // rows of the triangle that are taken together
	w, _ := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	m, depth := len(h), min(512, len(curvatures))
	w.block, w.sums = grown(w.block, m*depth), grown(w.sums, band*m)
	for _, row := range h {
		clear(row)
	}
	for lo := 0; lo < len(curvatures); lo += depth {
		if err := ctx.Err(); err != nil {
			return err
		}
		roots := w.block[(m-1)*depth:][:min(depth, len(curvatures)-lo)]
		for i := range roots {
			roots[i] = float32(math.Sqrt(curvatures[lo+i]))
		}
		for a, values := range b.values {
			row := w.block[a*depth:][:len(roots)]
			copy(row, values[lo:])
			simd.Gate(row, roots, roots)
		}
		w.packed.PackRows(w.block, m, len(roots), depth)
		for from := 0; from < m; from += band {
			to := min(from+band, m)
			simd.MulPackedRange(w.sums, m, w.block[from*depth:], depth, to-from, &w.packed, 0, to)
			for a, row := range h[from:to] {
				for c, v := range w.sums[a*m:][:len(row)] {
					row[c] += float64(v)
				}
			}
		}
	}
	return nil
}

// solve replaces a gradient by the inverse of the Hessian times it.
func (h hessian) solve(x []float64) {
	for a, row := range h {
		x[a] = (x[a] - floats.Dot(row[:a], x[:a])) / row[a]
	}
	for a := len(h) - 1; a >= 0; a-- {
		x[a] /= h[a][a]
		floats.AddScaled(x[:a], -x[a], h[a][:a])
	}
}

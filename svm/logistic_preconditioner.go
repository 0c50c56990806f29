package svm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/linalg"
	"github.com/marginal/marginal/internal/work"
)

// The preconditioner of [Logistic] is Newton's method on a low-rank part of the kernel matrix.
// A pivoted Cholesky factor K ≈ LLᵀ gives a few orthonormal functions, along which most of
// the loss's curvature D lies. In their coordinates the Hessian is the small matrix I + LᵀDL.

// A basis is those functions. Rows[i] holds their values at place i of a view.
type basis struct {
	*linalg.Pivoted[float64]
	largest      float64 // on the diagonal of K
	complete     bool    // the functions leave nothing of K beyond rounding
	needsFloat64 bool    // in the products with K
}

// lastFunctions are those by which the curvature outside a basis is judged.
const lastFunctions = 16

// newBasis returns as many functions as suit a fit of so many machines, whose loss
// has about the given second derivative at each row. It stops where the curvature
// that is left costs fewer iterations than more functions would be worth.
func newBasis(ctx context.Context, v *view, machines int, curvatures []float64) (*basis, error) {
	const negligible = 3000 // curvature times rows, since more rows make an iteration slower
	n, linear := len(v.rows), v.f.IsLinear()
	rounded := make([]float32, n)
	if err := v.f.Diagonal(rounded, v.x, v.rows); err != nil {
		return nil, err
	}
	// A linear kernel is cheap in float64, which keeps small features beside large ones.
	diagonal, noise := make([]float64, n), 1e-6
	for i, row := range v.rows {
		if diagonal[i] = float64(rounded[i]); linear {
			diagonal[i], noise = v.f.At(v.x, row, row), 1e-14
		}
	}
	size := min(256, n, (1<<24)/n, 4096/int(math.Sqrt(float64(machines))))
	v.cache.reserve(8 * int64(size) * int64(n+machines*size)) // for L, and a Hessian for each machine
	b := &basis{Pivoted: linalg.NewPivoted[float64](diagonal, size), largest: floats.Norm(diagonal, math.Inf(1))}
	column := make([]float64, n)
	for range size {
		pivot, m := b.Largest(noise), len(b.Pivots)
		if pivot < 0 || m > 0 && m%lastFunctions == 0 && b.curvatureOutside(curvatures)*float64(n) < negligible {
			break
		}
		clear(column)
		var err error
		if row := v.rows[pivot : pivot+1]; linear {
			err = v.f.AddPrecisely(ctx, [][]float64{column}, v.x, v.rows, row, [][]float64{{1}})
		} else {
			err = v.combine(ctx, column, row, []float64{1})
		}
		if err := cmp.Or(err, b.Add(ctx, pivot, column)); err != nil {
			return nil, err
		}
	}
	b.complete = true
	for i, left := range b.Left {
		b.complete = b.complete && left <= 10*noise*math.Abs(diagonal[i])
	}
	// Outside the basis, a step is the difference of large terms, which float32 could lose.
	b.needsFloat64 = linear && v.rounding*b.largest*floats.Norm(curvatures, 2) > roundingShare
	return b, nil
}

// addTo adds to coefficients those of the function with the given coordinates,
// which it overwrites. That is back substitution on the rows of L at the pivots.
func (b *basis) addTo(coefficients, coordinates []float64) {
	for a, pivot := range slices.Backward(b.Pivots) {
		beta := coordinates[a] / b.Rows[pivot][a]
		coefficients[pivot] += beta
		floats.AddScaled(coordinates[:a], -beta, b.Rows[pivot][:a])
	}
}

// curvatureOutside estimates the loss's largest curvature outside the basis by that along its
// last functions.
func (b *basis) curvatureOutside(curvatures ...[]float64) (largest float64) {
	if b.complete {
		return 0
	}
	m := len(b.Pivots)
	for _, column := range curvatures {
		var sums [lastFunctions]float64
		for i, row := range b.Rows {
			for a, v := range row[max(m-lastFunctions, 0):m] {
				sums[a] += column[i] * v * v
			}
		}
		largest = max(largest, slices.Max(sums[:]))
	}
	return largest
}

// factorise sets h to the Cholesky factor of the Hessian in the basis and, last, the bias.
func (b *basis) factorise(ctx context.Context, h *linalg.Symmetric, curvatures []float64) error {
	m := len(b.Pivots)
	h.Reset(m + 1)
	if err := h.AddGram(ctx, curvatures, func(x []float64, i int) {
		copy(x, b.Rows[i][:m])
		x[m] = 1
	}); err != nil {
		return err
	}
	for a := range m + 1 {
		if !array.Finite(h.At(a, a)) {
			return fmt.Errorf("%w: the curvature overflows; scale the features, or lower C or the weights", marginal.ErrNotFinite)
		}
		if a < m {
			h.Row(a)[a]++
		}
	}
	return h.Factorise(ctx)
}

// precondition turns the gradient of each machine into a Newton step within the
// basis, and leaves it as it is outside. The step is damped to the curvature outside,
// since a finer one would be undone by the coupling between the two parts.
func (d *descent) precondition(ctx context.Context, b *basis) error {
	refresh := d.iterations == d.nextRefresh
	if refresh {
		d.nextRefresh, d.lastNorm = d.iterations+2+min(d.iterations, 50), 0
		d.outside = 1 + b.curvatureOutside(d.curvatures...)
		for _, c := range d.curvatures {
			floats.Scale(1/d.outside, c)
		}
	}
	k, m := len(d.f), len(b.Pivots)
	gradients, steps := make([][]float64, k), make([][]float64, k)
	if err := work.For(ctx, k, func(j int) error {
		if refresh {
			if err := b.factorise(ctx, &d.hessians[j], d.curvatures[j]); err != nil {
				return err
			}
		}
		gradients[j] = append(make([]float64, m, m+1), d.biasSlope[j])
		for i, row := range b.Rows {
			floats.AddScaled(gradients[j][:m], d.slope[j][i], row[:m])
		}
		steps[j] = slices.Clone(gradients[j])
		d.hessians[j].Solve(steps[j])
		return nil
	}); err != nil {
		return err
	}
	common := make([]float64, m+1) // A change that all classes share changes no probability.
	for j := 0; j < k && k > 1; j++ {
		floats.AddScaled(common, 1/float64(k), steps[j])
	}
	return work.For(ctx, k, func(j int) error {
		step := steps[j]
		floats.Sub(step, common)
		d.biasGradient[j] = step[m]
		if b.complete {
			clear(d.gradient[j])
			for i, row := range b.Rows {
				d.gradientAt[j][i] = floats.Dot(row[:m], step[:m])
			}
		} else {
			clear(d.gradientAt[j])
			copy(d.gradient[j], d.slope[j])
			floats.Sub(step, gradients[j])
		}
		b.addTo(d.gradient[j], step)
		return nil
	})
}

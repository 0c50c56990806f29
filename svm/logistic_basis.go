package svm

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/smo"
	"github.com/marginal/marginal/internal/work"
)

// A basis is orthonormal functions that span the kernel's main directions: an
// incomplete Cholesky factor of its matrix (Fine and Scheinberg, 2001).
type basis struct {
	values   [][]float32 // of each function, at the places of a view
	byPlace  [][]float32 // the same, transposed, and padded with at least one 0
	pivots   []int       // function a combines the rows at pivots[:a+1]
	largest  float64     // on the diagonal of the matrix
	complete bool        // it leaves no row a positive part beyond rounding
}

// lastFunctions are those by which the curvature outside a basis is judged.
const lastFunctions = 16

// newBasis returns as many functions as suit a fit of so many machines, whose loss
// has about the given second derivative at each row. It stops where the curvature
// that is left costs fewer iterations than more functions would be worth.
func newBasis(ctx context.Context, v *view, machines int, curvatures []float64) (*basis, error) {
	const noise = 1e-6      // of a kernel value
	const negligible = 3000 // curvature times rows, since more rows make an iteration dearer
	n, b := len(v.rows), new(basis)
	diagonal, left := make([]float32, n), make([]float64, n)
	if err := v.f.Diagonal(diagonal, v.x, v.rows); err != nil {
		return nil, err
	}
	for i, d := range diagonal {
		left[i] = float64(d)
	}
	b.largest = float64(simd.MaxAbs(diagonal))
	size := min(256, n, (1<<24)/n, 4096/int(math.Sqrt(float64(machines))))
	v.cache.yield(4 * int64(size) * int64(2*n+machines*size)) // the values, and a Hessian for each machine
	column, factors := make([]float64, n), make([]float64, size)
	for range size {
		if m := len(b.values); m > 0 && m%lastFunctions == 0 && b.excess([][]float64{curvatures})*float64(n) < negligible {
			break
		}
		pivot, most := none, 0.0
		for i, rest := range left {
			if rest > most && rest > noise*float64(diagonal[i]) {
				pivot, most = i, rest
			}
		}
		if pivot == none {
			break
		}
		clear(column)
		if err := v.combine(ctx, column, v.rows[pivot:pivot+1], []float64{1}); err != nil {
			return nil, err
		}
		for a, earlier := range b.values {
			factors[a] = -float64(earlier[pivot])
		}
		simd.AxpyRows64(column, factors[:len(b.values)], b.values)
		if left[pivot] = 0; column[pivot] > most/2 {
			// This rounding changes the matrix no more than its own has.
			values, scale := make([]float32, n), 1/math.Sqrt(column[pivot])
			for i, value := range column {
				values[i] = float32(scale * value)
				left[i] -= float64(values[i]) * float64(values[i])
			}
			b.values, b.pivots, left[pivot] = append(b.values, values), append(b.pivots, pivot), 0
		}
	}
	b.transpose(n)
	b.complete = true
	for i, rest := range left {
		b.complete = b.complete && rest <= 10*noise*math.Abs(float64(diagonal[i]))
	}
	return b, nil
}

func (b *basis) transpose(n int) {
	width := smo.Stride(len(b.values) + 1)
	b.byPlace = slices.Collect(slices.Chunk(make([]float32, n*width), width))
	for i, row := range b.byPlace {
		for a, values := range b.values {
			row[a] = values[i]
		}
	}
}

// addTo adds to coefficients those of the function with the given coordinates,
// which it overwrites.
func (b *basis) addTo(coefficients, coordinates []float64) {
	for a := len(b.pivots) - 1; a >= 0; a-- {
		pivot := b.pivots[a]
		beta := coordinates[a] / float64(b.byPlace[pivot][a])
		coefficients[pivot] += beta
		for earlier, value := range b.byPlace[pivot][:a] {
			coordinates[earlier] -= beta * float64(value)
		}
	}
}

// excess estimates the loss's largest curvature outside the basis by that along its
// last functions.
func (b *basis) excess(curvatures [][]float64) (largest float64) {
	for a := max(len(b.values)-lastFunctions, 0); a < len(b.values) && !b.complete; a++ {
		for _, column := range curvatures {
			var sum float64
			for i, v := range b.values[a] {
				sum += column[i] * float64(v) * float64(v)
			}
			largest = max(largest, sum)
		}
	}
	return largest
}

// precondition turns the gradient of each machine into a Newton step within the
// basis, and leaves it as it is outside. The step is damped to the curvature outside,
// since a finer one would be undone by the coupling between the two parts.
func (d *descent) precondition(ctx context.Context, b *basis) error {
	refresh := d.iterations == d.nextRefresh
	if refresh {
		d.nextRefresh, d.lastNorm = d.iterations+2+min(d.iterations, 50), 0
		d.outside = 1 + b.excess(d.curvatures)
		for _, c := range d.curvatures {
			floats.Scale(1/d.outside, c)
		}
	}
	k, m := len(d.f), len(b.values)
	gradients, steps := make([][]float64, k), make([][]float64, k)
	if err := work.For(ctx, k, func(j int) error {
		if refresh {
			if err := d.hessians[j].update(ctx, b, d.curvatures[j]); err != nil {
				return err
			}
		}
		padded := make([]float64, len(b.byPlace[0]))
		simd.AxpyRows64(padded, d.slope[j], b.byPlace)
		gradients[j] = append(padded[:m], d.biasSlope[j])
		steps[j] = slices.Clone(gradients[j])
		d.hessians[j].solve(steps[j])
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
		clear(d.gradientAt[j])
		if b.complete {
			clear(d.gradient[j])
			simd.AxpyRows64(d.gradientAt[j], step[:m], b.values)
		} else {
			copy(d.gradient[j], d.slope[j])
			floats.Sub(step, gradients[j])
		}
		b.addTo(d.gradient[j], step)
		return nil
	})
}

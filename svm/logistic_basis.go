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
	exact    [][]float64 // the same before rounding, if the descent needs them
	pivots   []int       // function a combines the rows at pivots[:a+1]
	triangle [][]float64 // the functions up to a, at pivot a
	largest  float64     // on the diagonal of the matrix
	complete bool        // it leaves no row a positive part beyond rounding
}

// lastFunctions are those by which the curvature outside a basis is judged.
const lastFunctions = 16

// newBasis returns as many functions as suit a fit of so many machines, whose loss
// has about the given second derivative at each row. It stops where the curvature
// that is left costs fewer iterations than more functions would be worth.
func newBasis(ctx context.Context, v *view, machines int, curvatures []float64) (*basis, error) {
	const negligible = 3000 // curvature times rows, since more rows make an iteration dearer
	n, b := len(v.rows), new(basis)
	c, err := newComplement(v)
	if err != nil {
		return nil, err
	}
	b.largest = floats.Norm(c.diagonal, math.Inf(1))
	size := min(256, n, (1<<24)/n, 4096/int(math.Sqrt(float64(machines))))
	copies := 2 // of the values, counted in float32
	if v.f.IsLinear() {
		copies = 4
	}
	v.cache.yield(4 * int64(size) * int64(copies*n+machines*size)) // those, and a Hessian for each machine
	column := make([]float64, n)
	for range size {
		if m := len(b.values); m > 0 && m%lastFunctions == 0 && b.excess([][]float64{curvatures})*float64(n) < negligible {
			break
		}
		pivot, most := none, 0.0
		for i, rest := range c.left {
			if rest > most && rest > c.noise*c.diagonal[i] {
				pivot, most = i, rest
			}
		}
		if pivot == none {
			break
		}
		row, err := c.column(ctx, column, b, pivot)
		if err != nil {
			return nil, err
		}
		if column[pivot] > most/2 {
			values := c.remove(column, pivot)
			b.values, b.pivots = append(b.values, values), append(b.pivots, pivot)
			b.triangle = append(b.triangle, append(row, column[pivot]))
		}
		c.left[pivot] = 0
	}
	b.transpose(n)
	b.complete = true
	for i, rest := range c.left {
		b.complete = b.complete && rest <= 10*c.noise*math.Abs(c.diagonal[i])
	}
	// Outside the basis, a step is the difference of large terms, which float32 could swamp.
	if !b.complete && v.rounding*b.largest*floats.Norm(curvatures, 2) > roundingShare {
		b.exact = c.functions
	}
	return b, nil
}

// A complement is what the functions of a basis leave of the kernel matrix. That of a linear
// kernel is in float64, which costs it little and keeps small features beside large ones.
type complement struct {
	*view
	diagonal, left []float64   // of the matrix, and of the complement
	noise          float64     // of a kernel value
	functions      [][]float64 // of a linear kernel, before rounding
}

func newComplement(v *view) (*complement, error) {
	diagonal := make([]float32, len(v.rows))
	if err := v.f.Diagonal(diagonal, v.x, v.rows); err != nil {
		return nil, err
	}
	c := &complement{view: v, diagonal: make([]float64, len(diagonal)), noise: 1e-6}
	for i, row := range v.rows {
		if c.diagonal[i] = float64(diagonal[i]); v.f.IsLinear() {
			c.diagonal[i], c.noise = v.f.At(v.x, row, row), 1e-14
		}
	}
	c.left = slices.Clone(c.diagonal)
	return c, nil
}

// column sets dst to the complement's column at pivot, and returns the functions of b there.
func (c *complement) column(ctx context.Context, dst []float64, b *basis, pivot int) (row []float64, err error) {
	clear(dst)
	if c.f.IsLinear() {
		err = c.f.AddPrecisely(ctx, [][]float64{dst}, c.x, c.rows, c.rows[pivot:pivot+1], [][]float64{{1}})
		for _, function := range c.functions {
			row = append(row, function[pivot])
			floats.AddScaled(dst, -function[pivot], function)
		}
		return row, err
	}
	err = c.combine(ctx, dst, c.rows[pivot:pivot+1], []float64{1})
	for _, function := range b.values {
		row = append(row, -float64(function[pivot]))
	}
	simd.AxpyRows64(dst, row, b.values)
	negate(row)
	return row, err
}

// remove turns a column into a function, takes that out of c, and returns it in float32.
func (c *complement) remove(column []float64, pivot int) []float32 {
	values, linear := make([]float32, len(column)), c.f.IsLinear()
	floats.Scale(1/math.Sqrt(column[pivot]), column)
	for i, value := range column {
		if values[i] = float32(value); !linear {
			column[i] = float64(values[i]) // This changes the matrix no more than its own rounding has.
		}
		c.left[i] -= column[i] * column[i]
	}
	if linear {
		c.functions = append(c.functions, slices.Clone(column))
	}
	return values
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
		beta := coordinates[a] / b.triangle[a][a]
		coefficients[b.pivots[a]] += beta
		floats.AddScaled(coordinates[:a], -beta, b.triangle[a][:a])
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
		for a, function := range b.exact {
			padded[a] = floats.Dot(d.slope[j], function)
		}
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

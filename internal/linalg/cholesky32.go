package linalg

import (
	"context"
	"math"
	"sync"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// A Cholesky32 factorises a symmetric matrix as L·Lᵀ in float32. It is smaller and faster
// than a [Symmetric], and accurate enough for a preconditioner.
type Cholesky32 struct {
	n       int
	a       []float32 // the matrix on and above the diagonal, and L below it
	inverse []float32 // of L's diagonal
}

// An elimination is the scratch space of a factorisation.
type elimination struct {
	packed         simd.Packed
	product, panel []float32
}

var eliminations = sync.Pool{New: func() any { return new(elimination) }}

// Reset returns the zeroed matrix, of which the caller fills the upper triangle.
func (c *Cholesky32) Reset(n int) []float32 {
	if c.n = n; cap(c.inverse) < n {
		c.a, c.inverse = make([]float32, n*n), make([]float32, n)
	} else {
		clear(c.a[:n*n])
	}
	return c.a[:n*n]
}

// Isolate clears row and column j off the diagonal.
func (c *Cholesky32) Isolate(j int) {
	clear(c.a[j*c.n+j+1 : (j+1)*c.n])
	for i := range j {
		c.a[i*c.n+j] = 0
	}
}

// Factorise raises the diagonal as far as rounding requires, and reports success.
func (c *Cholesky32) Factorise(ctx context.Context) bool {
	e, _ := eliminations.Get().(*elimination)
	defer eliminations.Put(e)
	e.product, e.panel = array.Resize(e.product, c.n*simd.PanelWidth), array.Resize(e.panel, c.n*simd.PanelWidth)
	for lift := float32(2e-6); lift < 1 && ctx.Err() == nil; lift *= 20 {
		lo := 0
		for lo < c.n && ctx.Err() == nil && c.eliminate(e, lo, lift) {
			lo += simd.PanelWidth
		}
		if lo >= c.n {
			return true
		}
	}
	return false
}

// eliminate finds a panel of L's columns from lo on, given the earlier ones.
func (c *Cholesky32) eliminate(e *elimination, lo int, lift float32) bool {
	n, height := c.n, c.n-lo
	width := min(simd.PanelWidth, height)
	if lo == 0 {
		clear(e.panel)
	} else {
		e.packed.PackRows(c.a[lo*n:], width, lo, n)
		simd.MulPacked(e.product, width, c.a[lo*n:], n, height, &e.packed)
		simd.Transpose(e.panel, height, e.product, width, height, width)
	}
	for j := range width {
		column, given := e.panel[j*height:][j:height], c.a[(lo+j)*n:][lo+j:n]
		for t := range j {
			earlier := e.panel[t*height:][j:height]
			simd.Axpy(earlier[0], earlier, column)
			c.a[(lo+j)*n+lo+t] = earlier[0]
		}
		pivot := given[0]*(1+lift) - column[0]
		if !(pivot > given[0]*lift/2) {
			return false
		}
		c.inverse[lo+j] = float32(1 / math.Sqrt(float64(pivot)))
		simd.ShiftScale(column, given, column, 1, c.inverse[lo+j])
	}
	if height > width {
		simd.Transpose(c.a[(lo+width)*n+lo:], n, e.panel[width:], height, width, height-width)
	}
	return true
}

// Solve multiplies v by the inverse of the matrix.
func (c *Cholesky32) Solve(v []float32) {
	for i := range v {
		v[i] = (v[i] - simd.Dot(c.a[i*c.n:][:i], v[:i])) * c.inverse[i]
	}
	for i := len(v) - 1; i >= 0; i-- {
		v[i] *= c.inverse[i]
		simd.Axpy(-v[i], c.a[i*c.n:][:i], v[:i])
	}
}

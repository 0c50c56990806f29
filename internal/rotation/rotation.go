// Package rotation draws random rotations.
package rotation

import (
	"context"
	"math/rand/v2"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// Axes returns count random unit vectors of dim values. Each dim of them are
// orthogonal, which estimates angles with less variance than independent ones do.
func Axes(ctx context.Context, random *rand.Rand, count, dim int) (marginal.Dense, error) {
	axes := marginal.Dense{Data: make([]float32, count*dim), Dim: dim}
	for i := range count {
		if err := ctx.Err(); err != nil {
			return axes, err
		}
		axis := axes.Row(i)
		for j := range axis {
			axis[j] = float32(random.NormFloat64())
		}
		for range 2 { // Gram–Schmidt; twice is enough
			for earlier := i - i%dim; earlier < i; earlier++ {
				simd.Axpy(-simd.Dot(axis, axes.Row(earlier)), axes.Row(earlier), axis)
			}
		}
		search.Normalize(axis, axis)
	}
	return axes, nil
}

// Width divides the length of the vectors that a [Kronecker] turns.
const Width = 32

// A Kronecker rotation is the product of two small ones. It takes a vector as a matrix
// of Width columns, and turns first its rows and then its columns, in d·(32 + d/32)
// steps where a full rotation takes d².
type Kronecker struct {
	Across, Down marginal.Dense
	across, down simd.Packed
}

// Draw returns a random rotation of at least dim dimensions.
func Draw(ctx context.Context, random *rand.Rand, dim int) (*Kronecker, error) {
	height := search.CeilDiv(dim, Width)
	across, err := Axes(ctx, random, Width, Width)
	if err != nil {
		return nil, err
	}
	down, err := Axes(ctx, random, height, height)
	return New(across, down), err
}

// New returns the product of two rotations, the first of Width dimensions.
func New(across, down marginal.Dense) *Kronecker {
	r := &Kronecker{Across: across, Down: down}
	r.across.PackRows(across.Data, across.Len(), Width, Width)
	r.down.PackRows(down.Data, down.Len(), down.Dim, down.Dim)
	return r
}

// Dim is the length of the vectors, which are padded with zeros.
func (r *Kronecker) Dim() int { return Width * r.Down.Dim }

// Apply rotates x in place.
func (r *Kronecker) Apply(x, scratch []float32) {
	height := r.Down.Dim
	simd.MulPacked(scratch, Width, x, Width, height, &r.across)
	clear(x)
	simd.AddMulTransposedPacked(x, height, scratch, Width, Width, &r.down)
}

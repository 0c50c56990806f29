package gram

import (
	"context"
	"sync"

	"github.com/marginal/marginal/internal/simd"
)

// Square is [Columns.Symmetric] for some rows of x that are needed as columns only
// this once. It reuses the memory of earlier calls, so a solver that calls it in
// every round leaves little garbage.
func (f Func) Square(ctx context.Context, dst []float32, stride int, x Rows, rows []int) error {
	const largestRoom = 1 << 22 // values
	b := batch{x: x, rows: rows, n: x.count(rows)}
	if x.isSparse && b.stored() > largestRoom/4 || !x.isSparse && b.n > largestRoom/max(x.Dim(), 1) {
		return f.Columns(x, rows).Symmetric(ctx, dst, stride)
	}
	r, _ := rooms.Get().(*room)
	defer rooms.Put(r)
	return f.columns(x, rows, r).Symmetric(ctx, dst, stride)
}

// A room is memory for columns. A nil one gives fresh memory.
type room struct {
	dense, unpacked []float32
	packed          simd.Packed
	inverted        inverted
	slots           []int32
}

var rooms = sync.Pool{New: func() any { return new(room) }}

// filled returns space for n values of sparse rows with their zeros.
func (r *room) filled(n int) []float32 {
	if r == nil {
		return make([]float32, n)
	}
	return sized(&r.dense, n)
}

// pack is [simd.NewPacked].
func (r *room) pack(n, dim int, vector func(dst []float32, j int)) *simd.Packed {
	if r == nil {
		return simd.NewPacked(n, dim, vector)
	}
	rows := sized(&r.unpacked, n*dim)
	for j := range n {
		vector(rows[j*dim:][:dim], j)
	}
	r.packed.PackRows(rows, n, dim, dim)
	return &r.packed
}

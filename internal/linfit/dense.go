package linfit

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

type denseMatrix struct{ marginal.Dense }

func (x *denseMatrix) shape() (n, dim, size int)         { return x.Len(), x.Dim, len(x.Data) }
func (x *denseMatrix) row(i int) ([]int32, []float32)    { return nil, x.Row(i) }
func (x *denseMatrix) dot(i int, w []float32) float32    { return simd.Dot(x.Row(i), w) }
func (x *denseMatrix) add(i int, a float32, w []float32) { simd.Axpy(a, x.Row(i), w) }

func (x *denseMatrix) dots(z []float32, i int, w []float32) { simd.DotRows(z, x.Row(i), w) }

func (x *denseMatrix) adds(i int, a, w []float32) {
	for c, factor := range a {
		if factor != 0 {
			x.add(i, factor, w[c*x.Dim:][:x.Dim])
		}
	}
}

func (x *denseMatrix) byFeature(w []float32) []float32 {
	out, k := make([]float32, len(w)), len(w)/x.Dim
	simd.Transpose(out, k, w, x.Dim, k, x.Dim)
	return out
}

func (x *denseMatrix) pack(packed *simd.Packed, w []float32, k int) {
	if k > 1 {
		packed.PackColumns(w, k, x.Dim, k)
	}
}

func (x *denseMatrix) scores(z []float32, lo, hi int, w []float32, k int, packed *simd.Packed, _ *scratch) {
	if k == 1 {
		simd.DotRows(z, w, x.Slice(lo, hi).Data)
	} else {
		simd.MulPacked(z, k, x.Data[lo*x.Dim:], x.Dim, hi-lo, packed)
	}
}

func (x *denseMatrix) addGradient(g, r []float32, lo, hi, k int, s *scratch) {
	if k == 1 { // A call for each row would cost more than its values.
		s.starts, s.sum = slices.Grow(s.starts[:0], len(r))[:len(r)], slices.Grow(s.sum[:0], x.Dim)[:x.Dim]
		kept := 0
		for i, a := range r { // Every row is listed, and kept by stepping past it.
			r[kept], s.starts[kept] = a, int32(i)
			if a != 0 {
				kept++
			}
		}
		simd.WeighRows(s.sum, r[:kept], s.starts[:kept], x.Data[lo*x.Dim:], x.Dim)
		simd.Axpy(1, s.sum, g)
		return
	}
	s.packed.PackColumns(r, k, hi-lo, k)
	simd.AddMulTransposedPacked(g, k, x.Data[lo*x.Dim:], x.Dim, x.Dim, &s.packed)
}

func (x *denseMatrix) addMoments(ctx context.Context, sums, squares []float64, lo, hi int) error {
	step := max((1<<16)/x.Dim, 1)
	ones, origin := slices.Repeat([]float64{1}, min(step, hi-lo)), make([]float64, x.Dim)
	for ; lo < hi && ctx.Err() == nil; lo += step {
		n := min(step, hi-lo)
		simd.AddMoments(sums, squares, origin, x.Slice(lo, lo+n).Data, ones[:n])
	}
	return ctx.Err()
}

// A scatterBlock is some centred and weighted rows, and a strip of their columns.
type scatterBlock struct {
	rows   []float32
	packed simd.Packed
}

var scatterBlocks = sync.Pool{New: func() any { return new(scatterBlock) }}

func (x *denseMatrix) addScatter(ctx context.Context, dst []float32, s sample, mean []float32) error {
	const depth = 128
	d, strip := x.Dim, 64
	if d <= 256 { // Narrower strips spare more of the lower triangle.
		strip = 32
	}
	room, _ := scatterBlocks.Get().(*scatterBlock)
	defer scatterBlocks.Put(room)
	room.rows = array.Resize(room.rows, min(depth, len(s.rows))*d)
	block, packed := room.rows, &room.packed
	for lo := 0; lo < len(s.rows) && ctx.Err() == nil; lo += depth {
		rows := s.rows[lo:min(lo+depth, len(s.rows))]
		for r, i := range rows {
			simd.ShiftScale(block[r*d:][:d], x.Row(i), mean, 1, float32(math.Sqrt(float64(s.weights[lo+r]))))
		}
		for j := 0; j < d; j += strip {
			packed.PackColumns(block[j:], min(strip, d-j), len(rows), d)
			simd.AddMulTransposedPacked(dst[j:], d, block, d, min(j+strip, d), packed)
		}
	}
	return ctx.Err()
}

func (x *denseMatrix) transpose(ctx context.Context) (matrix, error) {
	out := marginal.Dense{Data: make([]float32, len(x.Data)), Dim: x.Len()}
	return &denseMatrix{out}, work.Ranges(ctx, x.Len(), max(64, (1<<18)/x.Dim&^63), func(lo, hi int) error {
		simd.Transpose(out.Data[lo:], out.Dim, x.Data[lo*x.Dim:], x.Dim, hi-lo, x.Dim)
		return nil
	})
}

func (x *denseMatrix) shifted(ctx context.Context, shift []float32) (matrix, error) {
	out := marginal.Dense{Data: make([]float32, len(x.Data)), Dim: x.Dim}
	return &denseMatrix{out}, work.Ranges(ctx, x.Len(), (1<<18)/x.Dim, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			simd.ShiftScale(out.Row(i), x.Row(i), shift, 1, 1)
		}
		return nil
	})
}

func (x *denseMatrix) only(features []int32) matrix {
	out := marginal.Dense{Data: make([]float32, x.Len()*len(features)), Dim: len(features)}
	for i := range x.Len() {
		from, to := x.Row(i), out.Row(i)
		for j, feature := range features {
			to[j] = from[feature]
		}
	}
	return &denseMatrix{out}
}

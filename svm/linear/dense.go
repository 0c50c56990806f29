package linear

import (
	"context"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/huge"
	"github.com/marginal/marginal/internal/simd"
)

type denseMatrix struct{ marginal.Dense }

func (x *denseMatrix) shape() (n, dim, size int)         { return x.Len(), x.Dim, len(x.Data) }
func (x *denseMatrix) row(i int) ([]int32, []float32)    { return nil, x.Row(i) }
func (x *denseMatrix) dot(i int, w []float32) float32    { return simd.Dot(x.Row(i), w) }
func (x *denseMatrix) dot64(i int, w []float32) float64  { return sharedDot(w, x.Row(i)) }
func (x *denseMatrix) add(i int, a float32, w []float32) { simd.Axpy(a, x.Row(i), w) }

func (x *denseMatrix) pack(packed *simd.Packed, w []float32, k int) {
	if k > 1 {
		packed.PackColumns(w, k, x.Dim, k)
	}
}

func (x *denseMatrix) scores(z []float32, lo, hi int, w []float32, k int, packed *simd.Packed) {
	if k == 1 {
		simd.DotRows(z, w, x.Slice(lo, hi).Data)
	} else {
		simd.MulPacked(z, k, x.Data[lo*x.Dim:], x.Dim, hi-lo, packed)
	}
}

func (x *denseMatrix) addGradient(g, r []float32, lo, hi, k int, scratch *simd.Packed) {
	if k == 1 {
		for i, a := range r {
			if a != 0 {
				x.add(lo+i, a, g)
			}
		}
		return
	}
	scratch.PackColumns(r, k, hi-lo, k)
	simd.AddMulTransposedPacked(g, k, x.Data[lo*x.Dim:], x.Dim, x.Dim, scratch)
}

func (x *denseMatrix) addMoments(sums, squares []float64, lo, hi int) {
	squares = squares[:len(sums)]
	for ; lo+4 <= hi; lo += 4 {
		r0, r1, r2, r3 := x.Row(lo)[:len(sums)], x.Row(lo + 1)[:len(sums)], x.Row(lo + 2)[:len(sums)], x.Row(lo + 3)[:len(sums)]
		for j := range sums {
			a, b, c, d := r0[j], r1[j], r2[j], r3[j]
			sums[j] += float64((a + b) + (c + d))
			squares[j] += float64((a*a + b*b) + (c*c + d*d))
		}
	}
	for ; lo < hi; lo++ {
		for j, v := range x.Row(lo) {
			sums[j] += float64(v)
			squares[j] += float64(v * v)
		}
	}
}

func (x *denseMatrix) addScatter(ctx context.Context, dst []float32, s sample, mean []float32) error {
	const depth, strip = 128, 64
	d := x.Dim
	block := make([]float32, min(depth, len(s.rows))*d)
	var packed simd.Packed
	for lo := 0; lo < len(s.rows) && ctx.Err() == nil; lo += depth {
		rows := s.rows[lo:min(lo+depth, len(s.rows))]
		for r, i := range rows {
			simd.ShiftScale(block[r*d:][:d], x.Row(i), mean, 1, float32(math.Sqrt(float64(s.weights[lo+r]))))
		}
		for j := 0; j < d; j += strip {
			packed.PackColumns(block[j:], min(strip, d-j), len(rows), d)
			simd.AddMulTransposedPacked(dst[j*d+j:], d, block[j:], d, d-j, &packed)
		}
	}
	return ctx.Err()
}

func (x *denseMatrix) shifted(shift []float32) matrix {
	out := marginal.Dense{Data: huge.Make[float32](len(x.Data)), Dim: x.Dim}
	for i := range x.Len() {
		simd.ShiftScale(out.Row(i), x.Row(i), shift, 1, 1)
	}
	return &denseMatrix{out}
}

func (x *denseMatrix) only(features []int32) matrix {
	out := marginal.Dense{Data: huge.Make[float32](x.Len() * len(features)), Dim: len(features)}
	for i := range x.Len() {
		from, to := x.Row(i), out.Row(i)
		for j, feature := range features {
			to[j] = from[feature]
		}
	}
	return &denseMatrix{out}
}

func (x *denseMatrix) costs(k int) (pass, scatter float64) {
	d := float64(x.Dim)
	pass = 0.15 * d
	if k > 1 {
		pass = 0.35 * d * float64((k+15)/16)
	}
	return pass, 15 + 0.4*d + 0.005*d*d
}

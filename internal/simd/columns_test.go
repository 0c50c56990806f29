package simd

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func randomWide(seed, n int) []float64 {
	wide := make([]float64, n)
	for i, v := range randomFloats(seed, n) {
		wide[i] = float64(v) / 3
	}
	return wide
}

func TestColumnKernels(t *testing.T) {
	const most = 2*maxSweep + 6
	xs, as, bs, cs := randomFloats(1, most), randomWide(2, most), randomWide(3, most), randomWide(4, most)
	eachPlacement(t, func(t *testing.T, p placement) {
		placeX, placeDst := guarded[float32](t, p, most), guarded[float32](t, p, most)
		placeA, placeB, placeC := guarded[float64](t, p, most), guarded[float64](t, p, most), guarded[float64](t, p, most)
		for _, s := range [][2]int{{0, 3}, {1, 1}, {5, 3}, {3, 8}, {2, 23}, {1100, 2}, {2, maxSweep + 3}} {
			rows, dim := s[0], s[1]
			n := rows * dim
			x, dst, want := placeX(xs[:n]), placeDst(xs[:n]), make([]float32, n)
			a, b, c := placeA(as[:dim]), placeB(bs[:dim]), placeC(cs[:dim])

			MapColumns(dst, x, a, b, c)
			mapColumnsGeneric(want, x, a, b, c, rows, dim)
			requireSameBits(t, want, dst, s)
			CentreRows(dst, x, a, bs[:rows])
			centreRowsGeneric(want, x, a, bs, rows, dim)
			requireSameBits(t, want, dst, s)
			ScaleBy(dst, x, 1.0/3)
			scaleByGeneric(want, x, 1.0/3, 1, n)
			requireSameBits(t, want, dst, s)
			SignedPower(dst, x, 0.5)
			signedRootGeneric(want, x, 1, n)
			requireSameBits(t, want, dst, s)
			require.InDelta(t, absoluteSumGeneric(x, 1, n), AbsoluteSum(x), 1e-9)

			first, second := slices.Clone(a), slices.Clone(b)
			WidenRanges(a, b, x)
			widenRangesGeneric(first, second, x, rows, dim)
			require.True(t, slices.Equal(first, a) && slices.Equal(second, b), s)
			AddMoments(a, b, c, x, as[:rows])
			addMomentsGeneric(first, second, c, x, as, rows, dim)
			require.True(t, nearWide(first, a) && nearWide(second, b), s)

			Narrow(dst, placeA(as[:n]))
			narrowAllGeneric(want, as, 1, n)
			requireSameBits(t, want, dst, s)

			wide := placeA(as[:n])
			require.True(t, AllFinite(wide), s)
			for i, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)}[:min(n, 3)] {
				wide = placeA(as[:n])
				wide[i*(n-1)/2] = bad
				require.False(t, AllFinite(wide), s)
			}
		}
	})
}

func nearWide(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(u, v float64) bool { return math.Abs(u-v) <= 1e-12 })
}

func TestSignedPower(t *testing.T) {
	x := []float32{0, float32(math.Copysign(0, -1)), 1, -1, 4, math.MaxFloat32, math.SmallestNonzeroFloat32}
	for i, v := range randomFloats(1, 500) {
		x = append(x, v, float32(math.Ldexp(float64(v), i/2-130)))
	}
	EachPath(t, func(t *testing.T) {
		got, want := make([]float32, len(x)), make([]float32, len(x))
		for _, exponent := range []float64{1e-300, 0.01, 0.3, 1, 2, 7.5, 1000, 1e308} {
			SignedPower(got, x, exponent)
			signedPowerGeneric(want, x, exponent, 1, len(x))
			for i := range x {
				if places := int64(math.Float32bits(got[i])) - int64(math.Float32bits(want[i])); places < -1 || places > 1 || places != 0 && i < 4 {
					t.Fatalf("%g^%g: got %g, want %g", x[i], exponent, got[i], want[i])
				}
			}
		}
	})
}

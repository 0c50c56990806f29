package simd

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAbove(t *testing.T) {
	x, limits := randomFloats(1, longest), randomFloats(2, longest)
	x[3], x[70] = limits[3], float32(math.NaN())
	eachPlacement(t, func(t *testing.T, p placement) {
		placeX, placeLimits, placeWords := guarded[float32](t, p, longest), guarded[float32](t, p, longest), guarded[uint64](t, p, longest)
		for _, n := range testLengths() {
			want := make([]uint64, (n+63)/64)
			for i, v := range x[:n] {
				if v > limits[i] || i == 70 {
					want[i/64] |= 1 << (i % 64)
				}
			}
			got := placeWords(slices.Repeat([]uint64{math.MaxUint64}, len(want)))
			Above(got, placeX(x[:n]), placeLimits(limits[:n]))
			require.Equal(t, want, got)
		}
	})
}

func TestAppendAtMost(t *testing.T) {
	x := randomFloats(1, 1200)
	x[3], x[70] = 0.25, float32(math.NaN())
	eachPlacement(t, func(t *testing.T, p placement) {
		place := guarded[float32](t, p, len(x))
		for n := 0; n <= len(x); n += 16 {
			want := []int32{-1}
			for i, v := range x[:n] {
				if v <= 0.25 {
					want = append(want, int32(7+i))
				}
			}
			require.Equal(t, want, AppendAtMost([]int32{-1}, place(x[:n]), 0.25, 7))
		}
	})
}

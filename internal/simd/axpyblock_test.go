package simd

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAxpyRowsEach64(t *testing.T) {
	const sums, count, from, first = 9, 10, 3, 2
	widened := func(seed, n int) (values []float64) {
		for _, v := range randomFloats(seed, n) {
			values = append(values, float64(v)/3)
		}
		return values
	}
	eachPlacement(t, func(t *testing.T, p placement) {
		for _, n := range []int{0, 1, 15, 16, 17, 48, 100, maxSpan/16 + 32} {
			var rows [][]float32
			for r := range count {
				rows = append(rows, guarded[float32](t, p, n+1)(randomFloats(r, n)))
			}
			var got, want, factors [][]float64
			for s := range sums {
				y := widened(20+s, from+n)
				got, want = append(got, guarded[float64](t, p, from+n)(y)), append(want, slices.Clone(y))
				factors = append(factors, widened(40+s, first+count))
				AxpyRows64(want[s][from:], factors[s][first:], rows)
			}
			AxpyRowsEach64(got, from, from+n, factors, first, rows)
			require.Equal(t, want, got)
		}
	})
}

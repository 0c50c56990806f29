package simd

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAddOuter64(t *testing.T) {
	const dstStride, bStride = 19, 23
	integers := func(n int) (values []float64) {
		for i := range n {
			values = append(values, float64((i*i+n)%17-8))
		}
		return values
	}
	EachPath(t, func(t *testing.T) {
		for _, depth := range []int{0, 1, 2, 7, 64} {
			a, b, got := integers(depth*TileRows), integers(depth*bStride), integers(TileRows*dstStride)
			want := slices.Clone(got)
			for at, u := range a {
				for j := range PanelWidth {
					want[at%TileRows*dstStride+j] += u * b[at/TileRows*bStride+j]
				}
			}
			AddOuter64(got, dstStride, a, b, bStride)
			require.Equal(t, want, got)
		}
		require.Panics(t, func() { AddOuter64(integers(64), 16, integers(8), integers(31), 16) })
	})
}

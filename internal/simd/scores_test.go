package simd

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestStoreTransposed(t *testing.T) {
	var tile Tile64
	for i := range tile {
		tile[i] = float64(i)
	}
	bias := [TileRows]float64{100, 200, 300, 400}
	eachPlacement(t, func(t *testing.T, p placement) {
		for _, stride := range []int{TileRows, 7} {
			want := make([]float64, (PanelWidth-1)*stride+TileRows)
			got := guarded[float64](t, p, len(want))(want)
			tile.StoreTransposed(got, stride, &bias)
			for i, v := range tile {
				want[i%PanelWidth*stride+i/PanelWidth] = v + bias[i/PanelWidth]
			}
			require.Equal(t, want, got)
		}
	})
}

func TestArgMax64(t *testing.T) {
	eachPlacement(t, func(t *testing.T, p placement) {
		place := guarded[float64](t, p, 35)
		for n := 1; n <= 35; n++ {
			x := place(slices.Repeat([]float64{math.Inf(-1)}, n))
			for best := n - 1; best >= 0; best-- {
				x[best] = -float64(best/2) - 1 // ties with its neighbour
				require.Equal(t, best, ArgMax64(x))
			}
		}
	})
}

func TestExpNegative64(t *testing.T) {
	x := []float64{0, math.Inf(-1), -1e300, -1e-300, -708, -720, -745, -746}
	for i, v := range randomFloats(1, 1001) {
		x = append(x, -math.Abs(float64(v))*float64(i)/3)
	}
	eachPlacement(t, func(t *testing.T, p placement) {
		place := guarded[float64](t, p, len(x))
		for _, n := range []int{0, 1, 7, 8, 9, len(x)} {
			got := place(x[:n])
			ExpNegative64(got, got)
			for i, v := range got {
				want := math.Exp(x[i])
				require.InDelta(t, want, v, 2*(math.Nextafter(want, 2)-want), "exp(%v)", x[i])
			}
			require.True(t, n < 2 || got[0] == 1 && got[1] == 0)
		}
	})
}

package simd

import (
	"math"
	"slices"
)

// StoreTransposed sets dst[j*stride+i] to value j of row i, plus bias[i]. It panics if dst is too short.
func (t *Tile64) StoreTransposed(dst []float64, stride int, bias *[TileRows]float64) {
	if stride < TileRows || len(dst) < (PanelWidth-1)*stride+TileRows {
		panic("simd: no room for a tile")
	}
	storeTile64(dst, stride, t[:], bias[:])
}

// ArgMax64 returns the index of the greatest value of x, the first on ties. It panics if x is
// empty, and x must not hold NaN.
func ArgMax64(x []float64) int {
	const vector = 8
	if len(x) < vector || len(x) > maxSweep {
		return slices.Index(x, greatest64Generic(x))
	}
	return slices.Index(x, greatest64(x))
}

// ExpNegative64 sets dst to exp(x), within 2 ulp, for x from −Inf to 0. dst may be x. It panics if
// the lengths differ.
func ExpNegative64(dst, x []float64) {
	mustMatch(len(dst), len(x))
	eachSweep(len(x), func(j, n int) { expNegative64(dst[j:], x[j:], 1, n) })
}

func storeTile64Generic(dst []float64, stride int, tile, bias []float64) {
	for j := range PanelWidth {
		for i, b := range bias {
			dst[j*stride+i] = tile[i*PanelWidth+j] + b
		}
	}
}

func greatest64Generic(x []float64) float64 { return slices.Max(x) }

func expNegative64Generic(dst, x []float64, _, n int) {
	for j, v := range x[:n] {
		dst[j] = math.Exp(v)
	}
}

package simd

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

// randomPixels returns n bytes with many ties and extremes.
func randomPixels(seed, n int) []uint8 {
	pix := make([]uint8, n)
	for i, v := range randomFloats(seed, n) {
		pix[i] = uint8(min(max(128+160*v, 0), 255))
		if i%8 == 3 {
			pix[i] = 255
		}
	}
	return pix
}

func TestWeighByteRows(t *testing.T) {
	eachPlacement(t, func(t *testing.T, p placement) {
		placeDst, placeMatrix := guarded[float32](t, p, 4000), guarded[uint8](t, p, 1<<18)
		for _, n := range []int{0, 1, 15, 16, 17, 33, 48, 128, 179, 4000} {
			for _, rows := range []int{1, 2, 40} {
				weights, matrix := randomFloats(n, rows), placeMatrix(randomPixels(n, (rows-1)*(n+3)+n))
				got, want := placeDst(randomFloats(1, n)), make([]float32, n)
				WeighByteRows(got, weights, matrix, n+3)
				weighByteRowsGeneric(want, weights, matrix, n+3, rows, n)
				require.Less(t, L1Distance64(want, got), 1e-3*float64(n+1))
			}
		}
	})
	require.Panics(t, func() { WeighByteRows(make([]float32, 16), []float32{1, 1}, make([]uint8, 31), 16) })
}

// hsvByAngle is the textbook conversion, with each coordinate from 0 to 1.
func hsvByAngle(r, g, b float64) [3]float64 {
	value, chroma := max(r, g, b), max(r, g, b)-min(r, g, b)
	var sixths float64
	switch {
	case chroma == 0:
	case value == r:
		sixths = math.Mod((g-b)/chroma+6, 6)
	case value == g:
		sixths = (b-r)/chroma + 2
	default:
		sixths = (r-g)/chroma + 4
	}
	return [3]float64{sixths / 6, chroma / max(value, 1), value / 256}
}

func TestLumaAndColourBins(t *testing.T) {
	eachPlacement(t, func(t *testing.T, p placement) {
		placeLuma, placeBins, placePixels := guarded[float32](t, p, 5000), guarded[int32](t, p, 5000), guarded[uint8](t, p, 20000)
		for _, n := range []int{0, 1, 15, 16, 17, 48, 4999} {
			pix, lumas := placePixels(randomPixels(n, 4*n)), placeLuma(make([]float32, n))
			Luma(lumas, pix)
			for variant, parts := range [][3]int{{8, 8, 8}, {18, 3, 5}, {256, 1, 7}, {1, 256, 16}} {
				bins, hsv := placeBins(make([]int32, n)), variant%2 == 1
				ColourBins(bins, pix, parts, hsv)
				for i, bin := range bins {
					white := func(k int) float64 { return min(float64(pix[4*i+k])+255-float64(pix[4*i+3]), 255) }
					r, g, b := white(0), white(1), white(2)
					coordinates, want := [3]float64{r / 256, g / 256, b / 256}, 0
					if hsv {
						coordinates = hsvByAngle(r, g, b)
					}
					for k, c := range coordinates {
						want = want*parts[k] + min(int(c*float64(parts[k])+1e-9), parts[k]-1)
					}
					if int(bin) != want || math.Abs(255*float64(lumas[i])-0.299*r-0.587*g-0.114*b) > 1e-3 {
						t.Fatalf("%v in %v has bin %d and luma %g, want bin %d", pix[4*i:][:4], parts, bin, lumas[i], want)
					}
				}
			}
		}
	})
}

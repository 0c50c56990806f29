package simd

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPeakMargins(t *testing.T) {
	const floor = 0.5
	eachPlacement(t, func(t *testing.T, p placement) {
		placeDst, placeLower, placeUpper := guarded[float32](t, p, longest), guarded[float32](t, p, 4*longest), guarded[float32](t, p, 4*longest)
		for _, n := range testLengths() {
			stride := n + 2 + n%3
			lower, upper := placeLower(randomFloats(n, 2*stride+n+2)), placeUpper(randomFloats(n+1, 2*stride+n+2))
			got := placeDst(make([]float32, n))
			PeakMargins(got, lower, upper, stride, floor)
			for x := range got {
				centre := upper[stride+x+1] - lower[stride+x+1]
				peak, pit := centre >= floor, centre <= -floor
				for i := range 9 {
					d := upper[i/3*stride+x+i%3] - lower[i/3*stride+x+i%3]
					peak, pit = peak && centre >= d, pit && centre <= d
				}
				if (got[x] <= 0) != (peak || pit) {
					t.Fatalf("the margin at %d of %d is %g", x, n, got[x])
				}
			}
		}
	})
}

func TestPatchGradients(t *testing.T) {
	const side, size = PatchWidth + 1, PatchWidth * PatchWidth
	eachPlacement(t, func(t *testing.T, p placement) {
		lengths, turns := guarded[float32](t, p, size)(make([]float32, size)), guarded[float32](t, p, size)(make([]float32, size))
		patch := guarded[float32](t, p, side*side)(randomFloats(1, side*side))
		clear(patch[:2*side+3]) // flat blocks, and gradients along an axis
		patch[2*side+1], patch[2*side+2] = 1, 1
		PatchGradients((*[size]float32)(lengths), (*[size]float32)(turns), (*[side * side]float32)(patch))
		for i := range size {
			top, bottom := patch[i/PatchWidth*side+i%PatchWidth:], patch[(i/PatchWidth+1)*side+i%PatchWidth:]
			sin, cos := math.Sincos(2 * math.Pi * float64(turns[i]))
			require.InDelta(t, top[1]-top[0]+bottom[1]-bottom[0], cos*float64(lengths[i]), 1e-4)
			require.InDelta(t, bottom[0]-top[0]+bottom[1]-top[1], sin*float64(lengths[i]), 1e-4)
			require.InDelta(t, 0, turns[i], 0.50001)
		}
	})
}

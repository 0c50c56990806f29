package simd

import "math"

// PatchWidth is the number of gradients along a side of a patch.
const PatchWidth = 16

// PeakMargins finds the peaks and pits in the middle one of three rows of d = upper − lower,
// which start stride apart. It sets dst[x] to at most 0 if d[stride+x+1] is at least floor and
// its eight neighbours, or at most −floor and all of them, and to more than 0 otherwise.
// It panics unless the rows have len(dst)+2 values. The values must be finite.
func PeakMargins(dst, lower, upper []float32, stride int, floor float32) {
	const block, span = 16, maxSpan / 4
	mustHold(lower, 3, len(dst)+2, stride)
	mustHold(upper, 3, len(dst)+2, stride)
	if len(dst) < block {
		peakMarginsGeneric(dst, lower, upper, floor, stride, len(dst))
		return
	}
	for done := 0; done < len(dst); {
		at := min(done, len(dst)-block) // the last block overlaps the one before
		n := min(span, (len(dst)-at)&^(block-1))
		peakMargins(dst[at:], lower[at:], upper[at:], floor, stride, n)
		done = at + n
	}
}

func peakMarginsGeneric(dst, lower, upper []float32, floor float32, stride, n int) {
	for x := range dst[:n] {
		centre := upper[stride+x+1] - lower[stride+x+1]
		sign := float32(math.Copysign(1, float64(centre)))
		dst[x] = floor - sign*centre
		for i := 0; i < 9 && dst[x] <= 0; i++ {
			at := i/3*stride + x + i%3
			dst[x] = sign * (upper[at] - lower[at] - centre)
		}
	}
}

// PatchGradients sets the length and direction of the gradient at the centre of each 2×2 block
// of a square patch: (right − left, bottom − top), summed over the block. Directions are
// in turns from the x axis towards the y axis, from −½ to ½ and within 1e-5.
func PatchGradients(lengths, turns *[PatchWidth * PatchWidth]float32, patch *[(PatchWidth + 1) * (PatchWidth + 1)]float32) {
	patchGradients(lengths[:], turns[:], patch[:], PatchWidth)
}

func patchGradientsGeneric(lengths, turns, patch []float32, rows int) {
	for i := range rows * PatchWidth {
		top := patch[i+i/PatchWidth:]
		falling, rising := top[PatchWidth+2]-top[0], top[1]-top[PatchWidth+1]
		x, y := float64(falling+rising), float64(falling-rising)
		lengths[i], turns[i] = float32(math.Sqrt(x*x+y*y)), float32(math.Atan2(y, x)/(2*math.Pi))
	}
}

package simd

import "math"

// FilterBlock divides the length of every run that the filter kernels take.
const FilterBlock = 48

// Taps are the places in a slice where runs of values start.
type Taps struct {
	offsets []int32
	last    int
}

// NewTaps returns the n places offset(0), offset(1) and so on. It panics if n is
// not positive, or if one is negative or does not fit 32 bits.
func NewTaps(n int, offset func(i int) int) Taps {
	if n <= 0 {
		panic("simd: no taps")
	}
	taps := Taps{offsets: make([]int32, n)}
	for i := range n {
		at := offset(i)
		if at < 0 || at > math.MaxInt32 {
			panic("simd: tap out of range")
		}
		taps.offsets[i], taps.last = int32(at), max(taps.last, at)
	}
	return taps
}

// Filter sets runs of n values of dst to weighted sums of runs of src:
//
//	dst[to[j]+x] = Σ_t weights[t·stride+j] · src[from[t]+x], for x < n.
//
// With the pixels of a window as from, it applies a bank of filters to an image
// where it lies. The runs of dst must not overlap each other or src. It panics
// unless n is a multiple of [FilterBlock] and all runs fit. The work is one call
// to assembly, so keep it to a few million products.
func Filter(dst []float32, to Taps, src []float32, from Taps, weights []float32, stride, n int) {
	mustFitTaps(dst, to, src, from, weights, stride, n)
	filter(dst, to.offsets, src, from.offsets, weights, stride, n, 0)
}

// AddFilter is like [Filter], but adds to dst, whose runs may overlap. With the
// pixels of a window as to, it applies the transpose of a bank of filters.
func AddFilter(dst []float32, to Taps, src []float32, from Taps, weights []float32, stride, n int) {
	mustFitTaps(dst, to, src, from, weights, stride, n)
	filter(dst, to.offsets, src, from.offsets, weights, stride, n, 1)
}

func mustFitTaps(dst []float32, to Taps, src []float32, from Taps, weights []float32, stride, n int) {
	if n < 0 || n%FilterBlock != 0 || n > len(dst)-to.last || n > len(src)-from.last ||
		stride < 0 || stride > math.MaxInt32 || int64(len(from.offsets)-1)*int64(stride) > int64(len(weights)-len(to.offsets)) {
		panic("simd: taps do not fit their slices")
	}
}

func filterGeneric(dst []float32, to []int32, src []float32, from []int32, weights []float32, stride, n, add int) {
	const width = 8 // sums that stay in registers
	for x := 0; x < n; x += width {
		for j, place := range to {
			var s0, s1, s2, s3, s4, s5, s6, s7 float32
			for t, offset := range from {
				w, v := weights[t*stride+j], (*[width]float32)(src[int(offset)+x:])
				s0, s1, s2, s3 = s0+w*v[0], s1+w*v[1], s2+w*v[2], s3+w*v[3]
				s4, s5, s6, s7 = s4+w*v[4], s5+w*v[5], s6+w*v[6], s7+w*v[7]
			}
			out := (*[width]float32)(dst[int(place)+x:])
			if add == 0 {
				clear(out[:])
			}
			for i, sum := range [width]float32{s0, s1, s2, s3, s4, s5, s6, s7} {
				out[i] += sum
			}
		}
	}
}

// Influence replaces each z by ψ(z) = z/(1+z²), the derivative of the Student-t
// penalty log(1+z²)/2, or by 0 in the columns where keep is 0. The values of keep
// are 0 or 1, and z is rows of len(keep) values. It panics unless there is a row
// and its length is a positive multiple of [FilterBlock].
func Influence(z, keep []float32) {
	mustBeBlockRows(z, keep)
	influence(z, keep)
}

func mustBeBlockRows(z, keep []float32) {
	if len(z) == 0 || len(keep) == 0 || len(keep)%FilterBlock != 0 || len(z)%len(keep) != 0 {
		panic("simd: rows are not whole blocks")
	}
}

func influenceGeneric(z, keep []float32) {
	for ; len(z) > 0; z = z[len(keep):] {
		for i, k := range keep {
			z[i] *= k / (1 + z[i]*z[i])
		}
	}
}

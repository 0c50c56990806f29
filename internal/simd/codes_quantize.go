package simd

import "math"

// QuantizeWidth divides the lengths that [Quantize] takes.
const QuantizeWidth = 16

// MaxAbs returns the largest magnitude in x, which must not hold NaN, or 0 if x is empty.
func MaxAbs(x []float32) float32 {
	var most float32
	for ; len(x) > maxSpan; x = x[maxSpan:] {
		most = max(most, maxAbs(x[:maxSpan]))
	}
	return max(most, maxAbs(x))
}

func maxAbsGeneric(x []float32) float32 {
	var most uint32 // magnitudes order as their bits do
	for _, v := range x {
		most = max(most, math.Float32bits(v)&^(1<<31))
	}
	return math.Float32frombits(most)
}

// ShiftScale sets dst[i] = (x[i]·before − shift[i])·after, rounding each of the
// three steps. It panics if the lengths differ.
func ShiftScale(dst, x, shift []float32, before, after float32) {
	mustMatch(len(dst), len(x))
	mustMatch(len(shift), len(x))
	for ; len(x) > maxSpan; dst, x, shift = dst[maxSpan:], x[maxSpan:], shift[maxSpan:] {
		shiftScale(dst, x[:maxSpan], shift, before, after)
	}
	shiftScale(dst, x, shift, before, after)
}

func shiftScaleGeneric(dst, x, shift []float32, before, after float32) {
	for i, v := range x {
		dst[i] = (float32(v*before) - shift[i]) * after
	}
}

// Quantize rounds x, which must not hold NaN, to multiples of step: code[i] is the
// integer in [−limit, limit] nearest to x[i]/step, and rounded[i] is code[i]·step.
// It returns Σ code[i]², and Σ (x[i] − rounded[i])² as float32 sums it.
// It panics unless the lengths are one multiple of [QuantizeWidth], at most [MaxCodeDim].
func Quantize(code []int8, rounded, x []float32, step float32, limit int8) (squares int32, loss float32) {
	mustMatch(len(code), len(x))
	mustMatch(len(rounded), len(x))
	mustMatch(len(x)%QuantizeWidth, 0)
	mustMatch(min(len(x), MaxCodeDim), len(x))
	return quantize(code, rounded, x, step, 1/step, float32(limit))
}

func quantizeGeneric(code []int8, rounded, x []float32, step, inverse, limit float32) (squares int32, loss float32) {
	for i, v := range x {
		r := float32(math.RoundToEven(float64(max(min(v*inverse, limit), -limit))))
		code[i], rounded[i] = int8(r), float32(r*step)
		squares, loss = squares+int32(r*r), loss+(v-rounded[i])*(v-rounded[i])
	}
	return squares, loss
}

package simd

import "math"

// Tanh replaces each value of x, which must not hold NaN, by its hyperbolic tangent,
// with a relative error under 5e-7.
func Tanh(x []float32) {
	const span = maxSpan / 2
	for ; len(x) > span; x = x[span:] {
		tanh(x[:span])
	}
	tanh(x)
}

func tanhGeneric(x []float32) {
	for i, v := range x {
		x[i] = float32(math.Tanh(float64(v)))
	}
}

package simd

import (
	"math"
	"testing"
)

func TestTanh(t *testing.T) {
	eachPlacement(t, func(t *testing.T, p placement) {
		place := guarded[float32](t, p, longest)
		for _, n := range testLengths() {
			x := randomFloats(n, n)
			for i := range x {
				x[i] *= []float32{1, 3, 10, 1e-3, 1e-30, 1e30, 0}[i%7]
			}
			if n > 0 {
				x[n-1] = float32(math.Inf(n%2 - 1))
			}
			got := place(x)
			Tanh(got)
			for i, v := range x {
				want := math.Tanh(float64(v))
				if !(math.Abs(float64(got[i])-want) <= 5e-7*math.Abs(want) && got[i]*got[i] <= 1) {
					t.Fatalf("tanh(%g) is %g, want %g", v, got[i], want)
				}
			}
		}
	})
}

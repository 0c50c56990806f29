package simd

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTailSum(t *testing.T) {
	tail := Tail{Rate: 10, Unit: 2}
	eachPlacement(t, func(t *testing.T, p placement) {
		for _, n := range []int{0, TailGroup, 5 * TailGroup, maxSpan + TailGroup} {
			place := func(seed, n int) []float32 { return guarded[float32](t, p, n+1)(randomFloats(seed, n)) }
			x, shift, weights, scores, least := place(1, n), place(2, n), place(3, n), place(4, n), place(5, n/TailGroup)
			if n > 0 {
				x[3], weights[3] = float32(math.Inf(1)), 1
			}
			got, want := tail.Sum(scores, least, x, shift, weights, -3), 0.0
			for i, score := range scores {
				require.InDelta(t, min((x[i]+shift[i]+3)*weights[i], 100), min(score, 100), 1e-5)
				chance := math.Pow(min(max(1+10*(1-float64(score)/2)/64, tailLeast), tailMost), 64)
				if want += chance; i < 500 {
					require.InEpsilon(t, chance, tail.At(score), 1e-4)
				}
			}
			require.InDelta(t, want, got, 1e-3*want)
			for group, value := range least {
				require.InDelta(t, slices.Min(scores[group*TailGroup:][:TailGroup]), value, 0)
			}
		}
	})
}

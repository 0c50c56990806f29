package simd

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEigenKernels(t *testing.T) {
	const most = 20
	eachPlacement(t, func(t *testing.T, p placement) {
		var place [5]func([]float64) []float64
		for i := range place {
			place[i] = guarded[float64](t, p, most)
		}
		for n := range most {
			var v [5][]float64
			for i := range v {
				v[i] = place[i](randomWide(i, n))
			}
			x, y := slices.Clone(v[0]), slices.Clone(v[4])
			require.InDelta(t, symmetricStepGeneric(x, v[1], v[2], v[3], y, 2, 3, 5, 1, n), SymmetricStep(v[0], v[1], v[2], v[3], v[4], 2, 3, 5), 1e-12)
			require.True(t, nearWide(x, v[0]) && nearWide(y, v[4]), n)
		}
	})
}

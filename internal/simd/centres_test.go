package simd

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCentres(t *testing.T) {
	EachPath(t, func(t *testing.T) {
		for _, s := range []shape{{1, 1, 1}, {16, 4, 3}, {37, 9, 20}} {
			x, centres := randomFloats(1, s.m*s.dim), randomFloats(2, s.n*s.dim)
			var rows Packed
			rows.PackRows(x, s.m, s.dim, s.dim)
			index, squares := make([]int32, s.m), make([]float32, s.m)
			NewCentres(append(centres, centres...), s.dim).Nearest(index, squares, &rows) // each ties with its repeat
			for i := range index {
				all := make([]float32, s.n)
				squaredDistanceRowsGeneric(all, x[i*s.dim:][:s.dim], centres)
				want, least := argMinGeneric(all)
				require.EqualValues(t, want, index[i])
				require.InEpsilon(t, least, squares[i], 1e-6)
			}
		}
	})
}

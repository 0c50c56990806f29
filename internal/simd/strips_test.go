package simd

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestStrips(t *testing.T) {
	EachPath(t, func(t *testing.T) {
		for _, n := range []int{0, 1, 7, maxStrips + 1} {
			table, index, values := make([]Strip, 50), make([]int32, n), randomFloats(1, n)
			copy(flatStrips(table), randomWide(2, len(table)*StripWidth))
			own := Strip(randomWide(3, StripWidth))
			sum, want, wantTable := own, own, slices.Clone(table)
			for i, v := range values {
				index[i] = int32((49 + 7*i) % len(table))
				addStrip(&want, float64(v), &table[index[i]])
				addStrip(&wantTable[index[i]], float64(v), &own)
			}
			sum.Gather(table, index, values)
			own.Scatter(table, index, values)
			require.True(t, nearWide(want[:], sum[:]) && nearWide(flatStrips(wantTable), flatStrips(table)), n)
			rotations := randomWide(4, 2*min(n, len(table)-1))
			rotateStripsGeneric(flatStrips(wantTable), rotations)
			RotateStrips(table[:len(rotations)/2+1], rotations)
			require.True(t, nearWide(flatStrips(wantTable), flatStrips(table)), n)
			u, next := randomWide(5, min(n, len(table))), randomWide(6, len(table))
			sum, want = own, own
			reflectStripsGeneric(want[:], flatStrips(wantTable), u, next)
			sum.Reflect(table, u, next)
			require.InDeltaSlice(t, want[:], sum[:], 1e-11)
			require.True(t, nearWide(flatStrips(wantTable), flatStrips(table)), n)
			for _, outside := range []int32{-1, 50} {
				require.Panics(t, func() { sum.Gather(table, []int32{outside}, []float32{1}) })
				require.Panics(t, func() { sum.Scatter(table, []int32{outside}, []float32{1}) })
			}
		}
	})
}

func TestFillStrips(t *testing.T) {
	eachPlacement(t, func(t *testing.T, p placement) {
		place := guarded[float32](t, p, StripWidth*37)
		for _, dim := range []int{1, 16, 37} {
			for _, count := range []int{1, 13, StripWidth} {
				vectors := randomFloats(dim, count*dim)
				table := make([]Strip, dim)
				FillStrips(table, place(vectors))
				for at, v := range vectors {
					require.InDelta(t, v, table[at%dim][at/dim], 0)
				}
			}
		}
	})
}

package simd

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFloatsOfWholeNumbers(t *testing.T) {
	const most = 40
	eachPlacement(t, func(t *testing.T, p placement) {
		placeBytes, placeIntegers, placeDst := guarded[uint8](t, p, most), guarded[int64](t, p, most), guarded[float32](t, p, most)
		for n := 1; n < most; n++ {
			bytes, integers, dst := placeBytes(make([]uint8, n)), placeIntegers(make([]int64, n)), placeDst(make([]float32, n))
			for i := range n {
				bytes[i], integers[i] = uint8(255-7*i), int64(i*i*i*500-1<<24)
			}
			FloatsOfBytes(dst, bytes)
			for i, v := range bytes {
				require.EqualValues(t, float32(v), dst[i])
			}
			require.True(t, FloatsOfIntegers(dst, integers))
			for i, v := range integers {
				require.EqualValues(t, v, dst[i])
			}
			for _, far := range []int64{1 << 24, -1<<24 - 1, 1 << 51, 1 << 52, math.MinInt64, math.MaxInt64} {
				integers[n*3/4] = far
				require.False(t, FloatsOfIntegers(dst, integers), far)
			}
		}
	})
}

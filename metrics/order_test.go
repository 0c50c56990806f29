package metrics

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal/internal/simd"
)

func TestOrderMatchesAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	odd := []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), 1, 1 + 0x1p-52, -1, -1 - 0x1p-52, 5e-324, -5e-324}
	for _, n := range []int{1, simd.RadixSortLength, simd.RadixSortLength + 1, 3000} {
		scores, want := make([]float64, n), make([]uint64, n)
		for i := range scores {
			if scores[i], want[i] = random.NormFloat64(), uint64(i); i%3 == 0 {
				scores[i] = odd[random.IntN(len(odd))]
			}
		}
		slices.SortStableFunc(want, func(a, b uint64) int { return cmp.Compare(scores[b], scores[a]) })
		require.Equal(t, want, descendingOrder(scores, byRow))
		for _, k := range []int{1, 300, math.MaxInt} {
			require.True(t, slices.EqualFunc(first(want, k), greatest(k, scores, everyRow), func(i uint64, s float64) bool { return scores[i] == s }))
			var reach []int
			for i, s := range scores {
				if k > n || s >= scores[want[k-1]] {
					reach = append(reach, i)
				}
			}
			require.Equal(t, reach, topRows(k, scores, everyRow))
		}
	}
}

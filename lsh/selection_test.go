package lsh

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// eachList calls check with short lists of signed numbers, some with many ties, and each in order.
func eachList(check func(values, sorted []float32)) {
	r := rand.New(rand.NewPCG(1, 1))
	for n := 1; n <= 70; n++ {
		values, levels := make([]float32, n), []int{1, 4, 1000}[n%3]
		for i := range values {
			values[i] = float32(r.IntN(levels) - levels/2)
		}
		check(values, slices.Sorted(slices.Values(values)))
	}
}

func TestBetweenAgreesWithSorting(t *testing.T) {
	eachList(func(values, sorted []float32) {
		for at := range values {
			require.InDelta(t, (sorted[max(at-1, 0)]+sorted[at])/2, between(slices.Clone(values), make([]float32, len(values)), at), 0)
		}
	})
}

func TestCellQueueAgreesWithSorting(t *testing.T) {
	var q cellQueue
	eachList(func(values, sorted []float32) {
		q.start(values)
		var got []float32
		for cell := q.next(); cell >= 0; cell = q.next() {
			got, values[cell] = append(got, values[cell]), float32(math.NaN())
		}
		require.Equal(t, sorted, got)
	})
}

func TestGuessesAgreeWithSorting(t *testing.T) {
	var g guesses
	eachList(func(values, sorted []float32) {
		for k := 1; k <= len(values); k++ {
			g.start(k)
			for _, v := range values {
				g.offer(v - sorted[0])
			}
			require.InDelta(t, sorted[k-1]-sorted[0], g.bound(), 0)
		}
	})
}

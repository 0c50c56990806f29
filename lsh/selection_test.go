package lsh

import (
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
			require.InDelta(t, (sorted[max(at-1, 0)]+sorted[at])/2, between(slices.Clone(values), at), 0)
		}
	})
}

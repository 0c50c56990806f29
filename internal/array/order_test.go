package array

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func keysWithTies(r *rand.Rand, n int) []int {
	keys, distinct := make([]int, n), 1+r.IntN(2*n)
	for i := range keys {
		keys[i] = r.IntN(distinct)
	}
	return keys
}

func TestSelectAgreesWithSorting(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for n := 1; n < 200; n++ {
		given, k := keysWithTies(r, n), r.IntN(n)
		keys, places := slices.Clone(given), Range[int](0, n)
		Select(keys, places, k)
		want := slices.Sorted(slices.Values(given))[k]
		require.Equal(t, want, slices.Max(keys[:k+1]))
		require.Equal(t, want, slices.Min(keys[k:]))
		require.Equal(t, keys, Pick(given, places))
		require.Equal(t, want, Nth(given, k))
	}
}

func TestHeapPopsInOrder(t *testing.T) {
	keys := keysWithTies(rand.New(rand.NewPCG(3, 4)), 300)
	var heap Heap[int, int]
	for place, key := range keys {
		heap.Push(key, place)
	}
	for _, want := range slices.Sorted(slices.Values(keys)) {
		key, place := heap.Pop()
		require.Equal(t, []int{want, want}, []int{key, keys[place]})
	}
	require.Empty(t, heap)
}

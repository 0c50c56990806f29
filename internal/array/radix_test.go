package array

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRadixSortIsAStableSort(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{0, 1, 2, 40, 5000} {
		for _, low := range []int{0, 24, 60} {
			keys, rows, mask := make([]uint64, n), make([]int32, n), r.Uint64()|1<<63
			for i := range keys {
				keys[i], rows[i] = r.Uint64()&mask, int32(i)
			}
			want := slices.Clone(rows)
			slices.SortStableFunc(want, func(a, b int32) int { return cmp.Compare(keys[a]>>low, keys[b]>>low) })
			sorted, order, err := RadixSort(t.Context(), slices.Clone(keys), rows, low)
			require.NoError(t, err)
			require.Equal(t, want, order)
			for i, row := range order {
				require.Equal(t, keys[row], sorted[i])
			}
		}
	}
}

func TestRadixSortStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, _, err := RadixSort(ctx, []uint64{2, 1}, nil, 0)
	require.ErrorIs(t, err, context.Canceled)
}

package live

import (
	"context"
	"slices"

	"github.com/marginal/marginal/internal/array"
)

// orderByID returns the rows by ascending ID and then row, or nil if the IDs ascend strictly.
func orderByID(ctx context.Context, ids []int64) ([]int32, error) {
	if ascend(ids) {
		return nil, nil
	}
	keys := make([]uint64, len(ids))
	for row, id := range ids {
		keys[row] = uint64(id) ^ 1<<63
	}
	_, order, err := array.RadixSort(ctx, keys, array.Range[int32](0, len(ids)), 0)
	return order, err
}

func ascend(ids []int64) bool {
	for i := 1; i < len(ids); i++ {
		if ids[i-1] >= ids[i] {
			return false
		}
	}
	return true
}

// lastOfEach returns the last row with each ID, by ascending ID.
func lastOfEach(ctx context.Context, ids []int64) ([]int32, error) {
	order, err := orderByID(ctx, ids)
	if order == nil {
		return array.Range[int32](0, len(ids)), err
	}
	last := order[:0]
	for rank, row := range order {
		if rank+1 == len(order) || ids[order[rank+1]] != ids[row] {
			last = append(last, row)
		}
	}
	return last, nil
}

// distinct removes the repeats from some of n rows. It marks many rather than sort them.
func distinct(rows []int32, n int) []int32 {
	if len(rows) <= n/256+1 {
		slices.Sort(rows)
		return slices.Compact(rows)
	}
	met := make([]bool, n)
	return slices.DeleteFunc(rows, func(row int32) (repeated bool) {
		repeated, met[row] = met[row], true
		return repeated
	})
}

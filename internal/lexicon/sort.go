package lexicon

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/marginal/marginal/internal/array"
)

// Sort orders strings by their bytes, as slices.Sort does, but mostly without comparing them.
func Sort(ctx context.Context, list []string) error { return sortFrom(ctx, list, 0) }

// sortFrom sorts strings that, padded with zeros, agree in their first depth bytes.
func sortFrom(ctx context.Context, list []string, depth int) error {
	const fewest, deepest, word = 256, 64, 8
	if len(list) < fewest || depth == deepest {
		slices.Sort(list)
		return nil
	}
	keys, order := make([]uint64, len(list)), make([]int32, len(list))
	for i, s := range list {
		var padded [word]byte
		copy(padded[:], s[min(depth, len(s)):])
		keys[i], order[i] = binary.BigEndian.Uint64(padded[:]), int32(i)
	}
	keys, order, err := array.RadixSort(ctx, keys, order, 0)
	if err != nil {
		return err
	}
	unsorted := slices.Clone(list)
	for i, from := range order {
		list[i] = unsorted[from]
	}
	for lo, hi := 0, 1; lo < len(list); hi++ {
		if hi < len(list) && keys[hi] == keys[lo] {
			continue
		}
		if err := sortFrom(ctx, list[lo:hi], depth+word); err != nil {
			return err
		}
		lo = hi
	}
	return nil
}

package array

import (
	"context"
	"math/bits"
)

// RadixSort orders keys by their bits from low up, in linear time, keeping equals in order. It moves
// rows, unless that is nil, along with them. The results may be new slices.
func RadixSort(ctx context.Context, keys []uint64, rows []int32, low int) ([]uint64, []int32, error) {
	const widest, stretch = 11, 1 << 18
	var varying uint64
	for _, key := range keys {
		varying |= key ^ keys[0]
	}
	width := min(max(bits.Len(uint(len(keys))), 4), widest)
	mask := uint64(1)<<width - 1
	nextKeys, nextRows := make([]uint64, len(keys)), make([]int32, len(rows))
	places := make([]int, 1<<width+1)
	for shift := low; varying>>shift != 0; shift += width {
		shift += bits.TrailingZeros64(varying >> shift)
		clear(places)
		for _, key := range keys {
			places[key>>shift&mask+1]++
		}
		for digit := range mask {
			places[digit+1] += places[digit]
		}
		for i, key := range keys {
			if i%stretch == 0 && ctx.Err() != nil {
				return nil, nil, ctx.Err()
			}
			place := &places[key>>shift&mask]
			if nextKeys[*place] = key; len(rows) > 0 {
				nextRows[*place] = rows[i]
			}
			*place++
		}
		keys, nextKeys, rows, nextRows = nextKeys, keys, nextRows, rows
	}
	return keys, rows, nil
}

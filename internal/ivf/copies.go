package ivf

import (
	"context"
	"slices"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/work"
)

// linkCopies sets nextCopy, and returns the first of each set of equal rows, ascending.
func (f *File) linkCopies(ctx context.Context, x *search.Matrix) ([]int32, error) {
	keys := make([]uint64, x.Len())
	err := work.Ranges(ctx, x.Len(), 1<<18/x.Dim, func(lo, hi int) error {
		for row := lo; row < hi; row++ {
			keys[row] = uint64(search.HashRow(x.Stored(row)))<<32 | uint64(row)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if keys, _, err = array.RadixSort(ctx, keys, nil, 32); err != nil {
		return nil, err
	}
	next, firsts := slices.Repeat([]int32{-1}, x.Len()), array.Range[int32](0, x.Len())
	for i := 1; i < len(keys); i++ {
		if i%4096 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		before, row := int32(uint32(keys[i-1])), int32(uint32(keys[i]))
		if keys[i-1]>>32 == keys[i]>>32 && slices.Equal(x.Stored(int(before)), x.Stored(int(row))) {
			next[before], firsts[row], f.nextCopy = row, -1, next
		}
	}
	return slices.DeleteFunc(firsts, func(row int32) bool { return row < 0 }), nil
}

// admitted returns the first of a row and its later copies that q admits, or −1.
func (f *File) admitted(q *search.Query, segment *search.Segment, row int32) int32 {
	for row >= 0 && !q.Admits(segment, int(row)) {
		row = f.copyAfter(row)
	}
	return row
}

func (f *File) copyAfter(row int32) int32 {
	if f.nextCopy == nil {
		return -1
	}
	return f.nextCopy[row]
}

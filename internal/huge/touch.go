package huge

import (
	"context"
	"unsafe"

	"github.com/marginal/marginal/internal/work"
)

// Touch brings a new array of zeros into memory, in parallel. It is for arrays that are then
// written in no order, where the first few writes would wait for every page at once.
func Touch[T any](ctx context.Context, zeros []T) error {
	var zero T
	size := int(unsafe.Sizeof(zero))
	if len(zeros)*size < lazySize {
		return nil
	}
	return work.Ranges(ctx, len(zeros), pageSize/size, func(lo, hi int) error {
		for at := lo; at < hi; at += max(4096/size, 1) {
			zeros[at] = zero
		}
		return nil
	})
}

package ivf

import (
	"context"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// Order sorts queries by their nearest centre, so that each finds in cache the codes and the
// rows that the one before has read. It returns nil if too few would share a centre.
func (f *File) Order(ctx context.Context, queries marginal.Dense) ([]int32, error) {
	if queries.Len() < 4*f.centres.Len() {
		return nil, nil
	}
	keys := make([]uint64, queries.Len())
	err := work.Ranges(ctx, len(keys), 256, func(lo, hi int) error {
		var t route
		point := make([]float32, queries.Dim)
		for i := lo; i < hi; i++ {
			if p := f.placeQuery(point, queries.Row(i)); !p.OutOfRange() {
				f.compare(&t, point, p.Norm)
				keys[i] = uint64(simd.ArgMin(t.rough)) << 32
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	_, order, err := array.RadixSort(ctx, keys, array.Range[int32](0, len(keys)), 32)
	return order, err
}

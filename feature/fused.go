package feature

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

// A fusion passes a block of dense rows through several maps while it is in the cache, so
// that only the last result is ever held whole.
type fusion struct {
	maps   []rowMap
	widths []int // the features that each map is given, and then those of the result
}

// fuse returns the leading transformers that are this package's maps of rows, and fit rows of dim features.
func (ts Transformers) fuse(dim int) fusion {
	f := fusion{widths: []int{dim}}
	for _, t := range ts {
		m, ok := rowMapOf(t)
		if !ok {
			break
		}
		if in, _ := m.dims(); checkDim(dim, in) != nil {
			break
		}
		dim = outDim(m, dim)
		f.maps, f.widths = append(f.maps, m), append(f.widths, dim)
	}
	return f
}

// rowMapOf goes by the exact type, since the caller's own may embed one of these and do more.
func rowMapOf(t marginal.Transformer) (rowMap, bool) {
	switch t := t.(type) {
	case *Scaler:
		return t, true
	case *Projection:
		return t, true
	case UnitLength:
		return t.rowMap(), t.check() == nil
	case Power:
		return valueMap(t.raise), t.check() == nil
	}
	return nil, false
}

// transform reports only that a value is not finite, not where.
func (f fusion) transform(ctx context.Context, x marginal.Dense) (marginal.Dense, error) {
	var buffers scratch
	last := len(f.maps) - 1
	room := blockRows * slices.Max(f.widths[1:last+1])
	return fillDense(ctx, x.Len(), f.widths[last+1], func(dst marginal.Dense, lo, hi int) {
		buffer := buffers.get(2 * room)
		defer buffers.put(buffer)
		block := x.Slice(lo, hi)
		for i, m := range f.maps {
			if simd.FirstNonFinite(block.Data) >= 0 {
				dst.Data[0] = float32(math.NaN()) // which stops fillDense
				return
			}
			out := dst
			if dim := f.widths[i+1]; i < last {
				out = marginal.Dense{Data: (*buffer)[i%2*room:][:(hi-lo)*dim], Dim: dim}
			}
			m.mapDense(out, block)
			block = out
		}
	})
}

// advance applies the first of ts, or as many as can be fused, and returns the rest.
func (ts Transformers) advance(ctx context.Context, x marginal.Input) (marginal.Input, Transformers, error) {
	if rows, ok := wholeRows(x); ok && rows.Len() > blockRows {
		if f := ts.fuse(rows.Dim); len(f.maps) > 1 {
			if out, err := f.transform(ctx, rows); err == nil {
				return out, ts[len(f.maps):], nil
			}
			// The steps on their own say what is wrong.
		}
	}
	x, err := apply(ctx, ts[0], x)
	return x, ts[1:], err
}

package marginal

import (
	"context"
	"slices"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// SubsetContext is [Dataset.Subset] for large data: it copies [Dense] and [Sparse] rows, and
// [Views] of them, in parallel, and stops if ctx ends. It fails in no other way.
func (d Dataset) SubsetContext(ctx context.Context, rows []int) (Dataset, error) {
	x, err := subset(ctx, d.X, rows)
	if err != nil {
		return Dataset{}, err
	}
	return d.subsetWith(x, rows), nil
}

func subset(ctx context.Context, x Input, rows []int) (_ Input, err error) {
	switch x := x.(type) {
	case Dense:
		return x.subset(ctx, rows)
	case Sparse:
		return x.subset(ctx, rows)
	case Views:
		out := make(Views, len(x))
		for i := 0; i < len(x) && err == nil; i++ {
			out[i] = View{Name: x[i].Name, Missing: gatherOptional(x[i].Missing, rows)}
			out[i].X, err = subset(ctx, x[i].X, rows)
		}
		return out, err
	}
	return x.Subset(rows), ctx.Err()
}

// oneWorker is the context of calls that are given none, and so may not take other cores.
var oneWorker = work.WithWorkers(context.Background(), 1)

// subsetAlone is subset on the caller's goroutine, to the end.
func subsetAlone(x Input, rows []int) Input {
	x, _ = subset(oneWorker, x, rows)
	return x
}

// valuesATask is about how many values are copied between checks of the context.
const valuesATask = 1 << 18

// Rows outside the cache would each stall the copy, so their starts are
// prefetched a few rows ahead. The hardware prefetcher fetches the rest of each.
const (
	cachedValues = 1 << 21
	rowsAhead    = 8
	valuesAhead  = 128
)

func (x Dense) subset(ctx context.Context, rows []int) (Dense, error) {
	if len(rows)*x.Dim <= valuesATask {
		return Dense{Data: gather(x.Data, x.Dim, rows), Dim: x.Dim}, ctx.Err()
	}
	x.Data = slices.Clip(x.Data) // so that a row past the end is not found
	out := Dense{Data: make([]float32, len(rows)*x.Dim), Dim: x.Dim}
	return out, work.Ranges(ctx, len(rows), valuesATask/x.Dim, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			if len(x.Data) > cachedValues && i+rowsAhead < hi {
				simd.Prefetch(x.Row(rows[i+rowsAhead])[:min(x.Dim, valuesAhead)])
			}
			copy(out.Row(i), x.Row(rows[i]))
		}
		return nil
	})
}

func (x Sparse) subset(ctx context.Context, rows []int) (Sparse, error) {
	s := Sparse{Dim: x.Dim, Offsets: make([]int, len(rows)+1)}
	for i, row := range rows {
		s.Offsets[i+1] = s.Offsets[i] + x.Offsets[row+1] - x.Offsets[row]
	}
	stored := s.Offsets[len(rows)]
	s.Columns, s.Values = make([]int32, stored), make([]float32, stored)
	return s, work.Ranges(ctx, len(rows), len(rows)/(stored/valuesATask+1), func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			columns, values := x.Row(rows[i])
			copy(s.Columns[s.Offsets[i]:], columns)
			copy(s.Values[s.Offsets[i]:], values)
		}
		return nil
	})
}

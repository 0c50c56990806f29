package search

import (
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/live"
)

// An Index is rows under IDs, which can change while they are searched. Its fields
// are unexported, so that a public type can be defined as Index and show none.
// A nil or zero Index has no rows and no method, and every use of it is [ErrZero].
type Index struct {
	space  Space
	method Method
	store  *live.Store[*Body]
	file   *container.Mapping // nil unless the index was mapped
}

func newIndex(space Space, method Method) (*Index, error) {
	if space.Dim <= 0 {
		return nil, fmt.Errorf("%w: the rows have no features; an empty index needs Dim too", marginal.ErrShape)
	}
	return &Index{space: space, method: method, store: live.NewStore[*Body](space.segmentLimits(method))}, nil
}

// Build indexes a copy of rows, under ids or else under their row numbers.
func Build(ctx context.Context, metric Metric, method Method, rows Vectors, ids []int64) (*Index, error) {
	x, err := newIndex(Space{metric, rows.Dim(), rows.IsSparse}, method)
	if err != nil {
		return nil, err
	}
	if ids == nil {
		ids = appendIDs(nil, 0, rows.Len(), nil)
	}
	if err := x.Upsert(ctx, rows, ids); err != nil {
		return nil, err
	}
	return x, nil
}

func appendIDs(ids []int64, first, n int, id func(row int) int64) []int64 {
	ids = array.Resize(ids, len(ids)+n)[:len(ids)]
	for row := first; row < first+n; row++ {
		if id == nil {
			ids = append(ids, int64(row))
		} else {
			ids = append(ids, id(row))
		}
	}
	return ids
}

// Method returns how the rows are indexed.
func (x *Index) Method() Method {
	if x == nil {
		return nil
	}
	return x.method
}

// Upsert adds a copy of each row under ids[i], replacing any row with that ID.
func (x *Index) Upsert(ctx context.Context, rows Vectors, ids []int64) error {
	if err := x.Snapshot().CheckBuilt(); err != nil {
		return err
	}
	if len(ids) != rows.Len() {
		return fmt.Errorf("%w: %d IDs for %d rows", marginal.ErrShape, len(ids), rows.Len())
	}
	if err := x.space.check(&rows, "row", func(i int) int64 { return ids[i] }); err != nil {
		return err
	}
	_, err := x.write(ctx, live.Change[*Body]{Add: &Body{Vectors: x.space.adapt(rows)}, IDs: ids})
	return err
}

// Delete removes the rows with the given IDs, and returns how many there were.
func (x *Index) Delete(ctx context.Context, ids []int64) (int, error) {
	return x.write(ctx, live.Change[*Body]{Delete: ids})
}

func (x *Index) write(ctx context.Context, change live.Change[*Body]) (removed int, err error) {
	change.Build = x.newBody
	err = x.Snapshot().Use(func() error {
		removed, err = x.store.Write(ctx, change)
		return err
	})
	return removed, err
}

func (x *Index) newBody(ctx context.Context, picks []live.Pick[*Body]) (b *Body, err error) {
	b = &Body{Metric: x.space.Metric}
	if first := picks[0]; len(picks) == 1 && first.Body.spare && len(first.Rows) == first.Body.Len() && slices.IsSorted(first.Rows) {
		b.Vectors = first.Body.Vectors
	} else {
		b.Vectors, err = gather(ctx, picks)
	}
	if err == nil {
		b.Finder, err = x.method.NewFinder(ctx, b)
	}
	return b, err
}

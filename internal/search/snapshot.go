package search

import (
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/live"
)

// A Snapshot is the rows of an index at one moment.
type Snapshot struct {
	Space
	*live.Snapshot[*Body]
	file *container.Mapping
}

// Snapshot returns the rows as the last finished write left them.
func (x *Index) Snapshot() Snapshot {
	if x == nil || x.store == nil {
		return Snapshot{}
	}
	return Snapshot{x.space, x.store.Snapshot(), x.file}
}

// Len returns the number of rows.
func (s Snapshot) Len() int {
	if s.Snapshot == nil {
		return 0
	}
	return s.Snapshot.Len()
}

// Use calls f, which may read the segments. Those of a mapped index are checked
// first, and stay mapped until f returns.
func (s Snapshot) Use(f func() error) error {
	if err := s.CheckBuilt(); err != nil {
		return err
	}
	if s.file == nil {
		return f()
	}
	err := s.file.Use(func() error {
		for i := range s.Segments {
			if load := s.Segments[i].Body.load; load != nil {
				if err := load(); err != nil {
					return err
				}
			}
		}
		return f()
	})
	return container.WrapDamage(err, marginal.ErrFormat)
}

// Rows returns copies of the rows with the given IDs, in that order.
func (s Snapshot) Rows(ctx context.Context, ids []int64) (Vectors, error) {
	rows := s.adapt(Vectors{Dense: marginal.Dense{Dim: s.Dim}})
	err := s.Use(func() (err error) {
		var picks []live.Pick[*Body]
		found, start := make([]int32, len(ids)), 0
		for i, id := range ids {
			segment, row, ok := s.Find(id)
			if !ok {
				return fmt.Errorf("%w: no row has ID %d", marginal.ErrValue, id)
			}
			if body := s.Segments[segment].Body; i == 0 || body != picks[len(picks)-1].Body {
				picks, start = append(picks, live.Pick[*Body]{Body: body}), i
			}
			found[i], picks[len(picks)-1].Rows = int32(row), found[start:i+1]
		}
		if len(picks) > 0 {
			rows, err = gather(ctx, picks)
		}
		return err
	})
	return rows, err
}

// IDs returns the IDs of the rows, ascending.
func (s Snapshot) IDs() ([]int64, error) {
	var ids []int64
	err := s.Use(func() error {
		ids = make([]int64, 0, s.Len())
		for _, segment := range s.Segments {
			for _, row := range segment.Kept() {
				ids = append(ids, segment.IDs[row])
			}
		}
		return nil
	})
	slices.Sort(ids)
	return ids, err
}

// Reindexed returns the same rows under the finders of another method.
func (s Snapshot) Reindexed(ctx context.Context, method Method) (Snapshot, error) {
	other := Snapshot{s.Space, &live.Snapshot[*Body]{Segments: slices.Clone(s.Segments)}, s.file}
	return other, s.Use(func() (err error) {
		for i, segment := range s.Segments {
			b := &Body{Vectors: segment.Body.Vectors, Metric: s.Metric}
			if err := segment.Body.checkAll(ctx); err != nil {
				return err
			}
			if b.Finder, err = method.NewFinder(ctx, b); err != nil {
				return err
			}
			other.Segments[i].Body = b
		}
		return nil
	})
}

// Alone returns a snapshot of one body, with row numbers for IDs, to try a finder on.
func Alone(b *Body, finder Finder) Snapshot {
	segment := Segment{Rows: live.NewRows(appendIDs(nil, 0, b.Len(), nil), nil), Body: &Body{Vectors: b.Vectors, Metric: b.Metric, Finder: finder}}
	return Snapshot{Space: Space{b.Metric, b.Dim(), b.IsSparse}, Snapshot: &live.Snapshot[*Body]{Segments: []Segment{segment}}}
}

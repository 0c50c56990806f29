package search

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/live"
)

// A Snapshot is the rows of an index at one moment.
type Snapshot struct {
	Space
	*live.Snapshot[*Body]
	core *core                // nil if it belongs to no index
	held []*container.Mapping // its files, if someone keeps them mapped
}

// Snapshot returns the rows as the last finished write left them. To read those of a
// durable index use [Index.Hold], since a merge may close their files.
func (x *Index) Snapshot() Snapshot {
	if x == nil || x.core == nil {
		return Snapshot{}
	}
	return x.core.snapshot()
}

func (c *core) snapshot() Snapshot {
	return Snapshot{Space: c.space, Snapshot: c.store.Snapshot(), core: c}
}

// Method returns how the rows are indexed, or nil for a zero snapshot.
func (s Snapshot) Method() Method {
	if s.core == nil {
		return nil
	}
	return s.core.method
}

// Len returns the number of rows.
func (s Snapshot) Len() int {
	if s.Snapshot == nil {
		return 0
	}
	return s.Snapshot.Len()
}

// files returns the mappings that the segments lie in.
func (s Snapshot) files() (files []*container.Mapping) {
	switch {
	case s.core == nil:
		return nil
	case s.core.folder == nil:
		return s.core.mapped
	}
	files = make([]*container.Mapping, 0, 2*len(s.Segments))
	for i := range s.Segments {
		files = s.Segments[i].Body.appendFiles(files)
	}
	return files
}

// hold keeps the files mapped, even if they are closed meanwhile. It returns those that the caller must release.
func (s *Snapshot) hold() (files []*container.Mapping, err error) {
	if s.held != nil {
		return nil, nil
	}
	if files = s.files(); files == nil {
		return nil, s.CheckBuilt()
	}
	if err := container.Hold(files); err != nil {
		return nil, err
	}
	s.held = files
	return files, nil
}

// Hold returns the current snapshot, whose files stay mapped until release is called.
func (x *Index) Hold() (s Snapshot, release func(), err error) {
	if err = x.Snapshot().CheckBuilt(); err == nil {
		s, err = x.core.hold()
	}
	return s, func() { container.Release(s.held) }, err
}

func (c *core) hold() (Snapshot, error) {
	for {
		if c.folder != nil && c.store.Stopped() {
			return Snapshot{}, fmt.Errorf("the index: %w", fs.ErrClosed)
		}
		// A merge may close the files of a snapshot that it has just replaced.
		s := c.snapshot()
		if _, err := s.hold(); err == nil || s.Snapshot == c.store.Snapshot() {
			return s, err
		}
	}
}

// Use calls f, which may read the segments. Those of a mapped index are checked
// first, and stay mapped until f returns.
func (s Snapshot) Use(f func() error) error {
	files, err := s.hold()
	if err != nil {
		return err
	}
	defer container.Release(files)
	if s.held == nil {
		return f()
	}
	err = container.Guard(s.held, func() error {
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

// Contains reports whether there is a row with the ID.
func (s Snapshot) Contains(id int64) (found bool, err error) {
	err = s.Use(func() error {
		_, _, found = s.Find(id)
		return nil
	})
	return found, err
}

// Rows returns copies of the rows with the given IDs, in that order.
func (s Snapshot) Rows(ctx context.Context, ids []int64) (Vectors, error) {
	rows := s.adapt(Vectors{Dense: marginal.Dense{Dim: s.Dim}})
	err := s.Use(func() error {
		selected := live.Selection[*Body]{Rows: make([]live.Ref, len(ids))}
		for i := range s.Segments {
			selected.Bodies = append(selected.Bodies, s.Segments[i].Body)
		}
		for i, id := range ids {
			segment, row, ok := s.Find(id)
			if !ok {
				return fmt.Errorf("%w: no row has ID %d", marginal.ErrValue, id)
			}
			selected.Rows[i] = live.Ref{Body: int32(segment), Row: int32(row)}
		}
		if len(ids) == 0 {
			return nil
		}
		b, err := gather(ctx, selected)
		if rows.Sparse = b.Sparse; !b.IsSparse {
			rows.Dense = b.Matrix.Dense()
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
	other := s
	other.Snapshot = &live.Snapshot[*Body]{Segments: slices.Clone(s.Segments)}
	return other, s.Use(func() (err error) {
		for i, segment := range s.Segments {
			b := segment.Body.withFinder(nil)
			if err := cmp.Or(segment.Body.CheckAll(ctx), segment.Body.checkValues(ctx)); err != nil {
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
	segment := Segment{Rows: live.NewRows(appendIDs(nil, 0, b.Len(), nil), nil), Body: b.withFinder(finder)}
	return Snapshot{Space: Space{b.Metric, b.Dim(), b.IsSparse, b.Matrix.Precision}, Snapshot: &live.Snapshot[*Body]{Segments: []Segment{segment}}}
}

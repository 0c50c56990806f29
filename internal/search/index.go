package search

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/live"
)

// An Index is rows under IDs, which can change while they are searched. Its field
// is unexported, so that a public type can be defined as Index and show none.
// A nil or zero Index has no rows and no method, and every use of it is [ErrZero].
type Index struct{ core *core }

// core is all that the background merges refer to, so that they stop when the Index is collected.
type core struct {
	space  Space
	method Method
	store  *live.Store[*Body]
	mapped []*container.Mapping // the one file that it was mapped from, if any
	folder Folder               // nil unless it is durable
}

func newIndex(space Space, method Method, folder Folder) (*Index, error) {
	if err := space.validate(); err != nil {
		return nil, err
	}
	c := &core{space: space, method: method, folder: folder}
	settings := live.Settings[*Body]{Limits: space.limits(method), Weight: (*Body).weight, Build: c.newBody, Guard: c.guard}
	if folder != nil {
		c.makeDurable(&settings)
	}
	c.store = live.NewStore(settings)
	x := &Index{c}
	runtime.AddCleanup(x, func(stop func()) { stop() }, c.store.Stop)
	return x, nil
}

// Build indexes a copy of rows, under ids or else under their row numbers. The rows give the rest of the space.
func Build(ctx context.Context, space Space, method Method, rows Vectors, ids []int64) (*Index, error) {
	space.Dim, space.Sparse = rows.Dim(), rows.IsSparse
	x, err := newIndex(space, method, nil)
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
func (x *Index) Method() Method { return x.Snapshot().Method() }

// Upsert adds a copy of each row under ids[i], replacing any row with that ID.
func (x *Index) Upsert(ctx context.Context, rows Vectors, ids []int64) error {
	return x.Apply(ctx, rows, ids, nil, nil)
}

// Apply upserts rows and deletes others in one step. Once nothing else can fail it calls
// commit, unless that is nil, and publishes the change if that succeeds.
func (x *Index) Apply(ctx context.Context, rows Vectors, ids, deleted []int64, commit func() error) error {
	space := x.Snapshot().Space
	if err := space.CheckBuilt(); err != nil {
		return err
	}
	if len(ids) != rows.Len() {
		return fmt.Errorf("%w: %d IDs for %d rows", marginal.ErrShape, len(ids), rows.Len())
	}
	added, err := space.bodyOf(ctx, rows, func(i int) int64 { return ids[i] })
	if err == nil {
		_, err = x.core.store.Write(ctx, live.Change[*Body]{Add: added, IDs: ids, Delete: deleted, Commit: commit})
	}
	return err
}

// Delete removes the rows with the given IDs, and returns how many there were.
func (x *Index) Delete(ctx context.Context, ids []int64) (int, error) {
	if err := x.Snapshot().CheckBuilt(); err != nil {
		return 0, err
	}
	return x.core.store.Write(ctx, live.Change[*Body]{Delete: ids})
}

// Compact merges the rows into as few segments as can be, and drops the deleted ones.
func (x *Index) Compact(ctx context.Context) error {
	if err := x.Snapshot().CheckBuilt(); err != nil {
		return err
	}
	if err := x.core.guard(func() error { return nil }); err != nil {
		return err
	}
	defer runtime.KeepAlive(x)
	return x.core.store.Compact(ctx, x.core.store.Fewest(), 0)
}

func (c *core) guard(f func() error) error {
	s, err := c.hold()
	if err != nil {
		return err
	}
	defer container.Release(s.held)
	return s.Use(f)
}

func (c *core) newBody(ctx context.Context, rows live.Selection[*Body], stage live.Stage) (b *Body, err error) {
	if first := rows.Bodies[0]; len(rows.Bodies) == 1 && first.spare && isWhole(rows.Rows, first.Len()) {
		b = &Body{Matrix: first.Matrix}
	} else if b, err = gather(ctx, rows); err != nil {
		return nil, err
	}
	if b.Metric = c.space.Metric; slices.ContainsFunc(rows.Bodies, func(source *Body) bool { return source.saved }) {
		if err := b.checkValues(ctx); err != nil {
			return nil, err
		}
	}
	return b, c.index(ctx, b, stage)
}

// index gives a body its finder. That of rows which will soon be merged is quick to build.
func (c *core) index(ctx context.Context, b *Body, stage live.Stage) (err error) {
	method := c.method
	if stage == live.Flushed || stage == live.Recent && c.folder != nil {
		method = method.Brief()
	}
	b.Finder, err = method.NewFinder(ctx, b)
	return err
}

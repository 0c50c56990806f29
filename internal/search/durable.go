package search

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/live"
	"github.com/marginal/marginal/internal/work"
)

// A durable index keeps its recent rows in memory, and the caller logs them. All others lie in
// mapped files, two for a segment: a merge streams the rows to one, maps it, and builds the finder
// from there, so the heap holds only that finder, and only until it is written to the other.

// SegmentFiles names the two container files of a segment.
type SegmentFiles struct{ Rows, Index string }

// A Folder keeps the segments of a durable index. Two goroutines may call it at once.
type Folder interface {
	// Create writes a new file, syncs it and its name, and returns the name. After a failure it leaves no file.
	Create(write func(io.Writer) error) (name string, err error)
	// Open opens a file, which the index maps and closes.
	Open(name string) (*os.File, error)
	// Discard removes a file that was never passed to Commit.
	Discard(name string)
	// Commit durably replaces the list of segments, and may then remove the files that left it.
	// Every row that has been applied, is not deleted and has an ID below unsavedFrom is in those
	// files. It never runs at the same time as another, or as the commit of [Index.Apply].
	// If it fails, the merge is dropped and tried again later.
	Commit(segments []SegmentFiles, unsavedFrom int64) error
}

// OpenFolder maps the dense segments of a durable index, and reads their IDs. The files do not record
// deletions: absent lists the places of the deleted ones among a segment's IDs. Merges run under ctx's caps until [Index.Close].
// One may commit at once, so until the caller has applied all of its log again it must ignore unsavedFrom.
func OpenFolder(ctx context.Context, space Space, method Method, folder Folder, files []SegmentFiles, absent func(ids []int64) []int32) (*Index, error) {
	x, err := newIndex(space, method, folder)
	if err != nil {
		return nil, err
	}
	c := x.core
	segments := make([]Segment, len(files))
	err = work.For(ctx, len(files), func(i int) (err error) {
		segments[i], err = c.openSegment(files[i], absent)
		return err
	})
	if err != nil {
		c.store.Restore(slices.DeleteFunc(segments, func(s Segment) bool { return s.Body == nil }))
		_ = x.Close() // it has only read
		return nil, container.WrapDamage(err, marginal.ErrFormat)
	}
	slices.SortStableFunc(segments, func(a, b Segment) int { return cmp.Compare(len(b.IDs), len(a.IDs)) })
	c.store.Restore(segments)
	c.store.Maintain(ctx)
	return x, nil
}

// Tidy merges the segments of an index at rest, where searches gain by it. It leaves a core free.
func (x *Index) Tidy(ctx context.Context) error {
	store := x.core.store
	return store.Compact(live.InBackground(ctx), store.Tidy(), store.Flush/4)
}

// Flush saves the recent rows, and commits even if there are none, so that the caller can empty its log.
func (x *Index) Flush(ctx context.Context) error {
	return x.core.store.FlushNow(live.InBackground(ctx))
}

// Close cancels the merges of a durable index and waits for them. Its files are unmapped once searches end.
func (x *Index) Close() (err error) {
	x.core.store.Close()
	for _, file := range x.Snapshot().files() {
		err = cmp.Or(err, file.Close())
	}
	return err
}

// mostFinderBytes is the heap that building one finder may take. The garbage collector lets the heap reach twice what is live.
const mostFinderBytes = 350 << 20

func (c *core) makeDurable(s *live.Settings[*Body]) {
	perRow := 110 + 2*c.space.Dim // codes for the exact and the approximate search, and the arrays that make them
	if c.space.Precision == Int8 {
		perRow = 110 + c.space.Dim/2
	}
	s.Most = max(mostFinderBytes/perRow, 1)
	s.Merged, s.Waste = s.Most, 5
	s.Build, s.Commit, s.Release = c.writeBody, c.commit, c.release
}

func (c *core) commit(next *live.Snapshot[*Body]) error {
	var files []SegmentFiles
	unsavedFrom := int64(math.MaxInt64)
	for i := range next.Segments {
		if segment := &next.Segments[i]; segment.Stage == live.Recent {
			least, _ := segment.Span()
			unsavedFrom = min(unsavedFrom, least)
		} else {
			files = append(files, segment.Body.names)
		}
	}
	return c.folder.Commit(files, unsavedFrom)
}

func (c *core) release(b *Body, offered bool) {
	for _, file := range filesOf(b) {
		_ = file.Close() // nobody could act on a failure to unmap
	}
	for _, name := range []string{b.names.Rows, b.names.Index} {
		if name != "" && !offered {
			c.folder.Discard(name)
		}
	}
}

// writeBody is newBody for a durable index.
func (c *core) writeBody(ctx context.Context, rows live.Selection[*Body], stage live.Stage) (*Body, error) {
	if stage == live.Recent {
		return c.newBody(ctx, rows, stage)
	}
	files := new(Body)
	b, err := c.writeFiles(ctx, files, rows, stage)
	if err != nil {
		c.release(files, false)
		return nil, err
	}
	return b, nil
}

// writeFiles notes in files each that it makes or maps.
func (c *core) writeFiles(ctx context.Context, files *Body, rows live.Selection[*Body], stage live.Stage) (*Body, error) {
	r, m := &container.Record{Type: "segment"}, rows.Bodies[0].Matrix
	container.Put(r, "ids", rows.IDs...)
	container.Put[int32](r, "byID")
	if stage == live.Flushed {
		container.PutBool(r, "flushed", true)
	}
	readAhead(ctx, rows)
	var buffer []uint32
	putRows(r, m.Precision, len(rows.Rows)*m.Width, func(write func([]uint32)) error {
		for some := range slices.Chunk(rows.Rows, max(1<<16/m.Width, 1)) {
			buffer = array.Resize(buffer, len(some)*m.Width)
			if err := copyRows(buffer, rows.Bodies, some); err != nil {
				return err
			}
			write(buffer)
		}
		return nil
	})
	saved, err := c.create(ctx, r, &files.names.Rows, &files.file)
	if err != nil {
		return nil, err
	}
	mapped := c.decodeRows(saved, len(rows.IDs))
	if err := cmp.Or(saved.Err(), mapped.CheckAll(ctx)); err != nil {
		return nil, err
	}
	unsaved, all := mapped.withFinder(nil), live.NewRows(rows.IDs, nil)
	if err := c.index(ctx, unsaved, stage); err != nil {
		return nil, err
	}
	r = &container.Record{Type: "segment index"}
	r.PutPart("finder", unsaved.Finder.Encode(&all))
	index, err := c.create(ctx, r, &files.names.Index, &files.indexFile)
	if err != nil {
		return nil, err
	}
	b := c.decodeSegment(saved, index).Body
	b.names, b.indexFile = files.names, files.indexFile
	b.checked.Store(true)
	return b, container.Guard(filesOf(b), b.load)
}

// create writes a record to a new file, and maps it.
func (c *core) create(ctx context.Context, r *container.Record, name *string, file **container.Mapping) (saved *container.Reader, err error) {
	if *name, err = c.folder.Create(func(w io.Writer) error { return container.WriteUnder(ctx, w, r) }); err != nil {
		*name = ""
		return nil, err
	}
	saved, *file, err = c.mapFile(*name)
	return saved, err
}

func (c *core) mapFile(name string) (*container.Reader, *container.Mapping, error) {
	f, err := c.folder.Open(name)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = f.Close() }() // it was only read, and the mapping does not need it
	record, mapping, err := container.Map(f)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", f.Name(), err)
	}
	mapping.Name = f.Name()
	return container.NewReader(record), mapping, nil
}

func (c *core) openSegment(names SegmentFiles, absent func(ids []int64) []int32) (segment Segment, err error) {
	files := new(Body)
	defer func() {
		if err != nil {
			c.release(files, true)
			segment = Segment{}
		}
	}()
	var rows, index *container.Reader
	if rows, files.file, err = c.mapFile(names.Rows); err != nil {
		return segment, err
	}
	if index, files.indexFile, err = c.mapFile(names.Index); err != nil {
		return segment, err
	}
	err = container.Guard(filesOf(files), func() error {
		segment = c.decodeSegment(rows, index)
		segment.Remove(absent(container.Slice[int64](rows, "ids")))
		return rows.Err()
	})
	if err == nil {
		segment.Body.names, segment.Body.indexFile = names, files.indexFile
	}
	return segment, err
}

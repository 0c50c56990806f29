package search

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/live"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// Encode stores one snapshot, once the rows that have been added are merged as far as is due.
func (x *Index) Encode(e *marginal.Encoder) {
	if x.Method() != nil {
		if err := x.core.store.Settle(context.Background()); err != nil {
			e.Fail(err)
			return
		}
	}
	x.Snapshot().Encode(e)
}

// Encode stores the snapshot as an index. Segments are stored as they are, except that
// the values and codes of their deleted rows are blanked.
func (s Snapshot) Encode(e *marginal.Encoder) {
	if err := s.CheckBuilt(); err != nil {
		e.Fail(err)
		return
	}
	s.core.method.EncodeSettings(e)
	r := &container.Record{Type: "index"}
	if s.core.mapped != nil {
		r.Source = s.core.mapped[0]
	}
	container.Put(r, "metric", int(s.Metric))
	container.Put(r, "dim", s.Dim)
	container.PutBool(r, "sparse", s.Sparse)
	container.Put(r, "segments", len(s.Segments))
	if s.Precision != Float32 {
		container.Put(r, "precision", int(s.Precision))
	}
	err := s.Use(func() error {
		for i := range s.Segments {
			b := s.Segments[i].Body
			err := b.CheckAll(context.Background())
			if err == nil && b.CheckFinder != nil {
				err = b.CheckFinder()
			}
			if err != nil {
				return err
			}
			r.PutPart(strconv.Itoa(i), encodeSegment(&s.Segments[i]))
		}
		return nil
	})
	if err != nil {
		e.Fail(err)
	}
	marginal.PutPart(e, "index", r)
}

func encodeSegment(segment *Segment) *container.Record {
	r, b, deleted := &container.Record{Type: "segment"}, segment.Body, segment.Deleted()
	if len(deleted) == 0 {
		container.Put(r, "ids", segment.IDs...)
	} else { // under another name, so that a version that would ignore the deletions refuses the file
		container.Put(r, "allIDs", segment.IDs...)
		container.Put(r, "deleted", deleted...)
	}
	container.Put(r, "byID", segment.ByID...)
	if segment.Stage == live.Flushed {
		container.PutBool(r, "flushed", true)
	}
	r.PutPart("finder", b.Finder.Encode(&segment.Rows))
	if b.IsSparse {
		encodeSparse(r, b.Sparse, &segment.Rows)
		return r
	}
	m := &b.Matrix
	blank, first := newMatrix(make([]uint32, m.Width), m.Dim, m.Precision), make([]float32, m.Dim)
	if b.Metric == Cosine {
		first[0] = 1
	}
	blank.round(0, first)
	putRows(r, m.Precision, len(m.Words), container.Edited(m.Words, m.Width, len(deleted) > 0, func(row int, words []uint32) {
		if !segment.Has(row) {
			copy(words, blank.Words)
		}
	}))
	return r
}

// putRows adds the words of dense rows.
func putRows(r *container.Record, p Precision, count int, words container.Pieces[uint32]) {
	if p != Float32 {
		container.PutPieces(r, "compactRows", count, words)
		return
	}
	container.PutPieces(r, "rows", count, func(write func([]float32)) error {
		return words(func(piece []uint32) { write(simd.AsFloats(piece)) })
	})
}

// encodeSparse stores a deleted row as an empty one.
func encodeSparse(r *container.Record, x marginal.Sparse, rows *live.Rows) {
	offsets := make([]int, x.Len()+1)
	for row := range x.Len() {
		if offsets[row+1] = offsets[row]; rows.Has(row) {
			offsets[row+1] += x.Offsets[row+1] - x.Offsets[row]
		}
	}
	container.Put(r, "offsets", offsets...)
	container.PutPieces(r, "columns", offsets[x.Len()], without(x.Columns, x.Offsets, rows.Deleted()))
	container.PutPieces(r, "values", offsets[x.Len()], without(x.Values, x.Offsets, rows.Deleted()))
}

// without returns the entries of all rows but some, which ascend.
func without[T container.Element](entries []T, offsets []int, rows []int32) container.Pieces[T] {
	return func(write func([]T)) error {
		from := 0
		for _, row := range rows {
			write(entries[from:offsets[row]])
			from = offsets[row+1]
		}
		write(entries[from:])
		return nil
	}
}

// CheckAll verifies every row, as Check does.
func (b *Body) CheckAll(ctx context.Context) error {
	if b.blocks == nil || b.checked.Load() {
		return nil
	}
	err := work.Ranges(ctx, b.Len(), 1<<19/b.Matrix.Width, func(lo, hi int) error {
		return container.Guard(filesOf(b), func() error { return b.Check(lo, hi) })
	})
	if err == nil {
		b.checked.Store(true)
	}
	return err
}

// Decode reads what [Snapshot.Encode] stored. From a mapped file it reads only the
// sizes and the deletions: the rest is checked on first use. accept can refuse the space, before any
// merge starts in it.
func Decode(d *marginal.Decoder, method Method, accept func(Space) error) (*Index, error) {
	record := marginal.GetPart[*container.Record](d, "index")
	if d.Err() != nil {
		return nil, d.Err()
	}
	r := container.NewReader(record)
	space := Space{Metric: Metric(container.One[int](r, "metric")), Dim: container.One[int](r, "dim"), Sparse: container.Bool(r, "sparse")}
	if r.Has("precision") {
		space.Precision = Precision(container.One[int](r, "precision"))
	}
	r.Require(space.Metric >= 0 && space.Metric <= Hamming && space.Dim <= math.MaxInt32, "metric")
	x, err := newIndex(space, method, nil)
	if err := cmp.Or(r.Err(), err, accept(space)); err != nil {
		return nil, err
	}
	c := x.core
	if record.Source != nil {
		c.mapped = []*container.Mapping{record.Source}
	}
	var segments []Segment
	for i, count, rows := 0, container.One[int](r, "segments"), 0; i < count && r.Err() == nil; i++ {
		part := r.Part(strconv.Itoa(i))
		segments = append(segments, c.decodeSegment(part, part))
		r.Require(segments[i].Count() <= live.MaxRows-rows, "segments")
		rows += segments[i].Count()
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	unindexed := false
	for i := range segments {
		segment := &segments[i]
		if c.mapped == nil {
			if err := segment.Body.load(); err != nil {
				return nil, err
			}
			segment.Body.load = nil
		}
		if unindexed = unindexed || segment.Stage == live.Flushed; segment.Stage == live.Merged && segment.Body.weight() < c.store.Flush {
			segment.Stage = live.Recent
		}
	}
	if c.store.Restore(segments); unindexed {
		c.store.Maintain(context.Background())
	}
	return x, nil
}

// decodeSegment reads the sizes of a segment, and leaves the rest to its body's load. The finder is in index.
func (c *core) decodeSegment(r, index *container.Reader) Segment {
	name, deleted := "ids", []int32(nil)
	if r.Has("deleted") {
		name, deleted = "allIDs", container.Slice[int32](r, "deleted")
	}
	ids, idBlocks := container.Lazy[int64](r, name)
	byID, byIDBlocks := container.Lazy[int32](r, "byID")
	r.Require(len(ids) > len(deleted) && (byID == nil || len(byID) == len(ids)), "ids")
	b := c.decodeRows(r, len(ids))
	segment := Segment{Rows: live.NewRows(ids, byID), Body: b}
	if r.Has("flushed") {
		segment.Stage = live.Flushed
	}
	if r.Require(container.Within(deleted, 0, len(ids)) && slices.IsSorted(deleted) && len(slices.Compact(slices.Clone(deleted))) == len(deleted), "deleted") {
		segment.Remove(deleted)
	}
	b.load = sync.OnceValue(func() error {
		r, index := r.Fork(), index.Fork() // segments load at different times, and fail alone
		if err := cmp.Or(idBlocks.Check(0, 8*len(ids)), byIDBlocks.Check(0, 4*len(byID))); err != nil {
			return err
		}
		r.Require(segment.Ordered(), "byID")
		switch {
		case b.IsSparse:
			b.Sparse.Offsets = container.Sized[int](r, "offsets", len(ids)+1)
			b.Sparse.Columns, b.Sparse.Values = container.Slice[int32](r, "columns"), container.Slice[float32](r, "values")
			r.Require(b.Sparse.Validate() == nil, "values")
		case b.file == nil && b.Metric != Hamming:
			r.Require(b.Matrix.finite(), "rows")
		}
		if r.Err() != nil {
			return r.Err()
		}
		if b.Finder = c.method.DecodeFinder(index.Part("finder"), b); index.Err() == nil && b.Finder == nil {
			return c.reindex(index, b)
		}
		return index.Err()
	})
	return segment
}

// decodeRows returns a body of n rows with no finder. Sparse ones are yet to be read.
func (c *core) decodeRows(r *container.Reader, n int) *Body {
	b := &Body{Metric: c.space.Metric, IsSparse: c.space.Sparse, saved: true, file: r.Source()}
	if b.IsSparse {
		b.Sparse.Dim, b.sparseWeight = c.space.Dim, n*rowWeight+r.Len("values")
		return b
	}
	b.Matrix = newMatrix(nil, c.space.Dim, c.space.Precision)
	if c.space.Precision == Float32 {
		var values []float32
		values, b.blocks = container.Lazy[float32](r, "rows")
		b.Matrix.Words = simd.AsWords(values)
	} else {
		b.Matrix.Words, b.blocks = container.Lazy[uint32](r, "compactRows")
	}
	r.Require(b.Len() == n && len(b.Matrix.Words)%b.Matrix.Width == 0, "rows")
	return b
}

// reindex gives a finder to a dense body whose saved one is out of date.
func (c *core) reindex(r *container.Reader, b *Body) error {
	ctx := context.Background() // all searches wait for this, so none may cancel it
	if err := cmp.Or(r.Check("finder"), b.CheckAll(ctx), b.checkValues(ctx)); err != nil {
		return err
	}
	return c.index(ctx, b, live.Merged)
}

// checkValues reports dense rows from a file that no write could have added. A search
// comes to no harm by them, but they must not be indexed again.
func (b *Body) checkValues(ctx context.Context) error {
	if b.IsSparse || b.Metric == Hamming {
		return nil
	}
	return work.Ranges(ctx, b.Len(), 1<<17/b.Dim(), func(lo, hi int) error {
		return container.Guard(filesOf(b), func() error {
			var buffer []float32
			for row := lo; row < hi; row++ {
				if b.Matrix.checkRow(row, b.Metric, &buffer) != nil {
					return fmt.Errorf("%w: a saved row is not finite, or is zero under Cosine", marginal.ErrFormat)
				}
			}
			return nil
		})
	})
}

package search

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/live"
	"github.com/marginal/marginal/internal/work"
)

// Encode stores one snapshot, so writes may go on. Segments are stored as they are,
// except that one with deleted rows is built again: no file may hold those.
func (x *Index) Encode(e *marginal.Encoder) {
	s, ctx := x.Snapshot(), context.Background()
	if err := s.CheckBuilt(); err != nil {
		e.Fail(err)
		return
	}
	r := &container.Record{Type: "index", Source: x.file}
	container.Put(r, "metric", int(s.Metric))
	container.Put(r, "dim", s.Dim)
	container.PutBool(r, "sparse", s.Sparse)
	container.Put(r, "segments", len(s.Segments))
	err := s.Use(func() (err error) {
		for i, segment := range s.Segments {
			if segment.Count() < len(segment.IDs) {
				kept := segment.Kept()
				ids := make([]int64, len(kept))
				for at, row := range kept {
					ids[at] = segment.IDs[row]
				}
				segment.Rows = live.NewRows(ids, nil)
				segment.Body, err = x.newBody(ctx, []live.Pick[*Body]{{Body: segment.Body, Rows: kept}})
			} else if err = segment.Body.checkAll(ctx); err == nil && segment.Body.CheckFinder != nil {
				err = segment.Body.CheckFinder()
			}
			if err != nil {
				return err
			}
			r.PutPart(strconv.Itoa(i), encodeSegment(&segment))
		}
		return nil
	})
	if err != nil {
		e.Fail(err)
	}
	marginal.PutPart(e, "index", r)
}

func encodeSegment(segment *Segment) *container.Record {
	r, b := &container.Record{Type: "segment"}, segment.Body
	container.Put(r, "ids", segment.IDs...)
	container.Put(r, "byID", segment.ByID...)
	r.PutPart("finder", b.Finder.Encode())
	if b.IsSparse {
		container.Put(r, "offsets", b.Sparse.Offsets...)
		container.Put(r, "columns", b.Sparse.Columns...)
		container.Put(r, "values", b.Sparse.Values...)
	} else {
		container.Put(r, "rows", b.Dense.Data...)
	}
	return r
}

// checkAll verifies every row, as Check does.
func (b *Body) checkAll(ctx context.Context) error {
	if b.blocks == nil {
		return nil
	}
	return work.Ranges(ctx, b.Len(), 1<<19/b.Dim(), func(lo, hi int) error {
		return b.file.Use(func() error { return b.Check(lo, hi) })
	})
}

// Decode reads what [Index.Encode] stored. From a mapped file it reads only the
// sizes: the rest is checked on first use.
func Decode(d *marginal.Decoder, method Method) (*Index, error) {
	record := marginal.GetPart[*container.Record](d, "index")
	if d.Err() != nil {
		return nil, d.Err()
	}
	r := container.NewReader(record)
	space := Space{Metric(container.One[int](r, "metric")), container.One[int](r, "dim"), container.Bool(r, "sparse")}
	r.Require(space.Metric >= 0 && space.Metric <= Hamming && space.Dim <= math.MaxInt32, "metric")
	x, err := newIndex(space, method)
	if err != nil {
		return nil, cmp.Or(r.Err(), err)
	}
	x.file = record.Source
	var segments []Segment
	for i, count, rows := 0, container.One[int](r, "segments"), 0; i < count && r.Err() == nil; i++ {
		segments = append(segments, x.decodeSegment(r.Part(strconv.Itoa(i))))
		r.Require(segments[i].Count() <= live.MaxRows-rows, "segments")
		rows += segments[i].Count()
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	for i := 0; i < len(segments) && x.file == nil; i++ {
		if err := segments[i].Body.load(); err != nil {
			return nil, err
		}
		segments[i].Body.load = nil
	}
	x.store.Restore(segments)
	return x, nil
}

func (x *Index) decodeSegment(r *container.Reader) Segment {
	ids, idBlocks := container.Lazy[int64](r, "ids")
	byID, byIDBlocks := container.Lazy[int32](r, "byID")
	r.Require(len(ids) > 0 && (byID == nil || len(byID) == len(ids)), "ids")
	b := &Body{Metric: x.space.Metric, file: x.file}
	if b.IsSparse = x.space.Sparse; !b.IsSparse {
		b.Dense.Dim = x.space.Dim
		b.Dense.Data, b.blocks = container.Lazy[float32](r, "rows")
		r.Require(b.Len() == len(ids) && len(b.Dense.Data)%b.Dense.Dim == 0, "rows")
	}
	rows := live.NewRows(ids, byID)
	b.load = sync.OnceValue(func() error {
		r := r.Fork() // segments load at different times, and fail alone
		if err := cmp.Or(idBlocks.Check(0, 8*len(ids)), byIDBlocks.Check(0, 4*len(byID))); err != nil {
			return err
		}
		r.Require(rows.Ordered(), "byID")
		switch {
		case b.IsSparse:
			b.Sparse = marginal.Sparse{
				Dim: x.space.Dim, Offsets: container.Sized[int](r, "offsets", len(ids)+1),
				Columns: container.Slice[int32](r, "columns"), Values: container.Slice[float32](r, "values"),
			}
			r.Require(b.Sparse.Validate() == nil, "values")
		case x.file == nil && b.Metric != Hamming:
			r.Require(r.Finite("rows") || b.Dense.Validate() == nil, "rows")
		}
		if r.Err() == nil {
			b.Finder = x.method.DecodeFinder(r.Part("finder"), b)
		}
		if r.Err() == nil && b.Finder == nil {
			return x.reindex(r, b)
		}
		return r.Err()
	})
	return Segment{Rows: rows, Body: b}
}

// reindex gives a finder to a dense body whose saved one is out of date.
func (x *Index) reindex(r *container.Reader, b *Body) (err error) {
	ctx := context.Background() // all searches wait for this, so none may cancel it
	if err := cmp.Or(r.Check("finder"), b.checkAll(ctx)); err != nil {
		return err
	}
	if !r.Require(b.Dense.Validate() == nil && x.space.CheckRows(&b.Vectors) == nil, "rows") {
		return r.Err()
	}
	b.Finder, err = x.method.NewFinder(ctx, b)
	return err
}

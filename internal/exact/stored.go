package exact

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/live"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// DecodeFinder implements [search.Method].
func (Method) DecodeFinder(r *container.Reader, b *search.Body) search.Finder {
	switch {
	case b.Metric == search.Hamming:
	case r.Type() == "exhaustive":
		return exhaustive{}
	case r.Type() == "postings" && b.IsSparse:
		return decodePostings(r, b)
	case r.Type() == "tree" && !b.IsSparse && b.Dim() <= maxTreeDim:
		return decodeTree(r, b)
	case r.Type() == "coded" && !b.IsSparse && b.Dim() <= simd.MaxCodeDim && isCodable(b):
		return decodeCoded(r, b)
	}
	r.Require(false, "finder")
	return nil
}

func (exhaustive) Encode(*live.Rows) *container.Record { return &container.Record{Type: "exhaustive"} }

func (t *tree) Encode(rows *live.Rows) *container.Record {
	if rows.Count() < len(rows.IDs) {
		t = t.without(rows)
	}
	r := &container.Record{Type: "tree"}
	container.Put(r, "points", t.points.Data...)
	container.Put(r, "order", t.order...)
	container.Put(r, "boxes", t.boxes.Data...)
	return r
}

func decodeTree(r *container.Reader, b *search.Body) *tree {
	n, dim := b.Len(), b.Dim()
	t := &tree{
		metric: b.Metric, order: container.Sized[int32](r, "order", n),
		points: marginal.Dense{Data: container.Sized[float32](r, "points", n*dim), Dim: dim},
		boxes:  marginal.Dense{Data: container.Slice[float32](r, "boxes"), Dim: 2 * dim},
	}
	r.Require(container.Within(t.order, 0, n), "order")
	r.Require(t.boxes.Len()%2 == 1, "boxes")
	return t
}

func (c *coded) Encode(rows *live.Rows) *container.Record {
	r := &container.Record{Type: "coded"}
	c.frame.Encode(r)
	narrow, wide := c.levels[0], c.levels[len(c.levels)-1]
	if narrow.basis == nil {
		narrow.codes.Words = nil
	}
	container.Put(r, "axes", narrow.basis...)
	c.putCodes(r, "narrow", narrow.codes, rows)
	c.putCodes(r, "wide", wide.codes, rows)
	container.Put(r, "starts", c.cells.starts...)
	container.Put(r, "order", c.cells.order...)
	// The centre of a cell of one row is that row.
	container.PutPieces(r, "centres", len(c.cells.centres), container.Edited(c.cells.centres, stride(c.levels[0].width), rows.Count() < len(rows.IDs), func(cell int, centre []float32) {
		if !rows.HasAny(c.cells.order[c.cells.starts[cell]*simd.CodeTile : c.cells.starts[cell+1]*simd.CodeTile]) {
			clear(centre)
		}
	}))
	container.Put(r, "centreNorms", c.cells.centreNorms...)
	container.Put(r, "inner", c.cells.inner...)
	container.Put(r, "outer", c.cells.outer...)
	return r
}

// putCodes stores the slots of deleted rows as padding.
func (c *coded) putCodes(r *container.Record, name string, codes simd.Codes, rows *live.Rows) {
	zeros := make([]int8, stride(codes.Dim))
	container.PutPieces(r, name, len(codes.Words), container.Edited(codes.Words, codes.TileWords(), rows.Count() < len(rows.IDs), func(tile int, words []uint32) {
		one := simd.Codes{Words: words, Dim: codes.Dim}
		for slot := range simd.CodeTile {
			if row := c.cells.row(tile*simd.CodeTile + slot); row >= 0 && !rows.Has(row) {
				one.Set(slot, zeros, float32(math.Inf(1)), 0, 0)
			}
		}
	}))
}

func decodeCoded(r *container.Reader, b *search.Body) *coded {
	n, dim := b.Len(), b.Dim()
	c := &coded{frame: search.DecodeFrame(r, b)}
	c.levels = []level{newWideLevel(c.frame, &b.Matrix)}
	if axes := container.Slice[float32](r, "axes"); axes != nil {
		if width := len(axes)/dim + 1; r.Require(width == stride(width) && width < dim, "axes") {
			c.levels = []level{newNarrowLevel(c.frame, axes, width, dim), c.levels[0]}
		}
	}
	c.cells = cells{rows: n, starts: container.Slice[int32](r, "starts"), order: container.Slice[int32](r, "order")}
	tiles := search.CeilDiv(n, simd.CodeTile)
	if c.cells.order != nil {
		tiles = len(c.cells.order) / simd.CodeTile
		c.cells.centres = container.Sized[float32](r, "centres", c.cells.count()*stride(c.levels[0].width))
		c.cells.centreNorms = container.Sized[float32](r, "centreNorms", c.cells.count())
		c.cells.inner, c.cells.outer = container.Sized[float32](r, "inner", tiles), container.Sized[float32](r, "outer", tiles)
	}
	r.Require(container.Ascends(c.cells.starts, tiles), "starts")
	r.Require(container.Within(c.cells.order, -1, n), "order")
	for i := range c.levels {
		l, name := &c.levels[i], "wide"
		if l.basis != nil {
			name = "narrow"
		}
		l.codes = simd.Codes{Dim: l.codedWidth(), Sum: l.sum()}
		words, blocks := container.Lazy[uint32](r, name)
		if l.codes.Words = words; r.Require(len(words) == tiles*l.codes.TileWords(), name) && blocks != nil {
			l.verify = sync.OnceValue(func() error { return blocks.Check(0, 4*len(words)) })
		}
	}
	b.CheckFinder = func() error { return cmp.Or(c.levels[0].check(), c.levels[len(c.levels)-1].check()) }
	return c
}

func (p *postings) Encode(rows *live.Rows) *container.Record {
	r := &container.Record{Type: "postings"}
	for i, s := range p.blocks {
		if rows.Count() < len(rows.IDs) {
			s = s.without(func(row int) bool { return !rows.Has(i*listRows + row) })
		}
		part := &container.Record{Type: "shelf"}
		container.Put(part, "columns", s.columns...)
		container.Put(part, "starts", s.starts...)
		container.Put(part, "shared", s.shared...)
		container.Put(part, "rows", s.rows...)
		container.Put(part, "codes", s.codes...)
		terms := make([]float64, 0, 3*len(s.terms))
		for _, t := range s.terms {
			terms = append(terms, t.step, t.size, t.err)
		}
		container.Put(part, "terms", terms...)
		r.PutPart(strconv.Itoa(i), part)
	}
	return r
}

func decodePostings(r *container.Reader, b *search.Body) *postings {
	p := &postings{metric: b.Metric, blocks: make([]postingLists, search.CeilDiv(b.Len(), listRows))}
	for i := range p.blocks {
		s, part, n := &p.blocks[i], r.Part(strconv.Itoa(i)), min(listRows, b.Len()-i*listRows)
		s.columns, s.rows = container.Slice[int32](part, "columns"), container.Slice[uint16](part, "rows")
		s.starts, s.codes = container.Sized[int](part, "starts", len(s.columns)+1), container.Sized[int8](part, "codes", len(s.rows))
		s.x, s.shared = b.Sparse.Slice(i*listRows, i*listRows+n), container.Slice[int32](part, "shared")
		part.Require(container.Within(s.starts, 0, len(s.rows)+1) && slices.IsSorted(s.starts) && container.Within(s.rows, 0, n), "rows")
		s.terms = make([]rowTerms, 0, n)
		for t := range slices.Chunk(container.Sized[float64](part, "terms", 3*n), 3) {
			s.terms = append(s.terms, rowTerms{t[0], t[1], t[2]})
		}
	}
	return p
}

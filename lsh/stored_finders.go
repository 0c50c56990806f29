package lsh

import (
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/exact"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

func (f *finder) Encode() *container.Record {
	r := f.order.encode()
	container.Put(r, "budget", f.budget.anchored...)
	container.PutBool(r, "fixed", f.budget.fixed)
	container.Put(r, "probes", f.budget.probes)
	container.Put(r, "recall", f.recall)
	return r
}

// DecodeFinder implements [search.Method].
func (m *method) DecodeFinder(r *container.Reader, b *search.Body) search.Finder {
	f := new(finder)
	if !r.Require(!b.IsSparse, "sparse") {
		return nil
	}
	switch r.Type() {
	case "cells":
		f.order = decodeCells(r, b)
	case "ranking":
		p := decodeProjection(r, b)
		f.order = &ranking{p, decodeCodeBlocks(r, b, p.words())}
	case "tables":
		f.order = decodeTables(r, b)
	default:
		return exact.Method{}.DecodeFinder(r, b)
	}
	f.budget.anchored = slices.Clone(container.Slice[int](r, "budget"))
	r.Require(len(f.budget.anchored) == searchedAnchors || len(f.budget.anchored) == len(anchors), "budget")
	f.budget.fixed, f.budget.probes, f.recall = container.Bool(r, "fixed"), container.One[int](r, "probes"), container.One[float64](r, "recall")
	return f
}

func (c *cells) encode() *container.Record {
	r := &container.Record{Type: "cells"}
	c.frame.Encode(r)
	container.Put(r, "across", c.rotation.across.Data...)
	container.Put(r, "down", c.rotation.down.Data...)
	container.Put(r, "centres", c.centres.Data...)
	container.Put(r, "rough", c.rough.Words...)
	container.Put(r, "starts", c.starts...)
	container.Put(r, "sizes", c.sizes...)
	container.Put(r, "rows", c.rows...)
	container.Put(r, "bits", int(c.codes.Sum))
	container.Put(r, "codes", c.codes.Words...)
	container.Put(r, "doubt", c.doubt)
	return r
}

func decodeDense(r *container.Reader, name string, rows, dim int) marginal.Dense {
	return marginal.Dense{Data: container.Sized[float32](r, name, rows*dim), Dim: dim}
}

func decodeCells(r *container.Reader, b *search.Body) *cells {
	height, bits := search.CeilDiv(b.Dim(), rotationWidth), container.One[int](r, "bits")
	c := &cells{
		frame:    search.DecodeFrame(r, b),
		rotation: rotationOf(decodeDense(r, "across", rotationWidth, rotationWidth), decodeDense(r, "down", height, height)),
		sizes:    container.Slice[int32](r, "sizes"), rows: container.Slice[int32](r, "rows"), doubt: container.One[float64](r, "doubt"),
	}
	count, dim, tiles := len(c.sizes), c.rotation.dim(), len(c.rows)/simd.CodeTile
	c.centres, c.starts = decodeDense(r, "centres", count, dim), container.Sized[int32](r, "starts", count+1)
	r.Require(count > 0 && container.Ascends(c.starts, tiles) && container.Within(c.rows, -1, b.Len()), "starts")
	if !r.Require((bits == 1 || bits == 2 || bits == 4) && dim <= simd.MaxCodeDim, "bits") {
		return nil
	}
	for cell, size := range c.sizes {
		r.Require(size >= 0 && int(size) <= int(c.starts[cell+1]-c.starts[cell])*simd.CodeTile, "sizes")
	}
	c.rough, c.codes = simd.Codes{Dim: dim}, simd.Codes{Dim: dim, Sum: simd.CodeSum(bits)}
	c.rough.Words = container.Sized[uint32](r, "rough", search.CeilDiv(count, simd.CodeTile)*c.rough.TileWords())
	c.codes.Words = container.Sized[uint32](r, "codes", tiles*c.codes.TileWords())
	if r.Err() == nil {
		c.measureRounding()
	}
	return c
}

func (p *projection) record(name string) *container.Record {
	r := &container.Record{Type: name}
	p.frame.Encode(r)
	container.Put(r, "directions", p.directions.Data...)
	container.Put(r, "splits", p.splits.Data...)
	return r
}

func decodeProjection(r *container.Reader, b *search.Body) *projection {
	p := &projection{frame: search.DecodeFrame(r, b), directions: marginal.Dense{Data: container.Slice[float32](r, "directions"), Dim: b.Dim()}}
	p.splits.Data = container.Slice[float32](r, "splits")
	p.splits.Dim = len(p.splits.Data) / max(p.directions.Len(), 1)
	r.Require(p.splits.Len() > 0 && len(p.splits.Data) == p.splits.Dim*p.directions.Len() && p.splits.Dim <= mostSplits, "splits")
	p.packed = packRows(p.directions)
	return p
}

func (r *ranking) encode() *container.Record {
	record := r.record("ranking")
	container.Put(record, "codes", r.codes.blocks...)
	return record
}

func decodeCodeBlocks(r *container.Reader, b *search.Body, words int) codeBlocks {
	return codeBlocks{container.Sized[uint64](r, "codes", simd.HammingBlocksLen(b.Len(), words)), words}
}

func (t *tables) encode() *container.Record {
	r := t.record("tables")
	container.Put(r, "count", t.count)
	container.Put(r, "starts", t.starts...)
	container.Put(r, "rows", t.rows...)
	return r
}

func decodeTables(r *container.Reader, b *search.Body) *tables {
	t := &tables{projection: decodeProjection(r, b), count: container.One[int](r, "count")}
	if !r.Require(t.count > 0 && t.count <= mostTables && t.digits() > 0 && t.digits()*t.splits.Dim <= mostKeyBits, "count") {
		return nil
	}
	t.starts, t.rows = container.Sized[int32](r, "starts", t.count*(t.buckets()+1)), container.Sized[int32](r, "rows", t.count*b.Len())
	r.Require(container.Within(t.rows, 0, b.Len()), "rows")
	for starts := range slices.Chunk(t.starts, t.buckets()+1) {
		r.Require(container.Ascends(starts, b.Len()), "starts")
	}
	return t
}

func (b binaryScan) Encode() *container.Record {
	r := &container.Record{Type: "binary"}
	container.Put(r, "codes", b.codes.blocks...)
	return r
}

func (binaryMethod) DecodeFinder(r *container.Reader, b *search.Body) search.Finder {
	return binaryScan{decodeCodeBlocks(r, b, b.Dim()/2)}
}

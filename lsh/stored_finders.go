package lsh

import (
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/exact"
	"github.com/marginal/marginal/internal/ivf"
	"github.com/marginal/marginal/internal/live"
	"github.com/marginal/marginal/internal/recall"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// Encode implements [search.Finder].
func (f *finder) Encode(rows *live.Rows) *container.Record {
	r := &container.Record{Type: "approximate"}
	if f.cells != nil {
		r.PutPart("order", f.cells.Encode(rows))
	} else {
		r.PutPart("order", f.hashed.encode(rows))
	}
	r.PutPart("exact", f.exact.Encode(rows))
	f.rule.Encode(r)
	container.Put(r, "measurements", f.measuredRecall, f.candidates, f.cost, f.exactCost)
	return r
}

// DecodeFinder implements [search.Method].
func (m *method) DecodeFinder(r *container.Reader, b *search.Body) search.Finder {
	switch kind := r.Type(); {
	case !r.Require(!b.IsSparse, "sparse"):
		return nil
	case kind == "cells" || kind == "ranking" || kind == "tables": // these had a budget, and no rule
		return nil
	case kind != "approximate":
		return exact.Method{}.DecodeFinder(r, b)
	}
	f := &finder{method: m, exact: exact.Method{}.DecodeFinder(r.Part("exact"), b), rule: recall.DecodeRule(r, b)}
	switch order := r.Part("order"); m.design {
	case cellsDesign:
		f.cells = ivf.Decode(order, b)
	case hammingDesign:
		p := decodeProjection(order, b)
		f.hashed = &ranking{p, decodeCodeBlocks(order, b, p.words())}
	case tablesDesign:
		f.hashed = decodeTables(order, b)
	}
	if v := container.Sized[float64](r, "measurements", 4); r.Err() == nil {
		f.measurements = measurements{v[0], v[1], v[2], v[3]}
	}
	return f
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

func (r *ranking) encode(rows *live.Rows) *container.Record {
	record := r.record("ranking")
	r.codes.put(record, rows)
	return record
}

// put stores zeros for the deleted rows.
func (c codeBlocks) put(r *container.Record, rows *live.Rows) {
	zeros := make([]uint64, c.words)
	container.PutPieces(r, "codes", len(c.blocks), container.Edited(c.blocks, simd.HammingBlock*c.words, rows.Count() < len(rows.IDs), func(block int, words []uint64) {
		for i := range min(simd.HammingBlock, len(rows.IDs)-block*simd.HammingBlock) {
			if !rows.Has(block*simd.HammingBlock + i) {
				simd.PutHammingCodes(words, i, zeros, c.words)
			}
		}
	}))
}

func decodeCodeBlocks(r *container.Reader, b *search.Body, words int) codeBlocks {
	return codeBlocks{container.Sized[uint64](r, "codes", simd.HammingBlocksLen(b.Len(), words)), words}
}

func (t *tables) encode(rows *live.Rows) *container.Record {
	if rows.Count() < len(rows.IDs) {
		t = t.without(rows)
	}
	r := t.record("tables")
	container.Put(r, "count", t.count)
	container.Put(r, "starts", t.starts...)
	container.Put(r, "rows", t.rows...)
	return r
}

// without returns a copy of the tables with the deleted rows in the last bucket of each, which hides their keys.
func (t *tables) without(rows *live.Rows) *tables {
	kept, n, deleted := &tables{projection: t.projection, count: t.count}, len(rows.IDs), rows.Deleted()
	for table := range t.count {
		starts := t.starts[table*(t.buckets()+1):]
		for bucket := range t.buckets() {
			kept.starts = append(kept.starts, int32(len(kept.rows)-table*n))
			for _, row := range t.rows[table*n:][starts[bucket]:starts[bucket+1]] {
				if rows.Has(int(row)) {
					kept.rows = append(kept.rows, row)
				}
			}
		}
		kept.starts, kept.rows = append(kept.starts, int32(n)), append(kept.rows, deleted...)
	}
	return kept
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

func (b binaryScan) Encode(rows *live.Rows) *container.Record {
	r := &container.Record{Type: "binary"}
	b.codes.put(r, rows)
	return r
}

func (binaryMethod) DecodeFinder(r *container.Reader, b *search.Body) search.Finder {
	return binaryScan{decodeCodeBlocks(r, b, b.Dim()/2)}
}

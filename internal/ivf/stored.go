package ivf

import (
	"cmp"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/live"
	"github.com/marginal/marginal/internal/rotation"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// Encode returns the file's arrays, without copying the large ones. The slots of deleted rows become padding.
func (f *File) Encode(rows *live.Rows) *container.Record {
	edited, zeros, padding := rows.Count() < len(rows.IDs), make([]uint8, f.rotation.Dim()), simd.NewTerms(float32(math.Inf(1)), 0)
	isLive := func(row int32) bool {
		for row >= 0 && !rows.Has(int(row)) {
			row = f.copyAfter(row)
		}
		return row >= 0
	}
	r := &container.Record{Type: "ivf"}
	sizes := make([]int32, len(f.cells))
	for i, c := range f.cells {
		sizes[i] = c.size
	}
	f.frame.Encode(r)
	container.Put(r, "axes", f.basis.Data...)
	// The centre of a cell of one row is that row, so an emptied cell takes another's.
	inUse := func(c cell) bool { return slices.ContainsFunc(f.slots(&c), isLive) }
	other := slices.IndexFunc(f.cells[:f.overflow()], inUse)
	container.PutPieces(r, "centres", len(f.centres.Data), container.Edited(f.centres.Data, f.centres.Dim, edited, func(at int, centre []float32) {
		if !inUse(f.cells[at]) {
			if clear(centre); other >= 0 {
				copy(centre, f.centres.Row(other))
			}
		}
	}))
	container.Put(r, "spreads", f.meanSquares...)
	container.Put(r, "variances", f.variances...)
	container.Put(r, "across", f.rotation.Across.Data...)
	container.Put(r, "down", f.rotation.Down.Data...)
	container.Put(r, "bits", f.coarse.Bits)
	container.Put(r, "coarseNoise", f.coarseNoise)
	container.Put(r, "fineNoise", f.fineNoise)
	container.Put(r, "sizes", sizes...)
	container.Put(r, "rows", f.rows...)
	container.Put(r, "nextCopy", f.nextCopy...)
	container.PutPieces(r, "coarse", len(f.coarse.Bytes), container.Edited(f.coarse.Bytes, f.coarse.TileBytes(), edited, func(tile int, bytes []uint8) {
		one := simd.Tiles{Bytes: bytes, Dim: f.coarse.Dim, Bits: f.coarse.Bits}
		for slot, row := range f.rows[tile*simd.LookupTile:][:simd.LookupTile] {
			if !isLive(row) {
				one.Set(slot, zeros, padding)
			}
		}
	}))
	container.PutPieces(r, "fine", len(f.fine.Bytes), container.Edited(f.fine.Bytes, f.fine.RowBytes(), edited, func(slot int, bytes []uint8) {
		if one := (simd.Nibbles{Bytes: bytes, Dim: f.fine.Dim}); !isLive(f.rows[slot]) {
			one.Set(0, zeros, padding)
		}
	}))
	return r
}

// Decode reads what [File.Encode] wrote for the rows of b. It returns nil if r fails.
func Decode(r *container.Reader, b *search.Body) *File {
	matrix := func(name string, rows, dim int) marginal.Dense {
		x := marginal.Dense{Data: container.Sized[float32](r, name, rows*dim), Dim: dim}
		r.Require(x.Validate() == nil, name)
		return x
	}
	n, height := b.Len(), search.CeilDiv(b.Dim(), rotation.Width)
	f := &File{
		frame: search.DecodeFrame(r, b), meanSquares: container.Slice[float32](r, "spreads"),
		rows: container.Slice[int32](r, "rows"), nextCopy: container.Slice[int32](r, "nextCopy"),
	}
	basis, bits := marginal.Dense{Data: container.Slice[float32](r, "axes"), Dim: b.Dim()}, container.One[int](r, "bits")
	r.Require(basis.Validate() == nil && basis.Len() == headWidth(basis.Len()) && basis.Len() < b.Dim(), "axes")
	r.Require((bits == 1 || bits == 2 || bits == 4) && bits*height*rotation.Width <= MaxDim, "bits")
	f.variances = container.Sized[float32](r, "variances", len(f.meanSquares))
	r.Require(len(f.meanSquares) > 0 && simd.FirstNonFinite(f.meanSquares) < 0 && simd.FirstNonFinite(f.variances) < 0, "spreads")
	f.centres = matrix("centres", len(f.meanSquares), cmp.Or(basis.Len(), headWidth(b.Dim())))
	across, down := matrix("across", rotation.Width, rotation.Width), matrix("down", height, height)
	total := 0
	for _, size := range container.Sized[int32](r, "sizes", len(f.meanSquares)+1) {
		if r.Require(size >= 0 && int(size) <= n-total, "sizes") {
			f.cells, total = append(f.cells, cell{size: size}), total+int(size)
		}
	}
	tiles := f.layOut()
	r.Require(len(f.rows) == tiles*simd.LookupTile && container.Within(f.rows, -1, n), "rows")
	if !r.Require(f.nextCopy == nil || len(f.nextCopy) == n && leadsOnwards(f.nextCopy), "nextCopy") {
		return nil
	}
	f.setAxes(basis)
	f.rotation = rotation.New(across, down)
	f.coarseNoise, f.fineNoise = container.One[float64](r, "coarseNoise"), container.One[float64](r, "fineNoise")
	f.setBits(bits, b.Matrix.Precision)
	f.coarse.Bytes = container.Sized[uint8](r, "coarse", tiles*f.coarse.TileBytes())
	if f.fine.Bytes = container.Sized[uint8](r, "fine", f.fineBytes()); r.Err() != nil {
		return nil
	}
	f.prepare()
	return f
}

// leadsOnwards reports whether every link is −1 or to a later row, so that no chain is endless.
func leadsOnwards(next []int32) bool {
	for row, link := range next {
		if link != -1 && (int(link) <= row || int(link) >= len(next)) {
			return false
		}
	}
	return true
}

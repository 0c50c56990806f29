package exact

import (
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// borrowedCodes lets a scan read int8 rows as the codes of its wide level. One query reads the rows
// as they lie. Several copy them into tiles, and keep those of the cell that they are sweeping.
type borrowedCodes struct {
	tile   simd.ByteTile
	copies simd.Codes
	copied []int // the tile in each place of copies, plus 1
}

// copiedWords is about a second-level cache, and holds a usual cell.
const copiedWords = 1 << 19

func (b *borrowedCodes) reset(dim int) { b.copies.Dim, b.copied = dim, b.copied[:0] }

// scanBorrowed is [simd.Codes.Scan] of the level that has these terms.
func (s *scan) scanBorrowed(terms *simd.Codes, probes *simd.Probes, which []int32, from, to int) int {
	b := &s.borrowed
	if len(which) == 1 {
		for tile := from; tile < to; tile++ {
			if s.list(terms, tile); b.tile.Scan(probes, which[0]) {
				return tile
			}
		}
		return to
	}
	if len(b.copied) == 0 {
		b.copied = array.Resize(b.copied, max(copiedWords/b.copies.TileWords(), 1))
		b.copies.Words = array.Resize(b.copies.Words, len(b.copied)*b.copies.TileWords())
		clear(b.copied)
	}
	for tile := from; tile < to; tile++ {
		place := tile % len(b.copied)
		if b.copied[place] != tile+1 {
			s.list(terms, tile)
			b.tile.CopyTo(&b.copies, place)
			b.copied[place] = tile + 1
		}
		if b.copies.Scan(probes, which, place, place+1) == place {
			return tile
		}
	}
	return to
}

// list points the borrowed tile at the rows of another. Padding may read any row, as its terms let nothing pass.
func (s *scan) list(terms *simd.Codes, tile int) {
	t, slots := &s.borrowed.tile, s.cells.tiles()*simd.CodeTile
	t.Words, t.Terms = s.segment.Body.Matrix.Words, terms.Words[tile*terms.TileWords():][:terms.TileWords()]
	for i := range t.Rows {
		t.Rows[i] = int32(max(s.cells.row(min(tile*simd.CodeTile+i, slots-1)), 0))
	}
}

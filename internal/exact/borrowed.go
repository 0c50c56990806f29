package exact

import (
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// borrowedCodes lets a scan read int8 rows as the codes of its wide level. A few queries read the rows
// as they lie. A batch copies them into tiles, and keeps those of the cell that it is sweeping.
type borrowedCodes struct {
	tile   simd.ByteTile
	copies simd.Codes
	copied []int // the tile in each place of copies, plus 1
}

const (
	leastCopying = 5       // queries
	copiedWords  = 1 << 19 // about a second-level cache, and the largest usual cell
)

func (b *borrowedCodes) reset(dim, queries int) {
	b.copies.Dim, b.copied = dim, b.copied[:0]
	if queries >= leastCopying {
		b.copied = array.Resize(b.copied, max(copiedWords/b.copies.TileWords(), 1))
		clear(b.copied)
	}
}

// scanBorrowed is [simd.Codes.Scan] of the level that has these terms.
func (s *scan) scanBorrowed(terms *simd.Codes, probes *simd.Probes, which []int32, from, to int) int {
	b := &s.borrowed
	for tile := from; tile < to; tile++ {
		if len(b.copied) == 0 {
			s.list(terms, tile)
			if b.tile.Scan(probes, which) {
				return tile
			}
			continue
		}
		b.copies.Words = array.Resize(b.copies.Words, len(b.copied)*b.copies.TileWords())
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

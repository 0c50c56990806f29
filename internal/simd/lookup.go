package simd

import (
	"encoding/binary"
	"math"

	"github.com/marginal/marginal/internal/array"
)

const (
	// LookupTile is the number of rows that a scan of [Tiles] takes at a time.
	LookupTile = 16
	// MaxTileBits is the length of the longest code in [Tiles].
	MaxTileBits = 1 << 13
)

// Tiles holds rows of levels, of 1, 2 or 4 bits each, for dot products by table lookup.
// Four bits of a row make a nibble. A query has a table of 16 sums for each nibble, and one
// byte shuffle looks up many rows (André, Kermarrec and Le Scouarnec, 2015).
//
// With n nibbles in a row, a tile has 16 bytes for each j below n/2. Nibble j of a row is in
// the low half of a byte and nibble j + n/2 in the high half, and rows 0 to 7 have the even
// bytes. Then come the [Terms] of each row.
type Tiles struct {
	Bytes []uint8
	Dim   int // a multiple of 32
	Bits  int
}

func (c *Tiles) nibbles() int { return c.Dim * c.Bits >> 2 }

// TileBytes returns the length of a tile.
func (c *Tiles) TileBytes() int { return (c.nibbles()>>1 + 4) * LookupTile }

func (c *Tiles) word(row int) []uint8 {
	return c.Bytes[(row/LookupTile+1)*c.TileBytes()-4*(LookupTile-row%LookupTile):]
}

// Set stores a row.
func (c *Tiles) Set(row int, levels []uint8, terms Terms) {
	lane, per := row%LookupTile, 4/c.Bits
	column, low, high := c.Bytes[row/LookupTile*c.TileBytes()+2*(lane%8)+lane/8:], levels[:c.Dim/2], levels[c.Dim/2:c.Dim]
	for j := range c.nibbles() / 2 {
		var both uint8
		for i := (j+1)*per - 1; i >= j*per; i-- {
			both = both<<(c.Bits&7) | low[i] | high[i]<<4
		}
		column[j*LookupTile] = both
	}
	terms.put(c.word(row))
}

// Terms returns those of a row.
func (c *Tiles) Terms(row int) Terms { return termsAt(c.word(row)) }

// QueryLimit returns the largest magnitude in a query. Two entries of its tables must fit in a byte,
// and the sum of all in 16 bits.
func (c *Tiles) QueryLimit() int8 {
	return int8((min(127, math.MaxUint16/c.nibbles()) - 1) / ((1<<c.Bits - 1) * 4 / c.Bits))
}

// Tables are those of one query.
type Tables struct {
	entries     []uint8
	gain, shift float32
}

// levelsOfNibbles holds, for each number of bits and each level of a nibble, that level of
// the nibbles 0 to 7, a byte for each, and then of 8 to 15.
var levelsOfNibbles = func() (levels [5][4][2]uint64) {
	for _, bits := range []int{1, 2, 4} {
		for i := range 4 / bits {
			for nibble := range 16 {
				levels[bits][i][nibble/8] |= uint64(nibble>>(i*bits)&(1<<bits-1)) << (nibble % 8 * 8)
			}
		}
	}
	return levels
}()

// Set makes a row's sum gain·Σ query[j]·(level[j] − middle), where middle is half the highest level.
func (t *Tables) Set(c *Tiles, query []int8, gain float32) {
	const ones = 0x0101010101010101
	mustMatch(len(query), c.Dim)
	t.entries = array.Resize(t.entries, 16*c.nibbles())
	top, per, levels := int64(1)<<c.Bits-1, 4/c.Bits, &levelsOfNibbles[c.Bits]
	centre, total := (top*int64(per)*int64(c.QueryLimit())+1)/2, int64(0)
	for entries := t.entries; len(entries) >= 16; entries, query = entries[16:], query[per:] {
		// Eight entries are made at once. A byte may borrow from the next until the offset is added.
		var low, high uint64
		var sum int64
		if per == 4 {
			a, b, c, d := int64(query[0]), int64(query[1]), int64(query[2]), int64(query[3])
			low = uint64(a)*levels[0][0] + uint64(b)*levels[1][0] + uint64(c)*levels[2][0]
			high, sum = low+uint64(d)*ones, a+b+c+d
		} else {
			for i, q := range query[:per] {
				low, high, sum = low+uint64(q)*levels[i&3][0], high+uint64(q)*levels[i&3][1], sum+int64(q)
			}
		}
		offset := centre - top*sum>>1
		binary.LittleEndian.PutUint64(entries, low+uint64(offset)*ones)
		binary.LittleEndian.PutUint64(entries[8:], high+uint64(offset)*ones)
		total += 2*offset + top*sum
	}
	t.gain, t.shift = gain, -gain*float32(total)/2
}

// Scan writes the value of each row of some tiles, plus offset, and in lows that less slack times
// the row's scale. It returns the least of each. Meanwhile it asks the CPU to load as many bytes of ahead.
func (t *Tables) Scan(values, lows []float32, tiles, ahead []uint8, offset, slack float32) (least, lowest float32) {
	rowBytes := len(t.entries)/32 + 4
	mustMatch(len(values)%LookupTile, 0)
	mustMatch(len(values), len(lows))
	mustMatch(len(values)*rowBytes, len(tiles))
	if len(tiles) > 4*maxSpan {
		rows := len(values) / 2 &^ (LookupTile - 1)
		least, lowest = t.Scan(values[:rows], lows[:rows], tiles[:rows*rowBytes], nil, offset, slack)
		a, b := t.Scan(values[rows:], lows[rows:], tiles[rows*rowBytes:], nil, offset, slack)
		return min(least, a), min(lowest, b)
	}
	if len(ahead) == 0 {
		ahead = tiles
	}
	return scanLookup(values, lows, tiles, t.entries, ahead, t.gain, t.shift, offset, slack)
}

func scanLookupGeneric(values, lows []float32, tiles, tables, _ []uint8, gain, shift, offset, slack float32) (least, lowest float32) {
	least, lowest = float32(math.Inf(1)), float32(math.Inf(1))
	for half, first := len(tables)/2, 0; first < len(values); first, tiles = first+LookupTile, tiles[half+4*LookupTile:] {
		var sums [LookupTile]int32
		for at := 0; at < half; at += LookupTile {
			low, high := (*[16]uint8)(tables[at:]), (*[16]uint8)(tables[half+at:])
			for i, code := range (*[LookupTile]uint8)(tiles[at:]) {
				sums[i] += int32(low[code&15] + high[code>>4])
			}
		}
		for i, sum := range sums {
			lane := i/2 + i%2*8
			terms := termsAt(tiles[half+4*lane:])
			value := terms.Base() - terms.Scale()*(gain*float32(sum)+shift) + offset
			values[first+lane], lows[first+lane] = value, value-slack*terms.Scale()
			least, lowest = min(least, value), min(lowest, lows[first+lane])
		}
	}
	return least, lowest
}

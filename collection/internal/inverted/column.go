package inverted

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/marginal/marginal/collection/internal/wire"
)

// A Term is the value of an attribute, as a number of 96 bits.
type Term struct {
	High int64
	Low  uint32
}

// Least and Beyond bound a range that is open on that side.
var (
	Least  = Term{High: math.MinInt64}
	Beyond = Term{math.MaxInt64, math.MaxUint32}
)

// Compare orders terms.
func (t Term) Compare(u Term) int {
	if t.High != u.High {
		return cmp.Compare(t.High, u.High)
	}
	return cmp.Compare(t.Low, u.Low)
}

// A posting says that a row has a term.
type posting struct {
	high int64
	low  uint32
	row  uint16
}

func (p posting) term() Term { return Term{p.high, p.low} }

// binSize is the number of postings between two prefix bitmaps. It takes about as long
// to set so many bits one by one as to combine two bitmaps of a whole block.
const binSize = 2048

// A column is the inverted index of one attribute in one block: the rows, sorted by their terms.
//
// A range of terms is a run of those rows. Long runs come from a binned, range-encoded bitmap
// index (Chan and Ioannidis, 1998): bitmap b holds the first b·binSize rows, so a run is the
// difference of two bitmaps, corrected by at most half a bin at each end.
type column struct {
	high []int64 // with low, the distinct terms, ascending
	low  []uint32
	ends []uint32 // in rows, of each term's
	rows []uint16

	// These are made on first use.
	prefixes func() []*roaring.Bitmap
	frequent func() map[int]*roaring.Bitmap // the rows of each term that has more than a bin
	termOf   func() []int32                 // of each row, or -1
}

// newColumn indexes postings, which are sorted by term, for a block of size rows.
func newColumn(postings []posting, size int) *column {
	c := &column{rows: make([]uint16, len(postings))}
	for i, p := range postings {
		if c.rows[i] = p.row; i+1 == len(postings) || postings[i+1].term() != p.term() {
			c.high, c.low, c.ends = append(c.high, p.high), append(c.low, p.low), append(c.ends, uint32(i+1))
		}
	}
	return c.prepare(size)
}

func (c *column) prepare(size int) *column {
	compress := func(s bitset) *roaring.Bitmap {
		bitmap := roaring.FromDense(s, true)
		bitmap.RunOptimize()
		return bitmap
	}
	c.prefixes = sync.OnceValue(func() []*roaring.Bitmap {
		prefixes, s := []*roaring.Bitmap{roaring.New()}, make(bitset, maxWords)
		for bin := range slices.Chunk(c.rows, binSize) {
			s.add(bin)
			prefixes = append(prefixes, compress(s))
		}
		return prefixes
	})
	c.frequent = sync.OnceValue(func() map[int]*roaring.Bitmap {
		frequent, s := map[int]*roaring.Bitmap{}, make(bitset, maxWords)
		for t := range c.ends {
			if rows := c.rowsOf(t); len(rows) > binSize {
				clear(s)
				s.add(rows)
				frequent[t] = compress(s)
			}
		}
		return frequent
	})
	c.termOf = sync.OnceValue(func() []int32 {
		termOf := slices.Repeat([]int32{-1}, size)
		for t := range c.ends {
			for _, row := range c.rowsOf(t) {
				termOf[row] = int32(t)
			}
		}
		return termOf
	})
	return c
}

func (c *column) term(t int) Term { return Term{c.high[t], c.low[t]} }

// below returns how many terms are less than term.
func (c *column) below(term Term) int {
	return sort.Search(len(c.high), func(t int) bool {
		return c.high[t] > term.High || c.high[t] == term.High && c.low[t] >= term.Low
	})
}

// start returns where the rows of term t start.
func (c *column) start(t int) int {
	if t == 0 {
		return 0
	}
	return int(c.ends[t-1])
}

func (c *column) rowsOf(t int) []uint16 { return c.rows[c.start(t):c.ends[t]] }

// addEqual adds to out the rows that have a term.
func (c *column) addEqual(out, spare bitset, term Term) {
	t := c.below(term)
	switch {
	case t == len(c.high) || c.term(t) != term:
	case len(c.rowsOf(t)) <= binSize:
		out.add(c.rowsOf(t))
	default:
		expand(spare, c.frequent()[t])
		out.or(spare)
	}
}

// setRange sets out to the rows with a term in [from, to). No row may have two terms.
func (c *column) setRange(out, spare bitset, from, to Term) {
	start, end := c.start(c.below(from)), c.start(c.below(to))
	if end-start <= binSize {
		clear(out)
		out.add(c.rows[start:max(start, end)])
		return
	}
	if c.setPrefix(out, end); start > 0 {
		c.setPrefix(spare, start)
		out.andNot(spare)
	}
}

// setPrefix sets out to the first n rows.
func (c *column) setPrefix(out bitset, n int) {
	bin := (n + binSize/2) / binSize
	if n == len(c.rows) {
		bin = (n + binSize - 1) / binSize
	}
	expand(out, c.prefixes()[bin])
	edge := min(bin*binSize, len(c.rows))
	out.flip(c.rows[min(edge, n):max(edge, n)])
}

func expand(out bitset, bitmap *roaring.Bitmap) {
	clear(out)
	bitmap.WriteDenseTo(out)
}

func (c *column) encode() []byte {
	return wire.AppendArray(wire.AppendArray(wire.AppendArray(wire.AppendArray(nil, c.high), c.low), c.ends), c.rows)
}

func decodeColumn(record []byte, size int) (*column, error) {
	r := wire.NewReader(record)
	c := &column{high: wire.Array[int64](&r), low: wire.Array[uint32](&r), ends: wire.Array[uint32](&r), rows: wire.Array[uint16](&r)}
	r.Require(len(c.low) == len(c.high) && len(c.ends) == len(c.high) && slices.IsSorted(c.ends))
	r.Require(len(c.rows) > 0 && c.start(len(c.ends)) == len(c.rows) && int(slices.Max(c.rows)) < size)
	return c.prepare(size), r.End()
}

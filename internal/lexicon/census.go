package lexicon

import (
	"math"
	"math/bits"
	"runtime"
)

// A Census estimates how many of some strings are distinct, by linear counting (Whang,
// Vander-Zanden and Taylor, 1990). A table that grows to that size instead would take
// up to four times the memory.
type Census struct{ marks []uint64 }

// NewCensus returns a census of up to n strings. It takes a bit for each.
func NewCensus(n int) Census { return Census{make([]uint64, n/64+1)} }

// Add counts the strings of some rows.
func (c Census) Add(rows ...[]string) {
	var touched byte // so that the cache misses overlap
	for _, row := range rows {
		for _, s := range row {
			if s != "" {
				touched += s[0]
			}
		}
	}
	runtime.KeepAlive(touched)
	var k key
	for _, row := range rows {
		for _, s := range row {
			k.set(s)
			at, _ := bits.Mul64(k.hash(), uint64(64*len(c.marks)))
			c.marks[at/64] |= 1 << (at % 64)
		}
	}
}

// Table returns an empty table that is all but sure to have room for the strings.
func (c Census) Table() (t Table) {
	size, marked := float64(64*len(c.marks)), 0
	for _, word := range c.marks {
		marked += bits.OnesCount64(word)
	}
	distinct := -size * math.Log1p(-float64(marked)/size)
	t.reserve(int(distinct+5*math.Sqrt(distinct)) + batch)
	return t
}

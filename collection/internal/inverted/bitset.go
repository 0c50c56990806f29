package inverted

import "math/bits"

// A bitset has a bit for each row of a block. Filters are evaluated in these rather than
// in Roaring bitmaps, since a search tests each candidate row against the result.
type bitset []uint64

func wordsFor(rows int) int { return (rows + 63) / 64 }

func (s bitset) has(row int) bool { return s[row>>6]>>(row&63)&1 != 0 }

func (s bitset) add(rows []uint16) {
	for _, row := range rows {
		s[row>>6] |= 1 << (row & 63)
	}
}

func (s bitset) flip(rows []uint16) {
	for _, row := range rows {
		s[row>>6] ^= 1 << (row & 63)
	}
}

func (s bitset) and(other bitset) {
	for i, word := range other[:len(s)] {
		s[i] &= word
	}
}

func (s bitset) or(other bitset) {
	for i, word := range other[:len(s)] {
		s[i] |= word
	}
}

func (s bitset) andNot(other bitset) {
	for i, word := range other[:len(s)] {
		s[i] &^= word
	}
}

// invert takes the complement within a block of so many rows.
func (s bitset) invert(rows int) {
	for i := range s {
		s[i] = ^s[i]
	}
	s[len(s)-1] &= ^uint64(0) >> (-rows & 63)
}

// count returns how many of the rows in [from, to) are in s.
func (s bitset) count(from, to int) int {
	if from >= to {
		return 0
	}
	first, last := from>>6, (to-1)>>6
	n := 0
	for _, word := range s[first : last+1] {
		n += bits.OnesCount64(word)
	}
	return n - bits.OnesCount64(s[first]&(1<<(from&63)-1)) - bits.OnesCount64(s[last]>>((to-1)&63)>>1)
}

// next returns the least row of s from row on, or else 64·len(s).
func (s bitset) next(row int) int {
	for ; row>>6 < len(s); row = (row | 63) + 1 {
		if word := s[row>>6] >> (row & 63); word != 0 {
			return row + bits.TrailingZeros64(word)
		}
	}
	return 64 * len(s)
}

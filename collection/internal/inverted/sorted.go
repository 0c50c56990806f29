package inverted

import "math/bits"

// A sorted is ascending numbers, and a table by their leading bits that leaves
// a binary search only a few of them.
type sorted[N uint32 | uint64] struct {
	values []N
	least  N
	shift  uint
	starts []int32 // in values, of those whose (value-least)>>shift is at least the index
}

// newSorted gives the table from half of size to size entries.
func newSorted[N uint32 | uint64](values []N, size int) sorted[N] {
	if len(values) == 0 {
		return sorted[N]{}
	}
	s := sorted[N]{values: values, least: values[0]}
	span := uint64(values[len(values)-1] - s.least)
	s.shift = uint(bits.Len64(span / uint64(max(size, 2))))
	s.starts = make([]int32, span>>s.shift+2)
	for _, v := range values {
		s.starts[(v-s.least)>>s.shift+1]++
	}
	for i := 1; i < len(s.starts); i++ {
		s.starts[i] += s.starts[i-1]
	}
	return s
}

// below returns how many values are less than v.
func (s *sorted[N]) below(v N) int {
	if v <= s.least || len(s.values) == 0 {
		return 0
	}
	entry := uint64(v-s.least) >> s.shift
	if entry >= uint64(len(s.starts)-1) {
		return len(s.values)
	}
	lo, hi := int(s.starts[entry]), int(s.starts[entry+1])
	for lo < hi {
		if middle := int(uint(lo+hi) >> 1); s.values[middle] < v {
			lo = middle + 1
		} else {
			hi = middle
		}
	}
	return lo
}

package lsh

import (
	"iter"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// codeBlocks is binary codes in the layout that the kernels scan.
type codeBlocks struct {
	blocks []uint64
	words  int // in a code
}

func newCodeBlocks(rows, words int) codeBlocks {
	return codeBlocks{make([]uint64, simd.HammingBlocksLen(rows, words)), words}
}

// stretches yields the ranges of rows to scan in turn. They start short, so that the
// threshold falls soon, and grow to what stays in the first cache if queries share them.
func (c codeBlocks) stretches(rows, queries int) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		words := 1 << 15
		if queries > 1 {
			words = 1 << 12
		}
		longest := max(words/c.words/64, 1) * 64
		for from, to := 0, 0; from < rows; from = to {
			if to = from + min(max(from, 64), longest, rows-from); !yield(from, to) {
				return
			}
		}
	}
}

// nearestCodes selects the admitted rows whose codes are nearest to a query's.
// Distances are small integers, so a histogram does the work of a heap.
type nearestCodes struct {
	hits      []simd.HammingHit
	counts    []int32 // of hits, by distance
	want      int
	threshold int // the greatest distance still of use
	inside    int // the hits within it
	keepTies  bool
	rows      []int32
}

// start asks for the want nearest rows within a distance. Of equals the first rows
// are kept, or all if keepTies.
func (s *nearestCodes) start(c codeBlocks, want, within int, keepTies bool) {
	s.hits, s.want, s.threshold, s.inside, s.keepTies = s.hits[:0], want, min(within, 64*c.words), 0, keepTies
	s.counts = array.Resize(s.counts, 64*c.words+1)
	clear(s.counts)
}

// scan takes in the rows from one up to another.
func (s *nearestCodes) scan(c codeBlocks, code []uint64, segment *search.Segment, q *search.Query, from, to int) {
	threshold := s.threshold
	if s.inside >= s.want && !s.keepTies {
		threshold--
	}
	old := len(s.hits)
	found := simd.HammingScan(s.hits, code, c.blocks, from, to, threshold)
	s.hits = found[:old]
	for _, hit := range found[old:] {
		if q.Admits(segment, int(hit.Row)) {
			s.hits = append(s.hits, hit)
			s.counts[hit.Distance]++
		}
	}
	s.inside += len(s.hits) - old
	for s.threshold > 0 && s.inside-int(s.counts[s.threshold]) >= s.want {
		s.inside -= int(s.counts[s.threshold])
		s.threshold--
	}
}

// ranked returns up to want rows, by distance and then row. It turns each count into the place where its rows end.
func (s *nearestCodes) ranked() []int32 {
	var place int32
	for distance, count := range s.counts[:s.threshold+1] {
		s.counts[distance], place = place, place+count
	}
	s.rows = array.Resize(s.rows, s.inside)
	for _, hit := range s.hits {
		if int(hit.Distance) <= s.threshold {
			s.rows[s.counts[hit.Distance]] = hit.Row
			s.counts[hit.Distance]++
		}
	}
	return s.rows[:min(s.inside, s.want)]
}

// offer gives q the rows within the threshold. In order, they take it the least time.
func (s *nearestCodes) offer(segment *search.Segment, q *search.Query) {
	s.ranked()
	var start int32
	for distance, end := range s.counts[:s.threshold+1] {
		for _, row := range s.rows[start:end] {
			q.Offer(segment.IDs[row], float64(distance))
		}
		start = end
	}
}

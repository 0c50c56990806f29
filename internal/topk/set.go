package topk

import (
	"iter"
	"math"
	"slices"
)

// A Set is some IDs. A search among them lists them, where that is quicker than its finder.
type Set interface {
	// Contains is called for each row that a finder considers.
	Contains(id int64) bool
	// Count returns the number of IDs from lo to hi, both included.
	Count(lo, hi int64) int
	// Range yields those IDs, ascending.
	Range(lo, hi int64) iter.Seq[int64]
}

func sizeOf(s Set) int { return s.Count(math.MinInt64, math.MaxInt64) }

// NewSet returns the set of some IDs, which it copies.
func NewSet(ids []int64) Set { return newSortedIDs(slices.Clone(ids)) }

type sortedIDs []int64

// newSortedIDs keeps ids.
func newSortedIDs(ids []int64) *sortedIDs {
	slices.Sort(ids)
	s := sortedIDs(slices.Compact(ids))
	return &s
}

func (s *sortedIDs) Contains(id int64) bool {
	_, found := slices.BinarySearch(*s, id)
	return found
}

func (s *sortedIDs) Count(lo, hi int64) int { return len(s.between(lo, hi)) }

func (s *sortedIDs) Range(lo, hi int64) iter.Seq[int64] { return slices.Values(s.between(lo, hi)) }

func (s *sortedIDs) between(lo, hi int64) []int64 {
	from, _ := slices.BinarySearch(*s, lo)
	to, found := slices.BinarySearch(*s, hi)
	if found {
		to++
	}
	return (*s)[from:to]
}

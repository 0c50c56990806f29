package smo

import (
	"slices"

	"github.com/marginal/marginal/internal/array"
)

// largestSet keeps the matrix of a working set to 16 MiB.
const largestSet = 2048

// workingSetSize grows to hold the free variables, which settle in few rounds only
// if they move together. It ignores the caps on memory and workers, so the solution depends on none.
func (s *Solver) workingSetSize() int {
	n, size, free := len(s.Beta), 512, 0
	_, whole := s.matrix.(Whole) // Its rows are cheap, and gathering a large set's matrix would cost most.
	switch {
	case n <= 1024:
		return n
	case n <= 2048, whole && n <= 16384:
		size = 128
	case n <= 16384:
		size = 256
	}
	if whole {
		return size
	}
	for i := range s.Beta {
		if s.free(i) {
			free++
		}
	}
	return max(size, min(Stride(2*free), largestSet, n/4))
}

// A workingSet is the variables that a round improves.
type workingSet struct {
	set   []int // ascending
	byAge []int // the same, newest first
	inSet []bool

	keys       []float64 // minus the violation of each candidate
	candidates []int
}

// chooseWorkingSet keeps the newest free variables of the last set, up to half of size, which
// prevents zigzags between sets. It adds the worst violators from either side.
func (s *Solver) chooseWorkingSet(size int, top, bottom float64) {
	if len(s.set) == 0 {
		s.byAge, s.inSet = s.byAge[:0], array.Zeros(s.inSet, len(s.Beta))
	}
	kept := s.set[:0]
	for _, i := range s.byAge {
		if s.inSet[i] = len(kept) < size/2 && s.free(i); s.inSet[i] {
			kept = append(kept, i)
		}
	}
	s.byAge = s.byAge[:0]
	s.addViolators((size-len(kept))/2, 1, s.rise, bottom)
	s.addViolators(size-len(kept)-len(s.byAge), -1, s.fall, -top)
	s.byAge = append(s.byAge, kept...)
	s.set = append(s.set[:0], s.byAge...)
	slices.Sort(s.set)
}

// addViolators adds up to count new variables with the greatest sign·g + slopes above floor.
func (s *Solver) addViolators(count int, sign float64, slopes []float64, floor float64) {
	keys, candidates, slopes := s.keys[:0], s.candidates[:0], slopes[:len(s.g)]
	keepBest := func() float64 {
		array.Select(keys, candidates, count-1)
		keys, candidates = keys[:count], candidates[:count]
		return -keys[count-1]
	}
	for i, g := range s.g {
		if v := sign*g + slopes[i]; v > floor && !s.inSet[i] {
			if keys, candidates = append(keys, -v), append(candidates, i); len(keys) == 3*count {
				floor = keepBest()
			}
		}
	}
	if len(keys) > count {
		keepBest()
	}
	for _, i := range candidates {
		s.inSet[i], s.byAge = true, append(s.byAge, i)
	}
	s.keys, s.candidates = keys, candidates
}

package smo

import "slices"

// largestSet keeps the matrix of a working set to 16 MiB.
const largestSet = 2048

// workingSetSize grows to hold the free variables, which settle in few rounds only
// if they move together. It depends on no cap, so that the solution does not.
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

// A chooser holds the working set.
type chooser struct {
	set     []int // ascending
	byAge   []int // the same, newest first
	member  []bool
	leaders leaders
}

// choose keeps the newest free variables of the last set, up to half of size, which
// prevents zigzags between sets. It adds the worst violators from either side.
func (s *Solver) choose(size int, top, bottom float64) {
	if len(s.set) == 0 {
		s.byAge, s.member = s.byAge[:0], zeros(s.member, len(s.Beta))
	}
	kept := s.set[:0]
	for _, i := range s.byAge {
		if s.member[i] = len(kept) < size/2 && s.free(i); s.member[i] {
			kept = append(kept, i)
		}
	}
	s.byAge = s.byAge[:0]
	s.enlist((size-len(kept))/2, 1, s.rise, bottom)
	s.enlist(size-len(kept)-len(s.byAge), -1, s.fall, -top)
	s.byAge = append(s.byAge, kept...)
	s.set = append(s.set[:0], s.byAge...)
	slices.Sort(s.set)
}

// enlist adds up to count new members with the greatest sign·g + slopes above floor.
func (s *Solver) enlist(count int, sign float64, slopes []float64, floor float64) {
	best, slopes := s.leaders[:0], slopes[:len(s.g)]
	for i, g := range s.g {
		if v := sign*g + slopes[i]; v > floor && !s.member[i] {
			if best = append(best, leader{v, i}); len(best) == 3*count {
				best, floor = best.keep(count)
			}
		}
	}
	if len(best) > count {
		best, _ = best.keep(count)
	}
	for _, l := range best {
		s.member[l.index], s.byAge = true, append(s.byAge, l.index)
	}
	s.leaders = best
}

type leader struct {
	value float64
	index int
}

type leaders []leader

// keep returns the count greatest and the least value among them, by Hoare's selection.
func (l leaders) keep(count int) (leaders, float64) {
	last := count - 1
	for lo, hi := 0, len(l)-1; lo < hi; {
		pivot, i, j := l[last].value, lo, hi
		for i <= j {
			for l[i].value > pivot {
				i++
			}
			for l[j].value < pivot {
				j--
			}
			if i <= j {
				l[i], l[j] = l[j], l[i]
				i, j = i+1, j-1
			}
		}
		if j < last {
			lo = i
		}
		if last < i {
			hi = j
		}
	}
	return l[:count], l[last].value
}

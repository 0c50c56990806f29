package smo

import (
	"context"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// A Restricter is a Matrix that serves a part of itself faster than the whole.
type Restricter interface {
	// Restrict returns the matrix among an ascending set of the variables, and a
	// function to call once it is no longer needed.
	Restrict(ctx context.Context, set []int) (part Matrix, release func(), err error)
}

// unsettled returns the variables that are free or may yet become so, or nil unless
// it pays to leave out the others (Joachims, 1999).
func (s *Solver) unsettled(top, bottom float64) []int {
	if _, ok := s.matrix.(Restricter); !ok || len(s.Beta) < simd.ShrinkVariables {
		return nil
	}
	// A variable wrongly left out costs another pass over all the rows, so the band
	// does not narrow once it has been used.
	band := max(s.band, top-bottom)
	middle, free := (top+bottom)/2, 0
	set := s.active[:0]
	for i, g := range s.g {
		if g+s.rise[i] > middle-band/2 || g-s.fall[i] < middle+band/2 {
			set = append(set, i)
		}
		if s.free(i) {
			free++
		}
	}
	if s.active = set; free < simd.ShrinkFree || len(set) > len(s.Beta)/3 {
		return nil
	}
	s.band = band
	return set
}

// shrunkRound solves for a set of the variables with the others fixed, and then
// brings the whole gradient up to date.
func (s *Solver) shrunkRound(ctx context.Context, set []int, tolerance float64, budget int) (int, error) {
	restricter, _ := s.matrix.(Restricter)
	matrix, release, err := restricter.Restrict(ctx, set)
	if err != nil {
		return 0, err
	}
	part := Solver{block: s.block}
	part.hold(struct{ Matrix }{matrix}, Problem{
		Target: array.Pick(s.Target, set), Lower: array.Pick(s.Lower, set), Upper: array.Pick(s.Upper, set), Epsilon: s.Epsilon,
	})
	part.Beta, part.g, part.diagonal = array.Pick(s.Beta, set), array.Pick(s.g, set), array.Pick(s.diagonal, set)
	// The two matrices round differently, so stopping at the tolerance would leave
	// the whole problem just short of it.
	var r Result
	_, err = part.descend(ctx, &r, 0.8*tolerance, budget)
	release()
	if err != nil {
		return 0, err
	}
	s.block, s.set = part.block, s.set[:0]
	s.moved, s.steps = s.moved[:0], s.steps[:0]
	for a, i := range set {
		s.diagonal[i] = part.diagonal[a]
		s.move(i, part.Beta[a])
	}
	return r.Iterations, s.matrix.AddRows(ctx, s.g, s.moved, s.steps)
}

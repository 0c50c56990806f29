package smo

import (
	"context"
	"math"
)

// A Goal says when to stop.
type Goal struct {
	// Violation is the most by which a pair may violate optimality. β is then the
	// exact solution for targets that are each moved by at most half as much.
	Violation float64
	// Gap, if not 0, is the duality gap to aim for, as a share of the objective.
	// The solver goes on below Violation for it, as far as rounding allows.
	Gap float64
	// Rounding is what the rounding of K may add to the violation.
	Rounding      float64
	MaxIterations int
}

// Solve runs until it meets the goal, or until the iterations run out or rounding
// prevents progress. β is feasible in each case.
func (s *Solver) Solve(ctx context.Context, goal Goal) (Result, error) {
	var r Result
	aim, budget := goal.Violation, goal.MaxIterations
	if s.lowRank() { // The active-set method takes about as long as so many pairs.
		budget = int(min(int64(budget), 50*int64(len(s.Beta))*int64(s.Rank+1)))
	}
	violation, err := s.descend(ctx, &r, aim, budget)
	for err == nil && violation <= aim && violation > 0x1p-24*s.magnitude() && s.exceedsGap(goal.Gap) {
		aim = violation / 2
		violation, err = s.descend(ctx, &r, aim, budget)
	}
	r.Converged = violation <= goal.Violation && !s.swamped()
	r.Refined = s.lowRank() || r.Converged && s.Precise != nil && s.roundingShows(goal)
	if err == nil && r.Refined {
		r.Converged, err = s.refine(ctx, &r, goal)
	}
	quadratic, linear := s.objectiveTerms()
	r.Objective, r.Bias = quadratic+linear, s.bias(s.extremes())
	return r, err
}

// descend runs rounds until the violation, which it returns, is at most tolerance,
// or until it can go no further.
func (s *Solver) descend(ctx context.Context, r *Result, tolerance float64, maxIterations int) (float64, error) {
	for i := range s.Beta {
		s.setSlopes(i)
	}
	s.set, s.band = s.set[:0], 0
	top, bottom := s.extremes()
	for top-bottom > tolerance && r.Iterations < maxIterations && !s.swamped() {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		iterations, err := s.round(ctx, top, bottom, tolerance, maxIterations-r.Iterations)
		if err != nil {
			return 0, err
		}
		if len(s.moved) == 0 {
			break
		}
		r.Iterations += iterations
		top, bottom = s.extremes()
	}
	return top - bottom, nil
}

// refine is iterative refinement: it computes the gradient in float64 and descends
// from there, so that only the correction suffers from rounding. It reports whether
// β meets the goal in float64. The first corrections move variables on and off their
// bounds, and so need not be small.
func (s *Solver) refine(ctx context.Context, r *Result, goal Goal) (bool, error) {
	const corrections = 8
	for done := 0; ; done++ {
		s.moved, s.steps = s.moved[:0], s.steps[:0]
		for i, beta := range s.Beta {
			if beta != 0 {
				s.moved, s.steps = append(s.moved, i), append(s.steps, -beta)
			}
		}
		copy(s.g, s.Target)
		if err := s.Precise.AddRows(ctx, s.g, s.moved, s.steps); err != nil {
			return false, err
		}
		top, bottom := s.extremes()
		violation := top - bottom
		if violation <= goal.Violation && !s.exceedsGap(goal.Gap) || done == corrections || r.Iterations == goal.MaxIterations {
			return violation+0x1p-53*s.magnitude() <= goal.Violation+goal.Rounding, nil
		}
		var err error
		if aim := min(goal.Violation/2, violation/4); s.lowRank() {
			err = s.pivot(ctx, r, aim, goal.MaxIterations)
		} else {
			_, err = s.descend(ctx, r, aim, goal.MaxIterations)
		}
		if err != nil {
			return false, err
		}
	}
}

// exceedsGap reports whether the duality gap is over a share of the objective. At the
// optimum each β maximises β·r − ε|β| over its bounds, for its residual r, and the gap
// is the sum of the shortfalls. Infinite bounds give no gap to go by.
func (s *Solver) exceedsGap(share float64) bool {
	var gap float64
	bias := s.bias(s.extremes())
	for i, beta := range s.Beta {
		r := s.g[i] - bias
		if r > s.Epsilon {
			gap += s.Upper[i] * (r - s.Epsilon)
		} else if r < -s.Epsilon {
			gap += s.Lower[i] * (r + s.Epsilon)
		}
		gap -= beta*r - s.Epsilon*math.Abs(beta)
	}
	quadratic, linear := s.objectiveTerms()
	return share > 0 && gap > share*math.Abs(quadratic+linear) && !math.IsInf(gap, 1)
}

// roundingShows reports whether the rounding of K could exceed what the goal allows,
// in the violation or, by way of the free variables, in the duality gap.
func (s *Solver) roundingShows(goal Goal) bool {
	var room float64
	for i := range s.Beta {
		if width := s.Upper[i] - s.Lower[i]; s.free(i) && !math.IsInf(width, 1) {
			room += width
		}
	}
	quadratic, linear := s.objectiveTerms()
	magnitude := s.magnitude()
	return s.Rounding*magnitude > goal.Rounding || 0x1p-25*magnitude*room > max(goal.Gap, 0.01)*math.Abs(quadratic+linear)
}

// magnitude bounds the Euclidean length of the terms of an entry of Kβ. Their rounding
// errors, which have no common sign, add up in proportion to it.
func (s *Solver) magnitude() float64 {
	var squares, largest float64
	for i, beta := range s.Beta {
		d := math.Abs(float64(s.diagonal[i]))
		if squares += beta * beta * d; d > largest {
			largest = d
		}
	}
	return math.Sqrt(squares * largest)
}

// swamped reports whether β is so large that the float32 rounding of K alone moves
// Kβ by half the size of the targets. Further steps would only fit that noise.
func (s *Solver) swamped() bool {
	var squares, size float64
	for i, beta := range s.Beta {
		term := beta * float64(s.diagonal[i])
		squares += term * term
		if t := math.Abs(s.Target[i]); t > size {
			size = t
		}
	}
	return size > 0 && 0x1p-24*math.Sqrt(squares) > size/2
}

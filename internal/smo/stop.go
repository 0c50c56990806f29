package smo

import (
	"context"
	"math"
)

// acceptedGap is the relative duality gap that counts as converged even if the goal asks for less.
const acceptedGap = 0.01

// A Goal says when to stop.
type Goal struct {
	// Violation is the most by which a pair may violate the KKT conditions. β is then the
	// exact solution for targets that are each moved by at most half as much.
	Violation float64
	// Gap, if not 0, is the duality gap to aim for, as a share of the objective. The solver
	// goes on below Violation for it. Under finite bounds and without HighBias, a solution
	// has converged only if it is within that share, or within 1%.
	Gap float64
	// Rounding is what the rounding of K may add to the violation.
	Rounding      float64
	MaxIterations int
}

// Solve runs until it meets the goal, or until the iterations run out or rounding
// prevents progress. β is feasible in each case.
//
// It first runs SMO on the float32 matrix. If that cannot prove the goal, allowing for
// its rounding, it checks and corrects the solution in float64.
func (s *Solver) Solve(ctx context.Context, goal Goal) (Result, error) {
	defer s.setMarginShift(0)
	var r Result
	s.unitError = s.Rounding / 4 // Rounding covers the worst values, and the gap adds up typical ones.
	aim, budget := goal.Violation, goal.MaxIterations
	if s.lowRank() { // The active-set method takes about as long as so many pairs, and needs some left.
		budget = int(min(int64(budget-budget/2), 50*int64(len(s.Beta))*int64(s.Rank+1)))
	}
	at, err := s.runSMO(ctx, &r, aim, budget)
	// Rounding may put the gap out of reach, so the work on that is limited.
	budget = int(min(int64(budget), 20*int64(r.Iterations+len(s.Beta))))
	for err == nil && at.violation <= aim && at.exceedsGap(goal) {
		if s.shiftMargins(at, &goal) {
			aim = goal.Violation
		} else if aim = at.violation / 2; aim <= 0x1p-25*at.magnitude {
			break
		}
		at, err = s.runSMO(ctx, &r, aim, budget)
	}
	// The violation does not fall steadily, so the budget can have ended above the goal.
	if err == nil && !s.lowRank() && at.violation > goal.Violation && (aim < goal.Violation || s.marginShift > 0) {
		at, err = s.runSMO(ctx, &r, goal.Violation, goal.MaxIterations)
	}
	r.Converged = at.violation <= goal.Violation && !at.roundingDominates
	inDoubt := s.Rounding*at.magnitude > goal.Rounding || !s.provesGap(at, goal)
	r.Refined = s.lowRank() || r.Converged && s.Precise != nil && inDoubt
	if err == nil && r.Refined {
		at, err = s.refine(ctx, &r, &goal)
		r.Converged = at.violation+0x1p-53*at.magnitude <= goal.Violation+goal.Rounding
	}
	r.Converged = r.Converged && s.provesGap(at, goal)
	r.Objective, r.Bias = at.objective, at.bias
	return r, err
}

// runSMO runs rounds until the violation is at most tolerance, or until it can go no further.
func (s *Solver) runSMO(ctx context.Context, r *Result, tolerance float64, maxIterations int) (status, error) {
	for i := range s.Beta {
		s.setSlopes(i)
	}
	s.set = s.set[:0]
	top, bottom := s.extremes()
	for nextCheck := len(s.Beta); top-bottom > tolerance && r.Iterations < maxIterations; {
		if err := ctx.Err(); err != nil {
			return status{}, err
		}
		if r.Iterations >= nextCheck {
			if at := s.status(top, bottom); at.roundingDominates {
				return at, nil
			}
			nextCheck = r.Iterations + len(s.Beta)
		}
		iterations, err := s.round(ctx, top, bottom, tolerance, maxIterations-r.Iterations)
		if err != nil {
			return status{}, err
		}
		if len(s.moved) == 0 {
			break
		}
		r.Iterations += iterations
		top, bottom = s.extremes()
	}
	return s.status(top, bottom), nil
}

// refine is iterative refinement: it computes the gradient in float64 and solves on
// from there, so that only the correction suffers from rounding. The first corrections
// move variables on and off their bounds, and so need not be small. The status that
// it returns is in float64.
func (s *Solver) refine(ctx context.Context, r *Result, goal *Goal) (status, error) {
	const corrections = 12
	s.unitError = 0x1p-53
	for done := 0; ; done++ {
		s.moved, s.steps = s.moved[:0], s.steps[:0]
		for i, beta := range s.Beta {
			if beta != 0 {
				s.moved, s.steps = append(s.moved, i), append(s.steps, -beta)
			}
		}
		copy(s.g, s.Target)
		err := s.Precise.AddRows(ctx, s.g, s.moved, s.steps)
		at := s.status(s.extremes())
		met := at.violation <= goal.Violation && !at.exceedsGap(*goal)
		if err != nil || met || done == corrections || r.Iterations == goal.MaxIterations {
			return at, err
		}
		tolerance := goal.Violation / 2
		if at.violation <= goal.Violation { // Only the gap is left, which falls about as the violation does.
			if s.shiftMargins(at, goal) {
				tolerance = goal.Violation / 2
			} else if tolerance = at.violation * min(0.25, goal.Gap*math.Abs(at.objective)/at.gap/4); tolerance <= 0 {
				return at, nil
			}
		}
		if s.lowRank() {
			err = s.activeSet(ctx, r, min(tolerance, at.violation/1000), goal.MaxIterations)
		} else {
			_, err = s.runSMO(ctx, r, max(min(tolerance, at.violation/4), 0x1p-52*at.magnitude), goal.MaxIterations)
		}
		if err != nil {
			return at, err
		}
	}
}

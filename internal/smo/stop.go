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
	// The solver goes on below Violation for it, as far as rounding and
	// about 20 times the work allow.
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
	if s.lowRank() { // The active-set method takes about as long as so many pairs, and needs some left.
		budget = int(min(int64(budget-budget/2), 50*int64(len(s.Beta))*int64(s.Rank+1)))
	}
	at, err := s.descend(ctx, &r, aim, budget)
	// An objective of 0 has no relative gap to reach, so the work on that is limited.
	budget = int(min(int64(budget), 20*int64(r.Iterations+len(s.Beta))))
	for err == nil && at.violation <= aim && at.violation > 0x1p-24*at.magnitude && at.exceedsGap(goal) {
		aim = at.violation / 2
		at, err = s.descend(ctx, &r, aim, budget)
	}
	if err == nil && !s.lowRank() && aim < goal.Violation && at.violation > goal.Violation { // The violation does not fall steadily.
		at, err = s.descend(ctx, &r, goal.Violation, goal.MaxIterations)
	}
	r.Converged = at.violation <= goal.Violation && !at.swamped
	r.Refined = s.lowRank() || r.Converged && s.Precise != nil && s.showsRounding(at, goal)
	if err == nil && r.Refined {
		at, err = s.refine(ctx, &r, goal)
		r.Converged = at.violation+0x1p-53*at.magnitude <= goal.Violation+goal.Rounding
	}
	r.Objective, r.Bias = at.objective, at.bias
	return r, err
}

// descend runs rounds until the violation is at most tolerance, or until it can go no further.
func (s *Solver) descend(ctx context.Context, r *Result, tolerance float64, maxIterations int) (status, error) {
	for i := range s.Beta {
		s.setSlopes(i)
	}
	s.set, s.band = s.set[:0], 0
	top, bottom := s.extremes()
	for look := len(s.Beta); top-bottom > tolerance && r.Iterations < maxIterations; {
		if err := ctx.Err(); err != nil {
			return status{}, err
		}
		if r.Iterations >= look {
			if at := s.status(top, bottom); at.swamped {
				return at, nil
			}
			look = r.Iterations + len(s.Beta)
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

// refine is iterative refinement: it computes the gradient in float64 and descends
// from there, so that only the correction suffers from rounding. The first corrections
// move variables on and off their bounds, and so need not be small. The status that
// it returns is in float64.
func (s *Solver) refine(ctx context.Context, r *Result, goal Goal) (status, error) {
	const corrections = 8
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
		met := at.violation <= 0 || at.violation <= goal.Violation && !at.exceedsGap(goal)
		switch {
		case err != nil || met || done == corrections || r.Iterations == goal.MaxIterations:
			return at, err
		case !s.lowRank():
			_, err = s.descend(ctx, r, min(goal.Violation/2, at.violation/4), goal.MaxIterations)
		case at.violation > goal.Violation:
			err = s.pivot(ctx, r, goal.Violation/2, goal.MaxIterations)
		default:
			err = s.pivot(ctx, r, at.violation/1000, goal.MaxIterations)
		}
		if err != nil {
			return at, err
		}
	}
}

// A status is how far β is from optimal, and how far rounding lets that be known.
type status struct {
	violation, bias, objective float64
	gap                        float64 // the duality gap, which infinite bounds can make infinite
	// magnitude bounds the Euclidean length of the terms of an entry of Kβ. Their rounding
	// errors, which have no common sign, add up in proportion to it.
	magnitude float64
	room      float64 // between the bounds of the free variables
	// swamped says that the float32 rounding of K alone moves Kβ by half the size of
	// the targets. Further steps would only fit that noise.
	swamped bool
}

// status takes the results of [Solver.extremes]. At the optimum each β maximises β·r − ε|β|
// over its bounds, for its residual r, and the duality gap is the sum of the shortfalls.
func (s *Solver) status(top, bottom float64) status {
	at := status{violation: top - bottom, bias: s.bias(top, bottom)}
	var squares, ownSquares, largest, size float64
	for i, beta := range s.Beta {
		r := s.g[i] - at.bias
		if r > s.Epsilon {
			at.gap += s.Upper[i] * (r - s.Epsilon)
		} else if r < -s.Epsilon {
			at.gap += s.Lower[i] * (r + s.Epsilon)
		}
		d, t := math.Abs(float64(s.diagonal[i])), math.Abs(s.Target[i])
		if d > largest {
			largest = d
		}
		if t > size {
			size = t
		}
		if beta == 0 {
			continue
		}
		price := s.Epsilon * math.Abs(beta)
		at.gap += price - beta*r
		at.objective += price + beta*(s.Output(i)/2-s.Target[i])
		squares, ownSquares = squares+beta*beta*d, ownSquares+beta*beta*d*d
		if s.free(i) {
			at.room += s.Upper[i] - s.Lower[i]
		}
	}
	at.magnitude, at.swamped = math.Sqrt(squares*largest), size > 0 && 0x1p-24*math.Sqrt(ownSquares) > size/2
	return at
}

// hiddenGap is how much of the duality gap the rounding of float32 could hide.
func (at status) hiddenGap() float64 { return 0x1p-25 * at.magnitude * at.room }

// exceedsGap leaves up to half of the goal's gap for rounding.
func (at status) exceedsGap(goal Goal) bool {
	allowed := goal.Gap * math.Abs(at.objective)
	return goal.Gap > 0 && at.gap+min(at.hiddenGap(), allowed/2) > allowed && !math.IsInf(at.room+at.gap, 1)
}

// showsRounding reports whether the rounding of K could exceed what the goal allows in the
// violation. A K of known rank is cheap in float64, so there it also counts if float32
// could hide half of a duality gap of 1%.
func (s *Solver) showsRounding(at status, goal Goal) bool {
	return s.Rounding*at.magnitude > goal.Rounding ||
		s.Rank > 0 && at.hiddenGap() > 0.005*math.Abs(at.objective) && !math.IsInf(at.room, 1)
}

package smo

import "math"

// The duality gap bounds how far the primal objective of a solution is above the minimum.
// At the optimum each β maximises β·r − ε|β| over its bounds, for its residual
// r = t − Kβ − b, and the gap is the sum of the shortfalls from those maxima.
//
// The shortfall is asymmetric. A support vector that misses its margin by r adds C·r, and one
// that clears it by r adds only β·r. Under a large C, the slightest violation or rounding
// can thus outweigh the whole objective. The solver then shifts the margins outwards, by less
// than the tolerance, so that its errors fall on the cheap side.

// A status is how far β is from optimal, and how far rounding lets that be known.
type status struct {
	violation, bias float64 // with any shift of the margins
	objective, gap  float64 // of the problem as it was given; infinite bounds can make the gap infinite
	gapError        float64 // what the rounding of Kβ could add to the gap
	// magnitude bounds the Euclidean length of the terms of an entry of Kβ. Their rounding
	// errors, which have no common sign, add up in proportion to it.
	magnitude float64
	// noRelativeGap says that a relative gap has no meaning: a bound is infinite, or the objective is 0.
	noRelativeGap bool
	// roundingDominates says that the float32 rounding of K alone moves Kβ by half the
	// size of the targets. Further steps would only fit that noise.
	roundingDominates bool
}

// status takes the results of [Solver.extremes].
func (s *Solver) status(top, bottom float64) status {
	at := status{violation: top - bottom, bias: s.bias(top, bottom)}
	var squares, ownSquares, largest, size float64
	for i, beta := range s.Beta {
		d, t := math.Abs(float64(s.diagonal[i])), math.Abs(s.Target[i])
		if d > largest {
			largest = d
		}
		if t > size {
			size = t
		}
		squares, ownSquares = squares+beta*beta*d, ownSquares+beta*beta*d*d
	}
	at.magnitude, at.roundingDominates = math.Sqrt(squares*largest), size > 0 && 0x1p-24*math.Sqrt(ownSquares) > size/2

	epsilon, noise, terms := s.Epsilon+s.tubeShift, s.unitError*at.magnitude, 0.0
	for i, beta := range s.Beta {
		shift := s.side(i) * s.marginShift
		r, target := s.g[i]-shift-at.bias, s.Target[i]-shift
		if beta == 0 && s.Lower[i]*(r+epsilon-noise) <= 0 && s.Upper[i]*(r-epsilon+noise) <= 0 {
			continue // Most rows are well outside the margin.
		}
		shortfall := func(r float64) float64 {
			return max(s.Upper[i]*(r-epsilon), s.Lower[i]*(r+epsilon), 0) - beta*r + epsilon*math.Abs(beta)
		}
		gap := shortfall(r)
		at.gap, at.gapError = at.gap+gap, at.gapError+max(shortfall(r-noise), shortfall(r+noise))-gap
		at.objective += epsilon*math.Abs(beta) + beta*(s.Output(i)/2-target)
		terms += math.Abs(beta * target)
		at.noRelativeGap = at.noRelativeGap || math.IsInf(s.Upper[i]-s.Lower[i], 1)
	}
	at.noRelativeGap = at.noRelativeGap || terms > 0 && math.Abs(at.objective) <= 0x1p-50*terms
	return at
}

// exceedsGap reports whether the solver should go on. It leaves room for what rounding could
// hide: up to half of the goal's gap, and all that is needed to prove convergence.
func (at status) exceedsGap(goal Goal) bool {
	allowed := goal.Gap * math.Abs(at.objective)
	return goal.Gap > 0 && !at.noRelativeGap && (at.gap+min(at.gapError, allowed/2) > allowed || !at.withinGap(goal))
}

func (at status) withinGap(goal Goal) bool {
	return at.gap+at.gapError <= max(goal.Gap, acceptedGap)*math.Abs(at.objective)
}

// provesGap reports whether the gap is what [Goal] asks of a solution that has converged.
func (s *Solver) provesGap(at status, goal Goal) bool {
	return goal.Gap == 0 || s.HighBias || at.noRelativeGap || at.withinGap(goal)
}

// shiftMargins moves the margins outwards, unless it has done so or there are none, and reports
// whether it did. The shift uses up to a third of the goal's gap, and is taken out of its violation.
func (s *Solver) shiftMargins(at status, goal *Goal) bool {
	var sum float64
	for i, beta := range s.Beta {
		if s.free(i) && (s.Epsilon > 0 || s.side(i) != 0) {
			sum += math.Abs(beta)
		}
	}
	if s.marginShift > 0 || s.HighBias || sum == 0 || at.objective == 0 {
		return false
	}
	s.setMarginShift(min(goal.Violation, goal.Gap*math.Abs(at.objective)/sum) / 3)
	goal.Violation -= 2 * s.marginShift
	return true
}

// setMarginShift moves the target of each one-sided variable outwards by so much, and narrows the ε-tube.
func (s *Solver) setMarginShift(marginShift float64) {
	if marginShift == s.marginShift {
		return
	}
	epsilon := s.Epsilon + s.tubeShift
	s.tubeShift = min(marginShift, epsilon/2)
	s.Epsilon = epsilon - s.tubeShift
	for i := range s.Beta {
		shift := s.side(i) * (marginShift - s.marginShift)
		s.Target[i], s.g[i] = s.Target[i]+shift, s.g[i]+shift
		s.setSlopes(i)
	}
	s.marginShift = marginShift
}

// side is 1 for a variable that can only be positive, −1 for one that can only be negative, and else 0.
func (s *Solver) side(i int) float64 {
	switch {
	case s.Lower[i] == 0 && s.Upper[i] > 0:
		return 1
	case s.Upper[i] == 0 && s.Lower[i] < 0:
		return -1
	}
	return 0
}

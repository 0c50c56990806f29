package linfit

import (
	"math"

	"github.com/marginal/marginal/internal/lbfgs"
)

// maxRowCurvature is the most that one row may add to the first smooth objective's curvature, beside the penalty's 1.
const maxRowCurvature = 100

// firstSmoothing returns that of the first [smoothLoss]. Where the rows may be separable, a large cost makes
// the curvature of even the squared hinge jump so far at the margin that steps stall, so it is smoothed too.
func firstSmoothing(x *Design, p *Problem) float64 {
	if p.Loss == Logistic || p.Loss == Squared && (p.Regression || p.L1) {
		return 0
	}
	var smoothing float64
	if !p.L1 && (x.n < 2*x.dim || !p.Regression && x.n < 100*x.dim) {
		smoothing = p.meanCost() * x.totalVariance / maxRowCurvature
	}
	if !p.smooth() {
		return max(smoothing, p.Unit)
	} else if smoothing < 2 {
		return 0
	}
	return smoothing
}

// recentGain guesses how much more the smooth objective can fall, which tells when to move the centre.
func (s *primal) recentGain(p lbfgs.Point) float64 {
	steps := max(3, len(s.values)/3)
	if len(s.values) <= steps {
		return math.Inf(1)
	}
	return 10 * (math.Abs(s.values[len(s.values)-1-steps]-p.Value) + math.Abs(p.Decrement))
}

// recentre takes a step of the method of multipliers.
func (s *primal) recentre() {
	l := s.loss
	copy(l.centre, l.multiplier)
	if l.smoothing > l.Unit {
		l.smoothing /= 4
	} else {
		l.smoothing = max(l.smoothing/2, 1e-3*l.Unit)
	}
	l.extraMargin, s.values = s.budget.extraMargin(s.value), s.values[:0]
	s.precond.restart()
}

// extraMargin returns how far beyond the margin to aim. Under a large cost, rows that are just
// inside it outweigh the tolerance. The least objective grows by (1 + extraMargin)² at most.
func (c *certificate) extraMargin(value float64) float64 {
	if c.Regression {
		return 0
	}
	return c.allowance(value) / value / 8
}

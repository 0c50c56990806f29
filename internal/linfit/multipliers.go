package linfit

import (
	"math"

	"github.com/marginal/marginal/internal/lbfgs"
)

// stiffness is the most that one row may bend the first smooth objective, beside the penalty's 1.
const stiffness = 100

// firstBand returns the band of the first [smoothLoss]. Where the rows may be separable, a large cost
// makes even the squared hinge a wall that steps bounce off, so it is softened too.
func firstBand(x *Design, p *Problem) float64 {
	if p.Loss == Logistic || p.Loss == Squared && (p.Regression || p.L1) {
		return 0
	}
	var band float64
	if !p.L1 && (x.n < 2*x.dim || !p.Regression && x.n < 100*x.dim) {
		band = p.meanCost() * x.spread / stiffness
	}
	if !p.smooth() {
		return max(band, p.Unit)
	} else if band < 2 {
		return 0
	}
	return band
}

// recentGain guesses how much more the smooth objective can fall, which tells when to move the anchor.
func (s *primal) recentGain(p lbfgs.Point) float64 {
	steps := max(3, len(s.values)/3)
	if len(s.values) <= steps {
		return math.Inf(1)
	}
	return 10 * (math.Abs(s.values[len(s.values)-1-steps]-p.Value) + math.Abs(p.Decrement))
}

// moveAnchor takes a step of the method of multipliers.
func (s *primal) moveAnchor() {
	l := s.loss
	copy(l.anchor, l.multiplier)
	if l.band > l.Unit {
		l.band /= 4
	} else {
		l.band = max(l.band/2, 1e-3*l.Unit)
	}
	l.reach, s.values = s.budget.reach(s.value), s.values[:0]
	s.guide.restart()
}

// reach returns how far beyond the margin to aim. Under a large cost, rows that are just
// inside it outweigh the tolerance. The least objective grows by (1 + reach)² at most.
func (c *certificate) reach(value float64) float64 {
	if c.Regression {
		return 0
	}
	return c.allowance(value) / value / 8
}

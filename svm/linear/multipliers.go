package linear

import "math"

// stiffness is the most that one row may bend the first smooth objective, beside the penalty's 1.
const stiffness = 100

// firstBand returns the band to start with. Where the rows may be separable, a large C
// makes even the squared hinge a wall that steps bounce off, so it is softened too.
func firstBand(x *design, p *problem) float64 {
	if p.form == logistic || p.form == squared && p.regression {
		return 0
	}
	var band float64
	if x.n < 2*x.dim || !p.regression && x.n < 100*x.dim {
		band = softBand(x, p)
	}
	if p.kinked() {
		return max(band, p.unit)
	} else if band < 2 {
		return 0
	}
	return band
}

// softBand returns the band under which a row has the greatest stiffness allowed.
func softBand(x *design, p *problem) float64 {
	var spread float64
	for _, variance := range x.variance {
		spread += float64(variance)
	}
	if p.penalty == L1 {
		spread = math.Sqrt(spread)
	}
	return p.meanCost() * spread / stiffness
}

// soften widens the band if a regression has stalled against the wall of Epsilon, with every
// row inside it. It does so once, and reports whether it did.
func (s *primal) soften() bool {
	l := s.loss
	if s.softened || l.form != absolute || l.epsilon == 0 || s.last.erring > 0 {
		return false
	}
	s.softened, l.band, s.values = true, max(l.band, softBand(s.x, l.problem)), s.values[:0]
	s.guide.restart()
	return true
}

// moveAnchor takes a step of the method of multipliers.
func (s *primal) moveAnchor() {
	l := s.loss
	copy(l.anchor, l.multiplier)
	if l.band > l.unit {
		l.band /= 4
	} else {
		l.band = max(l.band/2, 1e-3*l.unit)
	}
	if !l.regression {
		// Under a large C, rows that rounding leaves just inside the margin cost more than
		// the tolerance. Aiming beyond it raises the least objective by (1 + reach)² at most.
		l.reach = l.allowance(s.value, s.baseline) / s.value / 8
	} else if l.epsilon > 0 {
		l.pull = 0
		for i, a := range l.anchor {
			l.pull += math.Abs(float64(l.cost[i] * a))
		}
		l.narrowing = l.inset(l.allowance(s.value-s.last.slack, s.baseline), l.pull)
	}
	s.values = s.values[:0]
	s.iterations++
	s.guide.restart()
}

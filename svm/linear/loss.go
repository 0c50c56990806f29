package linear

import "math"

// A smoothLoss is the loss of a problem with its corners rounded. A loss with corners
// is the maximum over multipliers a of a function linear in the score. Taking
// band·|a − anchor|²/2 off that function makes the maximum smooth and never larger.
// Moving the anchor to the best a after each minimisation is the method of
// multipliers (Rockafellar, 1976), which reaches the exact optimum with any band.
type smoothLoss struct {
	*problem
	band               float64 // 0 if the loss is used as it is
	reach              float64 // how far beyond the true margin the smooth loss sets its own
	narrowing, pull    float64 // how much less Epsilon it has, and Σ |cost·anchor|
	anchor, multiplier []float32
	curvature          []float32 // the second derivative by each score
}

func newSmoothLoss(x *design, p *problem) *smoothLoss {
	l := &smoothLoss{problem: p, band: firstBand(x, p), curvature: make([]float32, x.n*p.k)}
	if l.band > 0 {
		l.anchor, l.multiplier = make([]float32, x.n*p.k), make([]float32, x.n*p.k)
	}
	return l
}

// A tally sums the loss of some rows.
type tally struct {
	smooth float64
	slack  float64 // the true loss less the smooth one
	drift  float64 // Σ cost·band·|a − anchor|²/2, which moving the anchor gains
	erring float64 // the cost of the rows that have a loss with corners
}

func (t *tally) add(other tally) {
	*t = tally{t.smooth + other.smooth, t.slack + other.slack, t.drift + other.drift, t.erring + other.erring}
}

// derive replaces the scores z of the rows from lo on with the derivatives of the loss.
func (l *smoothLoss) derive(z []float32, lo int) tally {
	switch {
	case l.form == maxMargin:
		return l.deriveMaxMargin(z, lo)
	case l.band > 0:
		return l.deriveBanded(z, lo)
	case l.form == squared:
		return tally{smooth: l.deriveSquared(z, lo)}
	case l.k > 1:
		return tally{smooth: l.deriveSoftmax(z, lo)}
	}
	return tally{smooth: l.deriveLogistic(z, lo)}
}

// indicator returns 1 or 0 without a branch.
func indicator(on bool) float32 {
	var bit int32
	if on {
		bit = 1
	}
	return float32(bit)
}

func (l *smoothLoss) deriveSquared(z []float32, lo int) (value float64) {
	cost, target, curvature := l.cost[lo:][:len(z)], l.target[lo:][:len(z)], l.curvature[lo:][:len(z)]
	if l.quadratic() {
		for i, c := range cost {
			e := float64(target[i]) - float64(z[i])
			value += float64(c) * e * e
			z[i], curvature[i] = -2*c*float32(e), 2*c
		}
		return value
	}
	for i, c := range cost {
		e := l.excess(target[i], float64(z[i]))
		value += float64(c) * e * e
		z[i], curvature[i] = -2*c*float32(e), 2*c*indicator(e != 0)
	}
	return value
}

// deriveBanded uses |e| = max a·e over |a| ≤ 1, and e² = max a·e − a²/4.
func (l *smoothLoss) deriveBanded(z []float32, lo int) (sum tally) {
	bend, limit, epsilon := 0.0, 1.0, l.epsilon-l.narrowing
	if l.form == squared {
		bend, limit = 0.5, math.MaxFloat32
	}
	cost, target, curvature := l.cost[lo:][:len(z)], l.target[lo:][:len(z)], l.curvature[lo:][:len(z)]
	anchor, multiplier, steepness := l.anchor[lo:][:len(z)], l.multiplier[lo:][:len(z)], 1/(l.band+bend)
	for i, c := range cost {
		e, from := float64(target[i])*(1+l.reach)-float64(z[i]), float64(anchor[i])
		if from == 0 && e*float64(target[i]) <= 0 && !l.regression { // beyond the margin, as most rows are
			z[i], multiplier[i], curvature[i] = 0, 0, 0
			continue
		}
		least, most := l.limits(target[i])
		free := e + l.band*from
		if epsilon > 0 {
			free = shrink(free, epsilon)
		}
		free *= steepness
		a := min(max(free, least*limit), most*limit)
		drift := l.band * (a - from) * (a - from) / 2
		smooth := a*(e-bend*a/2) - epsilon*math.Abs(a) - drift
		excess := l.excess(target[i], float64(z[i]))
		sum.erring += float64(c * indicator(excess != 0 || epsilon == 0))
		sum.smooth += float64(c) * smooth
		sum.slack += float64(c) * (l.price(excess) - smooth)
		sum.drift += float64(c) * drift
		z[i], multiplier[i] = -c*float32(a), float32(a)
		curvature[i] = c * float32(steepness) * indicator(a == free) * indicator(a != 0)
	}
	return sum
}

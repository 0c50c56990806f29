package linfit

import (
	"math"

	"github.com/marginal/marginal/internal/simd"
)

// A smoothLoss is the Moreau envelope of a problem's loss. A non-smooth loss
// is the maximum over multipliers a of a function linear in the score. Taking
// band·|a − anchor|²/2 off that function makes the maximum smooth and never larger.
// Moving the anchor to the best a after each minimisation is the method of
// multipliers (Rockafellar, 1976), which reaches the exact optimum with any band.
type smoothLoss struct {
	*Problem
	band               float64 // 0 if the loss is used as it is
	reach              float64 // how far beyond the true margin the smooth loss sets its own
	anchor, multiplier []float32
	cost, target       []float32
	slope, curvature   []float32 // the derivatives by each score, in the last pass
}

func newSmoothLoss(p *Problem, band float64) *smoothLoss {
	n := len(p.Cost)
	l := &smoothLoss{
		Problem: p, band: band, cost: make([]float32, n), target: make([]float32, len(p.Target)),
		slope: make([]float32, n*p.K), curvature: make([]float32, n*p.K),
	}
	simd.Narrow(l.cost, p.Cost)
	simd.Narrow(l.target, p.Target)
	if l.band > 0 {
		l.anchor, l.multiplier = make([]float32, n*p.K), make([]float32, n*p.K)
	}
	return l
}

// A tally sums the loss of some rows.
type tally struct {
	smooth float64
	slack  float64 // the true loss less the smooth one
	drift  float64 // Σ cost·band·|a − anchor|²/2, which moving the anchor gains
}

func (t *tally) add(other tally) {
	*t = tally{t.smooth + other.smooth, t.slack + other.slack, t.drift + other.drift}
}

// derive replaces the scores z of the rows from lo on with the derivatives of the loss.
func (l *smoothLoss) derive(z []float32, lo int) tally {
	switch {
	case l.Loss == MaxMargin:
		return l.deriveMaxMargin(z, lo)
	case l.band > 0:
		return l.deriveBanded(z, lo)
	case l.Loss == Squared:
		return tally{smooth: l.deriveSquared(z, lo)}
	case l.K > 1:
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
		e := l.excess(float64(target[i]), float64(z[i]))
		value += float64(c) * e * e
		z[i], curvature[i] = -2*c*float32(e), 2*c*indicator(e != 0)
	}
	return value
}

// deriveBanded uses |e| = max a·e over |a| ≤ 1, and e² = max a·e − a²/4.
func (l *smoothLoss) deriveBanded(z []float32, lo int) (sum tally) {
	bend, epsilon := 0.0, l.Epsilon
	if l.Loss == Squared {
		bend = 0.5
	}
	cost, target, curvature := l.cost[lo:][:len(z)], l.target[lo:][:len(z)], l.curvature[lo:][:len(z)]
	anchor, multiplier, steepness := l.anchor[lo:][:len(z)], l.multiplier[lo:][:len(z)], 1/(l.band+bend)
	for i, c := range cost {
		e, from := float64(target[i])*(1+l.reach)-float64(z[i]), float64(anchor[i])
		if from == 0 && e*float64(target[i]) <= 0 && !l.Regression { // beyond the margin, as most rows are
			z[i], multiplier[i], curvature[i] = 0, 0, 0
			continue
		}
		least, most := l.limits(float64(target[i]))
		free := e + l.band*from
		if epsilon > 0 {
			free = shrink(free, epsilon)
		}
		free *= steepness
		a := min(max(free, least), most)
		drift := l.band * (a - from) * (a - from) / 2
		smooth := a*(e-bend*a/2) - epsilon*math.Abs(a) - drift
		excess := l.excess(float64(target[i]), float64(z[i]))
		sum.smooth += float64(c) * smooth
		sum.slack += float64(c) * (l.price(excess) - smooth)
		sum.drift += float64(c) * drift
		z[i], multiplier[i] = -c*float32(a), float32(a)
		curvature[i] = c * float32(steepness) * indicator(a == free) * indicator(a != 0)
	}
	return sum
}

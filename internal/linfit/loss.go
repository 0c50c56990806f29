package linfit

import (
	"math"

	"github.com/marginal/marginal/internal/simd"
)

// A smoothLoss is the Moreau envelope of a problem's loss. A non-smooth loss
// is the maximum over multipliers a of a function linear in the score. Taking
// the proximal term smoothing·|a − centre|²/2 off that function makes the maximum smooth and
// never larger. Moving the centre to the best a after each minimisation is the method of
// multipliers (Rockafellar, 1976), which reaches the exact optimum with any smoothing.
type smoothLoss struct {
	*Problem
	smoothing          float64 // 0 if the loss is used as it is
	extraMargin        float64 // how far beyond the true margin the smooth loss sets its own
	centre, multiplier []float32
	cost, target       []float32
	slope, curvature   []float32 // the derivatives by each score, in the last pass
}

func newSmoothLoss(p *Problem, smoothing float64) *smoothLoss {
	n := len(p.Cost)
	l := &smoothLoss{
		Problem: p, smoothing: smoothing, cost: make([]float32, n), target: make([]float32, len(p.Target)),
		slope: make([]float32, n*p.K), curvature: make([]float32, n*p.K),
	}
	simd.Narrow(l.cost, p.Cost)
	simd.Narrow(l.target, p.Target)
	if l.smoothing > 0 {
		l.centre, l.multiplier = make([]float32, n*p.K), make([]float32, n*p.K)
	}
	return l
}

// lossSums are sums over some rows.
type lossSums struct {
	smooth       float64
	smoothingGap float64 // the true loss less the smooth one
	proximalTerm float64 // Σ cost·smoothing·|a − centre|²/2, which moving the centre gains
}

func (t *lossSums) add(other lossSums) {
	*t = lossSums{t.smooth + other.smooth, t.smoothingGap + other.smoothingGap, t.proximalTerm + other.proximalTerm}
}

// differentiate replaces the scores z of the rows from lo on with the derivatives of the loss.
func (l *smoothLoss) differentiate(z []float32, lo int) lossSums {
	switch {
	case l.Loss == MaxMargin:
		return l.differentiateMaxMargin(z, lo)
	case l.smoothing > 0:
		return l.differentiateSmoothed(z, lo)
	case l.Loss == Squared:
		return lossSums{smooth: l.differentiateSquared(z, lo)}
	case l.K > 1:
		return lossSums{smooth: l.differentiateSoftmax(z, lo)}
	}
	return lossSums{smooth: l.differentiateLogistic(z, lo)}
}

// indicator returns 1 or 0 without a branch.
func indicator(on bool) float32 {
	var bit int32
	if on {
		bit = 1
	}
	return float32(bit)
}

func (l *smoothLoss) differentiateSquared(z []float32, lo int) (value float64) {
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

// differentiateSmoothed uses |e| = max a·e over |a| ≤ 1, and e² = max a·e − a²/4.
func (l *smoothLoss) differentiateSmoothed(z []float32, lo int) (sum lossSums) {
	secondDerivative, epsilon := 0.0, l.Epsilon
	if l.Loss == Squared {
		secondDerivative = 0.5
	}
	cost, target, curvature := l.cost[lo:][:len(z)], l.target[lo:][:len(z)], l.curvature[lo:][:len(z)]
	centre, multiplier, steepness := l.centre[lo:][:len(z)], l.multiplier[lo:][:len(z)], 1/(l.smoothing+secondDerivative)
	for i, c := range cost {
		e, from := float64(target[i])*(1+l.extraMargin)-float64(z[i]), float64(centre[i])
		if from == 0 && e*float64(target[i]) <= 0 && !l.Regression { // beyond the margin, as most rows are
			z[i], multiplier[i], curvature[i] = 0, 0, 0
			continue
		}
		least, most := l.limits(float64(target[i]))
		free := e + l.smoothing*from
		if epsilon > 0 {
			free = softThreshold(free, epsilon)
		}
		free *= steepness
		a := min(max(free, least), most)
		proximalTerm := l.smoothing * (a - from) * (a - from) / 2
		smooth := a*(e-secondDerivative*a/2) - epsilon*math.Abs(a) - proximalTerm
		excess := l.excess(float64(target[i]), float64(z[i]))
		sum.smooth += float64(c) * smooth
		sum.smoothingGap += float64(c) * (l.lossOf(excess) - smooth)
		sum.proximalTerm += float64(c) * proximalTerm
		z[i], multiplier[i] = -c*float32(a), float32(a)
		curvature[i] = c * float32(steepness) * indicator(a == free) * indicator(a != 0)
	}
	return sum
}

package linear

import (
	"math"
	"slices"
)

// A form is a loss as the solvers see it. Squared and absolute measure the distance
// of a score from its target, and in classification only on the side of zero.
type form int

const (
	squared form = iota
	absolute
	logistic
	maxMargin
	mistakes
)

// A problem is one objective, over k columns of scores.
type problem struct {
	settings
	k       int
	columns []int // of the model
	mirror  int   // the column that is the negative of the only one, or −1

	cost   []float32 // C times each row's weight
	target []float32 // if k is 1
	class  []int32   // if k is more
	ties   []tie
	twins  [][2]int // weights whose sum bears their penalty

	regression      bool
	epsilon, offset float64   // the free error, and what was taken off the targets
	unit            float64   // the size of a typical score
	prior           []float64 // good intercepts for no weights
	settled         bool      // the prior is the answer
	wary            bool      // a plateau after many steps proves little
}

func newProblem(s settings, n int, columns []int) *problem {
	return &problem{
		settings: s, k: len(columns), columns: columns, mirror: -1,
		cost: make([]float32, n), target: make([]float32, n), unit: 1, prior: make([]float64, len(columns)),
	}
}

// kinked reports whether the loss has corners.
func (p *problem) kinked() bool { return p.form == absolute || p.form == maxMargin }

// quadratic reports whether the loss has the same curvature everywhere.
func (p *problem) quadratic() bool { return p.regression && p.form == squared && p.epsilon == 0 }

// even reports whether every row has the same curvature, always.
func (p *problem) even() bool {
	return p.quadratic() && slices.Equal(p.cost[1:], p.cost[:len(p.cost)-1])
}

// noise returns the error of a score that counts for nothing, since float32 cannot remove it.
// The resolution is a share of the unit.
func (p *problem) noise(resolution, inset float64) float64 {
	if !p.regression || p.form == absolute && p.epsilon > 0 && inset == 0 {
		return 0
	}
	return max(0, resolution*p.unit-inset)
}

// inset returns how far inside Epsilon to aim, so that rounding leaves no row outside. That
// raises the least objective by at most the inset times pull, the sum of |cost·multiplier|.
func (p *problem) inset(allowed, pull float64) float64 {
	if p.form != absolute || pull == 0 {
		return 0
	}
	return min(p.epsilon/2, allowed/pull/8)
}

func (p *problem) meanCost() (mean float64) {
	for _, c := range p.cost {
		mean += float64(c)
	}
	return mean / float64(len(p.cost))
}

// limits returns the range of the slope of an absolute loss with this target.
func (p *problem) limits(target float32) (lo, hi float64) {
	if p.regression {
		return -1, 1
	}
	return float64(target-1) / 2, float64(target+1) / 2
}

// excess returns the signed part of target − z that has a price.
func (p *problem) excess(target float32, z float64) float64 {
	t := float64(target)
	switch {
	case !p.regression:
		return t * max(1-t*z, 0)
	case p.epsilon == 0:
		return t - z
	}
	return shrink(t-z, p.epsilon)
}

// shrink moves v towards zero by at most the given amount.
func shrink(v, by float64) float64 {
	return v - min(max(v, -by), by)
}

// price returns the squared or absolute loss of an excess.
func (p *problem) price(excess float64) float64 {
	if p.form == squared {
		return excess * excess
	}
	return math.Abs(excess)
}

// baseline returns the objective of the prior.
func (p *problem) baseline() (sum float64) {
	if p.form == mistakes || p.class != nil && p.k == 1 {
		return 0
	}
	var normaliser float64
	for _, b := range p.prior {
		normaliser += math.Exp(b)
	}
	normaliser = math.Log(normaliser)
	positive, negative := math.Log1p(math.Exp(-p.prior[0])), math.Log1p(math.Exp(p.prior[0]))
	for i, cost := range p.cost {
		loss := 1.0
		switch {
		case p.form == maxMargin:
		case p.form != logistic:
			loss = p.price(p.excess(p.target[i], p.prior[0]))
		case p.k > 1:
			loss = normaliser - p.prior[p.class[i]]
		case p.target[i] > 0:
			loss = positive
		default:
			loss = negative
		}
		sum += float64(cost) * loss
	}
	return sum
}

// allowance returns the error that an objective of this value may have. Where weights
// gain little over the baseline, as under a small C or for a rare tag, the tolerance
// applies to that gain, which is all that ranks the rows.
func (p *problem) allowance(value, baseline float64) float64 {
	return p.tolerance*min(value, max(baseline-value, value/100)) + 1e-12*baseline
}

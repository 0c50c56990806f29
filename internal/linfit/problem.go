package linfit

import (
	"math"

	"github.com/marginal/marginal/internal/simd"
)

// A Loss is a function of a row's scores. Squared and Absolute measure the distance of a
// score from its target, and in classification only on the side of zero.
type Loss int

// The losses.
const (
	Squared   Loss = iota
	Absolute       // the hinge, in classification
	Logistic       // the softmax, for several scores
	MaxMargin      // Crammer and Singer's
	Mistakes       // the perceptron's, which is counted but not minimised
)

// Settings are the part of a problem that does not depend on its rows.
type Settings struct {
	Loss          Loss
	L1            bool // the penalty is Σ |w| and not ½·Σ w²
	Tolerance     float64
	MaxIterations int
	Seed          uint64
}

// A Problem is to minimise penalty(w) + Σ Cost[i]·loss(w·x[i] + b), with K scores a row.
type Problem struct {
	Settings
	K      int
	Cost   []float64 // 0 leaves a row out
	Target []float64 // if K is 1: a value, or ±1
	Class  []int32   // if K is more

	Regression bool
	Epsilon    float64   // the error that costs nothing
	Unit       float64   // the size of a typical score
	Prior      []float64 // good intercepts for no weights
	Settled    bool      // the prior is the answer, as when all rows have one label
}

// A Solution is the outcome of a problem, or where to start it.
type Solution struct {
	Weights    []float32 // the K weights of feature 0, then of feature 1, and so on
	Intercepts []float64
	Objective  float64
	Bound      float64 // no objective is lower
	Iterations int
	Converged  bool
	Capped     bool // the cap on memory ruled out the best method
}

// point returns the weights and then the intercepts, which is how the float64 code holds a model.
func (s *Solution) point() []float64 {
	v := make([]float64, len(s.Weights), len(s.Weights)+len(s.Intercepts))
	widen(v, s.Weights)
	return append(v, s.Intercepts...)
}

func widen(dst []float64, x []float32) {
	dst = dst[:len(x)]
	for j, v := range x {
		dst[j] = float64(v)
	}
}

// smooth reports whether the loss has a derivative everywhere.
func (p *Problem) smooth() bool { return p.Loss == Squared || p.Loss == Logistic }

// quadratic reports whether the loss has the same curvature everywhere.
func (p *Problem) quadratic() bool { return p.Regression && p.Loss == Squared && p.Epsilon == 0 }

// ridge reports whether the whole objective is quadratic.
func (p *Problem) ridge() bool { return p.quadratic() && !p.L1 }

func (p *Problem) meanCost() (mean float64) {
	for _, c := range p.Cost {
		mean += c
	}
	return mean / float64(len(p.Cost))
}

// weightedRows lists the rows that have a cost.
func (p *Problem) weightedRows() []int32 {
	rows := make([]int32, 0, len(p.Cost))
	for i, c := range p.Cost {
		if c > 0 {
			rows = append(rows, int32(i))
		}
	}
	return rows
}

// limits returns the range of the multiplier of a squared or absolute loss, at a cost of 1.
func (p *Problem) limits(target float64) (lo, hi float64) {
	most := 1.0
	if p.Loss == Squared {
		most = 1e200
	}
	if p.Regression {
		return -most, most
	}
	return most * (target - 1) / 2, most * (target + 1) / 2
}

// excess returns the signed part of target − z that incurs a loss.
func (p *Problem) excess(target, z float64) float64 {
	switch {
	case !p.Regression:
		return target * max(1-target*z, 0)
	case p.Epsilon == 0:
		return target - z
	}
	return softThreshold(target-z, p.Epsilon)
}

// softThreshold moves v towards zero by at most the given amount.
func softThreshold(v, by float64) float64 { return v - min(max(v, -by), by) }

// lossOf returns the squared or absolute loss of an excess.
func (p *Problem) lossOf(excess float64) float64 {
	if p.Loss == Squared {
		return excess * excess
	}
	return math.Abs(excess)
}

// penalty returns the L1 or L2 penalty of some weights.
func (p *Problem) penalty(w []float64) (sum float64) {
	for _, v := range w {
		if p.L1 {
			sum += math.Abs(v)
		} else {
			sum += v * v / 2
		}
	}
	return sum
}

// loss returns the summed loss of the rows from lo on, whose scores are z.
func (p *Problem) loss(z []float64, lo int) (sum float64) {
	cost := p.Cost[lo:][:len(z)/p.K]
	switch p.Loss {
	case Logistic:
		return p.logLoss(z, lo)
	case MaxMargin:
		for r, c := range cost {
			row, class, worst := z[r*p.K:][:p.K], int(p.Class[lo+r]), 0.0
			for j, score := range row {
				if j != class {
					worst = max(worst, 1+(score-row[class]))
				}
			}
			sum += c * worst
		}
	default:
		for r, c := range cost {
			sum += c * p.lossOf(p.excess(p.Target[lo+r], z[r]))
		}
	}
	return sum
}

// logLoss uses ln Σ exp(z) = max z + ln(1 + the others' exp(z − max z)). A single score
// competes with a score of 0.
func (p *Problem) logLoss(z []float64, lo int) (sum float64) {
	k, others := p.K, make([]float64, len(z))
	cost := p.Cost[lo:][:len(z)/k]
	for r, c := range cost {
		if k == 1 {
			sum, others[r] = sum+c*max(-p.Target[lo+r]*z[r], 0), -math.Abs(z[r])
			continue
		}
		row := z[r*k:][:k]
		best := argMax(row)
		for j, score := range row {
			others[r*k+j] = score - row[best]
		}
		sum, others[r*k+best] = sum+c*(row[best]-row[p.Class[lo+r]]), math.Inf(-1)
	}
	simd.ExpNegative64(others, others)
	for r, c := range cost {
		var total float64
		for _, e := range others[r*k:][:k] {
			total += e
		}
		sum += c * math.Log1p(total)
	}
	return sum
}

func argMax(values []float64) (best int) {
	for j, v := range values {
		if v > values[best] {
			best = j
		}
	}
	return best
}

// conjugate returns the term of the dual objective for row i with multipliers a, which
// is the least over all scores z of cost·loss(z) + a·z.
func (p *Problem) conjugate(i int, a []float64) (term float64) {
	c := p.Cost[i]
	switch {
	case p.Loss == MaxMargin:
		return a[p.Class[i]]
	case p.Loss == Logistic: // the entropy of the probabilities that a stands for
		var wrong float64
		for j, v := range a {
			if v = math.Abs(v); v > 0 && (p.K == 1 || j != int(p.Class[i])) {
				term, wrong = term-v*math.Log(v/c), wrong+v
			}
		}
		if wrong < c {
			term -= (c - wrong) * math.Log1p(-wrong/c)
		}
		return term
	case a[0] == 0:
		return 0
	case p.Loss == Squared:
		term = -a[0] * a[0] / (4 * c)
	}
	return term + a[0]*p.Target[i] - p.Epsilon*math.Abs(a[0])
}

// baseline returns the objective of the prior.
func (p *Problem) baseline() (sum float64) {
	if p.Loss == Mistakes || p.Class != nil && p.K == 1 {
		return 0
	}
	if p.Regression {
		for i, c := range p.Cost {
			sum += c * p.lossOf(p.excess(p.Target[i], p.Prior[0]))
		}
		return sum
	}
	// One row stands for each class.
	pooled := *p
	pooled.Cost, pooled.Target, pooled.Class = make([]float64, max(p.K, 2)), []float64{-1, 1}, make([]int32, p.K)
	for i, c := range p.Cost {
		if p.K > 1 {
			pooled.Cost[p.Class[i]] += c
			pooled.Class[p.Class[i]] = p.Class[i]
		} else {
			pooled.Cost[int(p.Target[i]+1)/2] += c
		}
	}
	for class := range pooled.Cost {
		sum += pooled.loss(p.Prior, class)
	}
	return sum
}

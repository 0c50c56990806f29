package svm

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/internal/linalg"
)

// A descent minimises the objective of [Logistic] for one problem, by preconditioned
// conjugate gradients in the kernel's own inner product (Polak and Ribière's rule).
//
// The gradient there has the coefficients β + r, where r = C·w·(P − y). Every
// function is kept both as coefficients and as values at the rows, so an iteration
// takes one product with the kernel matrix and its line search takes none.
type descent struct {
	problem
	costs []float64 // C·w

	// Each table has a column for each machine. Values at the rows include the bias.
	beta, f                [][]float64
	slope, lastSlope       [][]float64 // β + r
	gradient, gradientAt   [][]float64 // preconditioned
	direction, directionAt [][]float64
	curvatures             [][]float64

	bias, biasSlope, lastBiasSlope, biasGradient, biasDirection []float64

	hessians    []linalg.Symmetric
	outside     float64 // the curvature outside the basis, by which they are divided
	nextRefresh int     // the iteration at which they are made again
	lastNorm    float64 // 0 starts the directions afresh

	tolerance, lastStep float64 // the change in f below which the gap is checked, and the latest
	lastGap             float64

	odds               []float64 // scratch for one row
	iterations         int
	stopped, converged bool
}

func newDescent(c problem, cost, tolerance float64) *descent {
	k := len(c.machines)
	d := &descent{
		problem: c, costs: slices.Clone(c.weights), odds: make([]float64, max(k, 2)),
		tolerance: tolerance, lastGap: math.Inf(1),
		bias: make([]float64, k), biasDirection: make([]float64, k), biasGradient: make([]float64, k),
		biasSlope: make([]float64, k), lastBiasSlope: make([]float64, k), hessians: make([]linalg.Symmetric, k), curvatures: c.table(),
		beta: c.table(), f: c.table(), gradient: c.table(), gradientAt: c.table(),
		direction: c.table(), directionAt: c.table(), slope: c.table(), lastSlope: c.table(),
	}
	floats.Scale(cost, d.costs)
	shares := make([]float64, len(d.odds))
	for i, truth := range c.truth {
		shares[truth] += c.weights[i]
	}
	if d.stopped = slices.Contains(shares, 0); d.stopped {
		d.converged = true
		floats.AddConst(1, shares)
	}
	for j := range k { // the best constants
		d.bias[j] = math.Log(shares[d.outcome(j)]) - math.Log(shares[0])
		floats.AddConst(d.bias[j], d.f[j])
	}
	d.differentiate()
	return d
}

// outcome returns what machine j speaks for. Outcome 0 of two has no machine, and f = 0.
func (d *descent) outcome(j int) int { return j + len(d.odds) - len(d.machines) }

// valuesAt sets odds to the value of each outcome at row i, after a step of length t.
func (d *descent) valuesAt(i int, t float64) []float64 {
	d.odds[0] = 0
	for j := range d.f {
		d.odds[d.outcome(j)] = d.f[j][i] + t*d.directionAt[j][i]
	}
	return d.odds
}

// probabilities returns P of each machine's outcome at row i, after a step of length t.
func (d *descent) probabilities(i int, t float64) []float64 {
	p := d.valuesAt(i, t)
	top, sum := p[0], 0.0
	for _, f := range p {
		if f > top {
			top = f
		}
	}
	for j, f := range p {
		if p[j] = 1; f != top {
			p[j] = math.Exp(f - top)
		}
		sum += p[j]
	}
	floats.Scale(1/sum, p)
	return p[d.outcome(0):]
}

func (d *descent) residual(i, j int, p float64) float64 {
	if d.truth[i] == d.outcome(j) {
		p--
	}
	return d.costs[i] * p
}

// differentiate sets the slopes and the curvatures at the present point.
func (d *descent) differentiate() {
	d.slope, d.lastSlope = d.lastSlope, d.slope
	d.biasSlope, d.lastBiasSlope = d.lastBiasSlope, d.biasSlope
	clear(d.biasSlope)
	for i, cost := range d.costs {
		for j, p := range d.probabilities(i, 0) {
			r := d.residual(i, j, p)
			d.slope[j][i], d.biasSlope[j], d.curvatures[j][i] = d.beta[j][i]+r, d.biasSlope[j]+r, cost*max(p*(1-p), 1e-12)
		}
	}
}

// step moves along the next conjugate direction, or stops. gradientAt must hold
// the kernel matrix times gradient.
func (d *descent) step(limit int) {
	var largest, norm, overlap float64
	for j, at := range d.gradientAt {
		norm += floats.Dot(d.slope[j], at) + d.biasSlope[j]*d.biasGradient[j]
		overlap += floats.Dot(d.lastSlope[j], at) + d.lastBiasSlope[j]*d.biasGradient[j]
		floats.AddConst(d.biasGradient[j], at)
		largest = max(largest, floats.Max(at), -floats.Min(at))
	}
	d.lastStep = largest
	// A kernel that is not positive semi-definite can make the norm negative.
	if d.stopped = largest <= d.tolerance || d.iterations == limit || !(norm > 0); d.stopped {
		return
	}
	var keep float64
	if d.lastNorm > 0 {
		keep = max((norm-overlap)/d.lastNorm, 0)
	}
	for j := range d.f {
		for i := range d.costs {
			d.direction[j][i] = keep*d.direction[j][i] - d.gradient[j][i]
			d.directionAt[j][i] = keep*d.directionAt[j][i] - d.gradientAt[j][i]
		}
		d.biasDirection[j] = keep*d.biasDirection[j] - d.biasGradient[j]
	}
	t, ok := d.search()
	if d.stopped = !ok; d.stopped {
		return
	}
	for j := range d.f {
		floats.AddScaled(d.beta[j], t, d.direction[j])
		floats.AddScaled(d.f[j], t, d.directionAt[j])
	}
	floats.AddScaled(d.bias, t, d.biasDirection)
	d.lastNorm, d.iterations = norm, d.iterations+1
	d.differentiate()
}

// search returns the step to the least objective along the direction, by Newton's
// method within a bracket. It fails if the objective has no such point.
func (d *descent) search() (t float64, ok bool) {
	var start, linear, square float64 // the first slope, and the penalty's derivatives
	for j, at := range d.directionAt {
		shift := d.biasDirection[j]
		start += product(d.slope[j], at, shift) + d.biasSlope[j]*shift
		linear, square = linear+product(d.beta[j], at, shift), square+product(d.direction[j], at, shift)
	}
	lo, hi := 0.0, math.Inf(1)
	t = 1 / d.outside
	for range 100 {
		slope, curvature := linear+t*square, square
		for i, cost := range d.costs {
			if cost == 0 {
				continue
			}
			var mean, meanSquare float64
			for j, p := range d.probabilities(i, t) {
				u := d.directionAt[j][i]
				slope, mean, meanSquare = slope+d.residual(i, j, p)*u, mean+p*u, meanSquare+p*u*u
			}
			curvature += cost * (meanSquare - mean*mean)
		}
		if slope < 0 {
			lo = t
		} else {
			hi = t
		}
		next := t - slope/curvature
		if next >= lo && next <= hi && curvature > 0 && math.Abs(slope) <= -0.01*start {
			return next, true
		}
		if t = next; !(t > lo && t < hi) {
			t = (lo + hi) / 2
		}
		if !array.Finite(t) {
			break
		}
	}
	return 0, false
}

// product returns the inner product of two functions, from the coefficients of one
// and the values and the bias of the other.
func product(coefficients, values []float64, bias float64) float64 {
	return floats.Dot(coefficients, values) - bias*floats.Sum(coefficients)
}

// objective returns the primal objective, given each machine's values at the rows.
func (d *descent) objective(f [][]float64) float64 {
	var sum float64
	for j, beta := range d.beta {
		sum += product(beta, f[j], d.bias[j]) / 2
	}
	for i, cost := range d.costs {
		sum -= cost * d.logProbabilities(f, i)[d.truth[i]]
	}
	return sum
}

// logProbabilities returns log P of each outcome at row i, until the next use of odds.
func (d *descent) logProbabilities(f [][]float64, i int) []float64 {
	d.odds[0] = 0
	for j, column := range f {
		d.odds[d.outcome(j)] = column[i]
	}
	estimator.LogSoftmax(d.odds)
	return d.odds
}

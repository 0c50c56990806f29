package linfit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/work"
)

// An interior is a primal-dual interior-point method (Mehrotra, 1992) for every loss and penalty.
//
// A point is optimal when the weights match the multipliers, w = Xᵀa under L2, and each
// piece of a loss has either no multiplier λ or no slack s, by which it falls short of
// the row's maximum. The method relaxes that to λ·s = μ, which makes the conditions
// smooth, and follows their solution by Newton's method as μ falls to 0. Each step first
// predicts how far μ could fall, and then corrects for the curvature that this revealed.
// Newton's method does not see the scales of rows and features, so some tens of steps are usual.
//
// Under L1 a weight is w⁺ − w⁻. These two are multipliers as well, with the slacks 1 ∓ Xᵀa.
type interior struct {
	newton
	system          system
	m               int // pieces in a row
	firstWeightPair int // the pairs (λ, s) of the weights come after those of the pieces

	v, z     []float64 // the point and its scores
	residual []float64 // Xᵀa less the penalty's derivative
	// Each of these has a value for each pair.
	lambda, slack   []float64
	dLambda, dSlack []float64
	goal            []float64 // the target for λ·s after the step
	// And these for each piece.
	level []float64 // the piece less φ′(λ)
	rate  []float64 // the derivative of λ by the piece

	dv, dz, q, f []float64
}

// newInterior starts at the point v and at μ.
func newInterior(ctx context.Context, x *Design, p *Problem, v []float64, mu float64) (*interior, error) {
	t := &interior{newton: newton{Problem: p, x: x, rows: p.weightedRows()}, m: p.pieces(), v: v}
	t.firstWeightPair = len(t.rows) * t.m
	pairs := t.firstWeightPair
	if p.L1 {
		pairs += 2 * x.dim * p.K
	}
	allocate := func(n int, vectors ...*[]float64) {
		for _, v := range vectors {
			*v = make([]float64, n)
		}
	}
	allocate(x.n*p.K, &t.z, &t.a, &t.dz, &t.q, &t.curvature)
	allocate(len(v), &t.residual, &t.dv, &t.f, &t.penalty)
	allocate(pairs, &t.lambda, &t.slack, &t.dLambda, &t.dSlack, &t.goal)
	allocate(t.firstWeightPair, &t.level, &t.rate)
	for j, w := range v[:(pairs-t.firstWeightPair)/2] { // w⁺ − w⁻ = w, and μ/w⁺ + μ/w⁻ = 2
		pair, lesser := t.lambda[t.firstWeightPair+2*j:], (mu+mu*mu/(math.Hypot(mu, w)+math.Abs(w)))/2
		pair[0], pair[1] = lesser+max(w, 0), lesser-min(w, 0)
	}
	if err := x.multiply(ctx, t.z, v); err != nil {
		return nil, err
	}
	err := t.eachRow(ctx, func(i, lo, hi int) {
		if t.evaluatePieces(t.level[lo:hi], i, t.of(t.z, i)); !t.quadratic() {
			t.centralMultipliers(t.lambda[lo:hi], t.level[lo:hi], t.Cost[i], mu)
		}
	})
	for j := t.firstPositive(); j < pairs; j++ {
		t.slack[j] = mu / t.lambda[j]
	}
	return t, err
}

// firstPositive returns the first pair whose λ must be positive.
func (t *interior) firstPositive() int {
	if t.quadratic() {
		return t.firstWeightPair
	}
	return 0
}

// of returns row i's part of a vector that has a value for each score.
func (t *interior) of(scores []float64, i int) []float64 { return scores[i*t.K:][:t.K] }

// eachRow calls f with each row that has a cost, and the range of its pieces.
func (t *interior) eachRow(ctx context.Context, f func(i, lo, hi int)) error {
	return work.Ranges(ctx, len(t.rows), 8192/t.m, func(lo, hi int) error {
		for r := lo; r < hi; r++ {
			f(int(t.rows[r]), r*t.m, (r+1)*t.m)
		}
		return nil
	})
}

// linearise finds the scores, multipliers, residuals and curvatures at the present point.
func (t *interior) linearise(ctx context.Context) error {
	if err := t.x.multiply(ctx, t.z, t.v); err != nil {
		return err
	}
	err := t.eachRow(ctx, func(i, lo, hi int) {
		t.evaluatePieces(t.level[lo:hi], i, t.of(t.z, i))
		for j := lo; j < hi; j++ {
			slope, curvature := t.phi(t.lambda[j], t.Cost[i])
			if t.slack[j] > 0 {
				curvature += t.slack[j] / t.lambda[j]
			}
			t.level[j], t.rate[j] = t.level[j]-slope, 1/curvature
		}
		t.scoreMultipliers(t.of(t.a, i), i, t.lambda[lo:hi])
		t.scoreCurvature(t.of(t.curvature, i), i, t.rate[lo:hi])
	})
	if err != nil {
		return err
	}
	if err := t.x.correlate(ctx, t.residual, t.a); err != nil {
		return err
	}
	for j, w := range t.v[:t.x.dim*t.K] {
		if t.penalty[j] = 1; t.L1 {
			l, s := t.lambda[t.firstWeightPair+2*j:], t.slack[t.firstWeightPair+2*j:]
			w, t.penalty[j] = (s[1]-s[0])/2, 1/(l[0]/s[0]+l[1]/s[1])
		}
		t.residual[j] -= w
	}
	return nil
}

// multiplierStep sets the change in a row's λ for the change dz in its scores, which may be nil.
func (t *interior) multiplierStep(i, lo, hi int, dz []float64) {
	h := t.dLambda[lo:hi]
	for j := range h {
		if h[j] = t.level[lo+j]; t.slack[lo+j] > 0 {
			h[j] += t.goal[lo+j] / t.lambda[lo+j]
		}
	}
	if dz != nil {
		t.addSlopes(h, i, dz)
	}
	if t.Loss != Squared {
		weighDeviations(h, t.rate[lo:hi])
		return
	}
	for j := range h {
		h[j] *= t.rate[lo+j]
	}
}

// direction finds the Newton step towards the goal, and returns how much of it keeps every pair positive.
func (t *interior) direction(ctx context.Context, tolerance float64) (float64, error) {
	err := t.eachRow(ctx, func(i, lo, hi int) {
		t.multiplierStep(i, lo, hi, nil)
		t.scoreMultipliers(t.of(t.q, i), i, t.dLambda[lo:hi])
	})
	if err != nil {
		return 0, err
	}
	// drift returns how far a weight would move if its slacks stayed.
	drift := func(at int) float64 {
		return (t.goal[at]/t.slack[at] - t.lambda[at]) - (t.goal[at+1]/t.slack[at+1] - t.lambda[at+1])
	}
	copy(t.f, t.residual)
	for j, at := 0, t.firstWeightPair; at < len(t.lambda); j, at = j+1, at+2 {
		t.f[j] += drift(at) * t.penalty[j]
	}
	if err := t.system.solve(ctx, t.dv, t.dz, t.q, t.f, tolerance); err != nil {
		return 0, err
	}
	for j, at := 0, t.firstWeightPair; at < len(t.lambda); j, at = j+1, at+2 {
		change := (t.dv[j] - drift(at)) * t.penalty[j]
		t.dSlack[at], t.dSlack[at+1] = -change, change
		for _, p := range [2]int{at, at + 1} {
			t.dLambda[p] = (t.goal[p]-t.lambda[p]*t.dSlack[p])/t.slack[p] - t.lambda[p]
		}
	}
	err = t.eachRow(ctx, func(i, lo, hi int) {
		t.multiplierStep(i, lo, hi, t.of(t.dz, i))
		for j := max(lo, t.firstPositive()); j < hi; j++ {
			t.dSlack[j] = (t.goal[j]-t.slack[j]*t.dLambda[j])/t.lambda[j] - t.slack[j]
		}
	})
	var fall float64
	for j := t.firstPositive(); j < len(t.lambda); j++ {
		fall = max(fall, -t.dLambda[j]/t.lambda[j], -t.dSlack[j]/t.slack[j])
	}
	return 1 / max(1, fall/0.995), err
}

// step takes a step from the point that was last linearised, whose duality gap is given.
// Errors in the step may add a small part of allowed to the gap.
func (t *interior) step(ctx context.Context, gap, allowed float64) error {
	pairs := float64(len(t.lambda) - t.firstPositive())
	sum := floats.Dot(t.lambda, t.slack)
	tolerance := max(sum, allowed) / 1000
	if t.L1 {
		tolerance = sum / pairs / 100
	}
	clear(t.goal)
	length, err := t.direction(ctx, tolerance)
	if err == nil && pairs > 0 {
		var predicted float64
		for j, l := range t.lambda {
			predicted += (l + length*t.dLambda[j]) * (t.slack[j] + length*t.dSlack[j])
		}
		// μ waits for the rest of the gap, since steps from a small μ are short.
		fall := predicted / sum
		mu := max(sum*max(fall*fall*fall, 0.01), min(sum, gap/20)) / pairs
		for j := range t.goal {
			t.goal[j] = mu - min(1, 2*length)*t.dLambda[j]*t.dSlack[j]
		}
		length, err = t.direction(ctx, tolerance)
	}
	floats.AddScaled(t.v, length, t.dv)
	floats.AddScaled(t.lambda, length, t.dLambda)
	floats.AddScaled(t.slack, length, t.dSlack)
	for j := range t.dLambda { // sparse reads the step that was taken
		t.dLambda[j], t.dSlack[j] = length*t.dLambda[j], length*t.dSlack[j]
	}
	return err
}

// sparse returns the point without the weights that are on their way to zero under L1. In the
// last step, both parts of such a weight fell faster than their slacks (El-Bakry, Tapia and Zhang, 1994).
func (t *interior) sparse() []float64 {
	v := slices.Clone(t.v)
	falling := func(p int) bool { return t.dLambda[p]/t.lambda[p] < t.dSlack[p]/t.slack[p] }
	for j, at := 0, t.firstWeightPair; at < len(t.lambda); j, at = j+1, at+2 {
		if falling(at) && falling(at+1) {
			v[j] = 0
		}
	}
	return v
}

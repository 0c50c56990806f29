package crf

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/internal/linear"
	"github.com/marginal/marginal/crf/internal/penalty"
	"github.com/marginal/marginal/internal/lbfgs"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

const (
	fastMemory, fastSteps = 8, 300 // of the first search
	// Later searches remember up to maxMemory steps, as far as those fit in historyValues.
	maxMemory, historyValues = 100, 1 << 20
	// With so many weights the history is the largest part of the memory, and holds fewer steps.
	manyWeights, leastMemory = 1 << 19, 6
	roundSteps               = 1000 // in which a later search must make progress
)

// logLossSolver minimises a risk plus a penalty by L-BFGS, or by OWL-QN under L1, until the duality gap is small.
//
// A fast search with a short memory usually suffices. Once its progress is slow, each gradient also raises a
// lower bound on the minimum, and the gap to that bound decides. If it stays wide, the problem is badly
// conditioned, and a thorough search goes on with a long memory and a block-diagonal preconditioner.
type logLossSolver struct {
	*risk
	penalty.DualBound
	tolerance float64
	limit     int
	advance   func(int)

	params     []float32
	value      float64 // at params
	iterations int
	past       [lbfgs.Period]float64
	slow       bool // the objective has met the tolerance, or rounding has halted it
	last       lossValue

	precondition func(v []float32)   // nil, or multiplies v by an approximate inverse Hessian
	hessian      *linear.BlockJacobi // nil unless the function is [Linear] and the search thorough
	squares      []float64           // as featureSquares gives them, once checking
	checking     bool                // each evaluation adds to the dual bound
	mu           float64             // if not 0, the smoothing of the L1 penalty
	anchor       penalty.Affine      // of refineDual
	share        float64             // if not 0, the loss is blended with the anchor
}

// convex tells whether the objective is known to be convex, and its gradient exact.
func (p *logLossSolver) convex() bool {
	_, linear := baseOf(p.f).(LinearFunction)
	return linear && !p.last.inexact && !slices.ContainsFunc(p.truths, func(t truth) bool { return t.partial })
}

// gapTolerance returns the greatest gap, as a fraction of the objective. The gap overstates the
// distance to the minimum by a factor of 10 to 100, so it is held to the root of the tolerance.
func (p *logLossSolver) gapTolerance() float64 { return max(math.Sqrt(p.tolerance), 1e-4) }

func (p *logLossSolver) proven() bool { return p.Gap(p.value) <= p.gapTolerance()*math.Abs(p.value) }

// minimize runs a fast search until progress is slow, and checks the duality gap. If that
// is too wide, a thorough search goes on.
func (p *logLossSolver) minimize(ctx context.Context) error {
	grace := 2 * lbfgs.Period // steps in which the mean tangent may close the gap
	if _, dual := baseOf(p.f).(*kernelFunction); dual {
		if grace = 1; p.L1 > 0 {
			return fmt.Errorf("crf: %w: an L1 penalty on a potential in dual form", marginal.ErrUnsupported)
		}
	}
	m := lbfgs.Minimizer{Memory: p.memory(fastMemory)}
	if _, linear := baseOf(p.f).(LinearFunction); !linear { // It need not be smooth, so its gradient need not vanish.
		reason, err := p.descend(ctx, m, func() bool { return p.slow })
		if err == nil && !p.slow && p.iterations >= p.limit && reason != lbfgs.Stalled {
			err = fmt.Errorf("crf: %w: the objective is still falling after %d iterations", marginal.ErrNotConverged, p.iterations)
		}
		return err
	}
	p.precondition = linear.Diagonal(preconditioner(p.f, len(p.params)))
	checks := 0
	_, err := p.descend(ctx, m, func() bool {
		if p.slow {
			p.startChecking()
			checks++
		}
		return p.proven() || checks > grace || p.iterations >= fastSteps
	})
	if err == nil && !p.proven() {
		err = p.searchThoroughly(ctx)
	}
	if err == nil && !p.proven() {
		err = fmt.Errorf("crf: %w: after %d iterations the duality gap is %.3g%% of the objective; raise MaxIterations or L2, or standardise the features",
			marginal.ErrNotConverged, p.iterations, 100*p.Gap(p.value)/p.value)
	}
	return err
}

// memory returns the number of steps, up to most, that a search remembers. Under L1 the history
// spans only the weights that move.
func (p *logLossSolver) memory(most int) int {
	if p.L1 == 0 && len(p.params) >= manyWeights {
		return leastMemory
	}
	return min(max(historyValues/max(len(p.params), 1), fastMemory), most)
}

// startChecking makes later evaluations add to the dual bound.
func (p *logLossSolver) startChecking() {
	if !p.checking {
		p.checking, p.squares = true, featureSquares(p.f, len(p.params))
	}
}

// searchThoroughly searches with a long memory until the gap is closed or stops closing. The curvature of
// the loss falls with the loss, so the preconditioner is renewed whenever the objective has halved.
func (p *logLossSolver) searchThoroughly(ctx context.Context) (err error) {
	p.startChecking()
	if f, ok := baseOf(p.f).(*linearFunction); ok {
		if p.hessian, err = linear.NewBlockJacobi(ctx, f.nodes, p.squares); err != nil {
			return err
		}
	}
	m := lbfgs.Minimizer{
		Memory: p.memory(maxMemory),
		Noise:  p.gapTolerance() / 100, Patience: 3 * lbfgs.Period,
	}
	if p.smoothable() && p.iterations < p.limit {
		if err := p.searchSmoothed(ctx, m); err != nil {
			return err
		}
	}
	aim := p.gapTolerance()
	if p.L1 == 0 { // The gap falls with the square of the gradient, so a margin is cheap.
		aim /= 10
	}
	met := func() bool { return p.slow && p.Gap(p.value) <= aim*math.Abs(p.value) }
	for {
		value, gap, end := p.value, p.Gap(p.value), p.iterations+roundSteps
		if err := p.renewPreconditioner(ctx); err != nil {
			return err
		}
		reason, err := p.descend(ctx, m, func() bool { return met() || p.value < value/2 || p.iterations >= end })
		stuck := func() bool { return p.Gap(p.value) >= 0.9*gap && value-p.value <= p.gapTolerance()/100*math.Abs(value) }
		halted := reason == lbfgs.Stalled || stuck()
		if err == nil && halted {
			p.slow = true
			err = p.refineDual(ctx, m)
		}
		if err != nil || met() || halted && p.proven() || p.iterations >= p.limit || stuck() {
			return err
		}
	}
}

// renewPreconditioner fits the preconditioner to the objective as it is now blended and smoothed.
func (p *logLossSolver) renewPreconditioner(ctx context.Context) (err error) {
	if p.hessian == nil {
		return nil
	}
	ridge := func(at int) float64 {
		if w := float64(p.params[at]); p.mu > 0 {
			return 2*p.L2 + p.L1*p.mu/(w*w+p.mu*p.mu)
		}
		return 2*p.L2 + p.L1*p.L1/math.Abs(p.value)
	}
	p.precondition, err = p.hessian.Inverse(ctx, cmp.Or(p.share, 1)*p.curvature(), ridge, p.L1 == 0 || p.mu > 0)
	return err
}

// smoothable tells whether there is an L1 penalty, and smoothing it would let the preconditioner use correlations.
func (p *logLossSolver) smoothable() bool {
	return p.L1 > 0 && p.hessian != nil && p.hessian.Correlated()
}

// smooth sets μ so that it adds at most excess to the objective.
func (p *logLossSolver) smooth(excess float64) { p.mu = excess / (p.L1 * float64(len(p.params))) }

// curvature estimates Σ p·(1−p) of one label over the nodes.
func (p *logLossSolver) curvature() float64 {
	var mass float64
	for g := range p.truths {
		mass += p.truths[g].weight * float64(len(p.truths[g].y))
	}
	return min(max(p.last.value, 0), mass) / float64(p.labels)
}

// searchSmoothed brings params near the minimum under an L1 penalty. OWL-QN stops a weight at zero, which spoils
// a step along correlated features, so it cannot use their blocks. Here |w| gives way to √(w² + μ²), for
// a falling μ, and the search is smooth.
func (p *logLossSolver) searchSmoothed(ctx context.Context, m lbfgs.Minimizer) error {
	limit := p.limit - (p.limit-p.iterations)/8 // leaves some steps for OWL-QN
	// Smoothing adds at most this share of the objective.
	for share, final := 0.3, false; !final; share = max(share/5, p.gapTolerance()/10) {
		start, earlier, excess := p.iterations, math.Inf(1), share*math.Abs(p.value)
		final = share <= p.gapTolerance()/10
		p.smooth(excess)
		if err := p.renewPreconditioner(ctx); err != nil {
			return err
		}
		flat := false
		if _, err := p.descend(ctx, m, func() bool {
			if (p.iterations-start)%lbfgs.Period == 0 {
				flat, earlier = earlier-p.value < excess/100, p.value
			}
			return flat && (!final || p.proven()) || p.iterations >= limit
		}); err != nil {
			return err
		}
	}
	return p.roundToZero(ctx)
}

// roundToZero ends the smoothing, and zeroes the weights that it kept near zero. A large feature can
// matter with such a weight, so those are spared, from the largest down, until the objective holds.
func (p *logLossSolver) roundToZero(ctx context.Context) error {
	mu, curvature := p.mu, p.curvature()
	p.mu, p.slow, p.past = 0, false, [lbfgs.Period]float64{}
	trial, grad := make([]float32, len(p.params)), make([]float32, len(p.params))
	for _, cost := range []float64{math.Inf(1), 1e4, 1e2, 1} {
		for at, v := range p.params {
			trial[at] = v
			if w := math.Abs(float64(v)); w <= 10*mu && curvature*p.squares[at]*w*w <= cost*p.L1*mu {
				trial[at] = 0
			}
		}
		value, err := p.primal(ctx, trial, grad)
		if err != nil || value+p.L1*simd.AbsoluteSum(trial) <= p.value+p.gapTolerance()/2*math.Abs(p.value) {
			copy(p.params, trial)
			return err
		}
	}
	return nil
}

// refineDual improves the dual point where rounding has halted the search. The gap needs a gradient that is
// small beside the penalty, and the rounding of a large feature's can exceed that. So it minimises
//
//	share·loss + (1−share)·mean tangent + penalty,
//
// whose tangents lie below the objective too, and carry only that share of the rounding. It leaves params alone.
func (p *logLossSolver) refineDual(ctx context.Context, m lbfgs.Minimizer) (err error) {
	params, last, useless := slices.Clone(p.params), p.last, false
	// A blend that falls below the bound cannot raise it. It may have no minimum, and its tangents would spoil the mean.
	m.Done = func(at lbfgs.Point) bool {
		useless = at.Value < p.Lower
		return useless || p.proven()
	}
	if p.smoothable() {
		p.smooth(p.gapTolerance() / 10 * math.Abs(p.value))
	}
	for _, share := range []float64{1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6} {
		if err != nil || p.Mean.Slope == nil || p.proven() || p.iterations >= p.limit {
			break
		}
		p.anchor, p.share = penalty.Affine{Intercept: p.Mean.Intercept, Slope: slices.Clone(p.Mean.Slope)}, share
		if err = p.renewPreconditioner(ctx); err != nil {
			break
		}
		if _, err = p.search(ctx, m); useless {
			p.Mean = p.anchor
		}
		copy(p.params, params)
		p.last = last
	}
	p.share, p.mu = 0, 0
	return err
}

// descend is a search that follows the objective, and ends when done says so.
func (p *logLossSolver) descend(ctx context.Context, m lbfgs.Minimizer, done func() bool) (lbfgs.Reason, error) {
	m.Done = func(at lbfgs.Point) bool {
		if p.value = at.Value; at.Iterations > 0 || p.iterations == 0 {
			earlier := &p.past[p.iterations%lbfgs.Period]
			p.slow = p.slow || *earlier != 0 && *earlier-p.value < p.tolerance*math.Abs(p.value)
			*earlier = p.value
		}
		if p.Lower-p.value > p.gapTolerance()/100*math.Abs(p.value) { // The objective is not convex after all.
			p.Lower, p.Mean = 0, penalty.Affine{}
		}
		p.slow = p.slow || at.GradientNorm == 0
		return done()
	}
	return p.search(ctx, m)
}

// search runs the form of L-BFGS that suits the function and the penalty, from params and within the limit.
func (p *logLossSolver) search(ctx context.Context, m lbfgs.Minimizer) (lbfgs.Reason, error) {
	done := m.Done
	m.MaxIterations, m.Done = math.MaxInt, func(at lbfgs.Point) bool {
		if at.Iterations > 0 {
			p.iterations++
			p.advance(1)
		}
		return done(at) || p.iterations >= p.limit
	}
	var result lbfgs.Result
	var err error
	switch f, dual := baseOf(p.f).(*kernelFunction); {
	case dual:
		result, err = p.searchDual(ctx, f, m)
	case p.L1 > 0 && p.mu == 0:
		set := penalty.WorkingSet{Objective: p.primal, L1: float32(p.L1), Params: p.params, Grad: make([]float32, len(p.params))}
		result, err = set.Minimize(ctx, m, p.precondition)
	default:
		if p.precondition != nil {
			m.Precondition = func(_ context.Context, dst, v []float32) error {
				copy(dst, v)
				p.precondition(dst)
				return nil
			}
		}
		result, err = m.Minimize(ctx, p.primal, p.params)
	}
	work.Collect(ctx, product(4*(2*m.Memory+5), len(p.params))) // the minimiser's vectors
	return result.Reason, err
}

// primal is the lbfgs.Func of the risk and the L2 penalty.
func (p *logLossSolver) primal(ctx context.Context, w, grad []float32) (value float64, err error) {
	p.last, err = p.evaluate(ctx, w, grad, p.all)
	if value = p.last.value; p.checking && err == nil {
		if f, ok := p.f.(*linearFunction); ok {
			f.centre(grad)
		}
		rounding := p.last.rounding + value*scoreRounding(w, p.squares)
		if p.share > 0 {
			value, rounding = p.anchor.Blend(p.share, w, grad, value), p.share*rounding
		}
		p.Add(w, grad, value-rounding)
	}
	for i := 0; p.mu > 0 && i < len(w); i++ {
		root := math.Hypot(float64(w[i]), p.mu)
		value, grad[i] = value+p.L1*root, grad[i]+float32(p.L1*float64(w[i])/root)
	}
	if p.L2 == 0 {
		return value, err
	}
	simd.Axpy(float32(2*p.L2), w, grad)
	return value + p.L2*simd.Dot64(w, w), err
}

// searchDual runs L-BFGS over the coefficients α of a function in dual form. The gradient is
// K·c, where c is what Backward gives plus 2·l2·α, and K⁻¹ preconditions it, so that the steps
// are those of the primal form. The check sums K·α in float64, and takes the bound of strong
// convexity, cᵀK·c/4·l2.
func (p *logLossSolver) searchDual(ctx context.Context, f *kernelFunction, m lbfgs.Minimizer) (lbfgs.Result, error) {
	c := make([]float32, len(p.params))
	var scores []float32
	m.Precondition = func(_ context.Context, dst, _ []float32) error {
		copy(dst, c)
		return nil
	}
	return m.Minimize(ctx, func(ctx context.Context, alpha, grad []float32) (value float64, err error) {
		f.precise = p.checking
		p.last, scores, err = p.evaluateAll(ctx, alpha, c, scores)
		if f.precise = false; err != nil {
			return 0, err
		}
		simd.Axpy(float32(2*p.L2), alpha, c)
		value = p.last.value + p.L2*simd.Dot64(alpha, scores)
		if _, err = p.gram(ctx, grad, c); p.checking {
			p.Raise(value - p.last.rounding - math.Abs(simd.Dot64(c, grad))/(4*p.L2))
		}
		return value, err
	}, p.params)
}

// preconditioner returns a diagonal scaling for so many parameters, or nil if none is
// needed. Without it, features with large values make all the others so slow to learn
// that the objective looks flat. Scaling by how often features occur saves no steps.
func preconditioner(f Function, params int) []float32 {
	linear, ok := baseOf(f).(*linearFunction)
	if !ok || linear.nodes.IsBinary() && !linear.perEdge {
		return nil
	}
	scale := slices.Repeat([]float32{1}, params)
	linear.nodes.Damping(scale)
	linear.edges.Damping(scale[linear.nodes.Size():])
	if !slices.ContainsFunc(scale, func(v float32) bool { return v != 1 }) {
		return nil
	}
	return scale
}

// featureSquares returns the mean square of each parameter's feature over the nodes, or nil if f is not [Linear].
func featureSquares(f Function, params int) []float64 {
	linear, ok := baseOf(f).(*linearFunction)
	if !ok {
		return nil
	}
	squares, nodes := slices.Repeat([]float64{1}, params), float64(linear.problem.X.Len())
	linear.nodes.MeanSquares(squares, nodes)
	if linear.perEdge {
		linear.edges.MeanSquares(squares[linear.nodes.Size():], nodes)
	}
	return squares
}

// scoreRounding returns the error of a score that float32 sums from features of the given mean squares.
// It is also the relative error that this leaves in a log loss.
func scoreRounding(w []float32, squares []float64) float64 {
	var sum float64
	for i, square := range squares {
		if v := float64(w[i]); v != 0 {
			sum += square * v * v
		}
	}
	return 0x1p-23 * math.Sqrt(sum)
}

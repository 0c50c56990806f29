package linear

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/lbfgs"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A primal minimises a problem by L-BFGS, in stages. Between two stages it renews
// the preconditioner, and for a loss with corners the multipliers.
type primal struct {
	*objective
	guide    *preconditioner
	baseline float64

	iterations int
	stageEnd   int
	values     []float64 // at each step since the multipliers moved
	value      float64   // the true objective
	verdict    verdict
	softened   bool
	doubtful   bool
	risk       float64
}

// A verdict says what to do at a point.
type verdict int

const (
	proceed verdict = iota
	moveAnchor
	finished
)

func descendPrimal(ctx context.Context, x *design, p *problem, start *solution) (solution, error) {
	l := newSmoothLoss(x, p)
	if start == nil {
		start = &solution{weights: make([]float32, x.dim*p.k), intercepts: p.prior}
	}
	copy(l.anchor, start.multipliers)
	lower := minimise
	if p.penalty == L1 && x.dim > 4*firstSelection && p.twins == nil {
		lower = descendOnSelection
	}
	found, err := lower(ctx, x, l, *start)
	found.converged = found.converged && !found.doubtful
	if err == nil && p.k > 1 {
		found.standardise(p.penalty)
	}
	return found, err
}

// standardise picks one of the optima of competing classes, whose loss ignores what is
// added to all scores. Intercepts get the mean 0. Under L1 a feature's weights are cheapest
// when any median is 0, and the lower one is taken.
func (s *solution) standardise(penalty Penalty) {
	k := len(s.intercepts)
	floats.AddConst(-floats.Sum(s.intercepts)/float64(k), s.intercepts)
	sorted := make([]float32, k)
	for w := s.weights; penalty == L1 && len(w) > 0; w = w[k:] {
		copy(sorted, w)
		slices.Sort(sorted)
		for c, weight := range w[:k] {
			w[c] -= sorted[(k-1)/2]
			s.objective += math.Abs(float64(w[c])) - math.Abs(float64(weight))
		}
	}
}

// variables returns the point of an objective on x that stands for a solution.
func (s solution) variables(x *design) []float32 {
	v := slices.Clip(s.weights)
	for c, b := range s.intercepts {
		v = append(v, float32(b+project(x.mean, s.weights, c, len(s.intercepts))))
	}
	return v
}

func minimise(ctx context.Context, x *design, l *smoothLoss, start solution) (solution, error) {
	s := &primal{objective: newObjective(x, l), baseline: l.baseline(), iterations: start.iterations}
	s.guide = newPreconditioner(ctx, s.objective)
	v, size := start.variables(x), x.dim*l.k
	m := lbfgs.Minimizer{Memory: 20, MaxIterations: math.MaxInt, Done: s.done}
	if len(v) > 50_000 {
		m.Memory = 6
	}
	if l.penalty == L1 {
		m.L1 = slices.Repeat([]float32{1}, len(v))
		clear(m.L1[size:])
	} else if l.k > 1 {
		centreColumns(v, l.k)
	}
	m.Precondition = func(ctx context.Context, dst, g []float32) error { return s.guide.apply(ctx, dst, g, v) }
	evaluate := l.tied(s.evaluate, m.L1)
	reserved := false
	for stalls := 0; s.verdict != finished && stalls < 3; {
		wasFull := s.guide.full()
		s.stageEnd = min(s.iterations+s.guide.renew(), l.maxIterations)
		if s.guide.full() != wasFull {
			s.values = s.values[:0] // slow steps without a Hessian prove nothing
		}
		if s.guide.full() && !reserved {
			reserved = true
			release, err := work.Reserve(ctx, s.guide.bytes())
			if err != nil {
				return solution{}, err
			}
			defer release()
		}
		result, err := m.Minimize(ctx, evaluate, v)
		if errors.Is(err, lbfgs.ErrStart) {
			err = errOverflow
		}
		if err != nil {
			return solution{}, err
		}
		if s.verdict != finished && s.iterations >= l.maxIterations {
			break
		}
		stalled := s.verdict == proceed && s.iterations < s.stageEnd
		if stalled && s.soften() {
			stalls = 0
		} else if stalled { // no step helps, which counts as steps without gain
			if stalls++; stalls > 1 && s.last.drift > 0 {
				s.verdict = moveAnchor
			}
			s.values = append(s.values, slices.Repeat([]float64{result.Value}, len(s.values)+s.window())...)
		}
		if s.verdict == moveAnchor {
			s.moveAnchor()
			stalls = 0
		}
	}
	l.follow(v)
	found := solution{
		weights: v[:size], intercepts: make([]float64, l.k), multipliers: l.multiplier,
		objective: s.value, iterations: s.iterations, converged: s.verdict == finished, doubtful: s.doubtful, risk: s.risk,
	}
	for c := range l.k {
		found.intercepts[c] = float64(v[size+c]) - project(x.mean, found.weights, c, l.k)
	}
	return found, nil
}

// done judges a point, and reports whether the stage is over. The smooth objective is
// nowhere above the true one, so the true error is at most the slack plus the smooth error.
func (s *primal) done(p lbfgs.Point) bool {
	if p.Iterations > 0 {
		s.iterations++
	}
	s.value, s.values = p.Value+s.last.slack, append(s.values, p.Value)
	slack, value := s.last.slack+2*s.loss.reach*p.Value+s.loss.narrowing*s.loss.pull, s.value
	if s.loss.regression {
		// A perfect fit still has the errors of float32, which must not widen the allowance.
		slack = max(0, slack-s.last.erring*s.loss.noise(1e-6, s.loss.narrowing))
		value = max(p.Value, 0) + slack
	}
	allowed, gap := s.loss.allowance(value, s.baseline), s.gap(p)
	if s.guide.exact() && s.iterations > 0 {
		gap = min(gap, 10*math.Abs(p.Decrement))
	}
	caution := 10 * max(1, s.loss.tolerance/1e-3) // a plateau must not pass for a loose tolerance
	s.verdict = proceed
	switch {
	case s.iterations < 2 && p.GradientNorm > 0 && len(s.values) < s.window() && (s.iterations == 0 || !s.guide.exact()):
		// Under a small C even no weights at all are within the tolerance, but they rank nothing.
	case slack+min(gap, caution*s.recentGain(p, max(s.window(), len(s.values)/3))) <= allowed:
		s.verdict, s.doubtful = finished, gap > value && (s.x.extreme || s.loss.wary && s.iterations > 60)
		if slack+gap > allowed && s.fewCurved() {
			s.risk = gap / value
		}
	case slack > allowed/2 && len(s.values) > 1 && min(gap, 10*s.recentGain(p, max(3, len(s.values)/3))) <= min(slack, max(s.last.drift, 1e-7*p.Value)):
		s.verdict = moveAnchor
	}
	return s.verdict != proceed || s.iterations >= s.stageEnd
}

// fewCurved reports whether the last pass found curvature in only a few scores for each variable.
func (s *primal) fewCurved() bool {
	few, count := 3, 0
	if s.x.tailed {
		few = 10
	}
	for _, h := range s.loss.curvature {
		count += int(indicator(h > 0))
	}
	return count/few <= (s.x.dim+1)*s.loss.k
}

// window returns the fewest steps from which to judge progress.
func (s *primal) window() int {
	if s.guide.full() && !s.x.extreme {
		return 10
	}
	return 50
}

// recentGain returns what so many steps have gained, plus what the next one promises.
// It stands in for the gap where bad conditioning keeps that far above the true error,
// or above what float32 can reach.
func (s *primal) recentGain(p lbfgs.Point, steps int) float64 {
	if len(s.values) <= steps {
		return math.Inf(1)
	}
	return math.Abs(s.values[len(s.values)-1-steps]-p.Value) + math.Abs(p.Decrement)
}

// gap returns the duality gap of the smooth objective, at the multipliers that the
// derivatives of the loss give. Those are feasible only if each intercept's derivative
// is zero, so the rest is charged as if the intercept could be wrong by its own size
// and a unit more.
func (s *primal) gap(p lbfgs.Point) (gap float64) {
	size := s.x.dim * s.loss.k
	for c, g := range p.Gradient[size:] {
		gap += math.Abs(float64(g)) * (s.loss.unit + math.Abs(float64(p.X[size+c])))
	}
	w, g := p.X[:size], p.Gradient[:size]
	if s.loss.penalty == L2 {
		return gap + simd.Dot64(g, g)/2
	}
	// The objective bounds the L1 norm of the best weights.
	return gap + simd.Dot64(g, w) + float64(simd.MaxAbs(g))*s.value
}

// centreColumns makes each k values of v sum to zero. Under L2 the best weights of
// competing classes do, since adding a vector to all of them changes no loss.
func centreColumns(v []float32, k int) {
	for ; len(v) > 0; v = v[k:] {
		var sum float32
		for _, value := range v[:k] {
			sum += value
		}
		for c := range k {
			v[c] -= sum / float32(k)
		}
	}
}

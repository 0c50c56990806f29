package linfit

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/lbfgs"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A primal minimises a [smoothLoss] by L-BFGS, or under L1 by OWL-QN, in float32. It runs in
// stages, between which it renews the preconditioner, moves the loss's centre, or checks the gap.
type primal struct {
	*objective
	budget  *budget
	precond *preconditioner

	steps, stageEnd int
	evaluations     int       // in this stage
	values          []float64 // at each step since the centre moved
	value, gap      float64   // estimates for the true objective
	outcome         outcome
}

// An outcome says why a stage ended.
type outcome int

const (
	stalled outcome = iota // rounding hides any further descent
	stageOver
	recentreDue
	checkDue
)

func descendPrimal(ctx context.Context, b *budget, start []float64) error {
	x, l := b.x, newSmoothLoss(b.Problem, firstSmoothing(b.x, b.Problem))
	s := &primal{objective: newObjective(x, l), budget: b}
	s.precond = newPreconditioner(ctx, s.objective)
	v := s.variables(start)
	m := lbfgs.Minimizer{Memory: 20, MaxIterations: math.MaxInt, Done: s.done}
	if len(v) > 50_000 {
		m.Memory = 6
	}
	if l.L1 {
		m.L1 = slices.Repeat([]float32{1}, len(v))
		clear(m.L1[x.dim*l.K:])
	} else if l.K > 1 {
		centreClasses(v, l.K)
	}
	m.Precondition = func(ctx context.Context, dst, g []float32) error { return s.precond.apply(ctx, dst, g, v) }
	reserved := false
	for stalls := 0; stalls < 2 && !b.spent(); {
		s.stageEnd, s.outcome, s.evaluations = s.steps+s.precond.renew(), stalled, 0
		if s.precond.full() {
			b.passes -= s.precond.buildCost
			if !reserved {
				release, err := work.Reserve(ctx, s.precond.bytes())
				if err != nil {
					return err
				}
				defer release()
			}
			reserved = true
		}
		if _, err := m.Minimize(ctx, s.evaluate, v); errors.Is(err, lbfgs.ErrStart) {
			return nil // float32 overflows
		} else if err != nil || b.solved() {
			return err
		}
		switch {
		case s.outcome == recentreDue || s.outcome == stalled && s.last.proximalTerm > b.allowance(s.value)/100:
			s.recentre()
		case s.outcome == stalled:
			stalls++
		case s.outcome == checkDue:
			if err := s.check(ctx, b, v, s.gap); err != nil || b.solved() {
				return err
			}
		}
	}
	return s.check(ctx, b, v, s.gap)
}

// done estimates the gap at a point, and reports whether the stage is over.
func (s *primal) done(p lbfgs.Point) bool {
	b := s.budget
	b.passes, s.evaluations = b.passes-float64(p.Evaluations-s.evaluations), p.Evaluations
	if p.Iterations > 0 {
		s.steps, b.best.Iterations = s.steps+1, b.best.Iterations+1
	}
	inner, smoothingGap := s.estimateGap(p.X, p.Gradient, p.Value), s.last.smoothingGap+2*s.loss.extraMargin*p.Value
	s.value, s.gap, s.values = p.Value+s.last.smoothingGap, inner+smoothingGap-s.last.proximalTerm, append(s.values, p.Value)
	// Under a small cost even no weights at all are within the tolerance, but they rank nothing.
	early := s.steps < 2 && p.GradientNorm > 0
	switch {
	case !early && b.due(s.gap, s.value):
		s.outcome = checkDue
	case smoothingGap > b.allowance(s.value)/2 && len(s.values) > 1 && min(inner, s.recentGain(p)) <= min(smoothingGap, max(s.last.proximalTerm, 1e-7*p.Value)):
		s.outcome = recentreDue
	case s.steps >= s.stageEnd || b.spent():
		s.outcome = stageOver
	}
	return s.outcome != stalled
}

// estimateGap returns the duality gap of the smooth objective at the derivatives of the last pass, as
// if the intercepts were right. Under L1 the gradient g is the subgradient of least norm.
func (o *objective) estimateGap(v, g []float32, value float64) float64 {
	size := o.x.dim * o.loss.K
	w, g := v[:size], g[:size]
	if !o.loss.L1 {
		return simd.Dot64(g, g) / 2
	}
	excess := float64(simd.MaxAbs(g))
	excess /= 1 + excess // the share by which the multipliers must shrink
	return (1-excess)*simd.Dot64(g, w) + excess*simd.AbsoluteSum(w) + excess*excess*value
}

// check has the variables v checked, with the derivatives of the last pass as multipliers.
func (o *objective) check(ctx context.Context, b *budget, v []float32, estimate float64) error {
	a := make([]float64, len(o.loss.slope))
	for i, slope := range o.loss.slope {
		a[i] = -float64(slope)
	}
	return b.check(ctx, o.point(v), a, estimate)
}

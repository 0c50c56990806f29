package penalty

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/lbfgs"
	"github.com/marginal/marginal/internal/simd"
)

// A WorkingSet minimises under an L1 penalty over just the weights that can move. One
// that is zero, and whose gradient is within the penalty, has no part in a step or in the
// history of OWL-QN. So a weight gets one of the solver's variables only once its gradient
// exceeds the penalty, and the steps are those over all weights until variables run out.
type WorkingSet struct {
	Objective    lbfgs.Func
	L1           float32
	Params, Grad []float32
	members      []int // the weight of each variable that is in use
	full         bool  // some weight found no variable
}

// Minimize is m.Minimize, with a preconditioner of all the weights unless that is nil.
func (s *WorkingSet) Minimize(ctx context.Context, m lbfgs.Minimizer, precondition func(v []float32)) (total lbfgs.Result, err error) {
	limit, done := m.MaxIterations, m.Done
	m.Done = func(p lbfgs.Point) bool { return done(p) || s.full && p.Iterations > 0 }
	if precondition != nil {
		whole := make([]float32, len(s.Params))
		m.Precondition = func(_ context.Context, dst, v []float32) error {
			clear(whole)
			for i, at := range s.members {
				whole[at] = v[i]
			}
			precondition(whole)
			clear(dst)
			for i, at := range s.members {
				dst[i] = whole[at]
			}
			return nil
		}
	}
	for {
		x, err := s.choose(ctx)
		if err != nil {
			return total, err
		}
		m.L1, m.MaxIterations = slices.Repeat([]float32{s.L1}, len(x)), limit-total.Iterations
		result, err := m.Minimize(ctx, s.evaluate, x)
		s.spread(x)
		result.Iterations += total.Iterations
		if s.full && result.Iterations >= limit {
			result.Reason = lbfgs.Exhausted
		}
		stuck := result.Iterations == total.Iterations
		if total = result; err != nil || !s.full || stuck || result.Reason == lbfgs.Exhausted {
			return total, err
		}
	}
}

// choose starts the set afresh, and returns its variables, with some to spare.
func (s *WorkingSet) choose(ctx context.Context) ([]float32, error) {
	if _, err := s.Objective(ctx, s.Params, s.Grad); err != nil {
		return nil, err
	}
	s.members, s.full = s.members[:0], false
	for at, w := range s.Params {
		if w != 0 || s.moves(s.Grad[at]) {
			s.members = append(s.members, at)
		}
	}
	x := make([]float32, min(len(s.members)*3/2+256, len(s.Params)))
	for i, at := range s.members {
		x[i] = s.Params[at]
	}
	return x, nil
}

func (s *WorkingSet) moves(gradient float32) bool { return math.Abs(float64(gradient)) > float64(s.L1) }

func (s *WorkingSet) spread(x []float32) {
	for i, at := range s.members {
		s.Params[at] = x[i]
	}
}

func (s *WorkingSet) evaluate(ctx context.Context, x, grad []float32) (float64, error) {
	s.spread(x)
	value, err := s.Objective(ctx, s.Params, s.Grad)
	for i, at := range s.members {
		grad[i], s.Grad[at] = s.Grad[at], 0
	}
	clear(grad[len(s.members):])
	const run = 256
	for lo := 0; lo < len(s.Grad); lo += run {
		part := s.Grad[lo:min(lo+run, len(s.Grad))]
		if !s.moves(simd.MaxAbs(part)) {
			continue
		}
		for i, g := range part {
			switch {
			case !s.moves(g):
			case len(s.members) == len(x):
				s.full = true
				return value, err
			default:
				grad[len(s.members)], s.members = g, append(s.members, lo+i)
			}
		}
	}
	return value, err
}

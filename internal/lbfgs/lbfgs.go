// Package lbfgs minimises a smooth function of float32 variables, with an
// optional L1 penalty, by the limited-memory BFGS method (Nocedal, 1980).
//
// The method steps along −H·g, where g is the gradient and H estimates the inverse Hessian from
// the last few steps and the changes that they made in g. A line search sets the length of the step.
//
// The two-loop recursion runs on inner products rather than on vectors (Byrd,
// Nocedal and Schnabel, 1994), so an iteration reads the history twice, a block
// at a time and in parallel. Blocks are summed in float64 in a fixed order, so the
// bits do not depend on the number of workers. An iteration allocates nothing but
// the goroutines of long vectors.
//
// The L1 penalty follows OWL-QN (Andrew and Gao, 2007), with two changes that save
// iterations: only a variable at zero must move against its gradient, and curvature
// is measured on the variables that move.
package lbfgs

import (
	"cmp"
	"context"
	"errors"
	"math"
)

// ErrStart means that the function or its gradient is not finite at the start.
var ErrStart = errors.New("the objective is not finite at the starting point")

// A Func returns the smooth part of the objective at x and overwrites grad with
// its gradient. It may return +Inf or NaN where a step has gone too far. It must
// not write to x.
type Func func(ctx context.Context, x, grad []float32) (float64, error)

// A Minimizer holds settings, and buffers that later calls reuse: about
// 2·Memory+5 vectors. It serves one call at a time.
type Minimizer struct {
	// Memory is the number of steps remembered. The default is 10.
	Memory int
	// MaxIterations caps the steps taken. The default is 10,000.
	MaxIterations int
	// Tolerance, if positive, ends the search once the last [Period] steps have
	// together lowered the objective by less than this fraction of it.
	Tolerance float64
	// Noise is the relative error of the objective. Where a step changes it by less, the
	// slope judges the step. The default is 1e-6, for a sum of float32 terms.
	Noise float64
	// Patience is the number of steps without a new least value after which the search
	// has [Stalled]. The default is [Period].
	Patience int
	// Done, if not nil, ends the search by returning true. It sees the start and
	// every accepted point, each of which is where the Func was last called.
	Done func(Point) bool
	// L1, if not nil, adds Σ L1[i]·|x[i]| to the objective. A zero leaves its
	// variable unpenalised.
	L1 []float32
	// Precondition, if not nil, sets dst to P·v for a fixed positive definite P near
	// the inverse Hessian. Without L1 it is called once for each accepted point, and
	// v is the gradient that the Func last gave.
	Precondition func(ctx context.Context, dst, v []float32) error

	search search
}

// Period is the number of steps over which [Minimizer.Tolerance] is measured.
const Period = 10

// A Point is a state of the search. Its slices are valid until the search goes on.
type Point struct {
	Iterations  int
	Evaluations int
	Value       float64 // with the L1 penalty
	X           []float32
	// Gradient is the subgradient of least norm, and GradientNorm is that norm.
	// If the objective is μ-strongly convex, Value is within GradientNorm²/2μ of the least.
	Gradient     []float32
	GradientNorm float64
	// Decrement is what the quadratic model expects the next step to gain.
	Decrement float64
}

// A Result says where a search ended and why.
type Result struct {
	Iterations   int
	Evaluations  int
	Value        float64 // with the L1 penalty
	GradientNorm float64
	Reason       Reason
}

// A Reason says why a search ended.
type Reason int

// The reasons. Only an error leaves the zero value.
const (
	Converged Reason = iota + 1 // Done or Tolerance was met, or the gradient is zero
	Stalled                     // rounding hides any further descent
	Exhausted                   // MaxIterations were taken
)

func (r Reason) String() string {
	return [...]string{"interrupted", "converged", "stalled by rounding", "out of iterations"}[r]
}

// Minimize moves x, which is the starting point, to a minimum of f. After an error,
// which is [ErrStart] or that of ctx or a callback, x is the last accepted point.
// It panics if L1 is of another length than x.
func (m *Minimizer) Minimize(ctx context.Context, f Func, x []float32) (Result, error) {
	if m.L1 != nil && len(m.L1) != len(x) {
		panic("lbfgs: L1 and x differ in length")
	}
	s := &m.search
	s.reset(m, f, x)
	reason, err := m.descend(ctx)
	copy(x, s.x)
	return Result{s.iterations, s.evaluations, s.value, s.norm, reason}, err
}

func (m *Minimizer) descend(ctx context.Context) (Reason, error) {
	s := &m.search
	if err := s.start(ctx); err != nil {
		return 0, err
	}
	var past [Period]float64
	least, idle := math.Inf(1), 0
	for {
		if err := s.aim(ctx); err != nil {
			return 0, err
		}
		if idle++; s.value < least {
			least, idle = s.value, 0
		}
		earlier := &past[s.iterations%Period]
		flat := m.Tolerance > 0 && s.iterations >= Period && *earlier-s.value < m.Tolerance*math.Abs(s.value)
		*earlier = s.value
		switch {
		case m.Done != nil && m.Done(s.point()), flat, s.norm == 0:
			return Converged, nil
		case idle >= cmp.Or(m.Patience, Period):
			return Stalled, nil
		case s.iterations >= cmp.Or(m.MaxIterations, 10_000):
			return Exhausted, nil
		}
		moved, err := s.searchLine(ctx)
		if err == nil && !moved && s.history.count > 0 {
			s.history.forget()
			if err = s.aim(ctx); err == nil {
				moved, err = s.searchLine(ctx)
			}
		}
		if err != nil {
			return 0, err
		}
		if !moved {
			return Stalled, nil
		}
		s.iterations++
		if err := s.accept(ctx); err != nil {
			return 0, err
		}
	}
}

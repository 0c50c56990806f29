package smo

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/linalg"
	"github.com/marginal/marginal/internal/simd"
)

// lowRank reports whether the active-set method can take the problem.
func (s *Solver) lowRank() bool { return s.Rank > 0 && s.Rank <= simd.ActiveSetRank }

// A freeVariable is one that the active-set method moves. Under an ε it keeps to one side of 0.
type freeVariable struct {
	index              int
	beta, lower, upper float64
	slope              float64   // the negative gradient
	k                  []float64 // against the earlier ones of its face, and itself
}

// A face is the free variables, which span a face of the feasible box.
type face []freeVariable

// activeSet is [Solver.runSMO] by a primal active-set method in float64.
// Each step adds the pair that violates optimality most to the free variables, and takes
// Newton steps on them all. Unlike those of SMO, the steps do not grow in number with the
// condition of K, and at most Rank + 1 variables stay free.
func (s *Solver) activeSet(ctx context.Context, r *Result, tolerance float64, maxIterations int) error {
	var f face
	var hessian linalg.Symmetric
	for range 100 + 10*len(s.Beta) {
		up, down := s.worstPair()
		at := s.status(s.g[up]+s.rise[up], s.g[down]-s.fall[down])
		if !(at.violation > max(tolerance, 0x1p-52*at.magnitude)) || r.Iterations >= maxIterations {
			break
		}
		for len(f) > s.Rank+1 {
			f = f.without(0)
		}
		f = s.admit(s.admit(f, up, true), down, false)
		for a := range f {
			m := &f[a]
			if m.slope = s.g[m.index] - s.Epsilon; m.upper == 0 {
				m.slope = s.g[m.index] + s.Epsilon
			}
		}
		var ended face
		f, ended = f.minimise(ctx, &hessian)
		ended = append(ended, f...)
		slices.SortFunc(ended, func(a, b freeVariable) int { return a.index - b.index })
		s.moved, s.steps = s.moved[:0], s.steps[:0]
		for _, m := range ended {
			s.move(m.index, m.beta)
		}
		if len(s.moved) == 0 {
			return ctx.Err()
		}
		r.Iterations = min(r.Iterations+len(ended)/2, maxIterations)
		if err := s.Precise.AddRows(ctx, s.g, s.moved, s.steps); err != nil {
			return err
		}
	}
	return nil
}

// worstPair returns the variables at which [Solver.extremes] finds its values.
func (s *Solver) worstPair() (up, down int) {
	for i, g := range s.g {
		if g+s.rise[i] > s.g[up]+s.rise[up] {
			up = i
		}
		if g-s.fall[i] < s.g[down]-s.fall[down] {
			down = i
		}
	}
	return up, down
}

// admit adds variable i to f, unless it is there.
func (s *Solver) admit(f face, i int, rising bool) face {
	if slices.ContainsFunc(f, func(m freeVariable) bool { return m.index == i }) {
		return f
	}
	m := freeVariable{index: i, beta: s.Beta[i], lower: s.Lower[i], upper: s.Upper[i]}
	switch {
	case s.Epsilon == 0:
	case m.beta > 0 || m.beta == 0 && rising:
		m.lower = 0
	default:
		m.upper = 0
	}
	for _, other := range f {
		m.k = append(m.k, s.Precise.At(i, other.index))
	}
	m.k = append(m.k, s.Precise.At(i, i))
	s.diagonal[i] = float32(m.k[len(f)])
	return append(f, m)
}

func (f face) at(a, b int) float64 { return f[max(a, b)].k[min(a, b)] }

func (f face) without(a int) face {
	for b := a + 1; b < len(f); b++ {
		f[b].k = slices.Delete(f[b].k, a, a+1)
	}
	return slices.Delete(f, a, a+1)
}

// minimise takes Newton steps, and drops each variable that cuts one short at its bound.
func (f face) minimise(ctx context.Context, hessian *linalg.Symmetric) (free, dropped face) {
	for len(f) > 1 {
		direction := f.newton(ctx, hessian)
		if direction == nil {
			break
		}
		step, blocker, bound := 1.0, -1, 0.0
		for a, d := range direction {
			end := f[a].upper
			if d < 0 {
				end = f[a].lower
			}
			if room := (end - f[a].beta) / d; d != 0 && room <= step {
				step, blocker, bound = room, a, end
			}
		}
		for a := range f {
			m := &f[a]
			m.beta = min(max(m.beta+step*direction[a], m.lower), m.upper)
			for b, d := range direction {
				m.slope -= step * d * f.at(a, b)
			}
		}
		if blocker < 0 {
			break
		}
		f[blocker].beta = bound
		dropped = append(dropped, f[blocker])
		f = f.without(blocker)
	}
	// A variable that is left on its bound has to be admitted afresh.
	for a := len(f) - 1; a >= 0; a-- {
		if f[a].beta == f[a].lower || f[a].beta == f[a].upper {
			dropped = append(dropped, f[a])
			f = f.without(a)
		}
	}
	return f, dropped
}

// newton returns the step to the minimum without bounds, in which variable 0 makes up for
// the others, or nil if ctx is cancelled. A ridge of the size of rounding
// turns a direction without curvature into a long step.
func (f face) newton(ctx context.Context, hessian *linalg.Symmetric) []float64 {
	n, ridge := len(f)-1, 0x1p-200
	for a := range f {
		ridge += 0x1p-50 * f.at(a, a)
	}
	hessian.Reset(n)
	direction := make([]float64, n+1)
	for a := 1; a <= n; a++ {
		direction[a] = f[a].slope - f[0].slope
		row := hessian.Row(a - 1)
		for b := a; b <= n; b++ {
			row[b-1] = f.at(a, b) - f.at(a, 0) - f.at(b, 0) + f.at(0, 0)
		}
		row[a-1] += ridge
	}
	if hessian.Factorise(ctx) != nil {
		return nil
	}
	hessian.Solve(direction[1:])
	direction[0] = -floats.Sum(direction)
	return direction
}

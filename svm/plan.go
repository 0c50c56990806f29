package svm

import (
	"cmp"
	"context"
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/smo"
)

// A formulation turns targets into dual problems. It reads only the given rows,
// which have weight.
type formulation interface {
	plan(data marginal.Dataset, rows []int) (*plan, error)
}

// A plan is the machines of one model, for any C and any kernel.
type plan struct {
	rule     *rule
	labels   []marginal.Label
	segments [][]int // the training rows, grouped as the tasks need them
	tasks    []task

	epsilon float64
	nu      float64 // the sum of β, as a share of the sum of its upper bounds
	spread  float64 // of the targets; 0 means 1, as for a margin
}

// A task is the dual problem of one machine.
type task struct {
	positive, negative int // as in Machine
	segments           []int
	variable           func(row int) variable
}

// A variable is one row's part in a dual problem at C = 1. The zero value takes no part.
type variable struct{ target, lower, upper float64 }

func planEachTag(y marginal.Tags, rows []int, variables func(tag int) func(row int) variable) *plan {
	p := &plan{rule: tagRule, labels: y.Labels, segments: [][]int{rows}}
	for tag := range y.Labels {
		p.tasks = append(p.tasks, task{tag, none, []int{0}, variables(tag)})
	}
	return p
}

func errTarget(y marginal.Target, want string) error {
	if y == nil {
		return fmt.Errorf("%w: there are no targets, want %s", marginal.ErrUnsupported, want)
	}
	return fmt.Errorf("%w: the targets are %T, want %s", marginal.ErrUnsupported, y, want)
}

// A layout is a task laid out on a matrix.
type layout struct {
	*source
	matrix  smo.Matrix
	columns []int // the row of the input at each place of the matrix
	rows    []int // of the input that take part
	places  []int // of those rows in the matrix
}

func (v *view) layout() layout {
	return layout{v.source, v, v.rows, v.rows, array.Range[int](0, len(v.rows))}
}

// At implements [smo.Precise].
func (at layout) At(i, j int) float64 { return at.f.At(at.x, at.columns[i], at.columns[j]) }

// AddRows implements [smo.Precise].
func (at layout) AddRows(ctx context.Context, sum []float64, places []int, factors []float64) error {
	return at.f.AddPrecisely(ctx, [][]float64{sum}, at.x, at.columns, array.Pick(at.columns, places), [][]float64{factors})
}

// roundingShare is the share of a margin by which float32 may move a score unchecked.
const roundingShare = 0.005

// A dual solves one task after another, in the same memory.
type dual struct {
	smo.Solver
	unit    float64 // of the tolerance
	spread  float64 // of the scores
	refined bool    // the last solution needs kernel values in float64
}

// start sets up a task from scratch.
func (d *dual) start(ctx context.Context, p *plan, t task, at layout, c float64) error {
	size := len(at.columns)
	problem := smo.Problem{
		Target: array.Zeros(d.Target, size), Lower: array.Zeros(d.Lower, size), Upper: array.Zeros(d.Upper, size),
		Epsilon: p.epsilon, HighBias: p.nu > 0, Precise: at, Rounding: at.rounding,
	}
	if at.f.IsLinear() {
		problem.Rank = min(len(at.rows), at.x.Dim())
	}
	var room float64
	for a, row := range at.rows {
		v, i := t.variable(row), at.places[a]
		problem.Target[i], room = v.target, room+v.upper
		if v.lower < 0 { // 0·Inf would be NaN
			problem.Lower[i] = c * v.lower
		}
		if v.upper > 0 {
			problem.Upper[i] = c * v.upper
		}
	}
	d.spread = cmp.Or(p.spread, 1)
	d.unit = min(d.spread, 1)
	if left := p.nu * room; left > 0 {
		// Scores shrink with the sum of β. Half of the tolerance is left for raising the bias.
		d.spread, d.unit = left, min(left, 1)/2
		problem.Start = make([]float64, size)
		for i, upper := range problem.Upper {
			problem.Start[i] = min(upper, left)
			left -= problem.Start[i]
		}
	}
	return d.Reset(ctx, at.matrix, problem)
}

// solve goes on to the optimum. The machine's Support lists rows of the input.
func (d *dual) solve(ctx context.Context, l learner, t task, at layout) (Machine, error) {
	tolerance := cmp.Or(l.tolerance, 1e-3)
	r, err := d.Solve(ctx, smo.Goal{
		Violation: tolerance * d.unit, Gap: 10 * tolerance, Rounding: roundingShare * d.spread,
		MaxIterations: cmp.Or(l.maxIterations, max(10_000_000, 100*len(at.rows))),
	})
	d.refined = r.Refined
	m := Machine{
		Positive: t.positive, Negative: t.negative,
		Bias: r.Bias, Objective: r.Objective, Iterations: r.Iterations, Converged: r.Converged,
	}
	for a, i := range at.places {
		if beta := d.Beta[i]; beta != 0 {
			m.Support, m.Coefficients = append(m.Support, at.rows[a]), append(m.Coefficients, beta)
		}
	}
	if d.HighBias && len(m.Support) > 0 {
		m.Bias = at.raisedBias(m)
	}
	if err == nil && !array.Finite(m.Bias, m.Objective) {
		err = fmt.Errorf("%w: the solution overflows; scale the features and the targets", marginal.ErrNotFinite)
	}
	return m, err
}

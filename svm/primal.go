package svm

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/smo"
	"github.com/marginal/marginal/internal/work"
)

// A problem is one classification problem of [Logistic] or [Perceptron], which work in the
// primal. A multiclass problem has a machine for each class, trained jointly. A binary one,
// of two classes or of a tag, has one machine, which is positive for side 1.
type problem struct {
	machines []Machine
	truth    []int // for each row of the view, its machine or its side
	weights  []float64
}

// A primalLearner is a trainer that works on [problem]s in the primal, where the SVMs solve duals.
type primalLearner interface {
	check() error
	// rules returns how a model reads the machines.
	rules() (classes, tags *rule)
	// learn fills in the machines of each problem.
	learn(ctx context.Context, v *view, problems []problem) error
}

// primalStore returns a store whose first segment is all of the plan's rows.
func (p *plan) primalStore(ctx context.Context, src *source, others ...[]int) (*store, error) {
	return newStore(ctx, src, append([][]int{slices.Concat(p.segments...)}, others...))
}

// fitPrimal returns what c learns of the problems that the plan poses, given its primalStore.
func (p *plan) fitPrimal(ctx context.Context, c primalLearner, s *store) (head, error) {
	classes, tags := c.rules()
	v, h := s.view(0), head{rule: tags, labels: p.labels}
	if p.rule == pairRule {
		h.rule = classes
	}
	problems := p.problems(v.rows)
	err := c.learn(ctx, v, problems)
	for _, c := range problems {
		h.machines = append(h.machines, c.machines...)
	}
	return h, err
}

// problems restates a plan of hinge losses, whose segments together are rows.
func (p *plan) problems(rows []int) []problem {
	ofTask := func(t task) problem {
		c := problem{[]Machine{{Positive: t.positive, Negative: t.negative}}, make([]int, len(rows)), make([]float64, len(rows))}
		for i, row := range rows {
			v := t.variable(row)
			if c.weights[i] = v.upper - v.lower; v.target > 0 {
				c.truth[i] = 1
			}
		}
		return c
	}
	if p.rule != pairRule || len(p.tasks) == 1 {
		problems := make([]problem, len(p.tasks))
		for i, t := range p.tasks {
			problems[i] = ofTask(t)
		}
		return problems
	}
	c := problem{weights: ofTask(p.tasks[0]).weights} // A row weighs the same in every pair.
	for class, members := range p.segments {
		if len(members) > 0 {
			c.truth = append(c.truth, slices.Repeat([]int{len(c.machines)}, len(members))...)
			c.machines = append(c.machines, Machine{Positive: class, Negative: none})
		}
	}
	return []problem{c}
}

// table returns a column of zeros for each machine, with one for each row.
func (c *problem) table() [][]float64 {
	n := len(c.truth)
	columns := slices.Collect(slices.Chunk(make([]float64, len(c.machines)*smo.Stride(n)), smo.Stride(n)))
	for j := range columns {
		columns[j] = columns[j][:n]
	}
	return columns
}

// expand gives m the coefficients that are not 0, of the given rows.
func (m *Machine) expand(rows []int, coefficients []float64) {
	for i, beta := range coefficients {
		if beta != 0 {
			m.Support, m.Coefficients = append(m.Support, rows[i]), append(m.Coefficients, beta)
		}
	}
}

// combineEach is [view.combine] for several sums at once, each with its factors.
// Large factors cancel, so the sums need float64.
func (v *view) combineEach(ctx context.Context, sums [][]float64, rows []int, factors [][]float64) error {
	return work.For(ctx, len(v.tiles), func(i int) error {
		return v.visit(ctx, v.tiles[i], rows, func(first int, pieces [][]float32) {
			simd.AxpyRowsEach64(sums, v.starts[i], v.starts[i+1], factors, first, pieces)
		})
	})
}

// fitsMulticlass reports whether the machines are one for each class, or one for two classes.
func fitsMulticlass(h *head) bool {
	if len(h.machines) == 1 {
		return fitsPairs(h)
	}
	last := -1
	for _, m := range h.machines {
		if m.Positive <= last || m.Positive >= len(h.labels) || m.Negative != none {
			return false
		}
		last = m.Positive
	}
	return last >= 0
}

// scoreMulticlass gives each class its machine's value, and two classes −f and f.
func scoreMulticlass(h *head, scores, values, _ []float64) {
	for j := range scores {
		scores[j] = math.Inf(-1)
	}
	for i, f := range values {
		m := &h.machines[i]
		if scores[m.Positive] = f; m.Negative != none {
			scores[m.Negative] = -f
		}
	}
}

package svm

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/smo"
	"github.com/marginal/marginal/internal/work"
)

// A choice is a decision that some machines make together, in [Logistic] and
// [Perceptron]: among three or more classes, with a machine each, or between two
// sides, with one machine that speaks for side 1.
type choice struct {
	machines []Machine
	truth    []int // for each row of the view, its machine or its side
	weights  []float64
}

// A chooser is a trainer that learns choices, where others solve dual problems.
type chooser interface {
	check() error
	// rules returns how a model reads the machines.
	rules() (classes, tags *rule)
	// learn fills in the machines of each choice.
	learn(ctx context.Context, v *view, choices []choice) error
}

// choiceStore returns a store whose first segment is all of the plan's rows.
func (p *plan) choiceStore(ctx context.Context, src *source, others ...[]int) (*store, error) {
	return newStore(ctx, src, append([][]int{slices.Concat(p.segments...)}, others...))
}

// choose returns what c learns of the choices that the plan poses, given its choiceStore.
func (p *plan) choose(ctx context.Context, c chooser, s *store) (head, error) {
	classes, tags := c.rules()
	v, h := s.view(0), head{rule: tags, labels: p.labels}
	if p.rule == pairRule {
		h.rule = classes
	}
	choices := p.choices(v.rows)
	err := c.learn(ctx, v, choices)
	for _, c := range choices {
		h.machines = append(h.machines, c.machines...)
	}
	return h, err
}

// choices restates a plan of hinge losses, whose segments together are rows.
func (p *plan) choices(rows []int) []choice {
	ofTask := func(t task) choice {
		c := choice{[]Machine{{Positive: t.positive, Negative: t.negative}}, make([]int, len(rows)), make([]float64, len(rows))}
		for i, row := range rows {
			v := t.variable(row)
			if c.weights[i] = v.upper - v.lower; v.target > 0 {
				c.truth[i] = 1
			}
		}
		return c
	}
	if p.rule != pairRule || len(p.tasks) == 1 {
		choices := make([]choice, len(p.tasks))
		for i, t := range p.tasks {
			choices[i] = ofTask(t)
		}
		return choices
	}
	c := choice{weights: ofTask(p.tasks[0]).weights} // A row weighs the same in every pair.
	for class, members := range p.segments {
		if len(members) > 0 {
			c.truth = append(c.truth, slices.Repeat([]int{len(c.machines)}, len(members))...)
			c.machines = append(c.machines, Machine{Positive: class, Negative: none})
		}
	}
	return []choice{c}
}

// table returns a column of zeros for each machine, with one for each row.
func (c *choice) table() [][]float64 {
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
// Large factors cancel, so the sums need float64. Passes that alternate in direction
// start with the tiles that are still cached.
func (v *view) combineEach(ctx context.Context, sums [][]float64, rows []int, factors [][]float64, backwards bool) error {
	return work.For(ctx, len(v.tiles), func(i int) error {
		if backwards {
			i = len(v.tiles) - 1 - i
		}
		return v.visit(ctx, v.tiles[i], rows, func(first int, pieces [][]float32) {
			simd.AxpyRowsEach64(sums, v.starts[i], v.starts[i+1], factors, first, pieces)
		})
	})
}

// fitsChoice reports whether the machines make one choice among classes.
func fitsChoice(h *head) bool {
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

// scoreChoice gives each class its machine's value, and two classes −f and f.
func scoreChoice(h *head, scores, values, _ []float64) {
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

package svm

import (
	"context"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/work"
)

// A regularisation path solves one fold at ascending values of C. The solution at one C is
// feasible for the next, and is its warm start.

// A trial is what one job of a path has found.
type trial struct {
	head             // whose machines lack their support vectors
	values []float64 // of machine 0 on each held-out row, then of machine 1, and so on
}

// A pathSolver solves the tasks of a path at each of its values of C.
type pathSolver struct {
	path
	src      *source
	store    *store // nil if the solver works on the shared matrix itself
	learners []learner
	trials   []trial
}

// runPath reports the jobs of p, unless ctx is cancelled.
func (b *batch) runPath(ctx context.Context, src *source, p path) {
	w := &pathSolver{path: p, src: src}
	for _, j := range p.jobs {
		w.learners = append(w.learners, b.learners[j])
	}
	run := w.solve
	if w.learners[0].primalLearner != nil {
		run = w.fitPrimal
	}
	if run(ctx) != nil {
		if ctx.Err() == nil { // One C may have failed the others, so each tries alone.
			_ = b.runAlone(ctx, []path{p}) // The caller sees a cancellation in ctx.
		}
		return
	}
	for at, j := range p.jobs {
		h := w.trials[at].head
		if err := w.learners[at].shortfall(h); err != nil {
			b.done(j, nil, named(err))
		} else {
			b.done(j, h.predictFrom(w.trials[at].values, len(p.heldOut)), nil)
		}
	}
}

// solve runs the trials of support vector machines.
func (w *pathSolver) solve(ctx context.Context) (err error) {
	for range w.learners {
		h := head{w.rule, w.labels, make([]Machine, len(w.tasks))}
		w.trials = append(w.trials, trial{h, make([]float64, len(w.tasks)*len(w.heldOut))})
	}
	if !w.suitsSharedMatrix() {
		if w.store, err = w.newStore(ctx, w.src, w.heldOut); err != nil {
			return err
		}
	}
	return work.ForWith(ctx, len(w.tasks), func() *dual { return new(dual) }, func(d *dual, t int) error {
		return w.solveTask(ctx, d, t)
	})
}

// fitPrimal runs the trials of primal learners, which share a store.
func (w *pathSolver) fitPrimal(ctx context.Context) error {
	s, err := w.primalStore(ctx, w.src, w.heldOut)
	if err != nil {
		return err
	}
	for _, l := range w.learners {
		h, err := w.plan.fitPrimal(ctx, l.primalLearner, s)
		if err != nil {
			return err
		}
		n := len(w.heldOut)
		values := make([]float64, len(h.machines)*n)
		for j := range h.machines {
			if err := h.machines[j].scoreHeldOut(ctx, values[j*n:][:n], s.view(1), false); err != nil {
				return err
			}
		}
		w.trials = append(w.trials, trial{h, values})
	}
	return nil
}

// scoreHeldOut sets values to those of m on the columns of v, and then frees its support vectors.
func (m *Machine) scoreHeldOut(ctx context.Context, values []float64, v *view, precise bool) (err error) {
	for a := range values {
		values[a] = m.Bias
	}
	if precise {
		err = v.f.AddPrecisely(ctx, [][]float64{values}, v.x, v.rows, m.Support, [][]float64{m.Coefficients})
	} else {
		err = v.combine(ctx, values, m.Support, m.Coefficients)
	}
	m.Support, m.Coefficients = nil, nil
	return err
}

// suitsSharedMatrix reports whether a task has enough of the shared matrix's rows,
// each once, to be solved in place. The other rows are then variables fixed at 0,
// whose gradients give their decision values for nothing.
func (w *pathSolver) suitsSharedMatrix() bool {
	if w.src.shared == nil || !w.src.finished {
		return false
	}
	seen, visits := make([]bool, w.src.x.Len()), 0
	for _, row := range slices.Concat(w.segments...) {
		if seen[row] {
			return false
		}
		seen[row] = true
	}
	for _, t := range w.tasks {
		for _, s := range t.segments {
			visits += len(w.segments[s])
		}
	}
	return visits >= len(w.tasks)*len(seen)/4
}

func (w *pathSolver) layout(t task) layout {
	if w.store != nil {
		return w.store.view(t.segments...).layout()
	}
	var rows []int
	for _, s := range t.segments {
		rows = append(rows, w.segments[s]...)
	}
	return layout{w.src, *w.src.shared, array.Range[int](0, w.src.x.Len()), rows, rows}
}

func (w *pathSolver) solveTask(ctx context.Context, d *dual, index int) error {
	t := w.tasks[index]
	at := w.layout(t)
	for step, l := range w.learners {
		// From far away, or from a failure, a warm start is worse than none.
		if step > 0 && w.trials[step-1].machines[index].Converged && l.c/w.learners[step-1].c <= 1e3 {
			d.Widen(l.c / w.learners[step-1].c)
		} else if err := d.start(ctx, w.plan, t, at, l.c); err != nil {
			return err
		}
		m, err := d.solve(ctx, l, t, at)
		if err != nil {
			return err
		}
		values := w.trials[step].values[index*len(w.heldOut):][:len(w.heldOut)]
		if w.store == nil {
			for a, row := range w.heldOut {
				values[a] = m.Bias + d.Output(row)
			}
			m.Support, m.Coefficients = nil, nil
		} else if err := m.scoreHeldOut(ctx, values, w.store.view(len(w.segments)), d.refined); err != nil {
			return err
		}
		w.trials[step].machines[index] = m
	}
	return nil
}

// predictFrom returns the prediction of n rows, given their values machine by machine.
func (h *head) predictFrom(values []float64, n int) *marginal.Prediction {
	width := h.columns()
	scores, row, spare := make([]float64, n*width), make([]float64, len(h.machines)), make([]float64, width)
	for i := range n {
		for j := range row {
			row[j] = values[j*n+i]
		}
		h.rule.score(h, scores[i*width:][:width], row, spare)
	}
	return h.rule.decide(h.labels, scores)
}

package svm

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
	"github.com/marginal/marginal/kernel"
)

// A learner is the settings of any kernel machine.
type learner struct {
	formulation   formulation
	kernel        kernel.Kernel
	c             float64
	tolerance     float64
	maxIterations int
	primalLearner primalLearner // nil for a support vector machine
}

func (l learner) check() error {
	switch {
	case !(l.c > 0):
		return fmt.Errorf("%w: C is %g, want more than 0", marginal.ErrSetting, l.c)
	case l.tolerance < 0 || !array.Finite(l.tolerance):
		return fmt.Errorf("%w: Tolerance is %g, want a finite number above 0", marginal.ErrSetting, l.tolerance)
	case l.maxIterations < 0:
		return fmt.Errorf("%w: MaxIterations is %d, want more than 0", marginal.ErrSetting, l.maxIterations)
	case l.primalLearner != nil:
		return l.primalLearner.check()
	}
	return nil
}

func (l learner) fit(ctx context.Context, data marginal.Dataset) (*Model, error) {
	if err := l.check(); err != nil {
		return nil, named(err)
	}
	k, src, err := resolve(l.kernel, data)
	if err != nil {
		return nil, named(err)
	}
	p, err := l.formulation.plan(data, withWeight(data, array.Range[int](0, data.Len())))
	if err != nil {
		return nil, named(err)
	}
	h, segments, err := l.learn(ctx, src, p)
	if err != nil {
		return nil, named(err)
	}
	least := fastSums
	if p.nu > 0 { // The bias allows only for the rounding of kernel values.
		least = float64Sums
	}
	m, err := newModel(ctx, k, src.x, segments, h, least)
	if err != nil {
		return nil, named(err)
	}
	if _, ok := l.formulation.(novelty); ok && p.rule == valueRule {
		m.svmType = oneClassType
	}
	return m, named(l.shortfall(m.head))
}

// resolve validates data, and returns the absolute kernel and its values on data.
func resolve(settings kernel.Kernel, data marginal.Dataset) (kernel.Kernel, *source, error) {
	k, err := kernel.Resolve(settings, data)
	if err != nil {
		return nil, nil, err
	}
	f := gram.Of(k)
	x, err := f.Rows(data.X)
	return k, newSource(f, x), err
}

// withWeight returns those of rows whose weight is not 0.
func withWeight(data marginal.Dataset, rows []int) []int {
	return slices.DeleteFunc(slices.Clone(rows), func(i int) bool { return data.Weight(i) == 0 })
}

// learn returns the machines of a plan, and segments in whose order they list their rows.
func (l learner) learn(ctx context.Context, src *source, p *plan) (head, [][]int, error) {
	if l.primalLearner == nil {
		machines, err := l.solveAll(ctx, src, p)
		return head{p.rule, p.labels, machines}, p.segments, err
	}
	s, err := p.primalStore(ctx, src)
	if err != nil {
		return head{}, nil, err
	}
	h, err := p.fitPrimal(ctx, l.primalLearner, s)
	return h, [][]int{s.view(0).rows}, err
}

func (l learner) solveAll(ctx context.Context, src *source, p *plan) ([]Machine, error) {
	ctx, advance := marginal.StartTask(ctx, "svm", len(p.tasks))
	s, err := p.newStore(ctx, src)
	if err != nil {
		return nil, err
	}
	machines := make([]Machine, len(p.tasks))
	return machines, work.ForWith(ctx, len(p.tasks), func() *dual { return new(dual) }, func(d *dual, i int) (err error) {
		t := p.tasks[i]
		at := s.view(t.segments...).layout()
		if err := d.start(ctx, p, t, at, l.c); err != nil {
			return err
		}
		if machines[i], err = d.solve(ctx, l, t, at); err == nil {
			advance(1)
		}
		return err
	})
}

// newStore returns the store of the plan's segments, followed by any others.
func (p *plan) newStore(ctx context.Context, src *source, others ...[]int) (*store, error) {
	s, err := newStore(ctx, src, slices.Concat(p.segments, others))
	if err != nil {
		return nil, err
	}
	s.reuseRows = src.shared == nil && len(p.segments) == 1 && (s.expensive && len(p.tasks) >= simd.ReuseExpensiveRowsTags || len(p.tasks) >= simd.ReuseRowsTags)
	return s, nil
}

// shortfall returns the error for the machines that did not converge, if any.
func (l learner) shortfall(h head) error {
	at := slices.IndexFunc(h.machines, func(m Machine) bool { return !m.Converged })
	if at < 0 {
		return nil
	}
	m, which := h.machines[at], "the solver"
	if m.Negative != none {
		which = fmt.Sprintf("the machine for %q against %q", h.labels[m.Positive], h.labels[m.Negative])
	} else if m.Positive != none {
		which = fmt.Sprintf("the machine for %q", h.labels[m.Positive])
	}
	advice := "scale the features, lower C or raise MaxIterations"
	if math.IsInf(l.c, 1) {
		advice = "the rows may allow no hard margin, so set a finite C"
	}
	if _, ok := l.kernel.(kernel.Linear); ok {
		switch l.formulation.(type) {
		case regression:
			advice += "; linear.Regressor takes unscaled features"
		case classification:
			advice += "; linear.Classifier takes unscaled features"
		}
	}
	return fmt.Errorf("%w: %s stopped after %d iterations; %s", marginal.ErrNotConverged, which, m.Iterations, advice)
}

func named(err error) error { return estimator.In("svm", err) }

package linear

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/huge"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A learner is a Classifier or a Regressor.
type learner interface {
	settings() (settings, error)
	plan(s settings, data marginal.Dataset) (plan, error)
}

// settings is what the solvers need to know of a learner.
type settings struct {
	form          form
	penalty       Penalty
	c, tolerance  float64
	maxIterations int
	seed          uint64
}

func (s settings) withDefaults() (settings, error) {
	if s.penalty != L2 && s.penalty != L1 {
		return s, fmt.Errorf("linear: %w: there is no Penalty %d", marginal.ErrSetting, s.penalty)
	}
	err := cmp.Or(checkSize("C", s.c), checkSize("Tolerance", s.tolerance), checkSize("MaxIterations", float64(s.maxIterations)))
	if s.form == mistakes {
		s.maxIterations = cmp.Or(s.maxIterations, 10)
	}
	s.c, s.tolerance, s.maxIterations = cmp.Or(s.c, 1), cmp.Or(s.tolerance, 1e-3), cmp.Or(s.maxIterations, 20_000)
	return s, err
}

func checkSize(name string, v float64) error {
	if !(v >= 0) || math.IsInf(v, 1) {
		return fmt.Errorf("linear: %w: %s is %v; it must be finite and not negative", marginal.ErrSetting, name, v)
	}
	return nil
}

// A plan is the independent problems that make up a model.
type plan struct {
	output   output
	problems int
	pose     func(i int) *problem
}

// A solution is the outcome of a problem, or where to start it.
type solution struct {
	weights    []float32 // feature by feature, one for each of the problem's columns
	intercepts []float64
	// multipliers, if a dual solver found them, are those of a smoothLoss.
	multipliers []float32
	objective   float64
	iterations  int
	converged   bool
	doubtful    bool // it converged on a plateau that an outlier may have made
	// risk is the duality gap over the objective, if it converged on a plateau that few rows shape.
	risk float64
}

func fit(ctx context.Context, l learner, data marginal.Dataset, start marginal.Predictor) (*Model, error) {
	if _, err := l.settings(); err != nil {
		return nil, err
	}
	if err := data.Validate(); err != nil {
		return nil, fmt.Errorf("linear: %w", err)
	}
	earlier, ok := start.(*Model)
	if start != nil && !ok {
		return nil, fmt.Errorf("linear: %w: cannot start from a %T", marginal.ErrUnsupported, start)
	}
	x, data, err := prepare(ctx, data)
	if err != nil {
		return nil, err
	}
	return fitPrepared(ctx, l, x, data, earlier)
}

func fitPrepared(ctx context.Context, l learner, x *design, data marginal.Dataset, start *Model) (*Model, error) {
	s, err := l.settings()
	if err != nil {
		return nil, err
	}
	plan, err := l.plan(s, data)
	if err != nil {
		return nil, err
	}
	m := &Model{labels: slices.Clone(marginal.LabelsOf(data.Y)), dim: x.inputDim, output: plan.output, logistic: s.form == logistic}
	if start != nil && (start.dim != m.dim || !slices.Equal(start.labels, m.labels)) {
		return nil, fmt.Errorf("linear: %w: the starting model has %d features and the labels %v, but the data have %d and %v",
			marginal.ErrShape, start.dim, start.labels, m.dim, m.labels)
	}
	m.intercepts = slices.Repeat([]float64{math.Inf(-1)}, max(len(m.labels), 1))
	m.weights = huge.Make[float32](len(m.intercepts) * m.dim)

	solutions := make([]solution, plan.problems)
	ctx, advance := marginal.StartTask(ctx, "linear", plan.problems)
	each := work.ShareMemory(ctx, plan.problems)
	err = work.For(ctx, plan.problems, func(i int) error {
		p := plan.pose(i)
		found, err := solve(each, x, p, x.startFrom(start, p))
		if err != nil {
			return err
		}
		x.export(m, p, found)
		found.weights, found.multipliers = nil, nil
		solutions[i] = found
		advance(1)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if newtonBytes(x) > float64(work.Memory(ctx)) {
		x.products = nil // only a fit's own share may outlast its reservation
	}
	return m.summarise(solutions, s, x)
}

// summarise notes how the solvers fared, and refuses numbers that overflowed.
func (m *Model) summarise(solutions []solution, s settings, x *design) (*Model, error) {
	short := 0
	for _, found := range solutions {
		m.objective += found.objective
		m.iterations = max(m.iterations, found.iterations)
		if !found.converged {
			short++
		}
	}
	if m.check() != nil {
		return nil, errOverflow
	}
	if m.converged = short == 0; !m.converged {
		remedy := "raise it or MaxIterations, or lower C"
		if len(x.outliers) > 0 {
			remedy = fmt.Sprintf("clip feature %d, a few of whose values dwarf its others", x.feature(x.outliers[0].feature))
		}
		return m, fmt.Errorf("linear: %w: %d of %d problems are short of the Tolerance %g after %d iterations; %s",
			marginal.ErrNotConverged, short, len(solutions), s.tolerance, m.iterations, remedy)
	}
	return m, nil
}

var errOverflow = fmt.Errorf("linear: %w: the features, targets, weights and C together overflow float32; scale them down", marginal.ErrValue)

// solve solves a problem of any kind. The start may be nil.
func solve(ctx context.Context, x *design, p *problem, start *solution) (solution, error) {
	switch {
	case simd.FirstNonFinite(p.cost) >= 0:
		return solution{}, errOverflow
	case p.settled:
		return solution{weights: make([]float32, x.dim*p.k), intercepts: p.prior, objective: p.baseline(), converged: true}, nil
	case p.form == mistakes:
		return averagePerceptron(ctx, x, p)
	case len(x.outliers) > 0 || x.tailed && !p.kinked():
		return solveWithOutliers(ctx, x, p, start)
	}
	return descendAndConfirm(ctx, x, p, start)
}

// descend picks the solver for a problem, and leaves to L-BFGS what that finds too hard.
func descend(ctx context.Context, x *design, p *problem, start *solution) (solution, error) {
	var first method
	switch {
	case dualPatience(x, p) > 0:
		first = descendDual
	case columnPatience(x, p) > 0:
		first = descendColumns
	}
	if first != nil {
		found, err := first(ctx, x, p, start)
		if err != nil || found.converged || found.iterations >= p.maxIterations {
			return found, err
		}
		start = &found
	}
	return descendPrimal(ctx, x, p, start)
}

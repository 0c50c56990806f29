package linear

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/internal/linfit"
	"github.com/marginal/marginal/internal/work"
)

// A learner is a Classifier or a Regressor.
type learner interface {
	settings() (settings, error)
	plan(s settings, data marginal.Dataset) (plan, error)
}

// settings is what a learner's problems have in common.
type settings struct {
	linfit.Settings
	c float64
}

func newSettings(loss linfit.Loss, penalty Penalty, c, tolerance float64, maxIterations int, seed uint64) (settings, error) {
	err := cmp.Or(checkSize("C", c), checkSize("Tolerance", tolerance), checkSize("MaxIterations", float64(maxIterations)))
	if penalty != L2 && penalty != L1 {
		err = fmt.Errorf("linear: %w: there is no Penalty %d", marginal.ErrSetting, penalty)
	}
	if loss == linfit.Mistakes {
		maxIterations = cmp.Or(maxIterations, 10)
	}
	return settings{linfit.Settings{
		Loss: loss, L1: penalty == L1, Tolerance: cmp.Or(tolerance, 1e-3), MaxIterations: cmp.Or(maxIterations, 20_000), Seed: seed,
	}, cmp.Or(c, 1)}, err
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

// A problem is one objective, and its place in a model.
type problem struct {
	linfit.Problem
	columns []int   // of the model, one for each score
	mirror  int     // the column that is the negative of the only one, or −1
	offset  float64 // what was taken off the targets
}

func newProblem(s settings, n int, columns []int) *problem {
	k := len(columns)
	return &problem{columns: columns, mirror: -1, Problem: linfit.Problem{
		Settings: s.Settings, K: k, Cost: make([]float64, n), Target: make([]float64, n), Unit: 1, Prior: make([]float64, k),
	}}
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

// A model is dense however sparse its rows, so their width alone must not exhaust memory.
const (
	maxFeatures = 1 << 28 // in training
	maxWeights  = 1 << 30 // features times labels
)

// prepare returns the design of valid data, and the data without rows of weight 0.
func prepare(ctx context.Context, data marginal.Dataset) (*linfit.Design, marginal.Dataset, error) {
	data.X = marginal.Nodes(data.X)
	if slices.Contains(data.Weights, 0) {
		var kept []int
		for i, weight := range data.Weights {
			if weight > 0 {
				kept = append(kept, i)
			}
		}
		var err error
		if data, err = data.SubsetContext(ctx, kept); err != nil {
			return nil, data, err
		}
	}
	dim, _, err := shapeOf(data.X)
	if err != nil {
		return nil, data, err
	}
	if columns := max(len(marginal.LabelsOf(data.Y)), 1); dim > min(maxFeatures, maxWeights/columns) {
		return nil, data, fmt.Errorf("linear: %w: %d features with %d weights each; the limits are %d features and %d weights in all",
			marginal.ErrTooLarge, dim, columns, maxFeatures, maxWeights)
	}
	x, err := linfit.NewDesign(ctx, data.X)
	return x, data, err
}

// shapeOf returns the numbers of features and of stored values.
func shapeOf(x marginal.Input) (dim, size int, err error) {
	switch x := x.(type) {
	case marginal.Dense:
		return x.Dim, len(x.Data), nil
	case marginal.Sparse:
		if x.Len() > 0 {
			size = x.Offsets[x.Len()] - x.Offsets[0]
		}
		return x.Dim, size, nil
	}
	return 0, 0, fmt.Errorf("linear: %w: rows must be Dense or Sparse, not %T%s", marginal.ErrUnsupported, x, estimator.RowsAdvice(x))
}

func fitPrepared(ctx context.Context, l learner, x *linfit.Design, data marginal.Dataset, start *Model) (*Model, error) {
	s, err := l.settings()
	if err != nil {
		return nil, err
	}
	plan, err := l.plan(s, data)
	if err != nil {
		return nil, err
	}
	m := &Model{labels: slices.Clone(marginal.LabelsOf(data.Y)), output: plan.output, logistic: s.Loss == linfit.Logistic}
	if m.dim, _, err = shapeOf(data.X); err != nil {
		return nil, err
	}
	if start != nil && (start.dim != m.dim || !slices.Equal(start.labels, m.labels)) {
		return nil, fmt.Errorf("linear: %w: the starting model has %d features and the labels %v, but the data have %d and %v",
			marginal.ErrShape, start.dim, start.labels, m.dim, m.labels)
	}
	m.intercepts = slices.Repeat([]float64{math.Inf(-1)}, max(len(m.labels), 1))
	m.weights = make([]float32, len(m.intercepts)*m.dim)

	solutions := make([]linfit.Solution, plan.problems)
	ctx, advance := marginal.StartTask(ctx, "linear", plan.problems)
	each := work.ShareMemory(ctx, plan.problems)
	err = work.For(ctx, plan.problems, func(i int) error {
		p := plan.pose(i)
		if !(slices.Max(p.Cost) <= math.MaxFloat32) || p.Unit > math.MaxFloat32 {
			return errOverflow
		}
		found, err := linfit.Solve(each, x, &p.Problem, p.startFrom(x, start))
		if err != nil {
			return err
		}
		p.export(m, x, found)
		found.Weights = nil
		solutions[i] = found
		advance(1)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return m.summarise(solutions, s)
}

// export writes a solution into the problem's columns of m.
func (p *problem) export(m *Model, x *linfit.Design, found linfit.Solution) {
	for c, column := range p.columns {
		m.intercepts[column] = x.Export(m.column(column), found, c) + p.offset
		if p.mirror >= 0 {
			for j, w := range m.column(column) {
				m.column(p.mirror)[j] -= w
			}
			m.intercepts[p.mirror] = -m.intercepts[column]
		}
	}
}

// startFrom is the reverse of export. It returns nil if m has nothing to offer.
func (p *problem) startFrom(x *linfit.Design, m *Model) *linfit.Solution {
	var weights [][]float32
	var intercepts []float64
	for _, column := range p.columns {
		if m == nil || math.IsInf(m.intercepts[column], 0) {
			return nil
		}
		weights, intercepts = append(weights, m.column(column)), append(intercepts, m.intercepts[column]-p.offset)
	}
	return x.Import(weights, intercepts)
}

// summarise notes how the solvers fared, and refuses numbers that overflowed.
func (m *Model) summarise(solutions []linfit.Solution, s settings) (*Model, error) {
	short, capped := 0, false
	for _, found := range solutions {
		m.objective, m.gap = m.objective+found.Objective, m.gap+(found.Objective-found.Bound)
		m.iterations = max(m.iterations, found.Iterations)
		if !found.Converged {
			short, capped = short+1, capped || found.Capped
		}
	}
	if m.check() != nil {
		return nil, errOverflow
	}
	if m.converged = short == 0; !m.converged {
		remedy := "raise it, lower C, or scale the features"
		if m.iterations >= s.MaxIterations {
			remedy = "raise it or MaxIterations, or lower C"
		}
		if capped {
			remedy += "; or raise marginal.WithMemory, whose cap ruled out a better method"
		}
		return m, fmt.Errorf("linear: %w: after %d iterations the objective %.4g may be %.2g above its minimum, "+
			"and %d of %d problems are short of the Tolerance %g; %s",
			marginal.ErrNotConverged, m.iterations, m.objective, m.gap, short, len(solutions), s.Tolerance, remedy)
	}
	return m, nil
}

var errOverflow = fmt.Errorf("linear: %w: the features, targets, weights and C together overflow float32; scale them down", marginal.ErrValue)

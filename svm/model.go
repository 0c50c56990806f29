package svm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/internal/work"
	"github.com/marginal/marginal/kernel"
)

// A Model is one or more kernel machines over a shared set of support vectors. It
// predicts dense rows, sparse rows or the nodes of a [marginal.Structured] input.
// It is immutable and safe for concurrent use, and can be saved if its kernel can.
type Model struct {
	head
	kernel  kernel.Kernel
	vectors marginal.Input
	rows    []int // the training row of each vector
	groups  []int // where runs of vectors end that serve the same machines
	scorer  *scorer

	svmType string    // in a LIBSVM file, where the rule does not tell it
	odds    sigmoids  // optional
	marks   []float64 // optional: the ascending scores that give a one-class machine probabilities

	anyWidth  bool // rows need not be as wide as the vectors
	precision precision
	exact     []float64 // optional: the values of sparse vectors, before they were rounded
}

// none is the label of a side of a machine that has none.
const none = -1

// A Machine is one decision function of a [Model]:
//
//	f(x) = Σ Coefficients[i]·k(vector Support[i], x) + Bias.
type Machine struct {
	// Positive and Negative index the model's labels: f > 0 speaks for the first, and
	// f < 0 for the second. A tag has no Negative, and a regression has neither;
	// they are then −1.
	Positive, Negative int

	Support      []int // ascending rows of [Model.SupportVectors]
	Coefficients []float64
	Bias         float64

	// Objective is the value that training minimised. For a support vector machine
	// it is that of the dual problem, as LIBSVM reports it.
	Objective  float64
	Iterations int
	Converged  bool
}

// newModel keeps the rows of x that the machines use. Their Support lists rows of
// x, in the order of the segments, and is renumbered.
func newModel(ctx context.Context, k kernel.Kernel, x gram.Rows, segments [][]int, h head, least precision) (*Model, error) {
	h.labels = slices.Clone(h.labels)
	m := &Model{head: h, kernel: k}
	used, place := make([]bool, x.Len()), make([]int, x.Len())
	for _, machine := range h.machines {
		for _, row := range machine.Support {
			used[row] = true
		}
	}
	for _, segment := range segments {
		for _, row := range segment {
			if used[row] {
				place[row], m.rows = len(m.rows), append(m.rows, row)
			}
		}
		m.groups = append(m.groups, len(m.rows))
	}
	for i := range h.machines {
		h.machines[i].Support = array.Pick(place, h.machines[i].Support)
	}
	m.vectors = x.Support(m.rows)
	return m, m.prepareTrained(ctx, least)
}

// Labels returns the label of each score. A regression has none.
func (m *Model) Labels() []marginal.Label { return slices.Clone(m.labels) }

// Kernel returns the kernel, with the absolute settings that training gave it.
func (m *Model) Kernel() kernel.Kernel { return m.kernel }

// SupportVectors returns a copy of the training rows that any machine uses, as a
// [marginal.Dense] or a [marginal.Sparse].
func (m *Model) SupportVectors() marginal.Input {
	return m.vectors.Subset(array.Range[int](0, len(m.rows)))
}

// SupportRows returns the number in the training data of each support vector.
// A model that was trained elsewhere numbers them from 0.
func (m *Model) SupportRows() []int { return slices.Clone(m.rows) }

// Machines returns a copy of the decision functions. Pairs of classes come in the
// order (0, 1), (0, 2), … (1, 2), …, and the later class is the positive one.
func (m *Model) Machines() []Machine {
	machines := slices.Clone(m.machines)
	for i, machine := range machines {
		machines[i].Support, machines[i].Coefficients = slices.Clone(machine.Support), slices.Clone(machine.Coefficients)
	}
	return machines
}

// Converged reports whether every machine reached its tolerance.
func (m *Model) Converged() bool {
	return !slices.ContainsFunc(m.machines, func(machine Machine) bool { return !machine.Converged })
}

// Predict implements [marginal.Predictor].
func (m *Model) Predict(ctx context.Context, x marginal.Input) (*marginal.Prediction, error) {
	if m.hasPairProbabilities() {
		return m.predictCoupled(ctx, x)
	}
	scores, err := m.mapRows(ctx, x, m.columns(), m.rule.score)
	if err != nil {
		return nil, named(err)
	}
	p := m.rule.decide(m.labels, scores)
	if len(m.marks) > 0 {
		p = withProbabilities(p, m.usualness)
	}
	return p, nil
}

// DecisionValues returns f of each of [Model.Machines] for row 0, then for row 1,
// and so on.
func (m *Model) DecisionValues(ctx context.Context, x marginal.Input) ([]float64, error) {
	values, err := m.mapRows(ctx, x, len(m.machines), scoreDirectly)
	return values, named(err)
}

// AppendScores implements [marginal.RowScorer]. It does not allocate if dst has room.
func (m *Model) AppendScores(ctx context.Context, dst []float64, row []float32) ([]float64, error) {
	dense := marginal.Dense{Data: row, Dim: len(row)}
	if err := cmp.Or(m.checkWidth(len(row)), dense.Validate()); err != nil {
		return dst, named(err)
	}
	x, err := m.scorer.f.DenseRows(dense)
	if err != nil {
		return dst, named(err)
	}
	longer := slices.Grow(dst, m.columns())[:len(dst)+m.columns()]
	if err := m.mapRange(ctx, longer[len(dst):], x, 0, 1, m.rule.score); err != nil {
		return dst, named(err)
	}
	return longer, nil
}

// mapRows returns the width numbers that score makes of each row's values.
func (m *Model) mapRows(ctx context.Context, input marginal.Input, width int, score scoring) ([]float64, error) {
	if err := marginal.Validate(input); err != nil {
		return nil, err
	}
	x, err := m.scorer.f.Rows(input)
	if err != nil {
		return nil, err
	}
	if err := m.checkWidth(x.Dim()); err != nil && x.Len() > 0 {
		return nil, err
	}
	out := make([]float64, x.Len()*width)
	height := max(min(2*batchHeight, (1<<16)/max(len(m.machines), 1)), 1)
	if err := work.Ranges(ctx, x.Len(), height, func(lo, hi int) error {
		return m.mapRange(ctx, out[lo*width:hi*width], x, lo, hi, score)
	}); err != nil {
		return nil, err
	}
	return out, nil
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (m *Model) mapRange(ctx context.Context, dst []float64, x gram.Rows, lo, hi int, score scoring) error {
	w, _ := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	if err := m.scorer.evaluate(ctx, w, x, lo, hi); err != nil {
		return err
	}
	n, width := len(m.machines), len(dst)/(hi-lo)
	w.spare = array.Resize(w.spare, width+2*len(m.odds.b)+len(m.labels))
	for i := range hi - lo {
		values := w.values[i*n:][:n]
		if !array.Finite(values...) {
			return fmt.Errorf("%w: a decision value of row %d overflows", marginal.ErrNotFinite, lo+i)
		}
		score(&m.head, dst[i*width:][:width], values, w.spare)
	}
	return nil
}

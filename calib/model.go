package calib

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/marginal/marginal/internal/array"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/work"
)

// A Model is a fitted [Platt], [Isotonic] or [Fusion], or is made from [Parameters]. Its
// scores are the log-odds of its probabilities. It can be saved if the models of its
// learners can.
type Model struct {
	head
	fused bool
}

// A Member is one calibrated learner of a [Model].
type Member struct {
	View string             // the name of its view, if it has one
	Base marginal.Predictor // fitted to all the rows
	// Curves has a [Sigmoid] or a [*Polyline] for each label. Two classes have one:
	// that of the second, on half the lead of its score over that of the first.
	Curves []Curve
	// Weight sums to 1 over a model. A learnt one is no measure of a view's worth:
	// a view that knows nothing answers the prior, which does little harm at any weight.
	Weight float64

	dim int // of its rows, if they were dense
}

// Members returns a member for each view of a fusion, or else the only one.
func (m *Model) Members() []Member {
	members := slices.Clone(m.members)
	for v := range members {
		members[v].Curves = slices.Clone(members[v].Curves)
	}
	return members
}

// Labels returns the label of each score.
func (m *Model) Labels() []marginal.Label { return slices.Clone(m.labels) }

// WithPrior returns the model corrected for another prior, in place of any that it
// has. Nothing is trained again. A nil prior restores the shares of training.
func (m *Model) WithPrior(prior Prior) (*Model, error) {
	if err := prior.check(m.labels, m.classes); err != nil {
		return nil, err
	}
	if len(prior) > 0 && array.Within(m.shares, 0, 0) {
		return nil, fmt.Errorf("calib: %w: a prior needs the Shares of training, which the Parameters lacked", marginal.ErrUnsupported)
	}
	shifted := *m
	shifted.shifts = prior.shifts(m.labels, m.classes, m.shares)
	return &shifted, nil
}

// Predict implements [marginal.Predictor]. A fusion takes the views that it was
// trained on, in their order; a view that has another name is an error. If a learner's
// prediction comes with [marginal.ErrNotConverged], so does the calibrated one.
func (m *Model) Predict(ctx context.Context, x marginal.Input) (*marginal.Prediction, error) {
	sources, err := m.sources(x)
	if err != nil {
		return nil, err
	}
	tables, unconverged := make([][]float64, len(sources)), make([]error, len(sources))
	err = work.For(ctx, len(sources), func(v int) (err error) {
		tables[v], unconverged[v], err = sources[v].score(ctx, m.members[v].Base, m.labels)
		return err
	})
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	p, err := m.predict(ctx, tables)
	return p, cmp.Or(err, cmp.Or(unconverged...))
}

func (m *Model) sources(x marginal.Input) ([]source, error) {
	if m.fused || x == nil { // a learner checks an input that it is given whole
		if err := marginal.Validate(x); err != nil {
			return nil, fmt.Errorf("calib: %w", err)
		}
	}
	sources, err := sourcesOf(marginal.Dataset{X: x}, m.fused)
	if err != nil {
		return nil, err
	}
	if len(sources) != len(m.members) {
		return nil, fmt.Errorf("calib: %w: %d views, want %d; mark an absent view as Missing", marginal.ErrShape, len(sources), len(m.members))
	}
	for v, s := range sources {
		if want := m.members[v].View; s.name != want && s.name != "" && want != "" {
			return nil, fmt.Errorf("calib: %w: view %d is %q, want %q", marginal.ErrShape, v, s.name, want)
		}
	}
	return sources, nil
}

// RowModel returns m as a [marginal.RowScorer]. It reports false unless every
// learner's model is one and, in a fusion, every view was dense.
func (m *Model) RowModel() (*RowModel, bool) {
	rows := &RowModel{Model: m}
	for _, member := range m.members {
		scorer, ok := member.Base.(marginal.RowScorer)
		if !ok || m.fused && member.dim == 0 || !slices.Equal(scorer.Labels(), m.labels) {
			return nil, false
		}
		rows.scorers, rows.dim = append(rows.scorers, scorer), rows.dim+member.dim
	}
	return rows, true
}

// A RowModel is a [Model] that can also score one dense row without allocating.
type RowModel struct {
	*Model
	scorers []marginal.RowScorer
	dim     int       // of all the views together
	buffers sync.Pool // of *[]float64
}

// AppendScores implements [marginal.RowScorer]. The row of a fusion holds the
// features of every view, one view after the other.
func (m *RowModel) AppendScores(ctx context.Context, dst []float64, row []float32) ([]float64, error) {
	if m.fused && len(row) != m.dim {
		return dst, fmt.Errorf("calib: %w: the row has %d features, want the %d of all the views", marginal.ErrShape, len(row), m.dim)
	}
	buffer, ok := m.buffers.Get().(*[]float64)
	if !ok {
		buffer = new([]float64)
	}
	defer m.buffers.Put(buffer)
	scores, width := (*buffer)[:0], len(m.labels)
	for v, scorer := range m.scorers {
		features := row
		if m.fused {
			features, row = row[:m.members[v].dim], row[m.members[v].dim:]
		}
		var err error
		if scores, err = scorer.AppendScores(ctx, scores, features); err != nil {
			return dst, err
		}
	}
	*buffer = scores
	if len(scores) != len(m.scorers)*width || slices.ContainsFunc(scores, func(s float64) bool { return s != s }) {
		return dst, fmt.Errorf("calib: %w: a learner did not give a number for each of %d labels", marginal.ErrValue, width)
	}
	dst = append(dst, scores[:width]...)
	m.combine(dst[len(dst)-width:], scores)
	return dst, nil
}

package feature

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
)

// A Pipeline is a trainer that fits Steps in order, and then Trainer to what they give.
//
// In a search of settings, steps are fitted to the training rows of each fold
// alone. Candidates that begin with equal steps fit those once a fold, and their
// trainers go on to share work as they would without a pipeline.
type Pipeline struct {
	Steps   []marginal.Step
	Trainer marginal.Trainer
}

// Fit trains the pipeline. If a step or the trainer reports
// [marginal.ErrNotConverged], so does Fit, along with the model.
func (p Pipeline) Fit(ctx context.Context, data marginal.Dataset) (*Model, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	steps, x, unconverged := Chain(p.Steps).fit(ctx, data, true)
	if failed(unconverged) {
		return nil, unconverged
	}
	ctx, data.X = cacheSets(ctx, x) // the trainer may pool them in many folds
	predictor, err := p.Trainer.Train(ctx, data)
	switch {
	case failed(err):
		return nil, err
	case predictor == nil:
		return nil, cmp.Or(err, errNoModel(p.Trainer))
	}
	return &Model{steps: steps, predictor: predictor}, cmp.Or(unconverged, err)
}

// Train implements [marginal.Trainer]. The predictor is a [*RowModel] if its parts
// allow, and a [*Model] if not.
func (p Pipeline) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	m, err := p.Fit(ctx, data)
	if m == nil {
		return nil, err
	}
	if rows, ok := m.RowModel(); ok {
		return rows, err
	}
	return m, err
}

func (p Pipeline) check() error {
	if p.Trainer == nil {
		return fmt.Errorf("feature: %w: the pipeline has no Trainer", marginal.ErrSetting)
	}
	return named(Chain(p.Steps).check())
}

// A Model is a fitted [Pipeline], or is made from [Parameters]. It can be saved if all its parts can.
type Model struct {
	steps     Transformers
	predictor marginal.Predictor
}

// Steps returns the fitted steps.
func (m *Model) Steps() Transformers { return slices.Clone(m.steps) }

// Predictor returns the model that follows the steps.
func (m *Model) Predictor() marginal.Predictor { return m.predictor }

// Predict transforms x and scores the result. If a step is a [Pooler], it takes the rows
// in batches, so that only the scores take memory in proportion to their number.
func (m *Model) Predict(ctx context.Context, x marginal.Input) (*marginal.Prediction, error) {
	if rows := m.batchRows(x); rows > 0 && x.Len() > rows {
		return m.predictInBatches(ctx, x, rows)
	}
	return m.predict(ctx, x)
}

func (m *Model) predict(ctx context.Context, x marginal.Input) (*marginal.Prediction, error) {
	x, err := m.steps.Transform(ctx, x)
	if err != nil {
		return nil, err
	}
	return m.predictor.Predict(ctx, x)
}

// RowModel returns m as a [marginal.RowScorer]. It reports false unless every
// step is a [RowTransformer] and the predictor is a RowScorer.
func (m *Model) RowModel() (*RowModel, bool) {
	steps, stepsOK := m.steps.rowSteps()
	scorer, scorerOK := m.predictor.(marginal.RowScorer)
	if !stepsOK || !scorerOK {
		return nil, false
	}
	return &RowModel{Model: m, rowSteps: steps, scorer: scorer}, true
}

// A RowModel is a [Model] that can also score one dense row without allocating.
type RowModel struct {
	*Model
	rowSteps []RowTransformer
	scorer   marginal.RowScorer
	buffers  [2]scratch // the steps write to them in turn
}

// Labels implements [marginal.RowScorer].
func (m *RowModel) Labels() []marginal.Label { return m.scorer.Labels() }

// AppendScores implements [marginal.RowScorer].
func (m *RowModel) AppendScores(ctx context.Context, dst []float64, row []float32) ([]float64, error) {
	buffers := [2]*[]float32{m.buffers[0].get(0), m.buffers[1].get(0)}
	defer m.buffers[0].put(buffers[0])
	defer m.buffers[1].put(buffers[1])
	for i, step := range m.rowSteps {
		buffer := buffers[i%2]
		out, err := step.AppendRow((*buffer)[:0], row)
		if err != nil {
			return dst, err
		}
		*buffer, row = out, out
	}
	return m.scorer.AppendScores(ctx, dst, row)
}

package calib

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
)

// A source is what one learner sees: a view, or the whole input.
type source struct {
	marginal.Dataset
	name    string
	view    int    // -1 for the whole input
	missing []bool // nil if no row is
	graphs  bool   // which cannot be cut, so missing rows stay and have weight 0
}

func sourcesOf(data marginal.Dataset, fused bool) ([]source, error) {
	if !fused {
		return []source{{Dataset: data, view: -1}}, nil
	}
	views, ok := marginal.Nodes(data.X).(marginal.Views)
	if !ok {
		return nil, fmt.Errorf("calib: %w: the input is %T, want marginal.Views", marginal.ErrUnsupported, data.X)
	}
	sources := make([]source, len(views))
	for v, view := range views {
		s := source{Dataset: data, name: view.Name, view: v}
		s.X = view.X
		if slices.Contains(view.Missing, true) {
			s.missing = view.Missing
			_, s.graphs = view.X.(marginal.Structured)
		}
		if s.graphs {
			s.Weights = make([]float64, data.Len())
			for i, missing := range s.missing {
				if !missing {
					s.Weights[i] = data.Weight(i)
				}
			}
		}
		sources[v] = s
	}
	return sources, nil
}

func (s source) has(row int) bool { return s.missing == nil || !s.missing[row] }

// shown returns those of rows that the learner is given.
func (s source) shown(rows []int) []int {
	if s.missing == nil || s.graphs {
		return rows
	}
	return slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return s.missing[row] })
}

// whole returns all that the learner is given.
func (s source) whole(ctx context.Context) (marginal.Dataset, error) {
	if s.missing == nil || s.graphs {
		return s.Dataset, nil
	}
	return s.SubsetContext(ctx, s.shown(array.Range[int](0, s.Len())))
}

// table returns the scores of rows, from a prediction of those that were shown.
// A row that lacks the view scores NaN.
func (s source) table(p *marginal.Prediction, labels []marginal.Label, rows []int) ([]float64, error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	if want := len(s.shown(rows)); p.Len() != want || !slices.Equal(p.Labels, labels) {
		return nil, fmt.Errorf("%w: the learner scored %d rows for the labels %q, want %d for %q", marginal.ErrShape, p.Len(), p.Labels, want, labels)
	}
	if s.missing == nil {
		return p.Scores, nil
	}
	table, next := slices.Repeat([]float64{math.NaN()}, len(rows)*len(labels)), 0
	for i, row := range rows {
		if s.has(row) {
			copy(table[i*len(labels):], p.Row(next))
		}
		if s.has(row) || s.graphs {
			next++
		}
	}
	return table, nil
}

// score returns the table that a model gives to every row, and the
// [marginal.ErrNotConverged] that came with it, if any.
func (s source) score(ctx context.Context, model marginal.Predictor, labels []marginal.Label) (table []float64, unconverged, err error) {
	data, err := s.whole(ctx)
	if err != nil {
		return nil, nil, err
	}
	p, unconverged := model.Predict(ctx, data.X)
	if err := predictionFailure(p, unconverged); err != nil {
		return nil, nil, s.wrap(err)
	}
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	table, err = s.table(p, labels, array.Range[int](0, s.Len()))
	return table, s.wrap(unconverged), s.wrap(err)
}

// wrap names the package and the view in an error that is not nil.
func (s source) wrap(err error) error {
	switch {
	case err == nil:
		return nil
	case s.view < 0:
		return fmt.Errorf("calib: %w", err)
	case s.name != "":
		return fmt.Errorf("calib: view %q: %w", s.name, err)
	}
	return fmt.Errorf("calib: view %d: %w", s.view, err)
}

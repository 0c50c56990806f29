package feature

import (
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
)

// OnView applies a step, or a [Chain] of them, to one of [marginal.Views] and
// passes the others on. Items that lack the view take no part in the fit.
type OnView struct {
	View int // counted from 0
	Step marginal.Step
}

// Fit fits the step to the view. An error that is [marginal.ErrNotConverged] comes
// with a transformer.
func (o OnView) Fit(ctx context.Context, data marginal.Dataset) (*ViewTransformer, error) {
	if o.Step == nil {
		return nil, fmt.Errorf("feature: %w: OnView has no Step", marginal.ErrSetting)
	}
	view, err := trainingView(ctx, data, o.View)
	if err != nil {
		return nil, err
	}
	data.X = view.X
	if data, err = withoutMissing(ctx, data, view.Missing); err != nil {
		return nil, err
	}
	t, err := learn(ctx, o.Step, data)
	if failed(err) {
		return nil, err
	}
	return &ViewTransformer{view: o.View, inner: t}, err
}

// Learn implements [marginal.Step].
func (o OnView) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnt(o.Fit(ctx, data))
}

func withoutMissing(ctx context.Context, data marginal.Dataset, missing []bool) (marginal.Dataset, error) {
	if !slices.Contains(missing, true) {
		return data, nil
	}
	var present []int
	weights := make([]float64, len(missing))
	for i := range missing {
		if !missing[i] {
			present, weights[i] = append(present, i), data.Weight(i)
		}
	}
	if _, ok := data.X.(marginal.Structured); ok { // a graph must not be cut
		data.Weights = weights
		return data, nil
	}
	return data.SubsetContext(ctx, present)
}

// A ViewTransformer is a fitted [OnView].
type ViewTransformer struct {
	view  int
	inner marginal.Transformer
}

// Transformer returns what was fitted to the view.
func (t *ViewTransformer) Transformer() marginal.Transformer { return t.inner }

// Transform returns [marginal.Views] in which one view is replaced. The others
// share their memory with x.
func (t *ViewTransformer) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	return mapNodes(ctx, x, func(x marginal.Input) (marginal.Input, error) {
		views, err := asViews(x, t.view)
		if err != nil {
			return nil, err
		}
		views = slices.Clone(views)
		if views[t.view].X, err = apply(ctx, t.inner, views[t.view].X); err != nil {
			return nil, fmt.Errorf("view %d: %w", t.view, err)
		}
		return views, nil
	})
}

// SelectView replaces [marginal.Views] by one of them, so that the rest of a
// [Pipeline] works on that view alone. An item that lacks the view is
// [marginal.ErrValue]. It learns nothing, so it is its own transformer.
type SelectView struct {
	View int // counted from 0
}

// Fit checks data and returns s.
func (s SelectView) Fit(ctx context.Context, data marginal.Dataset) (SelectView, error) {
	_, err := trainingView(ctx, data, s.View)
	return s, err
}

// Learn implements [marginal.Step].
func (s SelectView) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnt(s.Fit(ctx, data))
}

// Transform returns the rows of the view, which share their memory with x.
func (s SelectView) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	return mapNodes(ctx, x, func(x marginal.Input) (marginal.Input, error) {
		views, err := asViews(x, s.View)
		if err != nil {
			return nil, err
		}
		return views[s.View].X, checkPresent(views, s.View)
	})
}

func checkPresent(views marginal.Views, view int) error {
	if i := slices.Index(views[view].Missing, true); i >= 0 {
		return fmt.Errorf("%w: row %d lacks view %d", marginal.ErrValue, i, view)
	}
	return nil
}

// asViews returns x if it is views, and has the given one.
func asViews(x marginal.Input, view int) (marginal.Views, error) {
	views, ok := x.(marginal.Views)
	switch {
	case !ok:
		return nil, errInput(x, "marginal.Views")
	case view >= len(views):
		return nil, fmt.Errorf("%w: there is no view %d among %d", marginal.ErrShape, view, len(views))
	}
	return views, checkView(view)
}

func checkView(view int) error {
	if view < 0 {
		return fmt.Errorf("%w: View is %d", marginal.ErrSetting, view)
	}
	return nil
}

func trainingView(ctx context.Context, data marginal.Dataset, view int) (marginal.View, error) {
	x, err := trainingRows(ctx, data)
	if err != nil {
		return marginal.View{}, named(err)
	}
	views, err := asViews(x, view)
	if err != nil {
		return marginal.View{}, named(err)
	}
	return views[view], nil
}

package feature

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// MakeViews makes the same rows each of N [marginal.Views]. So a [Pipeline] can describe
// one input, such as images, in several ways and fuse them, and its model takes that input.
// It copies no row. It learns nothing, so it is its own transformer.
type MakeViews struct {
	N int // up to 1,024; 0 means 2
}

func (m MakeViews) check() error {
	if m.N < 0 || m.N > 1<<10 {
		return fmt.Errorf("%w: N is %d, want up to 1024 views", marginal.ErrSetting, m.N)
	}
	return nil
}

// Learn implements [marginal.Step].
func (m MakeViews) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	_, err := trainingRows(ctx, data)
	return learnt(m, named(cmp.Or(err, m.check())))
}

// Transform returns the views.
func (m MakeViews) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	return mapNodes(ctx, x, func(x marginal.Input) (marginal.Input, error) {
		if err := m.check(); err != nil {
			return nil, err
		}
		return slices.Repeat(marginal.Views{{X: x}}, cmp.Or(m.N, 2)), nil
	})
}

// ConcatViews replaces dense [marginal.Views] by their rows side by side (early fusion).
// An item that lacks a view is [marginal.ErrValue]. It learns nothing, so it is its own transformer.
type ConcatViews struct {
	// Weights, if not empty, has a factor for the values of each view.
	Weights []float64
}

func (c ConcatViews) check() error {
	if !array.Within(c.Weights, 0, math.MaxFloat32) {
		return fmt.Errorf("%w: the Weights are %v, want none negative or beyond float32", marginal.ErrSetting, c.Weights)
	}
	return nil
}

// Learn implements [marginal.Step].
func (c ConcatViews) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	x, err := trainingRows(ctx, data)
	if err == nil {
		_, err = c.parts(x)
	}
	return learnt(ConcatViews{Weights: slices.Clone(c.Weights)}, named(err))
}

// Transform returns a [marginal.Dense] that has the features of all the views, in their order.
func (c ConcatViews) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	return mapNodes(ctx, x, func(x marginal.Input) (marginal.Input, error) {
		parts, err := c.parts(x)
		if err != nil {
			return nil, err
		}
		dim, weights := 0, c.Weights
		for _, part := range parts {
			dim += part.Dim
		}
		if len(weights) == 0 {
			weights = slices.Repeat([]float64{1}, len(parts))
		}
		return fillDense(ctx, x.Len(), dim, func(dst marginal.Dense, lo, hi int) {
			for i := lo; i < hi; i++ {
				row := dst.Row(i - lo)
				for v, part := range parts {
					simd.ScaleBy(row[:part.Dim], part.Row(i), weights[v])
					row = row[part.Dim:]
				}
			}
		})
	})
}

// parts returns the rows of each view of x.
func (c ConcatViews) parts(x marginal.Input) ([]marginal.Dense, error) {
	views, err := asViews(x, 0)
	if err := cmp.Or(c.check(), err); err != nil {
		return nil, err
	}
	if len(c.Weights) != 0 && len(c.Weights) != len(views) {
		return nil, fmt.Errorf("%w: %d Weights for %d views", marginal.ErrShape, len(c.Weights), len(views))
	}
	parts := make([]marginal.Dense, len(views))
	for v, view := range views {
		var ok bool
		if parts[v], ok = view.X.(marginal.Dense); !ok {
			return nil, fmt.Errorf("view %d: %w", v, errInput(view.X, "marginal.Dense"))
		}
		if err := checkPresent(views, v); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

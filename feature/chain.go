package feature

import (
	"cmp"
	"context"
	"fmt"

	"github.com/marginal/marginal"
)

// A Chain is one step made of several, each fitted to what those before it give.
type Chain []marginal.Step

// Fit fits the steps in order. An error that is [marginal.ErrNotConverged] comes
// with all the transformers.
func (c Chain) Fit(ctx context.Context, data marginal.Dataset) (Transformers, error) {
	fitted, _, err := c.fit(ctx, data, false)
	return fitted, err
}

// Learn implements [marginal.Step].
func (c Chain) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnt(c.Fit(ctx, data))
}

func (c Chain) check() error {
	for i, step := range c {
		if step == nil {
			return fmt.Errorf("%w: step %d is nil", marginal.ErrSetting, i)
		}
	}
	return nil
}

// fit also returns the transformed rows, if they are wanted.
func (c Chain) fit(ctx context.Context, data marginal.Dataset, wantRows bool) (Transformers, marginal.Input, error) {
	if err := cmp.Or(c.check(), data.Validate()); err != nil {
		return nil, nil, named(err)
	}
	var unconverged error
	fitted := make(Transformers, len(c))
	for i, step := range c {
		ctx := ctx
		ctx, data.X = cacheSets(ctx, data.X) // the step may read them both to learn and to transform
		t, err := learn(ctx, step, data)
		if failed(err) {
			return nil, nil, err
		}
		fitted[i], unconverged = t, cmp.Or(unconverged, err)
		if wantRows || i+1 < len(c) {
			if data.X, err = apply(ctx, t, data.X); err != nil {
				return nil, nil, err
			}
		}
	}
	return fitted, data.X, unconverged
}

// learn is step.Learn, for a step that may be the caller's own.
func learn(ctx context.Context, step marginal.Step, data marginal.Dataset) (marginal.Transformer, error) {
	t, err := step.Learn(ctx, data)
	if t == nil && !failed(err) {
		return nil, errNoModel(step)
	}
	return t, err
}

func errNoModel[T any](settings T) error {
	return fmt.Errorf("feature: %w: %T gave no model", marginal.ErrUnsupported, settings)
}

// apply is t.Transform, for a transformer that may be the caller's own.
func apply(ctx context.Context, t marginal.Transformer, x marginal.Input) (marginal.Input, error) {
	out, err := t.Transform(ctx, x)
	if err != nil {
		return nil, err
	}
	if out == nil || out.Len() != x.Len() {
		return nil, fmt.Errorf("feature: %w: %T did not give one row for each of %d", marginal.ErrShape, t, x.Len())
	}
	return out, nil
}

// Transformers is a fitted [Chain]: a transformer that applies its elements in order.
type Transformers []marginal.Transformer

// Transform passes x through each transformer. Dense rows go through consecutive scalers,
// projections, powers and normalisations a block at a time, so only their last result is held.
func (ts Transformers) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	if x == nil {
		return nil, named(marginal.Validate(x))
	}
	for len(ts) > 0 {
		var err error
		if x, ts, err = ts.advance(ctx, x); err != nil {
			return nil, err
		}
	}
	return x, nil
}

// appendFlat appends ts to flat, with the elements of nested lists in their place.
func (ts Transformers) appendFlat(flat Transformers) Transformers {
	for _, t := range ts {
		if nested, ok := t.(Transformers); ok {
			flat = nested.appendFlat(flat)
		} else {
			flat = append(flat, t)
		}
	}
	return flat
}

// rowSteps returns ts flattened, and reports whether each step takes single rows.
func (ts Transformers) rowSteps() (steps []RowTransformer, ok bool) {
	for _, t := range ts.appendFlat(nil) {
		step, ok := t.(RowTransformer)
		if !ok {
			return nil, false
		}
		steps = append(steps, step)
	}
	return steps, true
}

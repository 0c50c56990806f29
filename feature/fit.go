package feature

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/marginal/marginal"
)

// failed reports whether err comes without a usable model.
func failed(err error) bool { return err != nil && !errors.Is(err, marginal.ErrNotConverged) }

// learnt turns the result of a Fit into that of a Learn.
func learnt[T marginal.Transformer](t T, err error) (marginal.Transformer, error) {
	if failed(err) {
		return nil, err
	}
	return t, err
}

// trainingRows checks data and returns its rows, without any graphs around them.
func trainingRows(ctx context.Context, data marginal.Dataset) (marginal.Input, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := data.Validate(); err != nil {
		return nil, err
	}
	return marginal.Nodes(data.X), nil
}

const maxSparseDim = 1 << 26

// fitEachFeature is fitNumbers for a step that keeps numbers for every feature, used or not.
func fitEachFeature[M any](
	ctx context.Context, data marginal.Dataset, dense func(marginal.Dense) (M, error), sparse func(marginal.Sparse) (M, error),
) (M, error) {
	return fitNumbers(ctx, data, dense, func(x marginal.Sparse) (none M, _ error) {
		if x.Dim > maxSparseDim {
			return none, fmt.Errorf("%w: sparse rows of %d features, and the limit is %d", marginal.ErrTooLarge, x.Dim, maxSparseDim)
		}
		return sparse(x)
	})
}

// fitMoments is fitEachFeature for a step that starts with the moments of the features.
// Those fail on dense rows that are not finite, which saves reading the rows twice.
func fitMoments[M any](
	ctx context.Context, data marginal.Dataset, dense func(marginal.Dense) (M, error), sparse func(marginal.Sparse) (M, error),
) (M, error) {
	x, ok := wholeRows(data.X)
	if !ok || validateRest(data) != nil {
		return fitEachFeature(ctx, data, dense, sparse)
	}
	model, err := dense(x)
	if err != nil && ctx.Err() == nil {
		err = cmp.Or(x.Validate(), err)
	}
	return model, named(err)
}

// fitNumbers checks data and passes its rows to the function for their kind.
func fitNumbers[M any](
	ctx context.Context, data marginal.Dataset, dense func(marginal.Dense) (M, error), sparse func(marginal.Sparse) (M, error),
) (model M, err error) {
	x, err := trainingRows(ctx, data)
	if err == nil {
		model, err = byKind(x, dense, sparse)
	}
	return model, named(err)
}

package feature

import (
	"context"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/work"
)

// validate is [marginal.Validate], on all the workers for sparse rows: checking those takes as long as most steps do.
func validate(ctx context.Context, x marginal.Input) error {
	const taskValues = 1 << 15
	if rows, ok := x.(marginal.Sparse); ok && rows.Len() > 0 {
		n := rows.Len()
		tasks := (rows.Offsets[n] - rows.Offsets[0]) / taskValues // a Slice keeps the Values of all rows
		if tasks > 1 && work.Ranges(ctx, n, n/tasks, func(lo, hi int) error { return rows.Slice(lo, hi).Validate() }) == nil {
			return nil
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return marginal.Validate(x) // which also numbers a bad row as the caller does
}

// featureless stands in for an Input, so that validating a Dataset reads no features.
type featureless struct{ marginal.Input }

// validateRest is [marginal.Dataset.Validate] for all but the features.
func validateRest(data marginal.Dataset) error {
	data.X = featureless{data.X}
	return data.Validate()
}

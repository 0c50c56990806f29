package kernel

import (
	"context"
	"fmt"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/gram"
)

// maxValues bounds a result to 16 GiB.
const maxValues = min(1<<32, math.MaxInt/4)

// Gram returns the matrix of k between the rows of x and those of y: a row for
// each of x and a column for each of y. A nil y means x, which halves the work.
//
// The rows of y are the training rows: a kernel without a Gamma takes it from
// them, so Gram(test, train) matches Gram(train, nil). More than 2³² values are
// [marginal.ErrTooLarge].
func Gram(ctx context.Context, k Kernel, x, y marginal.Input) (marginal.Dense, error) {
	out, err := gramMatrix(ctx, k, x, y)
	if err != nil {
		return marginal.Dense{}, named(err)
	}
	return out, nil
}

func gramMatrix(ctx context.Context, k Kernel, x, y marginal.Input) (marginal.Dense, error) {
	symmetric := y == nil
	if symmetric {
		y = x
	} else if err := marginal.Validate(x); err != nil {
		return marginal.Dense{}, err
	}
	k, training, err := trainingRows(ctx, k, marginal.Dataset{X: y})
	if err != nil {
		return marginal.Dense{}, err
	}
	f := gram.Of(k)
	rows, err := f.Rows(x)
	if err != nil {
		return marginal.Dense{}, err
	}
	out, err := newResult(rows.Len(), training.Len())
	if err != nil {
		return out, err
	}
	if symmetric {
		return out, f.Columns(training, nil).Symmetric(ctx, out.Data, out.Dim)
	}
	return out, f.Columns(training, nil).Matrix(ctx, out.Data, out.Dim, rows, nil)
}

// trainingRows checks data, and returns the absolute kernel and the rows that it reads.
func trainingRows(ctx context.Context, k Kernel, data marginal.Dataset) (Kernel, gram.Rows, error) {
	if err := ctx.Err(); err != nil {
		return nil, gram.Rows{}, err
	}
	k, err := resolve(ctx, k, data)
	if err != nil {
		return nil, gram.Rows{}, err
	}
	x, err := gram.Of(k).Rows(data.X)
	return k, x, err
}

func newResult(rows, dim int) (marginal.Dense, error) {
	if rows > maxValues/dim {
		return marginal.Dense{}, fmt.Errorf("%w: a result of %d × %d values, want at most %d", marginal.ErrTooLarge, rows, dim, int64(maxValues))
	}
	return marginal.Dense{Data: make([]float32, rows*dim), Dim: dim}, nil
}

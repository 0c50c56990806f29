package feature

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A RowTransformer is a transformer that can map one dense row without allocating.
type RowTransformer interface {
	marginal.Transformer
	// AppendRow appends to dst the values that Transform gives to row.
	AppendRow(dst, row []float32) ([]float32, error)
}

func named(err error) error { return estimator.In("feature", err) }

func byKind[R any](x marginal.Input, dense func(marginal.Dense) (R, error), sparse func(marginal.Sparse) (R, error)) (R, error) {
	switch x := x.(type) {
	case marginal.Dense:
		return dense(x)
	case marginal.Sparse:
		return sparse(x)
	}
	var none R
	return none, errInput(x, "marginal.Dense or marginal.Sparse")
}

func errInput(x marginal.Input, want string) error {
	if _, ok := x.(marginal.Mixed); ok {
		want += "; put feature.Impute and feature.OneHot first"
	}
	return fmt.Errorf("%w: the rows are a %T, want %s", marginal.ErrUnsupported, x, want)
}

// mapNodes checks x and replaces its rows, keeping any graphs around them.
func mapNodes(ctx context.Context, x marginal.Input, replace func(marginal.Input) (marginal.Input, error)) (marginal.Input, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := marginal.Validate(x); err != nil {
		return nil, named(err)
	}
	out, err := replace(marginal.Nodes(x))
	if graphs, ok := x.(marginal.Structured); ok && err == nil {
		out, err = graphs.WithNodes(out)
	}
	if err != nil {
		return nil, named(err)
	}
	return out, nil
}

// anyDim stands for the number of features where a transformer takes any.
const anyDim = -1

// A rowMap is the arithmetic of a transformer of numbers. The functions of this
// file wrap it in the checks that all of them need.
type rowMap interface {
	// dims returns the number of features taken and given. Both may be anyDim.
	dims() (in, out int)
	// mapDense sets dst from up to blockRows rows.
	mapDense(dst, x marginal.Dense)
	mapSparse(ctx context.Context, x marginal.Sparse) (marginal.Input, error)
}

const blockRows = 48

func transformNumbers(ctx context.Context, m rowMap, x marginal.Input) (marginal.Input, error) {
	return mapNodes(ctx, x, func(x marginal.Input) (marginal.Input, error) {
		x, err := conform(m, x)
		if err != nil {
			return nil, err
		}
		return byKind(x, func(x marginal.Dense) (marginal.Input, error) {
			return fillDense(ctx, x.Len(), outDim(m, x.Dim), func(dst marginal.Dense, lo, hi int) { m.mapDense(dst, x.Slice(lo, hi)) })
		}, func(x marginal.Sparse) (marginal.Input, error) { return m.mapSparse(ctx, x) })
	})
}

// wholeRows returns x if it is dense rows, at least one and none of them partial.
func wholeRows(x marginal.Input) (marginal.Dense, bool) {
	rows, ok := x.(marginal.Dense)
	return rows, ok && rows.Len() > 0 && rows.Len()*rows.Dim == len(rows.Data)
}

// conform returns x if it has the features that m takes. No rows always do.
func conform(m rowMap, x marginal.Input) (marginal.Input, error) {
	in, _ := m.dims()
	if in == anyDim {
		return x, nil
	}
	return byKind(x, func(x marginal.Dense) (marginal.Input, error) {
		if x.Len() == 0 {
			x.Dim = in
		}
		return x, checkDim(x.Dim, in)
	}, func(x marginal.Sparse) (marginal.Input, error) {
		if x.Len() == 0 {
			x.Dim = in
		}
		return x, checkDim(x.Dim, in)
	})
}

func checkDim(got, want int) error {
	if got != want && want != anyDim {
		return fmt.Errorf("%w: rows have %d features, want %d", marginal.ErrShape, got, want)
	}
	return nil
}

func outDim(m rowMap, in int) int {
	if _, out := m.dims(); out != anyDim {
		return out
	}
	return in
}

// appendRow takes the parts of a rowMap, since boxing one could allocate.
func appendRow(dst, row []float32, in, dim int, mapDense func(dst, x marginal.Dense)) ([]float32, error) {
	x := marginal.Dense{Data: row, Dim: len(row)}
	if err := errors.Join(checkDim(x.Dim, in), x.Validate()); err != nil {
		return dst, named(err)
	}
	if dim == anyDim {
		dim = x.Dim
	}
	longer := slices.Grow(dst, dim)[:len(dst)+dim]
	out := marginal.Dense{Data: longer[len(dst):], Dim: dim}
	mapDense(out, x)
	if j := simd.FirstNonFinite(out.Data); j >= 0 {
		return dst, named(errOverflow(0, j))
	}
	return longer, nil
}

func errOverflow(row, feature int) error {
	return fmt.Errorf("%w: row %d, feature %d of the result overflows float32", marginal.ErrNotFinite, row, feature)
}

// fillDense returns n rows, every value of which fill sets, a block at a time.
func fillDense(ctx context.Context, n, dim int, fill func(dst marginal.Dense, lo, hi int)) (marginal.Dense, error) {
	out := marginal.Dense{Data: make([]float32, n*dim), Dim: dim}
	return out, work.Ranges(ctx, n, blockRows*(n/(64*blockRows)+1), func(from, to int) error {
		for lo := from; lo < to; lo += blockRows {
			if err := ctx.Err(); err != nil {
				return err
			}
			hi := min(lo+blockRows, to)
			block := out.Slice(lo, hi)
			fill(block, lo, hi)
			if at := simd.FirstNonFinite(block.Data); at >= 0 {
				return errOverflow(lo+at/dim, at%dim)
			}
		}
		return nil
	})
}

// mapStored returns a copy of x in which set has replaced the stored values, a block of rows at a time.
func mapStored(ctx context.Context, x marginal.Sparse, set func(dst, x marginal.Sparse)) (marginal.Sparse, error) {
	n := x.Len()
	out := marginal.Sparse{Dim: x.Dim, Offsets: make([]int, n+1)}
	for i := range n {
		out.Offsets[i+1] = x.Offsets[i+1] - x.Offsets[0]
	}
	out.Columns, out.Values = make([]int32, out.Offsets[n]), make([]float32, out.Offsets[n])
	return out, work.Ranges(ctx, n, 4*blockRows, func(lo, hi int) error {
		from, to := out.Offsets[lo], out.Offsets[hi]
		copy(out.Columns[from:to], x.Columns[x.Offsets[lo]:])
		set(out.Slice(lo, hi), x.Slice(lo, hi))
		if k := simd.FirstNonFinite(out.Values[from:to]); k >= 0 {
			after, _ := slices.BinarySearch(out.Offsets, from+k+1)
			return errOverflow(after-1, int(out.Columns[from+k]))
		}
		return nil
	})
}

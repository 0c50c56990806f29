package kernel

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A rowMap wraps the arithmetic of a map in the checks that all of them need.
type rowMap struct {
	f       gram.Func
	in, out int // features
	cost    int // of a row, in multiply-adds
	// fill sets dst from as many rows of x, from lo on.
	fill func(dst marginal.Dense, x gram.Rows, lo int, w *workspace) error
}

type workspace struct {
	gram   gram.Scratch
	values []float32

	sums, factors []float64
	rows          [][]float32
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// floats returns n values to work in.
func (w *workspace) floats(n int) []float32 {
	w.values = slices.Grow(w.values[:0], n)
	return w.values[:n]
}

func (m *rowMap) transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	out, err := m.mapNodes(ctx, x)
	if err != nil {
		return nil, named(err)
	}
	if graphs, ok := x.(marginal.Structured); ok {
		return graphs.WithNodes(out)
	}
	return out, nil
}

func (m *rowMap) mapNodes(ctx context.Context, input marginal.Input) (out marginal.Dense, err error) {
	if err := marginal.Validate(input); err != nil {
		return out, err
	}
	x, err := m.f.Rows(input)
	if err != nil {
		return out, err
	}
	if x.Len() > 0 && x.Dim() != m.in {
		return out, m.errDim(x.Dim())
	}
	if out, err = newResult(x.Len(), m.out); err != nil {
		return out, err
	}
	height := min(max(1<<30/m.cost, 1), 96)
	return out, work.Ranges(ctx, x.Len(), height, func(lo, hi int) error { return m.mapRange(out.Slice(lo, hi), x, lo) })
}

func (m *rowMap) mapRange(dst marginal.Dense, x gram.Rows, lo int) error {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	if err := m.fill(dst, x, lo, w); err != nil {
		return err
	}
	if at := simd.FirstNonFinite(dst.Data); at >= 0 {
		return fmt.Errorf("%w: the components of row %d overflow float32", marginal.ErrNotFinite, lo+at/m.out)
	}
	return nil
}

func (m *rowMap) appendRow(dst, row []float32) ([]float32, error) {
	if len(row) != m.in {
		return dst, named(m.errDim(len(row)))
	}
	dense := marginal.Dense{Data: row, Dim: m.in}
	if err := dense.Validate(); err != nil {
		return dst, named(err)
	}
	x, err := m.f.DenseRows(dense)
	if err != nil {
		return dst, named(err)
	}
	longer := slices.Grow(dst, m.out)[:len(dst)+m.out]
	if err := m.mapRange(marginal.Dense{Data: longer[len(dst):], Dim: m.out}, x, 0); err != nil {
		return dst, named(err)
	}
	return longer, nil
}

func (m *rowMap) errDim(got int) error {
	return fmt.Errorf("%w: rows have %d features, want %d", marginal.ErrShape, got, m.in)
}

func checkComponents(n int) error {
	if n < 0 {
		return fmt.Errorf("%w: Components is %d, want more than 0", marginal.ErrSetting, n)
	}
	return nil
}

// asTransformer keeps a nil map from becoming a Transformer that is not nil.
func asTransformer[M marginal.Transformer](m M, err error) (marginal.Transformer, error) {
	if err != nil {
		return nil, err
	}
	return m, nil
}

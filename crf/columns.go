package crf

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
)

// directColumns is the most columns that are numbered whether or not they occur.
const directColumns = 1 << 20

// columns numbers the features of nodes or of edges.
type columns struct {
	named bool
	names *feature.Vocabulary // nil if there are none
	dim   int                 // of dense or sparse rows
	kept  []int32             // the columns that occur, ascending, where dim is large
}

// numberColumns returns the numbering of x, and x as Dense or Sparse rows under it.
func numberColumns(ctx context.Context, x marginal.Input) (columns, marginal.Input, error) {
	switch x := x.(type) {
	case marginal.Dense:
		return columns{dim: x.Dim}, x, nil
	case marginal.Sparse:
		c := columns{dim: x.Dim}
		if x.Dim <= directColumns {
			return c, x, nil
		}
		// Column 0 is always kept, so that the list is never empty.
		c.kept = slices.Clone(slices.Compact(slices.Sorted(slices.Values(append(slices.Clip(x.Columns), 0)))))
		numbers := make([]int32, len(x.Columns))
		for i, column := range x.Columns {
			numbers[i] = c.ofColumn(column)
		}
		x.Columns, x.Dim = numbers, len(c.kept)
		return c, x, nil
	case feature.Strings:
		names, err := feature.Dictionary{}.Fit(ctx, marginal.Dataset{X: x})
		if errors.Is(err, marginal.ErrEmpty) {
			return columns{named: true}, marginal.Sparse{Offsets: make([]int, x.Len()+1)}, nil
		}
		if err != nil {
			return columns{}, nil, err
		}
		rows, err := names.Transform(ctx, x)
		return columns{named: true, names: names}, rows, err
	}
	return columns{}, nil, fmt.Errorf("crf: %w: features of type %T; want Dense, Sparse or feature.Strings", marginal.ErrUnsupported, x)
}

// count returns the number of features.
func (c *columns) count() int {
	switch {
	case c.names != nil:
		return c.names.Len()
	case c.kept != nil:
		return len(c.kept)
	}
	return c.dim
}

// ofColumn returns the number of a column, or -1.
func (c *columns) ofColumn(column int32) int32 {
	if c.kept == nil {
		return column
	}
	if at, ok := slices.BinarySearch(c.kept, column); ok {
		return int32(at)
	}
	return -1
}

// ofName returns the number of a name, or -1.
func (c *columns) ofName(name string) int32 {
	if c.names != nil {
		if at, ok := c.names.Column(name); ok {
			return int32(at)
		}
	}
	return -1
}

// translate returns the number that other gives to feature f of c, or -1.
func (c *columns) translate(f int, other *columns) int32 {
	switch {
	case c.named != other.named || c.dim != other.dim:
		return -1
	case c.named:
		return other.ofName(c.names.Name(f))
	case c.kept != nil:
		return other.ofColumn(c.kept[f])
	}
	return other.ofColumn(int32(f))
}

// check refuses features of another type or dimension than in training.
func (c *columns) check(x marginal.Input) error {
	dim, named, known := 0, false, true
	switch x := x.(type) {
	case marginal.Dense:
		dim = x.Dim
	case marginal.Sparse:
		dim = x.Dim
	case feature.Strings:
		named = true
	default:
		known = false
	}
	switch {
	case c.named && !named:
		return fmt.Errorf("%w: features of type %T, and the model was trained on feature.Strings", marginal.ErrUnsupported, x)
	case !known || named && !c.named:
		return fmt.Errorf("%w: features of type %T, and the model was trained on Dense or Sparse rows", marginal.ErrUnsupported, x)
	case dim != c.dim && x.Len() > 0:
		return fmt.Errorf("%w: %d features, want %d", marginal.ErrShape, dim, c.dim)
	}
	return nil
}

// A sparseRow is numbered features and their values. A number of -1 is no feature.
type sparseRow struct {
	numbers []int32
	values  []float32
}

// read sets r to row i of x, which has passed check.
func (c *columns) read(r *sparseRow, x marginal.Input, i int) {
	r.numbers, r.values = r.numbers[:0], r.values[:0]
	switch x := x.(type) {
	case marginal.Dense:
		for j, v := range x.Row(i) {
			if v != 0 {
				r.numbers, r.values = append(r.numbers, c.ofColumn(int32(j))), append(r.values, v)
			}
		}
	case marginal.Sparse:
		list, values := x.Row(i)
		for _, column := range list {
			r.numbers = append(r.numbers, c.ofColumn(column))
		}
		r.values = append(r.values, values...)
	case feature.Strings:
		r.numbers = c.appendNames(r.numbers, x.Names[i:i+1])
		for range r.numbers {
			r.values = append(r.values, 1)
		}
		if x.Values != nil {
			copy(r.values, x.Values[i])
		}
	}
}

// appendNames appends the number of each name of each row, or -1.
func (c *columns) appendNames(dst []int32, rows [][]string) []int32 {
	if c.names == nil {
		return noNames.AppendColumns(dst, rows...)
	}
	return c.names.AppendColumns(dst, rows...)
}

var noNames feature.Vocabulary

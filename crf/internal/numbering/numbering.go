// Package numbering gives the features of nodes or edges consecutive numbers, whether they
// come as dense rows, sparse rows or names. Each potential indexes its weights by them.
package numbering

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/estimator"
)

// directColumns is the most columns that are numbered whether or not they occur.
const directColumns = 1 << 20

// Columns numbers the features of nodes or of edges.
type Columns struct {
	named bool
	names *feature.Vocabulary // nil if there are none
	list  []string            // in place of names, from DropIndex until Index
	dim   int                 // of dense or sparse rows
	kept  []int32             // the columns that occur, ascending, where dim is large
}

// Fit returns the numbering of x, and x as Dense or Sparse rows under it.
func Fit(ctx context.Context, x marginal.Input) (Columns, marginal.Input, error) {
	switch x := x.(type) {
	case marginal.Dense:
		return Columns{dim: x.Dim}, x, nil
	case marginal.Sparse:
		c := Columns{dim: x.Dim}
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
			return Columns{named: true}, marginal.Sparse{Offsets: make([]int, x.Len()+1)}, nil
		}
		if err != nil {
			return Columns{}, nil, err
		}
		rows, err := names.Transform(ctx, x)
		return Columns{named: true, names: names}, rows, err
	}
	return Columns{}, nil, fmt.Errorf("crf: %w: features of type %T; want Dense, Sparse or feature.Strings%s", marginal.ErrUnsupported, x, estimator.RowsAdvice(x))
}

// Count returns the number of features.
func (c *Columns) Count() int {
	switch {
	case c.names != nil:
		return c.names.Len()
	case c.list != nil:
		return len(c.list)
	case c.kept != nil:
		return len(c.kept)
	}
	return c.dim
}

// Named tells whether the features have names, and not columns.
func (c *Columns) Named() bool { return c.named }

// Name returns the name of feature f.
func (c *Columns) Name(f int) string {
	if c.list != nil {
		return c.list[f]
	}
	return c.names.Name(f)
}

// Column returns the column of feature f.
func (c *Columns) Column(f int) int {
	if c.kept != nil {
		return int(c.kept[f])
	}
	return f
}

// ofColumn returns the number of a column, or -1.
func (c *Columns) ofColumn(column int32) int32 {
	if c.kept == nil {
		return column
	}
	if at, ok := slices.BinarySearch(c.kept, column); ok {
		return int32(at)
	}
	return -1
}

// ofName returns the number of a name, or -1.
func (c *Columns) ofName(name string) int32 {
	if c.names != nil {
		if at, ok := c.names.Column(name); ok {
			return int32(at)
		}
	}
	return -1
}

// Translate returns the number that other gives to feature f of c, or -1.
func (c *Columns) Translate(f int, other *Columns) int32 {
	switch {
	case c.named != other.named || c.dim != other.dim:
		return -1
	case c.named:
		return other.ofName(c.Name(f))
	}
	return other.ofColumn(int32(c.Column(f)))
}

// Check refuses features of another type or dimension than in training.
func (c *Columns) Check(x marginal.Input) error {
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

// A Row is numbered features and their values. A number of -1 is no feature.
type Row struct {
	Numbers []int32
	Values  []float32
}

// Read sets r to row i of x, which has passed check.
func (c *Columns) Read(r *Row, x marginal.Input, i int) {
	r.Numbers, r.Values = r.Numbers[:0], r.Values[:0]
	switch x := x.(type) {
	case marginal.Dense:
		for j, v := range x.Row(i) {
			if v != 0 {
				r.Numbers, r.Values = append(r.Numbers, c.ofColumn(int32(j))), append(r.Values, v)
			}
		}
	case marginal.Sparse:
		list, values := x.Row(i)
		for _, column := range list {
			r.Numbers = append(r.Numbers, c.ofColumn(column))
		}
		r.Values = append(r.Values, values...)
	case feature.Strings:
		r.Numbers = c.AppendNames(r.Numbers, x.Names[i:i+1])
		for range r.Numbers {
			r.Values = append(r.Values, 1)
		}
		if x.Values != nil {
			copy(r.Values, x.Values[i])
		}
	}
}

// AppendNames appends the number of each name of each row, or -1.
func (c *Columns) AppendNames(dst []int32, rows [][]string) []int32 {
	if c.names == nil {
		return noNames.AppendColumns(dst, rows...)
	}
	return c.names.AppendColumns(dst, rows...)
}

var noNames feature.Vocabulary

// IsIdentity tells whether each column of Dense or Sparse rows is its own number.
func (c *Columns) IsIdentity() bool { return !c.named && c.kept == nil }

// OfNames returns the numbering of distinct names, in their order.
func OfNames(names []string) (c Columns, err error) {
	if c.named = true; len(names) > 0 {
		c.names, err = feature.VocabularyParameters{Names: names}.Vocabulary()
	}
	return c, err
}

// DropIndex frees the hash table of the names, which takes several times their memory and which
// training has no use for. No name can be looked up, and c cannot be saved, until Index.
func (c *Columns) DropIndex() {
	if c.names != nil {
		*c = c.KeepNames(array.Range[int32](0, c.Count()))
	}
}

// KeepNames returns the numbering of just the given features, which have names. It has no index.
func (c *Columns) KeepNames(features []int32) Columns {
	out := Columns{named: true, list: make([]string, len(features))}
	for i, f := range features {
		out.list[i] = c.Name(int(f))
	}
	return out
}

// Index makes a table of the names, if they lack one.
func (c *Columns) Index() (err error) {
	if c.list != nil {
		*c, err = OfNames(c.list)
	}
	return err
}

// Put adds the numbering to the fields of its owner.
func (c *Columns) Put(e *marginal.Encoder) {
	if c.named {
		marginal.Put(e, "named", 1)
	}
	if c.names != nil {
		marginal.PutPart(e, "names", c.names)
	}
	marginal.Put(e, "dim", c.dim)
	marginal.Put(e, "kept", c.kept...)
}

// Get reads the fields that putColumns wrote, and checks them.
func Get(d *marginal.Decoder) (Columns, error) {
	c := Columns{named: d.Has("named"), dim: marginal.Get[int](d, "dim"), kept: marginal.GetSlice[int32](d, "kept")}
	if d.Has("names") {
		c.names = marginal.GetPart[*feature.Vocabulary](d, "names")
	}
	if d.Err() != nil {
		return c, d.Err()
	}
	inRange := len(c.kept) == 0 || slices.IsSorted(c.kept) && c.kept[0] >= 0 && int(c.kept[len(c.kept)-1]) < c.dim
	if c.dim < 0 || c.dim > math.MaxInt32 || !inRange || c.named && c.dim != 0 || !c.named && c.names != nil {
		return c, errors.New("the numbering of the features is inconsistent")
	}
	return c, nil
}

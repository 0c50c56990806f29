package gram

import (
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/estimator"
)

// Rows is an input as a kernel reads it. It shares the input's memory.
type Rows struct {
	dense    marginal.Dense
	sparse   marginal.Sparse
	isSparse bool

	isTable bool  // dense holds precomputed values
	items   []int // of a table: the rows of dense in use, or nil for all
}

// A Table is kernel.Matrix, whose package imports this one.
type Table struct {
	Values marginal.Dense
	Rows   []int
}

// AsTable recognises a kernel.Matrix. Package kernel sets it.
var AsTable func(marginal.Input) (Table, bool)

// Rows returns the nodes of x, which must be valid, or an error if f cannot take them.
func (f Func) Rows(x marginal.Input) (Rows, error) {
	switch x := marginal.Nodes(x).(type) {
	case marginal.Dense:
		return f.DenseRows(x)
	case marginal.Sparse:
		for i := 0; i < x.Len() && f.needsHistograms(); i++ {
			columns, values := x.Row(i)
			if k := slices.IndexFunc(values, negative); k >= 0 {
				return Rows{}, errNegative(i, int(columns[k]), values[k])
			}
		}
		return Rows{sparse: x, isSparse: true}, nil
	default:
		if f.Pairing == Lookup {
			if t, ok := AsTable(x); ok {
				return Rows{dense: t.Values, isTable: true, items: t.Rows}, nil
			}
		}
		return Rows{}, fmt.Errorf("%w: the rows are a %T, want marginal.Dense or marginal.Sparse, "+
			"or kernel.Matrix under kernel.Precomputed%s", marginal.ErrUnsupported, x, estimator.RowsAdvice(x))
	}
}

// DenseRows is [Func.Rows] without an allocation.
func (f Func) DenseRows(x marginal.Dense) (Rows, error) {
	if f.needsHistograms() {
		if at := slices.IndexFunc(x.Data, negative); at >= 0 {
			return Rows{}, errNegative(at/x.Dim, at%x.Dim, x.Data[at])
		}
	}
	return Rows{dense: x}, nil
}

// SparseRows is [Func.Rows] without an allocation, for a kernel that takes any values.
func SparseRows(x marginal.Sparse) Rows { return Rows{sparse: x, isSparse: true} }

// SupportRows is [Func.Rows] for what [Rows.Support] returned. Decoders check loaded rows with it.
func (f Func) SupportRows(x marginal.Input) (Rows, error) {
	rows, err := f.Rows(x)
	if err != nil || f.Pairing != Lookup {
		return rows, err
	}
	for i := range rows.Len() {
		if !rows.isSparse || rows.sparse.Offsets[i+1]-rows.sparse.Offsets[i] != 1 {
			return Rows{}, fmt.Errorf("%w: support vector %d names no item of the precomputed kernel", marginal.ErrShape, i)
		}
	}
	return rows, nil
}

func (f Func) needsHistograms() bool { return f.Pairing == ChiSquared || f.Pairing == Intersection }

func negative(v float32) bool { return v < 0 }

func errNegative(row, feature int, v float32) error {
	return fmt.Errorf("%w: row %d, feature %d is %g, and a histogram kernel takes no negative values",
		marginal.ErrValue, row, feature, v)
}

// Len returns the number of rows.
func (x Rows) Len() int {
	switch {
	case x.isSparse:
		return x.sparse.Len()
	case x.items != nil:
		return len(x.items)
	}
	return x.dense.Len()
}

// Dim returns the number of features.
func (x Rows) Dim() int {
	if x.isSparse {
		return x.sparse.Dim
	}
	return x.dense.Dim
}

// Sparse returns the rows, if they are sparse.
func (x Rows) Sparse() (marginal.Sparse, bool) { return x.sparse, x.isSparse }

// Dense returns the rows, if they are neither sparse nor a precomputed kernel.
func (x Rows) Dense() marginal.Dense { return x.dense }

// Support returns a copy of the given rows for a model to keep: a Dense or a
// Sparse. A row of a precomputed kernel becomes the indicator of its item.
func (x Rows) Support(rows []int) marginal.Input {
	switch {
	case x.isSparse:
		return x.sparse.Subset(rows)
	case !x.isTable:
		return x.dense.Subset(rows)
	}
	n := len(rows)
	out := marginal.Sparse{Offsets: make([]int, n+1), Columns: make([]int32, n), Values: make([]float32, n), Dim: x.Dim()}
	for i, r := range rows {
		out.Offsets[i+1], out.Columns[i], out.Values[i] = i+1, int32(x.item(r)), 1
	}
	return out
}

// item returns the column of a precomputed kernel that stands for row i.
func (x *Rows) item(i int) int {
	if x.isSparse {
		return int(x.sparse.Columns[x.sparse.Offsets[i]])
	}
	return pick(x.items, i)
}

// denseRow returns row i, in buffer if it has to be filled in.
func (x *Rows) denseRow(i int, buffer *[]float32) []float32 {
	if !x.isSparse {
		return x.dense.Row(pick(x.items, i))
	}
	row := sized(buffer, x.sparse.Dim)
	x.copyRow(row, i)
	return row
}

// copyRow sets dst to row i with its zeros.
func (x *Rows) copyRow(dst []float32, i int) {
	if !x.isSparse {
		copy(dst, x.dense.Row(i))
		return
	}
	clear(dst)
	columns, values := x.sparse.Row(i)
	for k, j := range columns {
		dst[j] = values[k]
	}
}

func (x *Rows) count(rows []int) int {
	if rows == nil {
		return x.Len()
	}
	return len(rows)
}

// pick returns entry i of a list of rows, where nil lists them all.
func pick(rows []int, i int) int {
	if rows == nil {
		return i
	}
	return rows[i]
}

// sized resizes a buffer to n values, and returns it.
func sized(buffer *[]float32, n int) []float32 {
	*buffer = array.Resize(*buffer, n)
	return *buffer
}

package marginal

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/simd"
)

// Sparse is rows of Dim features, most of them zero, in compressed sparse row
// form. Row i has the values Values[Offsets[i]:Offsets[i+1]] in the features
// Columns[Offsets[i]:Offsets[i+1]], which count from 0 and ascend strictly.
// It wraps the caller's slices, which no function of this module writes to.
type Sparse struct {
	Offsets []int // one more than there are rows; may be nil if there are none
	Columns []int32
	Values  []float32
	Dim     int
}

// SparseFromRows copies rows given as features and their values: row i has
// values[i][j] in feature columns[i][j]. A row's features may come in any order,
// but each only once.
func SparseFromRows[F Float](columns [][]int, values [][]F, dim int) (Sparse, error) {
	if len(columns) != len(values) {
		return Sparse{}, fmt.Errorf("marginal: %w: %d rows of columns and %d of values", ErrShape, len(columns), len(values))
	}
	if err := checkSparseDim(dim); err != nil {
		return Sparse{}, fmt.Errorf("marginal: %w", err)
	}
	x := Sparse{Dim: dim, Offsets: make([]int, 1, len(columns)+1)}
	var order []int
	for i, row := range columns {
		if len(row) != len(values[i]) {
			return Sparse{}, fmt.Errorf("marginal: %w: row %d has %d columns and %d values", ErrShape, i, len(row), len(values[i]))
		}
		order = order[:0]
		for j := range row {
			order = append(order, j)
		}
		slices.SortFunc(order, func(a, b int) int { return cmp.Compare(row[a], row[b]) })
		for _, j := range order {
			if row[j] < 0 || row[j] >= dim {
				return Sparse{}, fmt.Errorf("marginal: %w", errColumn(i, row[j], dim))
			}
			v := float32(values[i][j])
			if !finite(float64(v)) {
				return Sparse{}, fmt.Errorf("marginal: %w", errFeature(i, row[j], float64(values[i][j])))
			}
			x.Columns, x.Values = append(x.Columns, int32(row[j])), append(x.Values, v)
		}
		x.Offsets = append(x.Offsets, len(x.Values))
	}
	if err := x.Validate(); err != nil {
		return Sparse{}, fmt.Errorf("marginal: %w", err)
	}
	return x, nil
}

// Len returns the number of rows.
func (x Sparse) Len() int { return max(len(x.Offsets)-1, 0) }

// Row returns the features and values of row i, which share their memory with x.
func (x Sparse) Row(i int) (columns []int32, values []float32) {
	lo, hi := x.Offsets[i], x.Offsets[i+1]
	return x.Columns[lo:hi:hi], x.Values[lo:hi:hi]
}

// Slice returns the rows from lo up to hi, which share their memory with x.
func (x Sparse) Slice(lo, hi int) Sparse {
	if lo == hi {
		return Sparse{Dim: x.Dim}
	}
	x.Offsets = x.Offsets[lo : hi+1 : hi+1]
	return x
}

// Subset returns a Sparse with copies of the given rows.
func (x Sparse) Subset(rows []int) Input { return subsetAlone(x, rows) }

// Dense returns a copy of x with its zeros filled in, which takes 4·Len·Dim bytes.
func (x Sparse) Dense() Dense {
	d := Dense{Data: make([]float32, x.Len()*x.Dim), Dim: x.Dim}
	for i := range x.Len() {
		row := d.Row(i)
		columns, values := x.Row(i)
		for j, column := range columns {
			row[column] = values[j]
		}
	}
	return d
}

// Validate reports the first row whose offsets or features are out of order or
// out of range, or that has a value which is NaN or infinite.
func (x Sparse) Validate() error {
	if err := checkSparseDim(x.Dim); err != nil {
		return err
	}
	if len(x.Columns) != len(x.Values) || len(x.Offsets) == 0 && len(x.Values) > 0 {
		return fmt.Errorf("%w: %d offsets, %d columns and %d values", ErrShape, len(x.Offsets), len(x.Columns), len(x.Values))
	}
	if x.Dim == 0 && x.Len() > 0 {
		return fmt.Errorf("%w: the rows have no features: Dim is 0", ErrShape)
	}
	for i := range x.Len() {
		if lo, hi := x.Offsets[i], x.Offsets[i+1]; lo < 0 || lo > hi || hi > len(x.Values) {
			return fmt.Errorf("%w: row %d runs from offset %d to %d of %d", ErrShape, i, lo, hi, len(x.Values))
		}
		columns, values := x.Row(i)
		if ascends(columns, x.Dim) && simd.FirstNonFinite(values) < 0 {
			continue
		}
		for j, column := range columns {
			if column < 0 || int(column) >= x.Dim {
				return errColumn(i, int(column), x.Dim)
			}
			if j > 0 && column <= columns[j-1] {
				return fmt.Errorf("%w: row %d has feature %d after feature %d", ErrShape, i, column, columns[j-1])
			}
		}
		if j := simd.FirstNonFinite(values); j >= 0 {
			return errFeature(i, int(columns[j]), float64(values[j]))
		}
	}
	return nil
}

// ascends reports whether the columns ascend from 0 to below dim.
func ascends(columns []int32, dim int) bool {
	last := int32(-1)
	for _, column := range columns {
		if column <= last {
			return false
		}
		last = column
	}
	return int(last) < dim
}

func checkSparseDim(dim int) error {
	switch {
	case dim < 0:
		return fmt.Errorf("%w: %d features", ErrShape, dim)
	case dim > math.MaxInt32:
		return fmt.Errorf("%w: %d features, and the limit is %d", ErrTooLarge, dim, math.MaxInt32)
	}
	return nil
}

func errColumn(row, column, dim int) error {
	return fmt.Errorf("%w: row %d has feature %d, want 0 to %d", ErrShape, row, column, dim-1)
}

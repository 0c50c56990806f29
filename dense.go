package marginal

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/marginal/marginal/internal/simd"
)

// Dense is rows of Dim features each, one after the other in Data.
// It wraps the caller's slice, which no function of this module writes to.
type Dense struct {
	Data []float32
	Dim  int
}

// Float is the element types that convert to rows.
type Float interface{ ~float32 | ~float64 }

// DenseFromSlice copies rows of dim values each, stored one after the other.
// To wrap a []float32 without a copy, write Dense{Data: data, Dim: dim}.
func DenseFromSlice[F Float](data []F, dim int) (Dense, error) {
	if dim <= 0 || len(data)%dim != 0 {
		return Dense{}, fmt.Errorf("marginal: %w", errDenseShape(len(data), dim))
	}
	return denseFrom(len(data)/dim, dim, func(i int) []F { return data[i*dim : (i+1)*dim] })
}

// DenseFromRows copies rows of equal length.
func DenseFromRows[F Float](rows [][]F) (Dense, error) {
	if len(rows) == 0 {
		return Dense{}, nil
	}
	return denseFrom(len(rows), len(rows[0]), func(i int) []F { return rows[i] })
}

// DenseFromMatrix copies the rows of a gonum matrix.
func DenseFromMatrix(m mat.Matrix) (Dense, error) {
	n, dim := m.Dims()
	row := make([]float64, dim)
	return denseFrom(n, dim, func(i int) []float64 { return mat.Row(row, i, m) })
}

func denseFrom[F Float](n, dim int, rowAt func(i int) []F) (Dense, error) {
	if n > 0 && dim == 0 {
		return Dense{}, fmt.Errorf("marginal: %w: row 0 has no features", ErrShape)
	}
	for i := range n {
		if got := len(rowAt(i)); got != dim {
			return Dense{}, fmt.Errorf("marginal: %w: row %d has %d features, want %d", ErrShape, i, got, dim)
		}
	}
	x := Dense{Data: make([]float32, n*dim), Dim: dim}
	for i := range n {
		from, to := rowAt(i), x.Row(i)
		for j, v := range from {
			to[j] = float32(v)
		}
		if j := simd.FirstNonFinite(to); j >= 0 {
			return Dense{}, fmt.Errorf("marginal: %w", errFeature(i, j, float64(from[j])))
		}
	}
	return x, nil
}

// Len returns the number of rows.
func (x Dense) Len() int {
	if x.Dim <= 0 {
		return 0
	}
	return len(x.Data) / x.Dim
}

// Row returns row i, which shares its memory with x.
func (x Dense) Row(i int) []float32 {
	return x.Data[i*x.Dim : (i+1)*x.Dim : (i+1)*x.Dim]
}

// Slice returns the rows from lo up to hi, which share their memory with x.
func (x Dense) Slice(lo, hi int) Dense {
	return Dense{Data: x.Data[lo*x.Dim : hi*x.Dim : hi*x.Dim], Dim: x.Dim}
}

// Subset returns a Dense with copies of the given rows.
func (x Dense) Subset(rows []int) Input { return subsetAlone(x, rows) }

// Matrix returns a copy of x as a gonum matrix.
func (x Dense) Matrix() *mat.Dense {
	if x.Len() == 0 {
		return &mat.Dense{}
	}
	data := make([]float64, x.Len()*x.Dim)
	for i := range data {
		data[i] = float64(x.Data[i])
	}
	return mat.NewDense(x.Len(), x.Dim, data)
}

// Sparse returns a copy of x without its zeros.
func (x Dense) Sparse() Sparse {
	s := Sparse{Dim: x.Dim, Offsets: make([]int, 1, x.Len()+1)}
	for i := range x.Len() {
		for j, v := range x.Row(i) {
			if v != 0 {
				s.Columns, s.Values = append(s.Columns, int32(j)), append(s.Values, v)
			}
		}
		s.Offsets = append(s.Offsets, len(s.Values))
	}
	return s
}

// Validate reports a partial row, or the first feature that is NaN or infinite.
func (x Dense) Validate() error {
	if err := x.validateShape(); err != nil {
		return err
	}
	if at := simd.FirstNonFinite(x.Data); at >= 0 {
		return errFeature(at/x.Dim, at%x.Dim, float64(x.Data[at]))
	}
	return nil
}

func (x Dense) validateShape() error {
	if x.Dim < 0 || x.Len()*x.Dim != len(x.Data) {
		return errDenseShape(len(x.Data), x.Dim)
	}
	return nil
}

func errDenseShape(values, dim int) error {
	return fmt.Errorf("%w: %d values do not make rows of %d features", ErrShape, values, dim)
}

func errFeature(row, feature int, v float64) error {
	if finite(v) {
		return fmt.Errorf("%w: row %d, feature %d is %g, which overflows float32", ErrNotFinite, row, feature, v)
	}
	return fmt.Errorf("%w: row %d, feature %d is %g", ErrNotFinite, row, feature, v)
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

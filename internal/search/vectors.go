package search

import (
	"fmt"
	"hash/crc32"
	"unsafe"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/estimator"
)

// Vectors is valid rows, dense or sparse.
type Vectors struct {
	Dense    marginal.Dense
	Sparse   marginal.Sparse
	IsSparse bool
}

// VectorsOf validates x.
func VectorsOf(x marginal.Input) (Vectors, error) {
	switch x := x.(type) {
	case marginal.Dense:
		return Vectors{Dense: x}, x.Validate()
	case marginal.Sparse:
		return Vectors{Sparse: x, IsSparse: true}, x.Validate()
	case nil:
		return Vectors{}, marginal.Validate(x)
	}
	return Vectors{}, fmt.Errorf("%w: rows must be marginal.Dense or marginal.Sparse, not %T%s", marginal.ErrUnsupported, x, estimator.RowsAdvice(x))
}

// Len returns the number of rows.
func (v *Vectors) Len() int { return v.Dense.Len() + v.Sparse.Len() }

// Dim returns the number of features.
func (v *Vectors) Dim() int { return v.Dense.Dim + v.Sparse.Dim }

// Input returns the rows.
func (v *Vectors) Input() marginal.Input {
	if v.IsSparse {
		return v.Sparse
	}
	return v.Dense
}

// Values returns the stored values of a row.
func (v *Vectors) Values(row int) []float32 {
	if v.IsSparse {
		_, values := v.Sparse.Row(row)
		return values
	}
	return v.Dense.Row(row)
}

// HashRow returns a number that equal rows share, and others seldom do.
func HashRow[T float32 | uint32](row []T) uint32 {
	return crc32.Checksum(unsafe.Slice((*byte)(unsafe.Pointer(&row[0])), 4*len(row)), crc32.MakeTable(crc32.Castagnoli))
}

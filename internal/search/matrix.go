package search

import (
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// Precision is how dense rows are stored. Files and knn.Precision hold the values.
type Precision int

// The precisions.
const (
	Float32 Precision = iota
	Float16
	Int8
)

// A Matrix is dense rows as they are stored. Each takes Width words.
type Matrix struct {
	Words      []uint32
	Dim, Width int
	Precision  Precision
}

func newMatrix(words []uint32, dim int, p Precision) Matrix {
	return Matrix{words, dim, [...]int{Float32: dim, Float16: dim/2 + dim%2, Int8: simd.ByteRowWords(dim)}[p], p}
}

// MatrixOf returns x as a Matrix, without a copy.
func MatrixOf(x marginal.Dense) Matrix { return newMatrix(simd.AsWords(x.Data), x.Dim, Float32) }

// Len returns the number of rows.
func (m *Matrix) Len() int { return len(m.Words) / max(m.Width, 1) }

// Stored returns the words of a row.
func (m *Matrix) Stored(row int) []uint32 { return m.Words[row*m.Width:][:m.Width] }

// Prefetch asks the CPU to load a row.
func (m *Matrix) Prefetch(row int) { simd.Prefetch(m.Stored(row)) }

// Row returns the values of a row. They lie in the matrix, or else in the buffer, which it may grow.
func (m *Matrix) Row(row int, buffer *[]float32) []float32 {
	if m.Precision == Float32 {
		return simd.AsFloats(m.Stored(row))
	}
	return m.Rows(row, row+1, buffer)
}

// Rows is Row for those from lo up to hi, end to end.
func (m *Matrix) Rows(lo, hi int, buffer *[]float32) []float32 {
	if m.Precision == Float32 {
		return simd.AsFloats(m.Words[lo*m.Dim : hi*m.Dim])
	}
	*buffer = array.Resize(*buffer, (hi-lo)*m.Dim)
	for row := lo; row < hi; row++ {
		m.CopyRow((*buffer)[(row-lo)*m.Dim:], row)
	}
	return *buffer
}

// CopyRow writes the values of a row to the start of dst.
func (m *Matrix) CopyRow(dst []float32, row int) {
	switch m.Precision {
	case Float32:
		copy(dst, simd.AsFloats(m.Stored(row)))
	case Float16:
		simd.WidenHalves(dst[:m.Dim], m.Stored(row))
	case Int8:
		simd.WidenBytes(dst[:m.Dim], m.Stored(row))
	}
}

// Dense returns the values of all the rows, which may share the matrix's memory.
func (m *Matrix) Dense() marginal.Dense {
	return marginal.Dense{Data: m.Rows(0, m.Len(), new([]float32)), Dim: m.Dim}
}

// round stores values in a row.
func (m *Matrix) round(row int, values []float32) {
	switch m.Precision {
	case Float32:
		copy(m.Stored(row), simd.AsWords(values))
	case Float16:
		simd.NarrowToHalves(m.Stored(row), values)
	case Int8:
		simd.NarrowToBytes(m.Stored(row), values)
	}
}

// rounded returns valid rows in the precision of the space. For an error, id gives their IDs.
func (s Space) rounded(ctx context.Context, x marginal.Dense, id func(row int) int64) (Matrix, error) {
	m := newMatrix(nil, s.Dim, s.Precision)
	m.Words = make([]uint32, x.Len()*m.Width)
	err := work.Ranges(ctx, x.Len(), 1<<16/s.Dim, func(lo, hi int) error {
		var buffer []float32
		for row := lo; row < hi; row++ {
			m.round(row, x.Row(row))
			if err := m.checkRow(row, s.Metric, &buffer); err != nil {
				return fmt.Errorf("row %d, with ID %d: %w", row, id(row), err)
			}
		}
		return nil
	})
	return m, err
}

// CheckRounded reports a valid row that would have no distance once it is stored.
func (s Space) CheckRounded(row []float32) error {
	if s.Precision != Float16 { // the step of Int8 follows the row
		return nil
	}
	var buffer []float32
	m := newMatrix(nil, s.Dim, s.Precision)
	m.Words = make([]uint32, m.Width)
	m.round(0, row)
	return m.checkRow(0, s.Metric, &buffer)
}

// checkRow reports a row that has no distance as it is stored.
func (m *Matrix) checkRow(row int, metric Metric, buffer *[]float32) error {
	values := m.Row(row, buffer)
	if at := simd.FirstNonFinite(values); at >= 0 {
		return fmt.Errorf("%w: feature %d is beyond ±65,504, the range of Float16", marginal.ErrValue, at)
	}
	if metric == Cosine && !slices.ContainsFunc(values, func(v float32) bool { return v != 0 }) {
		return fmt.Errorf("%w: it rounds to zero, so it has no angle", marginal.ErrValue)
	}
	return nil
}

// finite reports whether every value is.
func (m *Matrix) finite() bool {
	var buffer []float32
	for lo, step := 0, max(1<<14/m.Dim, 1); lo < m.Len(); lo += step {
		if simd.FirstNonFinite(m.Rows(lo, min(lo+step, m.Len()), &buffer)) >= 0 {
			return false
		}
	}
	return true
}

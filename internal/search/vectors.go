package search

import (
	"context"
	"fmt"
	"hash/crc32"
	"iter"
	"unsafe"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/internal/live"
	"github.com/marginal/marginal/internal/work"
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
func HashRow(row []float32) uint32 {
	return crc32.Checksum(unsafe.Slice((*byte)(unsafe.Pointer(&row[0])), 4*len(row)), crc32.MakeTable(crc32.Castagnoli))
}

// gather returns copies of the picked rows, which are all dense or all sparse.
func gather(ctx context.Context, picks []live.Pick[*Body]) (Vectors, error) {
	if picks[0].Body.IsSparse {
		x, err := gatherSparse(ctx, picks)
		return Vectors{Sparse: x, IsSparse: true}, err
	}
	n, dim := 0, picks[0].Body.Dim()
	for _, pick := range picks {
		n += len(pick.Rows)
	}
	x := marginal.Dense{Data: make([]float32, n*dim), Dim: dim}
	first := 0
	for _, pick := range picks {
		if 2*len(pick.Rows) > pick.Body.Len() { // a disk is faster in order
			_ = pick.Body.checkAll(ctx) // damage matters only in the picked rows
		}
		err := work.Ranges(ctx, len(pick.Rows), 1<<17/dim, func(lo, hi int) error {
			return pick.Body.file.Use(func() error {
				room := x.Data[(first+lo)*dim:]
				for from, to := range runs(pick.Rows[lo:hi]) {
					if err := pick.Body.Check(from, to); err != nil {
						return err
					}
					room = room[copy(room, pick.Body.Dense.Data[from*dim:to*dim]):]
				}
				return nil
			})
		})
		if err != nil {
			return Vectors{}, err
		}
		first += len(pick.Rows)
	}
	return Vectors{Dense: x}, nil
}

// runs yields the bounds of each stretch of consecutive rows.
func runs(rows []int32) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		for start, end := 0, 1; start < len(rows); end++ {
			if end == len(rows) || rows[end] != rows[end-1]+1 {
				if !yield(int(rows[start]), int(rows[end-1])+1) {
					return
				}
				start = end
			}
		}
	}
}

func gatherSparse(ctx context.Context, picks []live.Pick[*Body]) (marginal.Sparse, error) {
	n := 0
	for _, pick := range picks {
		n += len(pick.Rows)
	}
	x, stored := marginal.Sparse{Dim: picks[0].Body.Dim(), Offsets: make([]int, 1, n+1)}, 0
	for _, pick := range picks {
		for _, row := range pick.Rows {
			stored += len(pick.Body.Values(int(row)))
			x.Offsets = append(x.Offsets, stored)
		}
	}
	x.Columns, x.Values = make([]int32, stored), make([]float32, stored)
	offsets := x.Offsets
	for _, pick := range picks {
		err := work.Ranges(ctx, len(pick.Rows), (1<<16)/(1+stored/n), func(lo, hi int) error {
			return pick.Body.file.Use(func() error {
				at, source := offsets[lo], &pick.Body.Sparse
				for from, to := range runs(pick.Rows[lo:hi]) {
					from, to = source.Offsets[from], source.Offsets[to]
					copy(x.Columns[at:], source.Columns[from:to])
					at += copy(x.Values[at:], source.Values[from:to])
				}
				return nil
			})
		})
		if err != nil {
			return x, err
		}
		offsets = offsets[len(pick.Rows):]
	}
	return x, nil
}

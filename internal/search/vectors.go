package search

import (
	"context"
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/huge"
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
	return Vectors{}, fmt.Errorf("%w: rows must be marginal.Dense or marginal.Sparse, not %T", marginal.ErrUnsupported, x)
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
	x := marginal.Dense{Data: huge.Make[float32](n * dim), Dim: dim}
	first := 0
	for _, pick := range picks {
		if 2*len(pick.Rows) > pick.Body.Len() { // a disk is faster in order
			_ = pick.Body.checkAll(ctx) // damage matters only in the picked rows
		}
		err := work.Ranges(ctx, len(pick.Rows), 1<<19/dim, func(lo, hi int) error {
			return pick.Body.file.Use(func() error {
				for i := lo; i < hi; i++ {
					row := int(pick.Rows[i])
					if err := pick.Body.Check(row, row+1); err != nil {
						return err
					}
					copy(x.Row(first+i), pick.Body.Dense.Row(row))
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

func gatherSparse(ctx context.Context, picks []live.Pick[*Body]) (marginal.Sparse, error) {
	n, stored := 0, 0
	for _, pick := range picks {
		n += len(pick.Rows)
		for _, row := range pick.Rows {
			stored += len(pick.Body.Values(int(row)))
		}
	}
	x := marginal.Sparse{
		Dim: picks[0].Body.Dim(), Offsets: make([]int, 1, n+1),
		Columns: make([]int32, 0, stored), Values: make([]float32, 0, stored),
	}
	for _, pick := range picks {
		for _, row := range pick.Rows {
			if err := ctx.Err(); err != nil {
				return x, err
			}
			columns, values := pick.Body.Sparse.Row(int(row))
			x.Columns, x.Values = append(x.Columns, columns...), append(x.Values, values...)
			x.Offsets = append(x.Offsets, len(x.Values))
		}
	}
	return x, nil
}

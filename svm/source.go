package svm

import (
	"context"

	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/smo"
)

// A source gives the kernel values between the rows of one input.
type source struct {
	f        gram.Func
	x        gram.Rows
	rounding float64 // from [gram.Func.Rounding]

	// In a search, shared may hold the values of f if finished, or else of its base.
	shared   *smo.Whole
	finished bool
}

func newSource(f gram.Func, x gram.Rows) *source { return &source{f: f, x: x, rounding: f.Rounding(x)} }

// prepare returns what fill needs to know of some columns.
func (s *source) prepare(columns []int) *gram.Columns {
	if s.shared != nil {
		return nil
	}
	return s.f.Columns(s.x, columns)
}

// fill sets dst[a*stride+b] to the value between rows[a] and column b of t.
func (s *source) fill(dst []float32, stride int, rows []int, t *tile, scratch *gram.Scratch) error {
	if s.shared != nil {
		return s.gather(dst, stride, rows, t.columns)
	}
	return t.prepared.Block(dst, stride, s.x, rows, 0, len(t.columns), scratch)
}

// square is fill for the rows against themselves.
func (s *source) square(ctx context.Context, dst []float32, stride int, rows []int) error {
	if s.shared != nil {
		return s.gather(dst, stride, rows, rows)
	}
	return s.f.Columns(s.x, rows).Symmetric(ctx, dst, stride)
}

func (s *source) gather(dst []float32, stride int, rows, columns []int) error {
	s.shared.Gather(dst, stride, rows, columns)
	for a := 0; a < len(rows) && !s.finished; a++ {
		row := dst[a*stride:][:len(columns)]
		if err := s.f.Finish(row, row); err != nil {
			return err
		}
	}
	return nil
}

// cost is roughly the time of a value against t, in multiply-adds of a matrix product.
func (s *source) cost(t *tile) int {
	if s.shared != nil || s.f.Curve > gram.Exp {
		return simd.MultiplyAdds(simd.FreshValueCost) // These go one value at a time.
	}
	return t.prepared.Cost()
}

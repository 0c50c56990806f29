package svm

import (
	"context"
	"fmt"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/gram"
)

func (m *Model) checkWidth(dim int) error {
	if dim == m.scorer.dim || m.anyWidth {
		return nil
	}
	return fmt.Errorf("%w: rows have %d features, want %d", marginal.ErrShape, dim, m.scorer.dim)
}

// evaluateResized is evaluate for rows that are narrower or wider than the support
// vectors. Features beyond those add nothing to a dot product. They add the same to
// every distance, and so scale all of a row's RBF values alike.
func (s *scorer) evaluateResized(ctx context.Context, w *workspace, x gram.Rows, lo, hi int) error {
	cut := &w.resized
	*cut = marginal.Sparse{Offsets: append(cut.Offsets[:0], 0), Columns: cut.Columns[:0], Values: cut.Values[:0], Dim: s.dim}
	w.beyond = array.Zeros(w.beyond, hi-lo)
	for i := range w.beyond {
		for column, v := range (wideRows{Rows: x}).entries(lo + i) {
			if int(column) < s.dim {
				cut.Columns, cut.Values = append(cut.Columns, column), append(cut.Values, float32(v))
			} else {
				w.beyond[i] += v * v
			}
		}
		cut.Offsets = append(cut.Offsets, len(cut.Values))
	}
	if err := s.evaluate(ctx, w, gram.SparseRows(*cut), 0, hi-lo); err != nil || s.f.Pairing != gram.Distance {
		return err
	}
	for i, distance := range w.beyond {
		if distance > 0 {
			values, scale := w.values[i*len(s.biases):], math.Exp(-s.f.Gamma*distance)
			for j, bias := range s.biases {
				values[j] = bias + (values[j]-bias)*scale
			}
		}
	}
	return nil
}

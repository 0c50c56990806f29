package smo

import (
	"context"

	"github.com/marginal/marginal/internal/simd"
)

// Whole is a Matrix that is all in memory. Up to a few thousand variables, the
// solver works on it in place.
type Whole struct {
	Values []float32 // finite, padding included
	Stride int       // from [Stride]
}

// Stride returns the length to which rows of n values are padded.
func Stride(n int) int { return (n + simd.PairWidth - 1) &^ (simd.PairWidth - 1) }

// Row returns row i with its padding.
func (w Whole) Row(i int) []float32 { return w.Values[i*w.Stride:][:w.Stride] }

// Gather sets dst[a*stride+b] to the value in row rows[a] and column columns[b].
func (w Whole) Gather(dst []float32, stride int, rows, columns []int) {
	for a, i := range rows {
		from, to := w.Row(i), dst[a*stride:][:len(columns)]
		for b, j := range columns {
			to[b] = from[j]
		}
	}
}

// Block implements [Matrix].
func (w Whole) Block(_ context.Context, dst []float32, stride int, set []int) error {
	w.Gather(dst, stride, set, set)
	return nil
}

// AddRows implements [Matrix].
func (w Whole) AddRows(_ context.Context, sum []float64, rows []int, factors []float64) error {
	var batch [16][]float32
	for lo := 0; lo < len(rows); lo += len(batch) {
		hi := min(lo+len(batch), len(rows))
		for a, i := range rows[lo:hi] {
			batch[a] = w.Row(i)
		}
		simd.AxpyRows64(sum, factors[lo:hi], batch[:hi-lo])
	}
	return nil
}

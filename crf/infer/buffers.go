package infer

import (
	"context"

	"github.com/marginal/marginal/internal/work"
)

// zeros returns n zeros, in s if that has room.
func zeros(ctx context.Context, s []float32, n int) ([]float32, error) {
	const part = 1 << 18
	if s = resize(s, n); n <= part {
		clear(s)
		return s, nil
	}
	// New memory is cleared too: a page that is read before it is written faults twice.
	long := s
	return s, work.Ranges(ctx, n, part, func(lo, hi int) error {
		clear(long[lo:hi])
		return nil
	})
}

// resize returns n values: those of s if it has room, or else zeros. It never copies, which could not be cancelled.
func resize(s []float32, n int) []float32 {
	if n <= cap(s) {
		return s[:n]
	}
	return make([]float32, n, max(n, cap(s)+cap(s)/2))
}

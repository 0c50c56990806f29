// Package paced handles the arrays of one graph, which may be too large to go through
// without a look at the context: the first writes to a gigabyte take about a second.
package paced

import (
	"context"

	"github.com/marginal/marginal/internal/simd"
)

// values is how many make a stretch.
const values = 1 << 17

// Each calls do on stretches of n rows of the given width, in order and on the calling
// goroutine. It looks at ctx between stretches, so not at all if there is only one.
func Each(ctx context.Context, n, width int, do func(lo, hi int) error) error {
	lo := 0
	for ; (n-lo)*width > values && n-lo > 1; lo += max(values/width, 1) {
		if err := do(lo, lo+max(values/width, 1)); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return do(lo, n)
}

// Floats returns n values on a cache line: those of s if it has room, or else zeros, whose
// page faults are left to the first writes.
func Floats(s []float32, n int) []float32 {
	if n <= cap(s) {
		return s[:n]
	}
	return make([]float32, max(n, cap(s)+cap(s)/2))[:n]
}

// Zeros is [Floats] with every value 0.
func Zeros(ctx context.Context, s []float32, n int) ([]float32, error) {
	if n > cap(s) {
		return Floats(s, n), nil
	}
	return s[:n], Each(ctx, n, 1, func(lo, hi int) error {
		clear(s[lo:hi])
		return nil
	})
}

// Copy is [Floats] with the values of src.
func Copy(ctx context.Context, s, src []float32) ([]float32, error) {
	s = Floats(s, len(src))
	return s, Each(ctx, len(src), 1, func(lo, hi int) error {
		copy(s[lo:hi], src[lo:hi])
		return nil
	})
}

// Axpy adds alpha·x to y.
func Axpy(ctx context.Context, alpha float32, x, y []float32) error {
	return Each(ctx, len(x), 1, func(lo, hi int) error {
		simd.Axpy(alpha, x[lo:hi], y[lo:hi])
		return nil
	})
}

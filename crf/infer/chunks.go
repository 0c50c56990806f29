package infer

import "context"

// inChunks calls do on consecutive ranges of n rows of the given width, and checks ctx between them.
// One graph's tables can take a second to fill. Unlike work.Ranges it is serial and does not allocate.
func inChunks(ctx context.Context, n, width int, do func(lo, hi int) error) error {
	const values = 1 << 17
	for lo := 0; ; {
		hi := n
		if (n-lo)*width > values {
			hi = lo + max(values/width, 1)
		}
		if err := do(lo, hi); err != nil || hi == n {
			return err
		}
		if lo = hi; ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// zeros returns n zeros, in s if that has room.
func zeros(ctx context.Context, s []float32, n int) ([]float32, error) {
	if n > cap(s) {
		return resize(s, n), nil
	}
	return s[:n], inChunks(ctx, n, 1, func(lo, hi int) error {
		clear(s[lo:hi])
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

package work

import "context"

// Chunks calls do on consecutive ranges of n rows of the given width, and checks ctx between them.
// Unlike [Ranges] it is serial and does not allocate.
func Chunks(ctx context.Context, n, width int, do func(lo, hi int) error) error {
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

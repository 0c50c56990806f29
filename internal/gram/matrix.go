package gram

import (
	"context"
	"sync"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// taskCost is the multiply-adds between two looks at the context: some milliseconds.
const taskCost = 1 << 29

var scratches = sync.Pool{New: func() any { return new(Scratch) }}

// Matrix is [Columns.Block] over all the columns, in parallel. Nil rows are all the rows of x.
func (c *Columns) Matrix(ctx context.Context, dst []float32, stride int, x Rows, rows []int) error {
	return c.inParallel(ctx, dst, stride, batch{x, rows, 0, x.count(rows)}, false)
}

// Symmetric sets dst[i*stride+j] to the kernel value of columns i and j, for
// training rows. It computes half of the matrix, in parallel.
func (c *Columns) Symmetric(ctx context.Context, dst []float32, stride int) error {
	return c.inParallel(ctx, dst, stride, c.vectors, c.Cost() > simd.MultiplyAdds(simd.TransposeCost) && c.f.Pairing != Lookup)
}

func (c *Columns) inParallel(ctx context.Context, dst []float32, stride int, b batch, mirror bool) error {
	if err := c.Check(b.x); err != nil {
		return err
	}
	height := stripRows
	if b.n < 4*stripRows {
		height /= 4
	}
	width := max(taskCost/height/c.Cost()/Align, 1) * Align
	if mirror {
		width = min(width, 1024) // The mirror image is read from the cache.
	}
	across := (c.Len() + width - 1) / width
	tasks := (b.n + height - 1) / height * across
	return work.For(ctx, tasks, func(task int) error {
		s, _ := scratches.Get().(*Scratch)
		defer scratches.Put(s)
		lo, from := task/across*height, task%across*width
		hi := min(lo+height, b.n)
		if mirror {
			from += lo
		}
		to := min(from+width, c.Len())
		if from >= to {
			return nil
		}
		err := c.fill(dst[lo*stride+from:], stride, batch{b.x, b.rows, lo, hi - lo}, from, to, s)
		if from = max(from, hi); mirror && from < to {
			simd.Transpose(dst[from*stride+lo:], stride, dst[lo*stride+from:], stride, hi-lo, to-from)
		}
		return err
	})
}

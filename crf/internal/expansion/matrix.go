package expansion

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A tile of a kernel matrix stays in the cache between being computed and being used.
const tileRows, tileColumns = 48, 1024

// A matrix is the kernel between some rows and some columns. What it does not keep
// it computes when needed, to the same bits.
type matrix struct {
	rows    gram.Rows
	columns *gram.Columns
	kept    []float32 // the first rows
}

// scratch is the memory in which one goroutine uses a kernelMatrix.
type scratch struct {
	gram gram.Scratch
	tile []float32
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// keep computes as many rows as the cap on memory allows.
func (k *matrix) keep(ctx context.Context) error {
	n := k.columns.Len()
	rows := make([]int, max(0, min(work.Memory(ctx)/int64(4*n), int64(k.rows.Len()))))
	for i := range rows {
		rows[i] = i
	}
	k.kept = make([]float32, len(rows)*n)
	if err := k.columns.Matrix(ctx, k.kept, n, k.rows, rows); err != nil {
		return fmt.Errorf("crf: %w", err)
	}
	return nil
}

// tile returns the rows from lo up to hi of the columns from first up to last, and the
// distance between them. They last until s is used again.
func (k *matrix) tile(s *scratch, lo, hi, first, last int) (values []float32, stride int, err error) {
	if n := k.columns.Len(); int64(hi)*int64(n) <= int64(len(k.kept)) {
		return k.kept[lo*n+first:], n, nil
	}
	s.tile = array.Resize(s.tile, (hi-lo)*(last-first))
	if err := k.columns.Range(s.tile, last-first, k.rows, lo, hi, first, last, &s.gram); err != nil {
		return nil, 0, fmt.Errorf("crf: %w", err)
	}
	return s.tile, last - first, nil
}

// packedCoefficients holds a coefficient for each column and label, by tiles.
type packedCoefficients []simd.Packed

func (p *packedCoefficients) set(alpha []float32, labels int) {
	n := len(alpha) / labels
	*p = array.Resize(*p, (n+tileColumns-1)/tileColumns)
	for i := range *p {
		(*p)[i].PackColumns(alpha[i*tileColumns*labels:], labels, min(tileColumns, n-i*tileColumns), labels)
	}
}

// height returns how many rows make a tile that is quick to compute.
func (k *matrix) height() int {
	return min(max(1<<26/(tileColumns*max(k.columns.Cost(), 1)), 1), tileRows)
}

// addProduct adds K·alpha to dst, which has the rows from first on.
func (k *matrix) addProduct(ctx context.Context, dst []float32, labels, first int, alpha packedCoefficients) error {
	return work.Ranges(ctx, len(dst)/labels, k.height(), func(lo, hi int) error {
		s := scratches.Get().(*scratch)
		defer scratches.Put(s)
		for i := range alpha {
			values, stride, err := k.tile(s, first+lo, first+hi, i*tileColumns, i*tileColumns+alpha[i].Dim())
			if err == nil {
				err = ctx.Err()
			}
			if err != nil {
				return err
			}
			simd.AddMulPacked(dst[lo*labels:], labels, values, stride, hi-lo, &alpha[i])
		}
		return nil
	})
}

// preciseProduct sets dst to K·alpha, summed in float64.
func (k *matrix) preciseProduct(ctx context.Context, dst, alpha []float32, labels int) error {
	n, byLabel := k.columns.Len(), make([]float32, len(alpha))
	simd.Transpose(byLabel, n, alpha, labels, n, labels)
	return work.Ranges(ctx, len(dst)/labels, k.height(), func(lo, hi int) error {
		s := scratches.Get().(*scratch)
		defer scratches.Put(s)
		sums := make([]float64, (hi-lo)*labels)
		for first := 0; first < n; first += tileColumns {
			width := min(tileColumns, n-first)
			values, stride, err := k.tile(s, lo, hi, first, first+width)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			for at := range sums {
				sums[at] += simd.Dot64(values[at/labels*stride:][:width], byLabel[at%labels*n+first:][:width])
			}
		}
		simd.Narrow(dst[lo*labels:hi*labels], sums)
		return nil
	})
}

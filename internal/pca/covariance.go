package pca

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

const (
	blockRows   = 512 // rows in one chain of float32 sums
	flushBlocks = 16  // chains added in float32 before the sum moves to float64
	tileColumns = 64
	taskRows    = 48
)

// eachBlock calls do with successive blocks B of the centred and weighted rows from lo up
// to hi. Over all rows, C = Σ BᵀB.
func (p *problem) eachBlock(ctx context.Context, lo, hi int, do func(block []float32, rows int) error) error {
	size := min(hi-lo, blockRows, 1<<24/p.dim+1)
	var block []float32
	if p.rows == nil {
		block = make([]float32, size*p.dim)
	}
	for from := lo; from < hi; from += size {
		rows := min(size, hi-from)
		if p.rows != nil {
			block = p.rows[from*p.dim:]
		} else if err := p.fillBlock(ctx, block[:rows*p.dim], from); err != nil {
			return err
		}
		if err := do(block[:rows*p.dim], rows); err != nil {
			return err
		}
	}
	return nil
}

// fillBlock sets block to the centred and weighted rows from first on.
func (p *problem) fillBlock(ctx context.Context, block []float32, first int) error {
	factors := p.factors
	if p.Weights != nil {
		factors = factors[first:]
	}
	return work.Ranges(ctx, len(block)/p.dim, 1<<16/p.dim, func(lo, hi int) error {
		p.centre(block[lo*p.dim:hi*p.dim], first+lo, factors[lo:hi])
		return nil
	})
}

// crossSum accumulates AᵀB, for A of m columns and B of n.
type crossSum struct {
	sum    []float64 // empty until the first flush
	recent []float32 // not yet in sum
	blocks int
	m, n   int
	upper  bool // only the upper triangle is needed
	tiles  chan *tile
}

type tile struct {
	columns simd.Packed
	product []float32
}

func newCrossSum(ctx context.Context, m, n int, upper bool) *crossSum {
	c := &crossSum{n: n, upper: upper, tiles: make(chan *tile, min(work.Workers(ctx), (n+tileColumns-1)/tileColumns))}
	c.reset(m)
	for range cap(c.tiles) {
		c.tiles <- new(tile)
	}
	return c
}

func (c *crossSum) add(ctx context.Context, a, b []float32, rows int) error {
	if c.blocks++; c.blocks%flushBlocks == 0 {
		c.flush()
	}
	tiles := (c.n + tileColumns - 1) / tileColumns
	return work.For(ctx, tiles, func(i int) error {
		t := <-c.tiles
		defer func() { c.tiles <- t }()
		lo := (tiles - 1 - i) * tileColumns // the tallest first
		width, height := min(tileColumns, c.n-lo), c.m
		if c.upper {
			height = lo + width
		}
		t.columns.PackColumns(b[lo:], width, rows, c.n)
		t.product = append(t.product[:0], make([]float32, height*width)...)
		simd.AddMulTransposedPacked(t.product, width, a, c.m, height, &t.columns)
		for r := range height {
			simd.Axpy(1, t.product[r*width:][:width], c.recent[r*c.n+lo:][:width])
		}
		return nil
	})
}

// reset starts a sum for an A of m columns.
func (c *crossSum) reset(m int) {
	c.m, c.blocks = m, 0
	c.sum, c.recent = c.sum[:0], append(c.recent[:0], make([]float32, m*c.n)...)
}

// flush brings the sum up to date and returns it.
func (c *crossSum) flush() []float64 {
	c.sum = append(c.sum, make([]float64, len(c.recent)-len(c.sum))...)
	simd.AxpyRows64(c.sum, []float64{1}, [][]float32{c.recent})
	clear(c.recent)
	return c.sum
}

// round sets dst to the sum.
func (c *crossSum) round(dst []float32) {
	if len(c.sum) == 0 {
		copy(dst, c.recent)
		return
	}
	simd.Narrow(dst, c.flush())
}

func (p *problem) formMatrix(ctx context.Context) error {
	if p.matrix != nil {
		return nil
	}
	// A small matrix has too few tiles to share out, so runs of rows get a sum each.
	const fewTiles, mostRuns = 4 * tileColumns, 8
	n := p.n
	run := n
	if p.dim <= fewTiles {
		run = max(n/mostRuns+1, 4*blockRows, 16*p.dim)
	}
	sums := make([][]float64, (n+run-1)/run)
	err := work.Ranges(ctx, n, run, func(lo, hi int) error {
		c := newCrossSum(ctx, p.dim, p.dim, true)
		err := p.eachBlock(ctx, lo, hi, func(block []float32, rows int) error { return c.add(ctx, block, block, rows) })
		sums[lo/run] = c.flush()
		return err
	})
	if err != nil {
		return err
	}
	p.matrix = sums[0]
	for _, sum := range sums[1:] {
		floats.Add(p.matrix, sum)
	}
	return work.Ranges(ctx, p.dim, taskRows, func(lo, hi int) error {
		for j := range hi {
			for i := max(lo, j+1); i < hi; i++ {
				p.matrix[i*p.dim+j] = p.matrix[j*p.dim+i]
			}
		}
		return nil
	})
}

func (p *problem) matrixProduct() operator {
	var matrix simd.Packed
	matrix.PackColumns(narrow(p.matrix), p.dim, p.dim, p.dim)
	return func(ctx context.Context, dst, q []float32) error { return product(ctx, dst, q, &matrix) }
}

// rowProduct multiplies by C without forming it: QC = Σ (BQᵀ)ᵀB.
func (p *problem) rowProduct(ctx context.Context) operator {
	var packed simd.Packed
	c := newCrossSum(ctx, 0, p.dim, false)
	return func(ctx context.Context, dst, q []float32) error {
		c.reset(len(q) / p.dim)
		packed.PackRows(q, c.m, p.dim, p.dim)
		projected := make([]float32, min(blockRows, p.n)*c.m)
		err := p.eachBlock(ctx, 0, p.n, func(block []float32, rows int) error {
			if err := product(ctx, projected, block, &packed); err != nil {
				return err
			}
			return c.add(ctx, projected, block, rows)
		})
		c.round(dst)
		return err
	}
}

// product sets dst to the dot products of the rows of a with the vectors of b.
func product(ctx context.Context, dst, a []float32, b *simd.Packed) error {
	n, dim := b.Len(), b.Dim()
	return work.Ranges(ctx, len(a)/dim, taskSize(len(a)/dim, n*dim), func(lo, hi int) error {
		simd.MulPacked(dst[lo*n:], n, a[lo*dim:], dim, hi-lo, b)
		return nil
	})
}

// taskSize returns how many of the rows to hand out at once, if each costs so many multiply-adds.
func taskSize(rows, cost int) int {
	const tile, worthwhile = 12, 1 << 21
	return min(taskRows, (max(rows/2, worthwhile/max(cost, 1))/tile+1)*tile)
}

package exact

import (
	"context"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// coded is the finder for all but a few dimensions. It scans int8 codes for the
// rows that could be hits, and skips whole cells where the rows form clusters.
type coded struct {
	frame  *search.Frame
	levels []level // the narrow one, if any, and the wide one
	cells  cells
}

// Fewer rows than this are scanned faster than a pilot search tunes them.
const leastPiloted = 4096

func newCoded(ctx context.Context, x marginal.Dense, metric search.Metric, brief bool) (*coded, error) {
	n := x.Len()
	size, piloted := 128, n >= leastPiloted && !brief
	if piloted {
		size = min(max(n/8, 1024), 4096)
	}
	f, sample := search.NewFrame(x, metric, size)
	c := &coded{frame: f, levels: []level{{metric: metric, width: x.Dim}}}
	clustered := false
	if piloted && sample.Len() >= size/2 {
		s := newPilot(sample, n)
		narrow, ok, err := s.narrowLevel(ctx, metric)
		if err != nil {
			return nil, err
		}
		if ok {
			c.levels = []level{narrow, c.levels[0]}
		}
		clustered = s.hasContrast()
	}
	if !clustered {
		c.cells = consecutiveCells(n, c.levels[0].width)
	} else if err := c.cluster(ctx, x); err != nil {
		return nil, err
	}
	return c, c.encode(ctx, x)
}

// A block is the points of some rows.
type block struct {
	coder
	z      []float32 // stride(dim) apart
	points []search.Point
	y      []float32 // scratch for a narrow level
}

func newBlock() *block { return new(block) }

// place fills the block with the points of n rows. Row −1 is padding.
func (b *block) place(f *search.Frame, x marginal.Dense, n int, rowAt func(i int) int) {
	b.z, b.points = array.Resize(b.z, n*stride(x.Dim)), array.Resize(b.points, n)
	for i := range n {
		if row := rowAt(min(i+4, n-1)); row >= 0 {
			simd.Prefetch(x.Row(row))
		}
		if row := rowAt(i); row >= 0 {
			b.points[i] = f.Place(b.z[i*stride(x.Dim):][:x.Dim], x.Row(row))
		}
	}
}

// encode fills the levels, a tile at a time.
func (c *coded) encode(ctx context.Context, x marginal.Dense) error {
	tiles := c.cells.tiles()
	for i := range c.levels {
		l := &c.levels[i]
		l.codes = simd.ReserveCodes(tiles, l.width, l.sum())
	}
	return work.ForWith(ctx, tiles, newBlock, func(b *block, tile int) error {
		first := tile * simd.CodeTile
		b.place(c.frame, x, simd.CodeTile, func(i int) int { return c.cells.row(first + i) })
		for i := len(c.levels) - 1; i >= 0; i-- { // the wide level first, as projecting adds to the errors
			l := &c.levels[i]
			l.codes.Open(tile)
			y, room := l.project(&b.y, b.z, b.points), stride(l.width)
			for j, p := range b.points {
				if c.cells.row(first+j) >= 0 {
					l.code(&b.coder, first+j, y[j*room:][:room], p)
				}
			}
		}
		return nil
	})
}

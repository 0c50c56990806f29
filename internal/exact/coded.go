package exact

import (
	"context"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// coded is the finder for all but a few dimensions. It scans int8 codes for the
// rows that could be hits, and skips whole cells where the rows form clusters.
type coded struct {
	frame  *search.Frame // as it is saved; each level has its own
	levels []level       // the narrow one, if any, and the wide one
	cells  cells
}

// Fewer rows than this are scanned faster than a pilot search tunes them.
const leastPiloted = 4096

func (m Method) newCoded(ctx context.Context, x search.Matrix, metric search.Metric) (*coded, error) {
	n := x.Len()
	size, piloted := 128, n >= leastPiloted && !m.Untuned
	if piloted {
		size = min(max(n/8, 1024), 4096)
	}
	f, sample := search.NewFrame(x, metric, size)
	c := &coded{frame: f, levels: []level{newWideLevel(f, &x)}}
	clustered := false
	if piloted && sample.Len() >= size/2 {
		s := newPilot(sample, n)
		narrow, ok, err := s.narrowLevel(ctx, f, &c.levels[0], m.spareBytes(&x))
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

// spareBytes returns what each row may take beyond itself and its ID. An index of float32 stays within
// 1.4 times its rows' bytes plus 64 a row, and one of int8 within a third of that many, or 128 more than the codes.
func (m Method) spareBytes(x *search.Matrix) float64 {
	dim := float64(x.Dim)
	if x.Precision == search.Int8 {
		return max(4*dim/3, dim+128) - float64(4*x.Width+8) - m.Reserved
	}
	return (1-1.0/search.WasteRatio)*(5.6*dim+64) - (4*dim + 20)
}

// A block is the points of some rows.
type block struct {
	coder
	z      []float32 // stride(dim) apart
	points []search.Point
	y, row []float32 // scratch for a narrow level, and for a compact row
}

func newBlock() *block { return new(block) }

// place fills the block with the points of n rows. Row −1 is padding.
func (b *block) place(f *search.Frame, x *search.Matrix, n int, rowAt func(i int) int) {
	b.z, b.points = array.Resize(b.z, n*stride(x.Dim)), array.Resize(b.points, n)
	for i := range n {
		if row := rowAt(min(i+4, n-1)); row >= 0 {
			x.Prefetch(row)
		}
		if row := rowAt(i); row >= 0 {
			b.points[i] = f.Place(b.z[i*stride(x.Dim):][:x.Dim], x.Row(row, &b.row))
		}
	}
}

// encode fills the levels, a tile at a time.
func (c *coded) encode(ctx context.Context, x search.Matrix) error {
	tiles := c.cells.tiles()
	for i := range c.levels {
		l := &c.levels[i]
		l.codes = simd.ReserveCodes(tiles, l.codedWidth(), l.sum())
	}
	return work.ForWith(ctx, tiles, newBlock, func(b *block, tile int) error {
		first := tile * simd.CodeTile
		var placed *search.Frame
		for i := len(c.levels) - 1; i >= 0; i-- { // the wide level first, as projecting adds to the errors
			l := &c.levels[i]
			if placed != l.frame {
				placed = l.frame
				b.place(placed, &x, simd.CodeTile, func(i int) int { return c.cells.row(first + i) })
			}
			l.codes.Open(tile)
			y, room := l.project(&b.y, b.z, b.points), stride(l.width)
			for j, p := range b.points {
				if row := c.cells.row(first + j); row >= 0 {
					l.code(&b.coder, first+j, y[j*room:][:room], p, l.storedStep(&x, row, &b.row))
				}
			}
		}
		return nil
	})
}

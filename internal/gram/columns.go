package gram

import (
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

// Align is the step of the columns at which a block starts fastest.
const Align = simd.PanelWidth

const (
	// stripRows is the most rows prepared at once. The more there are, the fewer
	// times the columns are read from main memory.
	stripRows = 192
	// cancelled is the share of ‖a‖² + ‖b‖² below which their difference from 2a·b
	// is computed again from a − b. Distances thus keep a relative error ε of a few
	// millionths, and exp(−γd) is off by at most ε·γd·exp(−γd) ≤ ε/e, whatever γ is.
	cancelled = 1.0 / 16
)

// Columns is vectors prepared to be the columns of blocks. It is immutable and
// safe for concurrent use.
type Columns struct {
	f       Func
	vectors batch
	layout  layout
	tiling
}

// A layout holds columns in a form that suits their pairing and their density.
type layout interface {
	// prepare readies s for tiles of the rows of s.strip, from the given column on.
	prepare(s *Scratch, from int)
	// pair sets the pairings of the prepared rows lo ≤ i < hi with the columns from ≤ j < to.
	// A row meets its columns in ascending order.
	pair(dst []float32, stride, lo, hi, from, to int, s *Scratch)
}

// A tiling is how a layout wants blocks cut.
type tiling struct {
	height, width int  // of a tile, which is finished while it is in the cache
	cost          int  // of a value, roughly, in multiply-adds of a matrix product
	aligned       bool // tiles must start at a multiple of Align
}

// Scratch is the working space of one goroutine. The zero value is ready, and
// it stops allocating once it has grown.
type Scratch struct {
	list        []int
	strip       batch
	rows        []float32 // the strip, as a dense layout wants it
	view        []float32 // rows, or the input itself
	norms       []float32
	left, right []float32 // single rows with their zeros filled in
	edge        []float32
	sparse      sparseStrip
}

// Columns prepares the given rows of x, or all of them if rows is nil. It costs
// about one copy of them. The result refers to x, which must not change.
func (f Func) Columns(x Rows, rows []int) *Columns {
	c := &Columns{f: f, vectors: batch{x: x, rows: slices.Clone(rows), n: x.count(rows)}}
	switch {
	case c.Len() == 0:
	case f.Pairing == Lookup:
		c.layout, c.tiling = newLookup(&c.vectors)
	case f.Pairing == Custom:
		c.layout, c.tiling = newCalls(*f.custom, &c.vectors)
	case x.isSparse && !worthFilling(&c.vectors):
		c.layout, c.tiling = newInverted(f.Pairing, &c.vectors)
	default:
		c.layout, c.tiling = newPanels(f.Pairing, &c.vectors)
	}
	return c
}

// Len returns the number of columns.
func (c *Columns) Len() int { return c.vectors.n }

// Dim returns the number of features.
func (c *Columns) Dim() int { return c.vectors.x.Dim() }

// Cost returns the rough time of one value in a large block, in multiply-adds
// of a matrix product.
func (c *Columns) Cost() int { return max(c.cost, 1) }

// Check returns an error unless x has no rows or has the columns' features.
func (c *Columns) Check(x Rows) error {
	if x.Len() > 0 && x.Dim() != c.Dim() {
		return fmt.Errorf("%w: rows have %d features, want %d", marginal.ErrShape, x.Dim(), c.Dim())
	}
	return nil
}

// Block sets dst[i*stride+j-from] to the kernel value of row rows[i] of x and
// column j, for from ≤ j < to. Unlike elsewhere, nil rows are none. The bits of
// a value depend on its row and on c alone. It runs on the calling goroutine,
// and is several times faster a row with 12 rows or more than with one.
func (c *Columns) Block(dst []float32, stride int, x Rows, rows []int, from, to int, s *Scratch) error {
	// A copy keeps the caller's list from escaping to the heap.
	s.list = append(s.list[:0], rows...)
	return c.fill(dst, stride, batch{x, s.list, 0, len(rows)}, from, to, s)
}

// Range is [Columns.Block] for the rows lo ≤ i < hi of x.
func (c *Columns) Range(dst []float32, stride int, x Rows, lo, hi, from, to int, s *Scratch) error {
	return c.fill(dst, stride, batch{x, nil, lo, hi - lo}, from, to, s)
}

// A batch is the n rows of x that rows lists from its entry first on.
type batch struct {
	x        Rows
	rows     []int
	first, n int
}

func (b *batch) row(i int) int { return pick(b.rows, b.first+i) }

func (c *Columns) fill(dst []float32, stride int, b batch, from, to int, s *Scratch) error {
	if err := c.Check(b.x); err != nil || from == to {
		return err
	}
	defer func() { s.strip, s.view = batch{}, nil }() // so that pooled scratch keeps no input alive
	for lo := 0; lo < b.n; lo += stripRows {
		s.strip = batch{b.x, b.rows, b.first + lo, min(stripRows, b.n-lo)}
		if err := c.fillStrip(dst[lo*stride:], stride, from, to, s); err != nil {
			return err
		}
	}
	return nil
}

func (c *Columns) fillStrip(dst []float32, stride, from, to int, s *Scratch) error {
	c.layout.prepare(s, from)
	m, width := s.strip.n, c.width
	if m <= 2 {
		width *= 8
	}
	if skip := from % Align; skip > 0 && c.aligned {
		edge, end := sized(&s.edge, m*Align), min(to, from-skip+Align)
		c.layout.pair(edge, Align, 0, m, from-skip, end, s)
		for i := range m {
			if err := c.f.Finish(dst[i*stride:], edge[i*Align+skip:][:end-from]); err != nil {
				return err
			}
		}
		dst, from = dst[end-from:], end
	}
	for j := from; j < to; j += width {
		end := min(j+width, to)
		for lo := 0; lo < m; lo += c.height {
			hi, tile := min(lo+c.height, m), dst[lo*stride+j-from:]
			c.layout.pair(tile, stride, lo, hi, j, end, s)
			for i := range hi - lo {
				row := tile[i*stride:][:end-j]
				if err := c.f.Finish(row, row); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// distances turns the dot products of a row into its distances. It calls exact
// for each column j of dots where that would lose too many digits.
func distances(dots, norms []float32, norm float32, exact func(j int) float32) {
	simd.DotsToDistances(dots, norms, norm, cancelled)
	for j := 0; ; j++ {
		gap := simd.FirstNonFinite(dots[j:])
		if gap < 0 {
			return
		}
		j += gap
		dots[j] = exact(j)
	}
}

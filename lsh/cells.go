package lsh

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/huge"
	"github.com/marginal/marginal/internal/kmeans"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// cells is the order of [Cells]: rows by the distance of their cell's centre.
//
// All points are rotated. A row at offset r from its centre c has the code x̄, a
// rounding of r. As Gao and Long show, f·x̄·v with f = ‖r‖²/(x̄·r) estimates r·v without
// bias, and with a deviation of ‖r‖·‖v⊥‖·tan θ/√(d−1), where θ is the angle between x̄
// and r. So the squared distance from a query q is about
//
//	‖q − c‖² + (‖r‖² + 2f·x̄·c) − 2f·x̄·q
//
// which needs the query rounded to int8 only once, and not for each cell.
type cells struct {
	frame    *search.Frame
	rotation *rotation
	centres  marginal.Dense
	rough    simd.Codes // of the centres, to rank them by
	// A rank is lifted by the cell's spread, which adding unlift undoes. A rough
	// centre is off by at most centreErr times its length.
	unlift    []float32
	centreErr float64

	starts []int32 // the first tile of each cell, then the number of tiles
	sizes  []int32
	rows   []int32 // in each slot, or −1
	codes  simd.Codes
	// doubt is by how many deviations an estimate may exceed the worst hit's distance.
	doubt float64
}

// For a normal variable rounded to 1, 2 or 4 bits: the best step (Max, 1960), and the tan θ that it leaves.
var (
	roundingSteps    = [...]float64{1: 1.596, 2: 0.996, 4: 0.335}
	roundingTangents = [...]float64{1: 0.756, 2: 0.367, 4: 0.108}
)

// doubtShare is the share of the misses allowed that the errors of estimates may cause.
const doubtShare = 0.2

// slots returns the rows of a cell, and then its padding.
func (c *cells) slots(cell int) []int32 {
	return c.rows[int(c.starts[cell])*simd.CodeTile : int(c.starts[cell+1])*simd.CodeTile]
}

func (c *cells) size() (count, bits int) { return c.centres.Len(), int(c.codes.Sum) }

// newCells learns the centres from rows other than the held ones, which tuning will
// take for unseen queries.
func newCells(ctx context.Context, m *method, b *search.Body, bits int, held []int64) (*cells, error) {
	const rowsPerCentre = 64
	n := b.Len()
	// Ranking the centres and scanning the cells should take like times.
	count := min(cmp.Or(m.count, min(n/(2*simd.CodeTile), int(min(3, 1000/float64(b.Dim()))*math.Sqrt(float64(n)))+1)), n/16)
	switch { // the error falls with the bits of a whole code, which should be several hundred
	case bits > 0:
	case b.Dim() >= 512:
		bits = 1
	case b.Dim() >= 96:
		bits = 2
	default:
		bits = 4
	}
	c := &cells{doubt: distuv.UnitNormal.Quantile(1 - doubtShare*max(1-m.recall, 1e-5))}
	c.frame, _ = search.NewFrame(b.Dense, b.Metric, 1024)
	random := rand.New(rand.NewPCG(m.seed, 2))
	var err error
	if c.rotation, err = newRotation(ctx, random, b.Dim()); err != nil {
		return nil, err
	}
	rows, held := choose(random, n, rowsPerCentre*count+len(held)), slices.Sorted(slices.Values(held))
	rows = slices.DeleteFunc(rows, func(row int) bool {
		_, found := slices.BinarySearch(held, int64(row))
		return found
	})
	drawn, err := marginal.Dataset{X: b.Dense}.SubsetContext(ctx, rows)
	if err != nil {
		return nil, err
	}
	sample, _ := drawn.X.(marginal.Dense)
	for i := range sample.Len() {
		c.frame.Place(sample.Row(i), sample.Row(i))
	}
	fit, err := kmeans.Fit(ctx, sample.Data, sample.Dim, kmeans.Settings{K: count, Iterations: 8, Rough: true, Seed: m.seed})
	if err != nil {
		return nil, err
	}
	centres := marginal.Dense{Data: fit.Centres, Dim: b.Dim()}
	spreads, err := c.assign(ctx, b.Dense, centres)
	if err != nil {
		return nil, err
	}
	c.setCentres(centres, spreads)
	c.codes = simd.ReserveCodes(int(c.starts[count]), c.rotation.dim(), simd.CodeSum(bits))
	newCoder := func() *residualCoder { return newResidualCoder(c) }
	return c, work.ForWith(ctx, len(c.rows)/simd.CodeTile, newCoder, func(coder *residualCoder, tile int) error {
		c.codes.Open(tile)
		coder.codeTile(b.Dense, tile)
		return nil
	})
}

// assign puts each row in a slot of its nearest cell, and returns each cell's mean squared radius.
func (c *cells) assign(ctx context.Context, x, centres marginal.Dense) (spreads []float64, err error) {
	book, nearest, squares := kmeans.NewCodebook(centres), make([]int32, x.Len()), make([]float32, x.Len())
	size := min(max(1<<16/x.Dim, 48), x.Len())
	newBlock := func() marginal.Dense { return marginal.Dense{Data: make([]float32, size*x.Dim), Dim: x.Dim} }
	err = work.ForWith(ctx, search.CeilDiv(x.Len(), size), newBlock, func(z marginal.Dense, block int) error {
		first := block * size
		z = z.Slice(0, min(size, x.Len()-first))
		for i := range z.Len() {
			c.frame.Place(z.Row(i), x.Row(first+i))
		}
		found, err := book.Assign(ctx, z)
		for i, cell := range found {
			nearest[first+i], squares[first+i] = cell, simd.SquaredDistance(z.Row(i), centres.Row(int(cell)))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	c.sizes, c.starts = make([]int32, centres.Len()), make([]int32, centres.Len()+1)
	for _, cell := range nearest {
		c.sizes[cell]++
	}
	for cell, size := range c.sizes {
		c.starts[cell+1] = c.starts[cell] + int32(search.CeilDiv(int(size), simd.CodeTile))
	}
	c.rows = huge.Make[int32](int(c.starts[centres.Len()]) * simd.CodeTile)
	for slot := range c.rows {
		c.rows[slot] = -1
	}
	filled, spreads := make([]int, centres.Len()), make([]float64, centres.Len())
	for row, cell := range nearest {
		c.rows[int(c.starts[cell])*simd.CodeTile+filled[cell]] = int32(row)
		filled[cell]++
		// Points have a mean square of 1, so the limit only stops an outlier from hiding its cell.
		spreads[cell] += min(float64(squares[row]), 4) / float64(c.sizes[cell])
	}
	return spreads, nil
}

// lift is the share of its spread that a cell's rank has.
const lift = 0.4

// setCentres ranks a cell between the squared distance of its centre, and the mean
// of those of its rows, which is greater by the spread.
func (c *cells) setCentres(centres marginal.Dense, spreads []float64) {
	dim := c.rotation.dim()
	c.centres = marginal.Dense{Data: huge.Make[float32](centres.Len() * dim), Dim: dim}
	c.rough = simd.NewCodes(search.CeilDiv(centres.Len(), simd.CodeTile), dim, simd.Products)
	code, scratch := make([]int8, dim), make([]float32, dim)
	for cell := range centres.Len() {
		centre := c.centres.Row(cell)
		copy(centre, centres.Row(cell))
		c.rotation.apply(centre, scratch)
		step := roundPoint(code, scratch, centre, math.MaxInt8)
		c.rough.Set(cell, code, simd.Dot(scratch, scratch)+float32(lift*spreads[cell]), 0, step)
	}
	c.measureRounding()
}

// roundPoint codes x in int8, and returns the step.
func roundPoint(code []int8, rounded, x []float32, limit int8) float32 {
	step := max(simd.MaxAbs(x), search.Tiny) / float32(limit)
	simd.Quantize(code, rounded, x, step, limit)
	return step
}

// A residualCoder codes rows of cells.
type residualCoder struct {
	*cells
	offset, decoded []float32
	code            []int8
}

func newResidualCoder(c *cells) *residualCoder {
	dim := c.rotation.dim()
	return &residualCoder{c, make([]float32, dim), make([]float32, dim), make([]int8, dim)}
}

func (c *residualCoder) codeTile(x marginal.Dense, tile int) {
	next, _ := slices.BinarySearch(c.starts, int32(tile+1))
	centre, rows := c.centres.Row(next-1), c.rows[tile*simd.CodeTile:][:simd.CodeTile]
	for lane, row := range rows {
		if row < 0 {
			return
		}
		if ahead := rows[min(lane+2, len(rows)-1)]; ahead >= 0 {
			simd.Prefetch(x.Row(int(ahead)))
		}
		clear(c.offset[x.Dim:])
		point := c.frame.Place(c.offset[:x.Dim], x.Row(int(row)))
		c.rotation.apply(c.offset, c.decoded)
		simd.Axpy(-1, centre, c.offset)
		base, deviation, factor := c.round(centre)
		if point.Wild() {
			base = math.Inf(-1)
		}
		c.codes.Set(tile*simd.CodeTile+lane, c.code, float32(base), float32(deviation), float32(factor))
	}
}

// round codes the offset, and returns the row's terms of the estimate.
func (c *residualCoder) round(centre []float32) (base, deviation, factor float64) {
	squared, dim := simd.Dot64(c.offset, c.offset), float64(len(c.offset))
	if squared < search.Tiny {
		return 0, 0, 0
	}
	top := int32(1)<<c.codes.Sum - 1
	inverse, middle := float32(1/(roundingSteps[c.codes.Sum]*math.Sqrt(squared/dim))), float32(top)/2
	for j, v := range c.offset {
		level := min(max(int32(v*inverse+middle+0.5), 0), top)
		c.code[j], c.decoded[j] = int8(level), float32(level)-middle
	}
	factor = squared / simd.Dot64(c.decoded, c.offset)
	tangentSquared := max(factor*factor*simd.Dot64(c.decoded, c.decoded)/squared-1, 0)
	return squared + 2*factor*simd.Dot64(c.decoded, centre), 2 * math.Sqrt(squared*tangentSquared/(dim-1)), factor
}

package exact

import (
	"context"
	"math"
	"slices"
	"sort"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/kmeans"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// cells divides the tiles of a segment into runs that a batch of queries scans
// while they are in cache.
//
// Where there are centres, a cell is a k-means cluster of the first level's points,
// ordered by distance from its centre. By the triangle inequality, a query at
// distance D from the centre needs only the ring from D − τ to D + τ.
type cells struct {
	rows   int
	starts []int32 // the first tile of each cell, then the number of tiles

	order        []int32   // the row in each slot, or −1; nil if there are no centres
	centres      []float32 // stride(width) apart
	centreNorms  []float32
	inner, outer []float32 // for each tile, the least radius from it on and the greatest up to it
}

func consecutiveCells(rows, width int) cells {
	const cellBytes = 128 << 10
	c := cells{rows: rows}
	tiles := search.CeilDiv(rows, simd.CodeTile)
	for tile := 0; tile < tiles; tile += search.CeilDiv(cellBytes, (width+12)*simd.CodeTile) {
		c.starts = append(c.starts, int32(tile))
	}
	c.starts = append(c.starts, int32(tiles))
	return c
}

func (c *cells) count() int { return len(c.starts) - 1 }
func (c *cells) tiles() int { return int(c.starts[c.count()]) }

// row returns the row in a slot, or −1 for padding.
func (c *cells) row(slot int) int {
	switch {
	case c.order != nil:
		return int(c.order[slot])
	case slot < c.rows:
		return slot
	}
	return -1
}

// ring returns the tiles of a cell that may hold a radius from lo to hi.
func (c *cells) ring(cell int, lo, hi float64) (from, to int) {
	from, to = int(c.starts[cell]), int(c.starts[cell+1])
	if from == to || float64(c.outer[to-1]) < lo {
		return 0, 0
	}
	from += sort.Search(to-from, func(i int) bool { return float64(c.outer[from+i]) >= lo })
	if float64(c.inner[to-1]) > hi {
		to = from + sort.Search(to-from, func(i int) bool { return float64(c.inner[from+i]) > hi })
	}
	return from, to
}

// A member is a row of a cluster, and the interval that holds its true radius.
type member struct {
	cell         int32
	inner, outer float32
}

const (
	cellRows  = 6 * simd.CodeTile // at least, on average, since the last tile is half padding
	mostCells = 1 << 10           // as many as the keys of arrange have room for
)

func (c *coded) cluster(ctx context.Context, x search.Matrix) error {
	l, n := &c.levels[0], x.Len()
	room := stride(l.width)
	k := max(min(n/cellRows, mostCells, 1<<16/room), 2) // assigning a row costs k·room products

	sample := search.MatrixOf(search.SampleRows(x, 32*k))
	var b block
	b.place(l.frame, &sample, sample.Len(), func(i int) int { return i })
	fit, err := kmeans.Fit(ctx, l.project(&b.y, b.z, b.points), room, kmeans.Settings{K: k, Rough: true})
	if err != nil {
		return err
	}
	c.cells = cells{rows: n, centres: fit.Centres}
	centres := marginal.Dense{Data: fit.Centres, Dim: room}
	for cell := range k {
		c.cells.centreNorms = append(c.cells.centreNorms, roundUp(math.Sqrt(simd.Dot64(centres.Row(cell), centres.Row(cell)))))
	}

	members := make([]member, n)
	grain, codebook := max(1<<14/stride(x.Dim), 96), kmeans.NewCodebook(centres)
	err = work.ForWith(ctx, search.CeilDiv(n, grain), newBlock, func(b *block, i int) error {
		first := i * grain
		b.place(l.frame, &x, min(grain, n-first), func(i int) int { return first + i })
		y := marginal.Dense{Data: l.project(&b.y, b.z, b.points), Dim: room}
		nearest, err := codebook.Assign(ctx, y)
		for i, cell := range nearest {
			var radius float64
			if l.frame.Metric == search.L1 {
				radius = simd.L1Distance64(y.Row(i), centres.Row(int(cell)))
			} else {
				radius = math.Sqrt(simd.SquaredDistance64(y.Row(i), centres.Row(int(cell))))
			}
			errBound := b.points[i].Err
			members[first+i] = member{cell, -roundUp(errBound - radius), roundUp(radius + errBound)}
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.cells.arrange(ctx, members, k)
}

// roundUp returns a float32 that is no less than v, even if v is off in its last bits.
func roundUp(v float64) float32 { return float32(v + 2*search.Unit*math.Abs(v) + search.Tiny) }

// arrange gives each of k cells whole tiles, and orders its members outwards. The order
// goes by the leading bits of the radii, and inner and outer do not rely on it.
func (c *cells) arrange(ctx context.Context, members []member, k int) error {
	keys, firsts := make([]uint64, len(members)), make([]int, k+1)
	for row, m := range members {
		keys[row] = uint64(m.cell)<<54 | uint64(math.Float32bits(m.outer)>>9)<<32 | uint64(row)
		firsts[m.cell+1]++
	}
	keys, _, err := array.RadixSort(ctx, keys, nil, 32)
	if err != nil {
		return err
	}
	c.starts = make([]int32, k+1)
	for cell := range k {
		c.starts[cell+1] = c.starts[cell] + int32(search.CeilDiv(firsts[cell+1], simd.CodeTile))
		firsts[cell+1] += firsts[cell]
	}
	c.order = slices.Repeat([]int32{-1}, c.tiles()*simd.CodeTile)
	c.inner, c.outer = make([]float32, c.tiles()), make([]float32, c.tiles())
	return work.For(ctx, k, func(cell int) error {
		c.fill(cell, keys[firsts[cell]:firsts[cell+1]], members)
		return nil
	})
}

// fill puts in a cell the rows that are the low halves of keys.
func (c *cells) fill(cell int, keys []uint64, members []member) {
	first, end := int(c.starts[cell]), int(c.starts[cell+1])
	var greatest float32
	for tile := first; tile < end; tile++ {
		least := float32(math.Inf(1))
		for i, key := range keys[:min(simd.CodeTile, len(keys))] {
			m := members[uint32(key)]
			c.order[tile*simd.CodeTile+i], least, greatest = int32(uint32(key)), min(least, m.inner), max(greatest, m.outer)
		}
		c.inner[tile], c.outer[tile], keys = least, greatest, keys[min(simd.CodeTile, len(keys)):]
	}
	for tile := end - 2; tile >= first; tile-- {
		c.inner[tile] = min(c.inner[tile], c.inner[tile+1])
	}
}

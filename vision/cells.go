package vision

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// SIFT and HOG both start from histograms of gradient directions in square cells. A pixel
// shares its gradient between the two nearest directions, and between the four nearest
// cells by bilinear weights. So the histograms of all cells are samples of one plane for
// each direction under a separable triangular filter (Fulkerson, Vedaldi and Soatto,
// 2008), and overlapping descriptors share all the work.

// A cellGrid holds the histograms of cells, and the scratch memory that makes them.
type cellGrid struct {
	// histograms has a row for each column of cells, in which the cells follow each other.
	histograms plane

	padded  plane // the image with a margin
	split   plane // its latest rows, split by direction
	strips  plane // a row for each row of cells and direction, filtered vertically
	columns plane // the transpose of strips
	order   []int
	rows    []int32
}

// set computes the cells of the given side whose left edges are at xs and top edges at ys.
// A histogram holds mean gradients, which are differences over two pixels. There are none outside the image.
func (g *cellGrid) set(ctx context.Context, img *plane, directions simd.Directions, side int, xs, ys []int) error {
	bins, width := directions.Len(), (img.width+simd.PanelWidth-1)&^(simd.PanelWidth-1)
	triangle := cellWeights(side)
	g.pad(img, width)
	g.split.reshape(bins*width, len(triangle))
	g.strips.reshape(width, bins*len(ys))

	// Going down the image, each row is split once and kept until no cell needs it.
	g.order = append(g.order[:0], array.Range[int](0, len(ys))...)
	slices.SortFunc(g.order, func(a, b int) int { return cmp.Compare(ys[a], ys[b]) })
	next := 0
	for _, cell := range g.order {
		if err := ctx.Err(); err != nil {
			return err
		}
		weights := g.setTaps(triangle, ys[cell], img.height)
		for k, row := range g.rows {
			y := int(row)
			slot := y % g.split.height
			if g.rows[k] = int32(slot); y >= next {
				directions.Split(g.split.row(slot), g.padded.row(max(y-1, 0)), g.padded.row(y), g.padded.row(min(y+1, img.height-1)))
				next = y + 1
			}
		}
		simd.WeighRows(g.strips.pix[cell*bins*width:][:bins*width], weights, g.rows, g.split.pix, g.split.width)
	}

	g.columns.transpose(&g.strips)
	g.histograms.reshape(bins*len(ys), len(xs))
	for cell, x := range xs {
		weights := g.setTaps(triangle, x, img.width)
		simd.WeighRows(g.histograms.row(cell), weights, g.rows, g.columns.pix, g.columns.width)
	}
	return ctx.Err()
}

// pad repeats the first and last sample of each row, up to width + 2 in all.
func (g *cellGrid) pad(img *plane, width int) {
	g.padded.reshape(width+2, img.height)
	for y := range img.height {
		row := g.padded.row(y)
		copy(row[1:], img.row(y))
		row[0] = row[1]
		for x := img.width + 1; x < len(row); x++ {
			row[x] = row[img.width]
		}
	}
}

// cellWeights returns the weights of the 2·side pixels from side/2 before a cell's edge. They sum to 1.
func cellWeights(side int) []float32 {
	weights, centre := make([]float32, 2*side), float64(side/2)+float64(side-1)/2
	for k := range weights {
		weights[k] = float32((float64(side) - math.Abs(float64(k)-centre)) / float64(side*side))
	}
	return weights
}

// setTaps sets g.rows to the pixels, of so many, that count for the cell at edge, and returns their weights.
func (g *cellGrid) setTaps(triangle []float32, edge, pixels int) []float32 {
	start := edge - len(triangle)/4
	lo, hi := max(start, 0), min(start+len(triangle), pixels)
	g.rows = g.rows[:0]
	for i := lo; i < hi; i++ {
		g.rows = append(g.rows, int32(i))
	}
	return triangle[lo-start : hi-start]
}

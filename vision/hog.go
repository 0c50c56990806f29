package vision

import (
	"cmp"
	"context"
	"image"
	"math"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

// HOG describes each of some [Images] by its histograms of oriented gradients (Dalal and
// Triggs, 2005), as one dense row. It suits centred objects and the layout of scenes. It
// learns nothing, so it is its own transformer.
//
// The image's luma is scaled to Width×Height and cut into cells. Every block of 2×2 cells
// is scaled to unit length, capped at 0.2 and scaled again (L2-Hys). A nearly flat block is
// shortened as in [DenseSIFT]. Blocks, and the cells of a block, are listed column by
// column, so a row has (Width/Cell − 1)·(Height/Cell − 1)·4·Bins values: 1,764 by default.
type HOG struct {
	// Width and Height are multiples of Cell, from two cells up to 1,024 pixels. 0 means 8 cells.
	Width, Height int
	// Cell is the side of a cell in pixels, up to 128. 0 means 8.
	Cell int
	// Bins is the number of directions, from 2 to 36. Bin k is centred on gradients
	// k·180°/Bins clockwise from the right, and their opposites. 0 means 9.
	Bins int
}

func (h HOG) resolved() (HOG, error) {
	h.Cell, h.Bins = cmp.Or(h.Cell, 8), cmp.Or(h.Bins, 9)
	h.Width, h.Height = cmp.Or(h.Width, 8*h.Cell), cmp.Or(h.Height, 8*h.Cell)
	err := cmp.Or(
		checkRange("Cell", h.Cell, 1, 128), checkRange("Bins", h.Bins, 2, 36),
		checkRange("Width", h.Width, 2*h.Cell, 1024), checkRange("Height", h.Height, 2*h.Cell, 1024))
	if err == nil && (h.Width%h.Cell != 0 || h.Height%h.Cell != 0) {
		err = errSetting("Width and Height are %d and %d, want multiples of Cell, %d", h.Width, h.Height, h.Cell)
	}
	return h, err
}

// Learn implements [marginal.Step]. It reads no image.
func (h HOG) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnNothing(ctx, h, data)
}

// Fixed implements [feature.FixedStep].
func (h HOG) Fixed() marginal.Step { return h }

// A hogScratch is the memory for describing one image.
type hogScratch struct {
	grey  plane
	cells cellGrid
}

var hogScratches = sync.Pool{New: func() any { return new(hogScratch) }}

// Transform returns a [marginal.Dense] with a row for each image.
func (h HOG) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	h, images, err := prepare(ctx, h, x)
	if err != nil {
		return nil, err
	}
	xs, ys, directions := h.cellEdges(h.Width), h.cellEdges(h.Height), simd.NewDirections(h.Bins, false)
	return describeDense(ctx, images, (len(xs)-1)*(len(ys)-1)*4*h.Bins, func(row []float32, img image.Image) error {
		scratch := hogScratches.Get().(*hogScratch)
		defer hogScratches.Put(scratch)
		scratch.grey.setGrey(img, h.Width, h.Height)
		if err := scratch.cells.set(ctx, &scratch.grey, directions, h.Cell, xs, ys); err != nil {
			return err
		}
		histograms, pair := &scratch.cells.histograms, 2*h.Bins
		for x := range len(xs) - 1 {
			for y := range len(ys) - 1 {
				copy(row[:pair], histograms.row(x)[y*h.Bins:])
				copy(row[pair:2*pair], histograms.row(x + 1)[y*h.Bins:])
				normaliseBlock(row[:2*pair])
				row = row[2*pair:]
			}
		}
		return nil
	})
}

func (h HOG) cellEdges(pixels int) []int {
	edges := make([]int, pixels/h.Cell)
	for i := range edges {
		edges[i] = i * h.Cell
	}
	return edges
}

// normaliseBlock is L2-Hys. A block has a quarter of the cells of a SIFT descriptor, and so half its length.
func normaliseBlock(block []float32) {
	length := math.Sqrt(float64(simd.Dot(block, block)))
	limit := math.Float32bits(float32(0.2 * length))
	for i, v := range block { // floats that are not negative compare as their bits do, without a branch
		block[i] = math.Float32frombits(min(math.Float32bits(v), limit))
	}
	capped := math.Sqrt(float64(simd.Dot(block, block)))
	simd.ScaleBy(block, block, min(1, length/(flatContrast/2))/cmp.Or(capped, 1))
}

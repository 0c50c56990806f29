package vision

import (
	"cmp"
	"context"
	"image"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// A ColourSpace gives each colour three coordinates.
type ColourSpace int

// The spaces of a [ColourHistogram].
const (
	RGB ColourSpace = iota // red, green and blue
	HSV                    // hue from red by way of green, saturation and value; greys have hue 0
)

// A ColourHistogram describes each of some [Images] by the share of its pixels in each box
// of a colour space (Swain and Ballard, 1991), as one dense row that sums to 1. Compare
// rows with the χ² or intersection kernel, or take their square roots with
// [feature.Power] for a linear model. It learns nothing, so it is its own transformer.
type ColourHistogram struct {
	Space ColourSpace
	// Bins is the number of equal parts of each coordinate: up to 256 each, and 4,096 boxes
	// in all. Box (i, j, k) is feature (i·Bins[1] + j)·Bins[2] + k. A 0 means 8 in RGB, and
	// 16, 4 and 4 in HSV.
	Bins [3]int
}

const maxColourBoxes = 1 << 12

func (c ColourHistogram) resolved() (ColourHistogram, error) {
	if c.Space != RGB && c.Space != HSV {
		return c, errSetting("Space is %d", c.Space)
	}
	for k, usual := range [...][3]int{RGB: {8, 8, 8}, HSV: {16, 4, 4}}[c.Space] {
		c.Bins[k] = cmp.Or(c.Bins[k], usual)
		if err := checkRange("one of Bins", c.Bins[k], 1, 256); err != nil {
			return c, err
		}
	}
	return c, checkRange("the product of Bins", c.boxes(), 1, maxColourBoxes)
}

func (c ColourHistogram) boxes() int { return c.Bins[0] * c.Bins[1] * c.Bins[2] }

// Learn implements [marginal.Step]. It reads no image.
func (c ColourHistogram) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnNothing(ctx, c, data)
}

// Fixed implements [feature.FixedStep].
func (c ColourHistogram) Fixed() marginal.Step { return c }

// Transform returns a [marginal.Dense] with a row for each image.
func (c ColourHistogram) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	c, images, err := prepare(ctx, c, x)
	if err != nil {
		return nil, err
	}
	return describeDense(ctx, images, c.boxes(), func(row []float32, img image.Image) error { return c.describe(ctx, row, img) })
}

// A colourCounter has four counts for each box, which pixels take in turn. Neighbours
// often share a box, and each would otherwise wait for the increment of the one before.
type colourCounter struct {
	counts [maxColourBoxes][4]uint32
	boxes  []int32 // of the pixels of a row
}

var colourCounters = sync.Pool{New: func() any { return new(colourCounter) }}

func (c ColourHistogram) describe(ctx context.Context, shares []float32, img image.Image) error {
	counter := colourCounters.Get().(*colourCounter)
	defer colourCounters.Put(counter)
	img, _ = asStored(img)
	size, read := img.Bounds().Size(), rgbaReader(img)
	clear(counter.counts[:len(shares)])
	counter.boxes = array.Resize(counter.boxes, size.X)
	for y := range size.Y {
		if err := ctx.Err(); err != nil {
			return err
		}
		simd.ColourBins(counter.boxes, read(y), c.Bins, c.Space == HSV)
		counter.count()
	}
	share := 1 / (float64(size.X) * float64(size.Y))
	for box, n := range counter.counts[:len(shares)] {
		shares[box] = float32(float64(int64(n[0])+int64(n[1])+int64(n[2])+int64(n[3])) * share)
	}
	return nil
}

func (c *colourCounter) count() {
	const mask = maxColourBoxes - 1 // spares the bounds checks
	boxes := c.boxes
	for ; len(boxes) >= 8; boxes = boxes[8:] {
		c.counts[boxes[0]&mask][0]++
		c.counts[boxes[1]&mask][1]++
		c.counts[boxes[2]&mask][2]++
		c.counts[boxes[3]&mask][3]++
		c.counts[boxes[4]&mask][0]++
		c.counts[boxes[5]&mask][1]++
		c.counts[boxes[6]&mask][2]++
		c.counts[boxes[7]&mask][3]++
	}
	for _, box := range boxes {
		c.counts[box][0]++
	}
}

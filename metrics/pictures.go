package metrics

import (
	"fmt"
	"image"
	"image/color"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

// Pictures are compared a block at a time, so that the work stays in the cache.
const blockWidth, blockHeight = 256, 96

// A blockReader fills a slice for each channel with the rows of a block.
type blockReader func(channels [][]float32, block image.Rectangle)

// A picturePair is two pictures of one size.
type picturePair struct {
	truth, estimate blockReader
	size            image.Point
	channels        int
	peak            float64
}

func imagePair(truth, estimate image.Image) (picturePair, error) {
	if truth == nil || estimate == nil || truth.Bounds().Empty() {
		return picturePair{}, fmt.Errorf("metrics: %w: an image has no pixels", marginal.ErrEmpty)
	}
	size, other := truth.Bounds().Size(), estimate.Bounds().Size()
	if size != other {
		return picturePair{}, fmt.Errorf("metrics: %w: the truth has %d×%d pixels and the estimate %d×%d",
			marginal.ErrShape, size.X, size.Y, other.X, other.Y)
	}
	if size.X > math.MaxInt32/size.Y { // as an image.Uniform is
		return picturePair{}, fmt.Errorf("metrics: %w: %d×%d pixels, want under 2³¹", marginal.ErrTooLarge, size.X, size.Y)
	}
	pair := picturePair{imageReader(truth), imageReader(estimate), size, 3, math.MaxUint16}
	if isGrey(truth) && isGrey(estimate) {
		pair.channels = 1
	}
	return pair, nil
}

func isGrey(img image.Image) bool {
	switch img.(type) {
	case *image.Gray, *image.Gray16:
		return true
	}
	return false
}

func imageReader(img image.Image) blockReader {
	at := func(x, y int) color.RGBA64 { return color.RGBA64Model.Convert(img.At(x, y)).(color.RGBA64) }
	if direct, ok := img.(image.RGBA64Image); ok {
		at = direct.RGBA64At
	}
	origin := img.Bounds().Min
	return func(channels [][]float32, block image.Rectangle) {
		block = block.Add(origin)
		for i, y := 0, block.Min.Y; y < block.Max.Y; y++ {
			for x := block.Min.X; x < block.Max.X; x, i = x+1, i+1 {
				c := at(x, y)
				if channels[0][i] = float32(c.R); len(channels) == 3 {
					channels[1][i], channels[2][i] = float32(c.G), float32(c.B)
				}
			}
		}
	}
}

func planePair(truth, estimate []float32, width int, peak float64) (pair picturePair, err error) {
	switch {
	case len(truth) != len(estimate):
		return pair, fmt.Errorf("metrics: %w: %d estimates for %d pixels", marginal.ErrShape, len(estimate), len(truth))
	case len(truth) == 0:
		return pair, fmt.Errorf("metrics: %w: an image has no pixels", marginal.ErrEmpty)
	case width < 1 || len(truth)%width != 0:
		return pair, fmt.Errorf("metrics: %w: %d pixels do not make rows of %d", marginal.ErrShape, len(truth), width)
	case !(peak > 0 && peak <= math.MaxFloat32):
		return pair, fmt.Errorf("metrics: %w: the peak is %g, want a positive number", marginal.ErrSetting, peak)
	}
	for _, pix := range [][]float32{truth, estimate} {
		if i := simd.FirstNonFinite(pix); i >= 0 {
			return pair, fmt.Errorf("metrics: %w: pixel %d is %g", marginal.ErrNotFinite, i, pix[i])
		}
	}
	return picturePair{planeReader(truth, width), planeReader(estimate, width), image.Pt(width, len(truth)/width), 1, peak}, nil
}

func planeReader(pix []float32, width int) blockReader {
	return func(channels [][]float32, block image.Rectangle) {
		for y := range block.Dy() {
			copy(channels[0][y*block.Dx():][:block.Dx()], pix[(block.Min.Y+y)*width+block.Min.X:])
		}
	}
}

// meanOver averages a measure of the square windows of a side. sum adds it up over the
// windows that lie in one channel of one block, whose pixels it may overwrite.
func (p picturePair) meanOver(window int, sum func(x, y []float32, width int) float64) float64 {
	x, y := make([][]float32, p.channels), make([][]float32, p.channels)
	for c := range x {
		x[c], y[c] = make([]float32, p.blockPixels()), make([]float32, p.blockPixels())
	}
	overlap, total := window-1, 0.0
	for top := 0; top+overlap < p.size.Y; top += blockHeight - overlap {
		for left := 0; left+overlap < p.size.X; left += blockWidth - overlap {
			block := image.Rect(left, top, min(left+blockWidth, p.size.X), min(top+blockHeight, p.size.Y))
			p.truth(x, block)
			p.estimate(y, block)
			for c := range x {
				n := block.Dx() * block.Dy()
				total += sum(x[c][:n], y[c][:n], block.Dx())
			}
		}
	}
	return total / float64(p.channels) / float64((p.size.X-overlap)*(p.size.Y-overlap))
}

func (p picturePair) blockPixels() int { return min(p.size.X, blockWidth) * min(p.size.Y, blockHeight) }

func (p picturePair) psnr() float64 {
	mse := p.meanOver(1, func(x, y []float32, _ int) float64 { return simd.SquaredDistance64(x, y) })
	return decibels(p.peak, mse)
}

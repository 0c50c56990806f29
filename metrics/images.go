package metrics

import (
	"fmt"
	"image"
	"image/color"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

// PSNR returns the peak signal-to-noise ratio of two images of one size, in decibels:
//
//	10·log₁₀(white² / mean squared difference).
//
// Equal images give +Inf. The mean is over red, green and blue, as they would show
// on black. The images may differ in type, depth and origin.
func PSNR(truth, estimate image.Image) (float64, error) {
	pair, err := imagePair(truth, estimate)
	if err != nil {
		return 0, err
	}
	if mse, ok := byteMSE(truth, estimate); ok {
		return decibels(math.MaxUint8, mse), nil
	}
	return pair.psnr(), nil
}

// byteMSE returns the mean squared difference of two RGBA or two Gray images of one size.
func byteMSE(truth, estimate image.Image) (mse float64, ok bool) {
	x, xStride, depth := pixelBytes(truth)
	y, yStride, otherDepth := pixelBytes(estimate)
	if depth == 0 || depth != otherDepth {
		return 0, false
	}
	square := func(a, b uint8) int64 { d := int64(a) - int64(b); return d * d }
	var sum int64
	size := truth.Bounds().Size()
	for row := range size.Y {
		a, b := x[row*xStride:][:size.X*depth], y[row*yStride:][:size.X*depth]
		for i := 0; depth == 1 && i < len(a); i++ {
			sum += square(a[i], b[i])
		}
		for i := 0; depth == 4 && i < len(a)-3; i += 4 {
			sum += square(a[i], b[i]) + square(a[i+1], b[i+1]) + square(a[i+2], b[i+2])
		}
	}
	return float64(sum) / float64(size.X*size.Y) / float64(min(depth, 3)), true
}

// pixelBytes returns the pixels of an image and the bytes in each, or 0 for another type.
func pixelBytes(img image.Image) (pix []uint8, stride, depth int) {
	switch img := img.(type) {
	case *image.RGBA:
		return img.Pix, img.Stride, 4
	case *image.Gray:
		return img.Pix, img.Stride, 1
	}
	return nil, 0, 0
}

func decibels(peak, mse float64) float64 { return 20*math.Log10(peak) - 10*math.Log10(mse) }

// PlanePSNR is [PSNR] for values whose range, from black to white, is peak.
func PlanePSNR(truth, estimate []float32, peak float64) (float64, error) {
	pair, err := planePair(truth, estimate, max(len(truth), 1), peak)
	if err != nil {
		return 0, err
	}
	return pair.psnr(), nil
}

// SSIM returns the structural similarity of two images of one size (Wang, Bovik, Sheikh
// and Simoncelli, 2004): 1 if they are equal, and near 0 if they are unrelated. It is
// the mean of
//
//	(2·μx·μy + C₁)(2·σxy + C₂) / ((μx² + μy² + C₁)(σx² + σy² + C₂))
//
// over the 11×11 Gaussian windows, of deviation 1.5, that lie wholly in the image, with
// C₁ = (0.01·white)² and C₂ = (0.03·white)². Colour gives the mean of red, green and
// blue, read as by [PSNR]. An image smaller than the window is [ErrUndefined].
func SSIM(truth, estimate image.Image) (float64, error) {
	pair, err := imagePair(truth, estimate)
	if err != nil {
		return 0, err
	}
	return pair.ssim()
}

// PlaneSSIM is [SSIM] for rows of width values whose range, from black to white, is peak.
func PlaneSSIM(truth, estimate []float32, width int, peak float64) (float64, error) {
	pair, err := planePair(truth, estimate, width, peak)
	if err != nil {
		return 0, err
	}
	return pair.ssim()
}

// Pictures are compared a block at a time, so that the work stays in the cache.
const (
	blockWidth, blockHeight = 256, 96
	ssimWindow              = 11
)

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

// ssim works on s = x+y and d = x−y, which need four windowed means in place of five:
// 2·σxy = (σs² − σd²)/2 and σx² + σy² = (σs² + σd²)/2, and likewise for the means.
func (p picturePair) ssim() (float64, error) {
	if min(p.size.X, p.size.Y) < ssimWindow {
		return 0, undefined(fmt.Sprintf("SSIM needs 11×11 pixels, and there are %d×%d", p.size.X, p.size.Y))
	}
	const c1, c2 = 2 * 0.01 * 0.01, 2 * 0.03 * 0.03
	ss, dd := make([]float32, p.blockPixels()), make([]float32, p.blockPixels())
	blur := gaussianBlur(p.blockPixels())
	similarity := p.meanOver(ssimWindow, func(s, d []float32, width int) (sum float64) {
		// Taking off the block's first values keeps the squares small, and so the variances exact.
		x0, y0, scale := s[0], d[0], float32(1/p.peak)
		ss, dd := ss[:len(s)], dd[:len(s)]
		for i := range s {
			x, y := float32((s[i]-x0)*scale), float32((d[i]-y0)*scale) // rounded, so that no fused x−y tells equal pixels apart
			s[i], d[i], ss[i], dd[i] = x+y, x-y, (x+y)*(x+y), (x-y)*(x-y)
		}
		for _, moment := range [][]float32{s, d, ss, dd} {
			blur(moment, width)
		}
		s0, d0 := (float64(x0)+float64(y0))/p.peak, (float64(x0)-float64(y0))/p.peak
		for row := 0; row < len(s)-(ssimWindow-1)*width; row += width {
			for i := row; i <= row+width-ssimWindow; i++ {
				ms, md := float64(s[i]), float64(d[i])
				vs, vd := float64(ss[i])-ms*ms, float64(dd[i])-md*md
				ms, md = (ms+s0)*(ms+s0), (md+d0)*(md+d0)
				sum += (ms - md + c1) * (vs - vd + c2) / ((ms + md + c1) * (vs + vd + c2))
			}
		}
		return sum
	})
	if math.IsNaN(similarity) {
		return 0, fmt.Errorf("metrics: %w: the pixels are far too large for a peak of %g", marginal.ErrValue, p.peak)
	}
	return similarity, nil
}

// gaussianBlur returns a function that replaces each pixel by the weighted mean of
// the window whose top left corner it is, where that window fits.
func gaussianBlur(pixels int) func(pix []float32, width int) {
	bell := func(k int) float64 { return math.Exp(-math.Pow(float64(k-ssimWindow/2)/1.5, 2) / 2) }
	total := 0.0
	for k := range ssimWindow {
		total += bell(k)
	}
	weights, taps := make([]float32, ssimWindow), make([]int32, ssimWindow)
	for k := range ssimWindow {
		weights[k], taps[k] = float32(bell(k)/total), int32(k)
	}
	columns := make([]float32, pixels)
	return func(pix []float32, width int) {
		n := len(pix) - (ssimWindow-1)*width
		simd.WeighRows(columns[:n], weights, taps, pix, width)
		simd.WeighRows(pix[:n-ssimWindow+1], weights, taps, columns[:n], 1)
	}
}

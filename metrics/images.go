package metrics

import (
	"image"
	"math"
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

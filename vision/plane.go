package vision

import (
	"math"
	"slices"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// A plane is a grid of samples, row after row. Grey levels run from 0 to 1.
//
// Methods that set a plane reuse its memory, so scratch planes save allocations, and
// the zero value is ready for them. Their source must be another plane.
type plane struct {
	pix           []float32
	width, height int
}

// reshape sets the size, and leaves arbitrary samples.
func (p *plane) reshape(width, height int) {
	p.pix, p.width, p.height = array.Resize(p.pix, width*height), width, height
}

func (p *plane) row(y int) []float32 { return p.pix[y*p.width:][:p.width:p.width] }

func (p *plane) at(x, y int) float32 { return p.pix[y*p.width+x] }

// transpose sets p to src with rows and columns exchanged.
func (p *plane) transpose(src *plane) {
	p.reshape(src.height, src.width)
	simd.Transpose(p.pix, p.width, src.pix, src.width, src.height, src.width)
}

// mirror reverses each row if x is set, and each column if y is.
func (p *plane) mirror(x, y bool) {
	if y {
		slices.Reverse(p.pix)
	}
	if x != y {
		for i := range p.height {
			slices.Reverse(p.row(i))
		}
	}
}

// blur sets p to src under a Gaussian filter, cut off at 3σ. Beyond the border, the
// nearest sample is repeated.
func (p *plane) blur(src *plane, sigma float64) {
	p.reshape(src.width, src.height)
	weights := gaussian(sigma)
	radius := len(weights) / 2
	padded := make([]float32, src.width+2*radius)
	rows, shifts := make([]int32, len(weights)), make([]int32, len(weights))
	for k := range shifts {
		shifts[k] = int32(k)
	}
	for y := range src.height {
		for k := range rows {
			rows[k] = int32(min(max(y+k-radius, 0), src.height-1))
		}
		simd.WeighRows(padded[radius:][:src.width], weights, rows, src.pix, src.width)
		repeatEnds(padded, radius)
		simd.WeighRows(p.row(y), weights, shifts, padded, 1)
	}
}

// repeatEnds fills the margins of a row with the nearest sample between them.
func repeatEnds(row []float32, margin int) {
	first, last := row[margin], row[len(row)-1-margin]
	for k := range margin {
		row[k], row[len(row)-1-k] = first, last
	}
}

// gaussian returns an odd number of weights that sum to 1.
func gaussian(sigma float64) []float32 {
	radius := int(math.Ceil(3 * sigma))
	weights := make([]float32, 2*radius+1)
	weights[radius] = 1
	for d := 1; d <= radius; d++ {
		w := float32(math.Exp(-float64(d*d) / (2 * sigma * sigma)))
		weights[radius-d], weights[radius+d] = w, w
	}
	simd.ScaleBy(weights, weights, 1/simd.AbsoluteSum(weights))
	return weights
}

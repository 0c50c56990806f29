package metrics

import (
	"fmt"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

const ssimWindow = 11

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

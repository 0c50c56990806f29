package vision

import (
	"math"
	"slices"

	"github.com/marginal/marginal/internal/simd"
)

// A keypoint's angle and descriptor are histograms of the gradients around it (Lowe, 2004,
// sections 5 and 6). Both take 16×16 gradients from a patch that is resampled in the
// keypoint's own frame, less than σ apart. So their cost does not grow with the scale,
// and the weights of the samples are the same for every keypoint.
const (
	patchWidth = simd.PatchWidth

	angleBins   = 36
	angleReach  = 4.5 // σ, from the centre of the patch to its edge
	angleWindow = 1.5 // σ, of the Gaussian weights
	secondPeak  = 0.8 // of the highest peak, from which another makes a keypoint too

	descriptorCells = 4 // along a side
	descriptorBins  = 8
	descriptorDim   = descriptorCells * descriptorCells * descriptorBins
	descriptorCell  = 3   // σ, the width of a cell
	descriptorClip  = 0.2 // of the length; lighting changes large gradients most
)

// A gradientPatch is the scratch memory for one keypoint.
type gradientPatch struct {
	grey           [(patchWidth + 1) * (patchWidth + 1)]float32
	lengths, turns [patchWidth * patchWidth]float32
	angles         [angleBins / 2]float32
	binned         [patchWidth * descriptorBins * patchWidth]float32      // by row, bin and column
	pooled         [descriptorCells * descriptorBins * patchWidth]float32 // by row of cells, bin and column
}

// sample takes the gradients of a square around b whose sides are so many σ long, and
// whose x axis has the given angle.
func (p *gradientPatch) sample(level *plane, b blob, side, angle float32) {
	const half = patchWidth / 2
	sin, cos := math.Sincos(float64(angle))
	spacing := side * b.sigma / patchWidth
	dx, dy := spacing*float32(cos), spacing*float32(sin)
	reach := half*(max(dx, -dx)+max(dy, -dy)) + 1
	inside := min(b.x, b.y) > reach && b.x+reach < float32(level.width-1) && b.y+reach < float32(level.height-1)
	for row := range patchWidth + 1 {
		x, y := b.x-half*dx-float32(row-half)*dy, b.y-half*dy+float32(row-half)*dx
		if samples := p.grey[row*(patchWidth+1):][:patchWidth+1]; inside {
			level.sampleLine(samples, x, y, dx, dy)
		} else {
			for i := range samples {
				samples[i] = level.interpolate(x+float32(i)*dx, y+float32(i)*dy)
			}
		}
	}
	simd.PatchGradients(&p.lengths, &p.turns, &p.grey)
}

// interpolate returns the bilinear interpolant of a plane of at least 2×2 samples.
// Beyond the border, the nearest sample is repeated.
func (p *plane) interpolate(x, y float32) float32 {
	column, row := min(max(int(x), 0), p.width-2), min(max(int(y), 0), p.height-2)
	return bilinear(p.pix[row*p.width+column:], p.width, clampUnit(x-float32(column)), clampUnit(y-float32(row)))
}

func clampUnit(v float32) float32 {
	if v < 0 {
		return 0
	} else if v > 1 {
		return 1
	}
	return v
}

// sampleLine is interpolate at equal steps, all within the border.
func (p *plane) sampleLine(dst []float32, x, y, dx, dy float32) {
	pix, width := p.pix, p.width
	for i := range dst {
		column, row := int(x), int(y)
		dst[i] = bilinear(pix[row*width+column:], width, x-float32(column), y-float32(row))
		x, y = x+dx, y+dy
	}
}

func bilinear(corner []float32, stride int, right, down float32) float32 {
	top, bottom := corner[0]+right*(corner[1]-corner[0]), corner[stride]+right*(corner[stride+1]-corner[stride])
	return top + down*(bottom-top)
}

var angleWeights = func() (weights [patchWidth * patchWidth]float32) {
	for i := range weights {
		r := math.Hypot(patchOffset(i%patchWidth), patchOffset(i/patchWidth)) * 2 * angleReach / angleWindow
		weights[i] = float32(math.Exp(-r * r / 2))
	}
	return weights
}()

// patchOffset returns how far gradient i of a row is from the centre, as a share of the row.
func patchOffset(i int) float64 { return (float64(i)+0.5)/patchWidth - 0.5 }

// dominantAngles returns the peaks of the histogram of directions. They last until the next call.
func (p *gradientPatch) dominantAngles(level *plane, b blob) []float32 {
	p.sample(level, b, 2*angleReach, 0)
	var counts [2 * angleBins]float32 // over two turns, so that no index wraps
	for i, turn := range &p.turns {
		at, weight := (turn+1)*angleBins, p.lengths[i]*angleWeights[i]
		bin := int(at)
		share := weight * (at - float32(bin))
		counts[bin] += weight - share
		counts[bin+1] += share
	}
	for bin := range angleBins {
		counts[bin] += counts[bin+angleBins]
		counts[bin+angleBins] = counts[bin]
	}
	var smooth [angleBins + 2]float32 // from bin 2 on
	for i := range smooth {
		c := counts[i:][:5]
		smooth[i] = c[0] + c[4] + 4*(c[1]+c[3]) + 6*c[2]
	}
	angles, least := p.angles[:0], secondPeak*slices.Max(smooth[:])
	for i := range angleBins {
		if left, peak, right := smooth[i], smooth[i+1], smooth[i+2]; peak >= least && peak > left && peak >= right {
			bin := float32(i+3) + (right-left)/(2*(peak-left+(peak-right))) // the top of a parabola
			angles = append(angles, wrapAngle(float64(bin)*2*math.Pi/angleBins))
		}
	}
	return angles
}

// poolingWeights holds what each row or column of gradients gives to each row or column of cells:
// a triangle that reaches the next cell's centre, under a Gaussian of half the descriptor's width.
var poolingWeights, patchRows = func() (weights [descriptorCells][patchWidth]float32, rows [patchWidth]int32) {
	for i := range rows {
		rows[i] = int32(i)
		at := patchOffset(i) * (descriptorCells + 1)
		for cell := range weights {
			centre, r := float64(cell)-(descriptorCells-1)/2.0, at/(descriptorCells/2)
			weights[cell][i] = float32(max(0, 1-math.Abs(at-centre)) * math.Exp(-r*r/2))
		}
	}
	return weights, rows
}()

// appendDescriptor appends the histograms by row, column and direction. As in
// OpenCV, directions run from the keypoint's x axis away from its y axis.
func (p *gradientPatch) appendDescriptor(dst []float32, level *plane, b blob, angle float32) []float32 {
	const stride = descriptorBins * patchWidth
	p.sample(level, b, (descriptorCells+1)*descriptorCell, angle)
	clear(p.binned[:])
	for i := range uint(len(p.turns)) {
		at := (1 - p.turns[i]) * descriptorBins
		bin, first := int(at), i/patchWidth*stride+i%patchWidth
		share := p.lengths[i] * (at - float32(bin))
		p.binned[first+uint(bin)%descriptorBins*patchWidth] = p.lengths[i] - share
		p.binned[first+uint(bin+1)%descriptorBins*patchWidth] = share
	}
	for row := range poolingWeights {
		simd.WeighRows(p.pooled[row*stride:][:stride], poolingWeights[row][:], patchRows[:], p.binned[:], stride)
	}
	var d [descriptorDim]float32
	var sums [descriptorCells * descriptorBins]float32
	for column := range poolingWeights {
		simd.DotRows(sums[:], poolingWeights[column][:], p.pooled[:])
		for row := range descriptorCells {
			copy(d[(row*descriptorCells+column)*descriptorBins:][:descriptorBins], sums[row*descriptorBins:])
		}
	}
	clip := descriptorClip * float32(math.Sqrt(float64(simd.Dot(d[:], d[:]))))
	for i, v := range d {
		d[i] = min(v, clip)
	}
	if sum := simd.AbsoluteSum(d[:]); sum > 0 {
		simd.ScaleBy(d[:], d[:], 1/sum)
	}
	simd.SignedPower(d[:], d[:], 0.5)
	return append(dst, d[:]...)
}

// mirroredBins permutes a descriptor into that of the mirrored image. The keypoint's x axis
// follows the mirror, so its y axis is reversed: rows of cells swap, and directions change sign.
var mirroredBins = func() (from [descriptorDim]uint8) {
	for i := range from {
		cell, bin := i/descriptorBins, i%descriptorBins
		row, column := descriptorCells-1-cell/descriptorCells, cell%descriptorCells
		from[i] = uint8((row*descriptorCells+column)*descriptorBins + (descriptorBins-bin)%descriptorBins)
	}
	return from
}()

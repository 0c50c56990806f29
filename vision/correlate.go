package vision

import (
	"cmp"
	"math"
	"slices"
)

// Two aligned pictures are compared block by block, by their correlation, which ignores
// brightness and contrast. Adding the variance of noise to each moment lets flat blocks agree.
// The median over the blocks is not moved by what covers less than half of the picture.
const (
	blockSide     = 6       // samples
	blockBlur     = 0.7     // σ that forgives resampling and a small misalignment
	noiseVariance = 1.5e-5  // of about one grey level in 255
	flatVariance  = 1e-4    // at which a block has half the weight of one with detail
	leastOverlap  = 1.0 / 3 // of either picture
	leastBlocks   = 6       // with detail
)

// alignedDistance returns the Distance of a [Likeness], given the affine map from the samples of a to those of b.
func alignedDistance(a, b *plane, h Homography) float64 {
	zoom := math.Sqrt(math.Abs(h[0]*h[4] - h[1]*h[3]))
	if zoom < 1 { // the blocks are those of the coarser picture
		a, b, h, zoom = b, a, h.Inverse(), 1/zoom
	}
	if !(zoom*blockSide < float64(min(b.width, b.height))) {
		return 2
	}
	var coarse, fine plane
	coarse.blur(a, blockBlur)
	// Sampling has blurred each picture already, and interpolation blurs this one again.
	const sampled, interpolated = 1.0 / 6, 1.0 / 6 // variances of a triangle
	fine.blur(b, math.Sqrt(zoom*zoom*(blockBlur*blockBlur+sampled)-sampled-interpolated))

	type block struct{ distance, weight float64 }
	var blocks []block
	var total float64
	for top := a.height % blockSide / 2; top+blockSide <= a.height; top += blockSide {
		for left := a.width % blockSide / 2; left+blockSide <= a.width; left += blockSide {
			if va, vb, covariance, ok := blockMoments(&coarse, &fine, h, left, top); ok {
				correlation := (covariance + noiseVariance) / math.Sqrt((va+noiseVariance)*(vb+noiseVariance))
				weight := max(va, vb) / (max(va, vb) + flatVariance)
				blocks, total = append(blocks, block{max(1-correlation, 0), weight}), total+weight
			}
		}
	}
	area := float64(len(blocks) * blockSide * blockSide)
	if total < leastBlocks || area < leastOverlap*min(float64(len(a.pix)), float64(len(b.pix))/(zoom*zoom)) {
		return 2
	}
	slices.SortFunc(blocks, func(p, q block) int { return cmp.Compare(p.distance, q.distance) })
	median := 0
	for below := blocks[0].weight; below < total/2; below += blocks[median].weight {
		median++
	}
	return blocks[median].distance
}

// blockMoments returns the variances and the covariance of a block of a and its image in b,
// unless that is partly outside b.
func blockMoments(a, b *plane, h Homography, left, top int) (va, vb, covariance float64, ok bool) {
	const n = blockSide * blockSide
	var meanA, meanB float64
	for i := range n {
		x, y := left+i%blockSide, top+i/blockSide
		u, v := h.Apply(float64(x), float64(y))
		if !(u >= -1 && v >= -1 && u <= float64(b.width) && v <= float64(b.height)) {
			return 0, 0, 0, false
		}
		p, q := float64(a.at(x, y)), float64(b.interpolate(float32(u), float32(v)))
		meanA, meanB, va, vb, covariance = meanA+p/n, meanB+q/n, va+p*p/n, vb+q*q/n, covariance+p*q/n
	}
	return max(va-meanA*meanA, 0), max(vb-meanB*meanB, 0), covariance - meanA*meanB, true
}

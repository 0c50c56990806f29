package vision

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Two aligned pictures are compared block by block, by their correlation, which ignores
// brightness and contrast. A block is evidence only if it has detail in two directions
// (Shi and Tomasi, 1994): flat paint and straight edges, as of a frame, are alike everywhere.
//
// Half of the blocks that have detail in both pictures must agree. Those with detail in
// only one may be covered in the other, so of all blocks with detail a smaller share must.
// Flat blocks join those if their brightness differs, or a caption would decide for a plain sky.
//
// A detailed surround can outnumber the picture inside it. So a large square in which almost
// nothing agrees refutes a copy. A caption is as large, but too thin to hold such a square.
const (
	blockSide     = 6      // samples
	blockBlur     = 0.85   // σ that forgives resampling and a small misalignment
	noiseVariance = 1.5e-5 // of one grey level in 255
	faintDetail   = 3e-6   // the squared gradient, about half a grey level a sample, at which a block counts half
	shadeSlack    = 0.05   // the difference in brightness at which a flat block counts half
	edgeLeak      = 0.02   // the share of a straight edge's gradients that sampling turns along it

	leastShown   = 0.3     // of the blocks with detail in either picture
	leastOverlap = 1.0 / 3 // of one of the pictures
	leastBlocks  = 6       // with detail in both

	squareArea      = 1.0 / 6 // of the overlap
	leastSquareSide = 6       // blocks
	squareDetail    = 0.2     // the share of a square that must have detail in both pictures
	squareShare     = 1.0 / 8 // of that detail, which must lie within
	squareRefutes   = 0.15    // this distance
)

// A pictureBlock is samples in rows of blockSide.
type pictureBlock [blockSide * blockSide]float64

// A blockPair is a block of one picture compared with its place in the other.
type blockPair struct {
	column, row    int // among the blocks
	distance       float64
	both, either   float64    // whether they have detail, from 0 to 1
	mean, variance [2]float64 // in each picture
}

// alignedDistance returns the Distance of a [Likeness], given the map from the samples of a to those of b.
func alignedDistance(a, b *plane, h Homography) float64 {
	pairs := compareBlocks(a, b, h)
	if pairs == nil {
		return 2
	}
	return max(medianDistance(pairs), shownDistance(pairs), squareDistance(pairs))
}

// medianDistance is that within which half of the blocks with detail in both pictures lie.
func medianDistance(pairs []blockPair) float64 {
	return quantile(pairs, 0.5, 0, func(p *blockPair) float64 { return p.both })
}

// shownDistance is that within which leastShown of the blocks with detail in either picture lie.
func shownDistance(pairs []blockPair) float64 {
	return quantile(pairs, leastShown, shadedDifferently(pairs), func(p *blockPair) float64 { return p.either })
}

// squareDistance is the greatest distance of a square of blocks that refutes a copy, or 0 if none does.
func squareDistance(pairs []blockPair) (worst float64) {
	side := max(int(math.Ceil(math.Sqrt(squareArea*float64(len(pairs))))), leastSquareSide)
	square := make([]blockPair, 0, side*side)
	for _, corner := range pairs {
		square = square[:0]
		var both float64
		for i := range pairs {
			p := &pairs[i]
			if x, y := p.column-corner.column, p.row-corner.row; min(x, y) >= 0 && max(x, y) < side {
				square, both = append(square, *p), both+p.both
			}
		}
		if len(square) < side*side || both < squareDetail*float64(len(square)) {
			continue
		}
		if d := quantile(square, squareShare, 0, func(p *blockPair) float64 { return p.both }); d > squareRefutes {
			worst = max(worst, d)
		}
	}
	return worst
}

// quantile returns the distance within which sorted pairs have a share of the whole weight,
// which includes a weight at distance 2.
func quantile(pairs []blockPair, share, farthest float64, weight func(*blockPair) float64) float64 {
	left := share * farthest
	for i := range pairs {
		left += share * weight(&pairs[i])
	}
	for i := range pairs {
		if left -= weight(&pairs[i]); left <= 0 {
			return pairs[i].distance
		}
	}
	return 2
}

// compareBlocks returns the blocks that two pictures share, nearest first, or nil if they
// share too little area or detail to judge by.
func compareBlocks(a, b *plane, h Homography) []blockPair {
	// Under perspective the zoom varies. It is taken at the centre of the picture that shows less.
	zoom := zoomAtCentre(a, h)
	if float64(len(a.pix))*zoom*zoom > float64(len(b.pix)) {
		zoom = 1 / zoomAtCentre(b, h.Inverse())
	}
	if zoom < 1 { // the blocks are those of the coarser picture
		a, b, h, zoom = b, a, h.Inverse(), 1/zoom
	}
	if !(zoom*blockSide < float64(min(b.width, b.height))) {
		return nil
	}
	var coarse, fine plane
	coarse.blur(a, blockBlur)
	// Sampling has blurred each picture already, and interpolation blurs this one again.
	const sampled, interpolated = 1.0 / 6, 1.0 / 6 // variances of a triangle
	fine.blur(b, math.Sqrt(zoom*zoom*(blockBlur*blockBlur+sampled)-sampled-interpolated))

	var pairs []blockPair
	var both float64
	for top := a.height % blockSide / 2; top+blockSide <= a.height; top += blockSide {
		for left := a.width % blockSide / 2; left+blockSide <= a.width; left += blockSide {
			if pair, ok := compareBlock(&coarse, &fine, h, left, top); ok {
				pairs, both = append(pairs, pair), both+pair.both
			}
		}
	}
	area := float64(len(pairs) * blockSide * blockSide)
	if both < leastBlocks || area < leastOverlap*min(float64(len(a.pix)), float64(len(b.pix))/(zoom*zoom)) {
		return nil
	}
	slices.SortFunc(pairs, func(p, q blockPair) int { return cmp.Compare(p.distance, q.distance) })
	return pairs
}

func zoomAtCentre(p *plane, h Homography) float64 {
	a, b, c, d := h.jacobian(float64(p.width)/2, float64(p.height)/2)
	return math.Sqrt(math.Abs(a*d - b*c))
}

// compareBlock compares a block of a with its image in b, unless that is partly outside b.
func compareBlock(a, b *plane, h Homography, left, top int) (blockPair, bool) {
	var p, q pictureBlock
	for i := range p {
		x, y := left+i%blockSide, top+i/blockSide
		u, v := h.Apply(float64(x), float64(y))
		if !(u >= -1 && v >= -1 && u <= float64(b.width) && v <= float64(b.height)) {
			return blockPair{}, false
		}
		p[i], q[i] = float64(a.at(x, y)), float64(b.interpolate(float32(u), float32(v)))
	}
	variance, inP, inQ := [2]float64{p.covariance(&p), q.covariance(&q)}, p.detail(), q.detail()
	correlation := p.covariance(&q) / math.Sqrt(variance[0]*variance[1])
	return blockPair{left / blockSide, top / blockSide, min(max(1-correlation, 0), 2), min(inP, inQ), max(inP, inQ), [2]float64{p.mean(), q.mean()}, variance}, true
}

// shadedDifferently counts the flat blocks whose brightness differs, after the change of
// brightness and contrast that the blocks which agree show.
func shadedDifferently(pairs []blockPair) (count float64) {
	var mean, deviation [2]float64
	for side := range mean {
		var total, sum, squares float64
		for _, p := range pairs {
			weight := p.both / (CopyDistance*CopyDistance + p.distance*p.distance)
			total, sum, squares = total+weight, sum+weight*p.mean[side], squares+weight*(p.mean[side]*p.mean[side]+p.variance[side])
		}
		mean[side] = sum / total
		deviation[side] = math.Sqrt(squares/total - mean[side]*mean[side])
	}
	gain := math.Sqrt(deviation[1] / deviation[0]) // each picture goes half way
	for _, p := range pairs {
		d := (p.mean[0]-mean[0])*gain - (p.mean[1]-mean[1])/gain
		count += (1 - p.either) * d * d / (d*d + shadeSlack*shadeSlack)
	}
	return count
}

func (p *pictureBlock) mean() float64 { return floats.Sum(p[:]) / float64(len(p)) }

// covariance adds the variance of noise, so that faint blocks are not told apart by it.
func (p *pictureBlock) covariance(q *pictureBlock) float64 {
	return floats.Dot(p[:], q[:])/float64(len(p)) - p.mean()*q.mean() + noiseVariance
}

// detail rises from 0 to 1 with the lesser eigenvalue of the mean outer product of the gradients.
func (p *pictureBlock) detail() float64 {
	const n = (blockSide - 1) * (blockSide - 1)
	var xx, xy, yy float64 // along the diagonals
	for i := range n {
		corner := p[i+i/(blockSide-1):]
		x, y := corner[blockSide+1]-corner[0], corner[blockSide]-corner[1]
		xx, xy, yy = xx+x*x, xy+x*y, yy+y*y
	}
	mean, spread := (xx+yy)/2, math.Hypot((xx-yy)/2, xy)
	lesser := max(mean-spread-edgeLeak*(mean+spread), 0) / (2 * n)
	return lesser / (lesser + faintDetail)
}

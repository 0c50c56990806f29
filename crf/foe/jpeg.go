package foe

import (
	"context"
	"image"
	"math"
	"slices"
	"sync"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// JPEG cuts the luma into blocks of 8×8 pixels, and rounds each coefficient of a block's
// cosine transform to a multiple of that frequency's step. The decoded pixels still show
// this, also after cropping, mirroring or a quarter turn. Of the 64 places where the grid
// of blocks may lie, the true one has the most coefficients that are zero. The others
// there cluster at the multiples of their steps.
const (
	blockSide   = 8
	blockValues = blockSide * blockSide

	gridSquares, gridSide = 24, 32 // the squares of pixels that are searched for the grid
	tileCount, tileBlocks = 64, 8  // the squares of blocks that are then measured

	// Rounding the pixels moves a coefficient by about 0.3.
	zeroBelow, nonzeroAbove = 0.75, 1.5
	leastFit                = 0.5 // of the coefficients to their steps, by latticeFit
	leastSteps              = 4   // frequencies that must show two multiples of a step
)

// lumaWeights are those of red, green and blue in JPEG's luma.
var lumaWeights = [3]float32{0.299, 0.587, 0.114}

// A spectrum is the orthonormal cosine transform of a block. Frequency (u, v) is at 8v+u.
type spectrum [blockValues]float32

// band returns u+v for the frequency at k.
func band(k int) int { return k/blockSide + k%blockSide }

var blockBasis = sync.OnceValue(func() *simd.Packed {
	return simd.NewPacked(blockValues, blockValues, func(dst []float32, k int) {
		for i := range dst {
			dst[i] = float32(cosine(blockSide, k/blockSide, i/blockSide) * cosine(blockSide, k%blockSide, i%blockSide))
		}
	})
})

// spectra returns the transforms of the blocks of p that start at the given pixels, one after the other.
func spectra(p Plane, corners []int) []float32 {
	pixels, out := make([]float32, len(corners)*blockValues), make([]float32, len(corners)*blockValues)
	for i, corner := range corners {
		for y := range blockSide {
			*(*[blockSide]float32)(pixels[i*blockValues+y*blockSide:]) = [blockSide]float32(p.Pix[corner+y*p.Width:])
		}
	}
	simd.MulPacked(out, blockValues, pixels, blockValues, len(corners), blockBasis())
	return out
}

// luma returns JPEG's luma, which for a grey region is its own plane.
func (e region) luma() Plane {
	if len(e.colour) == 1 {
		return e.colour[0]
	}
	y := newPlane(e.rect.Dx(), e.rect.Dy())
	for c, plane := range e.colour {
		simd.Axpy(lumaWeights[c], plane.Pix, y.Pix)
	}
	return y
}

// A compression is what the pixels of an image show of its JPEG encoding.
type compression struct {
	origin  image.Point // of a block, from 0 to 7 each way
	steps   spectrum    // 0 where too few coefficients are left, or the step is too fine, to tell
	weights []float32   // of the channels in the luma
	tiles   []blockTile // a sample of the image
}

// A blockTile is a rectangle of blocks, row by row.
type blockTile struct {
	across int
	blocks []block
}

type block struct {
	spectrum
	at        image.Point // in blocks
	clipped   bool        // a pixel is black or white in some channel, which disturbs the spectrum
	hidden    bool        // a pixel is not opaque
	headroom  [3]float32  // how far each channel's mean is from black or white
	roughness float32     // set by smoothestFirst
}

// findCompression returns nil if src shows no sign of JPEG.
func findCompression(ctx context.Context, src source) (*compression, error) {
	origin, found, err := findGrid(ctx, src)
	if !found {
		return nil, err
	}
	c := &compression{origin: origin, weights: lumaWeights[:]}
	if len(src.read(image.Rect(0, 0, 1, 1)).colour) == 1 {
		c.weights = []float32{1}
	}
	parts := cut(src.size().Sub(origin).Div(blockSide), tileBlocks)
	c.tiles = make([]blockTile, min(len(parts), tileCount))
	err = work.For(ctx, len(c.tiles), func(i int) error {
		c.tiles[i] = c.readTile(src, parts[spread(i, len(c.tiles), len(parts))])
		return nil
	})
	if err != nil || !c.findSteps(false) && !c.findSteps(true) {
		return nil, err
	}
	return c, nil
}

// findGrid returns the corner of a block, if some place for it has clearly the most zeros.
func findGrid(ctx context.Context, src source) (origin image.Point, found bool, err error) {
	corners := src.size().Sub(image.Pt(blockSide-1, blockSide-1))
	side := image.Pt(min(corners.X, gridSide), min(corners.Y, gridSide)).Div(blockSide).Mul(blockSide)
	if side.X <= 0 || side.Y <= 0 {
		return origin, false, nil
	}
	across := corners.X / side.X
	all := across * (corners.Y / side.Y)
	counts := make([][blockValues]int, min(all, gridSquares))
	err = work.For(ctx, len(counts), func(i int) error {
		at := spread(i, len(counts), all)
		start := image.Pt(at%across*side.X, at/across*side.Y)
		luma := src.read(image.Rectangle{start, start.Add(side).Add(image.Pt(blockSide-1, blockSide-1))}).luma()
		for y := range side.Y {
			row := spectra(luma, array.Range[int](y*luma.Width, y*luma.Width+side.X))
			for x := range side.X {
				counts[i][y%blockSide*blockSide+x%blockSide] += countNonzero(row[x*blockValues:][:blockValues])
			}
		}
		return nil
	})
	nonzero := make([]int, blockValues)
	for _, count := range counts {
		for place, n := range count {
			nonzero[place] += n
		}
	}
	least := slices.Min(nonzero)
	place := slices.Index(nonzero, least)
	return image.Pt(place%blockSide, place/blockSide), err == nil && 100*least < 98*array.Nth(nonzero, blockValues/2), err
}

func countNonzero(values []float32) (n int) {
	for _, v := range values {
		// As bits the comparison takes no branch, which could not be predicted.
		n += int((math.Float32bits(zeroBelow) - math.Float32bits(v)&math.MaxInt32) >> 31)
	}
	return n
}

// readTile reads a rectangle that is given in blocks.
func (c *compression) readTile(src source, r image.Rectangle) blockTile {
	e := src.read(image.Rectangle{r.Min.Mul(blockSide), r.Max.Mul(blockSide)}.Add(c.origin))
	tile, corners := blockTile{r.Dx(), make([]block, area(r))}, make([]int, area(r))
	for i := range corners {
		corners[i] = (i/r.Dx()*e.rect.Dx() + i%r.Dx()) * blockSide
	}
	all := spectra(e.luma(), corners)
	hidden := countInPatches(e.alpha, func(a float32) bool { return a < whiteLevel })
	for i, corner := range corners {
		b := &tile.blocks[i]
		b.spectrum, b.at = spectrum(all[i*blockValues:]), r.Min.Add(image.Pt(i%r.Dx(), i/r.Dx()))
		b.hidden = hidden(corner) > 0
		for channel, plane := range e.colour {
			var sum float32
			for y := range blockSide {
				for _, v := range plane.Pix[corner+y*plane.Width:][:blockSide] {
					sum, b.clipped = sum+v, b.clipped || v <= 0 || v >= whiteLevel
				}
			}
			b.headroom[channel] = min(sum/blockValues, whiteLevel-sum/blockValues)
		}
	}
	return tile
}

// findSteps sets the steps, and reports whether they are beyond chance. Clipped blocks
// are the last resort, for a picture that is saturated throughout.
func (c *compression) findSteps(withClipped bool) bool {
	c.steps = spectrum{}
	const least, most = 6, 256 // coefficients to go by
	var sizes [blockValues][]float32
	for _, tile := range c.tiles {
		for i := range tile.blocks {
			b := &tile.blocks[i]
			for k := 1; k < blockValues && (withClipped || !b.clipped) && !b.hidden; k++ {
				if size := abs(b.spectrum[k]); size > nonzeroAbove {
					sizes[k] = append(sizes[k], size)
				}
			}
		}
	}
	proven := 0
	for k, all := range sizes {
		if len(all) < least {
			continue
		}
		sample := make([]float32, min(len(all), most))
		for i := range sample {
			sample[i] = all[i*len(all)/len(sample)]
		}
		var repeated bool
		if c.steps[k], repeated = stepOf(sample); repeated {
			proven++
		}
	}
	return proven >= leastSteps
}

// stepOf returns the step that best fits the sizes of some coefficients that are not zero,
// or 0, and whether they show its first two multiples. It sorts sizes.
func stepOf(sizes []float32) (step float32, repeated bool) {
	slices.Sort(sizes)
	has := func(value float32) bool {
		return slices.ContainsFunc(sizes, func(size float32) bool { return abs(size-value) < zeroBelow })
	}
	finest := float32(3)
	if has(4) && has(6) { // or else the errors of clipping pass for a step of 2
		finest = 2
	}
	best := leastFit * float32(len(sizes))
	for try := min(float32(int(sizes[len(sizes)/2]+1)), math.MaxUint8); try >= finest; try-- {
		var fit float32
		for _, size := range sizes {
			fit += latticeFit(size, try)
		}
		if fit > best {
			best, step = fit, try
		}
	}
	if step == 0 {
		return 0, false
	}
	repeated = has(step) && has(2*step)
	// If the first multiples are missing, the image was saved before with a coarser step.
	if least := sizes[len(sizes)/16]; least > 1.5*step && least > sizes[len(sizes)/2]/3 {
		step = least
	}
	return step, repeated
}

// latticeFit is 1 at a positive multiple of step, and falls to -1 half-way between two.
// It is 0 for a size that would round to 0, and on average for sizes that ignore the step.
func latticeFit(size, step float32) float32 {
	x := size / step
	if x < 0.5 {
		return 0
	}
	return 1 - 4*abs(x-float32(int(x+0.5)))
}

func abs(v float32) float32 { return math.Float32frombits(math.Float32bits(v) & math.MaxInt32) }

package vision

import (
	"cmp"
	"context"
	"image"
	"math"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/internal/simd"
)

// DenseSIFT describes each of some [Images] by RootSIFT descriptors of upright patches on
// a regular grid, at several scales. It gives [feature.Sets], with the centres of the
// patches as positions, to be pooled into one vector an image. It learns nothing, so it is
// its own transformer.
//
// A descriptor is Lowe's (2004): 4×4 cells of 8 gradient directions, capped at 0.2 of
// their length. As in VLFeat, the Gaussian window weighs whole cells. It is then divided by
// its sum and replaced by its square root (Arandjelović and Zisserman, 2012), which gives
// it unit length. A patch with less contrast than a ramp of a sixth of a grey level a
// pixel is shortened in proportion, down to zeros for a flat one.
//
// Value 32·x + 8·y + k is that of the cell in column x and row y, for gradients k·45°
// clockwise from the right. Values are bytes, in units of 1/512.
type DenseSIFT struct {
	// Patch is the side of the smallest patches in pixels, a multiple of 4 up to 256. 0 means 16.
	Patch int
	// Step is the distance in pixels between the smallest patches. 0 means 3/8 of Patch.
	Step int
	// Scales is the number of sizes of patch, up to 32. From each to the next, Patch and
	// Step grow by √2. Sizes that do not fit the image are left out. 0 means 5.
	Scales int
	// Pixels is the area to which a larger image is first scaled down, from 16·Patch² up
	// to 2²². An image of under 16·Patch² is enlarged to that. 0 means 90,000, or
	// 16·Patch² if that is more. The defaults then give up to about 4,400 descriptors.
	Pixels int
}

const (
	siftCells     = 4  // along a side of a patch
	leastPatches  = 16 // that would tile an image
	maxSIFTPixels = 1 << 22
	// flatContrast is the length of a histogram, before normalising, under which a patch
	// counts as flat. It is one grey level of 8 bits.
	flatContrast = 1.0 / 255
)

var siftDirections = simd.NewDirections(8, true)

// siftWindow is a Gaussian with σ of half the patch, at the centre of each value's cell.
var siftWindow = func() (window [simd.SIFTLen]float32) {
	for j := range window {
		x, y := float64(j/32)-1.5, float64(j/8%4)-1.5
		window[j] = float32(math.Exp(-(x*x + y*y) / (2 * 2 * 2)))
	}
	return window
}()

// resolved returns s with its defaults filled in, if it is valid.
func (s DenseSIFT) resolved() (DenseSIFT, error) {
	s.Patch = cmp.Or(s.Patch, 16)
	if s.Patch%siftCells != 0 {
		return s, errSetting("Patch is %d, want a multiple of %d", s.Patch, siftCells)
	}
	least := leastPatches * s.Patch * s.Patch
	s.Step, s.Scales, s.Pixels = cmp.Or(s.Step, s.Patch*3/8), cmp.Or(s.Scales, 5), cmp.Or(s.Pixels, max(90_000, least))
	return s, cmp.Or(
		checkRange("Patch", s.Patch, siftCells, 256),
		checkRange("Step", s.Step, 1, MaxImageSide),
		checkRange("Scales", s.Scales, 1, 32),
		checkRange("Pixels", s.Pixels, least, maxSIFTPixels))
}

// Learn implements [marginal.Step]. It reads no image.
func (s DenseSIFT) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnNothing(ctx, s, data)
}

// Fixed implements [feature.FixedStep].
func (s DenseSIFT) Fixed() marginal.Step { return s }

// Transform returns [feature.Sets] that decode and describe an image whenever its row is
// read, so a bad image is reported only then.
func (s DenseSIFT) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	s, images, err := prepare(ctx, s, x)
	if err != nil {
		return nil, err
	}
	return feature.SetsOnDemand(images.Len(), func(ctx context.Context, i int) (set feature.Set, err error) {
		err = images.use(ctx, i, func(img image.Image) (err error) {
			set, err = s.describe(ctx, img)
			return err
		})
		return set, err
	}), nil
}

// A siftScratch is the memory for describing one image.
type siftScratch struct {
	levels [2]plane
	cells  cellGrid
	starts []int32
}

var siftScratches = sync.Pool{New: func() any { return new(siftScratch) }}

// describe keeps the patches' size and shrinks the image, which also smooths it.
func (s DenseSIFT) describe(ctx context.Context, img image.Image) (feature.Set, error) {
	sizes, count := s.pyramid(img.Bounds().Size()), 0
	for _, size := range sizes {
		count += s.patchesAlong(size.X) * s.patchesAlong(size.Y)
	}
	set := feature.Set{
		Dim: simd.SIFTLen, Scale: 1.0 / 512,
		Bytes: make([]uint8, count*simd.SIFTLen), Positions: make([]feature.Position, 0, count),
	}
	scratch := siftScratches.Get().(*siftScratch)
	defer siftScratches.Put(scratch)
	for i, size := range sizes {
		level := &scratch.levels[i%2]
		if i == 0 {
			level.setGrey(img, size.X, size.Y)
		} else {
			level.resize(&scratch.levels[(i-1)%2], size.X, size.Y)
		}
		across, down := s.layOut(size.X), s.layOut(size.Y)
		if err := scratch.cells.set(ctx, level, siftDirections, s.Patch/siftCells, across.cellEdges, down.cellEdges); err != nil {
			return feature.Set{}, err
		}
		histograms, done := &scratch.cells.histograms, len(set.Positions)
		scratch.starts = scratch.starts[:0]
		for x, column := range across.firstCells {
			for y, row := range down.firstCells {
				scratch.starts = append(scratch.starts, int32(column*histograms.width+row*siftDirections.Len()))
				set.Positions = append(set.Positions, feature.Position{X: across.centres[x], Y: down.centres[y]})
			}
		}
		dst := set.Bytes[done*simd.SIFTLen : len(set.Positions)*simd.SIFTLen]
		simd.RootSIFT(dst, histograms.pix, scratch.starts, histograms.width, &siftWindow, flatContrast)
	}
	return set, nil
}

// pyramid returns the size of the image at each scale. There is at least one: a strip
// that is thinner than a patch is stretched.
func (s DenseSIFT) pyramid(size image.Point) (sizes []image.Point) {
	area := float64(size.X) * float64(size.Y)
	size = scaled(size, math.Sqrt(min(max(area, float64(leastPatches*s.Patch*s.Patch)), float64(s.Pixels))/area))
	fit := func(side int) int { return min(max(side, s.Patch), s.Pixels/s.Patch) }
	size = image.Pt(fit(size.X), fit(size.Y))
	for i := range s.Scales {
		if level := scaled(size, math.Exp2(-float64(i)/2)); min(level.X, level.Y) >= s.Patch {
			sizes = append(sizes, level)
		}
	}
	return sizes
}

func (s DenseSIFT) patchesAlong(pixels int) int { return (pixels-s.Patch)/s.Step + 1 }

// A patchAxis places patches and their cells along one side of an image.
type patchAxis struct {
	cellEdges  []int     // in pixels
	firstCells []int     // a patch has this cell and the three after it
	centres    []float32 // of the patches, as fractions of the side
}

// layOut centres the patches. Those a whole number of cells apart are placed one after
// the other, so that they share the cells in which they overlap.
func (s DenseSIFT) layOut(pixels int) patchAxis {
	n, cell := s.patchesAlong(pixels), s.Patch/siftCells
	margin, period := (pixels-s.Patch)%s.Step/2, 1
	for period*s.Step%cell != 0 {
		period++
	}
	shared := max(siftCells-period*s.Step/cell, 0)
	a := patchAxis{cellEdges: make([]int, 0, siftCells*n), firstCells: make([]int, n), centres: make([]float32, n)}
	for phase := range period {
		for i, held := phase, 0; i < n; i, held = i+period, shared {
			edge := margin + i*s.Step
			a.firstCells[i], a.centres[i] = len(a.cellEdges)-held, float32(edge+s.Patch/2)/float32(pixels)
			for k := held; k < siftCells; k++ {
				a.cellEdges = append(a.cellEdges, edge+k*cell)
			}
		}
	}
	return a
}

package foe

import (
	"context"
	"fmt"
	"image"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/work"
)

// cellSide is the side of the squares of pixels that a holeMap keeps in one word.
const cellSide = 8

// A holeMap has a bit for each missing pixel of an image.
type holeMap struct {
	size, grid image.Point // in pixels and in cells
	cells      []atomic.Uint64
}

func newHoleMap(size image.Point) holeMap {
	grid := size.Add(image.Pt(cellSide-1, cellSide-1)).Div(cellSide)
	return holeMap{size, grid, make([]atomic.Uint64, grid.X*grid.Y)}
}

func (h holeMap) locate(x, y int) (cell *atomic.Uint64, bit uint64) {
	return &h.cells[y/cellSide*h.grid.X+x/cellSide], 1 << (y%cellSide*cellSide + x%cellSide)
}

func (h holeMap) mark(x, y int) {
	cell, bit := h.locate(x, y)
	cell.Or(bit)
}

// missingIn returns how many pixels of a cell are missing.
func (h holeMap) missingIn(cell int) int { return bits.OnesCount64(h.cells[cell].Load()) }

func (h holeMap) missing() (n int) {
	for cell := range h.cells {
		n += h.missingIn(cell)
	}
	return n
}

// unpack sets the flags of e's pixels that lie in r.
func (h holeMap) unpack(flags []bool, e region, r image.Rectangle) {
	for y := r.Min.Y; y < r.Max.Y; y++ {
		for x := r.Min.X; x < r.Max.X; x++ {
			cell, bit := h.locate(x, y)
			flags[e.index(x, y)] = cell.Load()&bit != 0
		}
	}
}

func packMask(ctx context.Context, missing []bool, size image.Point) (holeMap, error) {
	holes := newHoleMap(size)
	return holes, work.Ranges(ctx, len(missing), 1<<16, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			if missing[i] {
				holes.mark(i%size.X, i/size.X)
			}
		}
		return nil
	})
}

// On the scale from a mask's background to its strongest ink, a pixel above strongInk is
// a hole, which the ringing of JPEG is not. One above faintInk is a hole if it touches
// such a pixel, as a smoothed edge does.
const strongInk, faintInk = 1.0 / 3, 1.0 / 32

// maxLabel is the strongest ink of a mask that numbers its holes 1, 2, 3 and so on.
const maxLabel = 64

// readMask finds the holes that a mask shows, by the rules of [Prior.Inpaint].
func readMask(ctx context.Context, mask image.Image, size image.Point) (holeMap, error) {
	if mask == nil {
		return holeMap{}, fmt.Errorf("%w: the mask is nil", marginal.ErrShape)
	}
	src := imageSource{mask}
	if own := src.size(); own != size {
		return holeMap{}, fmt.Errorf("%w: the mask has %dx%d pixels and the image %dx%d", marginal.ErrShape, own.X, own.Y, size.X, size.Y)
	}
	ink, scale, err := chooseInk(ctx, src)
	if err != nil {
		return holeMap{}, err
	}
	holes, strong, faint := newHoleMap(size), scale.at(strongInk), scale.at(faintInk)
	if scale.lo == 0 && scale.hi <= maxLabel {
		strong = 0
	}
	err = forBlocks(ctx, size, func(r image.Rectangle) error {
		e := src.read(r.Inset(-1).Intersect(image.Rectangle{Max: size}))
		levels := ink(e)
		for y := r.Min.Y; y < r.Max.Y; y++ {
			for x, v := range levels.Pix[e.index(r.Min.X, y):][:r.Dx()] {
				x += r.Min.X
				if v > strong || v > faint && countAround(levels, x-e.rect.Min.X, y-e.rect.Min.Y, func(v float32) bool { return v > strong }) > 0 {
					holes.mark(x, y)
				}
			}
		}
		return nil
	})
	_, plain := mask.(*image.Alpha)
	if share := float64(holes.missing()) / float64(size.X*size.Y); err == nil && !plain && share > 0.5 {
		err = fmt.Errorf("%w: the mask marks %.0f%% of the image, so it may be inverted: want holes in white on black, or on a transparent background",
			marginal.ErrValue, 100*share)
	}
	return holes, err
}

// A levelRange is the least and the greatest of some grey levels.
type levelRange struct{ lo, hi float32 }

func (r levelRange) at(share float32) float32 { return r.lo + share*(r.hi-r.lo) }

func (r levelRange) join(s levelRange) levelRange {
	return levelRange{min(r.lo, s.lo), max(r.hi, s.hi)}
}

func rangeOf(p Plane) levelRange {
	r := levelRange{p.Pix[0], p.Pix[0]}
	for _, v := range p.Pix {
		if v < r.lo {
			r.lo = v
		} else if v > r.hi {
			r.hi = v
		}
	}
	return r
}

// chooseInk returns what tells a mask's holes from its background, and the range of that.
func chooseInk(ctx context.Context, mask source) (ink func(region) Plane, scale levelRange, err error) {
	var mu sync.Mutex
	alpha, light := levelRange{lo: whiteLevel}, levelRange{lo: whiteLevel}
	err = forBlocks(ctx, mask.size(), func(r image.Rectangle) error {
		e := mask.read(r)
		a, l := rangeOf(opacity(e)), rangeOf(brightness(e))
		mu.Lock()
		defer mu.Unlock()
		alpha, light = alpha.join(a), light.join(l)
		return nil
	})
	switch {
	case alpha.lo < alpha.hi/2:
		return opacity, alpha, err
	case light.lo < light.hi/2:
		return brightness, light, err
	}
	return brightness, levelRange{0, whiteLevel}, err // a blank mask: all hole, or none
}

func opacity(e region) Plane {
	if e.alpha.Pix != nil {
		return e.alpha
	}
	return Plane{slices.Repeat([]float32{whiteLevel}, area(e.rect)), e.rect.Dx(), e.rect.Dy()}
}

// brightness overwrites e, and returns the greatest channel of each pixel as it shows on black.
func brightness(e region) Plane {
	e.premultiply()
	light := e.colour[0]
	for _, plane := range e.colour[1:] {
		for i, v := range plane.Pix {
			if v > light.Pix[i] {
				light.Pix[i] = v
			}
		}
	}
	return light
}

// countAround counts the 8 neighbours of a pixel that pass a test. Beyond the
// border, the nearest pixel stands in.
func countAround(p Plane, x, y int, test func(float32) bool) (n int) {
	for _, step := range [...][2]int{{-1, -1}, {0, -1}, {1, -1}, {-1, 0}, {1, 0}, {-1, 1}, {0, 1}, {1, 1}} {
		if test(p.Pix[min(max(y+step[1], 0), p.Height-1)*p.Width+min(max(x+step[0], 0), p.Width-1)]) {
			n++
		}
	}
	return n
}

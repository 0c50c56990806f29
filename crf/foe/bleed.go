package foe

import (
	"context"
	"image"
	"slices"

	"github.com/marginal/marginal/internal/array"
)

// Damage that was saved in a JPEG spreads past its exact mask. Chroma is stored coarsely,
// so the damage's colour bleeds a few pixels, and a filling would copy it from the rim.
// Luma rings throughout the blocks that the damage touches. So the chroma is filled in
// for a wider hole, and what rings is denoised, before the luma is filled in for good.
const (
	bleedReach = 2 // pixels
	leastKnown = 4 // a wider hole must leave one pixel in this many
	// Damage differs from its rim by this many grey levels more than twice what neighbours do elsewhere.
	leastContrast = 8
	// Painted damage repeats its colour along this share of its rim. Clipped white does so less often.
	paintedShare = 0.95
	// Ringing is at most this share of the contrast that causes it.
	ringShare = 0.15
	// Ringing has about this many times the step of the middle frequencies as its sigma.
	ringSteps     = 1.25
	chromaRinging = 2 // times that of the luma, as its steps are coarser
	// From this step up, at a quality of about 60 and below, the luma bleeds by a pixel too.
	coarseStep = 13
)

// An encoding is what inpainting needs to know of a JPEG.
type encoding struct {
	origin image.Point // of a block
	step   float32     // of the middle frequencies; 0 if it is too fine to matter
}

// encodingOf returns nil unless src was a JPEG, or has subsampled chroma as video does.
func encodingOf(ctx context.Context, src source) (*encoding, error) {
	c, err := findCompression(ctx, src)
	if c != nil {
		var steps []float32
		for _, k := range c.keptFrequencies(0) {
			steps = append(steps, c.steps[k])
		}
		if len(steps) == 0 {
			return &encoding{c.origin, slices.Max(c.steps[:])}, nil
		}
		return &encoding{c.origin, array.Nth(steps, len(steps)/2)}, nil
	}
	if s, ok := src.(imageSource); ok && err == nil {
		if img, ok := s.image.(*image.YCbCr); ok && img.SubsampleRatio != image.YCbCrSubsampleRatio444 {
			return &encoding{}, nil
		}
	}
	return nil, err
}

// withRims returns the tiles with the cells around their holes added, each to one tile.
func (h holeMap) withRims(tiles []holeTile) []holeTile {
	wider, taken := make([]holeTile, len(tiles)), make([]bool, len(h.cells))
	for i, tile := range tiles {
		wider[i] = holeTile{slices.Clone(tile.cells), tile.window.Inset(-cellSide).Intersect(image.Rectangle{Max: h.size})}
		for _, cell := range tile.cells {
			h.neighbours(cell, 1, func(next int32) {
				if !taken[next] && h.missingIn(int(next)) == 0 {
					taken[next], wider[i].cells = true, append(wider[i].cells, next)
				}
			})
		}
	}
	return wider
}

// compressedContrast returns how far the holes' contents differ from their rims, in grey
// levels, if they were compressed along with them. It is 0 if nothing can have spread:
// the contents do not stand out, or are one exact colour, so were painted after decoding.
func (e region) compressedContrast(missing []bool) float32 {
	difference := func(i, j int) (d float32) {
		for _, plane := range e.colour {
			d = max(d, abs(plane.Pix[i]-plane.Pix[j]))
		}
		return d
	}
	var across, outside, rim, known, repeats float64 // sums and counts over pairs of neighbours
	width, last := e.rect.Dx(), slices.Index(missing, true)
	for i := range missing {
		for _, j := range [...]int{i + min(width-1-i%width, 1), i + width} {
			switch hole := i; {
			case j == i || j >= len(missing):
			case missing[i] != missing[j]:
				if missing[j] {
					hole = j
				}
				if difference(hole, last) == 0 {
					repeats++
				}
				across, rim, last = across+float64(difference(i, j)), rim+1, hole
			case !missing[i]:
				outside, known = outside+float64(difference(i, j)), known+1
			}
		}
	}
	contrast := across / rim // a hole in a Plane may hold NaN
	if !array.Finite(contrast) || contrast <= 2*outside/max(known, 1)+leastContrast || repeats > paintedShare*rim {
		return 0
	}
	return float32(contrast)
}

// fillCompressed inpaints an opaque region of a JPEG, and returns the pixels that it changed.
func (p *Prior) fillCompressed(ctx context.Context, e region, missing []bool, jpeg encoding, contrast float32) ([]bool, error) {
	sigma := float64(min(ringSteps*jpeg.step, ringShare*contrast)) // of the ringing
	luma, blurred := e.luma(), missing
	if jpeg.step >= coarseStep {
		if wider := dilate(missing, luma.Width); leavesEnough(wider) {
			blurred = wider
		}
	}
	changed := e.touchedBlocks(blurred, jpeg.origin)
	if err := p.fillRinging(ctx, luma, blurred, changed, sigma); err != nil || len(e.colour) == 1 {
		return changed, err
	}
	bled, near := blurred, missing
	for distance := 1; distance <= cellSide; distance++ { // a block of chroma may be 16 pixels wide
		if near = dilate(near, luma.Width); distance <= bleedReach && leavesEnough(near) {
			bled = near
		}
	}
	red, green, blue := e.colour[0].Pix, e.colour[1].Pix, e.colour[2].Pix
	for i, y := range e.luma().Pix {
		red[i], blue[i] = red[i]-y, blue[i]-y
	}
	for _, chroma := range [...]Plane{e.colour[0], e.colour[2]} {
		if err := p.fillRinging(ctx, chroma, bled, near, chromaRinging*sigma); err != nil {
			return nil, err
		}
	}
	for i, y := range luma.Pix {
		green[i] = y - (lumaWeights[0]*red[i]+lumaWeights[2]*blue[i])/lumaWeights[1]
		red[i], blue[i] = red[i]+y, blue[i]+y
	}
	return near, nil
}

// fillRinging inpaints in place, from surroundings that it first denoises where they ring.
func (p *Prior) fillRinging(ctx context.Context, plane Plane, missing, ringing []bool, sigma float64) error {
	if sigma > 0 {
		if err := diffuse(ctx, plane, missing); err != nil {
			return err
		}
		smooth, err := p.denoise(ctx, plane, sigma)
		if err != nil {
			return err
		}
		for i, rings := range ringing {
			if rings {
				plane.Pix[i] = smooth.Pix[i]
			}
		}
	}
	return p.fillPlane(ctx, plane, missing)
}

// touchedBlocks marks the pixels of every block that has a missing one.
func (e region) touchedBlocks(missing []bool, origin image.Point) []bool {
	width, touched := e.rect.Dx(), make([]bool, len(missing))
	shift := e.rect.Min.Sub(origin).Mod(image.Rect(0, 0, blockSide, blockSide))
	across := width/blockSide + 2
	blocks := make([]bool, across*(e.rect.Dy()/blockSide+2))
	blockOf := func(i int) int { return (i/width+shift.Y)/blockSide*across + (i%width+shift.X)/blockSide }
	for i, hole := range missing {
		if hole {
			blocks[blockOf(i)] = true
		}
	}
	for i := range touched {
		touched[i] = blocks[blockOf(i)]
	}
	return touched
}

// dilate returns the marks with their eight neighbours.
func dilate(marks []bool, width int) []bool {
	wider := make([]bool, len(marks))
	for i, marked := range marks {
		if !marked {
			continue
		}
		for j := i - min(i%width, 1); j <= i+min(width-1-i%width, 1); j++ {
			for _, k := range [...]int{j - width, j, j + width} {
				if k >= 0 && k < len(wider) {
					wider[k] = true
				}
			}
		}
	}
	return wider
}

// leavesEnough says whether a wider hole leaves enough pixels to be filled from.
func leavesEnough(marks []bool) bool {
	n := 0
	for _, mark := range marks {
		if !mark {
			n++
		}
	}
	return leastKnown*n >= len(marks)
}

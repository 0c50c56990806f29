package foe

import (
	"context"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/marginal/marginal"
)

// maxHoleWindow is the most pixels that are solved in one piece to fill a hole.
const maxHoleWindow = 1 << 23

// A holeTile fills the missing pixels of some cells from the pixels of a window.
type holeTile struct {
	cells  []int32
	window image.Rectangle
}

func (p *Prior) inpaintCopy(ctx context.Context, src source, holes holeMap) (canvas, error) {
	if err := p.checkUsable(); err != nil {
		return nil, err
	}
	if holes.missing() == holes.size.X*holes.size.Y {
		return nil, fmt.Errorf("%w: the mask marks every pixel, so none is left to fill them from", marginal.ErrEmpty)
	}
	tiles, err := holes.tiles(ctx, p.inpaintReach(), tileSide)
	if err != nil {
		return nil, err
	}
	dst, err := src.clone(ctx)
	if err != nil {
		return nil, err
	}
	return dst, p.inpaintTiles(ctx, dst, src, holes, tiles)
}

func (p *Prior) inpaintTiles(ctx context.Context, dst canvas, src source, holes holeMap, tiles []holeTile) error {
	jpeg, err := encodingOf(ctx, src)
	if err != nil {
		return err
	}
	if jpeg != nil {
		tiles = holes.withRims(tiles)
	}
	largest := 0
	for _, tile := range tiles {
		largest = max(largest, area(tile.window))
	}
	return forTiles(ctx, "inpaint", len(tiles), largest, func(ctx context.Context, i int) (err error) {
		e := src.read(tiles[i].window)
		missing := make([]bool, area(e.rect))
		holes.unpack(missing, e, e.rect)
		var contrast float32
		if jpeg != nil && e.alpha.Pix == nil {
			contrast = e.compressedContrast(missing)
		}
		changed := missing
		if contrast > 0 {
			changed, err = p.fillCompressed(ctx, e, missing, *jpeg, contrast)
		} else {
			err = p.fillRegion(ctx, e, missing)
		}
		if err != nil {
			return err
		}
		for _, cell := range tiles[i].cells {
			dst.write(e, holes.cellBounds(cell), changed)
		}
		return nil
	})
}

// fillRegion inpaints colour and alpha in place.
func (p *Prior) fillRegion(ctx context.Context, e region, missing []bool) error {
	// Premultiplied colours mix as they should: a transparent one counts for nothing.
	e.premultiply()
	e.toOpponent()
	for _, plane := range append(slices.Clip(e.colour), e.alpha) {
		if err := p.fillPlane(ctx, plane, missing); err != nil {
			return err
		}
	}
	e.fromOpponent()
	e.unpremultiply()
	return nil
}

// fillPlane inpaints in place. A plane whose known pixels are equal, as alpha's mostly
// are, needs no solver.
func (p *Prior) fillPlane(ctx context.Context, plane Plane, missing []bool) error {
	if plane.Pix == nil {
		return nil
	}
	level, flat := plane.Pix[slices.Index(missing, false)], true
	for i, hole := range missing {
		if hole {
			plane.Pix[i] = level
		}
		flat = flat && plane.Pix[i] == level
	}
	if flat {
		return ctx.Err()
	}
	filled, err := p.inpaint(ctx, plane, missing)
	copy(plane.Pix, filled.Pix)
	return err
}

func (h holeMap) cellBounds(cell int32) image.Rectangle {
	x, y := int(cell)%h.grid.X*cellSide, int(cell)/h.grid.X*cellSide
	return image.Rect(x, y, min(x+cellSide, h.size.X), min(y+cellSide, h.size.Y))
}

func (h holeMap) boundsOf(cells []int32) (r image.Rectangle) {
	for _, cell := range cells {
		r = r.Union(h.cellBounds(cell))
	}
	return r
}

// neighbours calls visit for each cell within a distance of a cell, along both axes.
func (h holeMap) neighbours(cell int32, distance int, visit func(cell int32)) {
	x, y := int(cell)%h.grid.X, int(cell)/h.grid.X
	for v := max(y-distance, 0); v <= min(y+distance, h.grid.Y-1); v++ {
		for u := max(x-distance, 0); u <= min(x+distance, h.grid.X-1); u++ {
			visit(int32(v*h.grid.X + u))
		}
	}
}

// depths returns each cell's distance, in cells, from one that has a known pixel.
func (h holeMap) depths() []int32 {
	depths := make([]int32, len(h.cells))
	var full []int32
	for cell := range int32(len(depths)) {
		if n := h.missingIn(int(cell)); n > 0 && n == area(h.cellBounds(cell)) {
			depths[cell], full = math.MaxInt32-1, append(full, cell)
		}
	}
	for range 2 { // forwards, then backwards
		for _, cell := range full {
			h.neighbours(cell, 1, func(next int32) { depths[cell] = min(depths[cell], depths[next]+1) })
		}
		slices.Reverse(full)
	}
	return depths
}

// tiles groups the holes that lie close together, and gives each group a window with
// reach pixels around it. A group that is long, or mostly empty, is cut into parts.
func (h holeMap) tiles(ctx context.Context, reach, side int) (tiles []holeTile, err error) {
	depths, taken := h.depths(), make([]bool, len(h.cells))
	for first := range h.cells {
		if taken[first] || h.missingIn(first) == 0 {
			continue
		}
		group, depth := []int32{int32(first)}, int32(0)
		taken[first] = true
		for i := 0; i < len(group); i++ {
			if i%4096 == 0 && ctx.Err() != nil {
				return nil, ctx.Err()
			}
			depth = max(depth, depths[group[i]])
			h.neighbours(group[i], 2, func(cell int32) {
				if !taken[cell] && h.missingIn(int(cell)) > 0 {
					taken[cell], group = true, append(group, cell)
				}
			})
		}
		// Along a hole whose middle is d pixels from its rim, the effect of a cut fades
		// about as exp(−πx/2d), so parts overlap by 4d.
		overlap := reach + 4*cellSide*int(depth+1)
		limit := h.boundsOf(group).Inset(-reach).Intersect(image.Rectangle{Max: h.size})
		tiles = h.bisect(tiles, group, max(side, 3*overlap), func(core image.Rectangle) image.Rectangle {
			return core.Inset(-overlap).Intersect(limit)
		})
	}
	for _, tile := range tiles {
		if area(tile.window) > maxHoleWindow {
			return nil, fmt.Errorf("%w: the hole at %v is too wide to cut, and spans over %d pixels", marginal.ErrTooLarge, tile.window, maxHoleWindow)
		}
	}
	return tiles, nil
}

// bisect appends the tiles of some cells, which it halves while they are longer
// than side or while that saves a fifth of the work.
func (h holeMap) bisect(tiles []holeTile, cells []int32, side int, window func(core image.Rectangle) image.Rectangle) []holeTile {
	core := h.boundsOf(cells)
	half := core
	if core.Dx() > core.Dy() {
		half.Max.X -= core.Dx() / 2
	} else {
		half.Max.Y -= core.Dy() / 2
	}
	n := 0
	for i, cell := range cells {
		if h.cellBounds(cell).Min.In(half) {
			cells[n], cells[i] = cell, cells[n]
			n++
		}
	}
	long := max(core.Dx(), core.Dy()) > side
	if n == len(cells) || !long && area(window(h.boundsOf(cells[:n])))+area(window(h.boundsOf(cells[n:]))) > area(window(core))/5*4 {
		return append(tiles, holeTile{cells, window(core)})
	}
	return h.bisect(h.bisect(tiles, cells[:n], side, window), cells[n:], side, window)
}

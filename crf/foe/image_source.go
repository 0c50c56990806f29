package foe

import (
	"context"
	"fmt"
	"image"

	"github.com/marginal/marginal"
)

// whiteLevel is white in the grey levels that the prior works in.
const whiteLevel = 255

// A source is an image or a set of planes, to be read a part at a time. Its
// coordinates start at (0, 0).
type source interface {
	size() image.Point
	// clips says whether no value can be below black or above white.
	clips() bool
	read(r image.Rectangle) region
	// clone returns an exact copy.
	clone(ctx context.Context) (canvas, error)
}

// A canvas takes the results.
type canvas interface {
	// write stores the pixels of e that lie in r and, unless it is nil, that only marks.
	write(e region, r image.Rectangle, only []bool)
}

// A region is a copy of a part of a source, in grey levels.
type region struct {
	rect   image.Rectangle
	colour []Plane // grey, or red, green and blue; not premultiplied
	alpha  Plane   // without pixels if all are opaque
}

func newRegion(r image.Rectangle, channels int) region {
	e := region{rect: r, colour: make([]Plane, channels)}
	for c := range e.colour {
		e.colour[c] = newPlane(r.Dx(), r.Dy())
	}
	return e
}

// index returns the place of the source's pixel (x, y) in the planes.
func (e region) index(x, y int) int { return (y-e.rect.Min.Y)*e.rect.Dx() + x - e.rect.Min.X }

// visible returns which pixels are not wholly transparent, or nil if all are opaque.
func (e region) visible() []bool {
	if e.alpha.Pix == nil {
		return nil
	}
	visible := make([]bool, len(e.alpha.Pix))
	for i, a := range e.alpha.Pix {
		visible[i] = a > 0
	}
	return visible
}

func checkSize(size image.Point) error {
	switch {
	case size.X < 1 || size.Y < 1:
		return fmt.Errorf("%w: the image has no pixels", marginal.ErrEmpty)
	case size.X > MaxPixels/size.Y:
		return fmt.Errorf("%w: the image has %dx%d pixels, want up to %d", marginal.ErrTooLarge, size.X, size.Y, MaxPixels)
	}
	return nil
}

func clipLevel(v float32) float32 {
	if v > whiteLevel {
		return whiteLevel
	}
	if v > 0 {
		return v
	}
	return 0
}

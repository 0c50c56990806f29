package vision

import (
	"image"
	"image/color"
)

// An orientation says how stored pixels become the picture: they are mirrored left to
// right, then top to bottom, and then rows become columns.
type orientation struct{ mirrorX, mirrorY, transpose bool }

// exifOrientations holds the meaning of each value of Exif's tag.
var exifOrientations = [9]orientation{
	2: {mirrorX: true},
	3: {mirrorX: true, mirrorY: true},
	4: {mirrorY: true},
	5: {transpose: true},
	6: {mirrorY: true, transpose: true},
	7: {mirrorX: true, mirrorY: true, transpose: true},
	8: {mirrorX: true, transpose: true},
}

// An oriented image shows stored pixels upright without moving them. Descriptors
// scale the stored pixels down first, and turn only the small copy.
type oriented struct {
	stored image.Image // from (0, 0)
	orientation
}

func upright(stored image.Image, o orientation) image.Image {
	if o == (orientation{}) {
		return stored
	}
	return &oriented{stored, o}
}

// asStored undoes upright.
func asStored(img image.Image) (image.Image, orientation) {
	if m, ok := img.(*oriented); ok {
		return m.stored, m.orientation
	}
	return img, orientation{}
}

func (m *oriented) ColorModel() color.Model { return m.stored.ColorModel() }

func (m *oriented) Bounds() image.Rectangle {
	size := m.stored.Bounds().Size()
	if m.transpose {
		size.X, size.Y = size.Y, size.X
	}
	return image.Rectangle{Max: size}
}

func (m *oriented) At(x, y int) color.Color {
	size := m.stored.Bounds().Size()
	if m.transpose {
		x, y = y, x
	}
	if m.mirrorX {
		x = size.X - 1 - x
	}
	if m.mirrorY {
		y = size.Y - 1 - y
	}
	return m.stored.At(x, y)
}

// materialised returns img as one of the types of package image, so that callers can
// treat it as any other. A turned image keeps its depth, its alpha, and being grey.
func materialised(img image.Image) image.Image {
	m, ok := img.(*oriented)
	if !ok {
		return img
	}
	rowsOf := func(pix []uint8, stride int) func(y int) []uint8 {
		return func(y int) []uint8 { return pix[y*stride:] }
	}
	box := m.Bounds()
	switch s := m.stored.(type) {
	case *image.Gray:
		return &image.Gray{Pix: m.movePixels(rowsOf(s.Pix, s.Stride), 1), Stride: box.Dx(), Rect: box}
	case *image.Gray16:
		return &image.Gray16{Pix: m.movePixels(rowsOf(s.Pix, s.Stride), 2), Stride: 2 * box.Dx(), Rect: box}
	case *image.NRGBA:
		return &image.NRGBA{Pix: m.movePixels(rowsOf(s.Pix, s.Stride), 4), Stride: 4 * box.Dx(), Rect: box}
	case *image.RGBA64:
		return &image.RGBA64{Pix: m.movePixels(rowsOf(s.Pix, s.Stride), 8), Stride: 8 * box.Dx(), Rect: box}
	case *image.NRGBA64:
		return &image.NRGBA64{Pix: m.movePixels(rowsOf(s.Pix, s.Stride), 8), Stride: 8 * box.Dx(), Rect: box}
	}
	return &image.RGBA{Pix: m.movePixels(rgbaReader(m.stored), 4), Stride: 4 * box.Dx(), Rect: box}
}

// movePixels returns the upright picture, given its stored rows of so many bytes a pixel.
func (m *oriented) movePixels(storedRow func(y int) []uint8, depth int) []uint8 {
	size := m.stored.Bounds().Size()
	// Stored pixel (x, y) goes to first + x·alongX + y·alongY.
	first, alongX, alongY := 0, depth, depth*size.X
	if m.transpose {
		alongX, alongY = depth*size.Y, depth
	}
	if m.mirrorX {
		first, alongX = first+(size.X-1)*alongX, -alongX
	}
	if m.mirrorY {
		first, alongY = first+(size.Y-1)*alongY, -alongY
	}
	pix := make([]uint8, depth*size.X*size.Y)
	for y := range size.Y {
		row := storedRow(y)
		for x := range size.X {
			copy(pix[first+x*alongX+y*alongY:][:depth], row[x*depth:])
		}
	}
	return pix
}

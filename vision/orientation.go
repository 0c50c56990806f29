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

func (m *oriented) At(x, y int) color.Color { return m.stored.At(m.locate(x, y)) }

func (m *oriented) RGBA64At(x, y int) color.RGBA64 {
	x, y = m.locate(x, y)
	return rgba64At(m.stored, x, y)
}

// locate returns where a pixel of the picture is stored.
func (m *oriented) locate(x, y int) (int, int) {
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
	return x, y
}

// rgba64At is At, without its allocation where the image allows.
func rgba64At(img image.Image, x, y int) color.RGBA64 {
	if direct, ok := img.(image.RGBA64Image); ok {
		return direct.RGBA64At(x, y)
	}
	r, g, b, a := img.At(x, y).RGBA()
	return color.RGBA64{R: uint16(r), G: uint16(g), B: uint16(b), A: uint16(a)}
}

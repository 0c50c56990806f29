package vision

import (
	"image"
	"image/color"
	"image/draw"

	"github.com/marginal/marginal/internal/simd"
)

// A rowReader sets dst to row y of an image, counted from its top.
type rowReader func(dst []float32, y int)

// lumaBytes returns the luma of an image that stores it in 8 bits, and otherwise nil.
func lumaBytes(img image.Image) (pix []uint8, stride int) {
	switch m := img.(type) {
	case *image.Gray:
		return m.Pix, m.Stride
	case *image.YCbCr:
		return m.Y, m.YStride
	}
	return nil, 0
}

// lumaReader reads the luma of img (Rec. 601, as in JPEG), from 0 to 1, as it looks on a white page.
func lumaReader(img image.Image) rowReader {
	switch img.(type) {
	case *image.RGBA, *image.NRGBA, *image.CMYK, *image.Paletted:
		read := rgbaReader(img)
		return func(dst []float32, y int) { simd.Luma(dst, read(y)) }
	}
	corner := img.Bounds().Min
	return func(dst []float32, y int) { // with all 16 bits
		for x := range dst {
			c := rgba64At(img, corner.X+x, corner.Y+y)
			dst[x] = (0.299*float32(c.R) + 0.587*float32(c.G) + 0.114*float32(c.B) + float32(0xffff-c.A)) / 0xffff
		}
	}
}

// rgbaReader returns each row of img, counted from its top, as [image.RGBA] holds it. A
// row is valid until the next is read.
func rgbaReader(img image.Image) func(y int) []uint8 {
	box := img.Bounds()
	switch m := img.(type) {
	case *image.RGBA:
		return func(y int) []uint8 { return m.Pix[y*m.Stride:][:4*box.Dx()] }
	case *image.Paletted:
		return paletteReader(m)
	}
	row := image.NewRGBA(image.Rect(0, 0, box.Dx(), 1))
	return func(y int) []uint8 {
		draw.Draw(row, row.Rect, img, box.Min.Add(image.Pt(0, y)), draw.Src)
		return row.Pix
	}
}

// paletteReader is rgbaReader by a table of the palette's colours.
func paletteReader(m *image.Paletted) func(y int) []uint8 {
	var table [256][4]uint8
	for i, c := range m.Palette[:min(len(m.Palette), len(table))] {
		r, g, b, a := c.RGBA()
		table[i] = [4]uint8{uint8(r >> 8), uint8(g >> 8), uint8(b >> 8), uint8(a >> 8)}
	}
	row := make([]uint8, 4*m.Rect.Dx())
	return func(y int) []uint8 {
		for x, index := range m.Pix[y*m.Stride:][:m.Rect.Dx()] {
			*(*[4]uint8)(row[4*x:]) = table[index]
		}
		return row
	}
}

// rgba64At is At, without its allocation where the image allows.
func rgba64At(img image.Image, x, y int) color.RGBA64 {
	if direct, ok := img.(image.RGBA64Image); ok {
		return direct.RGBA64At(x, y)
	}
	r, g, b, a := img.At(x, y).RGBA()
	return color.RGBA64{R: uint16(r), G: uint16(g), B: uint16(b), A: uint16(a)}
}

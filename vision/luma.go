package vision

import (
	"image"
	"image/color"

	"github.com/marginal/marginal/internal/simd"
)

// The weights of red, green and blue in luma (Rec. 601), as in JPEG.
const lumaRed, lumaGreen, lumaBlue = 0.299, 0.587, 0.114

// A rowReader sets dst to row y of an image, counted from its top.
type rowReader func(dst []float32, y int)

// lumaReader reads the luma of img, from 0 to 1, as it looks on a white page.
func lumaReader(img image.Image) rowReader {
	corner := img.Bounds().Min
	bytesAt := func(pix []uint8, stride int) rowReader {
		return func(dst []float32, y int) {
			simd.FloatsOfBytes(dst, pix[y*stride:][:len(dst)])
			simd.ScaleBy(dst, dst, 1.0/255)
		}
	}
	switch m := img.(type) {
	case *image.Gray:
		return bytesAt(m.Pix, m.Stride)
	case *image.YCbCr:
		return bytesAt(m.Y, m.YStride)
	case *image.RGBA:
		return func(dst []float32, y int) {
			for x, row := 0, m.Pix[y*m.Stride:]; x < len(dst); x++ {
				c := (*[4]uint8)(row[4*x:])
				dst[x] = (luma(c[0], c[1], c[2]) + float32(255-c[3])) * (1.0 / 255)
			}
		}
	case *image.NRGBA:
		return func(dst []float32, y int) {
			for x, row := 0, m.Pix[y*m.Stride:]; x < len(dst); x++ {
				c := (*[4]uint8)(row[4*x:])
				dst[x] = 1 + (luma(c[0], c[1], c[2])-255)*float32(c[3])*(1.0/255/255)
			}
		}
	}
	return func(dst []float32, y int) {
		for x := range dst {
			dst[x] = lumaOnWhite(rgba64At(img, corner.X+x, corner.Y+y))
		}
	}
}

func luma[T uint8 | uint16](r, g, b T) float32 {
	return lumaRed*float32(r) + lumaGreen*float32(g) + lumaBlue*float32(b)
}

func lumaOnWhite(c color.RGBA64) float32 {
	return (luma(c.R, c.G, c.B) + float32(0xffff-c.A)) * (1.0 / 0xffff)
}

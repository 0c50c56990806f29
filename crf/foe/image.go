package foe

import (
	"context"
	"image"
	"image/color"
	"image/draw"
)

// An imageSource reads an image.Image.
type imageSource struct{ image image.Image }

func newImageSource(img image.Image) (imageSource, error) {
	if img == nil {
		return imageSource{}, checkSize(image.Point{})
	}
	return imageSource{img}, checkSize(img.Bounds().Size())
}

func (s imageSource) size() image.Point { return s.image.Bounds().Size() }

func (imageSource) clips() bool { return true }

func (s imageSource) read(r image.Rectangle) region {
	own := r.Add(s.image.Bounds().Min)
	pixels, ok := asRaster(s.image)
	if !ok {
		pixels = newRaster(s.image, own)
		pixels.copyFrom(s.image, own)
	}
	return pixels.decode(own, r)
}

func (s imageSource) clone(ctx context.Context) (canvas, error) {
	bounds := s.image.Bounds()
	dst := newRaster(s.image, bounds)
	return dst, forBlocks(ctx, s.size(), func(r image.Rectangle) error {
		dst.copyFrom(s.image, r.Add(bounds.Min))
		return nil
	})
}

// A raster is the memory of an image of one of the six types that results have.
type raster struct {
	image         draw.Image
	pix           []byte
	stride        int
	samples       int // in a pixel: grey, or red, green, blue and alpha
	depth         int // bytes in a sample, the high one first
	premultiplied bool
}

func asRaster(img image.Image) (raster, bool) {
	switch m := img.(type) {
	case *image.Gray:
		return raster{m, m.Pix, m.Stride, 1, 1, false}, true
	case *image.Gray16:
		return raster{m, m.Pix, m.Stride, 1, 2, false}, true
	case *image.NRGBA:
		return raster{m, m.Pix, m.Stride, 4, 1, false}, true
	case *image.NRGBA64:
		return raster{m, m.Pix, m.Stride, 4, 2, false}, true
	case *image.RGBA:
		return raster{m, m.Pix, m.Stride, 4, 1, true}, true
	case *image.RGBA64:
		return raster{m, m.Pix, m.Stride, 4, 2, true}, true
	}
	return raster{}, false
}

// newRaster returns a blank raster that can hold the colours of like.
func newRaster(like image.Image, r image.Rectangle) raster {
	model := like.ColorModel()
	if _, ok := model.(color.Palette); ok {
		model = color.NRGBAModel
	}
	var img image.Image
	switch model {
	case color.GrayModel:
		img = image.NewGray(r)
	case color.Gray16Model:
		img = image.NewGray16(r)
	case color.NRGBAModel, color.NYCbCrAModel:
		img = image.NewNRGBA(r)
	case color.NRGBA64Model:
		img = image.NewNRGBA64(r)
	case color.RGBAModel, color.YCbCrModel, color.CMYKModel:
		img = image.NewRGBA(r)
	default:
		img = image.NewRGBA64(r)
	}
	pixels, _ := asRaster(img)
	return pixels
}

// row returns the bytes of row y of r, in the image's own coordinates.
func (m raster) row(r image.Rectangle, y int) []byte {
	origin, pixel := m.image.Bounds().Min, m.samples*m.depth
	return m.pix[(y-origin.Y)*m.stride+(r.Min.X-origin.X)*pixel:][:r.Dx()*pixel]
}

// copyFrom copies a part of the image for which newRaster made m. It goes round
// draw.Draw where that would premultiply, which rounds translucent colours.
func (m raster) copyFrom(img image.Image, r image.Rectangle) {
	if src, ok := asRaster(img); ok {
		for y := r.Min.Y; y < r.Max.Y; y++ {
			copy(m.row(r, y), src.row(r, y))
		}
		return
	}
	var at func(x, y int) color.NRGBA
	switch src := img.(type) {
	case *image.Paletted:
		var palette [256]color.NRGBA
		for i, c := range src.Palette[:min(len(src.Palette), len(palette))] {
			palette[i] = color.NRGBAModel.Convert(c).(color.NRGBA)
		}
		at = func(x, y int) color.NRGBA { return palette[src.Pix[src.PixOffset(x, y)]] }
	case *image.NYCbCrA:
		at = func(x, y int) color.NRGBA {
			c := src.NYCbCrAAt(x, y)
			red, green, blue := color.YCbCrToRGB(c.Y, c.Cb, c.Cr)
			return color.NRGBA{red, green, blue, c.A}
		}
	default:
		draw.Draw(m.image, r, img, r.Min, draw.Src)
		return
	}
	for y := r.Min.Y; y < r.Max.Y; y++ {
		row := m.row(r, y)
		for x := range r.Dx() {
			c := at(r.Min.X+x, y)
			*(*[4]byte)(row[4*x:]) = [4]byte{c.R, c.G, c.B, c.A}
		}
	}
}

// decode returns the part own of the image as a region that lies at r.
func (m raster) decode(own, r image.Rectangle) region {
	e := newRegion(r, min(m.samples, 3))
	for y := range r.Dy() {
		row := m.row(own, own.Min.Y+y)
		for c, plane := range e.colour {
			m.decodeSamples(plane.row(y), row[c*m.depth:])
		}
	}
	if m.opaque(own) {
		return e
	}
	e.alpha = newPlane(r.Dx(), r.Dy())
	for y := range r.Dy() {
		m.decodeSamples(e.alpha.row(y), m.row(own, own.Min.Y+y)[3*m.depth:])
	}
	if m.premultiplied {
		e.unpremultiply()
	}
	return e
}

func (m raster) opaque(r image.Rectangle) bool {
	for y := r.Min.Y; y < r.Max.Y && m.samples == 4; y++ {
		row := m.row(r, y)
		for i := 3 * m.depth; i < len(row); i += 4 * m.depth {
			if row[i]&row[i+m.depth-1] != 0xff {
				return false
			}
		}
	}
	return true
}

// deepLevel is one grey level in a 16-bit sample.
const deepLevel = 0x101

// decodeSamples reads the first sample of each pixel of row.
func (m raster) decodeSamples(dst []float32, row []byte) {
	step := m.samples * m.depth
	if m.depth == 1 {
		for x := range dst {
			dst[x] = float32(row[x*step])
		}
		return
	}
	for x := range dst {
		dst[x] = float32(int(row[x*step])<<8|int(row[x*step+1])) / deepLevel
	}
}

func (m raster) write(e region, r image.Rectangle, only []bool) {
	own, step := r.Add(m.image.Bounds().Min), m.samples*m.depth
	for y := range r.Dy() {
		row, start := m.row(own, own.Min.Y+y), e.index(r.Min.X, r.Min.Y+y)
		for x := range r.Dx() {
			i := start + x
			if only != nil && !only[i] {
				continue
			}
			alpha, weight := float32(whiteLevel), float32(1)
			if e.alpha.Pix != nil {
				if alpha = clipLevel(e.alpha.Pix[i]); m.premultiplied {
					weight = alpha / whiteLevel
				}
			}
			for c := range m.samples {
				v := alpha
				if c < 3 {
					v = clipLevel(e.colour[min(c, len(e.colour)-1)].Pix[i]) * weight
				}
				if m.depth == 1 {
					row[x*step+c] = byte(v + 0.5)
				} else {
					deep := uint16(v*deepLevel + 0.5)
					row[x*step+2*c], row[x*step+2*c+1] = byte(deep>>8), byte(deep)
				}
			}
		}
	}
}

package main

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"

	"github.com/disintegration/imaging"
	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
)

// An edit makes a copy of an image, for the trial.
type edit struct {
	name  string
	apply func(image.Image) image.Image
}

var edits = []edit{
	{"smaller", func(m image.Image) image.Image { return imaging.Resize(m, m.Bounds().Dx()/2, 0, imaging.Lanczos) }},
	{"brighter", func(m image.Image) image.Image { return imaging.AdjustBrightness(m, 20) }},
	{"mirrored", func(m image.Image) image.Image { return imaging.FlipH(m) }},
	{"turned", func(m image.Image) image.Image { return imaging.Rotate90(m) }},
	{"tilted", func(m image.Image) image.Image { return imaging.Rotate(m, 15, color.White) }},
	{"cropped", func(m image.Image) image.Image { return crop(m, 0.7, imaging.BottomRight) }},
	{"framed", frame},
	{"captioned", caption},
}

// file returns the edited copy as a JPEG file of low quality.
func (e edit) file(img image.Image) ([]byte, error) {
	var file bytes.Buffer
	err := jpeg.Encode(&file, e.apply(img), &jpeg.Options{Quality: 40})
	return file.Bytes(), err
}

// crop keeps a share of each side.
func crop(img image.Image, share float64, where imaging.Anchor) image.Image {
	size := img.Bounds().Size()
	return imaging.CropAnchor(img, int(share*float64(size.X)), int(share*float64(size.Y)), where)
}

func frame(img image.Image) image.Image {
	for _, paint := range []color.Color{color.White, color.RGBA{120, 70, 20, 255}} {
		size := img.Bounds().Size()
		img = imaging.PasteCenter(imaging.New(size.X+size.X/6, size.Y+size.X/6, paint), img)
	}
	return img
}

// caption covers the lowest fifth with a line of text.
func caption(img image.Image) image.Image {
	banner, size := imaging.New(140, 18, color.Black), img.Bounds().Size()
	pen := font.Drawer{Dst: banner, Src: image.White, Face: basicfont.Face7x13, Dot: fixed.P(7, 13)}
	pen.DrawString("WISH YOU WERE HERE")
	return imaging.Paste(img, imaging.Resize(banner, size.X, size.Y/5, imaging.Linear), image.Pt(0, size.Y-size.Y/5))
}

package marginal_test

import (
	"image"
	"image/color"

	"github.com/marginal/marginal/vision"
)

// goldenImages returns n pictures of three patterns, in several sizes. They must never change.
func goldenImages(n int) vision.Images {
	images := make([]image.Image, n)
	for i := range images {
		img := image.NewRGBA(image.Rect(0, 0, 20+i, 24))
		for y := range img.Rect.Dy() {
			for x := range img.Rect.Dx() {
				wave := (x*(i%3+1) + y*(3-i%3) + x*y/9 + i) % 32
				level := uint8(15 * min(wave, 32-wave))
				img.SetRGBA(x, y, color.RGBA{R: level, G: uint8(4*x + y), B: level / uint8(1+i%3), A: 255})
			}
		}
		images[i] = img
	}
	return vision.InMemory(images...)
}

package foe

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/testkit"
	"github.com/marginal/marginal/metrics"
)

func atQuality(img image.Image, quality int) image.Image {
	var file bytes.Buffer
	if err := jpeg.Encode(&file, img, &jpeg.Options{Quality: quality}); err != nil {
		panic(err)
	}
	return succeeds(jpeg.Decode(&file))
}

// cropAndTurn drops 3 columns and 5 rows, and swaps the axes. The result is RGBA.
func cropAndTurn(img image.Image) *image.RGBA {
	size := img.Bounds().Size()
	turned := image.NewRGBA(image.Rect(0, 0, size.Y-5, size.X-3))
	for y := range turned.Rect.Dy() {
		for x := range turned.Rect.Dx() {
			turned.Set(x, y, img.At(y+3, x+5))
		}
	}
	return turned
}

func TestCompressionIsReadFromThePixels(t *testing.T) {
	scene := paintScene(image.NewRGBA(image.Rect(0, 0, 128, 96)), 20)
	require.Nil(t, succeeds(findCompression(t.Context(), imageSource{scene})))
	c := succeeds(findCompression(t.Context(), imageSource{cropAndTurn(atQuality(scene, 50))}))
	require.Equal(t, image.Pt(3, 5), c.origin)
	// The first column of Table K.1 of the JPEG standard, which quality 50 leaves unscaled.
	require.Equal(t, []float32{12, 14, 14, 18, 24}, c.steps[1:6])
}

func TestNoiseIsEstimatedThroughJPEG(t *testing.T) {
	r := image.Rect(0, 0, 160, 160)
	for _, sigma := range firstIfShort(20, 10, 40) {
		for _, img := range []draw.Image{image.NewGray(r), image.NewRGBA(r)} {
			paintScene(img, sigma)
			for _, quality := range []int{50, 75, 90} {
				photo := atQuality(img, quality)
				for _, seen := range []image.Image{photo, cropAndTurn(photo)} {
					assert.InEpsilon(t, sigma, succeeds(EstimateNoise(t.Context(), seen)), 0.15, "%T at quality %d, sigma %g", seen, quality, sigma)
				}
			}
		}
	}
	dark := paintLevels(image.NewRGBA(r), 20, func(x, _, _ int) float64 { return float64(x / 4) })
	assert.InEpsilon(t, 20, succeeds(EstimateNoise(t.Context(), atQuality(dark, 75))), 0.15, "clipped")
	shaded := paintLevels(image.NewGray(r), 20, func(x, y, _ int) float64 {
		return 128 + 30*(math.Sin(float64(x)/3)+math.Sin(float64(y)/3)+math.Sin(float64(x-y)/4))
	})
	assert.InEpsilon(t, 20, succeeds(EstimateNoise(t.Context(), atQuality(shaded, 50))), 0.15, "shaded throughout")
	assert.Less(t, succeeds(EstimateNoise(t.Context(), atQuality(paintScene(image.NewRGBA(r), 0), 75))), 3.0, "clean")
}

func TestAFrameDoesNotHideTheNoiseOfAJPEG(t *testing.T) {
	r := image.Rect(0, 0, 256, 256)
	framed := image.NewRGBA(r)
	paintBox(framed, r, color.Gray{192})
	draw.Draw(framed, r.Inset(13), paintLevels(image.NewRGBA(r), 20, func(x, y, c int) float64 {
		return 190 - float64(c*(y/32%2)*70) + 30*math.Sin(float64(x)/9)
	}), image.Point{}, draw.Src)
	for _, quality := range []int{75, 90} {
		assert.InEpsilon(t, 20, succeeds(EstimateNoise(t.Context(), atQuality(framed, quality))), 0.15, "quality %d", quality)
	}
}

// These photographs are fine texture nearly throughout.
func TestTextureInAJPEGIsNotTakenForNoise(t *testing.T) {
	skipUnlessFast(t)
	for _, name := range []string{"bsd68/test001.png", "bsd68/test031.png", "bsd68/test067.png"} {
		clean := succeeds(png.Decode(testkit.Data(t, name))).(*image.Gray).SubImage(image.Rect(0, 0, 320, 320))
		photo := atQuality(clean, 92)
		denoised := succeeds(Denoise(t.Context(), photo, Auto))
		assert.Greater(t, succeeds(metrics.PSNR(clean, denoised)), succeeds(metrics.PSNR(clean, photo))-1, name)
	}
}

func TestInpaintingMendsWhatJPEGSpread(t *testing.T) {
	skipUnlessFast(t)
	r := image.Rect(0, 0, 96, 96)
	scene := func() *image.RGBA {
		return paintLevels(image.NewRGBA(r), 0, func(x, y, c int) float64 {
			texture := float64(min(max(y-60, 0), 1) * ((x*x+y*y*y)%41 - 20))
			return [...]float64{190, 90, 50}[c] + 15*math.Sin(float64(x+2*y)/25) + texture
		})
	}
	mask := image.NewGray(r)
	paintBox(mask, image.Rect(9, 21, 80, 24), color.White)
	paintBox(mask, image.Rect(35, 33, 46, 42), color.White)
	damage := func(img *image.RGBA) *image.RGBA {
		draw.DrawMask(img, r, image.White, image.Point{}, &image.Alpha{Pix: mask.Pix, Stride: mask.Stride, Rect: r}, image.Point{}, draw.Over)
		return img
	}
	// worst returns the largest difference of a channel within a rectangle.
	worst := func(a, b image.Image, within image.Rectangle) (most float32) {
		for c, plane := range (imageSource{a}).read(within).colour {
			other := imageSource{b}.read(within).colour[c]
			for i, v := range plane.Pix {
				most = max(most, abs(v-other.Pix[i]))
			}
		}
		return most
	}
	smooth := image.Rect(0, 0, 50, 50)
	for _, quality := range []int{75, 95} {
		photo := atQuality(damage(scene()), quality)
		mended := succeeds(Inpaint(marginal.WithWorkers(t.Context(), 1), photo, mask))
		assert.Less(t, worst(scene(), mended, smooth), float32(16), "quality %d", quality)
		assert.Zero(t, worst(photo, mended, image.Rect(0, 50, 96, 96)), "over 8 pixels from the holes")
		assert.Equal(t, mended, succeeds(Inpaint(t.Context(), photo, mask)))
		turned := succeeds(Inpaint(t.Context(), cropAndTurn(photo), cropAndTurn(mask)))
		assert.Less(t, worst(cropAndTurn(scene()), turned, smooth), float32(16), "turned, at quality %d", quality)
	}

	// Nothing has bled if the holes hold no damage, or were painted after decoding.
	clean := succeeds(Denoise(t.Context(), atQuality(scene(), 75), 0)).(*image.RGBA)
	untouched := succeeds(Inpaint(t.Context(), clean, mask)).(*image.RGBA)
	require.Equal(t, untouched, succeeds(Inpaint(t.Context(), damage(clean), mask)))
	require.Equal(t, math.Inf(1), succeeds(metrics.PSNR(clean, damage(untouched))))
}

func BenchmarkEstimateNoise(b *testing.B) {
	for name, r := range map[string]image.Rectangle{"small": image.Rect(0, 0, 640, 480), "tenfold": image.Rect(0, 0, 2048, 1500)} {
		scene := paintScene(image.NewRGBA(r), 20)
		for format, img := range map[string]image.Image{"PNG": scene, "JPEG": atQuality(scene, 75)} {
			b.Run(format+"/"+name, func(b *testing.B) {
				for b.Loop() {
					succeeds(EstimateNoise(b.Context(), img))
				}
			})
		}
	}
}

func BenchmarkInpaintJPEG(b *testing.B) {
	for name, r := range map[string]image.Rectangle{"small": image.Rect(0, 0, 640, 480), "tenfold": image.Rect(0, 0, 2048, 1500)} {
		scene, mask := paintScene(image.NewRGBA(r), 2), image.NewGray(r)
		for x := range r.Dx() {
			scratch := image.Rect(x, x/2, x+1, x/2+3)
			paintBox(scene, scratch, color.White)
			paintBox(mask, scratch, color.White)
		}
		for format, img := range map[string]image.Image{"PNG": scene, "JPEG": atQuality(scene, 75)} {
			b.Run(format+"/"+name, func(b *testing.B) {
				for b.Loop() {
					succeeds(Inpaint(b.Context(), img, mask))
				}
			})
		}
	}
}

package foe

import (
	"context"
	"fmt"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/metrics"
)

// paintScene fills img with shaded squares, under noise that is clipped as in a file.
func paintScene[I draw.Image](img I, sigma float64) I {
	return paintLevels(img, sigma, func(x, y, c int) float64 {
		return 60 + 110*float64((x/23+y/19)%2) + 25*math.Sin(float64(x+2*y)/30+float64(c))
	})
}

func paintLevels[I draw.Image](img I, sigma float64, level func(x, y, c int) float64) I {
	r, random := img.Bounds(), rand.New(rand.NewPCG(1, 2))
	grey := img.ColorModel() == color.GrayModel || img.ColorModel() == color.Gray16Model
	for y := range r.Dy() {
		for x := range r.Dx() {
			sample := func(c int) uint16 { return uint16(min(max(level(x, y, c)+sigma*random.NormFloat64(), 0), 255) * 257) }
			if grey {
				img.Set(r.Min.X+x, r.Min.Y+y, color.Gray16{sample(0)})
			} else {
				img.Set(r.Min.X+x, r.Min.Y+y, color.RGBA64{sample(0), sample(1), sample(2), 0xffff})
			}
		}
	}
	return img
}

// succeeds is for calls that return a value and an error.
func succeeds[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func paintBox(img draw.Image, r image.Rectangle, c color.Color) {
	draw.Draw(img, r, image.NewUniform(c), image.Point{}, draw.Src)
}

func TestRestoresEveryImageType(t *testing.T) {
	prior := quickPrior(t)
	outer, inner := image.Rect(-7, 3, 50, 50), image.Rect(-2, 8, 42, 44)
	scratch, mask := image.Rect(5, 9, 30, 11), image.NewGray(image.Rectangle{Max: inner.Size()})
	paintBox(mask, scratch, color.White)
	scratch = scratch.Add(inner.Min)
	for _, c := range []struct {
		img  draw.Image
		want image.Image
	}{
		{image.NewGray(outer), &image.Gray{}}, {image.NewGray16(outer), &image.Gray16{}},
		{image.NewRGBA(outer), &image.RGBA{}}, {image.NewRGBA64(outer), &image.RGBA64{}},
		{image.NewNRGBA(outer), &image.NRGBA{}}, {image.NewNRGBA64(outer), &image.NRGBA64{}},
		{image.NewCMYK(outer), &image.RGBA{}}, {image.NewPaletted(outer, palette.WebSafe), &image.NRGBA{}},
	} {
		part := c.img.(interface {
			SubImage(image.Rectangle) image.Image
		}).SubImage(inner).(draw.Image)
		clean := succeeds(prior.Denoise(t.Context(), paintScene(part, 0), 0))
		require.Greater(t, succeeds(metrics.PSNR(clean, part)), 48.0, "%T", part) // only CMYK is rounded

		paintBox(part, scratch, color.White)
		filled := succeeds(prior.Inpaint(t.Context(), part, mask))
		require.Greater(t, succeeds(metrics.PSNR(clean, filled)), succeeds(metrics.PSNR(clean, part))+10, "%T", part)
		paintBox(part, scratch, color.Black)
		require.Equal(t, filled, succeeds(prior.Inpaint(t.Context(), part, mask)))
		draw.Draw(filled.(draw.Image), scratch, clean, scratch.Min, draw.Src)
		require.Equal(t, clean, filled)

		denoised := succeeds(prior.Denoise(t.Context(), paintScene(part, 25), Auto))
		require.IsType(t, c.want, denoised)
		require.Equal(t, inner, denoised.Bounds())
		require.Greater(t, succeeds(metrics.PSNR(clean, denoised)), succeeds(metrics.PSNR(clean, part))+3, "%T", part)
	}
	photo := atQuality(paintScene(image.NewRGBA(outer), 0), 75)
	for _, img := range []image.Image{photo, struct{ image.Image }{photo}} {
		require.Greater(t, succeeds(metrics.PSNR(photo, succeeds(prior.Denoise(t.Context(), img, 1e-3)).(*image.RGBA))), 48.0)
	}
}

func TestGreyStoredAsColourDenoisesAsGrey(t *testing.T) {
	prior := quickPrior(t)
	grey := paintScene(image.NewGray(image.Rect(0, 0, 40, 40)), 20)
	colour := image.NewRGBA(grey.Rect)
	draw.Draw(colour, colour.Rect, grey, image.Point{}, draw.Src)
	require.Equal(t, math.Inf(1), succeeds(metrics.PSNR(succeeds(prior.Denoise(t.Context(), grey, Auto)), succeeds(prior.Denoise(t.Context(), colour, Auto)))))
}

func TestDenoiseKeepsAlphaAndIgnoresHiddenColours(t *testing.T) {
	prior := quickPrior(t)
	straight := paintScene(image.NewNRGBA(image.Rect(0, 0, 48, 40)), 15)
	for i := 3; i < len(straight.Pix); i += 4 {
		straight.Pix[i] = []uint8{0, 140, 255}[i/4%48/16]
	}
	premultiplied := image.NewRGBA64(straight.Rect)
	draw.Draw(premultiplied, straight.Rect, straight, image.Point{}, draw.Src)
	a, b := succeeds(prior.Denoise(t.Context(), straight, 15)).(*image.NRGBA), succeeds(prior.Denoise(t.Context(), premultiplied, 15)).(*image.RGBA64)
	require.Greater(t, succeeds(metrics.PSNR(a, b)), 50.0)
	for i := 3; i < len(a.Pix); i += 4 {
		require.Equal(t, [2]uint8{straight.Pix[i], straight.Pix[i]}, [2]uint8{a.Pix[i], b.Pix[2*i]})
	}
}

func TestClippedNoiseLeavesNoBias(t *testing.T) {
	for _, level := range firstIfShort(2, 12, 25, 245) { // clipping alone moves these by 9, 5, 2 and 6
		noisy := paintLevels(image.NewGray16(image.Rect(0, 0, 128, 128)), 25, func(int, int, int) float64 { return level })
		require.InEpsilon(t, 25, succeeds(EstimateNoise(t.Context(), noisy)), 0.06, "level %g", level)
		mean := 0.0
		for _, v := range (imageSource{succeeds(Denoise(t.Context(), noisy, 25))}).read(noisy.Rect).colour[0].Pix {
			mean += float64(v) / (128 * 128)
		}
		require.InDelta(t, level, mean, 1)
	}
}

func TestEstimateNoisePassesOverTextureAndFrames(t *testing.T) {
	r := image.Rect(0, 0, 160, 160)
	for _, sigma := range firstIfShort(5, 1, 30) {
		for _, img := range []draw.Image{image.NewGray16(r), image.NewRGBA64(r)} {
			paintLevels(img, sigma, func(x, y, _ int) float64 { return 128 + float64(min(x/50, 1)*((x*x+y*y*y)%61-30)) })
			paintBox(img, image.Rect(0, 0, 160, 50), color.Gray{200})
			require.InEpsilon(t, sigma, succeeds(EstimateNoise(t.Context(), img)), 0.1, "%T", img)
		}
	}
	drawing := paintLevels(image.NewGray(r), 0, func(x, y, _ int) float64 { return 255 * float64(min(x%40, y%40, 1)) })
	require.Zero(t, succeeds(EstimateNoise(t.Context(), drawing)))
}

func TestAutoLeavesCleanDrawingsAlone(t *testing.T) {
	for name, ink := range map[string]func(x, y int) bool{
		"lines":  func(x, y int) bool { return x%16 == 0 || (x+y)%23 == 0 },
		"dither": func(x, y int) bool { return (x*x*7+y*y*y+x*y)%61 < 30 },
	} {
		for _, img := range []draw.Image{image.NewGray(image.Rect(0, 0, 64, 64)), image.NewRGBA(image.Rect(0, 0, 64, 64))} {
			paintLevels(img, 0, func(x, y, c int) float64 {
				if ink(x, y) {
					return float64(40 * c)
				}
				return 255
			})
			require.Zero(t, succeeds(EstimateNoise(t.Context(), img)), "%s in %T", name, img)
		}
	}
}

func TestDenoiseHelpsSmoothlyAtEveryLevel(t *testing.T) {
	r, last := image.Rect(0, 0, 32, 32), math.Inf(1)
	clean := paintScene(image.NewGray16(r), 0)
	for _, sigma := range []float64{0.1, 0.5, 1, 3, 10, 30, 100, 150, 255} {
		noisy := paintScene(image.NewGray16(r), sigma)
		got := succeeds(metrics.PSNR(clean, succeeds(Denoise(t.Context(), noisy, sigma))))
		require.Greater(t, got, succeeds(metrics.PSNR(clean, noisy)), "sigma %g", sigma)
		require.Less(t, got, last, "sigma %g", sigma)
		last = got
	}
}

func TestDenoisesOneRowOrColumn(t *testing.T) {
	wave := func(x, y, _ int) float64 { return 128 + 60*math.Sin(float64(x+y)/15) }
	for _, r := range []image.Rectangle{image.Rect(0, 0, 200, 1), image.Rect(0, 0, 1, 200)} {
		clean, noisy := paintLevels(image.NewGray(r), 0, wave), paintLevels(image.NewGray(r), 25, wave)
		denoised := succeeds(Denoise(t.Context(), noisy, 25))
		require.Greater(t, succeeds(metrics.PSNR(clean, denoised)), succeeds(metrics.PSNR(clean, noisy))+4, "%v", r)
	}
}

func TestPlanesOfAnyRangeAgreeWithImages(t *testing.T) {
	prior := quickPrior(t)
	img := paintScene(image.NewRGBA64(image.Rect(0, 0, 40, 30)), 25)
	want := imageSource{succeeds(prior.Denoise(t.Context(), img, 25))}.read(img.Rect).colour
	for _, white := range []float64{1, 4095} {
		planes := imageSource{img}.read(img.Rect).colour
		for _, plane := range planes {
			for i, v := range plane.Pix {
				plane.Pix[i] = float32(float64(v) / 255 * white)
			}
		}
		require.InEpsilon(t, succeeds(EstimateNoise(t.Context(), img))/255*white, succeeds(EstimatePlaneNoise(t.Context(), planes, white)), 1e-3)
		for c, plane := range succeeds(prior.DenoisePlanes(t.Context(), planes, white, 25*white/255)) {
			for i, v := range plane.Pix {
				require.InDelta(t, want[c].Pix[i], float64(v)*255/white, 0.02)
			}
		}
	}
}

func TestTinyImagesStayFlat(t *testing.T) {
	for _, size := range []image.Point{{1, 1}, {9, 1}, {1, 9}, {2, 3}} {
		img := image.NewRGBA(image.Rectangle{Max: size})
		paintBox(img, img.Rect, color.RGBA{10, 100, 200, 255})
		require.Equal(t, img, succeeds(Denoise(t.Context(), img, 25)))
		require.Equal(t, img, succeeds(Inpaint(t.Context(), img, image.NewGray(img.Rect))))
	}
}

func TestRestoreRefusesBadInput(t *testing.T) {
	fails := func(want error) func(any, error) {
		return func(_ any, err error) { t.Helper(); require.ErrorIs(t, err, want) }
	}
	ctx, img, nan := t.Context(), image.NewGray(image.Rect(0, 0, 4, 4)), math.NaN()
	pixel := func(v float64) []Plane { return []Plane{{[]float32{float32(v)}, 1, 1}} }
	fails(marginal.ErrEmpty)(Denoise(ctx, nil, 1))
	fails(marginal.ErrEmpty)(Denoise(ctx, img, Auto))
	fails(marginal.ErrTooLarge)(Denoise(ctx, image.Black, 1))
	fails(marginal.ErrSetting)(Denoise(ctx, img, nan))
	fails(marginal.ErrSetting)(Denoise(ctx, img, 25*257))
	fails(marginal.ErrSetting)(new(Prior).Denoise(ctx, img, 1))
	fails(marginal.ErrShape)(Inpaint(ctx, img, image.NewGray(image.Rect(0, 0, 4, 5))))
	inverted := image.NewGray(img.Rect)
	paintBox(inverted, image.Rect(0, 0, 4, 3), color.White)
	fails(marginal.ErrValue)(Inpaint(ctx, img, inverted))
	fails(marginal.ErrEmpty)(Default().InpaintPlanes(ctx, pixel(0), 1, []bool{true}))
	fails(marginal.ErrNotFinite)(Default().DenoisePlanes(ctx, pixel(nan), 1, 0.1))
	fails(marginal.ErrValue)(Default().DenoisePlanes(ctx, pixel(200), 1, 0.1))
	fails(marginal.ErrSetting)(Default().DenoisePlanes(ctx, pixel(0.5), 1, 25))
	fails(marginal.ErrShape)(Default().DenoisePlanes(ctx, nil, 1, 0.1))
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	fails(context.Canceled)(Denoise(cancelled, img, 1))
}

func TestMasksAsPeopleSaveThem(t *testing.T) {
	r, hole := image.Rect(0, 0, 40, 30), image.Rect(5, 11, 31, 14)
	masked := func(ground, ink color.Color) draw.Image {
		img := image.NewNRGBA(r)
		paintBox(img, r, ground)
		paintBox(img, hole, ink)
		return img
	}
	soft := masked(color.Black, color.Gray{30})
	paintBox(soft, hole.Inset(1), color.White)
	soft.Set(35, 25, color.Gray{30})
	labels := masked(color.Black, color.Gray{1})
	labels.Set(hole.Min.X, hole.Min.Y, color.Gray{40})
	for i, mask := range []image.Image{
		masked(color.Black, color.White), masked(color.Black, color.Gray{1}), masked(color.Black, color.RGBA{0, 0, 255, 255}),
		masked(color.Transparent, color.Black), masked(color.NRGBA{255, 255, 255, 0}, color.NRGBA{255, 0, 0, 99}),
		soft, labels, atQuality(masked(color.Black, color.White), 75),
	} {
		e, missing := region{rect: r}, make([]bool, area(r))
		succeeds(readMask(t.Context(), mask, r.Max)).unpack(missing, e, r)
		_, lossy := mask.(*image.YCbCr)
		for j, got := range missing {
			if at := image.Pt(j%40, j/40); !lossy || at.In(hole) || !at.In(hole.Inset(-1)) {
				require.Equal(t, at.In(hole), got, "mask %d at %v", i, at)
			}
		}
	}
}

// tiledAndWhole requires that tiles give the same bits at any number of workers, and
// differ from the whole by under half a grey level.
func tiledAndWhole(t *testing.T, img image.Image, solve func(ctx context.Context, dst canvas, side int) error) {
	result := func(workers, side int) []float32 {
		dst := succeeds(imageSource{img}.clone(t.Context()))
		require.NoError(t, solve(marginal.WithWorkers(t.Context(), workers), dst, side))
		return imageSource{dst.(raster).image}.read(img.Bounds()).colour[0].Pix
	}
	tiled := result(1, 70)
	require.Equal(t, tiled, result(4, 70))
	require.InDeltaSlice(t, result(4, tileSide), tiled, 0.5)
}

func TestTilesLeaveNoSeams(t *testing.T) {
	prior := quickPrior(t)
	r := image.Rect(0, 0, 280, 80)
	for _, sigma := range []float64{10, 50} {
		noisy := paintScene(image.NewGray16(r), sigma)
		tiledAndWhole(t, noisy, func(ctx context.Context, dst canvas, side int) error {
			return prior.denoiseTiles(ctx, dst, imageSource{noisy}, sigma, side)
		})
	}
	img, mask := paintScene(image.NewGray16(r), 0), image.NewAlpha(r)
	paintBox(mask, image.Rect(0, 25, 280, 30), color.Opaque)
	holes := succeeds(readMask(t.Context(), mask, r.Max))
	tiledAndWhole(t, img, func(ctx context.Context, dst canvas, side int) error {
		tiles := succeeds(holes.tiles(ctx, prior.inpaintReach(), side))
		require.Equal(t, side < r.Dx(), len(tiles) > 1)
		return prior.inpaintTiles(ctx, dst, imageSource{img}, holes, tiles)
	})
}

func TestInpaintingWorksOnlyNearHoles(t *testing.T) {
	holes := newHoleMap(image.Pt(3000, 3000))
	for i := range 3000 {
		holes.mark(i, i)
	}
	pixels := 0
	for _, tile := range succeeds(holes.tiles(t.Context(), 14, tileSide)) {
		pixels += area(tile.window)
	}
	require.Less(t, pixels, 3000*3000/5)
}

func BenchmarkDenoiseImage(b *testing.B) {
	for _, size := range []image.Point{{512, 512}, {2000, 1500}, {6000, 4000}} {
		b.Run(fmt.Sprintf("%dx%d", size.X, size.Y), func(b *testing.B) {
			img := paintScene(image.NewGray(image.Rectangle{Max: size}), 25)
			b.ReportAllocs()
			for b.Loop() {
				succeeds(Denoise(b.Context(), img, 25))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(len(img.Pix)), "ns/pixel")
			reportFilterRate(b, len(img.Pix))
		})
	}
}

func BenchmarkInpaintText(b *testing.B) {
	r := image.Rect(0, 0, 512, 512)
	img, mask := paintScene(image.NewGray(r), 0), image.NewGray(r)
	for i, missing := range overlaidText(r.Dx(), r.Dy()) {
		if missing {
			mask.Pix[i] = 0xff
		}
	}
	b.ReportAllocs()
	for b.Loop() {
		succeeds(Inpaint(b.Context(), img, mask))
	}
}

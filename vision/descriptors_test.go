package vision

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"
	"math"
	"math/bits"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/image/draw"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/lsh"
)

func denseRows(tb testing.TB, step marginal.Transformer, x Images) marginal.Dense {
	tb.Helper()
	rows, err := step.Transform(tb.Context(), x)
	require.NoError(tb, err)
	return rows.(marginal.Dense)
}

func flatImage(c color.Color, width, height int) *image.NRGBA {
	img := image.NewNRGBA(image.Rect(0, 0, width, height))
	draw.Draw(img, img.Rect, image.NewUniform(c), image.Point{}, draw.Src)
	return img
}

func TestHOGIsTheTextbookDescriptor(t *testing.T) {
	for _, h := range []HOG{{Width: 64, Height: 64, Cell: 8, Bins: 9}, {Width: 35, Height: 21, Cell: 7, Bins: 12}} {
		img := waves(5, h.Width, h.Height)
		grey, got := planeByPixels(img), denseRows(t, h, InMemory(img)).Data
		for x := range h.Width/h.Cell - 1 {
			for y := range h.Height/h.Cell - 1 {
				var block []float32
				for cell := range 4 {
					centreX, centreY := (float64(x+cell/2)+0.5)*float64(h.Cell), (float64(y+cell%2)+0.5)*float64(h.Cell)
					for _, v := range cellByPixels(grey, centreX, centreY, h.Cell, h.Bins, math.Pi) {
						block = append(block, float32(v))
					}
				}
				for _, limit := range []float32{0.2, 1} {
					length := float32(math.Sqrt(simd.Dot64(block, block)))
					for j := range block {
						block[j] = min(block[j]/length, limit)
					}
				}
				require.InDeltaSlice(t, block, got[:len(block)], 0.005, "%+v, block (%d, %d)", h, x, y)
				got = got[len(block):]
			}
		}
		require.Empty(t, got)
	}
}

func TestHOGOfFlatImagesIsNearZero(t *testing.T) {
	rows := denseRows(t, HOG{}, InMemory(flatImage(color.Black, 1, 1), flatImage(color.Gray{Y: 201}, 333, 97)))
	require.Equal(t, 1764, rows.Dim)
	require.Less(t, simd.MaxAbs(rows.Data), float32(1e-3))
}

func TestColourHistogramCountsPixels(t *testing.T) {
	img := flatImage(color.NRGBA{R: 250, G: 10, B: 10, A: 255}, 20, 10)
	draw.Draw(img, image.Rect(0, 0, 5, 10), flatImage(color.NRGBA{R: 60, G: 60, B: 130, A: 255}, 5, 10), image.Point{}, draw.Src)
	draw.Draw(img, image.Rect(18, 0, 20, 10), image.Transparent, image.Point{}, draw.Src)
	for _, test := range []struct {
		step              ColourHistogram
		dim               int
		red, slate, white int
	}{
		{ColourHistogram{}, 512, 7 * 64, 64 + 8 + 4, 511},
		{ColourHistogram{Bins: [3]int{3, 1, 2}}, 6, 4, 1, 5},
		{ColourHistogram{Space: HSV}, 256, 3*4 + 3, 10*16 + 2*4 + 2, 3},
	} {
		want := make([]float32, test.dim)
		want[test.red], want[test.slate], want[test.white] = 0.65, 0.25, 0.1
		rows := denseRows(t, test.step, InMemory(img, upright(img, exifOrientations[6])))
		require.InDeltaSlice(t, slices.Concat(want, want), rows.Data, 1e-7, "%+v", test.step)
	}
}

func hamming(codes lsh.Codes, i, j int) int { return simd.Hamming(codes.Row(i), codes.Row(j)) }

func TestPerceptualHashIsTheSignOfTheDCT(t *testing.T) {
	for _, n := range []int{8, 16} {
		img := randomGrey16(3, 4*n, 4*n)
		grey, spectrum := planeByPixels(img), make([]float64, n*n)
		wave := func(frequency, at int) float64 { return math.Cos(math.Pi * float64(frequency*(2*at+1)) / float64(8*n)) }
		for bit := range spectrum {
			for i, v := range grey.pix {
				spectrum[bit] += float64(v) * wave(bit/n, i%(4*n)) * wave(bit%n, i/(4*n))
			}
		}
		sorted, want := slices.Sorted(slices.Values(spectrum)), make([]float32, n*n)
		for bit, c := range spectrum {
			if c >= sorted[n*n/2] {
				want[bit] = 1
			}
		}
		require.Equal(t, want, denseRows(t, PerceptualHash{Bits: n * n}, InMemory(img)).Data)
	}
}

func TestPerceptualHashSurvivesScalingLightingAndJPEG(t *testing.T) {
	var images []image.Image
	for seed := range uint64(6) {
		original, edited := image.NewGray(image.Rect(0, 0, 200, 150)), image.NewGray(image.Rect(0, 0, 90, 70))
		draw.CatmullRom.Scale(original, original.Rect, randomGrey16(seed, 12, 12), image.Rect(0, 0, 12, 12), draw.Src, nil)
		draw.CatmullRom.Scale(edited, edited.Rect, original, original.Rect, draw.Src, nil)
		for i, v := range edited.Pix {
			edited.Pix[i] = 60 + v/3*2
		}
		var file bytes.Buffer
		require.NoError(t, jpeg.Encode(&file, edited, &jpeg.Options{Quality: 30}))
		spoilt, err := Decode(&file, 0)
		require.NoError(t, err)
		images = append(images, original, spoilt)
	}
	codes, err := PerceptualHash{}.Codes(t.Context(), InMemory(images...))
	require.NoError(t, err)
	for i := 0; i < len(images); i += 2 {
		require.Equal(t, 32, bits.OnesCount64(codes.Words[i]))
		require.LessOrEqual(t, hamming(codes, i, i+1), 4)
		require.GreaterOrEqual(t, hamming(codes, i, (i+2)%len(images)), 20)
	}

	flat, err := PerceptualHash{}.Codes(t.Context(), InMemory(flatImage(color.White, 301, 77), flatImage(color.Gray{Y: 90}, 5, 5)))
	require.NoError(t, err)
	require.Equal(t, []uint64{1, 1}, flat.Words)
}

func BenchmarkGlobalDescriptors(b *testing.B) {
	colour, grey := waves(1, 256, 256), image.NewGray(image.Rect(0, 0, 256, 256))
	draw.Draw(grey, grey.Rect, colour, image.Point{}, draw.Src)
	for _, test := range []struct {
		name string
		step marginal.Transformer
		img  image.Image
	}{{"HOG", HOG{}, grey}, {"RGB", ColourHistogram{}, colour}, {"HSV", ColourHistogram{Space: HSV}, colour}, {"hash", PerceptualHash{}, grey}} {
		b.Run(test.name, func(b *testing.B) {
			b.ReportAllocs()
			x := InMemory(slices.Repeat([]image.Image{test.img}, 100)...)
			for b.Loop() {
				denseRows(b, test.step, x)
			}
		})
	}
}

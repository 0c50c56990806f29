package vision

import (
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/image/draw"
)

func randomGrey16(seed uint64, width, height int) *image.Gray16 {
	img, random := image.NewGray16(image.Rect(0, 0, width, height)), rand.New(rand.NewPCG(seed, 0))
	for i := range img.Pix {
		img.Pix[i] = uint8(random.Uint32())
	}
	return img
}

// planeByPixels is setGrey at the image's own size, by way of package color.
func planeByPixels(img image.Image) *plane {
	p, box := new(plane), img.Bounds()
	p.reshape(box.Dx(), box.Dy())
	for y := range p.height {
		for x := range p.width {
			c := img.At(box.Min.X+x, box.Min.Y+y)
			_, _, _, alpha := c.RGBA()
			p.row(y)[x] = (float32(color.Gray16Model.Convert(c).(color.Gray16).Y) + float32(0xffff-alpha)) / 0xffff
		}
	}
	return p
}

func requireSamePlane(t *testing.T, want, got *plane, tolerance float64) {
	t.Helper()
	require.Equal(t, [2]int{want.width, want.height}, [2]int{got.width, got.height})
	require.Len(t, got.pix, len(want.pix))
	for i, v := range want.pix {
		if !(math.Abs(float64(v-got.pix[i])) <= tolerance) {
			t.Fatalf("sample (%d, %d) of %d×%d is %g, want %g", i%want.width, i/want.width, want.width, want.height, got.pix[i], v)
		}
	}
}

func TestResizingAgreesWithPackageDraw(t *testing.T) {
	var got plane
	for _, size := range [][4]int{{40, 30, 40, 30}, {40, 30, 17, 9}, {13, 7, 31, 20}, {1, 1, 5, 4}, {9, 300, 20, 2}, {300, 9, 1, 1}, {33, 50, 33, 49}} {
		for _, o := range exifOrientations[1:] {
			img, want := upright(randomGrey16(1, size[0], size[1]), o), image.NewGray16(image.Rect(0, 0, size[2], size[3]))
			draw.BiLinear.Scale(want, want.Rect, img, img.Bounds(), draw.Src, nil)
			got.setGrey(img, size[2], size[3])
			requireSamePlane(t, planeByPixels(want), &got, 1e-4)
			got.resize(planeByPixels(img), size[2], size[3])
			requireSamePlane(t, planeByPixels(want), &got, 1e-4)
		}
	}
}

func TestBlurIsTheSumOverItsWindow(t *testing.T) {
	for _, sigma := range []float64{0, 0.6, 1.6, 9} {
		var got plane
		src, want, radius := planeByPixels(randomGrey16(2, 19, 11)), planeByPixels(randomGrey16(2, 19, 11)), int(math.Ceil(3*sigma))
		for i := 0; i < len(src.pix) && sigma > 0; i++ {
			var sum, total float64
			for dy := -radius; dy <= radius; dy++ {
				for dx := -radius; dx <= radius; dx++ {
					w := math.Exp(-float64(dx*dx+dy*dy) / (2 * sigma * sigma))
					sum, total = sum+w*float64(src.at(min(max(i%19+dx, 0), 18), min(max(i/19+dy, 0), 10))), total+w
				}
			}
			want.pix[i] = float32(sum / total)
		}
		got.blur(src, sigma)
		requireSamePlane(t, want, &got, 1e-5)
	}
}

package vision

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"golang.org/x/image/draw"

	"github.com/marginal/marginal"
)

// testdata/make_images.py describes the files.
func TestEveryFormatGivesTheSamePicture(t *testing.T) {
	for _, name := range strings.Fields(`cmyk.jpg progressive.jpg lossy.webp palette.bmp alpha-lossy.webp alpha-lossless.webp
		alpha.png alpha.gif turned.jpg turned.png turned.webp turned.tif`) {
		path := filepath.Join("testdata", name)
		img, err := Read(path, 0)
		require.NoError(t, err)
		require.Equal(t, image.Rect(0, 0, 48, 32), img.Bounds(), name)
		want := [4][3]float64{{240, 20, 20}, {20, 200, 20}, {10, 10, 230}, {30, 30, 30}}
		if strings.HasPrefix(name, "alpha") {
			want[3] = [3]float64{255, 255, 255}
		}
		var grey plane
		require.NoError(t, Files([]string{path}).each(t.Context(), func(_ int, img image.Image) error {
			grey.setGrey(img, 48, 32)
			return nil
		}))
		for i, c := range want {
			x, y := 10+i%2*28, 6+i/2*20
			r, g, b, a := img.At(x, y).RGBA()
			onWhite := func(v uint32) float64 { return float64(v+0xffff-a) / 257 }
			require.InDeltaSlice(t, c[:], []float64{onWhite(r), onWhite(g), onWhite(b)}, 4, "%s, quadrant %d", name, i)
			require.InDelta(t, 0.299*c[0]+0.587*c[1]+0.114*c[2], 255*grey.at(x, y), 2, "%s, quadrant %d", name, i)
		}
	}
}

func TestFaxesAreNotNegatives(t *testing.T) {
	for _, name := range []string{"fax3-0.tif", "fax3-1.tif", "fax4-0.tif", "fax4-1.tif"} {
		img, err := Read(filepath.Join("testdata", name), 0)
		require.NoError(t, err)
		require.Equal(t, []color.Color{color.Gray{Y: 255}, color.Gray{}}, []color.Color{img.At(23, 15), img.At(24, 15)}, name)
	}
}

func TestValidFilesAreNotSimplyCalledMalformed(t *testing.T) {
	for _, name := range []string{"fax-2d.tif", "reversed.tif", "planar.tif"} {
		_, err := Read(filepath.Join("testdata", name), 0)
		require.ErrorIs(t, err, marginal.ErrUnsupported, name)
	}
	_, err := Read(filepath.Join("testdata", "restarts.jpg"), 0)
	require.ErrorContains(t, err, "unsupported kind")
}

func TestLumaOfEveryColourModel(t *testing.T) {
	box, source := image.Rect(-3, 5, 34, 16), image.NewNRGBA64(image.Rect(0, 0, 37, 11))
	copy(source.Pix, randomGrey16(4, 4*37, 11).Pix)
	for img, tolerance := range map[draw.Image]float64{
		image.NewGray(box): 1e-6, image.NewGray16(box): 1e-6, image.NewRGBA64(box): 3e-5, image.NewNRGBA64(box): 3e-5,
		image.NewRGBA(box): 3e-5, image.NewNRGBA(box): 1.0 / 255, image.NewCMYK(box): 1.0 / 255,
		image.NewPaletted(box, color.Palette{color.Transparent, color.Black, color.RGBA{R: 90, A: 128}}): 3e-5,
	} {
		draw.Draw(img, box, source, image.Point{}, draw.Src)
		part := img.(interface {
			SubImage(image.Rectangle) image.Image
		}).SubImage(box.Inset(2))
		var got plane
		got.setGrey(part, 33, 7)
		requireSamePlane(t, planeByPixels(part), &got, tolerance)
		got.setGrey(part, 20, 3)
		var want plane
		want.resize(planeByPixels(part), 20, 3)
		requireSamePlane(t, &want, &got, tolerance)
	}
}

func app1(data string) string { return "\xff\xe1\x00" + string(rune(len(data)+2)) + data }

func exifSegment(value int) string {
	return app1("Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00" + string(rune(value)) + "\x00\x00\x00\x00\x00\x00")
}

// markedJPEG is 48×32, white at its top left and grey at its top right.
func markedJPEG(t *testing.T, segments string) []byte {
	t.Helper()
	img := image.NewGray(image.Rect(0, 0, 48, 32))
	for i := range 64 {
		img.SetGray(i%8, i/8, color.Gray{Y: 255})
		img.SetGray(40+i%8, i/8, color.Gray{Y: 128})
	}
	var file bytes.Buffer
	require.NoError(t, jpeg.Encode(&file, img, nil))
	return []byte("\xff\xd8" + segments + file.String()[2:])
}

func TestExifOrientations(t *testing.T) {
	// Exif names the sides of the picture at which the first stored row and column lie.
	for value, marks := range [][2]image.Point{
		{{0, 0}, {47, 0}}, {{0, 0}, {47, 0}}, {{47, 0}, {0, 0}}, {{47, 31}, {0, 31}}, {{0, 31}, {47, 31}},
		{{0, 0}, {0, 47}}, {{31, 0}, {31, 47}}, {{31, 47}, {31, 0}}, {{0, 47}, {0, 0}}, {{0, 0}, {47, 0}},
	} {
		img, err := Decode(bytes.NewReader(markedJPEG(t, exifSegment(value))), 0)
		require.NoError(t, err)
		require.InDelta(t, 255, img.(*image.Gray).GrayAt(marks[0].X, marks[0].Y).Y, 3, "orientation %d", value)
		require.InDelta(t, 128, img.(*image.Gray).GrayAt(marks[1].X, marks[1].Y).Y, 3, "orientation %d", value)
	}
}

func TestTurningKeepsTheTypeAndEveryPixel(t *testing.T) {
	box := image.Rect(0, 0, 5, 3)
	for _, img := range []draw.Image{image.NewGray(box), image.NewGray16(box), image.NewRGBA(box), image.NewNRGBA(box), image.NewRGBA64(box), image.NewNRGBA64(box)} {
		draw.Draw(img, box, randomGrey16(5, 5, 3), image.Point{}, draw.Src)
		for _, o := range exifOrientations {
			view := upright(img, o)
			require.IsType(t, img, materialised(view))
			requireSamePlane(t, planeByPixels(view), planeByPixels(materialised(view)), 0)
		}
	}
}

func TestOrientationIsFoundAmongOtherSegments(t *testing.T) {
	turned, xmp := exifSegment(6), app1("http://ns.adobe.com/xap/1.0/\x00<x/>")
	for segments, width := range map[string]int{
		"": 48, xmp: 48, app1(turned): 48, app1("Exif\x00\x00MM\x00*\x7f"): 48,
		turned: 32, turned + xmp: 32, xmp + xmp + turned: 32, xmp + "\xff\xff" + turned: 32, xmp + "\x00\x00" + turned: 32,
	} {
		img, err := Decode(bytes.NewReader(markedJPEG(t, segments)), 0)
		require.NoError(t, err)
		require.Equal(t, width, img.Bounds().Dx(), "%q", segments)
	}
}

func TestDamagedMetadataDoNotPanic(t *testing.T) {
	for name, format := range map[string]string{"turned.jpg": "jpeg", "turned.png": "png", "turned.webp": "webp", "turned.tif": "tiff"} {
		file, err := os.ReadFile(filepath.Join("testdata", name))
		require.NoError(t, err)
		require.NotPanics(t, func() {
			for n, saved := range file {
				exifOrientation(file[:n:n], format)
				for _, file[n] = range []byte{0, 0xff, saved} {
					exifOrientation(file, format)
				}
			}
		}, name)
	}
}

func TestFrameOfAGIFIsPlacedOnItsCanvas(t *testing.T) {
	palette := color.Palette{color.Black, color.White}
	var file bytes.Buffer
	require.NoError(t, gif.EncodeAll(&file, &gif.GIF{
		Image: []*image.Paletted{image.NewPaletted(image.Rect(2, 1, 4, 2), palette)}, Delay: []int{0},
		Config: image.Config{ColorModel: palette, Width: 4, Height: 2},
	}))
	img, err := Decode(&file, 0)
	require.NoError(t, err)
	require.Equal(t, []float32{1, 1, 1, 1, 1, 1, 0, 0}, planeByPixels(img).pix)
}

func TestLimitsAreCheckedOnTheHeader(t *testing.T) {
	header := func(width, height int) io.Reader {
		return strings.NewReader("GIF89a" + string([]byte{byte(width), byte(width >> 8), byte(height), byte(height >> 8), 0, 0, 0}))
	}
	for _, test := range []struct {
		width, height, limit int
		want                 error
	}{
		{65535, 65535, 0, marginal.ErrTooLarge}, {10, 10, 99, marginal.ErrTooLarge},
		{10, 10, 100, marginal.ErrFormat}, {0, 5, 0, marginal.ErrEmpty}, {1, 1, -1, marginal.ErrSetting},
	} {
		_, err := Decode(header(test.width, test.height), test.limit)
		require.ErrorIs(t, err, test.want, "%+v", test)
	}
	var strip bytes.Buffer
	require.NoError(t, png.Encode(&strip, image.NewGray(image.Rect(0, 0, MaxImageSide+1, 1))))
	_, err := Decode(&strip, 0)
	require.ErrorIs(t, err, marginal.ErrTooLarge)
}

func TestErrorsNameTheFileAndTheCause(t *testing.T) {
	dir, sound := t.TempDir(), markedJPEG(t, "")
	causes := map[string]error{filepath.Join(dir, "absent.jpg"): fs.ErrNotExist, filepath.Join("testdata", "animated.webp"): marginal.ErrUnsupported}
	for i, contents := range [][]byte{nil, []byte("<html>"), sound[:40], sound[:len(sound)-20]} {
		path := filepath.Join(dir, fmt.Sprint(i, ".jpg"))
		require.NoError(t, os.WriteFile(path, contents, 0o600))
		causes[path] = marginal.ErrFormat
	}
	for path, cause := range causes {
		_, direct := Read(path, 0)
		_, inStep := HOG{}.Transform(t.Context(), Files([]string{filepath.Join("testdata", "alpha.png"), path}).Subset([]int{1, 0}))
		for _, err := range []error{direct, inStep} {
			require.ErrorIs(t, err, cause)
			require.Equal(t, 1, strings.Count(err.Error(), path), "%v", err)
		}
	}
	broken := errors.New("connection lost")
	for _, n := range []int{0, 30, len(sound) - 1} {
		_, err := Decode(io.MultiReader(bytes.NewReader(sound[:n]), iotest.ErrReader(broken)), 0)
		require.ErrorIs(t, err, broken)
	}
}

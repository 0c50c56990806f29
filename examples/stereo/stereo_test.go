package main

import (
	"encoding/binary"
	"image"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/image/draw"

	"github.com/marginal/marginal/examples/internal/picture"
	"github.com/marginal/marginal/internal/testkit"
	"github.com/marginal/marginal/vision"
)

func readPNG(t *testing.T, path string) image.Image {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	img, err := png.Decode(file)
	require.NoError(t, err)
	return img
}

func TestTheDemonstration(t *testing.T) {
	var text strings.Builder
	out := filepath.Join(t.TempDir(), "shown.png")
	require.NoError(t, run(t.Context(), &text, options{out: out, disparities: sceneDepth}))
	require.Regexp(t, ` 0\.\d% of pixels are off`, text.String())
	require.Greater(t, readPNG(t, out).Bounds().Dx(), 4*sceneWidth)
}

func TestAPairOfFiles(t *testing.T) {
	folder := t.TempDir()
	save := func(img image.Image) string {
		path, err := picture.Save(folder, "view", img)
		require.NoError(t, err)
		return path
	}
	left, truth := photograph(0)
	right, _ := photograph(1)
	o := options{save(left), save(right), filepath.Join(folder, "d.png"), sceneDepth}
	require.NoError(t, run(t.Context(), io.Discard, o))
	written, ok := readPNG(t, o.out).(*image.Gray16)
	require.True(t, ok)
	found := make([]int32, len(truth))
	for i := range found {
		found[i] = int32(written.Gray16At(i%sceneWidth, i/sceneWidth).Y) / 256
	}
	require.Less(t, shareOff(found, truth), 0.01)

	dot := save(image.NewGray(image.Rect(0, 0, 1, 1)))
	require.NoError(t, run(t.Context(), io.Discard, options{dot, dot, o.out, 64}))
	for want, bad := range map[string]options{
		"both":         {o.left, "", o.out, 8},
		"1 to 256":     {o.left, o.right, o.out, 257},
		".png":         {o.left, o.right, "d.jpg", 8},
		"one 1×1":      {o.left, dot, o.out, 8},
		"missing.png":  {o.left, "missing.png", o.out, 8},
		"nowhere-here": {o.left, o.right, "nowhere-here/d.png", 8},
	} {
		require.ErrorContains(t, run(t.Context(), io.Discard, bad), want)
	}
}

func TestTenBitsInSixteen(t *testing.T) {
	tenBits := func(img image.Image) image.Image {
		deep := image.NewGray16(img.Bounds())
		draw.Draw(deep, deep.Rect, img, image.Point{}, draw.Src)
		for sample := range slices.Chunk(deep.Pix, 2) {
			binary.BigEndian.PutUint16(sample, binary.BigEndian.Uint16(sample)>>6)
		}
		return deep
	}
	left, truth := photograph(0)
	right, _ := photograph(1)
	found, err := match(t.Context(), tenBits(left), tenBits(right), sceneDepth)
	require.NoError(t, err)
	require.Less(t, shareOff(found, truth), 0.01)
}

// At a quarter of its size, OpenCV 5.0's SGBM with its holes filled misses about 11% of the pixels of Middlebury's Aloe.
func TestAloe(t *testing.T) {
	box := image.Rect(0, 0, 320, 277)
	quarter := func(name string, scaler draw.Scaler) *image.RGBA {
		img, err := vision.Read(testkit.DataPath(t, "aloe/"+name), 0)
		require.NoError(t, err)
		small := image.NewRGBA(box)
		scaler.Scale(small, box, img, img.Bounds(), draw.Src, nil)
		return small
	}
	found, err := match(t.Context(), quarter("left.jpg", draw.BiLinear), quarter("right.jpg", draw.BiLinear), 64)
	require.NoError(t, err)
	levels, truth := quarter("disparity.png", draw.NearestNeighbor).Pix, make([]int32, len(found))
	for i := range truth {
		truth[i] = (int32(levels[4*i]) + 2) / 4
	}
	require.Less(t, shareOff(found, truth), 0.07)
}

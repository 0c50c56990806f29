package foe

import (
	"fmt"
	"image"
	"image/png"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal/internal/testkit"
)

// These tests follow the papers: the noise is neither rounded nor clipped, the
// result is clipped, and the PSNR counts every pixel.

func publishedPlane(t *testing.T, name string) Plane {
	t.Helper()
	img, err := png.Decode(testkit.Data(t, name))
	require.NoError(t, err)
	return imageSource{img}.read(image.Rectangle{Max: img.Bounds().Size()}).colour[0]
}

func denoisedDecibels(t *testing.T, clean Plane, sigma float64, seed uint64) float64 {
	t.Helper()
	got, err := Default().DenoisePlanes(t.Context(), []Plane{plusNoise(clean, sigma, seed)}, 255, sigma)
	require.NoError(t, err)
	return decibels(clean, got[0])
}

// The PSNR at sigma 15, 25 and 50 in Table 1 of Roth and Black (2009).
var rothAndBlack = []struct {
	name, file string
	psnr       [3]float64
}{
	{"House", "set12/02.png", [3]float64{33.48, 31.11, 26.74}},
	{"Peppers", "set12/03.png", [3]float64{32.03, 29.20, 24.52}},
	{"Lena", "set12/08.png", [3]float64{33.27, 30.82, 26.49}},
	{"Barbara", "set12/09.png", [3]float64{30.22, 27.04, 23.15}},
	{"Boats", "set12/10.png", [3]float64{31.22, 28.72, 24.53}},
}

func TestDefaultBeatsRothAndBlack(t *testing.T) {
	skipUnlessFast(t)
	for _, c := range rothAndBlack {
		clean := publishedPlane(t, c.file)
		for i, sigma := range []float64{15, 25, 50} {
			got := denoisedDecibels(t, clean, sigma, 1)
			t.Logf("%s at sigma %g: %.2f dB", c.name, sigma, got)
			assert.Greater(t, got, c.psnr[i], "%s at sigma %g", c.name, sigma)
		}
	}
}

func TestDefaultOnBSD68(t *testing.T) {
	testkit.Long(t)
	skipUnlessFast(t)
	var mean float64
	for i := range uint64(68) {
		mean += denoisedDecibels(t, publishedPlane(t, fmt.Sprintf("bsd68/test%03d.png", i+1)), 25, i) / 68
	}
	t.Logf("%.3f dB", mean)
	require.Greater(t, mean, 28.3)
}

func TestDefaultRemovesTextBetterThanDiffusion(t *testing.T) {
	testkit.Long(t)
	skipUnlessFast(t)
	for _, c := range rothAndBlack {
		clean := publishedPlane(t, c.file)
		missing := overlaidText(clean.Width, clean.Height)
		filled, err := Default().InpaintPlanes(t.Context(), []Plane{clean}, 255, missing)
		require.NoError(t, err)
		got, plain := decibels(clean, filled[0]), decibels(clean, plainDiffusion(clean, missing))
		t.Logf("%s: %.2f dB, and %.2f by diffusion", c.name, got, plain)
		assert.Greater(t, got, plain+1, c.name)
	}
}

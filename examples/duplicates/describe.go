package main

import (
	"context"
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"

	"golang.org/x/image/draw"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/vision"
)

const (
	side  = 32  // of the thumbnail
	waves = 8   // frequencies along each axis
	faint = 100 // a fraction of a grey level, as a coefficient
)

// A description is all that is kept of an image.
type description struct {
	layout      []float32 // finds whole copies, even of images that have no keypoints
	fingerprint *vision.Fingerprint
}

func describe(ctx context.Context, img image.Image) (d description, err error) {
	if d.layout, err = layoutOf(img); err == nil {
		d.fingerprint, err = vision.NewFingerprint(ctx, img)
	}
	return d, err
}

// cosines is the basis of the discrete cosine transform.
var cosines = func() (basis [waves][side]float64) {
	for u := range basis {
		for x := range side {
			basis[u][x] = math.Cos(math.Pi * float64(u) * (float64(x) + 0.5) / side)
			if u == 0 {
				basis[u][x] /= math.Sqrt2
			}
		}
	}
	return basis
}()

// layoutOf returns the lowest frequencies of a grey thumbnail, which scaling and
// compression leave alone. Each is multiplied by its frequency. That evens out their
// sizes and drops the mean brightness; comparing by angle drops the contrast.
//
// A perceptual hash keeps one bit of each such number, which is too little to tell a
// copy from another image of the same layout. Saved indexes hold these numbers and no
// pixels, so the formula must not change.
func layoutOf(img image.Image) ([]float32, error) {
	small := image.NewRGBA(image.Rect(0, 0, side, side))
	draw.Draw(small, small.Rect, image.White, image.Point{}, draw.Src)
	draw.BiLinear.Scale(small, small.Rect, img, img.Bounds(), draw.Over, nil)
	var across [side][waves]float64
	for y := range side {
		for x := range side {
			grey, _, _, _ := color.Gray16Model.Convert(small.RGBAAt(x, y)).RGBA()
			for u := range waves {
				across[y][u] += float64(grey) / 257 * cosines[u][x]
			}
		}
	}
	row := make([]float32, waves*waves)
	for j := range row {
		u, v, sum := j%waves, j/waves, 0.0
		for y := range side {
			sum += across[y][u] * cosines[v][y]
		}
		row[j] = float32(sum * math.Hypot(float64(u), float64(v)))
	}
	if max(slices.Max(row), -slices.Min(row)) < faint {
		return nil, fmt.Errorf("%w: the image is blank, or an even texture", marginal.ErrValue)
	}
	return row, nil
}

// turn returns the layout of an image that is mirrored and turned by right angles, in one of 8 ways, of which
// 0 is as it is. A mirror negates the odd frequencies along its axis, and a transposition swaps the axes.
func turn(layout []float32, way int) []float32 {
	turned := make([]float32, len(layout))
	for j := range turned {
		u, v := j%waves, j/waves
		if way&4 != 0 {
			u, v = v, u
		}
		if turned[j] = layout[v*waves+u]; (u&way^v&(way>>1))&1 != 0 {
			turned[j] = -turned[j]
		}
	}
	return turned
}

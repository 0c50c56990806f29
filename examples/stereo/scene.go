package main

import (
	"context"
	"fmt"
	"image"
	"image/color"
	"io"
	"math"
	"math/rand/v2"

	"github.com/marginal/marginal/examples/internal/picture"
)

// The size of the demonstration, and the disparity that none of its surfaces reaches.
const sceneWidth, sceneHeight, sceneDepth = 320, 240, 32

// A surface is part of the scene, in the coordinates of the left view.
type surface struct {
	tint      [3]float64
	covers    func(x, y int) bool
	disparity func(y int) int
}

func disc(cx, cy, radius int) func(x, y int) bool {
	return func(x, y int) bool { return (x-cx)*(x-cx)+(y-cy)*(y-cy) < radius*radius }
}

func upright(disparity int) func(int) int { return func(int) int { return disparity } }

// surfaces is a wall, a floor, a box and two discs, the nearest last.
var surfaces = []surface{
	{[3]float64{150, 170, 200}, func(_, _ int) bool { return true }, upright(4)},
	{[3]float64{170, 140, 100}, func(_, y int) bool { return y > 150 }, func(y int) int { return 4 + (y-150)/5 }},
	{[3]float64{90, 160, 100}, func(x, y int) bool { return image.Pt(x, y).In(image.Rect(60, 60, 150, 190)) }, upright(12)},
	{[3]float64{200, 90, 80}, disc(180, 150, 50), upright(19)},
	{[3]float64{210, 190, 80}, disc(260, 80, 32), upright(28)},
}

// photograph returns a noisy view of the scene, and its disparities. The right camera, at 1, is a little darker.
func photograph(camera int) (*image.RGBA, []int32) {
	img, truth := image.NewRGBA(image.Rect(0, 0, sceneWidth, sceneHeight)), make([]int32, sceneWidth*sceneHeight)
	noise := rand.New(rand.NewPCG(1, uint64(camera)))
	for i := range truth {
		x, y := i%sceneWidth, i/sceneWidth
		for n, s := range surfaces {
			if u := x + camera*s.disparity(y); s.covers(u, y) {
				texture := rand.New(rand.NewPCG(uint64(u/3+n<<16), uint64(y/3))).Float64()
				level := func(c int) uint8 {
					return uint8(min(s.tint[c]*(0.8+0.3*texture)*(1-0.1*float64(camera))+3*noise.NormFloat64(), 255))
				}
				img.SetRGBA(x, y, color.RGBA{level(0), level(1), level(2), 255})
				truth[i] = int32(s.disparity(y))
			}
		}
	}
	return img, truth
}

// demonstrate matches a pair of the scene, and draws the result.
func demonstrate(ctx context.Context, w io.Writer, disparities int) (image.Image, error) {
	left, truth := photograph(0)
	right, _ := photograph(1)
	found, err := match(ctx, left, right, disparities)
	if err != nil {
		return nil, err
	}
	verdict := fmt.Sprintf("%.1f%% of pixels are off by over 2", 100*shareOff(found, truth))
	fmt.Fprintf(w, "A pair of %d×%d pixels at %d disparities: %s\n", sceneWidth, sceneHeight, disparities, verdict)
	return picture.Panels([]string{"Left view", "Right view", "True disparity", "Found"}, [][]picture.Tile{{
		{Image: left}, {Image: right}, {Image: shade(truth), Caption: "Nearer is lighter"}, {Image: shade(found), Caption: verdict},
	}}, 1), nil
}

// shareOff returns the share of the known disparities, which are not 0, that were missed by over 2.
func shareOff(found, truth []int32) float64 {
	var off, known float64
	for i, d := range truth {
		if d != 0 {
			if known++; math.Abs(float64(found[i]-d)) > 2 {
				off++
			}
		}
	}
	return off / known
}

func shade(disparities []int32) image.Image {
	img := image.NewGray(image.Rect(0, 0, sceneWidth, sceneHeight))
	for i, d := range disparities {
		img.Pix[i] = uint8(min(d*256/sceneDepth, 255))
	}
	return img
}

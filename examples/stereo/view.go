package main

import (
	"image"
	"math"
	"math/bits"
	"slices"
)

// The census window reaches so many pixels from its centre.
const censusColumns, censusRows = 3, 3

// A view is one picture of a pair, ready for matching.
type view struct {
	width, height int
	pixels        []pixel
}

type pixel struct {
	colour [3]float32 // from 0 to 255
	// census has a bit for each pixel of the window that is darker than this one (Zabih and Woodfill, 1994).
	// No difference in exposure between the cameras changes it.
	census uint64
	slope  float32 // of the brightness, along the row
}

func (p *pixel) brightness() float32 { return p.colour[0] + p.colour[1] + p.colour[2] }

// whiteOf returns the greatest value of the fewest bits, at least 8, that hold the samples of the pictures.
// Cameras put 10 or 12 bits in the low end of a file's 16.
func whiteOf(pictures ...image.Image) float32 {
	used := uint32(0xff)
	for _, img := range pictures {
		box := img.Bounds()
		for i := range box.Dx() * box.Dy() {
			r, g, b, _ := img.At(box.Min.X+i%box.Dx(), box.Min.Y+i/box.Dx()).RGBA()
			used |= r | g | b
		}
	}
	return float32(int(1)<<bits.Len32(used) - 1)
}

func newView(img image.Image, white float32) view {
	level := white / 255
	box := img.Bounds()
	v := view{box.Dx(), box.Dy(), make([]pixel, box.Dx()*box.Dy())}
	for i := range v.pixels {
		r, g, b, _ := img.At(box.Min.X+i%v.width, box.Min.Y+i/v.width).RGBA()
		v.pixels[i].colour = [3]float32{float32(r) / level, float32(g) / level, float32(b) / level}
	}
	for i := range v.pixels {
		p, x, y := &v.pixels[i], i%v.width, i/v.width
		p.slope = v.at(x+1, y).brightness() - v.at(x-1, y).brightness()
		for dy := -censusRows; dy <= censusRows; dy++ {
			for dx := -censusColumns; dx <= censusColumns; dx++ {
				p.census = p.census<<1 | uint64(math.Float32bits(v.at(x+dx, y+dy).brightness()-p.brightness())>>31)
			}
		}
	}
	return v
}

// at returns the pixel of the picture that is nearest to (x, y).
func (v view) at(x, y int) *pixel {
	return &v.pixels[min(max(y, 0), v.height-1)*v.width+min(max(x, 0), v.width-1)]
}

// rows returns the part of the view from row top up to bottom.
func (v view) rows(top, bottom int) view {
	return view{v.width, bottom - top, v.pixels[top*v.width : bottom*v.width]}
}

// mirrored returns the view with its rows reversed. The mirrored right view of a pair is the left one of another.
func (v view) mirrored() view {
	v.pixels = slices.Clone(v.pixels)
	for row := range slices.Chunk(v.pixels, v.width) {
		slices.Reverse(row)
	}
	return v
}

// Each part of a mismatch is truncated, so that an occlusion or a highlight costs no more than any wrong match.
const mostCensus, mostSlope = 20, 24

// mismatch returns the cost of taking two pixels for the same point of the scene.
func mismatch(a, b *pixel) float32 {
	slope := a.slope - b.slope
	return float32(min(bits.OnesCount64(a.census^b.census), mostCensus)) + min(max(slope, -slope), mostSlope)/4
}

// contrast returns the greatest difference of two pixels in any colour.
func contrast(a, b *pixel) (most float64) {
	for c, v := range a.colour {
		most = max(most, float64(v-b.colour[c]), float64(b.colour[c]-v))
	}
	return most
}

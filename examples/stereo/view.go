package main

import (
	"image"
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
	colour [3]int16 // from 0 to 255
	// census has a bit for each pixel of the window that is darker than this one (Zabih and Woodfill, 1994).
	// No difference in exposure between the cameras changes it.
	census uint64
	slope  int16 // of the brightness, along the row
}

func (p *pixel) brightness() int16 { return p.colour[0] + p.colour[1] + p.colour[2] }

func newView(img image.Image) view {
	box := img.Bounds()
	v := view{box.Dx(), box.Dy(), make([]pixel, box.Dx()*box.Dy())}
	for i := range v.pixels {
		r, g, b, _ := img.At(box.Min.X+i%v.width, box.Min.Y+i/v.width).RGBA()
		v.pixels[i].colour = [3]int16{int16(r >> 8), int16(g >> 8), int16(b >> 8)}
	}
	for i := range v.pixels {
		p, x, y := &v.pixels[i], i%v.width, i/v.width
		p.slope = v.at(x+1, y).brightness() - v.at(x-1, y).brightness()
		for dy := -censusRows; dy <= censusRows; dy++ {
			for dx := -censusColumns; dx <= censusColumns; dx++ {
				p.census = p.census<<1 | uint64(uint16(v.at(x+dx, y+dy).brightness()-p.brightness())>>15)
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
	return float32(min(bits.OnesCount64(a.census^b.census), mostCensus)) + float32(min(max(slope, -slope), mostSlope))/4
}

// contrast returns the greatest difference of two pixels in any colour.
func contrast(a, b *pixel) (most float64) {
	for c, v := range a.colour {
		most = max(most, float64(v-b.colour[c]), float64(b.colour[c]-v))
	}
	return most
}

package foe

import (
	"math"
	"slices"
)

// usablePatches returns the first pixel of each patch that is wholly visible, and the
// share of its noise's variance that clipping leaves. A patch that is mostly clipped is
// left out. A drawn one has an infinite share, so that it counts as flat.
func usablePatches(e region, step int, clips bool) (corners []int, shares []float32) {
	hidden := countInPatches(e.alpha, func(a float32) bool { return a == 0 })
	var clipped []func(corner int) int
	for _, plane := range e.colour {
		clipped = append(clipped, countInPatches(plane, func(v float32) bool { return clips && (v <= 0 || v >= whiteLevel) }))
	}
	for y := 0; y+noisePatch <= e.rect.Dy(); y += step {
		for x := 0; x+noisePatch <= e.rect.Dx(); x += step {
			corner, share := y*e.rect.Dx()+x, 0.0
			if hidden(corner) > 0 {
				continue
			}
			if drawn(e.colour, corner) {
				corners, shares = append(corners, corner), append(shares, float32(math.Inf(1)))
				continue
			}
			for _, count := range clipped {
				share += varianceLeft(float64(count(corner))/noiseValues) / float64(len(clipped))
			}
			if share == 0 {
				share = 1
			}
			if share > 0.2 && !partlyFlat(e.colour[0], corner) {
				corners, shares = append(corners, corner), append(shares, float32(share))
			}
		}
	}
	return corners, shares
}

// drawn says whether a patch has contrast and yet repeats its values exactly, as line
// art, text and dither do and noise does not: it has two colours, or half of its pairs
// of neighbours are equal. In noise on white, which is half clipped, a quarter are.
func drawn(planes []Plane, corner int) bool {
	const last = noisePatch - 1
	width, contrast := planes[0].Width, false
	same := func(i, j int) bool {
		for c := range planes {
			if pix := planes[c].Pix; pix[i] != pix[j] {
				contrast = contrast || math.Abs(float64(pix[i]-pix[j])) > inkContrast
				return false
			}
		}
		return true
	}
	repeats, second, twoColours := 0, corner, true
	for y := range last {
		if !twoColours && repeats+2*last*(last-y) < last*last {
			return false
		}
		for i := corner + y*width; i < corner+y*width+last; i++ {
			for _, next := range [...]int{i + 1, i + width} {
				if same(i, next) {
					repeats++
				}
			}
			if twoColours && !same(i, corner) {
				if second == corner {
					second = i
				}
				twoColours = same(i, second)
			}
		}
	}
	return contrast && (twoColours || repeats >= last*last)
}

// partlyFlat says whether some sides of a patch are flat and others not. Such a patch
// straddles a frame or the like, and holds less than its share of noise.
func partlyFlat(p Plane, corner int) bool {
	const last = noisePatch - 1
	flat := 0
	for _, side := range [...]struct{ start, step int }{{0, 1}, {0, p.Width}, {last, p.Width}, {last * p.Width, 1}} {
		pix, k := p.Pix[corner+side.start:], 1
		for k <= last && pix[k*side.step] == pix[0] {
			k++
		}
		flat += k / noisePatch
	}
	return flat > 0 && flat < 4
}

// countInPatches returns a function that counts the pixels of a patch that pass a test.
func countInPatches(p Plane, test func(float32) bool) func(corner int) int {
	if !slices.ContainsFunc(p.Pix, test) {
		return func(int) int { return 0 }
	}
	before := make([]int32, len(p.Pix)+1)
	for i, v := range p.Pix {
		if before[i+1] = before[i]; test(v) {
			before[i+1]++
		}
	}
	return func(corner int) (n int) {
		for y := range noisePatch {
			n += int(before[corner+y*p.Width+noisePatch] - before[corner+y*p.Width])
		}
		return n
	}
}

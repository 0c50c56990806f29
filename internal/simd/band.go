package simd

import (
	"math"
	"slices"
)

// A Band does the arithmetic of messages whose scores depend on the difference of two labels.
// Its rows are those of a [Lattice], of other than two labels. Its methods panic on a short slice.
// It holds scratch memory, so it serves one goroutine.
type Band struct {
	labels, width int
	// Each of these is a row between two margins as long, which hold -Inf and 0.
	scores, factors []float32
	padding         []float32 // 1 beyond the labels
}

// Reset sets the number of labels, which must be positive.
func (b *Band) Reset(labels int) {
	if labels == b.labels {
		return
	}
	width := LabelWidth(labels)
	*b = Band{
		labels: labels, width: width, factors: make([]float32, 3*width),
		scores: slices.Repeat([]float32{float32(math.Inf(-1))}, 3*width), padding: slices.Repeat([]float32{1}, width),
	}
	clear(b.padding[:labels])
}

// MaxMessage sets dst[j] to the greatest of floor and each v[j±k] + slope·distances[k] − peak, where v is
// the [Cavity] of scale·belief and back. It returns peak, the greatest of v and −MaxFloat32.
// The first distance must be 0, and there may be one for each label. dst may be back.
func (b *Band) MaxMessage(dst, belief, back, distances []float32, scale, slope, floor float32) (peak float32) {
	_, _, _, _ = dst[b.width-1], belief[b.width-1], back[b.width-1], b.padding[len(distances)-1]
	return maxBand(dst, b.scores, belief, back, distances, scale, slope, floor, len(distances)-1, b.width)
}

// Scores returns the v of the last MaxMessage, without padding.
func (b *Band) Scores() []float32 { return b.scores[b.width:][:b.labels] }

// SetFactors returns exp(v − peak) without padding, where v is the [Cavity] of belief and back, and peak
// is the greatest of v and −MaxFloat32. The factors last until its next call.
func (b *Band) SetFactors(belief, back []float32) (factors []float32, peak float32) {
	_, _, factors = belief[b.width-1], back[b.width-1], b.factors[b.width:]
	return factors[:b.labels], softCavity(factors, belief, back, 1, b.width)
}

// Convolve adds taps[|k|]·factors[j+k] to dst[j], for each k of either sign that has a tap.
// There may be one for each label.
func (b *Band) Convolve(dst, taps []float32) {
	_, _ = dst[b.width-1], b.padding[len(taps)-1]
	addBand(dst, b.factors, taps, len(taps)-1, b.width)
}

// Log replaces sums by their logarithms, with finite padding. It returns the least of the sums and 1:
// the log of one that is near underflow means nothing.
func (b *Band) Log(sums []float32) (least float32) {
	_ = sums[b.width-1]
	return logRow(sums, b.padding, b.width)
}

// Combine sets the row dst to a + u·b + v·c. dst may be any of them.
func (l *Lattice) Combine(dst, a, b, c []float32, u, v float32) {
	_, _, _, _ = dst[l.width-1], a[l.width-1], b[l.width-1], c[l.width-1]
	if l.width == pairOfLabels {
		dst[0], dst[1] = a[0]+u*b[0]+v*c[0], a[1]+u*b[1]+v*c[1]
		return
	}
	combineRows(dst, a, b, c, u, v, l.width)
}

func maxBandGeneric(dst, cavity, belief, back, distances []float32, scale, slope, floor float32, reach, width int) (peak float32) {
	peak = setCavity(cavity[width:2*width], belief, back, scale)
	for j := range dst[:width] {
		best := cavity[width+j]
		for k := 1; k <= reach; k++ {
			best = larger(best, larger(cavity[width+j-k], cavity[width+j+k])+slope*distances[k])
		}
		dst[j] = larger(best-peak, floor)
	}
	return peak
}

func addBandGeneric(dst, src, taps []float32, reach, width int) {
	for j := range dst[:width] {
		sum := dst[j] + taps[0]*src[width+j]
		for k := 1; k <= reach; k++ {
			sum += taps[k] * (src[width+j-k] + src[width+j+k])
		}
		dst[j] = sum
	}
}

func softCavityGeneric(cavity, belief, back []float32, scale float32, width int) (peak float32) {
	cavity = cavity[:width]
	peak = setCavity(cavity, belief, back, scale)
	for i := range cavity {
		cavity[i] -= peak
	}
	Exp(cavity, cavity, 1)
	return peak
}

func logRowGeneric(row, padding []float32, width int) (least float32) {
	least = 1
	for j, v := range row[:width] {
		v += padding[j]
		row[j], least = float32(math.Log(float64(v))), min(least, v)
	}
	return least
}

func combineRowsGeneric(dst, a, b, c []float32, u, v float32, width int) {
	for j := range dst[:width] {
		dst[j] = a[j] + u*b[j] + v*c[j]
	}
}

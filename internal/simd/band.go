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
	// Each of these is a row between two margins as long, which hold -Inf and 0. A second row
	// of scores and its margin follow the first.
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
		scores: slices.Repeat([]float32{float32(math.Inf(-1))}, 5*width), padding: slices.Repeat([]float32{1}, width),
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

// A Run is consecutive nodes inside a grid. Each has a row of messages on two edges In and two edges Out.
type Run struct {
	// The rows of the first node.
	Node    int
	In, Out [2]int
	// Step is 1 or −1. The next node is so many rows on, and its messages are twice as many.
	Step int
	// Lookahead is how many nodes on the memory is asked for. Any number is safe.
	Lookahead int
}

// MaxMessages replaces the two messages Out of each node of a run in turn, as MaxMessage does at a scale of ½
// and with a floor of slope·far. The belief is the node's row plus its four messages. Values holds
// two slopes for each node, which the peaks replace.
func (b *Band) MaxMessages(r Run, nodes, messages, distances, values []float32, far float32) {
	w, count := b.width, len(values)/2
	first, last := min(r.In[0], r.In[1], r.Out[0], r.Out[1]), max(r.In[0], r.In[1], r.Out[0], r.Out[1])
	for _, n := range [...]int{0, (count - 1) * r.Step} {
		_, _, _ = nodes[(r.Node+n)*w:][w-1], messages[(first+2*n)*w], messages[(last+2*n)*w+w-1]
	}
	_ = b.padding[len(distances)-1]
	maxBandRun(b.scores, nodes, messages, distances, values, far,
		r.Node*w, r.In[0]*w, r.In[1]*w, r.Out[0]*w, r.Out[1]*w, r.Step*w, r.Lookahead*w, count, len(distances)-1, w)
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

func maxBandRunGeneric(cavities, nodes, messages, distances, values []float32, far float32, node, in0, in1, out0, out1, stride, _, count, reach, width int) {
	belief := cavities[3*width : 4*width]
	for n := range count {
		at := 2 * n * stride
		own, a, b, out := nodes[node+n*stride:], messages[at+in0:], messages[at+in1:], [...][]float32{messages[at+out0:], messages[at+out1:]}
		for j := range belief {
			belief[j] = own[j] + out[0][j] + out[1][j] + a[j] + b[j]
		}
		for i, slope := range values[2*n:][:2] {
			values[2*n+i] = maxBandGeneric(out[i], cavities, belief, out[i], distances, 0.5, slope, slope*far, reach, width)
		}
	}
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

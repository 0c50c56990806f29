package infer

import (
	"math"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// Under a truncated distance, all labels beyond some reach of label j are equally far from it. So a
// message has a near part, which is a band around j that vector code takes, and a far part, which is a
// maximum or sum over a prefix and a suffix of the labels. Both hold for a weight of either sign.
// Where the band is wide and the weight is not negative, the distance transforms of Felzenszwalb
// and Huttenlocher (2006) take time linear in the labels whatever the reach.

// widestBand is the most distances for which vector code beats those transforms, which are serial.
const widestBand = 32

// labelsPerStep is how many labels vector code sums in logarithms while scalar code takes one step of a band.
const labelsPerStep = 64

// distanceScratch is the memory for messages under a distance.
type distanceScratch struct {
	band         simd.Band
	taps, others []float32
	excess       []float32 // of the near taps over the far one
	values       []float64
	bounds       []float64
	vertices     []int
}

// maxMessage sets dst, which may be back, to the max-product message under table k from the given side.
// It is normalised by the peak that it returns, as in [simd.Lattice.MaxMessage].
func (m *model) maxMessage(dst, belief, back []float32, t *Tables, side int32, k int, gamma float32) (peak float32) {
	if !t.structured() {
		return m.MaxMessage(dst, belief, back, t.table(t.scores[side], k), gamma)
	}
	weight := t.weights[k]
	far := -weight * t.far
	switch {
	case m.labels == 2:
		return m.MaxMessage(dst, belief, back, []float32{0, far, far, 0}, gamma)
	case weight < 0:
		peak = m.band.MaxMessage(dst, belief, back, t.near, gamma, -weight, forbidden)
		raiseByFar(dst[:m.labels], m.band.Scores(), len(t.near), peak, far)
	case len(t.near) <= widestBand:
		// No label within reach scores less than a far one, so the best of all may stand for the far ones.
		peak = m.band.MaxMessage(dst, belief, back, t.near, gamma, -weight, far)
	default:
		peak = m.band.MaxMessage(dst, belief, back, t.near[:1], gamma, 0, far)
		if t.distance.Form == TruncatedLinear {
			envelopeOfCones(dst[:m.labels], weight)
		} else if weight > 0 {
			m.envelopeOfParabolas(dst[:m.labels], float64(weight))
		}
	}
	return peak
}

// raiseByFar raises each dst[j] to v[i] − peak + far, for each i that is at least so many steps from j.
func raiseByFar(dst, v []float32, steps int, peak, far float32) {
	prefix, suffix := forbidden, forbidden
	for j, last := steps, len(v)-1; j <= last; j++ {
		prefix, suffix = max(prefix, v[j-steps]), max(suffix, v[last-j+steps])
		dst[j] = max(dst[j], prefix-peak+far)
		dst[last-j] = max(dst[last-j], suffix-peak+far)
	}
}

// envelopeOfCones replaces each v[j] by the greatest v[i] − weight·|i − j|.
func envelopeOfCones(v []float32, weight float32) {
	up, down, slope := math.Inf(-1), math.Inf(-1), float64(weight)
	for j, last := 0, len(v)-1; j <= last; j++ {
		up = max(up-slope, float64(v[j]))
		v[j] = float32(up)
		down = max(down-slope, float64(v[last-j]))
		v[last-j] = float32(down)
	}
}

// envelopeOfParabolas replaces each v[j] by the greatest v[i] − weight·(i − j)², for finite v and a
// positive weight. Parabola vertices[n] is the highest from bounds[n] up to the next bound.
func (s *distanceScratch) envelopeOfParabolas(v []float32, weight float64) {
	s.values, s.bounds, s.vertices = array.Resize(s.values, len(v)), array.Resize(s.bounds, len(v)), array.Resize(s.vertices, len(v))
	top := 0
	s.values[0], s.bounds[0], s.vertices[0] = float64(v[0]), math.Inf(-1), 0
	for j := 1; j < len(v); j++ {
		var crossing float64
		for ; ; top-- {
			i := s.vertices[top]
			if crossing = ((s.values[top]-float64(v[j]))/(weight*float64(j-i)) + float64(i+j)) / 2; top == 0 || crossing > s.bounds[top] {
				break
			}
		}
		top++
		s.values[top], s.bounds[top], s.vertices[top] = float64(v[j]), crossing, j
	}
	for j := len(v) - 1; j >= 0; j-- {
		for s.bounds[top] > float64(j) {
			top--
		}
		steps := float64(j - s.vertices[top])
		v[j] = float32(s.values[top] - weight*steps*steps)
	}
}

// sumMessage sets dst to the sum-product message under table k of a distance, less shift.
func (p *passing) sumMessage(dst, belief, back []float32, t *Tables, k int) (shift float64) {
	var peak, least float32
	if weight := t.weights[k]; p.labels == 2 {
		same, other := float32(1), float32(math.Exp(-math.Abs(float64(weight*t.far))))
		if weight < 0 {
			same, other = other, same
		}
		peak, least = p.SumMessage(dst, belief, back, []float32{same, other, other, same})
	} else {
		var factors []float32
		if factors, peak = p.band.SetFactors(belief, back); weight >= 0 && len(t.near) > widestBand && t.distance.Form == TruncatedLinear {
			p.convolveGeometric(dst, factors, t, float64(weight))
		} else {
			p.convolve(dst, factors, p.setTaps(t, k))
		}
		least = p.band.Log(dst)
	}
	if least >= tinySum {
		return float64(peak) + float64(t.peak(k))
	}
	p.convolveInLogs(p.exact, p.cavity(1, belief, back), t, k, false)
	return p.normaliseExact(dst)
}

// setTaps returns exp(score − peak) of table k for each near distance, and then for the far one.
func (s *distanceScratch) setTaps(t *Tables, k int) []float32 {
	s.taps = append(append(s.taps[:0], t.near...), t.far)
	weight, best := t.weights[k], float32(0)
	if weight < 0 {
		best = t.far
	}
	for i := range s.taps {
		s.taps[i] -= best
	}
	simd.Exp(s.taps, s.taps, -weight)
	return s.taps
}

// convolve sets the row dst[j] to Σ factors[i]·taps[|i − j|], where the last tap serves all greater
// differences too. The factors are those of the band. No term is negative, so no sum loses digits.
func (m *model) convolve(dst, factors, taps []float32) {
	steps, last := len(taps)-1, len(factors)-1
	if far := taps[steps]; taps[0] >= far { // No tap is under the far one, so all factors take that, and near ones the rest.
		m.AddRows(dst, m.zeros, m.ones, 1, far*float32(simd.AbsoluteSum(factors)))
		m.excess = array.Resize(m.excess, steps)
		for k := range m.excess {
			m.excess[k] = taps[k] - far
		}
		m.band.Convolve(dst, m.excess)
		return
	}
	clear(dst)
	var prefix, suffix float64
	for j, far := steps, float64(taps[steps]); j <= last; j++ {
		prefix, suffix = prefix+float64(factors[j-steps]), suffix+float64(factors[last-j+steps])
		dst[j] += float32(far * prefix)
		dst[last-j] += float32(far * suffix)
	}
	m.band.Convolve(dst, taps[:steps])
}

// convolveGeometric is convolve for a truncated linear distance and a weight that is not negative. The near
// part of each side is a running sum. What leaves it is less than what joins the far part, so no digits are lost.
func (s *distanceScratch) convolveGeometric(dst, factors []float32, t *Tables, weight float64) {
	steps, last := len(t.near), len(factors)-1
	ratio, leaving, far := math.Exp(-weight), math.Exp(-weight*float64(steps)), math.Exp(-weight*float64(t.far))
	clear(dst[copy(dst, factors):])
	for _, side := range [...]struct{ first, step int }{{0, 1}, {last, -1}} {
		var near, beyond float64
		for n, j := 1, side.first+side.step; n <= last; n, j = n+1, j+side.step {
			if near = ratio * (near + float64(factors[j-side.step])); n >= steps {
				old := float64(factors[j-steps*side.step])
				near, beyond = max(near-leaving*old, 0), beyond+old
			}
			dst[j] += float32(near + far*beyond)
		}
	}
}

// convolveInLogs sets dst[j] to log Σ exp(v[i] + score of i and j in table k), which cannot underflow.
// If weighted is set, each term is multiplied by its distance. V is one of the first three rows of scratch.
func (p *passing) convolveInLogs(dst []float64, v []float32, t *Tables, k int, weighted bool) {
	if p.labels > labelsPerStep*len(t.near) {
		convolveBandInLogs(dst, v, t, k, weighted)
		return
	}
	var peak [1]float32
	terms := p.row(p.scratch, 3)
	for j := range dst {
		distances, scale := t.row(0, k, int32(j))
		p.AddRows(terms, v[:p.width], distances, 1, scale)
		if simd.SoftRows(terms, terms, peak[:], p.width); !weighted {
			distances = p.ones
		}
		dst[j] = float64(peak[0]) + math.Log(float64(simd.Dot(terms[:p.labels], distances[:p.labels])))
	}
}

// convolveBandInLogs is convolveInLogs in scalar code, and in time linear in the labels.
func convolveBandInLogs(dst []float64, v []float32, t *Tables, k int, weighted bool) {
	term := func(distance float32) float64 {
		score := -float64(t.weights[k]) * float64(distance)
		if weighted {
			score += math.Log(float64(distance))
		}
		return score
	}
	steps, last := len(t.near), len(v)-1
	for j, centre := 0, term(0); j <= last; j++ {
		dst[j] = float64(v[j]) + centre
	}
	for step := 1; step < steps; step++ {
		for j, score := step, term(t.near[step]); j <= last; j++ {
			dst[j] = logAdd(dst[j], float64(v[j-step])+score)
			dst[j-step] = logAdd(dst[j-step], float64(v[j])+score)
		}
	}
	prefix, suffix := math.Inf(-1), math.Inf(-1)
	for j, far := steps, term(t.far); j <= last; j++ {
		prefix, suffix = logAdd(prefix, float64(v[j-steps])), logAdd(suffix, float64(v[last-j+steps]))
		dst[j] = logAdd(dst[j], prefix+far)
		dst[last-j] = logAdd(dst[last-j], suffix+far)
	}
}

// logAdd returns log(exp(a) + exp(b)).
func logAdd(a, b float64) float64 {
	if a < b {
		a, b = b, a
	}
	if b-a > negligibleLog {
		return a + math.Log1p(math.Exp(b-a))
	}
	return a
}

// distanceMoments returns the logarithm of the sum of the belief of edge e, and the mean distance under it.
func (p *passing) distanceMoments(e int) (logSum, mean float64) {
	k, edge, t := p.graph.linkOf(e), p.graph.Edge(e), p.scaledTables
	table := t.index(p.graph, e)
	from, fromBack := p.row(p.beliefs, int(edge.From)), p.row(p.messages, int(k))
	to, toBack := p.row(p.beliefs, int(edge.To)), p.row(p.messages, int(p.graph.link(k).back))
	if p.labels > 2 {
		factors, toPeak := p.band.SetFactors(to, toBack)
		p.others = append(p.others[:0], factors...)
		factors, fromPeak := p.band.SetFactors(from, fromBack)
		taps, row := p.setTaps(t, table), p.row(p.scratch, 0)
		p.convolve(row, factors, taps)
		if sum := float64(simd.Dot(row[:p.labels], p.others)); sum >= tinySum {
			for i, distance := range t.near {
				taps[i] *= distance
			}
			taps[len(t.near)] *= t.far
			p.convolve(row, factors, taps)
			return math.Log(sum) + float64(fromPeak) + float64(toPeak) + float64(t.peak(table)), float64(simd.Dot(row[:p.labels], p.others)) / sum
		}
	}
	if from, to = p.cavity(0, from, fromBack), p.cavity(1, to, toBack); p.labels == 2 {
		pair := func(a, b int) float64 {
			return float64(from[a]) + float64(to[b]) + float64(t.at(table, int32(a), int32(b)))
		}
		apart := logAdd(pair(0, 1), pair(1, 0))
		logSum = max(logAdd(logAdd(pair(0, 0), pair(1, 1)), apart), -math.MaxFloat32)
		return logSum, float64(t.far) * math.Exp(apart-logSum)
	}
	logSums := [2]float64{math.Inf(-1), math.Inf(-1)}
	for moment := range logSums {
		p.convolveInLogs(p.exact, from, t, table, moment == 1)
		for j, v := range p.exact {
			logSums[moment] = logAdd(logSums[moment], v+float64(to[j]))
		}
	}
	logSum = max(logSums[0], -math.MaxFloat32)
	return logSum, math.Exp(logSums[1] - logSum)
}

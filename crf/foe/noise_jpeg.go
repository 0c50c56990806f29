package foe

import (
	"cmp"
	"image"
	"math"
	"slices"
	"sort"
)

// JPEG rounds away most of the noise at high frequencies, and leaves the rest in a few
// blocks. But a coefficient of pure noise passes a boundary t between two multiples of its
// step with the probability erfc(t/σ√2), whatever the step. So σ follows from how many do
// in the smoothest blocks, at the highest frequencies whose steps are fine enough.
const (
	firstNoiseBand   = 3   // lower frequencies only choose the blocks, so that the choice is independent
	smoothShare      = 0.1 // of the blocks
	leastSmooth      = 32  // blocks
	leastFrequencies = 8
	mostFrequencies  = 36  // those from u+v = 7 up, if all are kept
	coarsestStep     = 3   // times σ; an eighth of such coefficients are not zero
	leastUnclipped   = 0.5 // share of the variance that clipping must have left to a block
	flatEnergy       = 0.5 // rounding the pixels of a flat block gives it about 0.1

	fewestSmooth, mostSmooth = 4, 64 // blocks in a sample that bounds the noise
	lastNoiseBand            = 12    // at which such a sample starts
)

// noise returns the sigma that the image had before it was compressed.
func (c *compression) noise() float64 {
	blocks := c.smoothestFirst()
	n := max(leastSmooth, int(smoothShare*float64(len(blocks))))
	var sigma, inLuma, gain float64
	var smooth []*block
	var kept []int
	for range 5 { // the choices and the estimate refine each other
		var chosen []*block
		for i := 0; i < len(blocks) && len(chosen) < n; i++ {
			if c.keepsNoise(blocks[i], sigma) {
				chosen = append(chosen, blocks[i])
			}
		}
		if len(chosen) < min(leastSmooth, len(blocks)/2+1) {
			break
		}
		smooth, kept, gain = chosen, c.keptFrequencies(inLuma), c.gain(chosen, sigma)
		inLuma = c.countPasses(smooth, kept, inLuma).deviation()
		sigma = inLuma / gain
	}
	if sigma == 0 {
		return 0
	}
	estimate := c.withoutTexture(smooth, kept, inLuma) / gain
	found, most := c.ceiling(blocks, inLuma, sigma)
	// An estimate above the ceiling has measured texture. The further above, the less is allowed for chance.
	estimate = min(estimate, most*most/estimate)
	// Shading has more power at the lowest frequencies than texture, so too much may have been taken out.
	// But where next to nothing was left, as in a drawing, there is no noise.
	return max(estimate, min(found, sigma, 2*estimate))
}

// ceiling returns the most noise that the data allow, and the level that was found in the
// sample that allows the least. Noise is in every block and at every frequency, so each
// sample bounds it: the frequencies from some band up, in the blocks that are weakest below it.
func (c *compression) ceiling(blocks []*block, inLuma, sigma float64) (found, most float64) {
	most = math.Inf(1)
	for first := firstNoiseBand + 1; first <= lastNoiseBand; first += 2 {
		weakest, frequencies := c.weakestBelow(first, blocks, sigma), c.frequenciesFrom(first)
		for n := fewestSmooth; n <= min(len(weakest), mostSmooth); n *= 4 {
			t, gain := c.countPasses(weakest[:n], frequencies, inLuma), c.gain(weakest[:n], sigma)
			lucky := t
			lucky.passed += 3*math.Sqrt(t.passed) + 3 // more than chance would have hidden
			if bound := lucky.deviation() / gain; bound < most {
				found, most = t.deviation()/gain, bound
			}
		}
	}
	return found, most
}

// weakestBelow returns the blocks with the least energy below a band, for the noise that
// clipping has left them, in order. It passes over flat ones, which may have been drawn.
func (c *compression) weakestBelow(band int, blocks []*block, sigma float64) []*block {
	type ranked struct {
		*block
		energy float64
	}
	all := make([]ranked, 0, len(blocks))
	for _, b := range blocks {
		if energy := b.energy(band); energy > flatEnergy && c.keepsNoise(b, sigma) {
			all = append(all, ranked{b, float64(energy) / c.lumaShare(b, sigma)})
		}
	}
	slices.SortFunc(all, func(a, b ranked) int { return cmp.Compare(a.energy, b.energy) })
	weakest := make([]*block, min(len(all), mostSmooth))
	for i := range weakest {
		weakest[i] = all[i].block
	}
	return weakest
}

// frequenciesFrom returns the frequencies from a band up whose steps are known.
func (c *compression) frequenciesFrom(first int) (frequencies []int) {
	for k, step := range c.steps {
		if step > 0 && band(k) >= first {
			frequencies = append(frequencies, k)
		}
	}
	return frequencies
}

// keepsNoise tells whether clipping has left a block enough of its noise to measure.
func (c *compression) keepsNoise(b *block, sigma float64) bool {
	return c.lumaShare(b, sigma) >= leastUnclipped*c.lumaShare(b, 0)
}

// gain returns the noise in the luma of some blocks, over the sigma of each channel.
func (c *compression) gain(blocks []*block, sigma float64) float64 {
	var sum float64
	for _, b := range blocks {
		sum += c.lumaShare(b, sigma)
	}
	return math.Sqrt(sum / float64(len(blocks)))
}

// lumaShare returns the share of the variance of each channel's noise that is in a block's
// luma. Where clipped noise has a mean of h·σ from the limit, about tanh(0.9h) of it is left.
func (c *compression) lumaShare(b *block, sigma float64) (share float64) {
	for channel, w := range c.weights {
		left := 1.0
		if sigma > 0 {
			left = math.Tanh(0.9 * float64(b.headroom[channel]) / sigma)
		}
		share += float64(w*w) * left
	}
	return share
}

// withoutTexture takes the picture's own share out of the deviation that was found at some
// frequencies. Noise has one power at all of them, and that of a picture falls as
// 1/f², so the excess of the lowest frequencies tells how much of it is left.
func (c *compression) withoutTexture(blocks []*block, kept []int, sigma float64) float64 {
	lowest := []int{1, 2, blockSide, blockSide + 1, 2 * blockSide}
	power := func(frequencies []int) (mean float64) {
		for _, k := range frequencies {
			u, v := k%blockSide, k/blockSide
			mean += 1 / float64((u*u+v*v)*len(frequencies))
		}
		return mean
	}
	low := c.countPasses(blocks, lowest, sigma).deviation()
	low = c.countPasses(blocks, lowest, low).deviation()
	texture := max(low*low-sigma*sigma, 0) * power(kept) / (power(lowest) - power(kept))
	return math.Sqrt(max(sigma*sigma-texture, 0))
}

// smoothestFirst orders the blocks by their roughness: the energy of their own lowest
// frequencies and of their neighbours' low ones. It leaves out a flat frame around the picture.
func (c *compression) smoothestFirst() []*block {
	var picture image.Rectangle
	var blocks []*block
	for _, tile := range c.tiles {
		low := make([]float32, len(tile.blocks))
		for i := range tile.blocks {
			b := &tile.blocks[i]
			if low[i] = b.energy(firstNoiseBand + 2); b.energy(2*blockSide) > flatEnergy {
				picture = picture.Union(image.Rectangle{b.at, b.at.Add(image.Pt(1, 1))})
			}
		}
		for i := range tile.blocks {
			b, sum, n := &tile.blocks[i], float32(0), float32(1)
			for _, j := range [...]int{i - min(i%tile.across, 1), i + min(tile.across-1-i%tile.across, 1), i - tile.across, i + tile.across} {
				if j != i && j >= 0 && j < len(low) {
					sum, n = sum+low[j], n+1
				}
			}
			if !b.hidden {
				blocks, b.roughness = append(blocks, b), (sum+b.energy(firstNoiseBand))/n
			}
		}
	}
	if area(picture.Inset(1)) >= leastSmooth {
		picture = picture.Inset(1) // its rim may be part frame
	}
	blocks = slices.DeleteFunc(blocks, func(b *block) bool { return !b.at.In(picture) })
	slices.SortStableFunc(blocks, func(a, b *block) int { return cmp.Compare(a.roughness, b.roughness) })
	return blocks
}

// energy returns the mean square of the frequencies below a band, without the constant.
func (s *spectrum) energy(below int) float32 {
	var sum, n float32
	for k := 1; k < min(below*blockSide, blockValues); k++ {
		if band(k) < below {
			sum, n = sum+s[k]*s[k], n+1
		}
	}
	return sum / n
}

// passes is how many coefficients of some blocks are beyond a boundary for each frequency.
type passes struct {
	boundaries     []float64
	blocks, passed float64
}

// countPasses takes the boundaries that are nearest to a guess of σ.
func (c *compression) countPasses(blocks []*block, frequencies []int, guess float64) passes {
	p := passes{blocks: float64(len(blocks))}
	for _, k := range frequencies {
		step := max(float64(c.steps[k]), 1)
		boundary := step * (math.Floor(guess/step) + 0.5)
		p.boundaries = append(p.boundaries, boundary)
		for _, b := range blocks {
			if float64(abs(b.spectrum[k])) > boundary {
				p.passed++
			}
		}
	}
	return p
}

// deviation returns the σ at which as many are expected to pass, up to white.
func (p passes) deviation() float64 {
	const resolution = 64 // in a grey level
	return float64(sort.Search(whiteLevel*resolution, func(i int) bool {
		var expected float64
		for _, t := range p.boundaries {
			expected += math.Erfc(t * resolution / float64(i) / math.Sqrt2)
		}
		return expected*p.blocks >= p.passed
	})) / resolution
}

// keptFrequencies returns the highest frequencies whose steps keep noise of a level, or
// else those with the finest steps.
func (c *compression) keptFrequencies(sigma float64) []int {
	kept := c.frequenciesFrom(firstNoiseBand)
	slices.SortStableFunc(kept, func(a, b int) int { return cmp.Compare(c.steps[a], c.steps[b]) })
	n := min(len(kept), leastFrequencies)
	for n < len(kept) && float64(c.steps[kept[n]]) <= coarsestStep*sigma {
		n++
	}
	slices.SortStableFunc(kept[:n], func(a, b int) int { return cmp.Compare(band(b), band(a)) })
	return kept[:min(n, mostFrequencies)]
}

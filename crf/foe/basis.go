package foe

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/marginal/marginal/internal/simd"
)

// A basis holds the two-dimensional cosines of a filter's size, without the
// constant one, from the lowest frequency up. Learning moves coordinates in it,
// which keeps the filters' means at zero and lets each frequency have its own rate. The
// coordinates of a prior are a Prior whose filters hold them, with one to spare.
type basis []wave

type wave struct {
	pixels    []float32
	frequency float64 // as a share of the highest along a row
}

func newBasis(size int) basis {
	order := make([]int, size*size)
	for k := range order {
		order[k] = k
	}
	frequency := func(k int) int { return k/size*(k/size) + k%size*(k%size) }
	slices.SortStableFunc(order, func(j, k int) int { return cmp.Compare(frequency(j), frequency(k)) })
	var b basis
	for _, k := range order[1:] {
		atom := make([]float32, size*size)
		for t := range atom {
			atom[t] = float32(cosine(size, k/size, t/size) * cosine(size, k%size, t%size))
		}
		b = append(b, wave{atom, math.Sqrt(float64(frequency(k))) / float64(size-1)})
	}
	return b
}

// cosine returns entry i of vector k of the orthonormal DCT of length n.
func cosine(n, k, i int) float64 {
	if k == 0 {
		return math.Sqrt(1 / float64(n))
	}
	return math.Sqrt(2/float64(n)) * math.Cos(math.Pi*float64(k)*(float64(i)+0.5)/float64(n))
}

// start returns the coordinates that learning begins from: the cosines, a little
// disturbed, under a schedule that is stable at every level of noise.
func (b basis) start(size, experts, stages int, random *rand.Rand) *Prior {
	c := newPrior(size, experts, stages)
	for i := range experts {
		for k := range b {
			c.filter(i)[k] = float32(0.2 * random.NormFloat64() / float64(size))
		}
		if i < len(b) {
			c.filter(i)[i]++
		}
		c.weights.set(i, -math.Log(float64(max(experts, len(b)))), 0)
		c.scales.set(i, math.Log(0.5*middleSigma), 1)
	}
	for t := range stages {
		c.lengths.set(t, -0.3, 0.1)
		c.widenings.set(t, 0.5-1.5*float64(t)/float64(stages), 0)
		c.momenta.set(t, 0.3, 0)
		c.pulls.set(t, 0.1, -0.05)
	}
	return c
}

// rateFactors returns a factor on the rate of each coordinate of a prior shaped like p.
// An image's amplitude falls about as 1/frequency, so low frequencies go slowly.
// The power laws have further to go than the filters.
func (b basis) rateFactors(p *Prior) []float32 {
	rateFactors := p.blank()
	for i := len(rateFactors.filters); i < len(rateFactors.values); i++ {
		rateFactors.values[i] = 1.5
	}
	for i := range p.experts() {
		for k, atom := range b {
			rateFactors.filter(i)[k] = float32(atom.frequency)
		}
	}
	return rateFactors.values
}

// project sets c to the coordinates of p.
func (b basis) project(c, p *Prior) {
	copy(c.values, p.values)
	clear(c.filters)
	for i := range p.experts() {
		for k, atom := range b {
			c.filter(i)[k] = simd.Dot(atom.pixels, p.filter(i))
		}
	}
}

// build is the reverse of project. It first brings c within bounds, and the
// coordinates of each filter to unit length.
func (b basis) build(p, c *Prior) {
	for i, v := range c.values {
		c.values[i] = min(max(v, -maxValue), maxValue)
	}
	copy(p.values, c.values)
	clear(p.filters)
	for i := range p.experts() {
		coordinates := c.filter(i)
		coordinates[len(b)] = 0
		length := float32(max(math.Sqrt(simd.Dot64(coordinates, coordinates)), 1e-20))
		for k, atom := range b {
			coordinates[k] /= length
			simd.Axpy(coordinates[k], atom.pixels, p.filter(i))
		}
	}
}

// chain sets byC to the derivatives by the coordinates c, given those by the prior
// that was built from them. A change in a filter's length would have no effect.
func (b basis) chain(byC, byPrior, c *Prior) {
	b.project(byC, byPrior)
	for i := range c.experts() {
		simd.Axpy(-simd.Dot(byC.filter(i), c.filter(i)), c.filter(i), byC.filter(i))
	}
}

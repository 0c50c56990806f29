package mixture

import (
	"slices"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

const (
	// Where components overlap so much that one posterior in denseShare is kept, the
	// statistics are summed faster as matrix products than one by one.
	denseShare = 12
	// Products are float32 and not centred on the components. These limits on μ²/σ² and on
	// the blocks in one sum keep the variances right to about four digits.
	maxProductOffset = 64
	maxProductBlocks = 8
	// productGain keeps the least posteriors from becoming denormal, which is slow.
	productGain = 0x1p24
)

// products holds the sums of γ, γ·z and γ·z², for the rows z in the coordinates of a model's
// expansion. Each has a column for each component.
type products struct {
	counts, first, second []float32
	blocks                int

	posteriors     simd.Packed
	ones           []float32
	factors, zeros []float64
}

// suitsProducts reports whether products serve for the block that p has scored.
func suitsProducts(m *Model, p *Posteriors) bool {
	distant := -2*(slices.Min(p.peaks)-m.logJacobian) > m.trusted() // so that its square might overflow them
	return p.count()*denseShare >= len(p.peaks)*len(m.Weights) && !distant && !slices.Contains(p.overflowed, true)
}

// add adds the block that p has scored, and completes its log-densities. It leaves the
// posteriors of tight components in p.Assignments.
func (s *products) add(m *Model, p *Posteriors, weights []float64, cutoff float32) {
	n, width := len(weights), len(m.bias)
	if s.counts == nil {
		s.counts, s.first, s.second = make([]float32, width), make([]float32, m.Dim*width), make([]float32, m.Dim*width)
		s.ones, s.zeros = slices.Repeat([]float32{1}, max(width, BlockRows)), make([]float64, width)
	}
	simd.DotRows(p.sums, s.ones[:width], p.odds)
	s.factors = array.Resize(s.factors, n)
	for i, w := range weights {
		s.factors[i] = productGain * w / float64(p.sums[i])
	}
	simd.CentreRows(p.scores, p.odds, s.zeros, s.factors)
	s.posteriors.PackColumns(p.scores, width, n, width)
	simd.AddMulPacked(s.counts, width, s.ones, n, 1, &s.posteriors)
	simd.AddMulTransposedPacked(s.first, width, p.rows, m.Dim, m.Dim, &s.posteriors)
	simd.AddMulTransposedPacked(s.second, width, p.squares, m.Dim, m.Dim, &s.posteriors)
	s.blocks++

	p.Assignments = p.Assignments[:0]
	for c, tight := range m.tight {
		for i := 0; tight && i < n; i++ {
			if odds := p.odds[i*width+c]; odds > cutoff {
				p.Assignments = append(p.Assignments, Assignment{Row: int32(i), Component: int32(c), Share: odds / p.sums[i]})
			}
		}
	}
}

// moveTo adds the sums to statistics about the means of m, and empties them.
func (s *products) moveTo(dst *Statistics, m *Model) {
	if s.blocks == 0 {
		return
	}
	width, gain := len(m.bias), 1/productGain
	for c, tight := range m.tight {
		if tight {
			continue
		}
		count := float64(s.counts[c])
		dst.Counts[c] += gain * count
		for j, factor := range m.factors {
			at, deviation := c*m.Dim+j, 1/factor
			first, second := float64(s.first[j*width+c]), float64(s.second[j*width+c])
			mean := (m.Means[at] - m.centre[j]) * factor
			dst.First[at] += gain * deviation * (first - mean*count)
			dst.Second[at] += gain * deviation * deviation * (second - mean*(2*first-mean*count))
		}
	}
	s.reset()
}

func (s *products) reset() {
	clear(s.counts)
	clear(s.first)
	clear(s.second)
	s.blocks = 0
}

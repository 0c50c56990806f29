package mixture

import (
	"math"
	"math/bits"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// BlockRows is how many rows to give [Posteriors.Compute] and [Statistics.Add] at a time.
const BlockRows = 192

// An Assignment gives a row, or a share of it, to a component.
type Assignment struct {
	Row, Component int32
	Share          float32
}

// Posteriors holds the posteriors of a block of rows. Its zero value is ready, and it
// reuses its memory.
type Posteriors struct {
	// Assignments lists the posteriors that are not negligible, by row.
	Assignments []Assignment

	peaks []float64 // each row's best score
	sums  []float32 // and the sum of its odds

	rows, squares      []float32 // in the coordinates of the expansion
	scores, roughPeaks []float32
	odds               []float32 // exp(score − peak)
	cutoffs            []float32
	kept               []uint64 // a bit for each of the odds
	overflowed         []bool
	exact              []float64
}

// Compute finds the posteriors of finite rows. It drops those under cutoff times the
// greatest of their row, and scales the others to sum to 1. A row's result does not
// depend on the other rows.
func (p *Posteriors) Compute(m *Model, x marginal.Dense, cutoff float32) {
	p.score(m, x, cutoff)
	p.collect(len(m.bias))
}

// score sets the odds and peaks, and marks the odds to keep.
func (p *Posteriors) score(m *Model, x marginal.Dense, cutoff float32) {
	n, width := x.Len(), len(m.bias)
	p.peaks, p.roughPeaks, p.odds = array.Resize(p.peaks, n), array.Resize(p.roughPeaks, n), array.Resize(p.odds, n*width)
	p.expand(m, x)
	simd.SoftRows(p.odds, p.scores, p.roughPeaks, width)
	margin := float32(1 - math.Log(float64(cutoff)))
	for i, peak := range p.roughPeaks {
		scores := p.scores[i*width:][:width]
		p.peaks[i] = float64(peak) + m.logJacobian
		switch {
		case p.overflowed[i]:
			p.rescore(m, x, i, math.Inf(-1))
		case m.doubts(scores, peak, margin):
			p.rescore(m, x, i, float64(peak-margin)-4*m.rounding()*math.Abs(float64(peak)))
		}
	}
	if len(p.cutoffs) < len(p.odds) || len(p.cutoffs) > 0 && p.cutoffs[0] != cutoff {
		p.cutoffs = slices.Repeat([]float32{cutoff}, len(p.odds))
	}
	p.kept, p.sums = array.Resize(p.kept, (len(p.odds)+63)/64), array.Resize(p.sums, n)
	simd.Above(p.kept, p.odds, p.cutoffs[:len(p.odds)])
}

// count returns how many odds are marked.
func (p *Posteriors) count() (n int) {
	for _, word := range p.kept {
		n += bits.OnesCount64(word)
	}
	return n
}

// LogDensity returns log p(x) for row i of the block.
func (p *Posteriors) LogDensity(i int) float64 { return p.peaks[i] + math.Log(float64(p.sums[i])) }

// expand sets the scores in float32. Those of a row that overflows are 0.
func (p *Posteriors) expand(m *Model, x marginal.Dense) {
	n, width := x.Len(), len(m.bias)
	p.rows, p.squares, p.scores = array.Resize(p.rows, len(x.Data)), array.Resize(p.squares, len(x.Data)), array.Resize(p.scores, n*width)
	for filled := copy(p.scores, m.bias); filled < len(p.scores); filled *= 2 {
		copy(p.scores[filled:], p.scores[:filled])
	}
	simd.MapColumns(p.rows, x.Data, m.centre, m.factors, m.zeros)
	simd.AddMulPacked(p.scores, width, p.rows, x.Dim, n, m.linear)
	simd.AffinePower(p.squares, p.rows, 1, 0, 2)
	simd.AddMulPacked(p.scores, width, p.squares, x.Dim, n, m.quadratic)

	p.overflowed = array.Resize(p.overflowed, n)
	clear(p.overflowed)
	for i := 0; i < n; i++ {
		at := simd.FirstNonFinite(p.scores[i*width:])
		if at < 0 {
			break
		}
		i += at / width
		p.overflowed[i] = true
		clear(p.scores[i*width:][:width])
	}
}

// doubts reports whether rounding may have spoilt a score that is within margin of the peak:
// the row is far from every component, or a narrow one may claim it.
func (m *Model) doubts(scores []float32, peak, margin float32) bool {
	for _, c := range m.narrow {
		if scores[c]+2*m.slack[c] >= peak-margin {
			return true
		}
	}
	return float64(-2*peak) > m.trusted()
}

// rescore sets the odds and the peak of row i from the components whose score may reach floor.
// It finds in float64 those that rounding may have spoilt.
func (p *Posteriors) rescore(m *Model, x marginal.Dense, i int, floor float64) {
	width := len(m.bias)
	scores, odds := p.scores[i*width:][:width], p.odds[i*width:][:width]
	p.exact = array.Resize(p.exact, len(m.slack))
	peak := math.Inf(-1)
	for c, slack := range m.slack {
		switch rough := float64(scores[c]); {
		case rough+2*float64(slack) < floor:
			p.exact[c] = math.Inf(-1)
		case slack == 0 && -2*rough <= m.trusted() && !p.overflowed[i]:
			p.exact[c] = rough + m.logJacobian
		default:
			p.exact[c] = m.score(x.Row(i), c)
		}
		if p.exact[c] > peak {
			peak = p.exact[c]
		}
	}
	for c, score := range p.exact {
		scores[c] = float32(score - peak)
	}
	for c := len(p.exact); c < width; c++ {
		scores[c] = -math.MaxFloat32
	}
	simd.SoftRows(odds, scores, p.roughPeaks[i:i+1], width)
	p.peaks[i] = peak
}

// collect lists the marked odds, and divides them by their sums.
func (p *Posteriors) collect(width int) {
	clear(p.sums)
	list, odds, sums := p.Assignments[:0], p.odds, p.sums
	for w, word := range p.kept {
		for ; word != 0; word &= word - 1 {
			at := uint32(64*w + bits.TrailingZeros64(word))
			row := at / uint32(width)
			list = append(list, Assignment{Row: int32(row), Component: int32(at % uint32(width)), Share: odds[at]})
			sums[row] += odds[at]
		}
	}
	for a := range list {
		list[a].Share /= sums[list[a].Row]
	}
	p.Assignments = list
}

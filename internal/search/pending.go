package search

import (
	"math"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// Pending holds rows that passed a finder's test. Measuring them waits until there
// are many, because the best then spare most of the others.
type Pending struct {
	// A row still passes if value − Slack·slack ≤ Limit.
	Slack, Limit float32

	values, slacks []float32
	rows           []int32
	mostSlack      float32

	ranked []candidate // the most promising last
}

// Add notes an admitted row. Less value is more promising.
func (p *Pending) Add(row int, value, slack float32) {
	p.values, p.slacks, p.rows = append(p.values, value), append(p.slacks, slack), append(p.rows, int32(row))
	if slack > p.mostSlack {
		p.mostSlack = slack
	}
}

// Clear drops the rows.
func (p *Pending) Clear() { p.values, p.slacks, p.rows = p.values[:0], p.slacks[:0], p.rows[:0] }

// Len returns the number of rows.
func (p *Pending) Len() int { return len(p.rows) }

// Enough reports whether enough rows are pending for q.
func (p *Pending) Enough(q *Query) bool {
	const least = 32
	// Order is of no use to a radius search, whose bound never moves.
	return len(p.rows) >= least && (len(p.rows) >= min(q.K, 512) || q.K == math.MaxInt)
}

type candidate struct {
	value, slack float32
	row          int32
}

func (p *Pending) passes(value, slack float32) bool { return value-p.Slack*slack <= p.Limit }

// Rank puts the rows roughly in order, in linear time, for the call of Measure that
// must follow. That spares a search for the best of them each time.
func (p *Pending) Rank() {
	const buckets = 256
	lo, hi := float32(math.MaxFloat32), float32(-math.MaxFloat32)
	for _, v := range p.values {
		if v < lo && v >= -math.MaxFloat32 {
			lo = v
		}
		if v > hi {
			hi = v
		}
	}
	scale := (buckets - 1) / (hi - lo)
	bucket := func(v float32) uint8 {
		if place := (hi - v) * scale; place >= 0 && place < buckets {
			return uint8(place)
		}
		return buckets - 1
	}
	var starts [buckets]int
	for _, v := range p.values {
		starts[bucket(v)]++
	}
	total := 0
	for i, count := range starts {
		starts[i], total = total, total+count
	}
	p.ranked = array.Resize(p.ranked, total)
	for i, v := range p.values {
		start := &starts[bucket(v)]
		p.ranked[*start] = candidate{v, p.slacks[i], p.rows[i]}
		*start++
	}
	p.Clear()
}

// next removes the best row that still passes.
func (p *Pending) next() (best candidate, ok bool) {
	for last := len(p.ranked) - 1; last >= 0; last-- {
		if best, p.ranked = p.ranked[last], p.ranked[:last]; p.passes(best.value, best.slack) {
			return best, true
		}
	}
	for len(p.rows) > 0 {
		i, last := simd.ArgMin(p.values), len(p.rows)-1
		best = candidate{p.values[i], p.slacks[i], p.rows[i]}
		p.values[i], p.slacks[i], p.rows[i] = p.values[last], p.slacks[last], p.rows[last]
		if !p.passes(best.value, p.mostSlack) { // nor does any other
			last = 0
		}
		p.values, p.slacks, p.rows = p.values[:last], p.slacks[:last], p.rows[:last]
		if p.passes(best.value, best.slack) {
			return best, true
		}
	}
	p.mostSlack = 0
	return best, false
}

// Measure measures the rows, best first, while they still pass. A few are on their
// way from memory at any time. After each it calls measured, which may tighten the test.
func (p *Pending) Measure(segment *Segment, q *Query, measured func(row int, distance float64)) {
	x := &segment.Body.Matrix
	var queue [8]candidate
	depth := PrefetchDepth(x.Width)
	for head, tail := 0, 0; ; head++ {
		for ; tail-head < depth; tail++ {
			c, ok := p.next()
			if !ok {
				break
			}
			x.Prefetch(int(c.row))
			simd.Prefetch(segment.IDs[c.row:][:1])
			queue[tail%len(queue)] = c
		}
		if head == tail {
			return
		}
		if c := queue[head%len(queue)]; p.passes(c.value, c.slack) {
			measured(int(c.row), q.Measure(segment, int(c.row)))
		}
	}
}

// PrefetchDepth is how many rows of some width, at most 8, should be on their way from memory.
func PrefetchDepth(width int) int { return min(2+768/width, 8) }

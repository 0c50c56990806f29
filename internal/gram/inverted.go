package gram

import (
	"sort"

	"github.com/marginal/marginal/internal/simd"
)

// inverted is the layout of sparse columns, an inverted index: each feature has a postings
// list of the columns that have it, or a dense row if it is common. A row of the block is the
// sum of the lists of its features. Its size follows the stored values, however many features there are.
//
// Both distances are |a| + |b| − 2·Σ shared(a, b) over the features that a and b
// share. For squared distances |a| is Σ a² and shared is ab; for χ² they are
// Σ a and 2ab/(a + b).
type inverted struct {
	pairing Pairing
	vectors *batch
	norms   []float32

	numbers  Numbering
	lists    []list // by number
	postings []posting
	common   []float32 // one row of the given stride for each common feature
	stride   int
}

// A list is the postings from start up to end, or else a row of common.
type list struct {
	start, end int
	row        int32 // or −1
}

type posting struct {
	column int32
	value  float32
}

// A sparseStrip is the rows of a strip as inverted reads them.
type sparseStrip struct {
	starts   []sparseStart
	features []int32 // the rows without their zeros
	values   []float32
	common   []int32 // their common features, as rows of the matrix
	weights  []float32
	cursors  []cursor // their other features
}

type sparseStart struct{ features, common, cursors int }

// A cursor is a value of a row, and the postings that it has yet to multiply.
type cursor struct {
	next, end int
	value     float32
}

func newInverted(pairing Pairing, v *batch) (layout, tiling) {
	// An odd number of cache lines spreads the rows over the cache's sets.
	p := &inverted{pairing: pairing, vectors: v, norms: make([]float32, v.n), stride: ((v.n+Align-1)/Align | 1) * Align}
	stored := v.stored()
	p.numbers.Reset(stored, v.x.Dim())
	slots := make([]int32, 0, stored)
	for j := range v.n {
		features, values := v.x.sparse.Row(v.row(j))
		p.norms[j] = p.norm(values)
		for _, feature := range features {
			slots = append(slots, p.numbers.Add(feature))
		}
	}
	p.lists = make([]list, p.numbers.Len())
	for _, slot := range slots {
		p.lists[slot].end++
	}

	var common, rare int
	var cost float64
	for slot, l := range p.lists {
		count := l.end
		if share := float64(count) / float64(v.n); pairing <= Distance && share*simd.DenseFeatureShare >= 1 && count > 1 {
			p.lists[slot].row, common, cost = int32(common), common+1, cost+simd.FrequentFeatureAdds*share
		} else {
			p.lists[slot], rare, cost = list{rare, rare, -1}, rare+count, cost+float64(simd.MultiplyAdds(simd.PostingCost))*share*share
		}
	}
	p.common, p.postings = make([]float32, common*p.stride), make([]posting, rare)
	for j := range v.n {
		_, values := v.x.sparse.Row(v.row(j))
		for k, value := range values {
			if l := &p.lists[slots[k]]; l.row >= 0 {
				p.common[int(l.row)*p.stride+j] = value
			} else {
				p.postings[l.end] = posting{int32(j), value}
				l.end++
			}
		}
		slots = slots[len(values):]
	}
	const cached = 1 << 17 // values of common that the second-level cache holds
	cost += float64(simd.MultiplyAdds(simd.PostingListCost)) * float64(rare) / float64(v.n) / float64(max(v.n, 1024))
	return p, tiling{height: 1, width: min(max(cached/128/max(common, 1), 2), 32) * 128, cost: int(cost) + simd.SparseFinishAdds}
}

func (p *inverted) norm(values []float32) float32 {
	var sum float64
	for _, v := range values {
		if p.pairing == Distance {
			sum += float64(v) * float64(v)
		} else {
			sum += float64(v)
		}
	}
	return float32(sum)
}

func (p *inverted) prepare(s *Scratch, from int) {
	b, t := &s.strip, &s.sparse
	*t = sparseStrip{append(t.starts[:0], sparseStart{}), t.features[:0], t.values[:0], t.common[:0], t.weights[:0], t.cursors[:0]}
	s.norms = sized(&s.norms, b.n)
	for i := range b.n {
		if b.x.isSparse {
			features, values := b.x.sparse.Row(b.row(i))
			for k, value := range values {
				p.add(t, features[k], value, from)
			}
		} else {
			for feature, value := range b.x.dense.Row(b.row(i)) {
				if value != 0 {
					p.add(t, int32(feature), value, from)
				}
			}
		}
		s.norms[i] = p.norm(t.values[t.starts[i].features:])
		t.starts = append(t.starts, sparseStart{len(t.features), len(t.common), len(t.cursors)})
	}
}

// add appends a value to the last row of t.
func (p *inverted) add(t *sparseStrip, feature int32, value float32, from int) {
	if value == 0 {
		return
	}
	t.features, t.values = append(t.features, feature), append(t.values, value)
	number := p.numbers.Find(feature)
	if number < 0 {
		return
	}
	l := p.lists[number]
	if l.row >= 0 {
		t.common, t.weights = append(t.common, l.row), append(t.weights, value)
		return
	}
	if from > 0 {
		l.start += sort.Search(l.end-l.start, func(k int) bool { return int(p.postings[l.start+k].column) >= from })
	}
	if l.start < l.end {
		t.cursors = append(t.cursors, cursor{l.start, l.end, value})
	}
}

func (p *inverted) pair(dst []float32, stride, lo, hi, from, to int, s *Scratch) {
	t := &s.sparse
	for i := lo; i < hi; i++ {
		out, start, end := dst[(i-lo)*stride:][:to-from], t.starts[i], t.starts[i+1]
		simd.WeighRows(out, t.weights[start.common:end.common], t.common[start.common:end.common], p.common[min(from, len(p.common)):], p.stride)
		p.scatter(out, t.cursors[start.cursors:end.cursors], from)
		if p.pairing == Distance || p.pairing == ChiSquared {
			distances(out, p.norms[from:to], s.norms[i], func(j int) float32 {
				features, values := p.vectors.x.sparse.Row(p.vectors.row(from + j))
				return float32(p.pairing.merge(t.features[start.features:end.features], features, t.values[start.features:end.features], values))
			})
		}
	}
}

// scatter adds to out what the cursors share with its columns, and advances them.
func (p *inverted) scatter(out []float32, cursors []cursor, from int) {
	switch p.pairing {
	case ChiSquared:
		scatter(out, p.postings, cursors, from, func(a, b float32) float32 { return float32(max(a, b) / (a + b) * min(a, b) * 2) })
	case Intersection:
		scatter(out, p.postings, cursors, from, func(a, b float32) float32 { return min(a, b) })
	default:
		scatter(out, p.postings, cursors, from, func(a, b float32) float32 { return float32(a * b) })
	}
}

// scatter is small enough to be inlined, together with shared.
func scatter(out []float32, postings []posting, cursors []cursor, from int, shared func(a, b float32) float32) {
	for k, c := range cursors {
		for _, e := range postings[c.next:c.end] {
			j := uint(int(e.column) - from)
			if j >= uint(len(out)) {
				break
			}
			out[j] += shared(c.value, e.value)
			c.next++
		}
		cursors[k].next = c.next
	}
}

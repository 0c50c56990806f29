package mlp

import (
	"sync"

	"github.com/marginal/marginal/internal/simd"
)

// partFeatures is the number of sparse features in a part.
const partFeatures = 256

// A Gradient sums the gradient of a network's weights over batches, in parts that may
// run at once.
type Gradient struct {
	net     *Network
	batches []*Batch
	parts   []part // of the dense blocks, and then of the biases

	// Each sparse feature that the batches use has a list of its uses.
	used []int32
	last []int32 // by feature: 1 more than its last place in uses, or 0
	uses []use
}

type part struct {
	layer int
	block *block // nil for the biases
}

type use struct {
	batch, row, earlier int32
	value               float32
}

// NewGradient returns a Gradient for n.
func NewGradient(n *Network) *Gradient {
	g := &Gradient{net: n}
	for i, l := range n.layers {
		for k := range l.blocks {
			g.parts = append(g.parts, part{i, &l.blocks[k]})
		}
	}
	for i := range n.layers {
		g.parts = append(g.parts, part{layer: i})
	}
	if n.scaling.Sparse() {
		g.last = make([]int32, n.Dim())
	}
	return g
}

// Reset starts a sum over batches that have run backward, and returns its number of
// parts, which is 0 if they have no rows.
func (g *Gradient) Reset(batches []*Batch) int {
	for _, j := range g.used {
		g.last[j] = 0
	}
	g.batches, g.used, g.uses = g.batches[:0], g.used[:0], g.uses[:0]
	for _, b := range batches {
		if len(b.rows) == 0 {
			continue
		}
		for i := 0; i < len(b.rows) && g.last != nil; i++ {
			for k := b.offsets[i]; k < b.offsets[i+1]; k++ {
				j := b.sparse.columns[k]
				if g.last[j] == 0 {
					g.used = append(g.used, j)
				}
				g.uses = append(g.uses, use{int32(len(g.batches)), int32(i), g.last[j], b.sparse.values[k]})
				g.last[j] = int32(len(g.uses))
			}
		}
		g.batches = append(g.batches, b)
	}
	if len(g.batches) == 0 {
		return 0
	}
	return len(g.parts) + (len(g.used)+partFeatures-1)/partFeatures
}

var sums = sync.Pool{New: func() any { return new([]float32) }}

// Part calls move with stretches of the weights, their offset in [Network.Weights] and
// their gradient. It may change them. No part has the weights of an unused sparse feature.
func (g *Gradient) Part(i int, move func(offset int, weights, gradient []float32)) {
	buffer := sums.Get().(*[]float32)
	defer sums.Put(buffer)
	zeros := func(n int) []float32 {
		if len(*buffer) < n {
			*buffer = make([]float32, n)
		}
		clear((*buffer)[:n])
		return (*buffer)[:n]
	}
	if i >= len(g.parts) {
		l, rest := &g.net.layers[0], g.used[(i-len(g.parts))*partFeatures:]
		for _, j := range rest[:min(len(rest), partFeatures)] {
			sum := zeros(l.out)
			for at := g.last[j]; at > 0; at = g.uses[at-1].earlier {
				u := g.uses[at-1]
				simd.Axpy(u.value, g.batches[u.batch].firstSlope(int(u.row)), sum)
			}
			move(int(j)*l.out, g.net.rows(l, int(j), int(j)+1), sum)
		}
		return
	}
	p := g.parts[i]
	l := &g.net.layers[p.layer]
	lo, hi := l.in, l.in+1
	if p.block != nil {
		lo, hi = p.block.lo, p.block.hi
	}
	sum := zeros((hi - lo) * l.out)
	for _, b := range g.batches {
		inputs, stride := b.ones, 1
		if p.block != nil {
			inputs, stride = b.inputs[p.layer].values[lo:], b.inputs[p.layer].stride
		}
		simd.AddMulTransposedPacked(sum, l.out, inputs, stride, hi-lo, &b.packed[p.layer])
	}
	move(l.offset+lo*l.out, g.net.rows(l, lo, hi), sum)
	if p.block != nil {
		g.net.pack(p.layer, p.block)
	}
}

package infer

import (
	"context"
	"math"

	"github.com/marginal/marginal/internal/seq"
	"github.com/marginal/marginal/internal/simd"
)

// A chain runs Viterbi and forward-backward on a graph without a layout.
type chain struct {
	*model
	factors, peaks []float32 // exp(node score − peak)
	// Both directions include the node's own factor.
	forward, forwardSums   []float32
	backward, backwardSums []float32
	// scales[t]·forward[t] ⊗ backward[t+1] ⊙ table is the marginal of edge t.
	scales []float32
}

// walk calls run on stretches that lead from one node to another, with the
// tables of one form.
func (c *chain) walk(ctx context.Context, from, to int, form []float32, run func(simd.Walk)) error {
	if c.tables.sharing != ByEdge && from != to {
		form = c.tables.table(form, 0)
	}
	for most := c.patience; ; {
		next := min(max(to, from-most), from+most)
		run(simd.Walk{From: from, To: next, Tables: form})
		if from = next; from == to {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// decode keeps no pointers back: it repeats one column of each step on the way.
func (c *chain) decode(ctx context.Context, m *model, labels []int32) error {
	c.model, c.forward = m, floats(c.forward, len(m.nodes))
	last := len(labels) - 1
	copy(c.forward, m.row(m.nodes, 0))
	if err := c.walk(ctx, 0, last, m.tables.scores[0], func(w simd.Walk) { m.MaxChain(c.forward, m.nodes, w) }); err != nil {
		return err
	}
	next := m.zeros
	for t := last; ; t-- {
		labels[t] = m.Best(m.row(c.forward, t), next)
		if t == 0 {
			return nil
		}
		next = m.row(m.tables.scores[1], m.tables.index(m.graph, t-1)*m.labels+int(labels[t]))
	}
}

// sum is scaled forward-backward (Rabiner 1989). It reports false where that
// may have lost mass to underflow.
//
// Every message is raised by a floor that exceeds what underflow can take from
// it. The recursions then overestimate, and the share of Z that comes from the
// floors at node t is at most floor·(Σ forward[t] + Σ backward[t]) / z[t], where
// z[t] is the sum that normalises that node's marginals. So a path is noticed
// even if both directions have lost it.
func (c *chain) sum(ctx context.Context, m *model, out *Marginals) (ok bool, err error) {
	n, t := m.graph.nodes, m.tables
	t.exponentiate()
	c.model, c.factors, c.forward, c.backward = m, floats(c.factors, len(m.nodes)), floats(c.forward, len(m.nodes)), floats(c.backward, len(m.nodes))
	c.peaks, c.forwardSums, c.backwardSums, c.scales = seq.Resize(c.peaks, n), seq.Resize(c.forwardSums, n), seq.Resize(c.backwardSums, n), seq.Resize(c.scales, n)
	for from := 0; from < n; from += m.patience {
		if from > 0 && ctx.Err() != nil {
			return false, ctx.Err()
		}
		simd.SoftRows(c.factors[from*m.width:], m.nodes[from*m.width:], c.peaks[from:min(from+m.patience, n)], m.width)
	}
	copy(c.forward, m.row(c.factors, 0))
	copy(m.row(c.backward, n-1), m.row(c.factors, n-1))
	messages := out.Nodes
	if err := c.walk(ctx, 0, n-1, t.factors[0], func(w simd.Walk) { m.SumChain(c.forward, messages, c.factors, c.forwardSums, w) }); err != nil {
		return false, err
	}
	if err := c.walk(ctx, n-1, 0, t.factors[1], func(w simd.Walk) { m.SumChain(c.backward, messages, c.factors, c.backwardSums, w) }); err != nil {
		return false, err
	}
	copy(m.row(messages, n-1), m.ones)
	m.UnitRows(out.Nodes, c.forward, messages, c.scales)

	// Underflow takes at most labels·2⁻¹²⁴/z from a message.
	least := float32(m.labels) * (0x1p-124 / simd.ChainFloor)
	logZ, product, doubt := 0.0, 1.0, float32(0)
	for i, z := range c.scales {
		if !(z >= least) {
			return false, nil
		}
		doubt += (c.forwardSums[i] + c.backwardSums[i]) / z
		logZ += float64(c.peaks[i])
		if product *= float64(c.forwardSums[i]); product < 1e-200 || product > 1e200 {
			logZ, product = logZ+math.Log(product), 1
		}
		if i < n-1 {
			c.scales[i] = 1 / (z * c.backwardSums[i+1])
			logZ += float64(t.peaks[t.index(m.graph, i)])
		}
	}
	out.LogZ, out.Status, out.pairs = logZ+math.Log(product), solved, c
	return doubt*simd.ChainFloor < 1e-7, nil
}

// addEdges takes the sum over a run of edges as one matrix product.
func (c *chain) addEdges(dst []float32, from, to int, weight float32) {
	for most := c.run(); from < to; from += most {
		table := c.tables.table(c.tables.factors[0], c.tables.index(c.graph, from))
		c.PairSums(c.pairs, c.forward[from*c.width:], c.backward[(from+1)*c.width:], c.scales[from:min(from+most, to)], table)
		simd.Axpy(weight, c.pairs[:len(dst)], dst)
	}
}

// run returns how many edges one product takes: few enough for float32 sums,
// and for a call that cannot be preempted.
func (c *chain) run() int {
	if c.tables.sharing == ByEdge {
		return 1
	}
	return min(max(c.patience/8, 8), summedEdges)
}

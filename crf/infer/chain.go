package infer

import (
	"context"
	"math"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A chain runs Viterbi and forward-backward on a graph without a layout. Both are the recursion
//
//	forward[t][b] = node[t][b] ⊗ ⊕ over a of (forward[t−1][a] ⊗ table[a][b]).
//
// Viterbi takes max and + on scores, and then follows the maxima back from the last node. Forward-backward
// takes + and × on their exponentials, and runs from both ends; the two directions give the marginals.
type chain struct {
	*model
	factors, peaks []float32 // exp(node score − peak)
	// Both directions include the node's own factor.
	forward, forwardSums   []float32
	backward, backwardSums []float32
	// scales[t]·forward[t] ⊗ backward[t+1] ⊙ table is the marginal of edge t.
	scales []float32
}

// walk calls run on ranges of steps that lead from one node to another, with the
// tables of one form.
func (c *chain) walk(ctx context.Context, from, to int, form []float32, run func(simd.Walk)) error {
	if c.tables.sharing != ByEdge && from != to {
		form = c.tables.table(form, 0)
	}
	for most := c.checkEvery; ; {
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

// viterbi keeps no back-pointers. Backtracking recomputes the one that it needs at each node.
func (c *chain) viterbi(ctx context.Context, m *model, labels []int32) error {
	c.model, c.forward = m, resize(c.forward, len(m.nodes))
	last := len(labels) - 1
	copy(c.forward, m.row(m.nodes, 0))
	if err := c.walk(ctx, 0, last, m.tables.scores[0], func(w simd.Walk) { m.MaxChain(c.forward, m.nodes, w) }); err != nil {
		return err
	}
	labels[last] = m.Best(m.row(c.forward, last), m.zeros)
	return work.Chunks(ctx, last, m.width, func(lo, hi int) error {
		for t, label := last-1-lo, labels[last-lo]; t >= last-hi; t-- {
			label = m.Best(m.row(c.forward, t), m.row(m.tables.scores[1], m.tables.index(m.graph, t)*m.labels+int(label)))
			labels[t] = label
		}
		return nil
	})
}

// forwardBackward is scaled forward-backward (Rabiner 1989). It reports false where that
// may have lost mass to underflow.
//
// Every message is raised by a floor that exceeds what underflow can take from
// it. The recursions then overestimate, and the share of Z that comes from the
// floors at node t is at most floor·(Σ forward[t] + Σ backward[t]) / z[t], where
// z[t] is the sum that normalises that node's marginals. So a path is noticed
// even if both directions have lost it.
func (c *chain) forwardBackward(ctx context.Context, m *model, out *Marginals) (ok bool, err error) {
	n, t := m.graph.nodes, m.tables
	if err := t.exponentiate(ctx); err != nil {
		return false, err
	}
	c.model, c.factors, c.forward, c.backward = m, resize(c.factors, len(m.nodes)), resize(c.forward, len(m.nodes)), resize(c.backward, len(m.nodes))
	c.pairs = resize(c.pairs, c.PairRoom())
	c.peaks, c.forwardSums, c.backwardSums, c.scales = resize(c.peaks, n), resize(c.forwardSums, n), resize(c.backwardSums, n), resize(c.scales, n)
	if err := m.eachChunk(ctx, func(lo, hi int) error {
		simd.SoftRows(m.rows(c.factors, lo, hi), m.rows(m.nodes, lo, hi), c.peaks[lo:hi], m.width)
		return nil
	}); err != nil {
		return false, err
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
	z := partition{product: 1}
	err = m.eachChunk(ctx, func(lo, hi int) error {
		m.UnitRows(m.rows(out.Nodes, lo, hi), m.rows(c.forward, lo, hi), m.rows(messages, lo, hi), c.scales[lo:hi])
		z = c.accumulate(z, lo, hi)
		return nil
	})
	out.LogZ, out.Status, out.pairs = z.log+math.Log(z.product), solved, c
	if ok = z.floorShare*simd.ChainFloor < 1e-7; ok {
		out.Excess = float64(z.floorShare) * simd.ChainFloor
	}
	return ok, err
}

// A partition is Z = exp(log)·product, of which at most floorShare·floor comes from the floors.
type partition struct {
	log, product float64
	floorShare   float32
}

// accumulate adds the nodes from lo up to hi to a partition, and turns their sums into scales.
func (c *chain) accumulate(all partition, lo, hi int) partition {
	// Underflow takes at most labels·2⁻¹²⁴/z from a message.
	least := float32(c.labels) * (0x1p-124 / simd.ChainFloor)
	for i := lo; i < hi; i++ {
		z := c.scales[i]
		if !(z >= least) {
			return partition{floorShare: math.MaxFloat32}
		}
		all.floorShare += (c.forwardSums[i] + c.backwardSums[i]) / z
		all.log += float64(c.peaks[i])
		if all.product *= float64(c.forwardSums[i]); all.product < 1e-200 || all.product > 1e200 {
			all.log, all.product = all.log+math.Log(all.product), 1
		}
		if i+1 < len(c.scales) {
			c.scales[i] = 1 / (z * c.backwardSums[i+1])
			all.log += float64(c.tables.peaks[c.tables.index(c.graph, i)])
		}
	}
	return all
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
	return min(max(c.checkEvery/8, 8), summedEdges)
}

package crf

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// pseudoLikelihood is −Σ log P(a node's label | its neighbours' labels). On a large graph
// with loops it adds the loss of each node alone. Neighbours there give away nearly every
// label, and would leave the features of the nodes too weak to matter in decoding.
func pseudoLikelihood(ctx context.Context, w *workspace, t *truth, scores, d *Tables) (loss lossValue, err error) {
	n := scores.Labels
	w.costs = array.Resize(w.costs, len(scores.Nodes))
	reset := func() error {
		return work.Chunks(ctx, len(w.costs), 1, func(lo, hi int) error {
			copy(w.costs[lo:hi], scores.Nodes[lo:])
			return nil
		})
	}
	if err = reset(); err == nil && isLargeAndLoopy(t.shape) {
		if loss.value, err = t.softmaxLoss(ctx, w.costs, d); err == nil {
			err = reset()
		}
	}
	if err != nil {
		return loss, err
	}
	local := w.costs
	if err := t.eachConditional(ctx, scores, func(node, first, step int, factors []float32) {
		for label, factor := range factors {
			local[node*n+label] += factor * scores.Edges[first+label*step]
		}
	}); err != nil {
		return loss, err
	}
	value, err := t.softmaxLoss(ctx, local, d)
	if err != nil {
		return loss, err
	}
	loss.value += value
	return loss, t.eachConditional(ctx, scores, func(node, first, step int, factors []float32) {
		for label, v := range local[node*n:][:n] {
			d.Edges[first+label*step] += factors[label] * v
		}
	})
}

// softmaxLoss returns the weighted log loss of the scores of each labelled node. It
// replaces them by its gradient, and adds that to d.
func (t *truth) softmaxLoss(ctx context.Context, scores []float32, d *Tables) (loss float64, err error) {
	n, weight := d.Labels, float32(t.weight)
	for i, label := range t.y {
		if (i+1)%4096 == 0 && ctx.Err() != nil {
			return loss, ctx.Err()
		}
		row := scores[i*n:][:n]
		if t.fixed != nil && t.fixed[i] != infer.Free {
			clear(row)
			continue
		}
		peak := slices.Max(row)
		if math.IsNaN(float64(peak - peak)) {
			return loss, fmt.Errorf("%w: the best label of node %d scores %g", marginal.ErrNotFinite, i, peak)
		}
		margin := float64(peak - row[label])
		for j := range row {
			row[j] -= peak
		}
		simd.Exp(row, row, 1)
		// The other labels are summed apart, so that a small loss keeps its digits.
		own, others := float64(row[label]), 0.0
		row[label] = 0
		for _, v := range row {
			others += float64(v)
		}
		row[label] = float32(-others)
		for j := range row {
			row[j] *= weight / float32(own+others)
		}
		simd.Axpy(1, row, d.Nodes[i*n:][:n])
		loss += t.weight * (margin + math.Log1p(own-1+others))
	}
	return loss, nil
}

// eachConditional calls do for each end of each edge, with the row or column of the
// edge's table that the true label of the other end picks, and the factor of each entry in the score.
func (t *truth) eachConditional(ctx context.Context, scores *Tables, do func(node, first, step int, factors []float32)) error {
	n := scores.Labels
	factors := make([]float32, 2*n) // by the difference of the labels, from −n on
	for k := range factors {
		_, factors[k] = scores.entry(0, int32(k), int32(n))
	}
	down, across := n, 1
	if scores.Distance.Form != 0 {
		down, across = 0, 0
	}
	for e := range t.shape.Edges() {
		if (e+1)%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		edge := t.shape.Edge(e)
		table, a, b := t.table(e, edge)*tableSize(n, scores.Distance), int(t.y[edge.From]), int(t.y[edge.To])
		do(int(edge.From), table+b*across, down, factors[n-b:][:n])
		do(int(edge.To), table+a*down, across, factors[n-a:][:n])
	}
	return nil
}

const (
	offsetNodes      = 1 << 14 // about as many are decoded in a round
	offsetRounds     = 30
	offsetIterations = 20   // of inference
	offsetTolerance  = 0.02 // the share of nodes that may be in excess under their labels
)

// fitOffsets sets the offsets of a model that pseudo-likelihood has trained. That loss
// compares labellings that differ at one node, so it says little about which label
// should fill a whole region, and on a large graph with loops a slight error lets one
// label take over the rest. The offsets move until decoding gives the labels their true
// shares, by steps that halve when they overshoot. Those with the fewest errors stay.
func (t *training) fitOffsets(ctx context.Context) error {
	m, graphs := t.model, t.offsetSample()
	if len(graphs) == 0 {
		return nil
	}
	var best []float32
	fewest, steps := math.Inf(1), slices.Repeat([]float64{0.125}, t.labels)
	last := make([]float64, t.labels)
	for range offsetRounds {
		excess, wrong, err := t.decodedShares(ctx, graphs)
		if err != nil {
			return err
		}
		if wrong < fewest {
			best, fewest = slices.Clone(m.offsets), wrong
		}
		if m.offsets == nil {
			m.offsets = make([]float32, t.labels)
		}
		surplus := 0.0
		for label, e := range excess {
			if surplus += max(e, 0); e*last[label] < 0 {
				steps[label] /= 2
			} else if e*last[label] > 0 {
				steps[label] *= 1.2
			}
			if e != 0 {
				m.offsets[label] -= float32(math.Copysign(steps[label], e))
			}
		}
		if last = excess; surplus <= offsetTolerance {
			break
		}
	}
	m.offsets = best
	return nil
}

// offsetSample returns some of the large graphs with loops, spread over the data.
func (t *training) offsetSample() (graphs []int) {
	var large []int
	nodes := 0
	for g := range t.truths {
		if t.model.tags == nil && isLargeAndLoopy(t.x.shapes[g]) {
			large, nodes = append(large, g), nodes+t.x.size(g)
		}
	}
	for i := 0; i < len(large); i += nodes/offsetNodes + 1 {
		graphs = append(graphs, large[i])
	}
	return graphs
}

// decodedShares returns by how much each label's share of the labelled nodes of the
// graphs is too high, and the share that is wrong.
func (t *training) decodedShares(ctx context.Context, graphs []int) (excess []float64, wrong float64, err error) {
	q, decoded := &query{features: t.x, x: t.x}, make([][]int32, len(graphs))
	in := Inference{Method: infer.Reweighted, MaxIterations: offsetIterations}
	err = withWorkspaces(ctx, len(graphs), t.workspaces, func() *workspace { return newWorkspace(in) }, func(w *workspace, i int) error {
		w.solver.Gap = 0 // as the model decodes
		return t.model.solveBlock(ctx, q, w, graphs[i:i+1], func(w *workspace, _ int) error {
			best, err := w.solver.Decode(ctx, &w.problem)
			decoded[i] = slices.Clone(best.Labels)
			return err
		})
	})
	if err != nil {
		return nil, 0, err
	}
	excess, total := make([]float64, t.labels), 0.0
	for i, g := range graphs {
		truth := &t.truths[g]
		for node, label := range decoded[i] {
			if truth.fixed != nil && truth.fixed[node] != infer.Free {
				continue
			}
			if total += truth.weight; label != truth.y[node] {
				excess[label] += truth.weight
				excess[truth.y[node]] -= truth.weight
				wrong += truth.weight
			}
		}
	}
	for label := range excess {
		excess[label] /= total
	}
	return excess, wrong / total, nil
}

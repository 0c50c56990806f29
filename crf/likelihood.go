package crf

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/crf/internal/paced"
	"github.com/marginal/marginal/internal/simd"
)

// likelihood is log Z less the score of the true labelling, or less the log Z of the
// labellings that agree with a partial one.
func likelihood(ctx context.Context, w *workspace, t *truth, scores, d *Tables) (lossValue, error) {
	if t.shape.Loopy() && w.solver.Method == infer.LoopyBP {
		return lossValue{}, fmt.Errorf("%w: loopy belief propagation defines no likelihood; use another method, or Pseudo", marginal.ErrUnsupported)
	}
	loss, err := addMarginals(ctx, w, d, t.weight)
	if err != nil {
		return loss, err
	}
	if !t.partial {
		loss.value -= t.weight * t.score(scores, t.y)
		t.add(d, float32(-t.weight), t.y, nil)
		return loss, nil
	}
	if w.problem.Fixed = t.y; t.warm != nil {
		w.problem.Warm = &t.warm[1]
	}
	clamped, err := addMarginals(ctx, w, d, -t.weight)
	return lossValue{value: loss.value + clamped.value, unsettled: max(loss.unsettled, clamped.unsettled)}, err
}

// addMarginals returns weight·log Z of w's problem, and adds its gradient to d.
func addMarginals(ctx context.Context, w *workspace, d *Tables, weight float64) (lossValue, error) {
	m, err := w.solver.Marginals(ctx, &w.problem)
	if err != nil {
		return lossValue{}, err
	}
	if err := paced.Each(ctx, w.problem.Graph.Nodes(), m.Stride, func(lo, hi int) error {
		// The rows close ranks in place, so that one call can add them all.
		rows, n := m.Nodes[lo*m.Stride:], d.Labels
		for i := 1; m.Stride != n && i < hi-lo; i++ {
			copy(rows[i*n:], m.Node(lo+i))
		}
		simd.Axpy(float32(weight), rows[:(hi-lo)*n], d.Nodes[lo*n:hi*n])
		return nil
	}); err != nil {
		return lossValue{}, err
	}
	if err := m.AddEdges(ctx, d.Edges, float32(weight)); err != nil {
		return lossValue{}, err
	}
	loss := lossValue{value: weight * m.LogZ}
	if !m.Converged {
		loss.unsettled = 1
	}
	return loss, nil
}

// pseudoLikelihood is −Σ log P(a node's label | its neighbours' labels). On a large graph
// with loops it adds the loss of each node alone. Neighbours there give away nearly every
// label, and would leave the features of the nodes too weak to matter in decoding.
func pseudoLikelihood(ctx context.Context, w *workspace, t *truth, scores, d *Tables) (loss lossValue, err error) {
	n := scores.Labels
	if isLargeAndLoopy(t.shape) {
		if w.costs, err = paced.Copy(ctx, w.costs, scores.Nodes); err != nil {
			return loss, err
		}
		if loss.value, err = t.softmaxLoss(ctx, w.costs, d); err != nil {
			return loss, err
		}
	}
	if w.costs, err = paced.Copy(ctx, w.costs, scores.Nodes); err != nil {
		return loss, err
	}
	local := w.costs
	if err := t.eachConditional(ctx, n, func(node, first, step int) {
		for label := range n {
			local[node*n+label] += scores.Edges[first+label*step]
		}
	}); err != nil {
		return loss, err
	}
	value, err := t.softmaxLoss(ctx, local, d)
	if err != nil {
		return loss, err
	}
	loss.value += value
	return loss, t.eachConditional(ctx, n, func(node, first, step int) {
		for label, v := range local[node*n:][:n] {
			d.Edges[first+label*step] += v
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
		margin, sum := float64(peak-row[label]), 0.0
		for j := range row {
			row[j] -= peak
		}
		simd.Exp(row, row, 1)
		for _, v := range row {
			sum += float64(v)
		}
		for j := range row {
			row[j] *= weight / float32(sum)
		}
		row[label] -= weight
		loss += t.weight * (margin + math.Log(sum))
	}
	return loss, paced.Axpy(ctx, 1, scores, d.Nodes)
}

// eachConditional calls do for each end of each edge, with the row or column of the
// edge's table that the true label of the other end picks.
func (t *truth) eachConditional(ctx context.Context, labels int, do func(node, first, step int)) error {
	for e := range t.shape.Edges() {
		if (e+1)%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		edge := t.shape.Edge(e)
		table := t.table(e, edge) * labels * labels
		do(int(edge.From), table+int(t.y[edge.To]), labels)
		do(int(edge.To), table+int(t.y[edge.From])*labels, 1)
	}
	return nil
}

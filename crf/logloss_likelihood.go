package crf

import (
	"context"
	"fmt"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// likelihood is log Z less the score of the true labelling, or less the log Z of the
// labellings that agree with a partial one.
func likelihood(ctx context.Context, w *workspace, t *truth, scores, d *Tables) (lossValue, error) {
	if t.shape.Loopy() && w.solver.Method == infer.LoopyBP {
		return lossValue{}, fmt.Errorf("%w: loopy belief propagation defines no likelihood; use another method, or Pseudo", marginal.ErrUnsupported)
	}
	m, err := w.solver.Marginals(ctx, &w.problem)
	if err != nil {
		return lossValue{}, err
	}
	loss := lossValue{value: t.weight * m.LogZ, rounding: t.weight * logZRounding(m, len(t.y), scores), inexact: !m.Exact}
	if !m.Converged {
		loss.unconverged = 1
	}
	if !t.partial {
		loss.value -= t.weight * t.score(scores, t.y)
		if m.Exact && loss.value < 2048*loss.rounding {
			return t.smallLoss(ctx, w, m, d, loss)
		}
		err := addMarginals(ctx, w, m, d, t.weight)
		t.add(d, float32(-t.weight), t.y, nil)
		return loss, err
	}
	if err := addMarginals(ctx, w, m, d, t.weight); err != nil {
		return loss, err
	}
	if w.problem.Fixed = t.y; t.warm != nil {
		w.problem.Warm = &t.warm[1]
	}
	if m, err = w.solver.Marginals(ctx, &w.problem); err != nil {
		return loss, err
	}
	if loss.value -= t.weight * m.LogZ; !m.Converged {
		loss.unconverged = 1
	}
	return loss, addMarginals(ctx, w, m, d, -t.weight)
}

// logZRounding returns the error that float32 leaves in log Z. Scaled forward-backward, which alone
// has an Excess, works on probabilities. The other methods add scores, and err with their size.
func logZRounding(m *infer.Marginals, nodes int, scores *Tables) float64 {
	size := float64(nodes)
	if m.Excess == 0 {
		size += size*float64(simd.MaxAbs(scores.Nodes)) + math.Abs(m.LogZ)
	}
	return 0x1p-23 * size
}

// smallLoss is the likelihood of labels so nearly certain that log Z and their score cancel, as their
// marginals and 1 do. The marginals of the other labels keep their digits, so it works from those. On a
// forest, the probability is Π P(node)·Π P(edge)/(P(from)·P(to)). With loops the value stays as given,
// since enumeration sums the top score in float64, and only the weight of the other labellings in float32.
func (t *truth) smallLoss(ctx context.Context, w *workspace, m *infer.Marginals, d *Tables, given lossValue) (lossValue, error) {
	n, weight := d.Labels, float32(t.weight)
	w.costs = array.Resize(w.costs, len(t.y)+n*n)
	logs, pairs, sum := w.costs[:len(t.y)], w.costs[len(t.y):], 0.0
	if err := work.Chunks(ctx, len(t.y), n, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			logs[i] = float32(subtractOne(m.Node(i), int(t.y[i])))
			sum += float64(logs[i])
			simd.Axpy(weight, m.Node(i), d.Nodes[i*n:][:n])
		}
		return nil
	}); err != nil {
		return given, err
	}
	err := work.Chunks(ctx, t.shape.Edges(), n*n, func(lo, hi int) error {
		for e := lo; e < hi; e++ {
			edge := t.shape.Edge(e)
			sum += subtractOne(m.Edge(pairs, e), int(t.y[edge.From])*n+int(t.y[edge.To]))
			sum -= float64(logs[edge.From]) + float64(logs[edge.To])
			d.addPairs(t.table(e, edge), weight, pairs)
		}
		return nil
	})
	if t.shape.Loopy() {
		given.rounding *= min(given.value/t.weight, 1) + 0x1p-27
	}
	if t.shape.Loopy() || math.IsNaN(sum-sum) {
		return given, err
	}
	// A tangent errs by the excess times a margin, and float32 resolves no probability beyond a margin of 128.
	return lossValue{value: -t.weight * sum, rounding: t.weight * m.Excess * 128}, err
}

// subtractOne subtracts 1 from the probability p[k], and returns the logarithm of what it was.
// Both stay accurate where it is nearly 1.
func subtractOne(p []float32, k int) float64 {
	own := float64(p[k])
	p[k] = 0
	others := simd.AbsoluteSum(p)
	p[k] = float32(-others)
	return -math.Log1p(others / own)
}

// addMarginals adds to d the gradient of weight·log Z of w's problem.
func addMarginals(ctx context.Context, w *workspace, m *infer.Marginals, d *Tables, weight float64) error {
	if err := work.Chunks(ctx, w.problem.Graph.Nodes(), m.Stride, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			simd.Axpy(float32(weight), m.Node(i), d.Nodes[i*d.Labels:][:d.Labels])
		}
		return nil
	}); err != nil {
		return err
	}
	return m.AddEdges(ctx, d.Edges, float32(weight))
}

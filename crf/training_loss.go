package crf

import (
	"context"
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
)

// A lossValue is a weighted loss, or a sum of them.
type lossValue struct {
	value       float64
	slack       float64 // the most by which inexact decoding may have understated it
	unconverged int     // graphs on which inference did not converge
	rounding    float64 // the error that cancellation leaves in it
	inexact     bool    // a bound stands in for log Z
}

func (v *lossValue) add(other lossValue) {
	*v = lossValue{v.value + other.value, v.slack + other.slack, v.unconverged + other.unconverged, v.rounding + other.rounding, v.inexact || other.inexact}
}

// A lossFunc returns the loss of one graph, which is the problem of w, and adds its gradient to d.
type lossFunc func(ctx context.Context, w *workspace, t *truth, scores, d *Tables) (lossValue, error)

// sum returns the loss of the given graphs, and sets d to its gradient.
func (loss lossFunc) sum(ctx context.Context, w *workspace, x *Graphs, truths []truth, graphs []int, scores, d *Tables) (total lossValue, err error) {
	if err := d.zeroLike(ctx, scores); err != nil {
		return total, err
	}
	w.loaded = false
	scoresLeft, dLeft := *scores, *d
	var own, ownD Tables
	for _, g := range graphs {
		own, ownD = scoresLeft.cut(x, g), dLeft.cut(x, g)
		var value lossValue
		if err = truths[g].setProblem(ctx, w, &own); err == nil {
			value, err = loss(ctx, w, &truths[g], &own, &ownD)
		}
		if err != nil {
			return total, fmt.Errorf("crf: graph %d: %w", g, err)
		}
		total.add(value)
	}
	return total, nil
}

// gradient serves the public Gradient methods.
func (loss lossFunc) gradient(ctx context.Context, in Inference, detach bool, x Graphs, y []int, scores, d *Tables) (float64, error) {
	if err := checkTables(&x, y, scores); err != nil {
		return 0, err
	}
	truths, err := newTruths(&x, convertLabels[int32](y), nil, scores.PerEdge, detach)
	if err != nil {
		return 0, err
	}
	total, err := loss.sum(ctx, newWorkspace(in), &x, truths, allGraphs(&x), scores, d)
	return total.value, err
}

func checkTables(x *Graphs, y []int, t *Tables) error {
	n := t.Labels
	if n < 1 || n > MaxLabels || len(y) != x.Len() || int64(len(t.Nodes)) != product(x.Len(), n) {
		return fmt.Errorf("crf: %w: %d labels and %d scores for %d nodes with %d choices", marginal.ErrShape, len(y), len(t.Nodes), x.Len(), n)
	}
	if t.Distance != (infer.Distance{}) {
		if err := t.Distance.Validate(); err != nil {
			return fmt.Errorf("crf: %w", err)
		}
	}
	size := tableSize(n, t.Distance)
	tables, edges := len(t.Edges)/size, x.EdgeBounds()[x.Count()]
	if len(t.Edges)%size != 0 || t.PerEdge && tables != edges || !t.PerEdge && edges > 0 && tables < x.Kinds() {
		return fmt.Errorf("crf: %w: %d scores for %d edges of %d kinds", marginal.ErrShape, len(t.Edges), edges, x.Kinds())
	}
	for i, label := range y {
		if label < -1 || label >= n {
			return fmt.Errorf("crf: %w: node %d has label %d of %d", marginal.ErrValue, i, label, n)
		}
	}
	return nil
}

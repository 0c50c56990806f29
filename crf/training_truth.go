package crf

import (
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal/crf/infer"
)

// A truth is a training graph with what is known of its labels.
type truth struct {
	shape   infer.Graph
	sharing infer.Sharing
	y       []int32
	weight  float64
	partial bool               // some of y are infer.Free
	fixed   []int32            // pins the nodes that were detached
	warm    *[2]infer.Messages // of the free and the clamped problem, in training on loops
}

func convertLabels[To, From ~int | ~int32 | ~int8](y []From) []To {
	out := make([]To, len(y))
	for i, label := range y {
		out[i] = To(label)
	}
	return out
}

// newTruths pairs each graph of x with its labels. For a loss that cannot sum over
// unlabelled nodes, it detaches them.
func newTruths(x *Graphs, y []int32, weights []float64, perEdge, detach bool) ([]truth, error) {
	truths := make([]truth, x.Count())
	for g := range truths {
		t := &truths[g]
		*t = truth{shape: x.shapes[g], sharing: sharingOf(perEdge), y: y[x.bounds[g]:x.bounds[g+1]], weight: 1}
		if weights != nil {
			t.weight = weights[g]
		}
		if t.partial = slices.Contains(t.y, infer.Free); t.partial && detach {
			if err := t.detach(); err != nil {
				return nil, fmt.Errorf("crf: graph %d: %w", g, err)
			}
		}
	}
	return truths, nil
}

// detach removes the edges of unlabelled nodes and pins those nodes to label 0, so
// that they add the same to every labelling. Each edge left names its table.
func (t *truth) detach() (err error) {
	var edges []infer.Edge
	for e := range t.shape.Edges() {
		if edge := t.shape.Edge(e); t.y[edge.From] != infer.Free && t.y[edge.To] != infer.Free {
			edge.Kind = int32(t.table(e, edge))
			edges = append(edges, edge)
		}
	}
	t.fixed = slices.Repeat([]int32{infer.Free}, len(t.y))
	for i, label := range t.y {
		if label == infer.Free {
			t.y[i], t.fixed[i] = 0, 0
		}
	}
	t.sharing, t.partial = infer.ByKind, false
	t.shape, err = infer.NewGraph(len(t.y), edges)
	return err
}

// table returns the number of the table of edge e.
func (t *truth) table(e int, edge infer.Edge) int {
	if t.sharing == infer.ByEdge {
		return e
	}
	return int(edge.Kind)
}

// setProblem sets w's problem to the graph with the given scores.
func (t *truth) setProblem(ctx context.Context, w *workspace, scores *Tables) error {
	err := w.setProblem(ctx, t.shape, scores, t.sharing)
	if w.problem.Fixed = t.fixed; t.warm != nil {
		w.problem.Warm = &t.warm[0]
	}
	return err
}

// score returns the sum of the entries that a labelling picks.
func (t *truth) score(scores *Tables, y []int32) float64 {
	n, nodes, edges := scores.Labels, scores.Nodes, scores.Edges
	var ofNodes, ofEdges float64
	for i, label := range y {
		ofNodes += float64(nodes[i*n+int(label)])
	}
	for e := range t.shape.Edges() {
		edge := t.shape.Edge(e)
		at, factor := scores.entry(t.table(e, edge), y[edge.From], y[edge.To])
		ofEdges += float64(factor * edges[at])
	}
	return ofNodes + ofEdges
}

// add adds amount to the entries that labelling y picks and other does not. A nil
// other picks none.
func (t *truth) add(d *Tables, amount float32, y, other []int32) {
	n := d.Labels
	for i, label := range y {
		if other == nil || other[i] != label {
			d.Nodes[i*n+int(label)] += amount
		}
	}
	for e := range t.shape.Edges() {
		edge := t.shape.Edge(e)
		if a, b := y[edge.From], y[edge.To]; other == nil || other[edge.From] != a || other[edge.To] != b {
			at, factor := d.entry(t.table(e, edge), a, b)
			d.Edges[at] += factor * amount
		}
	}
}

// addDifference adds amount·(φ(a) − φ(b)), where φ marks the entries picked.
func (t *truth) addDifference(d *Tables, amount float32, a, b []int32) {
	t.add(d, amount, a, b)
	t.add(d, -amount, b, a)
}

package infer

import (
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

// ErrInfeasible means that every labelling is forbidden. It wraps
// [marginal.ErrValue].
var ErrInfeasible = fmt.Errorf("infer: %w: no labelling is allowed", marginal.ErrValue)

// Free stands in [Problem.Fixed] and [Cost.Truth] for a label that is not known.
const Free = -1

// A Problem gives each labelling y of a graph the score
//
//	Σ node(i, y[i]) + Σ table(e, y[e.From], y[e.To])
//
// and the probability exp(score)/Z. A score may be -Inf, which forbids the
// labellings that use it, but not NaN or above 1e30. Inference writes to none
// of its slices.
type Problem struct {
	Graph Graph
	// Nodes holds the score of label y at node i at i·Stride+y.
	Nodes []float32
	// Stride is the distance between the rows of Nodes. Zero means the number of
	// labels. What lies between rows is ignored.
	Stride int
	// Edges scores the pairs of labels, and tells how many labels there are.
	Edges *Tables
	// Fixed, unless nil, holds for each node the only label allowed, or Free.
	Fixed []int32
	// Cost is added to the score of each labelling.
	Cost Cost
	// Warm, unless nil, carries messages from one call on a loopy graph to the next.
	Warm *Messages
}

// A Cost is a loss that decomposes over nodes and edges, for cost-augmented
// inference. It is the sum of those of its parts that are not nil.
type Cost struct {
	// Truth makes each node cost 1 whose label differs from the one here, unless
	// that is Free: the Hamming loss.
	Truth []int32
	// Nodes holds a cost for each node and label, laid out as [Problem.Nodes] is.
	Nodes []float32
	// Edges holds a cost for each pair of labels, shared in any way.
	Edges *Tables
}

// Stride returns the length to which rows of so many labels are padded.
func Stride(labels int) int { return simd.LabelWidth(labels) }

func (p *Problem) stride() int {
	if p.Stride == 0 {
		return p.Edges.labels
	}
	return p.Stride
}

// check validates all but the values of the node scores.
func (p *Problem) check() error {
	if p.Edges == nil || p.Edges.labels == 0 {
		return fmt.Errorf("infer: %w: the problem has no edge tables", marginal.ErrSetting)
	}
	if err := p.Edges.fit(p.Graph); err != nil {
		return err
	}
	if err := p.checkRows("node scores", p.Nodes); err != nil {
		return err
	}
	if p.Fixed != nil {
		if err := p.checkLabels("fixed", p.Fixed, Free); err != nil {
			return err
		}
	}
	return p.checkCost()
}

func (p *Problem) checkCost() error {
	if p.Cost.Truth != nil {
		if err := p.checkLabels("true", p.Cost.Truth, Free); err != nil {
			return err
		}
	}
	if p.Cost.Nodes != nil {
		if err := p.checkRows("node costs", p.Cost.Nodes); err != nil {
			return err
		}
	}
	switch t := p.Cost.Edges; {
	case t == nil:
		return nil
	case t.labels != p.Edges.labels:
		return fmt.Errorf("infer: %w: edge costs for %d labels, want %d", marginal.ErrShape, t.labels, p.Edges.labels)
	default:
		return t.fit(p.Graph)
	}
}

func (p *Problem) checkRows(name string, rows []float32) error {
	n, labels, stride := p.Graph.nodes, p.Edges.labels, p.stride()
	missing := int64(n)*int64(stride) - int64(len(rows)) // of the last row's padding
	if stride < labels || stride > maxCount || n > len(rows) || missing < 0 || missing > int64(stride-labels) {
		return fmt.Errorf("infer: %w: %d %s for %d nodes of %d labels, %d apart", marginal.ErrShape, len(rows), name, n, labels, stride)
	}
	return nil
}

func (p *Problem) checkLabels(name string, labels []int32, least int32) error {
	if len(labels) != p.Graph.nodes {
		return fmt.Errorf("infer: %w: %d %s labels for %d nodes", marginal.ErrShape, len(labels), name, p.Graph.nodes)
	}
	for i, y := range labels {
		if y < least || int(y) >= p.Edges.labels {
			return fmt.Errorf("infer: %w: node %d has %s label %d of %d", marginal.ErrValue, i, name, y, p.Edges.labels)
		}
	}
	return nil
}

// Score returns the score of a labelling, with its cost. That is -Inf if the
// labelling is forbidden or departs from Fixed.
func (p *Problem) Score(labels []int32) (float64, error) {
	if err := p.check(); err != nil {
		return 0, err
	}
	if err := p.checkLabels("given", labels, 0); err != nil {
		return 0, err
	}
	sum, stride := edgeScore(p.Graph, p.Edges, labels, 0, p.Graph.Edges()), p.stride()
	if p.Cost.Edges != nil {
		sum += edgeScore(p.Graph, p.Cost.Edges, labels, 0, p.Graph.Edges())
	}
	for i, y := range labels {
		v := p.Nodes[i*stride+int(y)]
		if p.Cost.Nodes != nil {
			v += p.Cost.Nodes[i*stride+int(y)]
		}
		if !(v <= maxScore) {
			return 0, badNode(i, int(y), v)
		}
		if departs(p.Cost.Truth, i, y) {
			v++
		}
		if departs(p.Fixed, i, y) {
			v = forbidden
		}
		sum += float64(v)
	}
	return sum, nil
}

// departs reports whether known has a label for node i other than y.
func departs(known []int32, i int, y int32) bool {
	return known != nil && known[i] != Free && known[i] != y
}

func badNode(i, y int, v float32) error {
	return fmt.Errorf("infer: %w: node %d scores label %d as %v", invalid(v), i, y, v)
}

// edgeScore sums over the edges from lo up to hi.
func edgeScore(g Graph, t *Tables, labels []int32, lo, hi int) (sum float64) {
	for e := lo; e < hi; e++ {
		edge := g.Edge(e)
		sum += float64(t.at(t.index(g, e), labels[edge.From], labels[edge.To]))
	}
	return sum
}

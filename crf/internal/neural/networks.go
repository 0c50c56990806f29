// Package neural holds the networks of crf.Neural, and takes graphs forward and back through them.
//
// A clique is a node or an edge. One network maps the features of a node to the scores of its labels,
// and one for each kind of edge maps those of an edge to its table. Cliques are independent until
// inference, so those of a batch of graphs are grouped by network into chunks, which run in parallel.
package neural

import (
	"context"
	"fmt"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/crf/internal/numbering"
	"github.com/marginal/marginal/internal/mlp"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// Graphs is what the networks need of crf.Graphs.
type Graphs interface {
	Count() int
	Kinds() int
	Bounds() []int
	EdgeBounds() []int
	Shape(g int) infer.Graph
	Nodes() marginal.Input
	EdgeFeatures() marginal.Input
}

// Tables has the fields of crf.Tables, so that pointers to them convert.
type Tables struct {
	Labels       int
	Nodes, Edges []float32
	PerEdge      bool
	Distance     infer.Distance // always zero
}

// Networks is the weights of a neural potential.
type Networks struct {
	// Nets[0] scores nodes. If edges have features, nets[1+k] scores those of kind k.
	Nets     []*mlp.Network
	Tables   []float32            // of each kind, if edges have no features
	Features [2]numbering.Columns // of nodes and of edges
}

func (n *Networks) labels() int { return n.Nets[0].Outputs() }

// PerEdge tells whether each edge has its own table.
func (n *Networks) PerEdge() bool { return len(n.Nets) > 1 }

// Parts returns the weights themselves, in the order of the parameters.
func (n *Networks) Parts() [][]float32 {
	var parts [][]float32
	for _, net := range n.Nets {
		parts = append(parts, net.Weights())
	}
	return append(parts, n.Tables)
}

// With returns networks like n whose weights are the start of params.
func (n *Networks) With(params []float32) *Networks {
	c := &Networks{Features: n.Features}
	for _, net := range n.Nets {
		size := len(net.Weights())
		c.Nets, params = append(c.Nets, net.With(params[:size])), params[size:]
	}
	c.Tables = params[:len(n.Tables)]
	return c
}

type scratch struct {
	chunking
	batch    mlp.Batch
	row      numbering.Row
	numbered marginal.Sparse
	sequence []int
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Score overwrites the scores of the given graphs of x. It is safe for concurrent use.
func (n *Networks) Score(ctx context.Context, x Graphs, graphs []int, scores *Tables) error {
	if err := n.check(x, scores); err != nil {
		return fmt.Errorf("crf: %w", err)
	}
	plan := scratches.Get().(*scratch)
	defer scratches.Put(plan)
	plan.reset(x, graphs, len(n.Nets))
	copy(scores.Edges, n.Tables)
	inputs := [2]marginal.Input{x.Nodes(), x.EdgeFeatures()}
	return work.For(ctx, len(plan.chunks), func(i int) error {
		s, p := scratches.Get().(*scratch), &plan.chunks[i]
		defer scratches.Put(s)
		side := min(p.net, 1)
		input, rows := s.number(&n.Features[side], inputs[side], p.rows)
		s.batch.Forward(n.Nets[p.net], input, rows, nil, 0)
		p.write(scores, &s.batch)
		for j, row := range p.rows {
			if simd.FirstNonFinite(s.batch.Output(j)) >= 0 {
				return fmt.Errorf("crf: %w: the scores of %s %d overflow", marginal.ErrNotFinite, []string{"node", "edge"}[side], row)
			}
		}
		return nil
	})
}

func (n *Networks) check(x Graphs, scores *Tables) error {
	switch {
	case scores.Labels != n.labels() || scores.PerEdge != n.PerEdge() ||
		n.PerEdge() && x.Kinds() >= len(n.Nets) || !n.PerEdge() && len(scores.Edges) != len(n.Tables):
		return fmt.Errorf("%w: the networks were trained for other labels or kinds of edge", marginal.ErrShape)
	case x.EdgeBounds()[x.Count()] == 0:
	case n.PerEdge() != (x.EdgeFeatures() != nil):
		return fmt.Errorf("%w: edges must have features if, and only if, they had in training", marginal.ErrShape)
	case n.PerEdge():
		if err := n.Features[1].Check(x.EdgeFeatures()); err != nil {
			return fmt.Errorf("edges: %w", err)
		}
	}
	return n.Features[0].Check(x.Nodes())
}

// number returns the given rows of x as a network reads them.
func (s *scratch) number(c *numbering.Columns, x marginal.Input, rows []int) (marginal.Input, []int) {
	if c.IsIdentity() {
		return x, rows
	}
	out := &s.numbered
	*out = marginal.Sparse{Offsets: append(out.Offsets[:0], 0), Columns: out.Columns[:0], Values: out.Values[:0], Dim: c.Count()}
	s.sequence = s.sequence[:0]
	for i, row := range rows {
		c.Read(&s.row, x, row)
		for j, f := range s.row.Numbers {
			if f >= 0 {
				out.Columns, out.Values = append(out.Columns, f), append(out.Values, s.row.Values[j])
			}
		}
		out.Offsets, s.sequence = append(out.Offsets, len(out.Values)), append(s.sequence, i)
	}
	return *out, s.sequence
}

// Resume takes over the weights of those earlier networks that have the same widths.
func (n *Networks) Resume(earlier *Networks) {
	copy(n.Tables, earlier.Tables)
	for i := range min(len(n.Nets), len(earlier.Nets)) {
		side := min(i, 1)
		n.Nets[i].Resume(earlier.Nets[i], func(f int) int { return int(n.Features[side].Translate(f, &earlier.Features[side])) })
	}
}

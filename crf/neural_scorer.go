package crf

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/mlp"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// networks is the weights of a [Neural] potential, and its [Scorer].
type networks struct {
	// nets[0] scores nodes. If edges have features, nets[1+k] scores those of kind k.
	nets     []*mlp.Network
	tables   []float32  // of each kind, if edges have no features
	features [2]columns // of nodes and of edges
}

func (n *networks) labels() int { return n.nets[0].Outputs() }

// PerEdge implements [Scorer].
func (n *networks) PerEdge() bool { return len(n.nets) > 1 }

// parts returns the weights themselves, in the order of the parameters.
func (n *networks) parts() [][]float32 {
	var parts [][]float32
	for _, net := range n.nets {
		parts = append(parts, net.Weights())
	}
	return append(parts, n.tables)
}

// with returns networks like n whose weights are the start of params.
func (n *networks) with(params []float32) *networks {
	c := &networks{features: n.features}
	for _, net := range n.nets {
		size := len(net.Weights())
		c.nets, params = append(c.nets, net.With(params[:size])), params[size:]
	}
	c.tables = params[:len(n.tables)]
	return c
}

// A piece is some cliques that one network scores together.
type piece struct {
	net    int
	rows   []int // in the features of the nodes or of the edges
	places []int // in the Tables
}

// entries returns the part of t that belongs to clique i of the piece.
func (p *piece) entries(t *Tables, i int) []float32 {
	if p.net == 0 {
		return t.Nodes[p.places[i]*t.Labels:][:t.Labels]
	}
	return t.Edges[p.places[i]*t.Labels*t.Labels:][:t.Labels*t.Labels]
}

// A division cuts the cliques of some graphs into pieces that stay in the cache.
type division struct {
	pieces []piece
	open   []int // for each network, 1 more than the index of its last piece
}

func (d *division) reset(x Graphs, graphs []int, nets int) {
	const pieceRows = 192
	d.pieces, d.open = d.pieces[:0], array.Resize(d.open, nets)
	clear(d.open)
	var places [2]int // the nodes and the edges so far
	add := func(net, row int) {
		if d.open[net] == 0 || len(d.pieces[d.open[net]-1].rows) == pieceRows {
			d.open[net] = len(d.pieces) + 1
			d.pieces = slices.Grow(d.pieces, 1)[:d.open[net]]
			p := &d.pieces[d.open[net]-1]
			*p = piece{net, p.rows[:0], p.places[:0]}
		}
		p := &d.pieces[d.open[net]-1]
		p.rows, p.places = append(p.rows, row), append(p.places, places[min(net, 1)])
		places[min(net, 1)]++
	}
	for _, g := range graphs {
		eachClique(x, g, nets > 1, add)
	}
}

// eachClique calls do with the network and the row of each node of graph g, and then, if
// asked, of each edge.
func eachClique(x Graphs, g int, edges bool, do func(net, row int)) {
	for row := x.bounds[g]; row < x.bounds[g+1]; row++ {
		do(0, row)
	}
	for i := 0; edges && i < len(x.edges[g]); i++ {
		do(1+x.edges[g][i].Kind, x.edgeBounds[g]+i)
	}
}

// write copies the outputs of a batch of the piece's rows into scores.
func (p *piece) write(scores *Tables, b *mlp.Batch) {
	for i := range p.rows {
		copy(p.entries(scores, i), b.Output(i))
	}
}

type neuralScratch struct {
	division
	batch    mlp.Batch
	row      sparseRow
	numbered marginal.Sparse
	sequence []int
}

var neuralScratches = sync.Pool{New: func() any { return new(neuralScratch) }}

// Score implements [Scorer].
func (n *networks) Score(ctx context.Context, x Graphs, graphs []int, scores *Tables) error {
	if err := n.check(x, scores); err != nil {
		return fmt.Errorf("crf: %w", err)
	}
	plan := neuralScratches.Get().(*neuralScratch)
	defer neuralScratches.Put(plan)
	plan.reset(x, graphs, len(n.nets))
	copy(scores.Edges, n.tables)
	inputs := [2]marginal.Input{x.Nodes(), x.edgeFeatures}
	return work.For(ctx, len(plan.pieces), func(i int) error {
		s, p := neuralScratches.Get().(*neuralScratch), &plan.pieces[i]
		defer neuralScratches.Put(s)
		side := min(p.net, 1)
		input, rows := s.number(&n.features[side], inputs[side], p.rows)
		s.batch.Forward(n.nets[p.net], input, rows, nil, 0)
		p.write(scores, &s.batch)
		for j, row := range p.rows {
			if simd.FirstNonFinite(s.batch.Output(j)) >= 0 {
				return fmt.Errorf("crf: %w: the scores of %s %d overflow", marginal.ErrNotFinite, []string{"node", "edge"}[side], row)
			}
		}
		return nil
	})
}

func (n *networks) check(x Graphs, scores *Tables) error {
	switch {
	case scores.Labels != n.labels() || scores.PerEdge != n.PerEdge() ||
		n.PerEdge() && x.Kinds() >= len(n.nets) || !n.PerEdge() && len(scores.Edges) != len(n.tables):
		return fmt.Errorf("%w: the networks were trained for other labels or kinds of edge", marginal.ErrShape)
	case x.EdgeBounds()[x.Count()] == 0:
	case n.PerEdge() != (x.edgeFeatures != nil):
		return fmt.Errorf("%w: edges must have features if, and only if, they had in training", marginal.ErrShape)
	case n.PerEdge():
		if err := n.features[1].check(x.edgeFeatures); err != nil {
			return fmt.Errorf("edges: %w", err)
		}
	}
	return n.features[0].check(x.Nodes())
}

// number returns the given rows of x as a network reads them.
func (s *neuralScratch) number(c *columns, x marginal.Input, rows []int) (marginal.Input, []int) {
	if !c.named && c.kept == nil {
		return x, rows
	}
	out := &s.numbered
	*out = marginal.Sparse{Offsets: append(out.Offsets[:0], 0), Columns: out.Columns[:0], Values: out.Values[:0], Dim: c.count()}
	s.sequence = s.sequence[:0]
	for i, row := range rows {
		c.read(&s.row, x, row)
		for j, f := range s.row.numbers {
			if f >= 0 {
				out.Columns, out.Values = append(out.Columns, f), append(out.Values, s.row.values[j])
			}
		}
		out.Offsets, s.sequence = append(out.Offsets, len(out.Values)), append(s.sequence, i)
	}
	return *out, s.sequence
}

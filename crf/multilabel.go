package crf

import (
	"context"
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/internal/array"
)

// MaxTags is the limit on the tags of multi-label data, whose pairs all have weights.
const MaxTags = 1 << 10

// A tagGraph has a node for each tag, with labels absent and present, and an edge
// of its own kind for each pair (Ghamrawi and McCallum, 2005). Only presence scores.
type tagGraph struct {
	shape infer.Graph
	edges []Edge
}

func newTagGraph(tags int) (*tagGraph, error) {
	if tags > MaxTags {
		return nil, fmt.Errorf("crf: %w: %d tags, and the limit is %d", marginal.ErrTooLarge, tags, MaxTags)
	}
	var edges []Edge
	for a := range tags {
		for b := a + 1; b < tags; b++ {
			edges = append(edges, Edge{a, b, len(edges)})
		}
	}
	x, err := build(marginal.Dense{}, []int{tags}, [][]Edge{edges})
	if err != nil {
		return nil, err
	}
	return &tagGraph{x.shapes[0], edges}, nil
}

// over returns the rows of x as graphs of one node, which a potential sees, and as
// graphs over the tags.
func (t *tagGraph) over(x Graphs) (rows, tags Graphs, err error) {
	if x.EdgeBounds()[x.Count()] > 0 {
		return rows, tags, fmt.Errorf("crf: %w: tags on graphs that have edges; pass their Nodes", marginal.ErrUnsupported)
	}
	return repeatGraph(x.Nodes(), x.Len(), infer.Chain(1), nil), repeatGraph(nil, x.Len(), t.shape, t.edges), nil
}

// presence returns tables with a score for each tag of each node in t. They are the
// second half of t.Nodes, which spread then expands.
func presence(t *Tables, tags int) Tables {
	return Tables{Labels: tags, Nodes: t.Nodes[len(t.Nodes)/2:]}
}

func spread(t *Tables, pairs []float32) {
	for i, v := range t.Nodes[len(t.Nodes)/2:] {
		t.Nodes[2*i], t.Nodes[2*i+1] = 0, v
	}
	clear(t.Edges)
	for k, v := range pairs {
		t.Edges[4*k+3] = v
	}
}

// collect is the transpose of spread for the nodes.
func collect(dst, d *Tables, tags int) *Tables {
	*dst = Tables{Labels: tags, Nodes: array.Resize(dst.Nodes, len(d.Nodes)/2)}
	for i := range dst.Nodes {
		dst.Nodes[i] = d.Nodes[2*i+1]
	}
	return dst
}

// A tagFunction appends the weights of pairs of tags to a function that scores tags.
type tagFunction struct {
	base        Function
	tags, pairs int
	earlier     []float32
	d           Tables // of SquaredNorm
}

// baseOf returns the function that the potential made, which tells its abilities.
func baseOf(f Function) Function {
	if t, ok := f.(*tagFunction); ok {
		return t.base
	}
	return f
}

func (f *tagFunction) split(v []float32) (base, pairs []float32) {
	if v == nil {
		return nil, nil
	}
	return v[:len(v)-f.pairs], v[len(v)-f.pairs:]
}

func (f *tagFunction) Start() []float32 {
	pairs := make([]float32, f.pairs)
	copy(pairs, f.earlier)
	return append(f.base.Start(), pairs...)
}

func (f *tagFunction) PerEdge() bool { return false }

func (f *tagFunction) NewPass() Pass { return &tagPass{tagFunction: f, pass: f.base.NewPass()} }

func (f *tagFunction) Finish(ctx context.Context, params []float32) (Scorer, error) {
	params, pairs := f.split(params)
	base, err := f.base.Finish(ctx, params)
	return &tagScorer{base, f.tags, pairs}, err
}

func (f *tagFunction) SquaredNorm(graph int, d *Tables) (sum float64) {
	if base, ok := f.base.(LinearFunction); ok {
		sum = base.SquaredNorm(graph, collect(&f.d, d, f.tags))
	}
	for k := range f.pairs {
		sum += float64(d.Edges[4*k+3]) * float64(d.Edges[4*k+3])
	}
	return sum
}

type tagPass struct {
	*tagFunction
	pass   Pass
	tables Tables
	d      Tables
}

func (p *tagPass) Forward(ctx context.Context, params []float32, graphs []int, scores *Tables) error {
	params, pairs := p.split(params)
	p.tables = presence(scores, p.tags)
	err := p.pass.Forward(ctx, params, graphs, &p.tables)
	spread(scores, pairs)
	return err
}

func (p *tagPass) Backward(ctx context.Context, grad, params []float32, graphs []int, d *Tables) error {
	grad, pairs := p.split(grad)
	params, _ = p.split(params)
	for k := range pairs {
		pairs[k] += d.Edges[4*k+3]
	}
	return p.pass.Backward(ctx, grad, params, graphs, collect(&p.d, d, p.tags))
}

type tagScorer struct {
	base  Scorer
	tags  int
	pairs []float32
}

func (s *tagScorer) PerEdge() bool { return false }

// Score takes x as graphs of one node, and scores for the graphs over the tags.
func (s *tagScorer) Score(ctx context.Context, x Graphs, graphs []int, scores *Tables) error {
	own := presence(scores, s.tags)
	err := s.base.Score(ctx, x, graphs, &own)
	spread(scores, s.pairs)
	return err
}

package neural

import (
	"context"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/mlp"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A Pass takes graphs through the networks, and keeps what each layer saw.
type Pass struct {
	x      Graphs
	inputs [2]marginal.Input // the numbered features of nodes and of edges
	nets   *Networks
	chunking
	batches []mlp.Batch // of each chunk
}

// Forward sets scores. Dropouts is nil, or has one for each network.
func (p *Pass) Forward(ctx context.Context, graphs []int, scores *Tables, dropouts []*mlp.Dropout, key uint64) error {
	p.reset(p.x, graphs, len(p.nets.Nets))
	p.batches = array.Resize(p.batches, len(p.chunks))
	copy(scores.Edges, p.nets.Tables)
	return work.For(ctx, len(p.chunks), func(i int) error {
		c := &p.chunks[i]
		var dropout *mlp.Dropout
		if dropouts != nil {
			dropout = dropouts[c.net]
		}
		p.batches[i].Forward(p.nets.Nets[c.net], p.inputs[min(c.net, 1)], c.rows, dropout, key)
		c.write(scores, &p.batches[i])
		return nil
	})
}

// Backward propagates scale·d through the layers.
func (p *Pass) Backward(ctx context.Context, d *Tables, scale float32) error {
	return work.For(ctx, len(p.chunks), func(i int) error {
		for j := range p.chunks[i].rows {
			out := p.batches[i].Output(j)
			clear(out)
			simd.Axpy(scale, p.chunks[i].entries(d, j), out)
		}
		p.batches[i].Backward()
		return nil
	})
}

// NewPass returns a pass over the graphs x, given their numbered features.
func (n *Networks) NewPass(x Graphs, inputs [2]marginal.Input) *Pass {
	return &Pass{x: x, inputs: inputs, nets: n}
}

// A Gradient sums the gradient of the networks' weights over passes.
type Gradient struct {
	nets    []*mlp.Gradient
	Offsets []int // of each network in the parameters
	batches [][]*mlp.Batch
	parts   [][2]int // a network and one of its parts
}

// NewGradient returns the memory for the gradient of n.
func NewGradient(n *Networks) *Gradient {
	g := &Gradient{Offsets: []int{0}, batches: make([][]*mlp.Batch, len(n.Nets))}
	for i, net := range n.Nets {
		g.nets, g.Offsets = append(g.nets, mlp.NewGradient(net)), append(g.Offsets, g.Offsets[i]+len(net.Weights()))
	}
	return g
}

// Sum calls move, from several goroutines, with ranges of the parameters and their gradient.
func (g *Gradient) Sum(ctx context.Context, passes []*Pass, move func(offset int, weights, gradient []float32)) error {
	for _, p := range passes {
		for i, c := range p.chunks {
			g.batches[c.net] = append(g.batches[c.net], &p.batches[i])
		}
	}
	g.parts = g.parts[:0]
	for i, net := range g.nets {
		for part := range net.Reset(g.batches[i]) {
			g.parts = append(g.parts, [2]int{i, part})
		}
		g.batches[i] = g.batches[i][:0]
	}
	return work.For(ctx, len(g.parts), func(i int) error {
		net := g.parts[i][0]
		g.nets[net].Part(g.parts[i][1], func(offset int, weights, gradient []float32) { move(g.Offsets[net]+offset, weights, gradient) })
		return nil
	})
}

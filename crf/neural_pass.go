package crf

import (
	"context"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/mlp"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A neuralPass takes graphs through the networks, and keeps what each layer saw.
type neuralPass struct {
	f    *neuralFunction
	nets *networks
	division
	batches []mlp.Batch // of each piece
}

// forward sets scores. Dropouts is nil, or has one for each network.
func (p *neuralPass) forward(ctx context.Context, graphs []int, scores *Tables, dropouts []*mlp.Dropout, key uint64) error {
	p.reset(p.f.problem.X, graphs, len(p.nets.nets))
	p.batches = array.Resize(p.batches, len(p.pieces))
	copy(scores.Edges, p.nets.tables)
	return work.For(ctx, len(p.pieces), func(i int) error {
		piece := &p.pieces[i]
		var dropout *mlp.Dropout
		if dropouts != nil {
			dropout = dropouts[piece.net]
		}
		p.batches[i].Forward(p.nets.nets[piece.net], p.f.inputs[min(piece.net, 1)], piece.rows, dropout, key)
		piece.write(scores, &p.batches[i])
		return nil
	})
}

// backward propagates scale·d through the layers.
func (p *neuralPass) backward(ctx context.Context, d *Tables, scale float32) error {
	return work.For(ctx, len(p.pieces), func(i int) error {
		for j := range p.pieces[i].rows {
			out := p.batches[i].Output(j)
			clear(out)
			simd.Axpy(scale, p.pieces[i].entries(d, j), out)
		}
		p.batches[i].Backward()
		return nil
	})
}

// Forward implements [Pass], without dropout.
func (p *neuralPass) Forward(ctx context.Context, params []float32, graphs []int, scores *Tables) error {
	p.nets = p.f.initial.with(params)
	return p.forward(ctx, graphs, scores, nil, 0)
}

// Backward implements [Pass].
func (p *neuralPass) Backward(ctx context.Context, grad, _ []float32, _ []int, d *Tables) error {
	if err := p.backward(ctx, d, 1); err != nil {
		return err
	}
	simd.Axpy(1, d.Edges[:len(p.nets.tables)], grad[len(grad)-len(p.nets.tables):])
	return newNeuralGradient(p.nets).sum(ctx, []*neuralPass{p}, func(offset int, _, gradient []float32) {
		simd.Axpy(1, gradient, grad[offset:][:len(gradient)])
	})
}

// A neuralGradient sums the gradient of the networks' weights over passes.
type neuralGradient struct {
	nets    []*mlp.Gradient
	offsets []int // of each network in the parameters
	batches [][]*mlp.Batch
	parts   [][2]int // a network and one of its parts
}

func newNeuralGradient(n *networks) *neuralGradient {
	g := &neuralGradient{offsets: []int{0}, batches: make([][]*mlp.Batch, len(n.nets))}
	for i, net := range n.nets {
		g.nets, g.offsets = append(g.nets, mlp.NewGradient(net)), append(g.offsets, g.offsets[i]+len(net.Weights()))
	}
	return g
}

// sum calls move, from several goroutines, with stretches of the parameters and their gradient.
func (g *neuralGradient) sum(ctx context.Context, passes []*neuralPass, move func(offset int, weights, gradient []float32)) error {
	for _, p := range passes {
		for i, piece := range p.pieces {
			g.batches[piece.net] = append(g.batches[piece.net], &p.batches[i])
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
		g.nets[net].Part(g.parts[i][1], func(offset int, weights, gradient []float32) { move(g.offsets[net]+offset, weights, gradient) })
		return nil
	})
}

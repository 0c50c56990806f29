package crf

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/internal/neural"
	"github.com/marginal/marginal/crf/internal/numbering"
	"github.com/marginal/marginal/internal/mlp"
	"github.com/marginal/marginal/internal/simd"
)

// Neural is the [Potential] that scores cliques by small networks of rectified linear units
// (Do and Artières, 2010). All nodes share one network. If edges have features, those of each
// kind share another; if not, they share a table. Features need no scaling.
//
// Each step of training takes a few graphs forward through the networks, runs inference, and
// propagates the gradient of the loss back, to be followed by Adam. Training lasts a set number
// of epochs, so it has no tolerance and never reports [marginal.ErrNotConverged]. The learner's
// Seed picks the first weights, the order of the graphs and the dropout. Its L2 acts as weight
// decay, and L1 is not supported. It works under [LogLoss] and [Hinge]. Where it ends depends on where
// it begins, so [LogLoss.TrainFrom] does as Train does; to go on from a model, set Start.
//
// A step holds about 12 bytes for each unit and clique of its graphs. Networks of more than
// 2²⁸ weights in all are [marginal.ErrTooLarge].
type Neural struct {
	// Hidden is the width of each hidden layer of the nodes' network. Nil means two layers
	// of 32 to 256 units, growing with the data, the first narrower over very many features.
	// An empty slice means none.
	Hidden []int
	// EdgeHidden is the same for the edges' networks. Nil means one layer of up to 64 units.
	EdgeHidden []int

	// Dropout is the share of hidden units that a step silences, and InputDropout that of
	// the features of nodes. Zero means 0.1, and a negative value means none.
	Dropout, InputDropout float64

	// Epochs is the number of passes over the graphs. Zero means 8, or more if that makes under
	// 1,000 steps, or 250 of over 1,024 nodes.
	Epochs int
	// Batch is the mean number of nodes in a step, which takes at least one whole graph.
	// Zero means 32 to 256, growing with the data.
	Batch int
	// Rate is the peak size of a weight's step, at most 1. Zero means 0.005.
	Rate float64

	// Start, if not nil, is a neural model with the same labels and kinds of edge, whose
	// networks training goes on from. Widths that are not set are its own, and a network
	// of other widths starts afresh.
	Start *Model
}

// start returns the model that the training of m begins with, if any.
func (n Neural) start(m *Model) (*Model, error) {
	if n.Start == nil {
		return nil, nil
	}
	scorer := n.Start.scorer
	if tags, ok := scorer.(*tagScorer); ok {
		scorer = tags.base
	}
	if _, ok := scorer.(neuralScorer); !ok || !n.Start.sameShape(m) {
		return nil, fmt.Errorf("crf: %w: Start is not a neural model with these labels and kinds of edge", marginal.ErrSetting)
	}
	return n.Start, nil
}

func (n Neural) check() error {
	switch {
	case n.Epochs < 0 || n.Epochs > math.MaxInt32 || n.Batch < 0:
		return fmt.Errorf("crf: %w: Epochs is %d and Batch is %d", marginal.ErrSetting, n.Epochs, n.Batch)
	case !(n.Rate >= 0 && n.Rate <= 1):
		return fmt.Errorf("crf: %w: Rate is %g, want 0 to 1", marginal.ErrSetting, n.Rate)
	case !(n.Dropout < 1 && n.InputDropout < 1):
		return fmt.Errorf("crf: %w: Dropout is %g and InputDropout is %g, want under 1", marginal.ErrSetting, n.Dropout, n.InputDropout)
	case slices.ContainsFunc(slices.Concat(n.Hidden, n.EdgeHidden), func(width int) bool { return width < 1 }):
		return fmt.Errorf("crf: %w: Hidden is %v and EdgeHidden is %v, want positive widths", marginal.ErrSetting, n.Hidden, n.EdgeHidden)
	}
	return nil
}

// withDefaults fills in the settings, except for Epochs.
func (n Neural) withDefaults(nodes, nodeFeatures, edgeFeatures int) Neural {
	first := func(width, features int) int {
		for width > 16 && features > 1<<25/width {
			width /= 2
		}
		return width
	}
	size := 32
	for size < 256 && size*size < 4*nodes {
		size *= 2
	}
	if n.Hidden == nil {
		n.Hidden = []int{first(size, nodeFeatures), size}
	}
	if n.EdgeHidden == nil {
		n.EdgeHidden = []int{first(64, edgeFeatures)}
	}
	n.Dropout, n.InputDropout = max(cmp.Or(n.Dropout, 0.1), 0), max(cmp.Or(n.InputDropout, 0.1), 0)
	n.Batch, n.Rate = cmp.Or(n.Batch, min(max(nodes/128, 32), 256)), cmp.Or(n.Rate, 0.005)
	return n
}

// Prepare implements [Potential].
func (n Neural) Prepare(ctx context.Context, p *Problem) (Function, error) {
	if err := n.check(); err != nil {
		return nil, err
	}
	start, _ := p.Earlier.(neuralScorer)
	earlier := start.Networks
	if earlier != nil {
		n = n.like(earlier)
	}
	f := &neuralFunction{problem: p}
	inputs, tables := []marginal.Input{p.X.Nodes()}, p.Kinds
	if p.X.edgeFeatures != nil && p.Kinds > 0 {
		inputs, tables = append(inputs, p.X.edgeFeatures), 0
	}
	for side, x := range inputs {
		var err error
		if f.initial.Features[side], f.inputs[side], err = numbering.Fit(ctx, x); err != nil {
			return nil, err
		}
	}
	f.Neural = n.withDefaults(p.X.Len(), f.initial.Features[0].Count(), p.Kinds*f.initial.Features[1].Count())
	if tables > mlp.MaxWeights/p.Labels/p.Labels {
		return nil, errTooManyWeights
	}
	f.initial.Tables = make([]float32, tables*p.Labels*p.Labels)
	room := mlp.MaxWeights - len(f.initial.Tables)
	for i, c := range p.cliques(len(inputs) > 1) {
		widths := append(slices.Clip(f.Hidden), p.Labels)
		if i > 0 {
			widths = append(slices.Clip(f.EdgeHidden), p.Labels*p.Labels)
		}
		scaling, err := mlp.Measure(ctx, f.inputs[min(i, 1)], c.rows, c.weights)
		if err != nil {
			return nil, err
		}
		net, err := mlp.New(ctx, scaling, widths, p.Seed, uint64(i))
		if err != nil {
			return nil, fmt.Errorf("crf: %w", err)
		}
		if i > 0 && len(net.Weights()) > room/p.Kinds {
			return nil, errTooManyWeights
		}
		if f.initial.Nets = append(f.initial.Nets, net); i == 0 {
			room -= len(net.Weights())
		}
	}
	if earlier != nil {
		f.initial.Resume(earlier)
	}
	return f, nil
}

// like fills in the widths that are not set with those of earlier networks.
func (n Neural) like(earlier *neural.Networks) Neural {
	for i, hidden := range []*[]int{&n.Hidden, &n.EdgeHidden} {
		if *hidden == nil && i < len(earlier.Nets) {
			widths := earlier.Nets[i].Widths()
			*hidden = widths[:len(widths)-1]
		}
	}
	return n
}

var errTooManyWeights = fmt.Errorf("crf: %w: the labels and kinds of edge need over %d weights", marginal.ErrTooLarge, mlp.MaxWeights)

// cliques is the rows of features that one network is trained on.
type cliques struct {
	rows    []int
	weights []float64
}

// cliques returns the nodes, followed if asked by the edges of each kind.
func (p *Problem) cliques(edges bool) []cliques {
	all := make([]cliques, 1)
	if edges {
		all = make([]cliques, 1+p.Kinds)
	}
	for g, weight := range p.Weights {
		neural.EachClique(&p.X, g, edges, func(net, row int) {
			all[net] = cliques{append(all[net].rows, row), append(all[net].weights, weight)}
		})
	}
	return all
}

// A neuralFunction is an [Optimizer].
type neuralFunction struct {
	Neural
	problem *Problem
	inputs  [2]marginal.Input // the numbered features of nodes and of edges
	initial neural.Networks
}

func (f *neuralFunction) Start() []float32 { return slices.Concat(f.initial.Parts()...) }

func (f *neuralFunction) PerEdge() bool { return f.initial.PerEdge() }

// activationBytes returns what a step holds for each node, and for each edge.
func (f *neuralFunction) activationBytes() (node, edge float64) {
	var bytes [2]float64
	for i, net := range f.initial.Nets[:min(len(f.initial.Nets), 2)] {
		for _, width := range net.Widths() {
			bytes[i] += 12 * float64(width)
		}
	}
	return bytes[0], bytes[1]
}

func (f *neuralFunction) NewPass() Pass { return &neuralPass{f: f} }

func (f *neuralFunction) Finish(_ context.Context, params []float32) (Scorer, error) {
	return neuralScorer{f.initial.With(params)}, nil
}

// A neuralPass is the [Pass] that callers other than Adam get. It has no dropout.
type neuralPass struct {
	f    *neuralFunction
	nets *neural.Networks
	pass *neural.Pass
}

func (p *neuralPass) Forward(ctx context.Context, params []float32, graphs []int, scores *Tables) error {
	p.nets = p.f.initial.With(params)
	p.pass = p.nets.NewPass(&p.f.problem.X, p.f.inputs)
	return p.pass.Forward(ctx, graphs, (*neural.Tables)(scores), nil, 0)
}

func (p *neuralPass) Backward(ctx context.Context, grad, _ []float32, _ []int, d *Tables) error {
	if err := p.pass.Backward(ctx, (*neural.Tables)(d), 1); err != nil {
		return err
	}
	simd.Axpy(1, d.Edges[:len(p.nets.Tables)], grad[len(grad)-len(p.nets.Tables):])
	return neural.NewGradient(p.nets).Sum(ctx, []*neural.Pass{p.pass}, func(offset int, _, gradient []float32) {
		simd.Axpy(1, gradient, grad[offset:][:len(gradient)])
	})
}

// A neuralScorer is the [Scorer] of a [Neural] potential.
type neuralScorer struct{ *neural.Networks }

func (s neuralScorer) Score(ctx context.Context, x Graphs, graphs []int, scores *Tables) error {
	return s.Networks.Score(ctx, x, graphs, (*neural.Tables)(scores))
}

func (neuralScorer) StoredType() string { return storedPrefix + "Neural" }

func decodeNeuralScorer(d *marginal.Decoder) (neuralScorer, error) {
	n, err := neural.Decode(d)
	return neuralScorer{n}, err
}

package crf

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/crf/internal/linear"
	"github.com/marginal/marginal/internal/work"
)

// Linear scores a label at a node by the dot product of the node's features with
// the label's weights, plus a bias. It scores a pair of labels on an edge in the same
// way, with separate weights for each kind of edge. Names that training did not see
// are ignored, and values of either sign count.
//
// Features need no scaling. Under [Hinge] and [Perceptron], a feature whose values, zeros
// aside, have a root mean square above 4 is trained and penalised as if that were 1; if it
// is never zero and there is a bias, as if it had been centred first. The model takes
// features as they are given.
type Linear struct {
	Pairs Pairs
	// NoBias leaves out the bias of the nodes, which is penalised as a weight is.
	NoBias bool
	// Distance, unless zero, gives the edges structure: the dot product and the bias of an edge
	// make one weight w, and the labels a and b score −w·Distance.Between(a, b). An edge then takes one
	// number in place of a table, and time linear in the labels. Labels count as their places in
	// [marginal.Classes.Labels], so for a truncated form list every level there, in order.
	Distance infer.Distance
}

// Pairs says which pairs of a feature and a label have a weight.
type Pairs int

const (
	// AutoPairs is AllPairs up to 2²⁰ weights, and SeenPairs beyond. It decides for
	// nodes and edges apart.
	AutoPairs Pairs = iota
	// AllPairs gives every feature a weight for every label, as multi-label data
	// always does.
	AllPairs
	// SeenPairs gives weights only to the pairs that occur in training, as CRFsuite
	// does. The same holds for pairs of labels. It suits many rare features.
	SeenPairs
)

func (p Pairs) all(features, width int) bool {
	return p == AllPairs || p == AutoPairs && product(features, width) <= 1<<20
}

// Prepare implements [Potential].
func (l Linear) Prepare(ctx context.Context, p *Problem) (Function, error) {
	if l.Pairs < AutoPairs || l.Pairs > SeenPairs {
		return nil, fmt.Errorf("crf: %w: Pairs is %d", marginal.ErrSetting, l.Pairs)
	}
	if l.Distance != (infer.Distance{}) {
		if err := l.Distance.Validate(); err != nil {
			return nil, fmt.Errorf("crf: %w", err)
		}
		if p.Kinds == 0 {
			return nil, fmt.Errorf("crf: %w: a Distance between tags; it needs Classes", marginal.ErrUnsupported)
		}
	}
	if p.Kinds == 0 {
		l.Pairs = AllPairs
	}
	f := &linearFunction{problem: p, perEdge: p.X.edgeFeatures != nil && p.Kinds > 0, distance: l.Distance}
	nodes := linear.Examples{
		X: p.X.Nodes(), Width: p.Labels, Kinds: 1, Output: convertLabels[int32](p.Y),
		Constant: !l.NoBias, AllPairs: l.Pairs.all, Standardise: p.standardise,
	}
	var err error
	if f.edges, err = linear.NewTraining(ctx, l.edgeExamples(p)); err != nil {
		return nil, err
	}
	if !f.perEdge {
		f.edges.ShareByKind()
	}
	// The nodes come last, so that what the edges left behind is collected with their garbage.
	if f.nodes, err = linear.NewTraining(ctx, nodes); err != nil {
		return nil, err
	}
	return f, nil
}

func (l Linear) edgeExamples(p *Problem) linear.Examples {
	pairs, smooth := l.Pairs, l.Distance.Form != 0
	if smooth {
		pairs = AllPairs
	}
	if p.Kinds == 0 {
		return linear.Examples{X: marginal.Sparse{}, Width: 1, AllPairs: pairs.all}
	}
	n := p.X.edgeBounds[p.X.Count()]
	x := linear.Examples{
		X: p.X.edgeFeatures, Width: tableSize(p.Labels, l.Distance), Kinds: p.Kinds,
		Kind: make([]int32, 0, n), Output: make([]int32, 0, n), Constant: true, AllPairs: pairs.all, Standardise: p.standardise,
	}
	for g, edges := range p.X.edges {
		y := p.Y[p.X.bounds[g]:]
		for _, e := range edges {
			pair := y[e.From]*p.Labels + y[e.To]
			if y[e.From] < 0 || y[e.To] < 0 || smooth {
				pair = -1
			}
			x.Kind, x.Output = append(x.Kind, int32(e.Kind)), append(x.Output, int32(pair))
		}
	}
	if x.X == nil {
		x.X = marginal.Sparse{Offsets: make([]int, n+1)}
	}
	return x
}

// A linearFunction has the weights of the nodes and then those of the edges.
type linearFunction struct {
	problem      *Problem
	nodes, edges *linear.Training
	perEdge      bool
	distance     infer.Distance

	normPass *linearPass // of SquaredNorm
	zeros    []float32
}

func (f *linearFunction) PerEdge() bool { return f.perEdge }

func (f *linearFunction) Distance() infer.Distance { return f.distance }

func (f *linearFunction) NewPass() Pass { return &linearPass{linearFunction: f} }

func (f *linearFunction) split(v []float32) (nodes, edges []float32) {
	return v[:f.nodes.Size()], v[f.nodes.Size():]
}

func (f *linearFunction) Start() []float32 {
	params := make([]float32, f.nodes.Size()+f.edges.Size())
	if from, ok := f.problem.Earlier.(*linearScorer); ok {
		nodes, edges := f.split(params)
		f.nodes.Resume(nodes, &from.nodes)
		if from.distance == f.distance {
			f.edges.Resume(edges, &from.edges)
		}
	}
	return params
}

func (f *linearFunction) Finish(_ context.Context, params []float32) (Scorer, error) {
	nodes, edges := f.split(params)
	nodeLayer, nodeErr := f.nodes.Finish(nodes)
	edgeLayer, edgeErr := f.edges.Finish(edges)
	if err := errors.Join(nodeErr, edgeErr); err != nil {
		return nil, err
	}
	s := newLinearScorer(nodeLayer, edgeLayer, f.perEdge)
	s.distance = f.distance
	return s, nil
}

// restrict zeroes the weights of unseen pairs. Batch gradients leave that to the
// end, which is far cheaper than masking each node's share.
func (f *linearFunction) restrict(v []float32) {
	nodes, edges := f.split(v)
	f.nodes.Restrict(nodes)
	f.edges.Restrict(edges)
}

// centre makes each whole row of a gradient sum to zero, as it does but for rounding: adding
// the same to every label's score changes no probability.
func (f *linearFunction) centre(grad []float32) {
	nodes, edges := f.split(grad)
	if f.nodes.Centre(nodes); f.distance.Form == 0 {
		f.edges.Centre(edges)
	}
}

func (f *linearFunction) SquaredNorm(graph int, d *Tables) (sum float64) {
	if f.normPass == nil {
		f.normPass, f.zeros = &linearPass{linearFunction: f}, make([]float32, f.nodes.Size()+f.edges.Size())
	}
	for s := range f.normPass.spans(f.zeros, []int{graph}, d) {
		sum += s.SquaredNorm(s.weights, s.scores, s.first, s.scratch)
	}
	return sum
}

type linearPass struct {
	*linearFunction
	scratch [2]linear.Scratch
}

// A span is consecutive rows of one layer, with their part of some tables.
type span struct {
	*linear.Training
	first           int
	weights, scores []float32
	scratch         *linear.Scratch
}

func (p *linearPass) spans(params []float32, graphs []int, t *Tables) iter.Seq[span] {
	return func(yield func(span) bool) {
		x := &p.problem.X
		nodes, edges := p.split(params)
		left := *t
		for lo, hi := range consecutive(graphs) {
			n, m := (x.bounds[hi]-x.bounds[lo])*p.nodes.Width, (x.edgeBounds[hi]-x.edgeBounds[lo])*p.edges.Width
			if !yield(span{p.nodes, x.bounds[lo], nodes, left.Nodes[:n], &p.scratch[0]}) {
				return
			}
			if left.Nodes = left.Nodes[n:]; p.perEdge {
				if !yield(span{p.edges, x.edgeBounds[lo], edges, left.Edges[:m], &p.scratch[1]}) {
					return
				}
				left.Edges = left.Edges[m:]
			}
		}
		if !p.perEdge {
			yield(span{p.edges, 0, edges, t.Edges, &p.scratch[1]})
		}
	}
}

func (p *linearPass) Forward(ctx context.Context, params []float32, graphs []int, scores *Tables) error {
	p.scratch[0].Invalidate()
	for s := range p.spans(params, graphs, scores) {
		if err := inRowChunks(ctx, len(s.scores)/s.Width, s.Width, func(lo, hi int) {
			s.Forward(s.scores[lo*s.Width:hi*s.Width], s.weights, s.first+lo, s.scratch)
		}); err != nil {
			return err
		}
	}
	return nil
}

func (p *linearPass) Backward(ctx context.Context, grad, params []float32, graphs []int, d *Tables) error {
	for s := range p.spans(grad, graphs, d) {
		if err := inRowChunks(ctx, len(s.scores)/s.Width, s.Width, func(lo, hi int) {
			s.Backward(s.weights, s.scores[lo*s.Width:hi*s.Width], s.first+lo, params == nil, s.scratch)
		}); err != nil {
			return err
		}
	}
	return nil
}

// inRowChunks is work.Chunks for the rows of a layer.
func inRowChunks(ctx context.Context, n, width int, do func(lo, hi int)) error {
	const features = 32 // stands for the work of a row beside its scores
	return work.Chunks(ctx, n, width+features, func(lo, hi int) error {
		do(lo, hi)
		return nil
	})
}

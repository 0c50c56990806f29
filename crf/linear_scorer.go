package crf

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
)

type trainedLayer struct {
	layer
	weights []float32
}

type linearScorer struct {
	nodes, edges trainedLayer
	perEdge      bool

	matrix  bool // the nodes take dense products
	scratch sync.Pool
}

type scorerScratch struct {
	layerScratch
	encoding
	row sparseRow
}

func newLinearScorer(nodes, edges trainedLayer, perEdge bool) *linearScorer {
	s := &linearScorer{nodes: nodes, edges: edges, perEdge: perEdge, matrix: nodes.isMatrix()}
	s.scratch.New = func() any { return new(scorerScratch) }
	return s
}

func (s *linearScorer) PerEdge() bool { return s.perEdge }

func (s *linearScorer) check(x *Graphs, scores *Tables) error {
	if err := s.nodes.check(x.Nodes()); err != nil {
		return fmt.Errorf("crf: %w", err)
	}
	switch hasEdges := x.EdgeBounds()[x.Count()] > 0; {
	case !s.fits(scores.Labels, x.Kinds(), len(scores.Edges)):
		return fmt.Errorf("crf: %w: the tables are of another size than in training", marginal.ErrShape)
	case hasEdges && s.perEdge && x.edgeFeatures == nil:
		return fmt.Errorf("crf: %w: the edges lack the features that they had in training", marginal.ErrShape)
	case hasEdges && !s.perEdge && x.edgeFeatures != nil:
		return fmt.Errorf("crf: %w: the edges have features, and had none in training", marginal.ErrShape)
	case hasEdges && s.perEdge:
		if err := s.edges.check(x.edgeFeatures); err != nil {
			return fmt.Errorf("crf: edges: %w", err)
		}
	}
	return nil
}

func (s *linearScorer) fits(labels, kinds, edgeScores int) bool {
	if s.perEdge {
		return labels == s.nodes.width && kinds <= s.edges.kinds
	}
	return labels == s.nodes.width && edgeScores == s.edges.kinds*s.edges.width
}

func (s *linearScorer) Score(ctx context.Context, x Graphs, graphs []int, scores *Tables) error {
	if err := s.check(&x, scores); err != nil {
		return err
	}
	w, _ := s.scratch.Get().(*scorerScratch)
	defer s.scratch.Put(w)
	left := *scores
	for lo, hi := range consecutive(graphs) {
		first := x.bounds[lo]
		if err := s.nodes.eachStretch(ctx, x.bounds[hi]-first, func(from, to int) {
			s.encodeNodes(w, x.nodes, first+from, first+to)
			left.Nodes = s.nodes.emit(left.Nodes, w)
		}); err != nil {
			return err
		}
	}
	if w.reset(); !s.perEdge {
		s.edges.encodeKinds(&w.encoding)
		s.edges.emit(left.Edges, w)
		return nil
	}
	for _, g := range graphs {
		if err := s.edges.eachStretch(ctx, len(x.edges[g]), func(from, to int) {
			for i := from; i < to; i++ {
				s.edges.read(&w.row, x.edgeFeatures, x.edgeBounds[g]+i)
				s.edges.encode(&w.encoding, w.row, x.edges[g][i].Kind)
			}
			left.Edges = s.edges.emit(left.Edges, w)
			w.reset()
		}); err != nil {
			return err
		}
	}
	return nil
}

// emit writes the scores of the rows that w has encoded to the start of dst, and returns the rest.
func (l *trainedLayer) emit(dst []float32, w *scorerScratch) []float32 {
	n := (len(w.ends) - 1) * l.width
	l.forward(dst[:n], l.weights, &w.encoding, 0, &w.layerScratch)
	return dst[n:]
}

func (s *linearScorer) encodeNodes(w *scorerScratch, x marginal.Input, lo, hi int) {
	w.reset()
	switch x := x.(type) {
	case marginal.Dense:
		if s.matrix {
			s.nodes.encodeDense(&w.encoding, x.Slice(lo, hi))
			return
		}
	case marginal.Sparse:
		if s.nodes.kept == nil && lo < hi {
			w.unit = allOnes(x.Values[x.Offsets[lo]:x.Offsets[hi]])
			s.nodes.warm(x.Columns[x.Offsets[lo]:x.Offsets[hi]])
			for i := lo; i < hi; i++ {
				numbers, values := x.Row(i)
				s.nodes.encode(&w.encoding, sparseRow{numbers, values}, 0)
			}
			return
		}
	case feature.Strings:
		w.row.numbers, w.unit = s.nodes.appendNames(w.row.numbers[:0], x.Names[lo:hi]), x.Values == nil
		s.nodes.warm(w.row.numbers)
		for i, left := lo, w.row.numbers; i < hi; i++ {
			row := sparseRow{numbers: left[:len(x.Names[i])]}
			if left = left[len(row.numbers):]; x.Values != nil {
				row.values = x.Values[i]
			}
			s.nodes.encode(&w.encoding, row, 0)
		}
		return
	}
	for i := lo; i < hi; i++ {
		s.nodes.read(&w.row, x, i)
		s.nodes.encode(&w.encoding, w.row, 0)
	}
}

// warm brings into the cache what encode will read for some features of a layer of one
// kind. Encode branches on each load, so its own cache misses would not overlap.
func (l *layer) warm(numbers []int32) {
	const cachedPlaces = 1 << 14
	if len(l.places) < cachedPlaces || len(l.outputs) == 0 {
		return
	}
	var touched int32
	for _, f := range numbers {
		touched += l.places[f&^(f>>31)].count
	}
	for _, f := range numbers {
		if at := int(l.places[f&^(f>>31)].start); at < len(l.outputs) {
			touched += l.outputs[at]
		}
	}
	runtime.KeepAlive(touched)
}

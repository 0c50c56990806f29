package crf

import (
	"context"
	"fmt"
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
		if err := inRowChunks(ctx, x.bounds[hi]-first, s.nodes.width, func(from, to int) {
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
		if err := inRowChunks(ctx, len(x.edges[g]), s.edges.width, func(from, to int) {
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
	case feature.Strings:
		w.row.numbers, w.unit = s.nodes.appendNames(w.row.numbers[:0], x.Names[lo:hi]), x.Values == nil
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

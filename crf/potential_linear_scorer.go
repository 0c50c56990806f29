package crf

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/crf/internal/linear"
)

// A linearScorer is the [Scorer] of a [Linear] potential.
type linearScorer struct {
	nodes, edges linear.Trained
	perEdge      bool
	distance     infer.Distance

	matrix  bool // the nodes take dense products
	scratch sync.Pool
}

func newLinearScorer(nodes, edges linear.Trained, perEdge bool) *linearScorer {
	s := &linearScorer{nodes: nodes, edges: edges, perEdge: perEdge, matrix: nodes.IsMatrix()}
	s.scratch.New = func() any { return &linear.ScoreScratch{} }
	return s
}

func (s *linearScorer) PerEdge() bool { return s.perEdge }

func (s *linearScorer) Distance() infer.Distance { return s.distance }

func (s *linearScorer) check(x *Graphs, scores *Tables) error {
	if err := s.nodes.Check(x.Nodes()); err != nil {
		return fmt.Errorf("crf: %w", err)
	}
	switch hasEdges := x.EdgeBounds()[x.Count()] > 0; {
	case scores.Distance != s.distance || !s.fits(scores.Labels, x.Kinds(), len(scores.Edges)):
		return fmt.Errorf("crf: %w: the tables are of another size than in training", marginal.ErrShape)
	case hasEdges && s.perEdge && x.edgeFeatures == nil:
		return fmt.Errorf("crf: %w: the edges lack the features that they had in training", marginal.ErrShape)
	case hasEdges && !s.perEdge && x.edgeFeatures != nil:
		return fmt.Errorf("crf: %w: the edges have features, and had none in training", marginal.ErrShape)
	case hasEdges && s.perEdge:
		if err := s.edges.Check(x.edgeFeatures); err != nil {
			return fmt.Errorf("crf: edges: %w", err)
		}
	}
	return nil
}

func (s *linearScorer) fits(labels, kinds, edgeScores int) bool {
	if s.perEdge {
		return labels == s.nodes.Width && kinds <= s.edges.Kinds
	}
	return labels == s.nodes.Width && edgeScores == s.edges.Kinds*s.edges.Width
}

func (s *linearScorer) Score(ctx context.Context, x Graphs, graphs []int, scores *Tables) error {
	if err := s.check(&x, scores); err != nil {
		return err
	}
	w, _ := s.scratch.Get().(*linear.ScoreScratch)
	defer s.scratch.Put(w)
	left := *scores
	for lo, hi := range consecutive(graphs) {
		first := x.bounds[lo]
		if err := inRowChunks(ctx, x.bounds[hi]-first, s.nodes.Width, func(from, to int) {
			left.Nodes = s.nodes.ScoreNodes(left.Nodes, x.nodes, first+from, first+to, s.matrix, w)
		}); err != nil {
			return err
		}
	}
	if !s.perEdge {
		s.edges.ScoreKinds(left.Edges, w)
		return nil
	}
	for _, g := range graphs {
		if err := inRowChunks(ctx, len(x.edges[g]), s.edges.Width, func(from, to int) {
			left.Edges = s.edges.ScoreEdges(left.Edges, x.edgeFeatures, x.edgeBounds[g], x.shapes[g], from, to, w)
		}); err != nil {
			return err
		}
	}
	return nil
}

func (*linearScorer) StoredType() string { return storedPrefix + "Linear" }

func (s *linearScorer) Encode(e *marginal.Encoder) {
	marginal.PutPart(e, "nodes", s.nodes)
	marginal.PutPart(e, "edges", s.edges)
	putIf(e, "perEdge", s.perEdge)
	if s.distance.Form != 0 {
		marginal.Put(e, "distanceForm", int(s.distance.Form))
		marginal.Put(e, "distanceLimit", s.distance.Limit)
	}
}

func decodeLinearScorer(d *marginal.Decoder) (*linearScorer, error) {
	nodes, edges := marginal.GetPart[linear.Trained](d, "nodes"), marginal.GetPart[linear.Trained](d, "edges")
	var distance infer.Distance
	var err error
	width := product(nodes.Width, nodes.Width)
	if d.Has("distanceForm") {
		distance = infer.Distance{Form: infer.Form(marginal.Get[int](d, "distanceForm")), Limit: marginal.Get[float32](d, "distanceLimit")}
		width, err = 1, distance.Validate()
	}
	if err := cmp.Or(d.Err(), err); err != nil {
		return nil, err
	}
	if nodes.Kinds != 1 || (edges.Kinds > 0 || edges.Width > 1) && int64(edges.Width) != width {
		return nil, errInconsistent
	}
	s := newLinearScorer(nodes, edges, d.Has("perEdge"))
	s.distance = distance
	return s, nil
}

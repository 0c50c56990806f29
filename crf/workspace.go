package crf

import (
	"context"

	"github.com/marginal/marginal/crf/infer"
)

// A workspace poses the problems of one goroutine.
type workspace struct {
	solver    infer.Solver
	problem   infer.Problem
	edges     infer.Tables
	loaded    bool // edges holds the shared tables of the present block
	scores, d Tables
	costs     []float32
}

func newWorkspace(in Inference) *workspace {
	return &workspace{solver: infer.Solver{Method: in.Method, MaxIterations: in.MaxIterations, Tolerance: in.Tolerance, Damping: in.Damping}}
}

// pose sets the problem to a graph with the given scores.
func (w *workspace) pose(ctx context.Context, shape infer.Graph, scores *Tables, sharing infer.Sharing) error {
	w.problem = infer.Problem{Graph: shape, Nodes: scores.Nodes, Edges: &w.edges}
	if w.loaded {
		return nil
	}
	err := w.edges.Reset(ctx, scores.Labels, sharing, scores.Edges)
	w.loaded = err == nil && !scores.PerEdge
	return err
}

func sharingOf(perEdge bool) infer.Sharing {
	if perEdge {
		return infer.ByEdge
	}
	return infer.ByKind
}

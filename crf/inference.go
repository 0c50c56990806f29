package crf

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
)

// Inference holds the settings for graphs with loops, which are those of an
// [infer.Solver]. Chains and forests are always solved exactly.
//
// If MaxIterations is 0, a [Model] allows 5,000 iterations, or 200 of [infer.LoopyBP].
// Learners take fewer at a time, and keep the messages of each graph. They accept no Gap unless it is set.
type Inference struct {
	Method        infer.Method
	MaxIterations int
	Tolerance     float64
	Damping       float64
	Gap           float64
}

func (in Inference) validate() error {
	if in.Method < infer.Auto || in.Method > infer.Enumerate || in.MaxIterations < 0 ||
		!(in.Tolerance >= 0) || math.IsNaN(in.Gap) || math.IsNaN(in.Damping) || in.Damping >= 1 {
		return fmt.Errorf("crf: %w: Inference is %+v", marginal.ErrSetting, in)
	}
	return nil
}

// A workspace is the solver, the inference problem and the tables of one goroutine.
type workspace struct {
	solver    infer.Solver
	problem   infer.Problem
	edges     infer.Tables
	loaded    bool // edges holds the shared tables of the present block
	scores, d Tables
	costs     []float32
}

func newWorkspace(in Inference) *workspace {
	w := new(workspace)
	w.setInference(in)
	return w
}

// setInference gives the solver the settings of a learner.
func (w *workspace) setInference(in Inference) {
	s := &w.solver
	s.Method, s.MaxIterations, s.Tolerance, s.Damping, s.Gap = in.Method, in.MaxIterations, in.Tolerance, in.Damping, cmp.Or(in.Gap, -1)
}

// setProblem sets the problem to a graph with the given scores.
func (w *workspace) setProblem(ctx context.Context, shape infer.Graph, scores *Tables, sharing infer.Sharing) error {
	w.problem = infer.Problem{Graph: shape, Nodes: scores.Nodes, Edges: &w.edges}
	if w.loaded {
		return nil
	}
	var err error
	if scores.Distance.Form != 0 {
		err = w.edges.ResetDistance(ctx, scores.Labels, sharing, scores.Distance, scores.Edges)
	} else {
		err = w.edges.Reset(ctx, scores.Labels, sharing, scores.Edges)
	}
	w.loaded = err == nil && !scores.PerEdge
	return err
}

func sharingOf(perEdge bool) infer.Sharing {
	if perEdge {
		return infer.ByEdge
	}
	return infer.ByKind
}

package crf

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/internal/work"
)

// Hinge trains a structured SVM (Taskar, Guestrin and Koller, 2003; Tsochantaridis
// et al., 2005). It minimises
//
//	‖w‖²/2 + C·Σ weight·max over y of (cost of y + score of y − score of the true labels).
//
// Unlabelled nodes and their edges are left out. Where decoding is not exact, training
// ends once it finds no more to gain, and [Summary.Gap] rests on the bound that
// inference gives, if any. A potential that is an [Optimizer] gets subgradients, and
// L2 = 1/2C.
type Hinge struct {
	// Potential gives the scores. Nil means [Linear].
	Potential Potential
	// C weighs the loss against the penalty. 0 means 0.1.
	C float64
	// Cost is the price of giving one node a wrong label, and is not negative. Labels
	// are score columns; for tags, 0 is absent and 1 present. Nil means 1.
	Cost func(truth, guess int) float64
	// Solver picks the method. Each stops on the duality gap.
	Solver Solver
	// Inference serves training and the model.
	Inference Inference
	// Tolerance is the greatest duality gap, as a fraction of the objective. 0 means 0.01.
	Tolerance float64
	// MaxIterations limits the passes over the data. 0 means 2,000.
	MaxIterations int
	// Seed orders the graphs, and is passed to the potential.
	Seed uint64
}

// A Solver is a method for the hinge loss.
type Solver int

const (
	// AutoSolver is CuttingPlane for large graphs, such as images, and FrankWolfe for
	// small ones, such as sentences.
	AutoSolver Solver = iota
	// FrankWolfe is the block-coordinate method (Lacoste-Julien et al., 2013) with
	// pairwise steps (Osokin et al., 2016). It steps after each graph, and keeps the
	// pairs of labels in use for a chain (Garber and Meshi, 2016), or else some labellings.
	// It needs very many passes over large graphs.
	FrankWolfe
	// CuttingPlane is the one-slack method (Joachims, Finley and Yu, 2009). It decodes
	// in parallel, needs more passes over small graphs, and keeps up to 64 vectors of weights.
	CuttingPlane
)

// Train implements [marginal.Trainer]. The predictor is a [*Model].
func (h Hinge) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	return estimator.AsPredictor(h.Fit(ctx, data))
}

// Fit trains a model. An error that is [marginal.ErrNotConverged] comes with one.
func (h Hinge) Fit(ctx context.Context, data marginal.Dataset) (*Model, error) {
	if err := checkSettings([]string{"C", "Tolerance", "MaxIterations"}, h.C, h.Tolerance, float64(h.MaxIterations)); err != nil {
		return nil, err
	}
	if h.Solver < AutoSolver || h.Solver > CuttingPlane {
		return nil, fmt.Errorf("crf: %w: Solver is %d", marginal.ErrSetting, h.Solver)
	}
	h.C, h.Tolerance, h.MaxIterations = cmp.Or(h.C, 0.1), cmp.Or(h.Tolerance, 0.01), cmp.Or(h.MaxIterations, 2000)
	t, err := setup{potential: h.Potential, inference: h.Inference, seed: h.Seed, detach: true, standardise: true}.prepare(ctx, data)
	if err != nil {
		return nil, err
	}
	costs, err := h.costs(t.labels)
	if err != nil {
		return nil, err
	}
	r := &risk{training: t, loss: costs.hinge, inference: h.Inference}
	if optimizer, ok := baseOf(t.f).(Optimizer); ok {
		return r.delegate(ctx, optimizer, 0, 1/(2*h.C))
	}
	f, err := t.linear("Hinge")
	if err != nil {
		return nil, err
	}
	params := f.Start()
	var solver dualSolver
	if h.Solver == CuttingPlane || h.Solver == AutoSolver && t.x.Len() > largeGraph*t.x.Count() {
		solver = newCuttingPlane(r, h.C, params)
	} else {
		t.held += t.footprint.Total // its steps have a workspace of their own
		if t.workspaces, err = workspacesWithin(ctx, t.footprint, t.held); err != nil {
			return nil, err
		}
		solver = newFrankWolfe(r, f, costs, h, params)
	}
	summary, err := h.solve(ctx, solver)
	return t.finish(ctx, params, summary, err)
}

// A dualSolver raises a lower bound on the objective.
type dualSolver interface {
	// iterate makes a pass over the data. It may skip measuring its weights, unless
	// this is the last pass or the relative gap could be within tolerance.
	iterate(ctx context.Context, tolerance float64, last bool) (bounds, error)
}

// The least objective lies within bounds, between dual and primal + slack.
type bounds struct{ primal, slack, dual float64 }

var unmeasured = bounds{primal: math.Inf(1)}

func (h Hinge) solve(ctx context.Context, solver dualSolver) (Summary, error) {
	ctx, advance := marginal.StartTask(ctx, "crf: hinge loss", 0)
	for pass := 1; ; pass++ {
		b, err := solver.iterate(ctx, h.Tolerance, pass == h.MaxIterations)
		if err != nil {
			return Summary{}, err
		}
		advance(1)
		summary := Summary{pass, b.primal, max(b.primal+b.slack-b.dual, 0)}
		if b != unmeasured && b.primal-b.dual <= h.Tolerance*b.primal {
			return summary, nil
		}
		if pass == h.MaxIterations {
			return summary, fmt.Errorf("crf: %w: the objective is %.4g and its lower bound %.4g after %d passes",
				marginal.ErrNotConverged, b.primal, b.dual, pass)
		}
	}
}

// Gradient is [LogLoss.Gradient] for the hinge loss, without the factor C. It sets d to
// a subgradient.
func (h Hinge) Gradient(ctx context.Context, x Graphs, y []int, scores, d *Tables) (float64, error) {
	if err := checkTables(&x, y, scores); err != nil {
		return 0, err
	}
	costs, err := h.costs(scores.Labels)
	if err != nil {
		return 0, err
	}
	return lossFunc(costs.hinge).gradient(ctx, h.Inference, true, x, y, scores, d)
}

// A costTable has a row for each true label and a column for each guess.
type costTable struct {
	labels int
	values []float32
}

func (h Hinge) costs(labels int) (costTable, error) {
	c := costTable{labels, make([]float32, labels*labels)}
	for at := range c.values {
		truth, guess := at/labels, at%labels
		if truth == guess {
			continue
		}
		if c.values[at] = 1; h.Cost != nil {
			c.values[at] = float32(h.Cost(truth, guess))
		}
		if v := c.values[at]; !(v >= 0 && v <= math.MaxFloat32) {
			return c, fmt.Errorf("crf: %w: guessing label %d for %d costs %g", marginal.ErrSetting, guess, truth, v)
		}
	}
	return c, nil
}

// of returns the cost of a labelling.
func (c costTable) of(t *truth, y []int32) (sum float64) {
	for i, label := range y {
		sum += float64(c.values[int(t.y[i])*c.labels+int(label)])
	}
	return sum
}

// decodeAugmented returns the labelling of w's problem that has the highest score plus cost.
func (c costTable) decodeAugmented(ctx context.Context, w *workspace, t *truth) (infer.Labelling, error) {
	w.costs = array.Resize(w.costs, len(t.y)*c.labels)
	if err := work.Chunks(ctx, len(t.y), c.labels, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			copy(w.costs[i*c.labels:], c.values[int(t.y[i])*c.labels:][:c.labels])
		}
		return nil
	}); err != nil {
		return infer.Labelling{}, err
	}
	w.problem.Cost.Nodes = w.costs
	return w.solver.Decode(ctx, &w.problem)
}

func (c costTable) hinge(ctx context.Context, w *workspace, t *truth, scores, d *Tables) (loss lossValue, err error) {
	augmented, err := c.decodeAugmented(ctx, w, t)
	if err != nil {
		return loss, err
	}
	own := t.score(scores, t.y)
	if margin := c.of(t, augmented.Labels) + t.score(scores, augmented.Labels) - own; margin > 0 {
		loss.value = t.weight * margin
		t.addDifference(d, float32(t.weight), augmented.Labels, t.y)
	}
	if !augmented.Exact {
		loss.slack = max(t.weight*(augmented.Bound-own)-loss.value, 0)
	}
	return loss, nil
}

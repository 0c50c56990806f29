package crf

import (
	"context"
	"math"

	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/internal/simd"
)

// frankWolfe is block-coordinate Frank-Wolfe with pairwise steps (Lacoste-Julien et al., 2013). The
// dual of the structured SVM has a variable, or mass, for every labelling of every graph. There are
// too many to list, but loss-augmented decoding finds the one whose mass should grow most.
//
// The solver keeps, for each graph, a mass of C·weight spread over labellings y, with
//
//	w = Σ mass·(φ(truth) − φ(y)),   dual = Σ mass·cost(y) − ‖w‖²/2.
//
// A step moves mass from the labelling of least score plus cost to that of most, with an exact line search.
type frankWolfe struct {
	online
	risk     *risk
	function LinearFunction
	costs    costTable
	c        float64
	w        []float32
	blocks   []dualBlock

	dual           float64
	spare, product []float32
}

// A dualBlock is the dual variables of one graph: a mass for each labelling.
type dualBlock interface {
	// improve moves mass towards the given labelling, whose score plus cost is the greatest
	// under s.scores. It returns the graph's share of the gap before.
	improve(ctx context.Context, s *frankWolfe, t *truth, augmented []int32) (gap float64, err error)
	// cost returns Σ mass·cost(y).
	cost(c costTable, t *truth) float64
}

func newFrankWolfe(r *risk, f LinearFunction, costs costTable, h Hinge, w []float32) *frankWolfe {
	s := &frankWolfe{online: newOnline(r.training, h.Seed), risk: r, function: f, costs: costs, c: h.C, w: w, spare: f.Start()}
	scratch := new(flowScratch)
	for _, t := range r.truths {
		if mass := h.C * t.weight; t.shape == infer.Chain(len(t.y)) && r.form.distance.Form == 0 {
			s.blocks = append(s.blocks, newFlow(t.y, mass, scratch))
		} else {
			s.blocks = append(s.blocks, &activeSet{list: []vertex{{y: t.y, mass: mass}}})
		}
	}
	return s
}

func (s *frankWolfe) iterate(ctx context.Context, tolerance float64, last bool) (bounds, error) {
	var estimate float64 // of the gap, from weights that change along the way
	err := s.sweep(ctx, s.w, func(g int, t *truth) error {
		augmented, err := s.costs.decodeAugmented(ctx, s.workspace, t)
		if err != nil {
			return err
		}
		gap, err := s.blocks[g].improve(ctx, s, t, augmented.Labels)
		estimate += gap
		return err
	})
	if err != nil || !last && estimate > tolerance*(s.dual+estimate) {
		return unmeasured, err
	}
	return s.measure(ctx)
}

func (s *frankWolfe) measure(ctx context.Context) (b bounds, err error) {
	var loss lossValue
	loss, s.product, err = s.risk.evaluateAll(ctx, s.w, s.spare, s.product)
	if err != nil {
		return b, err
	}
	if math.IsInf(loss.value, 1) {
		return b, errScoreOverflow
	}
	penalty := simd.Dot64(s.w, s.product) / 2
	s.dual = -penalty
	for g, m := range s.blocks {
		s.dual += m.cost(s.costs, &s.truths[g])
	}
	return bounds{penalty + s.c*loss.value, s.c * loss.slack, s.dual}, nil
}

package crf

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/simd"
)

// stepsPerVisit is the most pairwise steps that one decoding pays for.
const stepsPerVisit = 2

// frankWolfe keeps, for each graph, a mass of C·weight spread over labellings y, with
//
//	w = Σ mass·(φ(truth) − φ(y)),   dual = Σ mass·cost(y) − ‖w‖²/2.
//
// A step moves mass from the labelling of least score plus cost to that of most.
type frankWolfe struct {
	online
	risk     *risk
	function LinearFunction
	costs    costTable
	c        float64
	w        []float32
	corners  [][]corner
	made     int // the number of the latest corner

	dual           float64
	spare, product []float32
}

type corner struct {
	y                 []int32
	mass, cost, value float64    // value is score plus cost
	number            int        // counts through all corners, in the order of their making
	distances         []distance // to older corners; the same pairs recur over many passes
}

// A distance is ‖φ(y) − φ(y′)‖² for the corner y′ of the given number.
type distance struct {
	number  int
	squared float64
}

func newFrankWolfe(r *risk, f LinearFunction, costs costTable, h Hinge, w []float32) *frankWolfe {
	s := &frankWolfe{online: newOnline(r.training, h.Seed), risk: r, function: f, costs: costs, c: h.C, w: w, spare: f.Start()}
	for _, t := range r.truths {
		s.corners = append(s.corners, []corner{{y: t.y, mass: h.C * t.weight}})
	}
	return s
}

func (s *frankWolfe) iterate(ctx context.Context, tolerance float64, last bool) (bracket, error) {
	var estimate float64 // of the gap, from weights that change along the way
	err := s.sweep(ctx, s.w, func(g int, t *truth) error {
		gap, err := s.visit(ctx, g, t)
		estimate += gap
		return err
	})
	if err != nil || !last && estimate > tolerance*(s.dual+estimate) {
		return unmeasured, err
	}
	return s.measure(ctx)
}

// visit improves the masses of one graph, and returns its share of the gap before.
func (s *frankWolfe) visit(ctx context.Context, g int, t *truth) (gap float64, err error) {
	worst, err := s.costs.worst(ctx, s.workspace, t)
	if err != nil {
		return 0, err
	}
	corners := s.corners[g]
	if !slices.ContainsFunc(corners, func(c corner) bool { return slices.Equal(c.y, worst.Labels) }) {
		s.made++
		corners = append(corners, corner{y: slices.Clone(worst.Labels), cost: s.costs.of(t, worst.Labels), number: s.made})
	}
	for step := range stepsPerVisit {
		to, from := s.extremes(corners, t)
		for i := 0; step == 0 && i < len(corners); i++ {
			gap += corners[i].mass * (to.value - corners[i].value)
		}
		rise := to.value - from.value
		if !(rise > 0) {
			break
		}
		var norm float64
		if norm, err = s.distance(ctx, g, from, to); err != nil {
			break
		}
		mass := from.mass
		if norm*mass > rise {
			mass = rise / norm
		}
		from.mass, to.mass, s.dual = from.mass-mass, to.mass+mass, s.dual+mass*(rise-mass*norm/2)
		if err = s.move(ctx, s.w, mass, from.y, to.y); err == nil && step+1 < stepsPerVisit && len(corners) > 2 {
			err = s.forward(ctx, s.workspace, s.pass, s.w, s.graph)
		}
		if err != nil || len(corners) == 2 {
			break
		}
	}
	s.corners[g] = slices.DeleteFunc(corners, func(c corner) bool { return c.mass == 0 })
	return gap, err
}

func (s *frankWolfe) distance(ctx context.Context, g int, a, b *corner) (float64, error) {
	if a.number < b.number {
		a, b = b, a
	}
	for _, d := range a.distances {
		if d.number == b.number {
			return d.squared, nil
		}
	}
	if err := s.difference(ctx, 1, a.y, b.y); err != nil {
		return 0, err
	}
	squared := s.function.SquaredNorm(g, &s.d)
	a.distances = append(a.distances, distance{b.number, squared})
	return squared, nil
}

// extremes values the corners. It returns the best, and the worst of those with mass.
func (s *frankWolfe) extremes(corners []corner, t *truth) (to, from *corner) {
	for i := range corners {
		c := &corners[i]
		if c.value = c.cost + t.score(&s.scores, c.y); to == nil || c.value > to.value {
			to = c
		}
		if c.mass > 0 && (from == nil || c.value < from.value) {
			from = c
		}
	}
	if from == nil { // C·weight has underflowed
		from = to
	}
	return to, from
}

func (s *frankWolfe) measure(ctx context.Context) (b bracket, err error) {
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
	for _, corners := range s.corners {
		for _, c := range corners {
			s.dual += c.mass * c.cost
		}
	}
	return bracket{penalty + s.c*loss.value, s.c * loss.slack, s.dual}, nil
}

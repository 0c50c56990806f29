package crf

import (
	"context"
	"slices"
)

// stepsPerVisit is the most pairwise steps that one decoding pays for.
const stepsPerVisit = 2

// An activeSet is the [dualBlock] of any graph. It lists the labellings that have mass, which are
// vertices of the dual polytope (Osokin et al., 2016).
type activeSet struct {
	list []vertex
	made int // the number of the latest vertex
}

type vertex struct {
	y                 []int32
	mass, cost, value float64    // value is score plus cost
	number            int        // counts through all vertices, in the order of their making
	distances         []distance // to older vertices; the same pairs recur over many passes
}

// A distance is ‖φ(y) − φ(y′)‖² for the vertex y′ of the given number.
type distance struct {
	number  int
	squared float64
}

func (m *activeSet) improve(ctx context.Context, s *frankWolfe, t *truth, augmented []int32) (gap float64, err error) {
	if !slices.ContainsFunc(m.list, func(c vertex) bool { return slices.Equal(c.y, augmented) }) {
		m.made++
		m.list = append(m.list, vertex{y: slices.Clone(augmented), cost: s.costs.of(t, augmented), number: m.made})
	}
	for step := range stepsPerVisit {
		to, from := m.extremes(t, &s.scores)
		for i := 0; step == 0 && i < len(m.list); i++ {
			gap += m.list[i].mass * (to.value - m.list[i].value)
		}
		rise := to.value - from.value
		if !(rise > 0) {
			break
		}
		var norm float64
		if norm, err = s.distance(ctx, from, to); err != nil {
			break
		}
		mass := from.mass
		if norm*mass > rise {
			mass = rise / norm
		}
		from.mass, to.mass, s.dual = from.mass-mass, to.mass+mass, s.dual+mass*(rise-mass*norm/2)
		if err = s.move(ctx, s.w, mass, from.y, to.y); err == nil && step+1 < stepsPerVisit && len(m.list) > 2 {
			err = s.forward(ctx, s.workspace, s.pass, s.w, s.graph)
		}
		if err != nil || len(m.list) == 2 {
			break
		}
	}
	m.list = slices.DeleteFunc(m.list, func(c vertex) bool { return c.mass == 0 })
	return gap, err
}

func (s *frankWolfe) distance(ctx context.Context, a, b *vertex) (float64, error) {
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
	squared := s.function.SquaredNorm(s.graph[0], &s.d)
	a.distances = append(a.distances, distance{b.number, squared})
	return squared, nil
}

// extremes returns the vertex to move towards, of greatest value, and the away vertex, of least value among those with mass.
func (m *activeSet) extremes(t *truth, scores *Tables) (to, from *vertex) {
	for i := range m.list {
		c := &m.list[i]
		if c.value = c.cost + t.score(scores, c.y); to == nil || c.value > to.value {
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

func (m *activeSet) cost(costTable, *truth) (sum float64) {
	for _, c := range m.list {
		sum += c.mass * c.cost
	}
	return sum
}

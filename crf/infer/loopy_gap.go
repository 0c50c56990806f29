package infer

import (
	"context"
	"math"
)

const (
	defaultGap = 0.01
	// window is the number of iterations over which progress is judged. One alone can be lost in rounding.
	window = 10
)

// A gapRule ends decoding once little is left to gain. A score has no natural zero, so the gap to the
// bound is held against the energy of the labelling: how far it falls short of what each node, and each
// edge given the label at its From, could score alone. No constant added to a node or a table changes that.
// Where scores are negated costs that are not negative, it is at most the sum of the costs.
type gapRule struct {
	share  float64 // not positive if the rule is off
	energy float64 // of some earlier labelling
	gaps   [window]float64
}

// littleLeft reports whether the gap is within its share of the energy, or the last window of iterations has
// narrowed it by under a tenth of that.
func (l *loopy) littleLeft(ctx context.Context, best *Labelling) (bool, error) {
	r, gap := &l.gap, best.Bound-best.Score
	if r.share <= 0 || best.Converged {
		return false, nil
	}
	left := gap
	if best.Iterations >= window {
		left = min(gap, 10*(r.gaps[best.Iterations%window]-gap))
	}
	// The energy mostly falls, and takes a pass over the graph, so it is renewed only to confirm.
	if r.gaps[best.Iterations%window] = gap; math.IsInf(gap, 1) || !(left <= r.share*r.energy) {
		return false, nil
	}
	var err error
	r.energy, err = l.energy(ctx, best.Labels)
	return left <= r.share*r.energy, err
}

// energy returns the energy of an allowed labelling, as [gapRule] defines it.
func (p *passing) energy(ctx context.Context, labels []int32) (float64, error) {
	if p.graph.isLargeGrid() {
		sum, err := p.sweepStrips(ctx, true, func(p *passing, lo, hi int) (tally, error) {
			return tally{total: p.energyOf(labels, lo, hi)}, ctx.Err()
		})
		return sum.total, err
	}
	var sum float64
	err := p.eachChunk(ctx, func(lo, hi int) error {
		sum += p.energyOf(labels, lo, hi)
		return nil
	})
	return sum, err
}

// energyOf is energy for the nodes from lo up to hi, and the edges to them.
func (m *model) energyOf(labels []int32, lo, hi int) (sum float64) {
	for i := lo; i < hi; i++ {
		node, s := m.row(m.nodes, i), m.graph.spans[i]
		sum += float64(node[m.Best(node, m.zeros)]) - float64(node[labels[i]])
		for _, l := range m.graph.links[s.first:s.end] {
			if l.side == 0 {
				continue
			}
			row, scale := m.edgeRow(l, labels)
			if sum -= float64(scale * row[labels[i]]); m.tables.structured() {
				sum += float64(max(0, scale*row[0], scale*row[m.labels-1]))
			} else {
				sum += float64(row[m.Best(row, m.zeros)])
			}
		}
	}
	return sum
}

package infer

import (
	"context"
	"slices"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// Most of a large graph settles in a few iterations, and the slowest spot decides how many
// more there are. So from then on, an iteration first sweeps the nodes around such spots
// several times. Bounds and convergence still rest on whole sweeps alone.
const (
	plainIterations = 4
	focusReach      = 5  // in edges from a node that has not settled
	focusShare      = 4  // a focus holds at most one node in so many
	focusRounds     = 50 // at most
)

// A focus is the nodes around those that have not settled.
type focus struct {
	nodes        []int32
	within       []bool
	used, failed bool // in this call; it fails if the bound rises
}

// concentrate spends up to the messages of one iteration on the focus, if there is one. Warm
// messages get none: they come from a learner, whose scores leave ties that no work settles.
func (l *loopy) concentrate(ctx context.Context, iteration int) error {
	if l.warmed || iteration < plainIterations {
		return nil
	}
	links := l.surround(ctx)
	if links == 0 {
		return ctx.Err()
	}
	l.focus.used = true
	for range min(len(l.graph.links)/links, focusRounds) {
		for _, forward := range [...]bool{false, true} {
			if _, err := l.sweep(ctx, l.focus.nodes, forward); err != nil {
				return err
			}
		}
	}
	return nil
}

// surround finds the focus, and returns how many links it has, or 0 if it is too large.
func (l *loopy) surround(ctx context.Context) (links int) {
	f, g := &l.focus, l.graph
	f.nodes, f.within = f.nodes[:0], array.Resize(f.within, g.nodes)
	add := func(i int32) {
		f.nodes, f.within[i] = append(f.nodes, i), true
		links += int(g.spans[i].end - g.spans[i].first)
	}
	hopeless := func() bool { return len(f.nodes) > g.nodes/focusShare || l.due() && ctx.Err() != nil }
	for i := range f.within {
		if f.within[i] = false; l.unsettled(i) {
			add(int32(i))
		}
		if hopeless() {
			return 0
		}
	}
	for step, inner := 0, 0; step < focusReach; step++ {
		ring := f.nodes[inner:]
		inner = len(f.nodes)
		for _, i := range ring {
			for _, to := range g.links[g.spans[i].first:g.spans[i].end] {
				if !f.within[to.node] {
					add(to.node)
				}
			}
			if hopeless() {
				return 0
			}
		}
	}
	slices.Sort(f.nodes)
	return links
}

// unsettled tells whether the last iteration gave node i a label that its belief disputes,
// or under belief propagation whether it moved the node's probabilities.
func (l *loopy) unsettled(i int) bool {
	if !l.reweighted {
		return float64(simd.MaxAbs(l.row(l.moves, i))) > l.tol
	}
	belief := l.row(l.beliefs, i)
	return belief[l.Best(belief, l.zeros)] > belief[l.trial[i]]
}

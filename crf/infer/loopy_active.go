package infer

import (
	"context"
	"slices"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// Most of a large graph converges in a few iterations, and its slowest part decides how many more
// there are. So later iterations first sweep an active region several times: the nodes near those that
// have not converged. Bounds and convergence still rest on whole sweeps alone. On Potts grids of
// 60,000 to 90,000 nodes this makes decoding 1.4 to 1.9 times as fast.
const (
	plainIterations = 4
	activeRadius    = 5  // in edges from a node that has not converged
	activeShare     = 4  // the region holds at most one node in so many
	activeRounds    = 50 // at most
)

// An activeRegion is the nodes around those that have not converged.
type activeRegion struct {
	nodes        []int32
	within       []bool
	used, failed bool // in this call; it fails if the bound rises
}

// sweepActive spends up to the messages of one iteration on the active region, if there is one. Warm
// messages get none: they come from a learner, whose scores leave ties that no sweep resolves.
func (l *loopy) sweepActive(ctx context.Context, iteration int) error {
	if l.warmed || iteration < plainIterations {
		return nil
	}
	links := l.findActive(ctx)
	if links == 0 {
		return ctx.Err()
	}
	l.active.used = true
	for range min(len(l.graph.links)/links, activeRounds) {
		for _, forward := range [...]bool{false, true} {
			if _, err := l.sweep(ctx, l.active.nodes, forward); err != nil {
				return err
			}
		}
	}
	return nil
}

// findActive finds the active region, and returns how many links it has, or 0 if it is too large.
func (l *loopy) findActive(ctx context.Context) (links int) {
	f, g := &l.active, l.graph
	f.nodes, f.within = f.nodes[:0], array.Resize(f.within, g.nodes)
	add := func(i int32) {
		f.nodes, f.within[i] = append(f.nodes, i), true
		links += int(g.spans[i].end - g.spans[i].first)
	}
	hopeless := func() bool { return len(f.nodes) > g.nodes/activeShare || l.checkDue() && ctx.Err() != nil }
	for i := range f.within {
		if f.within[i] = false; l.unconverged(i) {
			add(int32(i))
		}
		if hopeless() {
			return 0
		}
	}
	for step, inner := 0, 0; step < activeRadius; step++ {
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

// unconverged tells whether the last iteration gave node i a label that its belief disputes,
// or under belief propagation whether it moved the node's probabilities.
func (l *loopy) unconverged(i int) bool {
	if !l.reweighted {
		return float64(simd.MaxAbs(l.row(l.moves, i))) > l.tol
	}
	belief := l.row(l.beliefs, i)
	return belief[l.Best(belief, l.zeros)] > belief[l.trial[i]]
}

package infer

import (
	"context"

	"github.com/marginal/marginal/internal/simd"
)

// A sweep of TRW-S reads each message that points against it just once, to make the one that points with it.
// So the two can share a row, as Kolmogorov (2006) notes, and no belief need be kept. On a large grid, where
// time goes to moving memory, that is a third of the bytes. For the same reason the sweeps also see to the
// labels: the forward one chooses them, and the backward one improves them.

// labellingPeriod is the number of iterations between labellings, which take longer than the messages do.
// It divides window, so that gaps are compared at the same point of the period.
const labellingPeriod = 5

// iterateInPlace runs an iteration of TRW-S on a large grid, and lowers the bound of best.
func (l *loopy) iterateInPlace(ctx context.Context, best *Labelling) (err error) {
	var trial []int32
	if done := best.Iterations + 1; done == 2 || done%labellingPeriod == 0 || done == l.maxIter {
		trial = l.trial
	}
	if _, err = l.sweepInPlace(ctx, true, trial); err == nil {
		best.Bound, err = l.sweepInPlace(ctx, false, trial)
	}
	if err != nil || trial == nil {
		return err
	}
	return l.fuse(ctx, best)
}

// sweepInPlace is sweep for messages that share the row of their edge. It returns the bound. Labels may be nil.
func (p *passing) sweepInPlace(ctx context.Context, forward bool, labels []int32) (float64, error) {
	sum, err := p.sweepStrips(ctx, forward, func(p *passing, lo, hi int) (sum tally, err error) {
		if forward && labels != nil {
			p.labelRun(lo, hi, labels)
		}
		if sum, err = p.sendRun(ctx, lo, hi, forward); err == nil && !forward && labels != nil {
			err = p.improveRun(ctx, lo, hi, labels)
		}
		return sum, err
	})
	p.size, p.imprecise = sum.size, p.imprecise || sum.imprecise
	return sum.total, err
}

// labelRun labels the nodes from lo up to hi, from the labels of earlier nodes and the messages of later ones.
func (p *passing) labelRun(lo, hi int, labels []int32) {
	row := p.row(p.scratch, 0)
	for i := lo; i < hi; i++ {
		behind, ahead := p.linksOf(i, true)
		p.addMessages(row, p.row(p.nodes, i), ahead)
		p.addEdgeRows(row, row, behind, labels)
		labels[i] = p.Best(row, p.zeros)
	}
}

// sendRun sends the messages of the nodes from lo up to hi, or back, to the nodes still to come.
func (p *passing) sendRun(ctx context.Context, lo, hi int, forward bool) (sum tally, err error) {
	next, step := hi-1, -1
	if forward {
		next, step = lo, 1
	}
	for left := hi - lo; left > 0; {
		done, feasible := 1, false
		if run, values := p.regularRun(next, left, step); len(values) > 0 {
			p.band.MaxMessages(run, p.nodes, p.messages, p.tables.near, values, p.tables.far)
			done, feasible = len(values)/2, sum.takeAll(values)
		} else {
			p.prefetch(next+step*prefetchNodes, forward)
			feasible = p.updateInPlace(next, forward, &sum)
		}
		if !feasible {
			return sum, ErrInfeasible
		}
		if p.checkDue() && ctx.Err() != nil {
			return sum, ctx.Err()
		}
		next, left = next+done*step, left-done
	}
	return sum, nil
}

// regularRun returns up to so many nodes from i on that one call of vector code can take, and two slopes
// for each. They lie inside a whole grid, under a narrow distance that smooths.
func (p *passing) regularRun(i, most, step int) (run simd.Run, slopes []float32) {
	g, t := p.graph, p.tables
	if !g.whole || !t.structured() || p.labels <= 2 || len(t.near) > widestBand {
		return run, nil
	}
	behind, ahead := p.linksOf(i, step > 0)
	if len(behind)+len(ahead) < 4 {
		return run, nil
	}
	run = simd.Run{Node: i, Step: step, Lookahead: step * prefetchNodes}
	for k := range 2 {
		run.In[k], run.Out[k] = int(behind[k].edge), int(ahead[k].edge)
	}
	first, second, stride, inside := t.index(g, run.Out[0]), t.index(g, run.Out[1]), 0, i%g.columns
	if t.sharing == ByEdge {
		stride = 2 * step
	}
	if step > 0 {
		inside = g.columns - 1 - inside
	}
	slopes = p.slopes[:0]
	for n := range min(most, inside) {
		u, v := t.weights[first+n*stride], t.weights[second+n*stride]
		if u < 0 || v < 0 {
			break
		}
		slopes = append(slopes, -u, -v)
	}
	p.slopes = slopes
	return run, slopes
}

// linksOf returns the links of node i to the nodes that a sweep has passed, and to those still to come.
// On a grid there are at most two of each.
func (p *passing) linksOf(i int, forward bool) (behind, ahead []link) {
	s, links := p.graph.spans[i], p.graph.links
	if forward {
		return links[s.first:s.middle], links[s.middle:s.end]
	}
	return links[s.middle:s.end], links[s.first:s.middle]
}

// prefetch starts to load what a sweep reads first at node i, if there is one.
func (p *passing) prefetch(i int, forward bool) {
	if uint(i) < uint(p.graph.nodes) {
		simd.Prefetch(p.row(p.nodes, i))
		_, ahead := p.linksOf(i, forward)
		for _, l := range ahead {
			simd.Prefetch(p.row(p.messages, int(l.edge)))
		}
	}
}

// updateInPlace sends the messages of node i to the nodes still to come, and reports whether it has a label left.
func (p *passing) updateInPlace(i int, forward bool, sum *tally) bool {
	behind, ahead := p.linksOf(i, forward)
	belief, t := p.row(p.scratch, 0), p.tables
	p.addMessages(belief, p.row(p.nodes, i), ahead)
	p.addMessages(belief, belief, behind)
	chains := max(len(behind), len(ahead), 1)
	gamma := 1 / float32(chains)
	for _, l := range ahead {
		message := p.row(p.messages, int(l.edge))
		if !sum.take(float64(p.maxMessage(message, belief, message, t, l.side, t.index(p.graph, int(l.edge)), gamma))) {
			return false
		}
	}
	ending := chains - len(ahead)
	return ending == 0 || sum.take(float64(belief[p.Best(belief, p.zeros)])*float64(ending)/float64(chains))
}

// addMessages sets the row dst to base plus the messages that lie in place on up to two links.
func (p *passing) addMessages(dst, base []float32, links []link) {
	a, b := p.zeros, p.zeros
	if len(links) > 0 {
		a = p.row(p.messages, int(links[0].edge))
	}
	if len(links) > 1 {
		b = p.row(p.messages, int(links[1].edge))
	}
	p.Combine(dst, base, a, b, 1, 1)
}

// addEdgeRows sets the row dst to base plus the scores of the edges at up to two links, given the labels at their other ends.
func (p *passing) addEdgeRows(dst, base []float32, links []link, labels []int32) {
	a, b, u, v := p.zeros, p.zeros, float32(1), float32(1)
	if len(links) > 0 {
		a, u = p.edgeRow(links[0], labels)
	}
	if len(links) > 1 {
		b, v = p.edgeRow(links[1], labels)
	}
	p.Combine(dst, base, a, b, u, v)
}

// improveRun gives the nodes from lo up to hi, which lie in one row of the grid, their best labels given
// all others, by Viterbi.
func (p *passing) improveRun(ctx context.Context, lo, hi int, labels []int32) error {
	g, t, message := p.graph, p.tables, p.row(p.scratch, 0)
	p.run = resize(p.run, (hi-lo)*p.width)
	for i := lo; i < hi; i++ {
		state, s := p.row(p.run, i-lo), g.spans[i]
		var outside [4]link
		n, before := 0, (*link)(nil)
		for k := s.first; k < s.end; k++ {
			if l := &g.links[k]; int(l.node) < lo || int(l.node) >= hi {
				outside[n], n = *l, n+1
			} else if k < s.middle {
				before = l
			}
		}
		if p.addEdgeRows(state, p.row(p.nodes, i), outside[:min(n, 2)], labels); n > 2 {
			p.addEdgeRows(state, state, outside[2:n], labels)
		}
		if before != nil {
			p.maxMessage(message, p.row(p.run, i-1-lo), p.zeros, t, 1-before.side, t.index(g, int(before.edge)), 1)
			p.AddRows(state, state, message, 1, 1)
		}
		if p.checkDue() && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	for i := hi - 1; i >= lo; i-- {
		state := p.row(p.run, i-lo)
		_, later := p.linksOf(i, true)
		for _, l := range later {
			if int(l.node) < hi {
				row, scale := p.edgeRow(l, labels)
				p.AddRows(state, state, row, 1, scale)
			}
		}
		labels[i] = p.Best(state, p.zeros)
	}
	return nil
}

package infer

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/simd"
)

// tinySum is the least sum of factors that underflow cannot have spoilt.
const tinySum = 1e-26

// A message from node i to a neighbour j tells, for each label of j, how well the part of the graph behind
// i can score. A node's belief is its own scores plus the messages that it receives. On a forest, one sweep to
// the roots and one back make the beliefs exact. On a loopy graph the sweeps are repeated until they converge.
//
// A rule is one form of the update that all message passing here shares:
//
//	belief[i]    = node[i] + ρ·Σ message[k→i]
//	message[i→j] = ⊕ (γ[i]·belief[i] − message[j→i] + table/ρ)
//
// over the labels of i, where ⊕ is max or log-sum-exp. Belief propagation has
// ρ = γ = 1. Reweighted max-product has γ[i] = 1/(chains through i), as in
// Kolmogorov (2006). Reweighted sum-product has ρ = 1/K, for the K forests that
// the edges fall into when each node gives one edge to each; its sweeps descend
// on the bound as in Meltzer, Globerson and Weiss (2009).
type rule struct {
	sum, reweighted bool
	inPlace         bool // the two messages of an edge share a row, and no belief is kept
}

// passing holds messages and beliefs as logarithms, so that none underflows.
type passing struct {
	*model
	rule
	forests      int     // K, or 1
	damping      float32 // the share of a message that stays
	scaledTables *Tables // table/ρ

	messages []float32 // a row for each link, or for each edge if they are in place
	beliefs  []float32
	// exp(belief) = exp(peaks)·sums·probabilities, after normalise.
	probabilities, peaks, sums []float32
	moves                      []float32 // how the last sweep of belief propagation changed the probabilities
	// size is the sum of the magnitudes in the last bound, for its rounding error.
	size float64
	// imprecise is set once a message has been large enough to cost precision.
	imprecise bool

	scaled       Tables
	own, scratch []float32
	run          []float32 // scratch for a run of nodes
	slopes       []float32 // of regularRun
}

// start sets up a rule, with the messages of warm if those fit, or else zeros.
// It reports whether they did.
func (p *passing) start(ctx context.Context, m *model, r rule, warm *Messages) (warmed bool, err error) {
	p.model, p.rule = m, r
	p.forests, p.damping, p.scaledTables, p.imprecise = 1, 0, m.tables, false
	if r.sum && r.reweighted {
		p.forests, p.scaledTables = m.graph.chains, &p.scaled
		err = p.scaled.setScaled(ctx, m.tables, float32(p.forests))
	}
	if r.sum && err == nil {
		err = p.scaledTables.exponentiate(ctx)
	}
	values := m.graph.Edges() * m.width
	if p.scratch = resize(p.scratch, 4*m.width); !r.inPlace {
		p.beliefs, values = resize(p.beliefs, len(m.nodes)), 2*values
	}
	switch {
	case err != nil:
	case warm != nil:
		warmed, err = warm.take(ctx, r, m.labels, values)
		p.messages = warm.values
	default:
		p.own, err = zeros(ctx, p.own, values)
		p.messages = p.own
	}
	return warmed, err
}

// sweep updates each belief in turn, and the messages from it to the nodes
// still to come. It returns the sum of what it took off those to normalise them.
// Unless only is nil, it keeps to the places listed there.
func (p *passing) sweep(ctx context.Context, only []int32, forward bool) (total float64, err error) {
	var sum tally
	switch {
	case only != nil:
		sum, err = p.sweepPlaces(ctx, only, 0, len(only), forward)
	case p.graph.isLargeGrid():
		sum, err = p.sweepStrips(ctx, forward, func(p *passing, lo, hi int) (tally, error) { return p.sweepPlaces(ctx, nil, lo, hi, forward) })
	default:
		sum, err = p.sweepPlaces(ctx, nil, 0, p.graph.nodes, forward)
	}
	p.size, p.imprecise = sum.size, p.imprecise || sum.imprecise
	return sum.total, err
}

// sweepPlaces is sweep for the places from lo up to hi, or for that part of only.
func (p *passing) sweepPlaces(ctx context.Context, only []int32, lo, hi int, forward bool) (sum tally, err error) {
	g, width, rho := p.graph, p.width, 1/float32(p.forests)
	next, step := hi-1, -1
	if forward {
		next, step = lo, 1
	}
	for ; lo <= next && next < hi; next += step {
		at := next
		if only != nil {
			at = int(only[next])
		}
		i, s := g.nodeAt(at), g.spanAt(at)
		if only == nil && g.isLargeGrid() {
			p.prefetchLinks(i + step*prefetchNodes)
		}
		belief := p.row(p.beliefs, i)
		p.AddRows(belief, p.nodes[i*width:], p.messages[int(s.first)*width:], int(s.end-s.first), rho)
		from, to, gamma := s.first, s.middle, float32(1)
		if forward {
			from, to = s.middle, s.end
		}
		if p.reweighted && !p.sum {
			gamma /= float32(s.chains())
		}
		for k := from; k < to; k++ {
			if !sum.take(p.send(belief, k, gamma)) {
				return sum, ErrInfeasible
			}
			if p.checkDue() && ctx.Err() != nil {
				return sum, ctx.Err()
			}
		}
		if p.checkDue() && ctx.Err() != nil {
			return sum, ctx.Err()
		}
	}
	return sum, nil
}

// send updates the message that leaves by link k.
func (p *passing) send(belief []float32, k int32, gamma float32) (shift float64) {
	dst := p.row(p.messages, int(p.graph.link(k).back))
	if p.damping == 0 {
		return p.compute(dst, belief, k, gamma)
	}
	fresh := p.row(p.scratch, 0)
	shift = p.compute(fresh, belief, k, gamma)
	p.AddRows(dst, p.zeros, dst, 1, p.damping)
	p.AddRows(dst, dst, fresh, 1, 1-p.damping)
	return shift
}

// compute sets dst to the message that leaves by link k, less shift.
func (p *passing) compute(dst, belief []float32, k int32, gamma float32) (shift float64) {
	l, t := p.graph.link(k), p.scaledTables
	table, back := t.index(p.graph, int(l.edge)), p.row(p.messages, int(k))
	if !p.sum {
		return float64(p.maxMessage(dst, belief, back, t, l.side, table, gamma))
	}
	if t.structured() {
		return p.sumMessage(dst, belief, back, t, table)
	}
	peak, least := p.SumMessage(dst, belief, back, t.table(t.factors[l.side], table))
	if shift = float64(peak) + float64(t.peaks[table]); least < tinySum {
		return p.recomputeInLogs(dst, belief, back, t.table(t.scores[1-l.side], table), shift)
	}
	return shift
}

// recomputeInLogs recomputes, in the log domain, the values of a message whose sums may
// have underflowed. columns has a row for each. It returns the new shift.
func (p *passing) recomputeInLogs(message, belief, back, columns []float32, shift float64) float64 {
	cavity, exact := p.cavity(1, belief, back), p.exact[:p.labels]
	for j, v := range message[:p.labels] {
		if exact[j] = float64(v) + shift; !(v > logTinySum) || math.Abs(shift) > farShift {
			exact[j] = logSumExp(cavity, p.row(columns, j))
		}
	}
	return p.normaliseExact(message)
}

// normaliseExact sets a message to the values of exact less the greatest, which it returns.
func (p *passing) normaliseExact(message []float32) float64 {
	top := max(slices.Max(p.exact), -math.MaxFloat32)
	for j, v := range p.exact {
		message[j] = float32(v - top)
	}
	return top
}

const (
	logTinySum    = -59 // just above log tinySum
	farShift      = 1e6 // beyond which even float64 sums with it lose digits
	negligibleLog = -24 // of a share that a sum can do without
)

// logSumExp returns log Σ exp(a[i] + b[i]).
func logSumExp(a, b []float32) float64 {
	top, sum := math.Inf(-1), 0.0
	for i, v := range a {
		if s := float64(v) + float64(b[i]); s > top {
			top = s
		}
	}
	for i, v := range a {
		if d := float64(v) + float64(b[i]) - top; d == 0 {
			sum++
		} else if d > negligibleLog {
			sum += math.Exp(d)
		}
	}
	if sum <= 1 {
		return top
	}
	return top + math.Log(sum)
}

// cavity sets row r of scratch to belief − back, and returns it unpadded.
func (p *passing) cavity(r int, belief, back []float32) []float32 {
	row := p.row(p.scratch, r)
	for i := range row {
		row[i] = simd.Cavity(belief[i], back[i])
	}
	return row[:p.labels]
}

// normalise sets the probabilities of the nodes from lo up to hi from their beliefs.
func (p *passing) normalise(lo, hi int) (tally, error) {
	rows := p.rows(p.probabilities, lo, hi)
	simd.SoftRows(rows, p.rows(p.beliefs, lo, hi), p.peaks[lo:hi], p.width)
	for _, peak := range p.peaks[lo:hi] {
		if peak <= -math.MaxFloat32 {
			return tally{}, ErrInfeasible
		}
	}
	p.UnitRows(rows, rows, nil, p.sums[lo:hi])
	return tally{}, nil
}

// renormalise is normalise, and also finds the greatest change. Without reweighting it keeps all changes in moves.
func (p *passing) renormalise(lo, hi int) (tally, error) {
	rows := p.rows(p.probabilities, lo, hi)
	var moves []float32
	if p.reweighted {
		p.run = resize(p.run, len(rows))
		moves = p.run
	} else {
		moves = p.rows(p.moves, lo, hi)
	}
	copy(moves, rows)
	_, err := p.normalise(lo, hi)
	simd.Axpy(-1, rows, moves)
	return tally{moved: simd.MaxAbs(moves)}, err
}

// keepProbabilities makes dst the place of the probabilities.
func (p *passing) keepProbabilities(dst []float32) {
	p.probabilities, p.peaks, p.sums = dst, resize(p.peaks, p.graph.nodes), resize(p.sums, p.graph.nodes)
}

// logSum returns log Σ exp(belief[i]), after normalise.
func (p *passing) logSum(i int) float64 { return float64(p.peaks[i]) + math.Log(float64(p.sums[i])) }

// sumBound completes the total of a forward sweep, after normalise, with the
// chains that end at each node. On a forest the result is log Z itself.
func (p *passing) sumBound(ctx context.Context, total float64) (float64, error) {
	for at := range p.graph.nodes {
		s := p.graph.spanAt(at)
		if ending := p.forests - int(s.end-s.middle); ending > 0 {
			total += float64(ending) * p.logSum(p.graph.nodeAt(at))
		}
		if p.checkDue() && ctx.Err() != nil {
			return 0, ctx.Err()
		}
	}
	return total / float64(p.forests), nil
}

// maxBound is sumBound for max-product on a loopy graph.
func (p *passing) maxBound(ctx context.Context, total float64) (float64, error) {
	for i, s := range p.graph.spans {
		if ending := s.chains() - int(s.end-s.middle); ending > 0 {
			belief := p.row(p.beliefs, i)
			term := float64(belief[p.Best(belief, p.zeros)]) * float64(ending) / float64(s.chains())
			total, p.size = total+term, p.size+math.Abs(term)
		}
		if p.checkDue() && ctx.Err() != nil {
			return 0, ctx.Err()
		}
	}
	return total, nil
}

// conditional returns two rows whose sum scores the labels of the node at a place, from the
// labels of its later neighbours and the messages of its earlier ones.
func (p *passing) conditional(at int, labels []int32) (a, b []float32) {
	s := p.graph.spanAt(at)
	a, b = p.row(p.scratch, 0), p.zeros
	if node := p.row(p.nodes, p.graph.nodeAt(at)); p.inPlace {
		p.addMessages(a, node, p.graph.links[s.first:s.middle])
	} else {
		p.AddRows(a, node, p.messages[int(s.first)*p.width:], int(s.middle-s.first), 1)
	}
	for k := s.middle; k < s.end; k++ {
		if row, scale := p.edgeRow(p.graph.link(k), labels); scale == 1 && k+1 == s.end {
			b = row
		} else {
			p.AddRows(a, a, row, 1, scale)
		}
	}
	return a, b
}

// backtrack labels the nodes from place at of the order back to the first, after
// a forward sweep. Each choice sees those made before, so ties cannot clash.
func (p *passing) backtrack(ctx context.Context, labels []int32, at int) error {
	for ; at >= 0; at-- {
		if labels[p.graph.nodeAt(at)] = p.Best(p.conditional(at, labels)); p.checkDue() && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// sweepToRoots passes the messages of a forest to its roots.
func (p *passing) sweepToRoots(ctx context.Context, m *model, r rule) (total float64, err error) {
	if _, err := p.start(ctx, m, r, nil); err != nil {
		return 0, err
	}
	return p.sweep(ctx, nil, true)
}

func (p *passing) decodeForest(ctx context.Context, m *model, labels []int32) error {
	if _, err := p.sweepToRoots(ctx, m, rule{}); err != nil {
		return err
	}
	return p.backtrack(ctx, labels, len(labels)-1)
}

func (p *passing) sumForest(ctx context.Context, m *model, out *Marginals) error {
	total, err := p.sweepToRoots(ctx, m, rule{sum: true})
	if err != nil {
		return err
	}
	if _, err = p.sweep(ctx, nil, false); err != nil {
		return err
	}
	p.keepProbabilities(out.Nodes)
	if _, err := p.visitAll(ctx, (*passing).normalise); err != nil {
		return err
	}
	// The way back leaves the beliefs of the roots as they were.
	out.Status, out.pairs = solved, p
	out.LogZ, err = p.sumBound(ctx, total)
	return err
}

func (p *passing) addEdges(dst []float32, from, to int, weight float32) {
	for e := from; e < to; e++ {
		sum, _ := p.joint(e)
		simd.Axpy(weight/sum, p.pairs[:len(dst)], dst)
	}
}

// logEdgeSum returns the logarithm of the sum of the belief of edge e.
func (p *passing) logEdgeSum(e int) float64 {
	if p.tables.structured() {
		logSum, _ := p.distanceMoments(e)
		return logSum
	}
	sum, shift := p.joint(e)
	return shift + math.Log(float64(sum))
}

// joint sets pairs to the belief of edge e, over exp(shift), and returns its sum.
func (p *passing) joint(e int) (sum float32, shift float64) {
	k, edge, t, table := p.graph.linkOf(e), p.graph.Edge(e), p.scaledTables, p.scaledTables.index(p.graph, e)
	from := p.cavity(0, p.row(p.beliefs, int(edge.From)), p.row(p.messages, int(k)))
	to := p.cavity(1, p.row(p.beliefs, int(edge.To)), p.row(p.messages, int(p.graph.link(k).back)))
	if p.pairs = resize(p.pairs, p.PairRoom()); !t.structured() {
		var peaks [2]float32
		factors := p.scratch[2*p.width:]
		simd.SoftRows(factors, p.scratch, peaks[:], p.width)
		if sum = p.PairSums(p.pairs, factors, factors[p.width:], p.ones[:1], t.table(t.factors[0], table)); sum >= tinySum {
			return sum, float64(peaks[0]) + float64(peaks[1]) + float64(t.peaks[table])
		}
	}
	score := func(a, b int) float64 {
		return float64(from[a]) + float64(to[b]) + float64(t.at(table, int32(a), int32(b)))
	}
	shift = -math.MaxFloat32
	for a := range from {
		for b := range to {
			shift = max(shift, score(a, b))
		}
	}
	pairs := p.pairs[:p.labels*p.labels]
	for a := range from {
		for b := range to {
			pairs[a*p.labels+b] = float32(score(a, b) - shift)
		}
	}
	simd.Exp(pairs, pairs, 1)
	sum = 0
	for _, v := range pairs {
		sum += v
	}
	return max(sum, 1), shift
}

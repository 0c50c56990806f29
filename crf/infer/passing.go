package infer

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/seq"
	"github.com/marginal/marginal/internal/simd"
)

// tinySum is the least sum of factors that underflow cannot have spoilt.
const tinySum = 1e-26

// A sweep over more messages than the cache holds fetches them so many links ahead.
const cachedValues, linksAhead = 1 << 20, 32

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
type rule struct{ sum, reweighted bool }

// passing holds messages and beliefs as logarithms, so that none underflows.
type passing struct {
	*model
	*layout
	rule
	forests int     // K, or 1
	damping float32 // the share of a message that stays
	heated  *Tables // table/ρ

	messages []float32 // a row for each link
	beliefs  []float32
	// exp(belief) = exp(peaks)·sums·probabilities, after normalise.
	peaks, sums []float32
	// size is the sum of the magnitudes in the last bound, for its rounding error.
	size float64
	// strained is set once a message has been large enough to cost precision.
	strained bool

	chain        chainLayout
	scaled       Tables
	own, scratch []float32
}

// start sets up a rule, with the messages of warm if those fit, or else zeros.
// It reports whether they did.
func (p *passing) start(m *model, r rule, warm *Messages) (warmed bool) {
	p.model, p.layout, p.rule = m, p.chain.of(m.graph), r
	p.forests, p.damping, p.heated, p.strained = 1, 0, m.tables, false
	if r.sum && r.reweighted {
		p.forests, p.heated = p.chains, &p.scaled
		p.scaled.setScaled(m.tables, float32(p.forests))
	}
	if r.sum {
		p.heated.exponentiate()
	}
	p.beliefs, p.scratch = floats(p.beliefs, len(m.nodes)), floats(p.scratch, 4*m.width)
	if warm != nil {
		p.messages, warmed = warm.take(r, m.labels, len(p.links)*m.width)
		return warmed
	}
	p.own = cleared(p.own, len(p.links)*m.width)
	p.messages = p.own
	return false
}

// sweep updates each belief in turn, and the messages from it to the nodes
// still to come. It returns the sum of what it took off those to normalise them.
func (p *passing) sweep(ctx context.Context, forward bool) (total float64, err error) {
	width, rho, budget := p.width, 1/float32(p.forests), p.patience
	at, step := len(p.order)-1, -1
	if forward {
		at, step = 0, 1
	}
	size, far := 0.0, width > 2 && len(p.messages) > cachedValues
	for ; uint(at) < uint(len(p.order)); at += step {
		i := int(p.order[at])
		s, belief := p.spans[i], p.row(p.beliefs, i)
		p.AddRows(belief, p.nodes[i*width:], p.messages[int(s.first)*width:], int(s.end-s.first), rho)
		from, to, gamma := s.first, s.middle, float32(1)
		if forward {
			from, to = s.middle, s.end
		}
		if p.reweighted && !p.sum {
			gamma /= float32(s.chains())
		}
		for k := from; k < to; k++ {
			if ahead := int(k) + step*linksAhead; far && uint(ahead) < uint(len(p.links)) {
				simd.Prefetch(p.row(p.messages, ahead))
				simd.Prefetch(p.row(p.messages, int(p.links[ahead].back)))
			}
			shift := p.send(belief, int(k), gamma)
			if shift <= -math.MaxFloat32 {
				return 0, ErrInfeasible
			}
			if total, size = total+shift, size+math.Abs(shift); math.Abs(shift) > -veryLow/10 {
				p.strained = true
			}
			if budget--; budget < 0 {
				if budget = p.patience; ctx.Err() != nil {
					return 0, ctx.Err()
				}
			}
		}
	}
	p.size = size
	return total, nil
}

// send updates the message that leaves by link k.
func (p *passing) send(belief []float32, k int, gamma float32) (shift float64) {
	dst := p.row(p.messages, int(p.links[k].back))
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
func (p *passing) compute(dst, belief []float32, k int, gamma float32) (shift float64) {
	l, t := &p.links[k], p.heated
	table, back := t.index(p.graph, int(l.edge)), p.row(p.messages, k)
	if !p.sum {
		return float64(p.MaxMessage(dst, belief, back, t.table(t.scores[l.side], table), gamma))
	}
	peak, least := p.SumMessage(dst, belief, back, t.table(t.factors[l.side], table))
	if shift = float64(peak) + float64(t.peaks[table]); least < tinySum {
		return p.mend(dst, belief, back, t.table(t.scores[1-l.side], table), shift)
	}
	return shift
}

// mend recomputes, in the log domain, the values of a message whose sums may
// have underflowed. columns has a row for each. It returns the new shift.
func (p *passing) mend(message, belief, back, columns []float32, shift float64) float64 {
	cavity, exact := p.cavity(1, belief, back), p.exact[:p.labels]
	top := math.Inf(-1)
	for j, v := range message[:p.labels] {
		if exact[j] = float64(v) + shift; !(v > logTinySum) || math.Abs(shift) > farShift {
			exact[j] = logSumExp(cavity, p.row(columns, j))
		}
		top = max(top, exact[j])
	}
	top = max(top, -math.MaxFloat32)
	for j, v := range exact {
		message[j] = float32(v - top)
	}
	return top
}

const (
	logTinySum = -59 // just above log tinySum
	farShift   = 1e6 // beyond which even float64 sums with it lose digits
)

// logSumExp returns log Σ exp(a[i] + b[i]).
func logSumExp(a, b []float32) float64 {
	const negligible = -24
	top, sum := math.Inf(-1), 0.0
	for i, v := range a {
		if s := float64(v) + float64(b[i]); s > top {
			top = s
		}
	}
	for i, v := range a {
		if d := float64(v) + float64(b[i]) - top; d == 0 {
			sum++
		} else if d > negligible {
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

// normalise turns the beliefs into probabilities.
func (p *passing) normalise(dst []float32) error {
	p.peaks, p.sums = seq.Resize(p.peaks, len(p.order)), seq.Resize(p.sums, len(p.order))
	simd.SoftRows(dst, p.beliefs, p.peaks, p.width)
	for _, peak := range p.peaks {
		if peak <= -math.MaxFloat32 {
			return ErrInfeasible
		}
	}
	p.UnitRows(dst, dst, nil, p.sums)
	return nil
}

// logSum returns log Σ exp(belief[i]), after normalise.
func (p *passing) logSum(i int) float64 { return float64(p.peaks[i]) + math.Log(float64(p.sums[i])) }

// sumBound completes the total of a forward sweep, after normalise, with the
// chains that end at each node. On a forest the result is log Z itself.
func (p *passing) sumBound(total float64) float64 {
	for i, s := range p.spans {
		if ending := p.forests - int(s.end-s.middle); ending > 0 {
			total += float64(ending) * p.logSum(i)
		}
	}
	return total / float64(p.forests)
}

// maxBound is sumBound for max-product.
func (p *passing) maxBound(total float64) float64 {
	for i, s := range p.spans {
		if ending := s.chains() - int(s.end-s.middle); ending > 0 {
			belief := p.row(p.beliefs, i)
			term := float64(belief[p.Best(belief, p.zeros)]) * float64(ending) / float64(s.chains())
			total, p.size = total+term, p.size+math.Abs(term)
		}
	}
	return total
}

// given returns two rows whose sum scores the labels of node i, from the labels
// of its later neighbours and the messages of its earlier ones.
func (p *passing) given(i int, labels []int32) (a, b []float32) {
	s := p.spans[i]
	a, b = p.row(p.scratch, 0), p.zeros
	p.AddRows(a, p.row(p.nodes, i), p.messages[int(s.first)*p.width:], int(s.middle-s.first), 1)
	for k, l := range p.links[s.middle:s.end] {
		if k > 0 {
			p.AddRows(a, a, b, 1, 1)
		}
		b = p.row(p.tables.scores[1-l.side], p.tables.index(p.graph, int(l.edge))*p.labels+int(labels[l.node]))
	}
	return a, b
}

// choose labels the nodes from place at of the order back to the first, after
// a forward sweep. Each choice sees those made before, so ties cannot clash.
func (p *passing) choose(ctx context.Context, labels []int32, at int) error {
	for place, i := range slices.Backward(p.order[:at+1]) {
		if (place+1)%(1<<14) == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		labels[i] = p.Best(p.given(int(i), labels))
	}
	return nil
}

func (p *passing) decodeForest(ctx context.Context, m *model, labels []int32) error {
	p.start(m, rule{}, nil)
	if _, err := p.sweep(ctx, true); err != nil {
		return err
	}
	return p.choose(ctx, labels, len(labels)-1)
}

func (p *passing) sumForest(ctx context.Context, m *model, out *Marginals) error {
	p.start(m, rule{sum: true}, nil)
	total, err := p.sweep(ctx, true)
	if err != nil {
		return err
	}
	if _, err = p.sweep(ctx, false); err != nil {
		return err
	}
	if err := p.normalise(out.Nodes); err != nil {
		return err
	}
	// The way back leaves the beliefs of the roots as they were.
	out.LogZ, out.Status, out.pairs = p.sumBound(total), solved, p
	return nil
}

func (p *passing) addEdges(dst []float32, from, to int, weight float32) {
	for e := from; e < to; e++ {
		sum, _ := p.joint(e)
		simd.Axpy(weight/sum, p.pairs[:len(dst)], dst)
	}
}

// joint sets pairs to the belief of edge e, over exp(shift), and returns its sum.
func (p *passing) joint(e int) (sum float32, shift float64) {
	k, t, table := int(p.toward[e]), p.heated, p.heated.index(p.graph, e)
	from := p.cavity(0, p.row(p.beliefs, int(p.edges[e].From)), p.row(p.messages, k))
	to := p.cavity(1, p.row(p.beliefs, int(p.edges[e].To)), p.row(p.messages, int(p.links[k].back)))
	var peaks [2]float32
	factors := p.scratch[2*p.width:]
	simd.SoftRows(factors, p.scratch, peaks[:], p.width)
	if sum = p.PairSums(p.pairs, factors, factors[p.width:], p.ones[:1], t.table(t.factors[0], table)); sum >= tinySum {
		return sum, float64(peaks[0]) + float64(peaks[1]) + float64(t.peaks[table])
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

package infer

import (
	"cmp"
	"context"
	"math"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// Messages keeps the state of inference on one loopy graph, so that a call with
// similar scores needs fewer iterations. The zero value is ready. It takes
// up to 8·[Stride] bytes for each edge, and serves one call at a time. A change of
// size, of method or between Decode and Marginals starts it afresh.
type Messages struct {
	values []float32
	rule   rule
	labels int
}

// take makes m n values, and reports whether they are those of the last call.
func (m *Messages) take(ctx context.Context, r rule, labels, n int) (warmed bool, err error) {
	if m.rule != r || m.labels != labels || len(m.values) != n {
		m.labels = 0
		if m.values, err = zeros(ctx, m.values, n); err == nil {
			m.rule, m.labels = r, labels
		}
		return false, err
	}
	// What was forbidden, or nearly, may now be allowed.
	const extreme = 1e3
	width := Stride(labels)
	return true, work.Chunks(ctx, n/width, width, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			row := m.values[i*width:][:labels]
			for j, v := range row {
				if !(-extreme < v && v < extreme) {
					row[j] = 0
				}
			}
		}
		return nil
	})
}

// loopy iterates message passing. TRW-S (Kolmogorov, 2006) covers the graph with chains that follow the order
// of the nodes, and shares each node's scores among the chains through it. The sum of their best scores is an
// upper bound, which no sweep raises. A labelling is read off after each sweep, and is optimal if it meets the bound.
type loopy struct {
	passing
	warmed  bool
	maxIter int
	tol     float64

	lastProgress float64 // the bound when it last made headway
	stalls       int     // iterations since then
	trial        []int32
	search       feasibleSearch
	active       activeRegion
	fusion       fusion
	gap          gapRule
}

func (l *loopy) begin(ctx context.Context, s *Solver, sum bool, warm *Messages) (err error) {
	r := rule{sum: sum, reweighted: s.Method != LoopyBP}
	r.inPlace = !sum && r.reweighted && s.model.graph.isLargeGrid()
	if l.warmed, err = l.start(ctx, &s.model, r, warm); err != nil {
		return err
	}
	l.maxIter, l.tol = cmp.Or(s.MaxIterations, 200), cmp.Or(s.Tolerance, 1e-4)
	if l.gap = (gapRule{share: s.Gap, energy: math.Inf(1)}); s.Gap == 0 && l.graph.nodes > largeGraph {
		l.gap.share = defaultGap
	}
	if !l.reweighted {
		l.damping = float32(max(cmp.Or(s.Damping, 0.5), 0))
		l.moves = resize(l.moves, len(l.nodes))
	}
	if sum || !l.reweighted {
		s.marginals.Nodes, err = zeros(ctx, s.marginals.Nodes, len(l.nodes))
		l.keepProbabilities(s.marginals.Nodes)
	}
	return err
}

// sweepTwice sweeps back and forth. It returns the total of the forward sweep, and
// whether the probabilities stood still.
func (l *loopy) sweepTwice(ctx context.Context, iteration int) (total float64, still bool, err error) {
	if err = ctx.Err(); err == nil && !l.reweighted {
		err = l.sweepActive(ctx, iteration)
	}
	if err != nil {
		return 0, false, err
	}
	still = true
	for _, forward := range [...]bool{false, true} {
		if total, err = l.sweep(ctx, nil, forward); err != nil {
			return 0, false, err
		}
		update := (*passing).renormalise
		if l.reweighted && !forward { // A descent cannot cycle, so one sweep tells.
			update = (*passing).normalise
		}
		change, err := l.visitAll(ctx, update)
		if err != nil {
			return 0, false, err
		}
		still = still && float64(change.moved) <= l.tol
	}
	return total, still && l.isConsistent(ctx), ctx.Err()
}

// isConsistent reports whether the belief of each edge sums to those of its nodes.
// Nodes that are all but certain can stand still for long before it does.
func (l *loopy) isConsistent(ctx context.Context) bool {
	message, implied := l.row(l.scratch, 0), l.row(l.scratch, 2)
	var peak [1]float32
	for j, s := range l.graph.spans {
		end := s.middle // undamped, the forward sweep has seen to the rest
		if l.damping > 0 {
			end = s.end
		}
		for k := s.first; k < end; k++ {
			i := int(l.graph.links[k].node)
			l.compute(message, l.row(l.beliefs, j), k, 1)
			l.cavity(2, l.row(l.beliefs, i), l.row(l.messages, int(l.graph.links[k].back)))
			l.AddRows(implied, implied, message, 1, 1)
			simd.SoftRows(implied, implied, peak[:], l.width)
			l.UnitRows(implied, implied, nil, peak[:])
			l.AddRows(implied, implied, l.row(l.probabilities, i), 1, -1)
			if !(peak[0] > 0) || float64(simd.MaxAbs(implied)) > 10*l.tol || l.checkDue() && ctx.Err() != nil {
				return false
			}
		}
	}
	return true
}

func (l *loopy) marginals(ctx context.Context, out *Marginals) (err error) {
	var total float64
	out.Status, out.pairs = Status{}, &l.passing
	for ; !out.Converged && out.Iterations < l.maxIter; out.Iterations++ {
		if total, out.Converged, err = l.sweepTwice(ctx, out.Iterations); err != nil {
			return err
		}
	}
	if l.reweighted {
		out.LogZ, err = l.sumBound(ctx, total)
	} else {
		out.LogZ, err = l.bethe(ctx)
	}
	return err
}

// bethe returns Σ log Z(edge) − Σ (degree − 1)·log Z(node), which at a fixed
// point is the Bethe estimate of log Z.
func (l *loopy) bethe(ctx context.Context) (logZ float64, err error) {
	for e := range l.graph.edges {
		if logZ += l.logEdgeSum(e); l.checkDue() && ctx.Err() != nil {
			return 0, ctx.Err()
		}
	}
	for i, s := range l.graph.spans {
		if logZ -= float64(s.end-s.first-1) * l.logSum(i); l.checkDue() && ctx.Err() != nil {
			return 0, ctx.Err()
		}
	}
	return logZ, nil
}

// decode keeps the best parts of the labellings of all iterations in labels.
func (l *loopy) decode(ctx context.Context, labels []int32) (best Labelling, err error) {
	best = Labelling{Labels: labels, Score: math.Inf(-1), Bound: math.Inf(1)}
	l.trial = array.Resize(l.trial, len(labels))
	l.active.used, l.active.failed = false, false
	for l.lastProgress, l.stalls = best.Bound, 0; !best.Converged && best.Iterations < l.maxIter; best.Iterations++ {
		if err := l.improve(ctx, &best); err != nil {
			return Labelling{}, err
		}
		if l.reweighted {
			l.setStatus(&best)
			enough, err := l.littleLeft(ctx, &best)
			if err != nil {
				return Labelling{}, err
			}
			best.Converged = best.Converged || enough
		}
	}
	if math.IsInf(best.Score, -1) {
		if l.inPlace { // The search reads the messages of earlier neighbours.
			if _, err := l.sweepInPlace(ctx, true, l.trial); err != nil {
				return Labelling{}, err
			}
		}
		if err := l.search.find(ctx, &l.passing, labels); err != nil {
			return Labelling{}, err
		}
		if best.Score, err = l.score(ctx, labels); err != nil {
			return Labelling{}, err
		}
		l.setStatus(&best)
	}
	best.Bound = max(best.Bound, best.Score)
	return best, nil
}

// improve runs an iteration, which may lower the bound of best and raise its score.
func (l *loopy) improve(ctx context.Context, best *Labelling) (err error) {
	switch {
	case l.inPlace:
		return l.iterateInPlace(ctx, best)
	case l.reweighted:
		err = l.iterateTRWS(ctx, best)
	default:
		_, best.Converged, err = l.sweepTwice(ctx, best.Iterations)
	}
	if err == nil {
		err = l.backtrack(ctx, l.trial, len(l.trial)-1)
	}
	if err != nil {
		return err
	}
	return l.fuse(ctx, best)
}

// iterateTRWS runs an iteration of TRW-S, and lowers the bound of best. Only whole sweeps are
// sure to descend, so if the bound ever rises there are no others from then on.
func (l *loopy) iterateTRWS(ctx context.Context, best *Labelling) (err error) {
	if err = ctx.Err(); err == nil && !l.active.failed {
		err = l.sweepActive(ctx, best.Iterations)
	}
	if err == nil && (l.warmed || best.Iterations > 0) {
		_, err = l.sweep(ctx, nil, false)
	}
	if err != nil {
		return err
	}
	bound, err := l.sweep(ctx, nil, true)
	if err != nil {
		return err
	}
	if bound, err = l.maxBound(ctx, bound); err != nil {
		return err
	}
	if math.IsInf(bound, -1) {
		return ErrInfeasible
	}
	if l.active.used && bound > best.Bound {
		l.active.failed, bound = l.active.failed || bound > best.Bound+l.rounding(), best.Bound
	}
	best.Bound = bound
	return nil
}

// rounding returns how far the last bound may be off.
func (l *loopy) rounding() float64 { return 0x1p-22 * l.size }

// setStatus sets the status of best. The bound has stopped once it has come down by
// too little over a window of iterations.
func (l *loopy) setStatus(best *Labelling) {
	gap, rounding := best.Bound-best.Score, l.rounding()
	if math.IsInf(gap, 1) {
		gap = 1
	} else {
		best.Exact = gap <= rounding
	}
	if l.stalls++; l.lastProgress-best.Bound > max(window*l.tol*gap, rounding/4) {
		l.lastProgress, l.stalls = best.Bound, 0
	}
	best.Converged = best.Converged || best.Exact || l.stalls >= window
}

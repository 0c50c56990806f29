package infer

import (
	"cmp"
	"context"
	"math"

	"github.com/marginal/marginal/internal/seq"
	"github.com/marginal/marginal/internal/simd"
)

// Messages keeps the state of inference on one loopy graph, so that a call with
// similar scores needs fewer iterations. The zero value is ready. It takes
// 8·[Stride] bytes for each edge, and serves one call at a time. A change of
// size, of method or between Decode and Marginals starts it afresh.
type Messages struct {
	values []float32
	rule   rule
	labels int
}

// take returns n values, and whether they are those of the last call.
func (m *Messages) take(r rule, labels, n int) (values []float32, warmed bool) {
	if m.rule != r || m.labels != labels || len(m.values) != n {
		*m = Messages{cleared(m.values, n), r, labels}
		return m.values, false
	}
	// What was forbidden, or nearly, may now be allowed.
	const extreme = 1e3
	for i := 0; i < n; i += Stride(labels) {
		row := m.values[i:][:labels]
		for j, v := range row {
			if !(-extreme < v && v < extreme) {
				row[j] = 0
			}
		}
	}
	return m.values, true
}

// loopy iterates message passing.
type loopy struct {
	passing
	warmed  bool
	maxIter int
	tol     float64

	latest, before []float32 // probabilities, to watch them settle
	mark           float64   // the bound when it last made headway
	stalls         int       // iterations since then
	trial          []int32
	search         search
}

func (l *loopy) begin(s *Solver, sum bool, warm *Messages) {
	l.warmed = l.start(&s.model, rule{sum, s.Method != LoopyBP}, warm)
	l.maxIter, l.tol = cmp.Or(s.MaxIterations, 200), cmp.Or(s.Tolerance, 1e-4)
	if !l.reweighted {
		l.damping = float32(max(cmp.Or(s.Damping, 0.5), 0))
	}
	if sum || !l.reweighted {
		l.latest, l.before = cleared(l.latest, len(l.nodes)), floats(l.before, len(l.nodes))
	}
}

// settle sweeps back and forth. It returns the total of the forward sweep, and
// whether the probabilities stood still.
func (l *loopy) settle(ctx context.Context) (total float64, still bool, err error) {
	if err := ctx.Err(); err != nil {
		return 0, false, err
	}
	still = true
	for _, forward := range [...]bool{false, true} {
		if total, err = l.sweep(ctx, forward); err != nil {
			return 0, false, err
		}
		l.latest, l.before = l.before, l.latest
		if err := l.normalise(l.latest); err != nil {
			return 0, false, err
		}
		// A descent cannot cycle, so one sweep tells.
		if forward || !l.reweighted {
			simd.Axpy(-1, l.latest, l.before)
			still = still && float64(simd.MaxAbs(l.before)) <= l.tol
		}
	}
	return total, still && l.agreed(ctx), ctx.Err()
}

// agreed reports whether the belief of each edge sums to those of its nodes.
// Nodes that are all but certain can stand still for long before it does.
func (l *loopy) agreed(ctx context.Context) bool {
	message, implied := l.row(l.scratch, 0), l.row(l.scratch, 2)
	var peak [1]float32
	for j, s := range l.spans {
		if j%l.patience == 0 && ctx.Err() != nil {
			return false
		}
		end := s.middle // undamped, the forward sweep has seen to the rest
		if l.damping > 0 {
			end = s.end
		}
		for k := int(s.first); k < int(end); k++ {
			i := int(l.links[k].node)
			l.compute(message, l.row(l.beliefs, j), k, 1)
			l.cavity(2, l.row(l.beliefs, i), l.row(l.messages, int(l.links[k].back)))
			l.AddRows(implied, implied, message, 1, 1)
			simd.SoftRows(implied, implied, peak[:], l.width)
			l.UnitRows(implied, implied, nil, peak[:])
			l.AddRows(implied, implied, l.row(l.latest, i), 1, -1)
			if !(peak[0] > 0) || float64(simd.MaxAbs(implied)) > 10*l.tol {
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
		if total, out.Converged, err = l.settle(ctx); err != nil {
			return err
		}
	}
	copy(out.Nodes, l.latest)
	if l.reweighted {
		out.LogZ = l.sumBound(total)
	} else {
		out.LogZ = l.bethe(ctx)
	}
	return ctx.Err()
}

// bethe returns Σ log Z(edge) − Σ (degree − 1)·log Z(node), which at a fixed
// point is the Bethe estimate of log Z.
func (l *loopy) bethe(ctx context.Context) (logZ float64) {
	for e := range l.edges {
		if e%l.patience == 0 && ctx.Err() != nil {
			return 0
		}
		sum, shift := l.joint(e)
		logZ += shift + math.Log(float64(sum))
	}
	for i, s := range l.spans {
		logZ -= float64(s.end-s.first-1) * l.logSum(i)
	}
	return logZ
}

// decode keeps the best labelling of all iterations in labels.
func (l *loopy) decode(ctx context.Context, labels []int32) (best Labelling, err error) {
	best = Labelling{Labels: labels, Score: math.Inf(-1), Bound: math.Inf(1)}
	l.trial = seq.Resize(l.trial, len(labels))
	for l.mark, l.stalls = best.Bound, 0; !best.Converged && best.Iterations < l.maxIter; best.Iterations++ {
		if l.reweighted {
			best.Bound, err = l.tighten(ctx, l.warmed || best.Iterations > 0)
		} else {
			_, best.Converged, err = l.settle(ctx)
		}
		if err != nil {
			return Labelling{}, err
		}
		if err := l.choose(ctx, l.trial, len(labels)-1); err != nil {
			return Labelling{}, err
		}
		if score := l.score(l.trial); score > best.Score {
			best.Score = score
			copy(labels, l.trial)
		}
		if l.reweighted {
			l.judge(&best)
		}
	}
	if math.IsInf(best.Score, -1) {
		if err := l.search.find(ctx, &l.passing, labels); err != nil {
			return Labelling{}, err
		}
		best.Score = l.score(labels)
		l.judge(&best)
	}
	best.Bound = max(best.Bound, best.Score)
	return best, nil
}

// tighten runs an iteration of TRW-S, and returns its bound.
func (l *loopy) tighten(ctx context.Context, back bool) (float64, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if back {
		if _, err := l.sweep(ctx, false); err != nil {
			return 0, err
		}
	}
	total, err := l.sweep(ctx, true)
	if err != nil {
		return 0, err
	}
	if total = l.maxBound(total); math.IsInf(total, -1) {
		return 0, ErrInfeasible
	}
	return total, ctx.Err()
}

// judge sets the status of best. The bound has stopped once it has come down by
// too little over a window of iterations; one alone can be lost in rounding.
func (l *loopy) judge(best *Labelling) {
	const window = 10
	gap, rounding := best.Bound-best.Score, 0x1p-22*l.size
	if math.IsInf(gap, 1) {
		gap = 1
	} else {
		best.Exact = gap <= rounding
	}
	if l.stalls++; l.mark-best.Bound > max(window*l.tol*gap, rounding/4) {
		l.mark, l.stalls = best.Bound, 0
	}
	best.Converged = best.Converged || best.Exact || l.stalls >= window
}

package infer

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// maxScore keeps sums of scores clear of overflow.
const maxScore = 1e30

// maxLabels keeps the size of a table within an int32.
const maxLabels = 1 << 15

var forbidden = float32(math.Inf(-1))

// Sharing says which table an edge uses.
type Sharing int

// The ways to share tables.
const (
	Shared Sharing = iota // one table for all edges
	ByKind                // table k for the edges of kind k
	ByEdge                // table e for edge e
)

// Tables holds the scores of pairs of labels on edges, in the forms that
// inference reads. Prepare them once for any number of graphs: between calls of
// Reset, many goroutines may use them. Tables must not be copied.
type Tables struct {
	labels, width, count int
	sharing              Sharing
	// Each form holds all tables with padded rows: as given, then transposed.
	scores [2][]float32

	// Sum-product makes these when it first needs them.
	mutex   sync.Mutex
	ready   atomic.Bool
	factors [2][]float32 // exp(score − peak)
	peaks   []float32    // the greatest score of each table
}

// NewTables prepares a copy of scores, which holds tables of labels×labels
// values, one after another. In each, the score for label a at an edge's From
// and b at its To is at a·labels+b. A score of -Inf forbids the pair.
func NewTables(ctx context.Context, labels int, sharing Sharing, scores []float32) (*Tables, error) {
	t := new(Tables)
	if err := t.Reset(ctx, labels, sharing, scores); err != nil {
		return nil, err
	}
	return t, nil
}

// Reset is like [NewTables] but reuses the memory of t, which may be the zero
// value. Bad input leaves t unchanged; cancellation may leave it without tables.
func (t *Tables) Reset(ctx context.Context, labels int, sharing Sharing, scores []float32) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	size := labels * labels
	switch {
	case labels < 1 || sharing < Shared || sharing > ByEdge:
		return fmt.Errorf("infer: %w: %d labels with sharing %d", marginal.ErrSetting, labels, sharing)
	case labels > maxLabels:
		return fmt.Errorf("infer: %w: %d labels, over %d", marginal.ErrTooLarge, labels, maxLabels)
	case len(scores)%size != 0 || sharing == Shared && len(scores) != size:
		return fmt.Errorf("infer: %w: %d edge scores for tables of %d by %[3]d", marginal.ErrShape, len(scores), labels)
	}
	err := work.Chunks(ctx, len(scores), 1, func(lo, hi int) error {
		if i := lo + simd.FirstAbove(scores[lo:hi], maxScore); i >= lo {
			return fmt.Errorf("infer: %w: table %d scores labels %d and %d as %v", invalid(scores[i]), i/size, i%size/labels, i%labels, scores[i])
		}
		return nil
	})
	if err != nil {
		return err
	}
	return t.build(ctx, labels, sharing, len(scores)/size, func(lo, hi int) {
		for k := lo; k < hi; k++ {
			t.set(k, scores[k*size:][:size])
		}
	})
}

// set fills in both forms of table k.
func (t *Tables) set(k int, scores []float32) {
	n, width, given, turned := t.labels, t.width, t.table(t.scores[0], k), t.table(t.scores[1], k)
	for a := range n {
		row := given[a*width:][:n]
		for b, v := range scores[a*n:][:n] {
			row[b], turned[b*width+a] = v, v
		}
	}
}

// Labels returns the number of labels.
func (t *Tables) Labels() int { return t.labels }

// Len returns the number of tables.
func (t *Tables) Len() int { return t.count }

// invalid returns the sentinel for a value that is no score.
func invalid(v float32) error {
	if v <= math.MaxFloat32 {
		return marginal.ErrValue
	}
	return marginal.ErrNotFinite
}

// build makes room for tables, with -Inf in the padding, and has set fill in runs of them.
func (t *Tables) build(ctx context.Context, labels int, sharing Sharing, count int, set func(lo, hi int)) error {
	t.width = Stride(labels)
	padded := labels == t.width || labels == t.labels && count <= t.count
	for side, old := range t.scores {
		t.scores[side] = resize(old, count*labels*t.width)
	}
	t.labels, t.sharing, t.count = labels, sharing, count
	t.ready.Store(false)
	err := work.Chunks(ctx, count, labels*t.width, func(lo, hi int) error {
		if !padded {
			fill(t.run(t.scores[0], lo, hi), forbidden)
			fill(t.run(t.scores[1], lo, hi), forbidden)
		}
		set(lo, hi)
		return nil
	})
	if err != nil {
		t.labels, t.count = 0, 0
	}
	return err
}

// run returns the tables of one form from lo up to hi.
func (t *Tables) run(form []float32, lo, hi int) []float32 {
	return form[lo*t.labels*t.width : hi*t.labels*t.width]
}

// table returns table k of one form.
func (t *Tables) table(form []float32, k int) []float32 {
	size := t.labels * t.width
	return form[k*size:][:size]
}

// index returns the number of the table for edge e of g.
func (t *Tables) index(g Graph, e int) int {
	switch {
	case t.sharing == ByEdge:
		return e
	case t.count == 1 || g.layout == nil:
		return 0
	}
	return int(g.edges[e].Kind)
}

// at returns the score of labels a and b in table k.
func (t *Tables) at(k int, a, b int32) float32 {
	return t.scores[0][(k*t.labels+int(a))*t.width+int(b)]
}

// fit checks that t has the tables that g needs.
func (t *Tables) fit(g Graph) error {
	switch {
	case t.sharing == ByEdge && t.count != g.Edges():
		return fmt.Errorf("infer: %w: %d tables for %d edges", marginal.ErrShape, t.count, g.Edges())
	case t.sharing == ByKind && t.count < g.Kinds():
		return fmt.Errorf("infer: %w: %d tables for %d kinds of edge", marginal.ErrShape, t.count, g.Kinds())
	}
	return nil
}

// exponentiate makes sure of factors and peaks.
func (t *Tables) exponentiate(ctx context.Context) error {
	if t.ready.Load() {
		return nil
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.ready.Load() {
		return nil
	}
	t.peaks = array.Resize(t.peaks, t.count)
	for side, scores := range t.scores {
		t.factors[side] = resize(t.factors[side], len(scores))
	}
	err := work.Chunks(ctx, t.count, t.labels*t.width, func(lo, hi int) error {
		for side, scores := range t.scores {
			simd.SoftRows(t.run(t.factors[side], lo, hi), t.run(scores, lo, hi), t.peaks[lo:hi], t.labels*t.width)
		}
		return nil
	})
	t.ready.Store(err == nil)
	return err
}

// setSum sets t to a + b on the edges of g.
func (t *Tables) setSum(ctx context.Context, g Graph, a, b *Tables) error {
	sharing := max(a.sharing, b.sharing)
	source := func(u *Tables, side, k int) []float32 {
		if sharing == ByKind && u.sharing == ByKind {
			return u.table(u.scores[side], k)
		}
		return u.table(u.scores[side], u.index(g, k))
	}
	return t.build(ctx, a.labels, sharing, [...]int{1, g.Kinds(), g.Edges()}[sharing], func(lo, hi int) {
		for k := lo; k < hi; k++ {
			for side, scores := range t.scores {
				copy(t.table(scores, k), source(a, side, k))
				simd.Axpy(1, source(b, side, k), t.table(scores, k))
			}
		}
	})
}

// setScaled sets t to scale·a, for a positive scale.
func (t *Tables) setScaled(ctx context.Context, a *Tables, scale float32) error {
	return t.build(ctx, a.labels, a.sharing, a.count, func(lo, hi int) {
		for side, scores := range t.scores {
			simd.AffinePower(t.run(scores, lo, hi), t.run(a.scores[side], lo, hi), scale, 0, 1)
		}
	})
}

func fill(s []float32, v float32) {
	if len(s) > 0 {
		s[0] = v
	}
	for n := 1; n < len(s); n *= 2 {
		copy(s[n:], s[:n])
	}
}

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
// inference reads: in full, or as weights of a [Distance]. Prepare them once for any number of graphs: between calls of
// Reset, many goroutines may use them. Tables must not be copied.
type Tables struct {
	labels, width, count int
	sharing              Sharing
	// Each form holds all tables with padded rows: as given, then transposed.
	scores [2][]float32

	// Under a distance, a weight stands for each table.
	distance Distance
	weights  []float32
	profile  []float32 // the distance at each difference of labels from 1 − labels on, and padding
	near     []float32 // the part of profile from a difference of 0 on, up to where it reaches far
	far      float32   // the greatest distance

	// Sum-product makes these when it first needs them.
	mutex   sync.Mutex
	ready   atomic.Bool
	factors [2][]float32 // exp(score − peak)
	peaks   []float32    // the greatest score of each table
}

// NewTables prepares a copy of scores, which holds tables of labels×labels
// values, one after another. In each, the score for label a at an edge's From
// and b at its To is at a·labels+b. A score of -Inf forbids the pair.
// Tables that would pass the cap of [marginal.WithMemory] are [marginal.ErrTooLarge].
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
	if err := checkShape(ctx, labels, sharing); err != nil {
		return err
	}
	size := labels * labels
	if len(scores)%size != 0 || sharing == Shared && len(scores) != size {
		return fmt.Errorf("infer: %w: %d edge scores for tables of %d by %[3]d", marginal.ErrShape, len(scores), labels)
	}
	bytes := tableBytes(labels, len(scores)/size)
	if err := checkBytes(ctx, bytes, bytes); err != nil {
		return err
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

func checkShape(ctx context.Context, labels int, sharing Sharing) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case labels < 1 || sharing < Shared || sharing > ByEdge:
		return fmt.Errorf("infer: %w: %d labels with sharing %d", marginal.ErrSetting, labels, sharing)
	case labels > maxLabels:
		return fmt.Errorf("infer: %w: %d labels, over %d", marginal.ErrTooLarge, labels, maxLabels)
	}
	return nil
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
	padded := labels == t.width || labels == t.labels && count <= t.fullTables()
	for side, old := range t.scores {
		t.scores[side] = resize(old, count*labels*t.width)
	}
	t.labels, t.sharing, t.count, t.distance = labels, sharing, count, Distance{}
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

// row returns a padded row of table k, up to a scale: the scores with the given label at one side of the
// edge. Under a distance its padding is finite.
func (t *Tables) row(side int32, k int, label int32) (row []float32, scale float32) {
	if t.structured() {
		return t.profile[t.labels-1-int(label):], -t.weights[k]
	}
	return t.scores[side][(k*t.labels+int(label))*t.width:], 1
}

// at returns the score of labels a and b in table k.
func (t *Tables) at(k int, a, b int32) float32 {
	row, scale := t.row(0, k, a)
	return scale * row[b]
}

// entries returns how many of the given values make a table.
func (t *Tables) entries() int {
	if t.structured() {
		return 1
	}
	return t.labels * t.labels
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
	if t.structured() || t.ready.Load() {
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

// tablesOf returns how many tables a graph needs.
func tablesOf(g Graph, sharing Sharing) int { return [...]int{1, g.Kinds(), g.Edges()}[sharing] }

// sameDistance reports whether the sum of two tables has structure.
func sameDistance(a, b *Tables) bool { return a.structured() && a.distance == b.distance }

// setSum sets t to a + b on the edges of g.
func (t *Tables) setSum(ctx context.Context, g Graph, a, b *Tables) error {
	sharing := max(a.sharing, b.sharing)
	source := func(u *Tables, k int) int {
		if sharing == ByKind && u.sharing == ByKind {
			return k
		}
		return u.index(g, k)
	}
	if sameDistance(a, b) {
		t.buildDistance(a.labels, sharing, a.distance, tablesOf(g, sharing))
		for k := range t.weights {
			t.weights[k] = a.weights[source(a, k)] + b.weights[source(b, k)]
		}
		return nil
	}
	return t.build(ctx, a.labels, sharing, tablesOf(g, sharing), func(lo, hi int) {
		for k := lo; k < hi; k++ {
			for side := range int32(2) {
				for label := range int32(t.labels) {
					dst, _ := t.row(side, k, label)
					first, u := a.row(side, source(a, k), label)
					second, v := b.row(side, source(b, k), label)
					simd.AffinePower(dst[:t.labels], first[:t.labels], u, 0, 1)
					simd.Axpy(v, second[:t.labels], dst[:t.labels])
				}
			}
		}
	})
}

// setScaled sets t to scale·a, for a positive scale.
func (t *Tables) setScaled(ctx context.Context, a *Tables, scale float32) error {
	if weights := a.weights; a.structured() {
		t.buildDistance(a.labels, a.sharing, a.distance, a.count)
		simd.AffinePower(t.weights, weights, scale, 0, 1)
		return nil
	}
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

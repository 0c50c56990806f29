package infer

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/huge"
	"github.com/marginal/marginal/internal/seq"
	"github.com/marginal/marginal/internal/simd"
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
func NewTables(labels int, sharing Sharing, scores []float32) (*Tables, error) {
	t := new(Tables)
	if err := t.Reset(labels, sharing, scores); err != nil {
		return nil, err
	}
	return t, nil
}

// Reset is like [NewTables] but reuses the memory of t, which may be the zero
// value. After an error t is unchanged.
func (t *Tables) Reset(labels int, sharing Sharing, scores []float32) error {
	size := labels * labels
	switch {
	case labels < 1 || sharing < Shared || sharing > ByEdge:
		return fmt.Errorf("infer: %w: %d labels with sharing %d", marginal.ErrSetting, labels, sharing)
	case labels > maxLabels:
		return fmt.Errorf("infer: %w: %d labels, over %d", marginal.ErrTooLarge, labels, maxLabels)
	case len(scores)%size != 0 || sharing == Shared && len(scores) != size:
		return fmt.Errorf("infer: %w: %d edge scores for tables of %d by %[3]d", marginal.ErrShape, len(scores), labels)
	}
	if i := simd.FirstAbove(scores, maxScore); i >= 0 {
		return fmt.Errorf("infer: %w: table %d scores labels %d and %d as %v", invalid(scores[i]), i/size, i%size/labels, i%labels, scores[i])
	}
	t.shape(labels, sharing, len(scores)/size)
	for r := range t.count * labels {
		copy(t.scores[0][r*t.width:], scores[r*labels:][:labels])
	}
	t.transpose()
	return nil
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

// shape makes room for tables, with -Inf in the padding.
func (t *Tables) shape(labels int, sharing Sharing, count int) {
	t.width = Stride(labels)
	for side, old := range t.scores {
		t.scores[side] = floats(old, count*labels*t.width)
		if labels != t.width && (labels != t.labels || count > t.count) {
			fill(t.scores[side], forbidden)
		}
	}
	t.labels, t.sharing, t.count = labels, sharing, count
	t.ready.Store(false)
}

func (t *Tables) transpose() {
	for k := range t.count {
		simd.Transpose(t.table(t.scores[1], k), t.width, t.table(t.scores[0], k), t.width, t.labels, t.labels)
	}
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
	case t.sharing == Shared || g.layout == nil:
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
func (t *Tables) exponentiate() {
	if t.ready.Load() {
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.ready.Load() {
		return
	}
	t.peaks = seq.Resize(t.peaks, t.count)
	for side, scores := range t.scores {
		t.factors[side] = floats(t.factors[side], len(scores))
		simd.SoftRows(t.factors[side], scores, t.peaks, t.labels*t.width)
	}
	t.ready.Store(true)
}

// setSum sets t to a + b on the edges of g.
func (t *Tables) setSum(g Graph, a, b *Tables) {
	sharing := max(a.sharing, b.sharing)
	t.shape(a.labels, sharing, [...]int{1, g.Kinds(), g.Edges()}[sharing])
	for k := range t.count {
		source := func(u *Tables, side int) []float32 {
			if sharing == ByKind && u.sharing == ByKind {
				return u.table(u.scores[side], k)
			}
			return u.table(u.scores[side], u.index(g, k))
		}
		for side, scores := range t.scores {
			copy(t.table(scores, k), source(a, side))
			simd.Axpy(1, source(b, side), t.table(scores, k))
		}
	}
}

// setScaled sets t to scale·a, for a positive scale.
func (t *Tables) setScaled(a *Tables, scale float32) {
	t.shape(a.labels, a.sharing, a.count)
	for side, scores := range t.scores {
		simd.AffinePower(scores, a.scores[side], scale, 0, 1)
	}
}

// floats is resize for rows that should start on cache lines.
func floats(s []float32, n int) []float32 {
	if n <= cap(s) {
		return s[:n]
	}
	return huge.Make[float32](max(n, cap(s)+cap(s)/2))[:n]
}

// cleared is floats with every value 0.
func cleared(s []float32, n int) []float32 {
	if n <= cap(s) {
		huge.Clear(s[:n])
	}
	return floats(s, n)
}

func fill(s []float32, v float32) {
	if len(s) > 0 {
		s[0] = v
	}
	for n := 1; n < len(s); n *= 2 {
		copy(s[n:], s[:n])
	}
}

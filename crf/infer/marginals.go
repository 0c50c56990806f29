package infer

import (
	"context"
	"fmt"
	"math"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// Marginals describes the distribution over labellings. Where it is not exact,
// its probabilities are pseudo-marginals. Like its Solver, it serves one
// goroutine at a time.
type Marginals struct {
	// LogZ is log Σ exp(score), over all labellings. Under [Reweighted] it is an
	// upper bound on that, convex in the scores, whose gradient the marginals
	// are once they have converged. Under [LoopyBP] it is the Bethe estimate.
	LogZ float64
	// Excess bounds what the guard against underflow on a chain has added to LogZ, or
	// to any probability. It is under 1e-7.
	Excess float64
	// Nodes holds the probability of label y at node i at i·Stride+y, and zeros
	// between rows. The caller may overwrite it.
	Nodes []float32
	// Stride is [Stride] of the number of labels.
	Stride int
	Status

	model   *model
	pairs   pairSource
	partial []float32
	sums    []float64
}

// A pairSource is the state from which a method works out edge marginals.
type pairSource interface {
	// addEdges adds weight times the marginals of the edges in [from, to) to one table.
	addEdges(dst []float32, from, to int, weight float32)
}

// summedEdges is about the most edges that are added in one float32 sum.
const summedEdges = 256

// Node returns the probability of each label at node i, as a part of m.Nodes.
func (m *Marginals) Node(i int) []float32 { return m.Nodes[i*m.Stride:][:m.model.labels] }

// Edge returns the probability of each pair of labels on edge e, laid out as a
// table is. It uses dst if that has room.
func (m *Marginals) Edge(dst []float32, e int) []float32 {
	dst = array.Resize(dst, m.model.labels*m.model.labels)
	clear(dst)
	m.pairs.addEdges(dst, e, e+1, 1)
	return dst
}

// AddEdges adds weight times each edge's marginals to that edge's table in dst,
// which is laid out as the scores given to [NewTables] were. The sum is the
// gradient of weight·LogZ in those scores. For [NewDistanceTables] it is the gradient in
// the weights, to which each edge gives its negated mean distance. It panics if dst has another length,
// and fails only if ctx ends.
func (m *Marginals) AddEdges(ctx context.Context, dst []float32, weight float32) error {
	g, t := m.model.graph, m.model.givenTables
	size := t.entries()
	if len(dst) != t.count*size {
		panic(fmt.Sprintf("infer: AddEdges has room for %d values, want %d", len(dst), t.count*size))
	}
	if t.structured() {
		return m.addDistances(ctx, dst, weight)
	}
	block := max(summedEdges, t.count)
	if g.Edges() <= block {
		return m.addRange(ctx, dst, 0, g.Edges(), weight)
	}
	m.partial = resize(m.partial, len(dst))
	for from := 0; from < g.Edges(); from += block {
		clear(m.partial)
		if err := m.addRange(ctx, m.partial, from, min(from+block, g.Edges()), 1); err != nil {
			return err
		}
		simd.Axpy(weight, m.partial, dst)
	}
	return nil
}

// addRange is AddEdges for the edges in [from, to).
func (m *Marginals) addRange(ctx context.Context, dst []float32, from, to int, weight float32) error {
	g, t := m.model.graph, m.model.givenTables
	size, run := t.labels*t.labels, 1
	if t.sharing == Shared || t.sharing == ByKind && g.layout == nil {
		run = to - from
	}
	for e := from; e < to; e += run {
		if e > 0 && (e-from)%summedEdges == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		m.pairs.addEdges(dst[t.index(g, e)*size:][:size], e, e+run, weight)
	}
	return nil
}

// addDistances is AddEdges for the weights of a distance.
func (m *Marginals) addDistances(ctx context.Context, dst []float32, weight float32) error {
	g, t := m.model.graph, m.model.givenTables
	m.sums = array.Resize(m.sums, len(dst))
	clear(m.sums)
	for e := range g.Edges() {
		if m.sums[t.index(g, e)] += m.meanDistance(e); m.model.checkDue() && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	for k, sum := range m.sums {
		dst[k] -= weight * float32(sum)
	}
	return nil
}

// meanDistance returns the mean of the given tables' distance on edge e.
func (m *Marginals) meanDistance(e int) (mean float64) {
	if p, ok := m.pairs.(*passing); ok && p.tables.structured() {
		_, mean = p.distanceMoments(e)
		return mean
	}
	t := m.model.givenTables
	m.partial = m.Edge(m.partial, e)
	for a := range t.labels {
		distances, _ := t.row(0, t.index(m.model.graph, e), int32(a))
		mean += simd.Dot64(m.partial[a*t.labels:][:t.labels], distances[:t.labels])
	}
	return mean
}

// Prob returns the probability of a labelling with the given score, such as
// [Problem.Score] and [Labelling] report. It is as exact as LogZ.
func (m *Marginals) Prob(score float64) float64 { return min(math.Exp(score-m.LogZ), 1) }

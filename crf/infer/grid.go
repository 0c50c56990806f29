package infer

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// In a sweep over a grid, a node waits only for the neighbours before it in its row and in its column. So
// strips of rows can run side by side, each a tile behind the one before. Every node then sees just what
// it would in a serial sweep, and sums are kept for each strip, so no bit depends on the workers.
const (
	stripRows     = 8
	tileColumns   = 64
	prefetchNodes = 8 // how far ahead of a sweep memory is asked for
)

// largeGraph is the number of nodes beyond which a grid is swept on all workers, and decoding accepts a gap.
const largeGraph = 4096

// isLargeGrid reports whether the graph is swept in strips.
func (g Graph) isLargeGrid() bool { return g.nodes > largeGraph && g.Loopy() && g.columns > 0 }

// gridColumns returns the length of the rows if the nodes come row by row, and edges join only neighbours
// in a row or in a column, and each pair once. Otherwise it returns 0. Edges may come in any order, and some may be missing.
func (l *layout) gridColumns() int {
	var columns int32
	for _, e := range l.edges {
		columns = max(columns, e.To-e.From, e.From-e.To)
	}
	for i, s := range l.spans {
		later := l.links[s.middle:s.end]
		if len(later) > 2 || len(later) == 2 && later[0].node == later[1].node {
			return 0
		}
		for _, to := range later {
			if steps := to.node - int32(i); steps != columns && (steps != 1 || to.node%columns == 0) {
				return 0
			}
		}
	}
	return int(columns)
}

// gridEdges yields the edges of [Grid].
func gridEdges(nodes, columns int) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for first := 0; first < nodes; first += columns {
			for i, end := int32(first), int32(first+columns); i < end; i++ {
				if i+1 < end && !yield(Edge{i, i + 1, 0}) || int(end) < nodes && !yield(Edge{i, i + int32(columns), 1}) {
					return
				}
			}
		}
	}
}

// isWhole reports whether a grid has just the edges of [Grid], in their order.
func (l *layout) isWhole() bool {
	n := 0
	for e := range gridEdges(len(l.spans), l.columns) {
		if n == len(l.edges) || l.edges[n] != e {
			return false
		}
		n++
	}
	return n == len(l.edges)
}

// A tally is what a sweep adds up.
type tally struct {
	total     float64 // what was taken off the messages to normalise them
	size      float64 // the sum of the magnitudes in total, for its rounding error
	moved     float32 // the greatest change of a probability
	imprecise bool    // a message has been large enough to cost precision
}

func (t *tally) add(other tally) {
	*t = tally{t.total + other.total, t.size + other.size, max(t.moved, other.moved), t.imprecise || other.imprecise}
}

// take adds a shift to the total, and reports whether it comes from an allowed label.
func (t *tally) take(shift float64) bool {
	size := math.Abs(shift)
	t.total, t.size, t.imprecise = t.total+shift, t.size+size, t.imprecise || size > -veryLow/10
	return shift > -math.MaxFloat32
}

// takeAll is take for each of some shifts.
func (t *tally) takeAll(shifts []float32) bool {
	var total, size float64
	for _, v := range shifts {
		total, size = total+float64(v), size+math.Abs(float64(v))
	}
	large := size > -veryLow/10 && simd.MaxAbs(shifts) > -veryLow/10
	t.add(tally{total: total, size: size, imprecise: large})
	return !large || slices.Min(shifts) > -math.MaxFloat32
}

// A visit sweeps the nodes from lo up to hi, or back, with the scratch memory of p.
type visit func(p *passing, lo, hi int) (tally, error)

// visitAll visits all nodes in short runs, in any order.
func (p *passing) visitAll(ctx context.Context, do visit) (all tally, err error) {
	if p.graph.isLargeGrid() {
		return p.sweepStrips(ctx, true, do)
	}
	for lo := 0; lo < p.graph.nodes && err == nil; lo += tileColumns {
		var part tally
		part, err = do(p, lo, min(lo+tileColumns, p.graph.nodes))
		all.add(part)
		err = cmp.Or(err, ctx.Err())
	}
	return all, err
}

// prefetchLinks starts to load the rows of node i of a grid, if there is one, and the messages to it.
func (p *passing) prefetchLinks(i int) {
	if uint(i) < uint(p.graph.nodes) {
		s := p.graph.spans[i]
		simd.Prefetch(p.row(p.nodes, i))
		simd.Prefetch(p.row(p.beliefs, i))
		simd.Prefetch(p.rows(p.messages, int(s.first), int(s.end)))
	}
}

// sweepStrips visits all of a grid, on all workers.
func (p *passing) sweepStrips(ctx context.Context, forward bool, do visit) (all tally, err error) {
	nodes, columns := p.graph.nodes, p.graph.columns
	rows, tiles := (nodes+columns-1)/columns, (columns+tileColumns-1)/tileColumns
	tallies := make([]tally, (rows+stripRows-1)/stripRows)
	done := make([]chan struct{}, len(tallies)) // holds a value for each tile that a strip has finished
	for strip := range done {
		done[strip] = make(chan struct{}, tiles)
	}
	// Strips start in order, so the one that another waits for is under way.
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	err = work.ForWith(ctx, len(tallies), p.fork, func(own *passing, strip int) error {
		var sum tally
		for tile := range tiles {
			if strip > 0 {
				select {
				case <-done[strip-1]:
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			for row := strip * stripRows; row < min((strip+1)*stripRows, rows); row++ {
				lo, hi := row*columns+tile*tileColumns, row*columns+min((tile+1)*tileColumns, columns)
				if !forward {
					lo, hi = rows*columns-hi, rows*columns-lo
				}
				part, err := do(own, min(lo, nodes), min(hi, nodes))
				if err = cmp.Or(err, ctx.Err()); err != nil {
					stop(err)
					return err
				}
				sum.add(part)
			}
			done[strip] <- struct{}{}
		}
		tallies[strip] = sum
		return nil
	})
	if errors.Is(context.Cause(ctx), ErrInfeasible) {
		err = ErrInfeasible
	}
	for _, t := range tallies {
		all.add(t)
	}
	return all, err
}

// fork returns the same state with scratch memory of its own.
func (p *passing) fork() *passing {
	m := &model{graph: p.graph, nodes: p.nodes, tables: p.tables}
	m.setLabels(p.labels)
	return &passing{
		model: m, rule: p.rule, forests: p.forests, damping: p.damping, scaledTables: p.scaledTables,
		messages: p.messages, beliefs: p.beliefs, scratch: make([]float32, len(p.scratch)),
		probabilities: p.probabilities, peaks: p.peaks, sums: p.sums, moves: p.moves,
	}
}

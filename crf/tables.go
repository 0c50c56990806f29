package crf

import (
	"context"
	"iter"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/work"
)

// Tables holds the scores of a batch of graphs, or a gradient with respect to them.
// The score of a labelling is the sum of the entries that it picks.
type Tables struct {
	Labels int
	// Nodes holds Labels scores for each node of the first graph, then of the
	// second, and so on.
	Nodes []float32
	// Edges holds tables of Labels² scores, in which entry a·Labels+b is for label
	// a at From and b at To. There is a table for each kind of edge, or, if PerEdge
	// is set, for each edge of the first graph, then of the second, and so on.
	Edges   []float32
	PerEdge bool
}

// resize makes room for the given graphs of x. The entries are left as they are.
func (t *Tables) resize(x Graphs, graphs []int, labels, kinds int, perEdge bool) {
	nodes, tables := 0, 0
	for _, g := range graphs {
		nodes, tables = nodes+x.size(g), tables+len(x.edges[g])
	}
	if !perEdge {
		tables = kinds
	}
	*t = Tables{labels, array.Resize(t.Nodes, nodes*labels), array.Resize(t.Edges, tables*labels*labels), perEdge}
}

// zeroLike gives t the size of other, and zeros.
func (t *Tables) zeroLike(ctx context.Context, other *Tables) error {
	*t = Tables{other.Labels, array.Resize(t.Nodes, len(other.Nodes)), array.Resize(t.Edges, len(other.Edges)), other.PerEdge}
	for _, part := range [...][]float32{t.Nodes, t.Edges} {
		if err := work.Chunks(ctx, len(part), 1, func(lo, hi int) error {
			clear(part[lo:hi])
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// cut removes the entries of graph g of x from the start of t, and returns them.
func (t *Tables) cut(x *Graphs, g int) Tables {
	part, n := *t, x.size(g)*t.Labels
	part.Nodes, t.Nodes = t.Nodes[:n], t.Nodes[n:]
	if t.PerEdge {
		n = len(x.edges[g]) * t.Labels * t.Labels
		part.Edges, t.Edges = t.Edges[:n], t.Edges[n:]
	}
	return part
}

// blockNodes is about the number of nodes whose tables are held at once.
const blockNodes = 256

// blocks divides graphs into runs of at least so many nodes, and a rest.
func blocks(x *Graphs, graphs []int, nodes int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		lo, n := 0, 0
		for i, g := range graphs {
			if n += x.size(g); n >= nodes || i == len(graphs)-1 {
				if !yield(graphs[lo : i+1]) {
					return
				}
				lo, n = i+1, 0
			}
		}
	}
}

// allGraphs returns the numbers of the graphs of x.
func allGraphs(x *Graphs) []int { return array.Range[int](0, x.Count()) }

// consecutive yields the runs lo, lo+1, …, hi−1 that make up a list.
func consecutive(list []int) iter.Seq2[int, int] {
	return func(yield func(lo, hi int) bool) {
		start := 0
		for i, v := range list {
			if i+1 == len(list) || list[i+1] != v+1 {
				if !yield(list[start], v+1) {
					return
				}
				start = i + 1
			}
		}
	}
}

// product returns a·b, which may not fit in an int of 32 bits.
func product(a, b int) int64 { return int64(a) * int64(b) }

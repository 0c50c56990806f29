package crf

import (
	"context"
	"iter"
	"slices"

	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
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
	// Distance, unless zero, makes each table in Edges a single weight w, under which
	// the labels a and b score −w·Distance.Between(a, b).
	Distance infer.Distance
}

// A tableForm is the size of the scores of any graphs.
type tableForm struct {
	labels, kinds int
	perEdge       bool
	distance      infer.Distance
}

// distanceOf returns the distance of a [Function] or a [Scorer], if it has one.
func distanceOf(f interface{ PerEdge() bool }) infer.Distance {
	if s, ok := f.(Smoother); ok {
		return s.Distance()
	}
	return infer.Distance{}
}

// tables returns the number of tables for the given graphs of x.
func (f *tableForm) tables(x *Graphs, graphs []int) (count int) {
	if !f.perEdge {
		return f.kinds
	}
	for _, g := range graphs {
		count += len(x.edges[g])
	}
	return count
}

// edgeBytes returns the size of those tables.
func (f *tableForm) edgeBytes(x *Graphs, graphs []int) float64 {
	return 4 * float64(f.tables(x, graphs)) * float64(tableSize(f.labels, f.distance))
}

// tableSize returns the number of entries in a table.
func tableSize(labels int, d infer.Distance) int {
	if d.Form != 0 {
		return 1
	}
	return labels * labels
}

// entry returns the entry of Edges that the labels a and b pick in a table, and its factor in the score.
func (t *Tables) entry(table int, a, b int32) (at int, factor float32) {
	if t.Distance.Form != 0 {
		return table, -t.Distance.Between(int(a), int(b))
	}
	return (table*t.Labels+int(a))*t.Labels + int(b), 1
}

// addPairs adds to a table weight times a gradient in the scores of all pairs of labels.
func (t *Tables) addPairs(table int, weight float32, pairs []float32) {
	if t.Distance.Form == 0 {
		simd.Axpy(weight, pairs, t.Edges[table*len(pairs):][:len(pairs)])
		return
	}
	var sum float64
	for at, v := range pairs {
		sum += float64(v) * float64(t.Distance.Between(at/t.Labels, at%t.Labels))
	}
	t.Edges[table] -= weight * float32(sum)
}

// resize makes room for the given graphs of x. The entries are left as they are.
func (t *Tables) resize(x *Graphs, graphs []int, f tableForm) {
	nodes, edges := 0, f.tables(x, graphs)*tableSize(f.labels, f.distance)
	for _, g := range graphs {
		nodes += x.size(g)
	}
	*t = Tables{f.labels, array.Resize(t.Nodes, nodes*f.labels), array.Resize(t.Edges, edges), f.perEdge, f.distance}
}

// expand replaces the weights of a distance by full tables.
func (t *Tables) expand(ctx context.Context) error {
	weights, distance, n := slices.Clone(t.Edges), t.Distance, t.Labels
	t.Edges, t.Distance = array.Resize(t.Edges, len(weights)*n*n), infer.Distance{}
	return work.Chunks(ctx, len(weights)*n, n, func(lo, hi int) error {
		for row := lo; row < hi; row++ {
			for b := range n {
				t.Edges[row*n+b] = -weights[row/n] * distance.Between(row%n, b)
			}
		}
		return nil
	})
}

// zeroLike gives t the size of other, and zeros.
func (t *Tables) zeroLike(ctx context.Context, other *Tables) error {
	*t = Tables{other.Labels, array.Resize(t.Nodes, len(other.Nodes)), array.Resize(t.Edges, len(other.Edges)), other.PerEdge, other.Distance}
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
		n = len(x.edges[g]) * tableSize(t.Labels, t.Distance)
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

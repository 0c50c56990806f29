package neural

import (
	"slices"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/mlp"
)

// A chunk is some cliques that one network scores together.
type chunk struct {
	net       int
	rows      []int // in the features of the nodes or of the edges
	entriesAt []int // in the Tables
}

// entries returns the part of t that belongs to clique i of the chunk.
func (p *chunk) entries(t *Tables, i int) []float32 {
	if p.net == 0 {
		return t.Nodes[p.entriesAt[i]*t.Labels:][:t.Labels]
	}
	return t.Edges[p.entriesAt[i]*t.Labels*t.Labels:][:t.Labels*t.Labels]
}

// write copies the outputs of a batch of the chunk's rows into scores.
func (p *chunk) write(scores *Tables, b *mlp.Batch) {
	for i := range p.rows {
		copy(p.entries(scores, i), b.Output(i))
	}
}

// A chunking cuts the cliques of some graphs into chunks that stay in the cache.
type chunking struct {
	chunks []chunk
	open   []int // for each network, 1 more than the index of its last chunk
}

func (d *chunking) reset(x Graphs, graphs []int, nets int) {
	const chunkRows = 192
	d.chunks, d.open = d.chunks[:0], array.Resize(d.open, nets)
	clear(d.open)
	var places [2]int // the nodes and the edges so far
	add := func(net, row int) {
		if d.open[net] == 0 || len(d.chunks[d.open[net]-1].rows) == chunkRows {
			d.open[net] = len(d.chunks) + 1
			d.chunks = slices.Grow(d.chunks, 1)[:d.open[net]]
			p := &d.chunks[d.open[net]-1]
			*p = chunk{net, p.rows[:0], p.entriesAt[:0]}
		}
		p := &d.chunks[d.open[net]-1]
		p.rows, p.entriesAt = append(p.rows, row), append(p.entriesAt, places[min(net, 1)])
		places[min(net, 1)]++
	}
	for _, g := range graphs {
		EachClique(x, g, nets > 1, add)
	}
}

// EachClique calls do with the network and the row of each node of graph g, and then, if
// asked, of each edge.
func EachClique(x Graphs, g int, edges bool, do func(net, row int)) {
	for row, end := x.Bounds()[g], x.Bounds()[g+1]; row < end; row++ {
		do(0, row)
	}
	for i, shape, first := 0, x.Shape(g), x.EdgeBounds()[g]; edges && i < shape.Edges(); i++ {
		do(1+int(shape.Edge(i).Kind), first+i)
	}
}

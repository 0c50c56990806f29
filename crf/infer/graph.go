package infer

import (
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
)

// maxCount is the most nodes, and the most edges, that a graph may have.
const maxCount = math.MaxInt32 / 2

// An Edge joins two nodes. Its table has a row for each label of From and a
// column for each label of To. Under [ByKind], Kind picks the table.
type Edge struct{ From, To, Kind int32 }

// A Graph is a set of nodes and edges, prepared for inference. It is immutable,
// small to copy and safe to share. The zero value has no nodes.
type Graph struct {
	nodes   int
	*layout // nil for a chain whose edges are all of kind 0
}

// Chain returns the graph in which edge i, of kind 0, goes from node i to node
// i+1. It costs nothing. It panics if nodes is negative.
func Chain(nodes int) Graph {
	if nodes < 0 {
		panic("infer: chain of negative length")
	}
	return Graph{nodes: nodes}
}

// Grid returns the graph of an image whose node r·cols+c is at row r and column
// c. Each node in turn has an edge of kind 0 to the right and one of kind 1
// downwards, where there is a node to go to.
func Grid(rows, cols int) (Graph, error) {
	if rows < 0 || cols < 0 {
		return Graph{}, fmt.Errorf("infer: %w: grid of %d by %d", marginal.ErrShape, rows, cols)
	}
	if cols > 0 && rows > maxCount/2/cols {
		return Graph{}, fmt.Errorf("infer: %w: grid of %d by %d", marginal.ErrTooLarge, rows, cols)
	}
	nodes := rows * cols
	return prepare(nodes, slices.AppendSeq(make([]Edge, 0, 2*nodes), gridEdges(nodes, cols))), nil
}

// Complete returns the graph with an edge of kind 0 from each node to every
// later one, in the order (0, 1), (0, 2), …, (1, 2), ….
func Complete(nodes int) (Graph, error) {
	if nodes < 0 {
		return Graph{}, fmt.Errorf("infer: %w: %d nodes", marginal.ErrShape, nodes)
	}
	if nodes > 1 && nodes-1 > 2*maxCount/nodes {
		return Graph{}, fmt.Errorf("infer: %w: complete graph of %d nodes", marginal.ErrTooLarge, nodes)
	}
	edges := make([]Edge, 0, nodes*(nodes-1)/2)
	for i := range int32(nodes) {
		for j := i + 1; j < int32(nodes); j++ {
			edges = append(edges, Edge{From: i, To: j})
		}
	}
	return prepare(nodes, edges), nil
}

// NewGraph prepares the graph with the given edges, which it copies. Two nodes
// may be joined more than once, which counts as a loop, but no node to itself.
// Nodes and edges must each number under 2³⁰.
func NewGraph(nodes int, edges []Edge) (Graph, error) {
	if nodes < 0 {
		return Graph{}, fmt.Errorf("infer: %w: %d nodes", marginal.ErrShape, nodes)
	}
	if nodes > maxCount || len(edges) > maxCount {
		return Graph{}, fmt.Errorf("infer: %w: %d nodes and %d edges", marginal.ErrTooLarge, nodes, len(edges))
	}
	for e, edge := range edges {
		switch {
		case min(edge.From, edge.To) < 0 || int(max(edge.From, edge.To)) >= nodes:
			return Graph{}, fmt.Errorf("infer: %w: edge %d joins nodes %d and %d of %d", marginal.ErrShape, e, edge.From, edge.To, nodes)
		case edge.From == edge.To:
			return Graph{}, fmt.Errorf("infer: %w: edge %d joins node %d to itself", marginal.ErrValue, e, edge.From)
		case edge.Kind < 0 || edge.Kind >= maxCount:
			return Graph{}, fmt.Errorf("infer: %w: edge %d is of kind %d", marginal.ErrValue, e, edge.Kind)
		}
	}
	return prepare(nodes, append([]Edge(nil), edges...)), nil
}

// prepare takes over edges, which are valid.
func prepare(nodes int, edges []Edge) Graph {
	chain := len(edges) == max(nodes-1, 0)
	for e := 0; chain && e < len(edges); e++ {
		chain = edges[e] == chainEdge(e)
	}
	if chain {
		return Chain(nodes)
	}
	return Graph{nodes, newLayout(nodes, edges)}
}

func chainEdge(e int) Edge { return Edge{From: int32(e), To: int32(e + 1)} }

// Nodes returns the number of nodes.
func (g Graph) Nodes() int { return g.nodes }

// Edges returns the number of edges.
func (g Graph) Edges() int {
	if g.layout == nil {
		return max(g.nodes-1, 0)
	}
	return len(g.edges)
}

// Edge returns edge e, for 0 ≤ e < g.Edges().
func (g Graph) Edge(e int) Edge {
	if g.layout == nil {
		return chainEdge(e)
	}
	return g.edges[e]
}

// Kinds returns one more than the greatest kind of edge, or 0 without edges.
func (g Graph) Kinds() int {
	if g.layout == nil {
		return min(g.Edges(), 1)
	}
	return g.kinds
}

// Loopy reports whether the graph has a cycle, whichever way its edges point.
func (g Graph) Loopy() bool { return g.layout != nil && g.loopy }

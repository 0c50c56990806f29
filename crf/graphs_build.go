package crf

import (
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
)

// Chains returns sequences of the given lengths. Edge i of each joins node i to
// node i+1. The lengths must add up to the number of nodes.
func Chains(nodes marginal.Input, lengths []int) (Graphs, error) {
	if err := checkSizes(nodes, lengths); err != nil {
		return Graphs{}, err
	}
	var path []Edge
	edges := make([][]Edge, len(lengths))
	for g, n := range lengths {
		path = extendPath(path, n)
		edges[g] = path[:max(n-1, 0):max(n-1, 0)]
	}
	return build(nodes, lengths, edges)
}

// extendPath adds to the edges of a chain until it has at least n nodes.
func extendPath(path []Edge, n int) []Edge {
	for i := len(path); i < n-1; i++ {
		path = append(path, Edge{From: i, To: i + 1})
	}
	return path
}

// Trees returns a tree or forest for each list of parents: parents[g][i] is the
// parent of node i of graph g, or -1 for a root. Edges run from parent to child, in
// the order of the children.
func Trees(nodes marginal.Input, parents [][]int) (Graphs, error) {
	sizes, edges := make([]int, len(parents)), make([][]Edge, len(parents))
	for g, list := range parents {
		if err := checkForest(list); err != nil {
			return Graphs{}, fmt.Errorf("crf: %w in graph %d", err, g)
		}
		sizes[g] = len(list)
		for child, parent := range list {
			if parent >= 0 {
				edges[g] = append(edges[g], Edge{From: parent, To: child})
			}
		}
	}
	if err := checkSizes(nodes, sizes); err != nil {
		return Graphs{}, err
	}
	return build(nodes, sizes, edges)
}

func checkForest(parents []int) error {
	walk := make([]int, len(parents)) // 1 + the node whose walk to a root came here first
	for start := range parents {
		for i := start; i != -1 && (walk[i] == 0 || walk[i] == start+1); i = parents[i] {
			if walk[i] != 0 {
				return fmt.Errorf("%w: node %d is its own ancestor", marginal.ErrValue, i)
			}
			if parents[i] < -1 || parents[i] >= len(parents) {
				return fmt.Errorf("%w: node %d of %d has parent %d", marginal.ErrShape, i, len(parents), parents[i])
			}
			walk[i] = start + 1
		}
	}
	return nil
}

// A Grid is the size of a lattice whose nodes come row by row.
type Grid struct{ Rows, Columns int }

// The kinds of edge in a grid.
const (
	Right = iota // to the next column
	Down         // to the next row
)

// Grids returns lattices of the given sizes. Each node in turn has an edge of kind
// [Right] and then one of kind [Down], where it has those neighbours.
func Grids(nodes marginal.Input, grids []Grid) (Graphs, error) {
	if nodes == nil {
		return Graphs{}, errNoNodes
	}
	sizes := make([]int, len(grids))
	for g, grid := range grids {
		if grid.Rows < 0 || grid.Columns < 0 || grid.Rows > 0 && grid.Columns > nodes.Len()/grid.Rows {
			return Graphs{}, fmt.Errorf("crf: %w: grid %d is %d by %d, and there are %d nodes",
				marginal.ErrShape, g, grid.Rows, grid.Columns, nodes.Len())
		}
		sizes[g] = grid.Rows * grid.Columns
	}
	if err := checkSizes(nodes, sizes); err != nil {
		return Graphs{}, err
	}
	edges, made := make([][]Edge, len(grids)), map[Grid][]Edge{}
	for g, grid := range grids {
		if made[grid] == nil {
			made[grid] = grid.edges()
		}
		edges[g] = made[grid]
	}
	x, err := build(nodes, sizes, edges)
	x.kinds = Down + 1
	return x, err
}

func (g Grid) edges() []Edge {
	n := g.Rows * g.Columns
	edges := make([]Edge, 0, 2*n)
	for i := range n {
		if (i+1)%g.Columns != 0 {
			edges = append(edges, Edge{i, i + 1, Right})
		}
		if i+g.Columns < n {
			edges = append(edges, Edge{i, i + g.Columns, Down})
		}
	}
	return slices.Clip(edges)
}

// NewGraphs returns any pairwise graphs: graph g has sizes[g] nodes and a copy of
// edges[g]. An edge may not join a node to itself.
func NewGraphs(nodes marginal.Input, sizes []int, edges [][]Edge) (Graphs, error) {
	if err := checkSizes(nodes, sizes); err != nil {
		return Graphs{}, err
	}
	if len(edges) != len(sizes) {
		return Graphs{}, fmt.Errorf("crf: %w: %d lists of edges for %d graphs", marginal.ErrShape, len(edges), len(sizes))
	}
	own := make([][]Edge, len(edges))
	for g, list := range edges {
		for i, e := range list {
			if min(e.From, e.To, e.Kind) < 0 || max(e.From, e.To) >= sizes[g] || e.From == e.To || e.Kind >= MaxKinds {
				return Graphs{}, fmt.Errorf("crf: %w: edge %d of graph %d, which has %d nodes, is %+v", marginal.ErrShape, i, g, sizes[g], e)
			}
		}
		own[g] = slices.Clip(slices.Clone(list))
	}
	return build(nodes, sizes, own)
}

var errNoNodes = fmt.Errorf("crf: %w: the features of the nodes are nil", marginal.ErrEmpty)

func checkSizes(nodes marginal.Input, sizes []int) error {
	if nodes == nil {
		return errNoNodes
	}
	left := nodes.Len()
	for g, n := range sizes {
		if n < 0 || n > left {
			return fmt.Errorf("crf: %w: graph %d has %d nodes, and %d rows are left for it", marginal.ErrShape, g, n, left)
		}
		left -= n
	}
	if left != 0 {
		return fmt.Errorf("crf: %w: %d of %d rows are in no graph", marginal.ErrShape, left, nodes.Len())
	}
	return nil
}

// build prepares valid graphs for inference, once for each shared list of edges.
func build(nodes marginal.Input, sizes []int, edges [][]Edge) (Graphs, error) {
	type identity struct {
		first        *Edge
		nodes, edges int
	}
	shapes, made, kinds := make([]infer.Graph, len(sizes)), map[identity]infer.Graph{}, 1
	var list []infer.Edge
	for g, n := range sizes {
		id := identity{nodes: n, edges: len(edges[g])}
		if id.edges > 0 {
			id.first = &edges[g][0]
		}
		shape, ok := made[id]
		if !ok {
			list = list[:0]
			for _, e := range edges[g] {
				list, kinds = append(list, infer.Edge{From: int32(e.From), To: int32(e.To), Kind: int32(e.Kind)}), max(kinds, e.Kind+1)
			}
			var err error
			if shape, err = infer.NewGraph(n, list); err != nil {
				return Graphs{}, fmt.Errorf("crf: graph %d: %w", g, err)
			}
			made[id] = shape
		}
		shapes[g] = shape
	}
	return assemble(marginal.Nodes(nodes), shapes, edges, kinds), nil
}

func assemble(nodes marginal.Input, shapes []infer.Graph, edges [][]Edge, kinds int) Graphs {
	x := Graphs{nodes: nodes, edges: edges, shapes: shapes, kinds: kinds}
	x.bounds, x.edgeBounds = make([]int, len(shapes)+1), make([]int, len(shapes)+1)
	for g, shape := range shapes {
		x.bounds[g+1], x.edgeBounds[g+1] = x.bounds[g]+shape.Nodes(), x.edgeBounds[g]+shape.Edges()
	}
	return x
}

package crf

import (
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/crf/internal/template"
)

// MaxKinds is the limit on kinds of edge.
const MaxKinds = 1 << 16

// An Edge joins two nodes of a graph, which count from 0 in each graph. Its
// direction says only which label picks the row of its table of scores, and which
// the column. Edges of one Kind, counted from 0, share their weights.
type Edge struct{ From, To, Kind int }

// Graphs is a [marginal.Structured] input: a row is a node, and each graph is a run
// of rows. Nodes have features, and edges may have them too, as [marginal.Dense],
// [marginal.Sparse] or feature.Strings. Graphs shares the features with the caller,
// and is otherwise immutable. The zero value has no graphs.
type Graphs struct {
	nodes, edgeFeatures marginal.Input
	bounds, edgeBounds  []int
	edges               [][]Edge // graphs of one shape may share theirs
	shapes              []infer.Graph
	kinds               int
	templates           *template.Applied // of the features of the nodes, if templates made them
}

// repeatGraph returns so many graphs of one shape.
func repeatGraph(nodes marginal.Input, count int, shape infer.Graph, edges []Edge) Graphs {
	return assemble(nodes, slices.Repeat([]infer.Graph{shape}, count), slices.Repeat([][]Edge{edges}, count), shape.Kinds())
}

// asGraphs takes rows that are not Graphs as graphs of one node each.
func asGraphs(x marginal.Input) (Graphs, error) {
	switch x := x.(type) {
	case Graphs:
		return x, nil
	case marginal.Structured:
		return Graphs{}, fmt.Errorf("crf: %w: the edges of a %T are unknown; pass Graphs by value", marginal.ErrUnsupported, x)
	}
	return repeatGraph(x, x.Len(), infer.Chain(1), nil), nil
}

// Len returns the number of nodes in all the graphs.
func (x Graphs) Len() int { return x.Bounds()[x.Count()] }

// Count returns the number of graphs.
func (x Graphs) Count() int { return len(x.edges) }

// Kinds returns the number of kinds of edge, which is at least 1. A subset keeps it.
func (x Graphs) Kinds() int { return max(x.kinds, 1) }

// Bounds returns the first row of each graph, followed by Len. It must not be changed.
func (x Graphs) Bounds() []int { return orZero(x.bounds) }

// EdgeBounds is Bounds for the rows of EdgeFeatures.
func (x Graphs) EdgeBounds() []int { return orZero(x.edgeBounds) }

func orZero(bounds []int) []int {
	if bounds == nil {
		return []int{0}
	}
	return bounds
}

// Edges returns the edges of graph g. They must not be changed.
func (x Graphs) Edges(g int) []Edge { return x.edges[g] }

// Shape returns graph g as package infer takes it.
func (x Graphs) Shape(g int) infer.Graph { return x.shapes[g] }

// Nodes returns the features of the nodes.
func (x Graphs) Nodes() marginal.Input {
	if x.nodes == nil {
		return marginal.Dense{}
	}
	return x.nodes
}

// EdgeFeatures returns the features of the edges, or nil if they have none.
func (x Graphs) EdgeFeatures() marginal.Input { return x.edgeFeatures }

// WithNodes returns the same Graphs with other features on the nodes.
func (x Graphs) WithNodes(nodes marginal.Input) (marginal.Structured, error) {
	if err := checkSizes(nodes, []int{x.Len()}); err != nil {
		return nil, err
	}
	x.nodes = marginal.Nodes(nodes)
	return x, nil
}

// WithEdgeFeatures returns the same graphs with a row of features for each edge of
// graph 0, then of graph 1, and so on. Nil removes them.
func (x Graphs) WithEdgeFeatures(features marginal.Input) (Graphs, error) {
	if n := x.EdgeBounds()[x.Count()]; features != nil && features.Len() != n {
		return Graphs{}, fmt.Errorf("crf: %w: %d rows of features for %d edges", marginal.ErrShape, features.Len(), n)
	}
	x.edgeFeatures = features
	return x, nil
}

// Subset returns the graphs that the rows make up. It panics unless they are whole
// graphs, each with its nodes in order.
func (x Graphs) Subset(rows []int) marginal.Input {
	var edgeRows []int
	var shapes []infer.Graph
	var edges [][]Edge
	for left := rows; len(left) > 0; {
		next, _ := slices.BinarySearch(x.bounds, left[0]+1)
		g := next - 1
		for row := x.bounds[g]; row < x.bounds[next]; row++ {
			if len(left) == 0 || left[0] != row {
				panic(fmt.Sprintf("crf: the subset cuts graph %d", g))
			}
			left = left[1:]
		}
		shapes, edges = append(shapes, x.shapes[g]), append(edges, x.edges[g])
		for e := x.edgeBounds[g]; x.edgeFeatures != nil && e < x.edgeBounds[next]; e++ {
			edgeRows = append(edgeRows, e)
		}
	}
	out := assemble(x.Nodes().Subset(rows), shapes, edges, x.kinds)
	if out.templates = x.templates; x.edgeFeatures != nil {
		out.edgeFeatures = x.edgeFeatures.Subset(edgeRows)
	}
	return out
}

// Validate reports the first fault in the features.
func (x Graphs) Validate() error {
	if err := marginal.Validate(x.Nodes()); err != nil || x.edgeFeatures == nil {
		return err
	}
	if err := marginal.Validate(x.edgeFeatures); err != nil {
		return fmt.Errorf("edge features: %w", err)
	}
	return nil
}

func (x Graphs) size(g int) int { return x.bounds[g+1] - x.bounds[g] }

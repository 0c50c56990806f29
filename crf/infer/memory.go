package infer

import (
	"context"
	"fmt"

	"github.com/marginal/marginal/crf/internal/budget"
)

// A Footprint is about how many bytes inference holds, beside the graph and the caller's scores.
type Footprint struct {
	Total float64
	// Tables and Messages are the parts of Total that full tables and the messages take.
	// [Problem.Warm] holds the latter, if it is set.
	Tables, Messages float64
}

// FootprintOf returns the memory that [Solver.Decode] needs on a graph, or else [Solver.Marginals], with
// so many full tables: none under a [Distance].
func FootprintOf(g Graph, labels, tables int, method Method, marginals bool) Footprint {
	row := 4 * float64(Stride(labels))
	// So many rows for each node and for each edge, and so many forms of each table.
	perNode, perEdge, forms := 2.0, 2.0, 2.0
	listed := 0
	switch reweighted := method != LoopyBP; {
	case method.enumerates(g, labels):
		perEdge, listed = 0, min(labellings(g, labels), maxLabellings)
	case marginals && g.Loopy() && reweighted:
		perNode, forms = 3, 6
	case marginals && g.Loopy():
		perNode, forms = 4, 4
	case marginals && g.layout == nil && tables > 0:
		perNode, perEdge, forms = 5, 0, 4
	case marginals:
		perNode, forms = 3, 4
	case g.layout == nil && tables > 0:
		perEdge = 0
	case g.Loopy() && !reweighted:
		perNode = 4
	case g.isLargeGrid():
		perNode, perEdge = 1, 1
	}
	f := Footprint{Tables: forms * float64(tables) * float64(labels) * row, Messages: perEdge * float64(g.Edges()) * row}
	const small = 16 // labels, weights and sums
	f.Total = f.Tables + f.Messages + (perNode*row+small)*float64(g.nodes) + 8*float64(listed)
	return f
}

// checkMemory refuses a valid problem that would pass the cap.
func (s *Solver) checkMemory(ctx context.Context, p *Problem, marginals bool) error {
	tables, given := p.Edges.fullTables(), 0
	if cost := p.Cost.Edges; cost != nil {
		if given, tables = tables+cost.fullTables(), 0; !sameDistance(p.Edges, cost) {
			tables = tablesOf(p.Graph, max(p.Edges.sharing, cost.sharing))
		}
	}
	f, beside := FootprintOf(p.Graph, p.Edges.labels, tables, s.Method, marginals), tableBytes(p.Edges.labels, given)
	return checkBytes(ctx, f.Total+beside, f.Tables+beside)
}

// checkForest refuses a loaded chain that needs the messages of a forest after all, if those would pass the cap.
func (s *Solver) checkForest(ctx context.Context, marginals bool) error {
	m := &s.model
	f := FootprintOf(m.graph, m.labels, m.tables.fullTables(), s.Method, marginals)
	messages := FootprintOf(m.graph, m.labels, 0, s.Method, marginals).Messages
	return checkBytes(ctx, f.Total-f.Messages+messages, f.Tables)
}

// fullTables returns the number of tables that t holds in full.
func (t *Tables) fullTables() int {
	if t.structured() {
		return 0
	}
	return t.count
}

// tableBytes returns the size of both forms of so many full tables.
func tableBytes(labels, count int) float64 {
	return 8 * float64(count) * float64(labels) * float64(Stride(labels))
}

func checkBytes(ctx context.Context, total, tables float64) error {
	if err := budget.Check(ctx, total, tables); err != nil {
		return fmt.Errorf("infer: %w", err)
	}
	return nil
}

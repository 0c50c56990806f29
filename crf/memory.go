package crf

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/crf/internal/budget"
	"github.com/marginal/marginal/internal/work"
)

// A demand tells what a workspace is used for, and so how much memory it takes.
type demand struct {
	tableForm
	method    infer.Method
	marginals bool
	// So many copies of the scores of nodes and of edges are held: training adds gradients and costs.
	nodeCopies, edgeCopies   float64
	nodeScratch, edgeScratch float64 // bytes that the potential holds for each
	warm                     bool    // each graph keeps its own messages
}

// inference returns the memory of inference on one graph.
func (d *demand) inference(g infer.Graph) infer.Footprint {
	tables := d.kinds
	if d.distance.Form != 0 {
		tables = 0
	} else if d.perEdge {
		tables = g.Edges()
	}
	return infer.FootprintOf(g, d.labels, tables, d.method, d.marginals)
}

// of returns the memory of a workspace that takes each of some batches of graphs in turn.
func (d *demand) of(x *Graphs, batches iter.Seq[[]int]) (most infer.Footprint) {
	for graphs := range batches {
		var f infer.Footprint
		var nodes, edges float64
		for _, g := range graphs {
			own := d.inference(x.shapes[g])
			if d.warm && x.shapes[g].Loopy() {
				own.Total -= own.Messages
			}
			if nodes, edges = nodes+float64(x.size(g)), edges+float64(len(x.edges[g])); own.Total > f.Total {
				f = own
			}
		}
		tables := d.edgeCopies * d.edgeBytes(x, graphs)
		f.Total += tables + nodes*(4*d.nodeCopies*float64(d.labels)+d.nodeScratch) + edges*d.edgeScratch
		if d.distance.Form == 0 {
			f.Tables += tables
		}
		if f.Total > most.Total {
			most = f
		}
	}
	return most
}

// workspacesWithin returns how many workspaces of the given size fit under the cap, beside some bytes that
// are held already. If none does, it returns [marginal.ErrTooLarge].
func workspacesWithin(ctx context.Context, each infer.Footprint, held float64) (int, error) {
	if err := budget.Check(ctx, each.Total+held, each.Tables); err != nil {
		return 0, fmt.Errorf("crf: %w", err)
	}
	return int(max(min((budget.Cap(ctx)-held)/(each.Total+1), 1<<20), 1)), nil
}

// inRounds calls do for each i in [0, n), in parallel but with at most so many at once. Each call
// gets a slot below that number, which no other call has meanwhile.
func inRounds(ctx context.Context, n, slots int, do func(slot, i int) error) error {
	for first := 0; first < n; first += slots {
		if err := work.For(ctx, min(slots, n-first), func(slot int) error { return do(slot, first+slot) }); err != nil {
			return err
		}
	}
	return nil
}

// withWorkspaces calls do for each i in [0, n), in parallel and with at most so many workspaces.
func withWorkspaces(ctx context.Context, n, most int, create func() *workspace, do func(w *workspace, i int) error) error {
	if most >= min(n, work.Workers(ctx)) {
		return work.ForWith(ctx, n, create, do)
	}
	all := make([]*workspace, most)
	for slot := range all {
		all[slot] = create()
	}
	return inRounds(ctx, n, most, func(slot, i int) error { return do(all[slot], i) })
}

// planMemory refuses training that would pass the cap, and otherwise sets how many workspaces it may have.
func (t *training) planMemory(ctx context.Context, s setup) (err error) {
	t.demand = demand{
		tableForm: t.form, method: s.inference.Method, marginals: !s.detach, nodeCopies: 3, edgeCopies: 2, warm: !s.pseudo,
	}
	if f, ok := baseOf(t.f).(*neuralFunction); ok {
		t.demand.nodeScratch, t.demand.edgeScratch = f.activationBytes()
	}
	x := t.x
	x.shapes = slices.Clone(x.shapes)
	for g := range t.truths {
		truth := &t.truths[g]
		if x.shapes[g] = truth.shape; truth.shape.Loopy() && t.demand.warm {
			truth.warm = new([2]infer.Messages)
			bytes := t.demand.inference(truth.shape).Messages
			if t.held += bytes; truth.partial {
				t.held += bytes
			}
		}
	}
	nodes := blockNodes
	if s.online {
		nodes = 1
	}
	t.footprint = t.demand.of(&x, blocks(&x, t.all, nodes))
	t.workspaces, err = workspacesWithin(ctx, t.footprint, t.held)
	return err
}

package crf

import (
	"context"
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
)

// A Tagger labels one sequence at a time, in memory that it reuses. It serves one
// goroutine; any number of them can share a model.
type Tagger struct {
	model *Model
	w     *workspace
	query query
	path  []Edge
	graph []int
}

// NewTagger returns a Tagger for a model of classes whose edges have no features.
func (m *Model) NewTagger() *Tagger {
	t := &Tagger{model: m, w: newWorkspace(m.inference), graph: []int{0}}
	t.query.x = repeatGraph(nil, 1, infer.Chain(0), nil)
	return t
}

// Append appends to dst the best labels of the chain whose nodes are the given rows,
// or of the result of [Model.Sentence] or [CoNLL.Sentence].
// With [Linear] potentials it allocates only while its memory grows.
func (t *Tagger) Append(ctx context.Context, dst []marginal.Label, rows marginal.Input) ([]marginal.Label, error) {
	if err := marginal.Validate(rows); err != nil {
		return dst, fmt.Errorf("crf: %w", err)
	}
	if x, ok := rows.(Graphs); ok && x.templates != nil && x.Count() == 1 {
		if err := t.model.templates.Check(x.templates); err != nil {
			return dst, err
		}
		rows = x.nodes
	}
	if _, graphs := rows.(marginal.Structured); graphs || t.model.tags != nil {
		return dst, fmt.Errorf("crf: %w: a Tagger takes plain rows and a model of classes; use Decode", marginal.ErrUnsupported)
	}
	x, n := &t.query.x, rows.Len()
	t.path = extendPath(t.path, n)
	x.nodes, x.shapes[0], x.edges[0] = rows, infer.Chain(n), t.path[:max(n-1, 0)]
	x.bounds[1], x.edgeBounds[1] = n, len(x.edges[0])
	t.query.features = *x
	if err := t.model.score(ctx, &t.query, t.graph, &t.w.scores); err != nil {
		return dst, err
	}
	t.w.loaded = false
	err := t.w.setProblem(ctx, x.shapes[0], &t.w.scores, sharingOf(t.w.scores.PerEdge))
	var best infer.Labelling
	if err == nil {
		best, err = t.w.solver.Decode(ctx, &t.w.problem)
	}
	if err != nil {
		return dst, fmt.Errorf("crf: %w", err)
	}
	for _, label := range best.Labels {
		dst = append(dst, t.model.labels[label])
	}
	return dst, nil
}

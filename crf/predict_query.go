package crf

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/crf/internal/budget"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A query is an input as the scorer and as inference see it.
type query struct {
	features, x Graphs
	banned      []int // entries of the node scores of all graphs, ascending
}

// A Fix settles part of a labelling in advance: the given row has the given class or
// tag, or, if Not is set, does not have it.
type Fix struct {
	Row   int
	Label marginal.Label
	Not   bool
}

func (m *Model) newQuery(input marginal.Input, fixes []Fix) (*query, error) {
	if err := marginal.Validate(input); err != nil {
		return nil, fmt.Errorf("crf: %w", err)
	}
	x, err := asGraphs(input)
	q := &query{features: x, x: x}
	switch {
	case err != nil:
	case m.tags != nil:
		q.features, q.x, err = m.tags.over(x)
	case x.Kinds() > m.kinds:
		err = fmt.Errorf("crf: %w: %d kinds of edge, and the model knows %d", marginal.ErrShape, x.Kinds(), m.kinds)
	}
	if err != nil {
		return nil, err
	}
	if err := m.templates.Check(x.templates); err != nil {
		return nil, err
	}
	q.banned, err = m.ban(x.Len(), fixes)
	return q, err
}

// ban returns the node scores that the fixes rule out.
func (m *Model) ban(rows int, fixes []Fix) (banned []int, err error) {
	n := len(m.labels)
	for _, fix := range fixes {
		column := slices.Index(m.labels, fix.Label)
		if column < 0 || fix.Row < 0 || fix.Row >= rows {
			return nil, fmt.Errorf("crf: %w: cannot fix row %d of %d to label %q", marginal.ErrSetting, fix.Row, rows, fix.Label)
		}
		switch at := fix.Row*n + column; {
		case m.tags != nil && fix.Not:
			banned = append(banned, 2*at+1)
		case m.tags != nil:
			banned = append(banned, 2*at)
		case fix.Not:
			banned = append(banned, at)
		default:
			for other := 1; other < n; other++ {
				banned = append(banned, fix.Row*n+(column+other)%n)
			}
		}
	}
	slices.Sort(banned)
	return banned, nil
}

var never = float32(math.Inf(-1))

// form returns the form of the scorer's tables.
func (m *Model) form() tableForm {
	return tableForm{m.choices(), m.kinds, m.scorer.PerEdge(), distanceOf(m.scorer)}
}

// solvedForm returns the form that inference gets. Only a full table can forbid a pair.
func (m *Model) solvedForm() tableForm {
	form := m.form()
	if len(m.forbidden) > 0 {
		form.distance = infer.Distance{}
	}
	return form
}

// score sets t to the scores of consecutive graphs, with -Inf for what may not be.
func (m *Model) score(ctx context.Context, q *query, graphs []int, t *Tables) error {
	n, full := m.choices(), m.solvedForm()
	if bytes := full.edgeBytes(&q.x, graphs); bytes > budget.Least {
		if _, err := workspacesWithin(ctx, infer.Footprint{Total: bytes, Tables: bytes}, 0); err != nil {
			return err
		}
	}
	t.resize(&q.x, graphs, m.form())
	if err := m.scorer.Score(ctx, q.features, graphs, t); err != nil || len(graphs) == 0 {
		return err
	}
	if err := work.Chunks(ctx, len(t.Nodes)/n, n, func(lo, hi int) error { return m.adjust(t.Nodes[lo*n : hi*n]) }); err != nil {
		return err
	}
	if t.Distance != full.distance {
		if err := t.expand(ctx); err != nil {
			return err
		}
	}
	if err := work.Chunks(ctx, len(t.Edges), 1, func(lo, hi int) error { return checkScores(t.Edges[lo:hi]) }); err != nil {
		return err
	}
	banRange(t.Nodes, q.banned, q.x.bounds[graphs[0]]*n)
	if !t.PerEdge || len(m.forbidden) == 0 {
		banRange(t.Edges, m.forbidden, 0)
		return nil
	}
	left := t.Edges
	for _, g := range graphs {
		for _, e := range q.x.edges[g] {
			banRange(left[:n*n], m.forbidden, e.Kind*n*n)
			left = left[n*n:]
		}
	}
	return nil
}

func checkScores(scores []float32) error {
	if simd.FirstNonFinite(scores) >= 0 {
		return errScoreOverflow
	}
	return nil
}

// adjust checks the scores of some nodes, adds the offsets and rules out the absent classes.
func (m *Model) adjust(nodes []float32) error {
	if err := checkScores(nodes); err != nil {
		return err
	}
	n := m.choices()
	for at := 0; m.offsets != nil && at < len(nodes); at += n {
		simd.Axpy(1, m.offsets, nodes[at:][:n])
	}
	for _, label := range m.absent {
		for at := label; at < len(nodes); at += n {
			nodes[at] = never
		}
	}
	return nil
}

// banRange forbids the listed entries of a longer list, of which scores start at offset.
func banRange(scores []float32, banned []int, offset int) {
	first, _ := slices.BinarySearch(banned, offset)
	for _, at := range banned[first:] {
		if at-offset >= len(scores) {
			break
		}
		scores[at-offset] = never
	}
}

// plan divides the graphs of q into blocks, and returns how many workspaces for those fit under the cap.
func (m *Model) plan(ctx context.Context, q *query, marginals bool) (parts [][]int, workspaces int, err error) {
	parts = slices.Collect(blocks(&q.x, allGraphs(&q.x), blockNodes))
	d := demand{tableForm: m.solvedForm(), method: m.inference.Method, marginals: marginals, nodeCopies: 1, edgeCopies: 1}
	workspaces, err = workspacesWithin(ctx, d.of(&q.x, slices.Values(parts)), 0)
	return parts, workspaces, err
}

// solveEach sets a workspace's problem to each graph of q and calls solve, in parallel.
// It must be told whether solve asks for marginals, which take more memory.
func (m *Model) solveEach(ctx context.Context, q *query, marginals bool, solve func(w *workspace, g int) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	parts, most, err := m.plan(ctx, q, marginals)
	if err != nil {
		return err
	}
	return withWorkspaces(ctx, len(parts), most, m.newWorkspace, func(w *workspace, i int) error {
		return m.solveBlock(ctx, q, w, parts[i], solve)
	})
}

// newWorkspace allows a convergent method more iterations than in training, where each
// call goes on from the messages of the last, and leaves it the default gap.
func (m *Model) newWorkspace() *workspace {
	in := m.inference
	if in.MaxIterations == 0 && in.Method != infer.LoopyBP {
		in.MaxIterations = 5000
	}
	w := newWorkspace(in)
	w.solver.Gap = in.Gap
	return w
}

// solveBlock is solveEach for consecutive graphs and one workspace.
func (m *Model) solveBlock(ctx context.Context, q *query, w *workspace, graphs []int, solve func(w *workspace, g int) error) error {
	if err := m.score(ctx, q, graphs, &w.scores); err != nil {
		return err
	}
	w.loaded = false
	left := w.scores
	for _, g := range graphs {
		own := left.cut(&q.x, g)
		err := w.setProblem(ctx, q.x.shapes[g], &own, sharingOf(own.PerEdge))
		if err == nil {
			err = solve(w, g)
		}
		if err != nil {
			return fmt.Errorf("crf: graph %d: %w", g, err)
		}
	}
	return nil
}

// Scores returns the score tables of all the graphs of x, for use with package
// [infer], which also gives the marginals of edges. A model of tags has two labels,
// absent and present, and a kind of edge for each pair in the order of [infer.Complete].
func (m *Model) Scores(ctx context.Context, x marginal.Input) (*Tables, error) {
	q, err := m.newQuery(x, nil)
	if err != nil {
		return nil, err
	}
	t := new(Tables)
	if err := m.score(ctx, q, allGraphs(&q.x), t); err != nil {
		return nil, err
	}
	return t, nil
}

package infer_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/testkit"
)

func trials(n int) int {
	if testing.Short() || testkit.Race {
		return n / 8
	}
	return n
}

func TestExactMethodsEqualEnumeration(t *testing.T) {
	draws := []draw{{1, 1, 0}, {3, 3, 0.3}, {0, 0, 0.3}, {15, 15, 0.1}, {40, 40, 0.3}, {1, 300, 0}, {300, 1, 0.4}}
	simd.EachPath(t, func(t *testing.T) {
		var solver infer.Solver // one for all, so that stale memory would show
		r := rand.New(rand.NewPCG(1, 2))
		for trial := range trials(900) {
			nodes, labels := randomSize(r, trial%3)
			g, d := infer.Chain(nodes), draws[r.IntN(len(draws))]
			switch trial % 3 {
			case 1:
				g = must(infer.NewGraph(nodes, randomForest(r, nodes)))
				require.False(t, g.Loopy())
			case 2:
				g = randomLoopy(r, nodes)
			}
			// Rounding in float32 grows with the scores.
			checkExact(t, &solver, newSample(r, g, labels, infer.Sharing(r.IntN(3)), d).decorate(r), 2e-6*(1+d.node+d.edge))
		}
	})
}

func checkExact(t *testing.T, solver *infer.Solver, s *sample, tol float64) {
	t.Helper()
	want, ctx := s.truth(), t.Context()
	best, err := solver.Decode(ctx, &s.Problem)
	if len(want.ranked) == 0 {
		require.ErrorIs(t, err, infer.ErrInfeasible)
		_, err = solver.Marginals(ctx, &s.Problem)
		require.ErrorIs(t, err, infer.ErrInfeasible)
		_, err = solver.NBest(ctx, &s.Problem, 2)
		require.Error(t, err)
		return
	}
	require.NoError(t, err)
	require.InDelta(t, want.ranked[0], s.score(best.Labels), tol)
	require.InDelta(t, want.ranked[0], best.Score, 2*tol)
	require.InDelta(t, want.ranked[0], must(s.Score(best.Labels)), 2*tol)
	if s.labels > 1 || !s.Graph.Loopy() {
		m := must(solver.Marginals(ctx, &s.Problem))
		require.True(t, best.Exact && best.Converged && m.Exact && m.Converged)
		require.InDelta(t, math.Exp(want.ranked[0]-want.logZ), m.Prob(best.Score), 4*tol)
		s.checkMarginals(t, want, m, tol)
	}
	if s.Graph.Loopy() {
		return
	}
	ranked, seen := must(solver.NBest(ctx, &s.Problem, 12)), map[string]bool{}
	require.Len(t, ranked, min(12, len(want.ranked)))
	for k, l := range ranked {
		require.InDelta(t, want.ranked[k], s.score(l.Labels), tol)
		seen[fmt.Sprint(l.Labels)] = true
	}
	require.Len(t, seen, len(ranked))
}

func TestCompleteGraphOfTags(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, tags := range []int{6, 14} {
		checkExact(t, new(infer.Solver), newSample(r, must(infer.Complete(tags)), 2, infer.ByEdge, draw{1, 1, 0}), 1e-5)
	}
}

// chainTruth is forward-backward and Viterbi on logarithms in float64.
func chainTruth(s *sample) truth {
	n, labels := s.Graph.Nodes(), s.labels
	table := func(e, a, b int) float64 {
		return float64(s.edges.scores[(s.edges.index(s.Graph, e)*labels+a)*labels+b])
	}
	add := func(a, b float64) float64 {
		if math.IsInf(min(a, b), -1) {
			return max(a, b)
		}
		return max(a, b) + math.Log1p(math.Exp(-math.Abs(a-b)))
	}
	node := func(t, y int) float64 { return float64(s.Nodes[t*labels+y]) }
	none := slices.Repeat([]float64{math.Inf(-1)}, (n-1)*labels)
	zeros := make([]float64, labels)
	before, after, best := slices.Concat(zeros, none), slices.Concat(none, zeros), slices.Concat(none, zeros)
	for t := range n - 1 {
		u := n - 2 - t
		for a := range labels {
			for b := range labels {
				before[(t+1)*labels+b] = add(before[(t+1)*labels+b], before[t*labels+a]+node(t, a)+table(t, a, b))
				after[u*labels+a] = add(after[u*labels+a], after[(u+1)*labels+b]+node(u+1, b)+table(u, a, b))
				best[u*labels+a] = max(best[u*labels+a], best[(u+1)*labels+b]+node(u+1, b)+table(u, a, b))
			}
		}
	}
	want := truth{logZ: math.Inf(-1), ranked: []float64{math.Inf(-1)}}
	for y := range labels {
		want.logZ, want.ranked[0] = add(want.logZ, after[y]+node(0, y)), max(want.ranked[0], best[y]+node(0, y))
	}
	for i := range before {
		t, a := i/labels, i%labels
		want.nodes = append(want.nodes, math.Exp(before[i]+node(t, a)+after[i]-want.logZ))
		for b := 0; b < labels && t < n-1; b++ {
			want.edges = append(want.edges, math.Exp(before[i]+node(t, a)+table(t, a, b)+node(t+1, b)+after[(t+1)*labels+b]-want.logZ))
		}
	}
	return want
}

func checkChain(t *testing.T, s *sample, tol float64) {
	t.Helper()
	want := chainTruth(s)
	simd.EachPath(t, func(t *testing.T) {
		var solver infer.Solver
		require.InDelta(t, want.ranked[0], must(solver.Decode(t.Context(), &s.Problem)).Score, 1e-3)
		s.checkMarginals(t, want, must(solver.Marginals(t.Context(), &s.Problem)), tol)
	})
}

func TestLongAndWideChains(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, c := range []struct {
		nodes, labels int
		sharing       infer.Sharing
		draw
	}{
		{trials(100_000), 2, infer.Shared, draw{3, 3, 0}},
		{trials(100_000), 3, infer.Shared, draw{3, 3, 0}},
		{trials(24_000), 3, infer.ByEdge, draw{60, 60, 0}},
		{300, 22, infer.Shared, draw{4, 4, 0.3}},
		{30, 26, infer.ByEdge, draw{2, 2, 0}},
		{6, 301, infer.Shared, draw{2, 2, 0}},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			checkChain(t, newSample(r, infer.Chain(c.nodes), c.labels, c.sharing, c.draw), 2e-6*(1+c.node+c.edge))
		})
	}
}

func chainOf(labels int, nodes, table []float32) *sample {
	return &sample{labels: labels, edges: rawTables{scores: table}, Problem: infer.Problem{
		Graph: infer.Chain(len(nodes) / labels), Nodes: nodes, Stride: labels, Edges: must(infer.NewTables(context.Background(), labels, infer.Shared, table)),
	}}
}

func TestScoresThatScalingWouldLose(t *testing.T) {
	stay := []float32{0, -inf, -inf, 0}
	// Label 1 wins, though it underflows at both ends before it has gained.
	hidden := slices.Concat([]float32{0, -200}, slices.Repeat([]float32{0, 5}, 90), []float32{0, -200})
	for name, s := range map[string]*sample{
		"one large score":    chainOf(2, []float32{1000, 0, 0, 1000, 1000, 0}, make([]float32, 4)),
		"opposed":            chainOf(2, []float32{1000, 0, 0, 1000}, stay),
		"large transitions":  chainOf(2, make([]float32, 10), []float32{-500, 500, -499, -500}),
		"lost from each end": chainOf(2, hidden, stay),
		"finite for -Inf":    chainOf(3, []float32{1, 2, -1e30, 2, -1e9, 1, 0, 0, 1}, []float32{0, 1, -1e30, -1e30, 1, 0, 2, 0, -math.MaxFloat32}),
		"one node":           chainOf(2, []float32{1000, 0}, stay),
	} {
		t.Run(name, func(t *testing.T) { checkChain(t, s, 1e-5) })
	}
}

func TestEmptyGraph(t *testing.T) {
	checkExact(t, new(infer.Solver), chainOf(3, nil, make([]float32, 9)), 0)
}

func TestTiesDecodeConsistently(t *testing.T) {
	differ := []float32{0, 1, 1, 0}
	for _, g := range []infer.Graph{infer.Chain(2), must(infer.NewGraph(2, []infer.Edge{{From: 1}})), must(infer.Grid(2, 2)), must(infer.Grid(9, 8))} {
		for _, method := range []infer.Method{infer.Auto, infer.Reweighted, infer.LoopyBP} {
			s := chainOf(2, make([]float32, 2*g.Nodes()), differ)
			s.Graph = g
			best := must((&infer.Solver{Method: method}).Decode(t.Context(), &s.Problem))
			assert.InDelta(t, g.Edges(), s.score(best.Labels), 0)
			assert.Equal(t, method != infer.LoopyBP || !g.Loopy(), best.Exact)
		}
	}
}

// shapes has a problem for each method.
func shapes() map[string]*sample {
	r := rand.New(rand.NewPCG(7, 8))
	d := draw{1, 1, 0}
	return map[string]*sample{
		"chain":    newSample(r, infer.Chain(20), 22, infer.Shared, d),
		"fallback": newSample(r, infer.Chain(20), 5, infer.Shared, draw{200, 200, 0}),
		"forest":   newSample(r, must(infer.NewGraph(20, randomForest(r, 20))), 5, infer.ByKind, d),
		"complete": newSample(r, must(infer.Complete(8)), 2, infer.ByEdge, d),
		"grid":     newSample(r, must(infer.Grid(5, 5)), 11, infer.ByEdge, d),
	}
}

func TestNoAllocation(t *testing.T) {
	if testkit.Race {
		t.Skip("the race detector allocates")
	}
	for name, s := range shapes() {
		var solver infer.Solver
		sums := make([]float32, len(s.edges.scores))
		s.Cost.Edges = must(infer.NewTables(context.Background(), s.labels, s.edges.sharing, sums))
		assert.Zero(t, testing.AllocsPerRun(3, func() {
			require.NoError(t, s.Edges.Reset(t.Context(), s.labels, s.edges.sharing, s.edges.scores))
			must(solver.Decode(t.Context(), &s.Problem))
			require.NoError(t, must(solver.Marginals(t.Context(), &s.Problem)).AddEdges(t.Context(), sums, 1))
			if !s.Graph.Loopy() {
				must(solver.NBest(t.Context(), &s.Problem, 5))
			}
		}), name)
	}
}

func TestProblemsAreSafeToShare(t *testing.T) {
	for name, s := range shapes() {
		var group sync.WaitGroup
		var logZ [3]float64
		before := slices.Clone(s.Nodes)
		for i := range logZ {
			group.Go(func() { logZ[i] = must(new(infer.Solver).Marginals(t.Context(), &s.Problem)).LogZ })
		}
		group.Wait()
		assert.Equal(t, logZ[:2], logZ[1:], name)
		assert.Equal(t, before, s.Nodes, name)
	}
}

// lateCancel is cancelled once it has been looked at so many times.
type lateCancel struct {
	context.Context //nolint:containedctx // it is a context itself
	looks           int
}

func (c *lateCancel) Err() error {
	if c.looks--; c.looks < 0 {
		return context.Canceled
	}
	return nil
}

// Wherever a call is cancelled, it says so, and leaves nothing behind that spoils the next.
func TestCancellationOnTheWay(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	for i, g := range []infer.Graph{must(infer.NewGraph(9000, randomForest(r, 9000))), must(infer.Complete(9)), must(infer.Grid(9, 9)), infer.Chain(9000)} {
		s := newSample(r, g, 3, infer.Sharing(min(i, 2)), draw{1, 1, 0})
		for _, ask := range []func(context.Context, *infer.Solver) (float64, error){
			func(ctx context.Context, solver *infer.Solver) (float64, error) {
				best, err := solver.Decode(ctx, &s.Problem)
				return best.Score, err
			},
			func(ctx context.Context, solver *infer.Solver) (float64, error) {
				all, err := solver.Marginals(ctx, &s.Problem)
				if err != nil {
					return 0, err
				}
				return all.LogZ, nil
			},
		} {
			var solver infer.Solver
			got, err := ask(&lateCancel{t.Context(), 1}, &solver)
			require.Error(t, err)
			for looks := 2; err != nil; looks += 1 + looks/16 {
				require.ErrorIs(t, err, context.Canceled)
				got, err = ask(&lateCancel{t.Context(), looks}, &solver)
			}
			require.InDelta(t, must(ask(t.Context(), new(infer.Solver))), got, 0)
		}
	}
}

func TestCancelledTablesAreRefused(t *testing.T) {
	const edges = 5000
	p := infer.Problem{Graph: infer.Chain(edges + 1), Nodes: make([]float32, 3*(edges+1)), Edges: new(infer.Tables)}
	require.ErrorIs(t, p.Edges.Reset(&lateCancel{t.Context(), 1}, 3, infer.ByEdge, make([]float32, 9*edges)), context.Canceled)
	_, err := new(infer.Solver).Marginals(t.Context(), &p)
	require.ErrorIs(t, err, marginal.ErrSetting)

	require.NoError(t, p.Edges.Reset(t.Context(), 3, infer.ByEdge, make([]float32, 9*edges)))
	assert.InEpsilon(t, (edges+1)*math.Log(3), must(new(infer.Solver).Marginals(t.Context(), &p)).LogZ, 1e-6)
}

func TestBadInput(t *testing.T) {
	nan := float32(math.NaN())
	tables := func(labels int, sharing infer.Sharing, n int) *infer.Tables {
		return must(infer.NewTables(context.Background(), labels, sharing, make([]float32, n)))
	}
	for name, c := range map[string]struct {
		spoil func(*infer.Problem, *infer.Solver)
		want  error
	}{
		"NaN":          {func(p *infer.Problem, _ *infer.Solver) { p.Nodes[7] = nan }, marginal.ErrNotFinite},
		"+Inf":         {func(p *infer.Problem, _ *infer.Solver) { p.Nodes[47] = inf }, marginal.ErrNotFinite},
		"huge":         {func(p *infer.Problem, _ *infer.Solver) { p.Nodes[0] = 1e35 }, marginal.ErrValue},
		"short":        {func(p *infer.Problem, _ *infer.Solver) { p.Nodes = p.Nodes[1:] }, marginal.ErrShape},
		"long":         {func(p *infer.Problem, _ *infer.Solver) { p.Nodes = append(p.Nodes, 0) }, marginal.ErrShape},
		"stride":       {func(p *infer.Problem, _ *infer.Solver) { p.Stride = 2 }, marginal.ErrShape},
		"wide stride":  {func(p *infer.Problem, _ *infer.Solver) { p.Stride = 1<<28 + 3 }, marginal.ErrShape},
		"no tables":    {func(p *infer.Problem, _ *infer.Solver) { p.Edges = nil }, marginal.ErrSetting},
		"few kinds":    {func(p *infer.Problem, _ *infer.Solver) { p.Edges = tables(3, infer.ByKind, 9) }, marginal.ErrShape},
		"few edges":    {func(p *infer.Problem, _ *infer.Solver) { p.Edges = tables(3, infer.ByEdge, 18) }, marginal.ErrShape},
		"fixed length": {func(p *infer.Problem, _ *infer.Solver) { p.Fixed = []int32{0} }, marginal.ErrShape},
		"true label":   {func(p *infer.Problem, _ *infer.Solver) { p.Cost.Truth = slices.Repeat([]int32{3}, 16) }, marginal.ErrValue},
		"node costs":   {func(p *infer.Problem, _ *infer.Solver) { p.Cost.Nodes = []float32{0} }, marginal.ErrShape},
		"edge costs":   {func(p *infer.Problem, _ *infer.Solver) { p.Cost.Edges = tables(2, infer.Shared, 4) }, marginal.ErrShape},
		"damping":      {func(_ *infer.Problem, s *infer.Solver) { s.Damping = 1 }, marginal.ErrSetting},
		"too many":     {func(_ *infer.Problem, s *infer.Solver) { s.Method = infer.Enumerate }, marginal.ErrTooLarge},
	} {
		p, solver := &infer.Problem{Graph: must(infer.Grid(4, 4)), Nodes: make([]float32, 48), Edges: tables(3, infer.Shared, 9)}, new(infer.Solver)
		c.spoil(p, solver)
		_, err := solver.Decode(t.Context(), p)
		require.ErrorIs(t, err, c.want, name)
		_, err = solver.Marginals(t.Context(), p)
		require.ErrorIs(t, err, c.want, name)
	}
	for edge, want := range map[infer.Edge]error{{To: 2}: marginal.ErrShape, {From: -1}: marginal.ErrShape, {}: marginal.ErrValue, {To: 1, Kind: -1}: marginal.ErrValue} {
		_, err := infer.NewGraph(2, []infer.Edge{edge})
		require.ErrorIs(t, err, want)
	}
	_, err := infer.Grid(1<<20, 1<<20)
	require.ErrorIs(t, err, marginal.ErrTooLarge)
	_, err = infer.Complete(1 << 20)
	require.ErrorIs(t, err, marginal.ErrTooLarge)

	s := chainOf(2, make([]float32, 4), []float32{0, 1, 2, 3})
	require.ErrorIs(t, s.Edges.Reset(t.Context(), 2, infer.Shared, []float32{9, 9, 9, nan}), marginal.ErrNotFinite)
	require.ErrorIs(t, s.Edges.Reset(t.Context(), 2, infer.Shared, make([]float32, 8)), marginal.ErrShape)
	assert.InDelta(t, 2, must(s.Score([]int32{1, 0})), 0, "the tables are unchanged")
}

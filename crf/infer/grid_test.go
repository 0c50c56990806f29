package infer_test

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/testkit"
)

// raggedGrid returns a large grid that lacks some edges and the end of its last row, and whose edges point
// either way. The second graph has the same edges, and two more nodes whose edge makes it no grid.
func raggedGrid(r *rand.Rand, rows, columns int) (grid, other infer.Graph) {
	whole, nodes := must(infer.Grid(rows, columns)), rows*columns-1
	var edges []infer.Edge
	for _, e := range r.Perm(whole.Edges()) {
		if edge := whole.Edge(e); int(edge.To) < nodes && r.IntN(20) > 0 {
			if r.IntN(2) == 0 {
				edge.From, edge.To = edge.To, edge.From
			}
			edges = append(edges, edge)
		}
	}
	return must(infer.NewGraph(nodes, edges)), must(infer.NewGraph(nodes+2, append(edges, edges[0])))
}

func TestLargeGridsHaveTheSameBitsAtAnyWorkers(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	r := rand.New(rand.NewPCG(41, 42))
	for trial, labels := range []int{2, 2, 5, 5, 19} {
		g, _ := raggedGrid(r, 30, 140)
		s := newSample(r, g, labels, infer.ByKind, draw{1, 1, 0})
		if trial%2 == 0 {
			s.Edges, s.edges = drawDistance(r, g, labels, distances[2], 2)
		}
		s.decorate(r)
		var want infer.Labelling
		var wantAll infer.Marginals
		for _, workers := range []int{1, 2, 5} {
			ctx, solver := marginal.WithWorkers(t.Context(), workers), infer.Solver{MaxIterations: 2}
			got, all := must(solver.Decode(ctx, &s.Problem)), must(solver.Marginals(ctx, &s.Problem))
			if workers == 1 {
				want, wantAll = got, *all
			}
			require.Equal(t, want, got)
			require.InDelta(t, s.score(got.Labels), got.Score, 1e-3)
			require.True(t, wantAll.LogZ == all.LogZ && slices.Equal(wantAll.Nodes, all.Nodes))
		}
	}
}

// A whole grid takes runs of nodes in one call. With its edges in another order, it takes them one by one.
func TestWholeGridsEqualReorderedOnes(t *testing.T) {
	const rows, columns = 33, 130
	whole := must(infer.Grid(rows, columns))
	edges := make([]infer.Edge, whole.Edges())
	for e := range edges {
		edges[(e+1)%len(edges)] = whole.Edge(e)
	}
	reordered := must(infer.NewGraph(whole.Nodes(), edges))
	simd.EachPath(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(51, 52))
		for trial, sharing := range []infer.Sharing{infer.Shared, infer.ByKind, infer.ByEdge} {
			labels, d := []int{3, 20, 5}[trial], distances[[]int{0, 5, 2}[trial]]
			weights := make([]float32, [...]int{1, 2, len(edges)}[sharing])
			for k := range weights {
				if weights[k] = r.Float32(); k%50 == 49 {
					weights[k] *= -1
				}
			}
			s := newSample(r, whole, labels, infer.Shared, draw{1, 1, 0}).decorate(r)
			s.Edges, s.Cost.Edges = must(infer.NewDistanceTables(t.Context(), labels, sharing, d, weights)), nil
			a, b := infer.Solver{MaxIterations: 2}, infer.Solver{MaxIterations: 2}
			got := must(a.Decode(t.Context(), &s.Problem))
			require.Equal(t, got, must(b.Decode(marginal.WithWorkers(t.Context(), 1), &s.Problem)))
			if last := len(weights) - 1; sharing == infer.ByEdge {
				weights = append(weights[last:], weights[:last]...)
			}
			s.Graph, s.Edges = reordered, must(infer.NewDistanceTables(t.Context(), labels, sharing, d, weights))
			want := must(b.Decode(t.Context(), &s.Problem))
			require.InDelta(t, want.Bound, got.Bound, 0.01)
			require.InEpsilon(t, want.Score, got.Score, 1e-3)
		}
	})
}

// The relaxation is tight for attractive edges under a convex distance, so both ways to decode must find the best score.
func TestLargeGridsAgreeWithOtherGraphs(t *testing.T) {
	r := rand.New(rand.NewPCG(43, 44))
	for _, shape := range [][3]int{{60, 70, 2}, {2100, 2, 2}, {2, 2100, 2}} {
		grid, other := raggedGrid(r, shape[0], shape[1])
		labels, weights := shape[2], make([]float32, other.Edges())
		for e := range grid.Edges() {
			weights[e] = r.Float32()
		}
		nodes := append(scores(r, grid.Nodes()*labels, 1, 0), make([]float32, 2*labels)...)
		problem := func(g infer.Graph) *infer.Problem {
			edges := must(infer.NewDistanceTables(t.Context(), labels, infer.ByEdge, distances[0], weights[:g.Edges()]))
			return &infer.Problem{Graph: g, Nodes: nodes[:g.Nodes()*labels], Edges: edges}
		}
		a, b := infer.Solver{Gap: -1}, infer.Solver{Gap: -1}
		want, got := must(a.Decode(t.Context(), problem(other))), must(b.Decode(t.Context(), problem(grid)))
		require.True(t, want.Exact && got.Exact)
		require.InDelta(t, want.Score, got.Score, 1e-2)
	}
}

// Every other pair of rows is cut off from the next, so the best score of each such ladder is known.
func TestBoundOfALargeGridHolds(t *testing.T) {
	const ladders, length, labels = 33, 64, 3
	r := rand.New(rand.NewPCG(45, 46))
	whole := must(infer.Grid(length, 2*ladders))
	var edges []infer.Edge
	for e := range whole.Edges() {
		if edge := whole.Edge(e); edge.Kind == 1 || edge.From%2 == 0 {
			edges = append(edges, edge)
		}
	}
	s := newSample(r, must(infer.NewGraph(whole.Nodes(), edges)), labels, infer.Shared, draw{1, 1, 0})
	var want float64
	for k := range ladders {
		part := &sample{labels: labels, edges: s.edges, Problem: infer.Problem{Graph: must(infer.Grid(length, 2))}}
		for row := range length {
			part.Nodes = append(part.Nodes, s.Nodes[(row*ladders+k)*2*labels:][:2*labels]...)
		}
		want += bestOfLadder(part)
	}
	last := infer.Labelling{Score: math.Inf(-1), Bound: math.Inf(1)}
	for _, iterations := range []int{1, 2, 5, 30} {
		got := must((&infer.Solver{MaxIterations: iterations, Gap: -1}).Decode(t.Context(), &s.Problem))
		require.True(t, last.Score <= got.Score && got.Score <= want+1e-3 && want-1e-2 <= got.Bound && got.Bound <= last.Bound+1e-2, got.Status)
		last = got
	}
	require.InEpsilon(t, want, last.Score, 1e-3)
}

func TestGapEndsDecodingWhateverTheOffset(t *testing.T) {
	p, solver := stereoProblem(70, 70, 16, distances[2]), infer.Solver{}
	early := must(solver.Decode(t.Context(), p))
	require.True(t, early.Converged)
	require.Less(t, early.Bound-early.Score, 0.01*-early.Score)
	solver.Gap = -1
	require.Greater(t, must(solver.Decode(t.Context(), p)).Iterations, 2*early.Iterations)
	for i := range p.Nodes {
		p.Nodes[i] -= 1024
	}
	require.InDelta(t, early.Iterations, must(new(infer.Solver).Decode(t.Context(), p)).Iterations, 1)
}

func TestLargeGridsWithForbiddenLabels(t *testing.T) {
	r := rand.New(rand.NewPCG(47, 48))
	// Neighbours must differ, as on a chess board.
	s := chainOf(2, scores(r, 2*66*66, 1, 0), []float32{-inf, 0, 0, -inf})
	s.Graph, s.Stride = must(infer.Grid(66, 66)), 2
	solver := infer.Solver{MaxIterations: 3}
	best := must(solver.Decode(t.Context(), &s.Problem))
	require.InDelta(t, s.score(best.Labels), best.Score, 1e-3)

	s.Fixed = slices.Repeat([]int32{infer.Free}, 66*66)
	s.Fixed[0], s.Fixed[66*66-1] = 0, 1
	_, err := solver.Decode(t.Context(), &s.Problem)
	require.ErrorIs(t, err, infer.ErrInfeasible)

	p := stereoProblem(66, 66, 5, distances[0])
	for i := range p.Graph.Nodes() {
		p.Nodes[5*i+i%5] = -inf
	}
	hard := must(solver.Decode(t.Context(), p)).Score
	for i, v := range p.Nodes {
		p.Nodes[i] = max(v, -1e30)
	}
	require.InDelta(t, hard, must(solver.Decode(t.Context(), p)).Score, 1e-2)
	copy(p.Nodes[5*2000:], slices.Repeat([]float32{-inf}, 5))
	_, err = solver.Decode(t.Context(), p)
	require.ErrorIs(t, err, infer.ErrInfeasible)
}

func allocated(f func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

func TestFootprintsHoldAndTheCapIsKept(t *testing.T) {
	if testkit.Race {
		t.Skip("the race detector allocates")
	}
	r := rand.New(rand.NewPCG(49, 50))
	const labels = 32
	for _, g := range []infer.Graph{infer.Chain(5000), must(infer.NewGraph(5000, randomForest(r, 5000))), must(infer.Grid(60, 60)), must(infer.Grid(70, 70))} {
		for trial := range 8 {
			s, tables, marginals := newSample(r, g, labels, infer.Shared, draw{1, 1, 0}), trial&1, trial&2 > 0
			if tables == 0 {
				s.Edges = must(infer.NewDistanceTables(t.Context(), labels, infer.Shared, distances[2], []float32{1}))
			}
			solver := infer.Solver{Method: infer.Reweighted + infer.Method(trial/4), MaxIterations: 1}
			var err error
			solve := func(bytes float64) float64 {
				return allocated(func() {
					if ctx := marginal.WithMemory(context.Background(), int64(bytes)); marginals {
						_, err = solver.Marginals(ctx, &s.Problem)
					} else {
						_, err = solver.Decode(ctx, &s.Problem)
					}
				})
			}
			need := infer.FootprintOf(g, labels, tables, solver.Method, marginals).Total
			require.Less(t, solve(need-1), 1e4)
			require.ErrorIs(t, err, marginal.ErrTooLarge)
			require.ErrorContains(t, err, "NewDistanceTables")
			require.InEpsilon(t, need, solve(need), 0.1, "%d nodes, trial %d", g.Nodes(), trial)
			require.NoError(t, err)
		}
	}
	_, err := infer.NewTables(marginal.WithMemory(t.Context(), 0), 3, infer.ByEdge, make([]float32, 9*5000))
	require.ErrorIs(t, err, marginal.ErrTooLarge)
}

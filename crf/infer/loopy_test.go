package infer_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/internal/simd"
)

func TestLoopyResultsKeepTheirClaims(t *testing.T) {
	draws := []draw{{1, 1, 0}, {0.1, 2, 0}, {1, 1, 0.35}, {0, 0, 0.4}, {30, 30, 0.1}}
	simd.EachPath(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(11, 12))
		var solver infer.Solver
		var warm infer.Messages // stale messages must do no harm
		exact, feasible := 0, 0
		for range trials(500) {
			nodes, labels := randomSize(r, 2)
			d, g := draws[r.IntN(len(draws))], randomLoopy(r, nodes)
			solver.Method, solver.MaxIterations = infer.Reweighted+infer.Method(r.IntN(2)), []int{0, 0, 1}[r.IntN(3)]
			s := newSample(r, g, labels, infer.Sharing(r.IntN(3)), d).decorate(r)
			s.Warm = &warm
			_, _ = solver.Decode(t.Context(), &newSample(r, g, labels, infer.Shared, d).withWarm(&warm).Problem)
			want, tol := s.truth(), 1e-5*(1+d.node+d.edge)
			best, err := solver.Decode(t.Context(), &s.Problem)
			if len(want.ranked) == 0 {
				require.ErrorIs(t, err, infer.ErrInfeasible)
				continue
			}
			require.NoError(t, err)
			require.InDelta(t, s.score(best.Labels), best.Score, tol)
			require.GreaterOrEqual(t, best.Bound, want.ranked[0]-tol)
			if best.Exact {
				exact++
				require.InDelta(t, want.ranked[0], best.Score, tol)
			}
			m := must(solver.Marginals(t.Context(), &s.Problem))
			require.False(t, m.Exact || math.IsNaN(m.LogZ))
			if solver.Method == infer.Reweighted {
				feasible++
				require.GreaterOrEqual(t, m.LogZ, want.logZ-tol)
			}
			if m.Converged {
				checkConsistent(t, s, m, 0.01)
			}
		}
		assert.Greater(t, exact, feasible/3)
	})
}

func (s *sample) withWarm(m *infer.Messages) *sample {
	s.Warm = m
	return s
}

// checkConsistent checks that each edge's marginals sum to those of its nodes.
func checkConsistent(t *testing.T, s *sample, m *infer.Marginals, tol float64) {
	t.Helper()
	for e := range s.Graph.Edges() {
		from, to := make([]float64, s.labels), make([]float64, s.labels)
		for i, p := range m.Edge(nil, e) {
			from[i/s.labels] += float64(p)
			to[i%s.labels] += float64(p)
		}
		near(t, "From", from, m.Node(int(s.Graph.Edge(e).From)), tol)
		near(t, "To", to, m.Node(int(s.Graph.Edge(e).To)), tol)
	}
}

func TestMarginalsAreTheGradientOfLogZ(t *testing.T) {
	r := rand.New(rand.NewPCG(13, 14))
	for trial := range 12 {
		g := []infer.Graph{must(infer.Grid(3, 4)), randomLoopy(r, 8), must(infer.Complete(5))}[trial%3]
		s := newSample(r, g, 2+trial%2, infer.Sharing(r.IntN(3)), draw{1, 0.6, 0})
		solver := infer.Solver{Method: []infer.Method{infer.Reweighted, infer.LoopyBP}[trial/6], Tolerance: 2e-6, MaxIterations: 2000}
		m := must(solver.Marginals(t.Context(), &s.Problem))
		require.True(t, m.Converged)
		var gradient []float32
		for i := range g.Nodes() {
			gradient = append(gradient, m.Node(i)...)
		}
		gradient = append(gradient, make([]float32, len(s.edges.scores))...)
		require.NoError(t, m.AddEdges(t.Context(), gradient[len(s.Nodes):], 1))

		const step = 0.01
		all, slopes := slices.Concat(s.Nodes, s.edges.scores), []float64(nil)
		for i, v := range all {
			logZ := func(v float32) float64 {
				all[i], s.Nodes = v, all[:len(s.Nodes)]
				require.NoError(t, s.Edges.Reset(t.Context(), s.labels, s.edges.sharing, all[len(s.Nodes):]))
				return must(solver.Marginals(t.Context(), &s.Problem)).LogZ
			}
			slopes, all[i] = append(slopes, (logZ(v+step)-logZ(v-step))/(2*step)), v
		}
		near(t, "gradient", slopes, gradient, 1e-3)
	}
}

func TestBoundsNeverRise(t *testing.T) {
	r := rand.New(rand.NewPCG(15, 16))
	for _, g := range []infer.Graph{must(infer.Grid(6, 7)), randomLoopy(r, 30), must(infer.Complete(12))} {
		s := newSample(r, g, 4, infer.ByEdge, draw{1, 2, 0})
		var bounds, logZs []float64
		for iterations := 1; iterations < 15; iterations++ {
			solver := infer.Solver{MaxIterations: iterations}
			bounds = append(bounds, must(solver.Decode(t.Context(), &s.Problem)).Bound)
			logZs = append(logZs, must(solver.Marginals(t.Context(), &s.Problem)).LogZ)
		}
		for _, series := range [][]float64{bounds, logZs} {
			assert.Less(t, series[len(series)-1], series[0])
			for i := 1; i < len(series); i++ {
				assert.LessOrEqual(t, series[i], series[i-1]+1e-4)
			}
		}
	}
}

// The relaxation is tight for two labels that attract.
func TestAttractiveGridIsSolvedExactly(t *testing.T) {
	s := chainOf(2, scores(rand.New(rand.NewPCG(17, 18)), 2*40*40, 1, 0), []float32{0.7, 0, 0, 0.7})
	s.Graph = must(infer.Grid(40, 40))
	best := must(new(infer.Solver).Decode(t.Context(), &s.Problem))
	assert.True(t, best.Exact && best.Converged, best.Status)
	assert.InDelta(t, best.Score, best.Bound, 1e-2)
}

// bestOfLadder returns the best score of a grid of two columns, by Viterbi over its rows.
func bestOfLadder(s *sample) float64 {
	n := s.labels
	pair := func(a, b int) float64 { return float64(s.edges.scores[a*n+b]) }
	best := make([]float64, n*n)
	for left := 0; left < s.Graph.Nodes(); left += 2 {
		before := slices.Clone(best)
		for y := range best {
			for x := 0; left > 0 && x < n*n; x++ {
				if v := before[x] + pair(x/n, y/n) + pair(x%n, y%n); x == 0 || v > best[y] {
					best[y] = v
				}
			}
			best[y] += float64(s.Nodes[left*n+y/n]) + float64(s.Nodes[(left+1)*n+y%n]) + pair(y/n, y%n)
		}
	}
	return slices.Max(best)
}

// All of these ladders but a short piece converges at once, so later iterations sweep that more often.
func TestActiveRegionSweepsKeepTheClaims(t *testing.T) {
	r, exact, long := rand.New(rand.NewPCG(27, 28)), 0, 0
	for range 20 {
		s := newSample(r, must(infer.Grid(200, 2)), 4, infer.Shared, draw{50, 1, 0})
		copy(s.Nodes[600:], scores(r, 160, 0.3, 0))
		want, got := bestOfLadder(s), must(new(infer.Solver).Decode(t.Context(), &s.Problem))
		require.True(t, got.Converged)
		require.GreaterOrEqual(t, got.Bound, want-1e-2)
		if got.Exact {
			exact++
			require.InDelta(t, want, got.Score, 1e-2)
		}
		if got.Iterations > 4 {
			long++
		}
		if m := must((&infer.Solver{Method: infer.LoopyBP}).Marginals(t.Context(), &s.Problem)); m.Converged {
			checkConsistent(t, s, m, 0.01)
		}
	}
	assert.Greater(t, min(exact, long), 5)
}

func TestBeliefPropagationIsCloseWhenEdgesAreWeak(t *testing.T) {
	s := newSample(rand.New(rand.NewPCG(19, 20)), must(infer.Grid(3, 3)), 3, infer.ByEdge, draw{1, 0.3, 0})
	m := must((&infer.Solver{Method: infer.LoopyBP}).Marginals(t.Context(), &s.Problem))
	require.True(t, m.Converged)
	s.checkMarginals(t, s.truth(), m, 1e-3)
}

func TestOscillationIsReported(t *testing.T) {
	// No two of three nodes want to agree, so a message flips on each way round.
	s := chainOf(2, []float32{1, 0, 0, 0, 0, 0}, []float32{0, 20, 20, 0})
	s.Graph = must(infer.Complete(3))
	solver := infer.Solver{Method: infer.LoopyBP, Damping: -1, MaxIterations: 500}
	assert.Equal(t, infer.Status{Iterations: 500}, must(solver.Marginals(t.Context(), &s.Problem)).Status)
	assert.Equal(t, infer.Status{Iterations: 500}, must(solver.Decode(t.Context(), &s.Problem)).Status)
	solver = infer.Solver{Method: infer.Reweighted, MaxIterations: 5000}
	assert.True(t, must(solver.Marginals(t.Context(), &s.Problem)).Converged)
}

func TestWarmMessagesSaveIterations(t *testing.T) {
	s := newSample(rand.New(rand.NewPCG(23, 24)), must(infer.Grid(8, 8)), 5, infer.ByEdge, draw{1, 1, 0}).withWarm(new(infer.Messages))
	var solver infer.Solver
	cold := *must(solver.Marginals(t.Context(), &s.Problem))
	warm := must(solver.Marginals(t.Context(), &s.Problem))
	assert.Greater(t, cold.Iterations, 5)
	assert.Equal(t, 1, warm.Iterations)
	assert.InDelta(t, cold.LogZ, warm.LogZ, 1e-3)
}

func TestSummedEdgesOfALargeGrid(t *testing.T) {
	s := chainOf(3, make([]float32, 3*200*200), make([]float32, 9))
	s.Graph = must(infer.Grid(200, 200))
	sums := make([]float32, 9)
	require.NoError(t, must(new(infer.Solver).Marginals(t.Context(), &s.Problem)).AddEdges(t.Context(), sums, 1))
	near(t, "sums", slices.Repeat([]float64{float64(s.Graph.Edges()) / 9}, 9), sums, 0.1)
}

// Many callers write a very low score where they mean -Inf.
func TestVeryLowScoresActAsForbidden(t *testing.T) {
	r := rand.New(rand.NewPCG(25, 26))
	for trial := range 30 {
		hard := newSample(r, must(infer.Grid(5, 5)), 4, infer.ByEdge, draw{1, 1, 0.25})
		soft := hard.Problem
		soften := func(s []float32) []float32 {
			s = slices.Clone(s)
			for i := range s {
				s[i] = max(s[i], []float32{-1e9, -1e30, -math.MaxFloat32}[trial%3])
			}
			return s
		}
		soft.Nodes, soft.Edges = soften(hard.Nodes), must(infer.NewTables(context.Background(), 4, infer.ByEdge, soften(hard.edges.scores)))
		var a, b infer.Solver
		want, err := a.Decode(t.Context(), &hard.Problem)
		if err != nil {
			continue
		}
		got := must(b.Decode(t.Context(), &soft))
		require.InDelta(t, want.Score, got.Score, 1e-3)
		require.InDelta(t, want.Bound, got.Bound, 1e-2)
		require.InDelta(t, must(a.Marginals(t.Context(), &hard.Problem)).LogZ, must(b.Marginals(t.Context(), &soft)).LogZ, 1e-2)
	}
}

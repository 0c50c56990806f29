package infer_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/internal/simd"
)

var distances = []infer.Distance{
	{Form: infer.Potts},
	{Form: infer.TruncatedLinear, Limit: 0.5}, {Form: infer.TruncatedLinear, Limit: 2.5}, {Form: infer.TruncatedLinear, Limit: 40}, {Form: infer.TruncatedLinear},
	{Form: infer.TruncatedQuadratic, Limit: 9}, {Form: infer.TruncatedQuadratic, Limit: 1300}, {Form: infer.TruncatedQuadratic},
}

// between is the oracle's own distance.
func between(d infer.Distance, a, b int) float64 {
	v := math.Pow(math.Abs(float64(a-b)), float64(d.Form-infer.Potts))
	switch {
	case a == b:
		return 0
	case d.Limit > 0:
		return min(v, float64(d.Limit))
	}
	return v
}

// drawDistance returns structured tables whose greatest scores have about the given spread, and the same in full.
func drawDistance(r *rand.Rand, g infer.Graph, labels int, d infer.Distance, spread float64) (*infer.Tables, rawTables) {
	raw := rawTables{sharing: infer.Sharing(r.IntN(3)), scores: []float32{}}
	weights := scores(r, [...]int{1, g.Kinds() + 1, g.Edges()}[raw.sharing], spread/max(between(d, 0, labels-1), 1), 0)
	for k := range weights {
		if r.IntN(10) == 0 {
			weights[k] = 0
		}
		for pair := range labels * labels {
			raw.scores = append(raw.scores, -weights[k]*float32(between(d, pair/labels, pair%labels)))
		}
	}
	return must(infer.NewDistanceTables(context.Background(), labels, raw.sharing, d, weights)), raw
}

// contract turns a gradient in full tables into one in the weights of a distance.
func contract[T float32 | float64](d infer.Distance, labels int, full []T) []float64 {
	out := make([]float64, len(full)/labels/labels)
	for at, v := range full {
		out[at/labels/labels] -= float64(v) * between(d, at/labels%labels, at%labels)
	}
	return out
}

func TestDistancesEqualEnumeration(t *testing.T) {
	draws := []draw{{1, 1, 0}, {3, 3, 0.5}, {0, 2, 0.3}, {1, 300, 0}, {300, 300, 0.4}}
	simd.EachPath(t, func(t *testing.T) {
		var solver infer.Solver
		r := rand.New(rand.NewPCG(31, 32))
		for trial := range trials(200) {
			nodes, labels := randomSize(r, 2)
			g := []infer.Graph{infer.Chain(nodes), must(infer.NewGraph(nodes, randomForest(r, nodes))), randomLoopy(r, nodes)}[trial%3]
			d, distance := draws[r.IntN(len(draws))], distances[r.IntN(len(distances))]
			s := newSample(r, g, labels, infer.Shared, d).decorate(r)
			s.Edges, s.edges = drawDistance(r, g, labels, distance, d.edge)
			s.distance = distance
			if r.IntN(4) == 0 { // a cost of the same distance, or perhaps of another
				s.Cost.Edges, s.edgeCosts = drawDistance(r, g, labels, []infer.Distance{distance, distances[2]}[r.IntN(2)], 1)
			}
			checkExact(t, &solver, s, 2e-6*(1+d.node+d.edge))
		}
	})
}

// Too many labels to enumerate, and enough for every way to make a message.
func TestDistancesEqualFullTables(t *testing.T) {
	simd.EachPath(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(33, 34))
		for trial := range trials(96) {
			g := []infer.Graph{infer.Chain(4), must(infer.Grid(2, 3))}[r.IntN(2)]
			labels, distance, spread := []int{2, 5, 47, 70}[r.IntN(4)], distances[trial%len(distances)], []float64{2, 20, 200}[r.IntN(3)]
			s := newSample(r, g, labels, infer.Shared, draw{spread, 0, 0.2})
			for i := range g.Nodes() {
				s.Nodes[i*labels+r.IntN(labels)] = 0
			}
			s.Edges, s.edges = drawDistance(r, g, labels, distance, spread)
			full := s.Problem
			full.Edges = must(infer.NewTables(t.Context(), labels, s.edges.sharing, s.edges.scores))
			a := infer.Solver{Method: infer.Reweighted + infer.Method(r.IntN(2)), MaxIterations: 2}
			b, tol := infer.Solver{Method: a.Method, MaxIterations: 2}, 1e-4*spread

			want, got := must(a.Decode(t.Context(), &full)), must(b.Decode(t.Context(), &s.Problem))
			require.InDelta(t, s.score(got.Labels), got.Score, tol)
			if a.Method == infer.Reweighted {
				require.InDelta(t, want.Bound, got.Bound, tol)
			}
			wantAll, gotAll := must(a.Marginals(t.Context(), &full)), must(b.Marginals(t.Context(), &s.Problem))
			require.InDelta(t, wantAll.LogZ, gotAll.LogZ, tol)
			require.InDeltaSlice(t, wantAll.Nodes, gotAll.Nodes, tol)
			wantSums, sums := make([]float32, len(s.edges.scores)), make([]float32, s.Edges.Len())
			require.NoError(t, wantAll.AddEdges(t.Context(), wantSums, 1))
			require.NoError(t, gotAll.AddEdges(t.Context(), sums, 1))
			near(t, "gradient", contract(distance, labels, wantSums), sums, tol*between(distance, 0, labels-1))
		}
	})
}

// Weights so strong that sums underflow, on a band that is narrow beside the labels.
func TestStrongDistancesOfManyLabels(t *testing.T) {
	const labels = 200
	r := rand.New(rand.NewPCG(37, 38))
	for _, d := range []infer.Distance{distances[0], distances[2], {Form: infer.TruncatedQuadratic, Limit: 5}} {
		for range 3 {
			s := newSample(r, infer.Chain(2), labels, infer.Shared, draw{100, 0, 0.2})
			s.Edges, s.edges = drawDistance(r, s.Graph, labels, d, 300)
			s.distance = d
			checkExact(t, new(infer.Solver), s, 1e-3)
		}
	}
}

func TestBadDistancesAreRefused(t *testing.T) {
	nan, potts := float32(math.NaN()), distances[0]
	tables := must(infer.NewDistanceTables(t.Context(), 3, infer.ByKind, potts, []float32{1, 2}))
	for _, c := range []struct {
		d       infer.Distance
		weights []float32
		want    error
	}{
		{infer.Distance{}, []float32{1}, marginal.ErrSetting},
		{infer.Distance{Form: 4}, []float32{1}, marginal.ErrSetting},
		{infer.Distance{Form: infer.Potts, Limit: 2}, []float32{1}, marginal.ErrSetting},
		{infer.Distance{Form: infer.TruncatedLinear, Limit: -1}, []float32{1}, marginal.ErrSetting},
		{infer.Distance{Form: infer.TruncatedLinear, Limit: nan}, []float32{1}, marginal.ErrSetting},
		{potts, []float32{1, 2}, marginal.ErrShape},
		{potts, []float32{nan}, marginal.ErrNotFinite},
		{potts, []float32{-inf}, marginal.ErrNotFinite},
		{infer.Distance{Form: infer.TruncatedQuadratic}, []float32{-1e29}, marginal.ErrValue},
	} {
		require.ErrorIs(t, tables.ResetDistance(t.Context(), 9, infer.Shared, c.d, c.weights), c.want, c)
		require.Equal(t, [2]int{3, 2}, [2]int{tables.Labels(), tables.Len()})
	}
}

func TestTablesChangeBetweenForms(t *testing.T) {
	s := newSample(rand.New(rand.NewPCG(35, 36)), infer.Chain(3), 5, infer.Shared, draw{1, 1, 0})
	require.NoError(t, s.Edges.Reset(t.Context(), 16, infer.Shared, slices.Repeat([]float32{9}, 256)))
	require.NoError(t, s.Edges.ResetDistance(t.Context(), 5, infer.Shared, distances[0], []float32{1}))
	require.NoError(t, s.Edges.Reset(t.Context(), 5, infer.Shared, s.edges.scores))
	checkExact(t, new(infer.Solver), s, 1e-5)
}

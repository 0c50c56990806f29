package knn_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/knn"
)

// A hardship changes value j of row i so as to break a careless bound.
type hardship struct {
	name   string
	change func(i, j int, v float32) float32
}

var hardships = []hardship{
	{"plain", func(_, _ int, v float32) float32 { return v }},
	{"huge offset", func(_, _ int, v float32) float32 { return v + 1e6 }},
	{"two far clusters", func(i, _ int, v float32) float32 { return v + float32(i%2)*1e5 }},
	{"near overflow", func(_, _ int, v float32) float32 { return max(min(v*1e38, math.MaxFloat32), -math.MaxFloat32) }},
	{"denormal", func(_, _ int, v float32) float32 { return v*1e-42 + 1e-41 }},
	{"outliers", func(i, _ int, v float32) float32 {
		if i%101 == 0 {
			return v * float32(math.Pow(10, float64(i%35)))
		}
		return v
	}},
	{"every scale", func(i, _ int, v float32) float32 { return v * float32(math.Pow(10, float64(i%61-30))) }},
	{"one wide feature", func(_, j int, v float32) float32 {
		if j == 0 {
			return v * 1e4
		}
		return v
	}},
	{"ties", func(_, _ int, v float32) float32 { return float32(math.Floor(float64(v))) + 0.5 }},
	{"duplicates", func(i, j int, v float32) float32 {
		if i%3 != 0 {
			return float32(1+j) / 10
		}
		return v
	}},
	{"last bits", func(_, _ int, v float32) float32 { return 1 + v*2e-7 }},
}

func (h hardship) apply(x marginal.Dense) marginal.Dense {
	x.Data = slices.Clone(x.Data)
	for at, v := range x.Data {
		x.Data[at] = h.change(at/x.Dim, at%x.Dim, v)
	}
	if h.name == "denormal" { // no row may round to zero, which has no angle
		for i := range x.Len() {
			x.Row(i)[0] = max(x.Row(i)[0], 1e-44)
		}
	}
	return x
}

// checkPruning indexes rows, adds strangers, and searches for rows of both kinds.
func checkPruning(t *testing.T, metric knn.Metric, rows, strangers marginal.Dense, sparse bool) {
	t.Helper()
	const held = 6
	indexed := rows.Slice(held, rows.Len())
	var x marginal.Input = indexed
	if sparse {
		x = indexed.Sparse()
	}
	index := build(t, metric, x, nil)
	later := strangers.Slice(2, strangers.Len())
	require.NoError(t, index.Upsert(t.Context(), later, idRange(indexed.Len(), later.Len())))
	all := byID(marginal.Dense{Data: slices.Concat(indexed.Data, later.Data), Dim: rows.Dim})

	queries := marginal.Dense{Data: slices.Concat(rows.Slice(0, held+1).Data, strangers.Slice(0, 3).Data), Dim: rows.Dim}
	batch, err := index.SearchBatch(marginal.WithWorkers(t.Context(), 1), queries, 12)
	require.NoError(t, err)
	for i, hits := range batch {
		requireNearest(t, metric, all, queries.Row(i), 12, hits)
		require.Equal(t, hits[:1], search(t, index, queries.Row(i), 1))
		// The tightest test of a bound: a radius that a row is exactly at.
		near, err := index.Within(t.Context(), queries.Row(i), hits[11].Distance)
		require.NoError(t, err)
		require.Equal(t, hits, near[:min(12, len(near))])
	}
}

func TestPruningMissesNothingOnHostileData(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	thinned := gaussianRows(r, 400, 30)
	for at := range thinned.Data {
		if at%thinned.Dim > 0 && r.IntN(4) > 0 {
			thinned.Data[at] = 0
		}
	}
	for _, kind := range []struct {
		name string
		rows marginal.Dense
	}{
		{"tree", gaussianRows(r, 700, 3)},
		{"few rows", gaussianRows(r, 60, 20)},
		{"line", gaussianRows(r, 200, 1)},
		{"cells", gaussianRows(r, 4200, 6)},
		{"principal axes", flatRows(r, 4200, 35, 8)},
		{"scan", gaussianRows(r, 400, 70)},
		{"sparse", thinned},
	} {
		for i, h := range hardships {
			rows, other := h.apply(kind.rows), hardships[(i+1)%len(hardships)]
			strangers := other.apply(gaussianRows(r, 80, rows.Dim))
			for m, metric := range allMetrics {
				if testing.Short() && (i+m)%4 != 0 {
					continue
				}
				t.Run(fmt.Sprint(kind.name, "/", h.name, "/", metric), func(t *testing.T) {
					checkPruning(t, metric, rows, strangers, kind.name == "sparse")
				})
			}
		}
	}
}

// Most features occur once or twice, and many agree in their low byte.
func TestRareSparseFeaturesAreFound(t *testing.T) {
	const n, dim = 300, 1 << 13
	r := rand.New(rand.NewPCG(9, 9))
	x := marginal.Dense{Data: make([]float32, n*dim), Dim: dim}
	for i := range n {
		for range 12 {
			x.Row(i)[r.IntN(dim)], x.Row(i)[r.IntN(dim/256)*256+r.IntN(3)] = float32(r.NormFloat64()), float32(r.NormFloat64())
		}
		x.Row(i)[r.IntN(4)] = 0.1
	}
	for _, metric := range allMetrics {
		index := build(t, metric, x.Sparse(), nil)
		for i := range 12 {
			requireNearest(t, metric, byID(x), x.Row(i), 8, search(t, index, x.Row(i), 8))
		}
	}
}

// A query finds its own features by their low bits, unless those agree or it has too many.
func TestCrowdedSparseFeaturesAreFound(t *testing.T) {
	r := rand.New(rand.NewPCG(13, 14))
	for _, c := range []struct{ rows, features, apart int }{{40, 12, 512}, {3, 70_000, 1}} {
		x := marginal.Dense{Data: make([]float32, c.rows*c.features*c.apart), Dim: c.features * c.apart}
		for at := 0; at < len(x.Data); at += c.apart {
			if at < x.Dim || r.IntN(2) == 0 {
				x.Data[at] = float32(r.NormFloat64())
			}
		}
		for _, metric := range []knn.Metric{knn.Cosine, knn.InnerProduct} {
			index := build(t, metric, x.Sparse(), nil)
			for i := range 3 {
				requireNearest(t, metric, byID(x), x.Row(i), 10, search(t, index, x.Row(i), 10))
			}
		}
	}
}

// A narrow filter is served from a list of its rows, and a large k by ranking in buckets.
func TestNarrowFiltersAndLargeKMissNothing(t *testing.T) {
	eachMethod(t, 4500, func(t *testing.T, x marginal.Dense, rows marginal.Input) {
		for _, metric := range allMetrics {
			index, queries := build(t, metric, rows, nil), x.Slice(0, 7)
			require.NoError(t, errOf(index.Delete(t.Context(), 0, 50)))
			for _, c := range []struct{ every, k int }{{50, 5}, {3, 40}, {1, 600}} {
				allow, allowed := func(id int64) bool { return id%int64(c.every) == 0 }, byID(x)
				maps.DeleteFunc(allowed, func(id int64, _ []float32) bool { return !allow(id) || id == 0 || id == 50 })
				batch := must(index.SearchBatch(marginal.WithWorkers(t.Context(), 1), queries, c.k, knn.Filter(allow)))
				requireNearest(t, metric, allowed, queries.Row(0), c.k, batch[0])
				for i, hits := range batch {
					require.True(t, slices.Equal(hits, search(t, index, queries.Row(i), c.k, knn.Filter(allow))), "query %d", i)
				}
			}
		}
	})
}

func TestEveryCPUPathIsExact(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	rows, strangers := flatRows(r, 4200, 41, 10), gaussianRows(r, 80, 41)
	simd.EachPath(t, func(t *testing.T) {
		for _, metric := range allMetrics {
			checkPruning(t, metric, rows, strangers, false)
		}
	})
}

package lsh_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/testkit"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

// shots returns groups of 16 near copies, like the frames of videos. Row i is of shot i/16.
func shots(seed uint64, n, dim int) marginal.Dense {
	r := rand.New(rand.NewPCG(seed, 1))
	topics, centres, x := gaussian(r, 100, dim), gaussian(r, n/16, dim), gaussian(r, n, dim)
	for i := range centres.Len() {
		for j, v := range topics.Row(r.IntN(topics.Len())) {
			centres.Row(i)[j] = v + 2*centres.Row(i)[j]/float32(math.Sqrt(1+float64(j)/4))
		}
	}
	for i := range n {
		simd.ScaleBy(x.Row(i), x.Row(i), 0.2)
		simd.Axpy(1, centres.Row(i/16), x.Row(i))
	}
	return x
}

// blend returns n queries, each the sum of some of the rows, times weight, and of noise.
func blend(from marginal.Dense, n, rows int, weight float32, noise float64) marginal.Dense {
	r := rand.New(rand.NewPCG(uint64(rows), 2))
	queries := gaussian(r, n, from.Dim)
	simd.ScaleBy(queries.Data, queries.Data, noise)
	for i := range n * rows {
		simd.Axpy(weight, from.Row(r.IntN(from.Len())), queries.Row(i%n))
	}
	return queries
}

// requirePromise holds an index of x to a recall, on queries and searches that are unlike each other.
func requirePromise(t *testing.T, index *lsh.Index, x, unseen marginal.Dense, n int, target float64) {
	t.Helper()
	ctx := t.Context()
	exact := must(knn.Exact{Metric: index.Metric()}.Build(ctx, must(index.Rows(ctx, must(index.IDs())...)), nil))
	shifted, offset := blend(unseen, n, 1, 0.5, 0), blend(unseen, 1, 0, 0, 2)
	for i := range n {
		simd.Axpy(1, offset.Data, shifted.Row(i))
	}
	usual := blend(unseen, n, 1, 1, 0)
	for name, c := range map[string]struct {
		queries marginal.Dense
		k       int
		option  knn.Option
	}{
		"unseen": {queries: usual, k: 10}, "one hit": {queries: blend(unseen, 3*n, 1, 1, 0), k: 1}, "1,000 hits": {queries: usual.Slice(0, n/10), k: 1000},
		"near copies": {queries: blend(x, n, 1, 1, 0.2), k: 10}, "of another cone": {queries: shifted, k: 10},
		"means": {queries: blend(unseen, n, 3, 1.0/3, 0), k: 10}, "far out": {queries: blend(unseen, n, 1, 30, 0), k: 10},
		"noise":    {queries: blend(unseen, n, 0, 0, 1.5), k: 10},
		"negated":  {queries: blend(unseen, n, 1, -1, 0), k: 10},
		"distinct": {usual, 10, knn.Distinct(func(id int64) int64 { return id / 16 })},
		"two each": {usual, 10, knn.PerGroup(2, func(id int64) int64 { return id / 16 })},
		"one side": {usual, 10, knn.Filter(func(id int64) bool { return x.Row(int(id))[0] > 0 })},
	} {
		hits := must(index.SearchBatch(ctx, c.queries, c.k, c.option, knn.Recall(target)))
		got := recallOf(t, hits, must(exact.SearchBatch(ctx, c.queries, c.k, c.option)))
		assert.GreaterOrEqual(t, got, target-0.01, name)
	}
	var got, want [][]knn.Hit
	for i := range n {
		options := []knn.Option{knn.PerGroup(3, func(id int64) int64 { return id / 16 }), knn.Recall(target)}
		options = append(options, knn.After(must(index.Search(ctx, usual.Row(i), 20, options...))))
		got, want = append(got, must(index.Search(ctx, usual.Row(i), 10, options...))), append(want, must(exact.Search(ctx, usual.Row(i), 10, options...)))
	}
	assert.GreaterOrEqual(t, recallOf(t, got, want), target-0.01, "a later page")
}

func TestRecallHoldsForEveryKindOfQuery(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("takes seconds")
	}
	all := shots(1, 48_000, 128)
	x, unseen := all.Slice(0, 40_000), all.Slice(40_000, 48_000)
	for metric, target := range map[knn.Metric]float64{knn.Euclidean: 0.95, knn.Cosine: 0.99, knn.InnerProduct: 0.9} {
		t.Run(metric.String(), func(t *testing.T) {
			t.Parallel()
			index := build(t, lsh.Cells{Metric: metric, Rows: map[knn.Metric]knn.Precision{knn.Cosine: knn.Int8, knn.InnerProduct: knn.Float16}[metric]}, x)
			tuning := must(index.Tuning())[0]
			require.False(t, tuning.Exact)
			require.Less(t, tuning.Candidates, x.Len()/10)
			requirePromise(t, index, x, unseen, 600, target)
		})
	}
}

// Few rows share each trait, so they lie in the cells of their clusters, far from each other's.
func TestRareTraitsAreFound(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("takes a second")
	}
	r := rand.New(rand.NewPCG(1, 2))
	centres, traits := gaussian(r, 100, 64), gaussian(r, 60, 64)
	draw := func(n, every int, clustered float32) marginal.Dense {
		x := gaussian(r, n, 64)
		simd.ScaleBy(x.Data, x.Data, 0.3)
		for i := range n {
			if simd.Axpy(clustered, centres.Row(r.IntN(centres.Len())), x.Row(i)); i%every == 0 {
				simd.Axpy(1.2, traits.Row(r.IntN(traits.Len())), x.Row(i))
			}
		}
		return x
	}
	for _, every := range []int{20, 100, 500} {
		index := build(t, lsh.Cells{Metric: knn.Cosine, Probes: 1}, draw(20_000, every, 1))
		for name, queries := range map[string]marginal.Dense{"with a trait": draw(300, 1, 1), "a bare trait": draw(300, 1, 0)} {
			for _, k := range []int{1, 10} {
				assert.GreaterOrEqual(t, must(index.MeasureRecall(t.Context(), queries, k, knn.Recall(0.95))), 0.94, "%s, 1 in %d, k = %d", name, every, k)
			}
		}
	}
}

// A fixed effort keeps the hashes where an exact search would be faster, and knn.Recall overrides it.
func TestHashesKeepThePromiseToo(t *testing.T) {
	t.Parallel()
	testkit.Long(t)
	all := shots(2, 24_000, 256)
	x, unseen := all.Slice(0, 20_000), all.Slice(20_000, 24_000)
	for _, b := range []knn.Builder{lsh.Hamming{Candidates: 1}, lsh.Tables{Probes: 1}} {
		index := build(t, b, x)
		require.Less(t, must(index.MeasureRecall(t.Context(), unseen.Slice(0, 800), 10)), 0.6)
		requirePromise(t, index, x, unseen, 200, 0.8)
	}
}

func TestSegmentsOfOtherScalesAreSearchedAsOne(t *testing.T) {
	t.Parallel()
	testkit.Long(t)
	all := shots(3, 60_000, 128)
	x, unseen := all.Slice(0, 41_600), all.Slice(41_600, 60_000)
	// The second segment is wider and off centre, and the third is too small for cells.
	simd.ScaleBy(x.Slice(28_000, 41_500).Data, x.Slice(28_000, 41_500).Data, 1.05)
	ids := make([]int64, x.Len())
	for i := range ids {
		if ids[i] = int64(i); i >= 28_000 && i < 41_500 && i%64 < 16 {
			simd.Axpy(1.5, x.Row(0), x.Row(i))
		}
	}
	for _, metric := range []knn.Metric{knn.Euclidean, knn.InnerProduct} {
		index := build(t, lsh.Cells{Metric: metric, Probes: 1}, x.Slice(0, 28_000))
		require.NoError(t, index.Upsert(t.Context(), x.Slice(28_000, 41_500), ids[28_000:41_500]))
		require.NoError(t, index.Upsert(t.Context(), x.Slice(41_500, 41_600), ids[41_500:]))
		tunings := must(index.Tuning())
		require.Equal(t, []bool{false, false, true}, []bool{tunings[0].Exact, tunings[1].Exact, tunings[2].Exact})
		requirePromise(t, index, x, unseen, 600, 0.95)
	}
}

// In rows of few intrinsic dimensions, the best of a cell leads its mean by more.
func TestEachSegmentIsJudgedByItsOwnLeads(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("takes a second")
	}
	r := rand.New(rand.NewPCG(1, 2))
	ofRank := func(n, rank int, noise, scale float64) marginal.Dense {
		axes, centres, x := gaussian(r, rank, 96), gaussian(r, 30, rank), gaussian(r, n, 96)
		simd.ScaleBy(x.Data, x.Data, scale*noise)
		for i := range n {
			for a, centre := range centres.Row(i % 30) {
				simd.Axpy(float32(scale*(float64(centre)+0.6*r.NormFloat64())/math.Sqrt(float64(rank))), axes.Row(a), x.Row(i))
			}
		}
		return x
	}
	x := ofRank(21_000, 6, 0.1, 1)
	index, first := build(t, lsh.Cells{Metric: knn.InnerProduct, Probes: 1}, x.Slice(1000, x.Len())), int64(x.Len())
	for _, more := range []marginal.Dense{ofRank(7000, 20, 0.2, 0.6), ofRank(2500, 34, 0.3, 1.2)} {
		ids := make([]int64, more.Len())
		for i := range ids {
			ids[i], first = first, first+1
		}
		require.NoError(t, index.Upsert(t.Context(), more, ids))
	}
	require.Len(t, must(index.Tuning()), 3)
	// Queries like the rows get well over the target, and should not lose that margin to other segments.
	require.Greater(t, must(index.MeasureRecall(t.Context(), x.Slice(0, 1000), 10, knn.Recall(0.95))), 0.97)
}

func TestABatchGivesTheHitsOfSingleSearches(t *testing.T) {
	t.Parallel()
	x := clustered(4, 6000, 64)
	// So many queries are sorted by cell, and the noise among them ends in the exact search.
	queries := marginal.Dense{Dim: 64, Data: slices.Concat(blend(x, 100, 1, 1, 0.5).Data, blend(x, 30, 0, 0, 4).Data)}
	eachDesign(t, knn.Euclidean, func(t *testing.T, b knn.Builder) {
		if cells, ok := b.(lsh.Cells); ok {
			cells.Count = 30
			b = cells
		}
		index := build(t, b, x)
		for _, every := range []int64{1, 3, 50} {
			options := []knn.Option{knn.Filter(func(id int64) bool { return id%every == 0 }), knn.Recall(0.7)}
			for i, hits := range must(index.SearchBatch(t.Context(), queries, 5, options...)) {
				require.Equal(t, must(index.Search(t.Context(), queries.Row(i), 5, options...)), hits)
			}
		}
	})
}

func TestRecallOfOneIsExact(t *testing.T) {
	t.Parallel()
	x := clustered(5, 2500, 32)
	queries, exact := blend(x, 50, 2, 0.5, 1), must(knn.Exact{}.Build(t.Context(), x, nil))
	eachDesign(t, knn.Euclidean, func(t *testing.T, b knn.Builder) {
		require.Equal(t, must(exact.SearchBatch(t.Context(), queries, 20)), must(build(t, b, x).SearchBatch(t.Context(), queries, 20, knn.Recall(1))))
	})
}

func TestCopiesAndOutliersAreFound(t *testing.T) {
	t.Parallel()
	ctx, x := t.Context(), clustered(6, 4000, 48)
	for i := 0; i < x.Len(); i += 2 {
		copy(x.Row(i), x.Row(0))
	}
	x.Row(1)[0], x.Row(3)[5], x.Row(5)[7] = 1e4, -1e9, 3e38
	for _, metric := range []knn.Metric{knn.Euclidean, knn.InnerProduct} {
		index, exact := build(t, lsh.Cells{Metric: metric, Probes: 200}, x), must(knn.Exact{Metric: metric}.Build(ctx, x, nil))
		must(index.Delete(ctx, 0, 4))
		must(exact.Delete(ctx, 0, 4))
		for _, option := range []knn.Option{{}, knn.Filter(func(id int64) bool { return id%6 != 2 }), knn.Distinct(func(id int64) int64 { return id / 100 })} {
			hits := must(index.SearchBatch(ctx, x.Slice(0, 40), 3, option))
			require.Greater(t, recallOf(t, hits, must(exact.SearchBatch(ctx, x.Slice(0, 40), 3, option))), 0.98, metric)
		}
	}
	index := build(t, lsh.Cells{Probes: 1}, x)
	require.Len(t, must(index.Within(ctx, x.Row(0), 0)), x.Len()/2)
	for _, row := range []int{1, 3, 5} {
		require.Equal(t, []knn.Hit{{ID: int64(row)}}, must(index.Search(ctx, x.Row(row), 1)))
	}
}

// The squares of such a query's leads overflow float32, and its forecast was once NaN.
func TestAFarQueryEnds(t *testing.T) {
	t.Parallel()
	x := clustered(8, 2500, 64)
	index, exact := build(t, lsh.Cells{Probes: 1}, x), must(knn.Exact{}.Build(t.Context(), x, nil))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, far := range []float32{1e6, 1e10, 1e11, 5e11, 1e20} {
		queries := blend(x, 10, 1, far, 0)
		require.Equal(t, must(exact.SearchBatch(ctx, queries, 5)), must(index.SearchBatch(ctx, queries, 5)), far)
	}
}

func TestProductsBeyondTheRangeOfTheCodes(t *testing.T) {
	t.Parallel()
	x, query := clustered(9, 2100, 16), make([]float32, 16)
	simd.ScaleBy(x.Data, x.Data, 1e-3)
	for i := range 20 {
		x.Row(i)[0], query[0] = float32(10+i)*1e37, 1
	}
	index := build(t, lsh.Cells{Metric: knn.InnerProduct, Probes: 1}, x)
	require.Equal(t, []int64{19}, hitIDs(must(index.Search(t.Context(), query, 1))))
	require.Len(t, must(index.Within(t.Context(), query, -9e37)), 20)
}

// Such a filter breaks its contract, but one that reads a live set easily does so.
func TestAFilterThatChangesItsMindDoesNotPanic(t *testing.T) {
	t.Parallel()
	x := clustered(10, 2100, 16)
	eachDesign(t, knn.Euclidean, func(t *testing.T, b knn.Builder) {
		index := build(t, b, x)
		for allowed := 0; allowed < 3000; allowed += 50 {
			calls := 0
			must(index.Search(t.Context(), x.Row(0), 500, knn.Filter(func(int64) bool {
				calls++
				return calls < allowed
			})))
		}
	})
}

func TestRowsOfAnyMagnitudeGiveTheSameHits(t *testing.T) {
	t.Parallel()
	x := clustered(7, 2500, 100)
	for _, metric := range []knn.Metric{knn.Euclidean, knn.InnerProduct} {
		var want [][]int64
		for _, power := range []int{0, -80, 80} {
			scaled := marginal.Dense{Data: make([]float32, len(x.Data)), Dim: x.Dim}
			simd.ScaleBy(scaled.Data, x.Data, math.Ldexp(1, power))
			var file bytes.Buffer
			require.NoError(t, marginal.Save(&file, build(t, lsh.Cells{Metric: metric, Probes: 10}, scaled)))
			var got [][]int64
			for _, hits := range must(must(marginal.Load[*lsh.Index](&file)).SearchBatch(t.Context(), scaled.Slice(0, 30), 5)) {
				got = append(got, hitIDs(hits))
			}
			if want == nil {
				want = got
			}
			require.Equal(t, want, got, fmt.Sprint(metric, power))
		}
	}
}

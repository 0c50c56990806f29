package knn_test

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/dataset"
	"github.com/marginal/marginal/internal/testkit"
	"github.com/marginal/marginal/knn"
)

func build(tb testing.TB, metric knn.Metric, x marginal.Input, ids []int64) *knn.Index {
	tb.Helper()
	index, err := knn.Exact{Metric: metric}.Build(tb.Context(), x, ids)
	require.NoError(tb, err)
	return index
}

func search(tb testing.TB, s knn.Searcher, query []float32, k int, options ...knn.Option) []knn.Hit {
	tb.Helper()
	hits, err := s.Search(tb.Context(), query, k, options...)
	require.NoError(tb, err)
	return hits
}

func TestDistancesDoNotCancelFarFromTheOrigin(t *testing.T) {
	query := []float32{10000, 10000}
	x := marginal.Dense{Data: []float32{10001, 10002, 10000, 10000}, Dim: 2}
	want := []knn.Hit{{ID: 1, Distance: 0}, {ID: 0, Distance: math.Sqrt(5)}}
	for _, rows := range []marginal.Input{x, x.Sparse()} {
		index := build(t, knn.Euclidean, rows, nil)
		require.Equal(t, want, search(t, index, query, 2))
		batch, err := index.SearchBatch(t.Context(), marginal.Dense{Data: slices.Repeat(query, 50), Dim: 2}, 2)
		require.NoError(t, err)
		require.Equal(t, slices.Repeat([][]knn.Hit{want}, 50), batch)
	}
}

func TestFewRowsGiveFewerHits(t *testing.T) {
	index := build(t, knn.Euclidean, marginal.Dense{Dim: 1}, nil)
	require.Empty(t, search(t, index, []float32{0}, 3))
	require.NoError(t, index.Upsert(t.Context(), marginal.Dense{Data: []float32{2, 1}, Dim: 1}, []int64{-7, 9}))
	require.Equal(t, []int64{9, -7}, hitIDs(search(t, index, []float32{0}, math.MaxInt)))
	require.Empty(t, search(t, index, []float32{0}, 0))
	batch, err := index.SearchBatch(t.Context(), marginal.Dense{}, 3)
	require.NoError(t, err)
	require.Empty(t, batch)
}

func TestCosineIgnoresLengthAndNamesAZeroRow(t *testing.T) {
	index := build(t, knn.Cosine, marginal.Dense{Data: []float32{1, 0}, Dim: 2}, nil)
	require.Equal(t, []knn.Hit{{ID: 0, Distance: 0}}, search(t, index, []float32{2, 0}, 1))

	withZero := marginal.Dense{Data: []float32{1, 1, 0, 0}, Dim: 2}
	for _, rows := range []marginal.Input{withZero, withZero.Sparse()} {
		err := index.Upsert(t.Context(), rows, []int64{5, 6})
		require.ErrorIs(t, err, marginal.ErrValue)
		require.ErrorContains(t, err, "row 1")
		_, err = index.SearchBatch(t.Context(), rows, 1)
		require.ErrorContains(t, err, "query 1")
	}
	require.Equal(t, 1, index.Len())
}

func TestBadArguments(t *testing.T) {
	ctx, nan := t.Context(), float32(math.NaN())
	x := marginal.Dense{Data: []float32{1, 2, 3, 4}, Dim: 2}
	index, q := build(t, knn.Euclidean, x, nil), x.Row(0)
	same := func(id int64) int64 { return id }
	for name, c := range map[string]struct {
		err, want error
	}{
		"metric":        {errOf(knn.Exact{Metric: 9}.Build(ctx, x, nil)), marginal.ErrSetting},
		"no dimension":  {errOf(knn.Exact{}.Build(ctx, marginal.Dense{}, nil)), marginal.ErrShape},
		"nil rows":      {errOf(knn.Exact{}.Build(ctx, nil, nil)), marginal.ErrEmpty},
		"views":         {errOf(knn.Exact{}.Build(ctx, marginal.Views{{X: x}}, nil)), marginal.ErrUnsupported},
		"few IDs":       {errOf(knn.Exact{}.Build(ctx, x, []int64{1})), marginal.ErrShape},
		"no IDs":        {index.Upsert(ctx, x, nil), marginal.ErrShape},
		"NaN row":       {index.Upsert(ctx, marginal.Dense{Data: []float32{0, nan}, Dim: 2}, []int64{0}), marginal.ErrNotFinite},
		"wide row":      {index.Upsert(ctx, marginal.Dense{Data: x.Data, Dim: 4}, []int64{0}), marginal.ErrShape},
		"short query":   {errOf(index.Search(ctx, q[:1], 1)), marginal.ErrShape},
		"NaN query":     {errOf(index.Search(ctx, []float32{nan, 0}, 1)), marginal.ErrNotFinite},
		"negative k":    {errOf(index.Search(ctx, q, -1)), marginal.ErrSetting},
		"NaN radius":    {errOf(index.Within(ctx, q, math.NaN())), marginal.ErrSetting},
		"two groupings": {errOf(index.Search(ctx, q, 1, knn.Distinct(same), knn.Distinct(same))), marginal.ErrSetting},
		"wide batch":    {errOf(index.WithinBatch(ctx, marginal.Dense{Data: x.Data, Dim: 4}, 1)), marginal.ErrShape},
		"NaN hit":       {errOf(knn.Merge([][]knn.Hit{{{Distance: math.NaN()}}}, 1)), marginal.ErrNotFinite},
	} {
		require.ErrorIs(t, c.err, c.want, name)
		require.ErrorContains(t, c.err, "knn: ", name)
	}
	require.Equal(t, []knn.Hit{{ID: 0, Distance: 0}}, search(t, index, q, 1))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }

// eachMethod gives rows that reach the tree, the cells, the scan and the inverted file.
func eachMethod(t *testing.T, n int, test func(t *testing.T, x marginal.Dense, rows marginal.Input)) {
	t.Helper()
	r := rand.New(rand.NewPCG(5, 6))
	for name, x := range map[string]marginal.Dense{
		"tree": gaussianRows(r, n, 2), "cells": gaussianRows(r, n, 9), "scan": gaussianRows(r, min(n, 5000), 48),
	} {
		t.Run(name, func(t *testing.T) { test(t, x, x) })
		if name == "tree" {
			t.Run("sparse", func(t *testing.T) { test(t, x, x.Sparse()) })
		}
	}
}

func TestFilterFindsThreeRowsOfAMillion(t *testing.T) {
	n := 1_000_000
	if testing.Short() {
		n = 70_000
	}
	eachMethod(t, n, func(t *testing.T, x marginal.Dense, rows marginal.Input) {
		allowed := []int64{3, int64(x.Len() / 2), int64(x.Len() - 1)}
		hits := search(t, build(t, knn.Euclidean, rows, nil), x.Row(0), 3,
			knn.Filter(func(id int64) bool { return id == 0 || slices.Contains(allowed, id) }),
			knn.Filter(func(id int64) bool { return id != 0 }))
		require.ElementsMatch(t, allowed, hitIDs(hits))
	})
}

func TestRadiusGroupsAndShardsAgreeWithAFullRanking(t *testing.T) {
	video := func(id int64) int64 { return id % 97 }
	eachMethod(t, 5000, func(t *testing.T, x marginal.Dense, rows marginal.Input) {
		for _, metric := range allMetrics {
			index, query := build(t, metric, rows, nil), x.Row(11)
			all := search(t, index, query, x.Len())
			requireNearest(t, metric, byID(x), query, x.Len(), all)

			near, err := index.Within(t.Context(), query, all[40].Distance)
			require.NoError(t, err)
			require.Equal(t, all[:41], near)
			none, err := index.WithinBatch(t.Context(), x.Slice(11, 12), all[0].Distance-1)
			require.NoError(t, err)
			require.Empty(t, none[0])

			seen := map[int64]bool{}
			best := slices.DeleteFunc(slices.Clone(all), func(h knn.Hit) bool {
				defer func() { seen[video(h.ID)] = true }()
				return seen[video(h.ID)]
			})
			require.Equal(t, best[:60], search(t, index, query, 60, knn.Distinct(video)))
			require.Equal(t, best, search(t, index, query, 200, knn.Distinct(video)))

			left, right := build(t, metric, x.Slice(0, 3000), nil), build(t, metric, x.Slice(2000, 5000), idRange(2000, 3000))
			merged, err := knn.Merge([][]knn.Hit{search(t, left, query, 30), search(t, right, query, 30)}, 30)
			require.NoError(t, err)
			require.Equal(t, all[:30], merged)
			distinct := knn.Distinct(video)
			merged, err = knn.Merge([][]knn.Hit{search(t, left, query, 60, distinct), search(t, right, query, 60, distinct)}, 60, distinct)
			require.NoError(t, err)
			require.Equal(t, best[:60], merged)
		}
	})
}

func TestSearchAllocatesOnlyItsResult(t *testing.T) {
	if testkit.Race {
		t.Skip("the race detector makes sync.Pool drop its contents")
	}
	options := []knn.Option{knn.Filter(func(id int64) bool { return id%2 == 0 }), knn.Distinct(func(id int64) int64 { return id / 4 }), knn.Recall(0.9)}
	eachMethod(t, 5000, func(t *testing.T, x marginal.Dense, rows marginal.Input) {
		ctx, index, hits := t.Context(), build(t, knn.Cosine, rows, nil), make([]knn.Hit, 0, 10)
		require.Zero(t, testing.AllocsPerRun(20, func() { hits, _ = index.AppendSearch(ctx, hits[:0], x.Row(1), 10, options...) }))
		require.Len(t, hits, 10)
		require.Equal(t, 1, int(testing.AllocsPerRun(20, func() { hits, _ = index.Search(ctx, x.Row(1), 10) })))
	})
}

func TestCancellationStopsASearchMidway(t *testing.T) {
	eachMethod(t, 5000, func(t *testing.T, x marginal.Dense, rows marginal.Input) {
		ctx, cancel := context.WithCancel(marginal.WithWorkers(t.Context(), 1))
		defer cancel()
		calls := 0
		_, err := build(t, knn.Euclidean, rows, nil).SearchBatch(ctx, x.Slice(0, 100), 1, knn.Filter(func(int64) bool {
			calls++
			cancel()
			return false
		}))
		require.ErrorIs(t, err, context.Canceled)
		require.LessOrEqual(t, calls, x.Len())
	})
}

func TestSavedIndexSearchesAndChangesAsBefore(t *testing.T) {
	eachMethod(t, 5000, func(t *testing.T, x marginal.Dense, rows marginal.Input) {
		index := build(t, knn.InnerProduct, rows, idRange(-100, x.Len()))
		require.NoError(t, index.Upsert(t.Context(), x.Slice(0, 70), idRange(50, 70)))
		require.NoError(t, errOf(index.Delete(t.Context(), 0, 1, 60)))
		for _, index := range []*knn.Index{index, build(t, knn.L1, rows.Subset(nil), nil)} {
			var file bytes.Buffer
			require.NoError(t, marginal.Save(&file, index))
			loaded, err := marginal.Load[*knn.Index](&file)
			require.NoError(t, err)
			require.Equal(t, must(index.IDs()), must(loaded.IDs()))
			require.Equal(t, search(t, index, x.Row(3), 50), search(t, loaded, x.Row(3), 50))
			require.NoError(t, loaded.Upsert(t.Context(), x.Slice(9, 10), []int64{1}))
			row := must(loaded.Rows(t.Context(), 1))
			require.Equal(t, rows.Subset([]int{9}), row)
		}
	})
}

func TestSIFTGroundTruth(t *testing.T) {
	base, err := dataset.ReadFvecs(testkit.Data(t, "sift10k/base.fvecs"))
	require.NoError(t, err)
	queries, err := dataset.ReadFvecs(testkit.Data(t, "sift10k/query.fvecs"))
	require.NoError(t, err)
	truth, err := dataset.ReadIvecs(testkit.Data(t, "sift10k/groundtruth.ivecs"))
	require.NoError(t, err)
	hits, err := build(t, knn.Euclidean, base, nil).SearchBatch(t.Context(), queries, 100)
	require.NoError(t, err)
	for i := range truth.Len() {
		for rank, id := range truth.Row(i) {
			require.EqualValues(t, id, hits[i][rank].ID, "query %d, rank %d", i, rank)
		}
	}
}

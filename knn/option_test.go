package knn_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

// searchErrors returns the error of each call that takes options.
func searchErrors(t *testing.T, options ...knn.Option) []error {
	t.Helper()
	ctx, x, codes := t.Context(), marginal.Dense{Data: []float32{1, 2, 3, 4}, Dim: 2}, lsh.Codes{Words: []uint64{1, 2}, Bits: 64}
	cells, err := lsh.Cells{}.Build(ctx, x, nil)
	require.NoError(t, err)
	binary, err := lsh.Binary{}.Build(ctx, codes, nil)
	require.NoError(t, err)
	errs := []error{
		errOf(knn.Merge(nil, 1, options...)), errOf(cells.MeasureRecall(ctx, x, 1, options...)),
		errOf(binary.Search(ctx, codes.Row(0), 1, options...)), errOf(binary.SearchBatch(ctx, codes, 1, options...)),
		errOf(binary.Within(ctx, codes.Row(0), 1, options...)), errOf(binary.WithinBatch(ctx, codes, 1, options...)),
	}
	for _, s := range []knn.Searcher{build(t, knn.Euclidean, x, nil), cells} {
		errs = append(errs,
			errOf(s.Search(ctx, x.Row(0), 1, options...)), errOf(s.SearchBatch(ctx, x, 1, options...)),
			errOf(s.Within(ctx, x.Row(0), 1, options...)), errOf(s.WithinBatch(ctx, x, 1, options...)))
	}
	return errs
}

func TestEverySearchChecksItsOptions(t *testing.T) {
	for _, err := range searchErrors(t, knn.Option{}, knn.Recall(1), knn.Option{}) {
		require.NoError(t, err)
	}
	for want, options := range map[string][]knn.Option{
		"Recall is 0,":            {knn.Recall(0)},
		"Recall is -1":            {knn.Recall(-1)},
		"Recall is 95":            {knn.Recall(95)},
		"Recall is NaN":           {knn.Recall(math.NaN())},
		"Filter is given a nil":   {knn.Filter(func(int64) bool { return true }), knn.Filter(nil)},
		"Distinct is given a nil": {knn.Distinct(nil)},
		"Recall is given twice":   {knn.Recall(0.9), knn.Recall(0.9)},
	} {
		for _, err := range searchErrors(t, options...) {
			require.ErrorIs(t, err, marginal.ErrSetting)
			require.ErrorContains(t, err, want)
		}
	}
}

func TestRecallLeavesAnExactSearchExact(t *testing.T) {
	eachMethod(t, 5000, func(t *testing.T, x marginal.Dense, rows marginal.Input) {
		index := build(t, knn.Euclidean, rows, nil)
		require.Equal(t, search(t, index, x.Row(1), 50), search(t, index, x.Row(1), 50, knn.Recall(0.01)))
	})
}

func TestASearcherOfOnesOwnCanReadOptions(t *testing.T) {
	r, ok := knn.Recall(0.9).Recall()
	require.True(t, ok)
	require.InDelta(t, 0.9, r, 0)
	require.True(t, knn.Recall(0.9).Allows(1))
	_, ok = knn.Option{}.Recall()
	require.False(t, ok)
	require.True(t, knn.Option{}.Allows(1))
	require.False(t, knn.Filter(nil).Allows(1))
}

package knn_test

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

func TestZeroValuesGiveErrors(t *testing.T) {
	ctx, x, codes := t.Context(), marginal.Dense{Data: []float32{1, 2}, Dim: 2}, lsh.Codes{Words: []uint64{1, 2}, Bits: 128}
	var (
		exact       knn.Index
		approximate lsh.Index
		binary      lsh.BinaryIndex
		hasher      lsh.Hasher
	)
	errs := []error{
		exact.Upsert(ctx, x, []int64{1}), errOf(exact.Delete(ctx)), marginal.Save(io.Discard, &exact),
		approximate.Upsert(ctx, x, []int64{1}), errOf(approximate.Delete(ctx, 1)), marginal.Save(io.Discard, &approximate),
		errOf(approximate.Tuning()), errOf(approximate.MeasureRecall(ctx, nil, 1)), errOf(approximate.MeasureRecall(ctx, x, 1)),
		binary.Upsert(ctx, codes, []int64{1}), errOf(binary.Delete(ctx, 1)), marginal.Save(io.Discard, &binary),
		errOf(binary.AppendSearch(ctx, nil, nil, 1)),
		errOf(hasher.Codes(ctx, x)), marginal.Save(io.Discard, &hasher),
	}
	for _, s := range []knn.Searcher{&exact, &approximate, new(knn.Snapshot)} {
		require.Zero(t, s.Len())
		require.Zero(t, s.Dim())
		require.Equal(t, knn.Euclidean, s.Metric())
		errs = append(errs,
			errOf(s.Search(ctx, x.Data, 1)), errOf(s.Search(ctx, nil, 0)), errOf(s.Within(ctx, x.Data, 1)),
			errOf(s.SearchBatch(ctx, marginal.Dense{}, 1)), errOf(s.WithinBatch(ctx, x, 1)))
	}
	for _, s := range []*knn.Snapshot{exact.Snapshot(), approximate.Snapshot(), {}} {
		errs = append(errs, errOf(s.IDs()), errOf(s.Rows(ctx, 1)))
	}
	for _, s := range []*lsh.BinarySnapshot{binary.Snapshot(), {}} {
		require.Zero(t, s.Len())
		errs = append(errs, errOf(s.IDs()), errOf(s.Codes(ctx, 1)),
			errOf(s.Search(ctx, codes.Words, 1)), errOf(s.Within(ctx, codes.Words[:1], 1)),
			errOf(s.SearchBatch(ctx, codes, 1)), errOf(s.WithinBatch(ctx, codes, 1)))
	}
	for i, err := range errs {
		assert.ErrorContains(t, err, "a zero value cannot be used", "call %d", i)
		require.ErrorIs(t, err, marginal.ErrValue, "call %d", i)
	}
}

func TestAZeroRowIsNamedByItsID(t *testing.T) {
	ctx, cosine := t.Context(), knn.Exact{Metric: knn.Cosine}
	x, ids := marginal.Dense{Data: []float32{1, 2, 0, 0}, Dim: 2}, []int64{70, 71}
	index := build(t, knn.Cosine, x.Slice(0, 1), nil)
	batches := func(yield func(marginal.Dense, error) bool) {
		_ = yield(x.Slice(0, 1), nil) && yield(x.Slice(1, 2), nil)
	}
	for _, err := range []error{
		index.Upsert(ctx, x, ids), index.Upsert(ctx, x.Sparse(), ids),
		errOf(cosine.Build(ctx, x, ids)), errOf(lsh.Cells{Metric: knn.Cosine}.Build(ctx, x, ids)),
		errOf(cosine.BuildStream(ctx, batches, func(row int) int64 { return ids[row] })),
	} {
		require.ErrorIs(t, err, marginal.ErrValue)
		require.ErrorContains(t, err, "ID 71")
	}
}

package main

import (
	"context"
	"slices"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

// searchCalls builds indexes of a million rows, and uses ones of 200,000.
func searchCalls() []call {
	few := func() marginal.Dataset { return marginal.Dataset{X: clustered(1_000_000, 4, 1000)} }
	even := func() marginal.Dataset { return marginal.Dataset{X: clustered(200_000, 128, 1)} }
	return slices.Concat(
		searcherCalls("knn.Exact", knn.Exact{}, tall, 200_000),
		searcherCalls("knn.Exact/scan", knn.Exact{}, even, 200_000),
		searcherCalls("knn.Exact/L1", knn.Exact{Metric: knn.L1}, wide, 10_000),
		searcherCalls("knn.Exact/tree", knn.Exact{}, few, 200_000),
		searcherCalls("knn.Exact/sparse", knn.Exact{Metric: knn.Cosine}, sparse, 200_000),
		searcherCalls("lsh.Cells", lsh.Cells{}, tall, 200_000),
		searcherCalls("lsh.Hamming", lsh.Hamming{Candidates: 1000}, tall, 200_000),
		searcherCalls("lsh.Tables", lsh.Tables{Probes: 100}, tall, 200_000),
		writeCalls(), codeCalls(),
	)
}

func searcherCalls(name string, builder knn.Builder, data func() marginal.Dataset, rows int) []call {
	build := func(ctx context.Context, data marginal.Dataset) (knn.Searcher, error) {
		return builder.NewSearcher(ctx, data.X, nil)
	}
	return []call{
		callOn(name+" Build", data, build),
		{name + " SearchBatch", func() runner {
			indexed := head(data, rows)()
			x := must(build(context.Background(), indexed))
			return func(ctx context.Context) error {
				_, err := x.SearchBatch(ctx, indexed.X, 10)
				return err
			}
		}},
	}
}

// writeCalls covers the methods that all indexes share.
func writeCalls() []call {
	rows := func(n int) marginal.Dense { return denseRows(tall()).Slice(0, n) }
	built := sync.OnceValue(func() *lsh.Index { return must(lsh.Cells{}.Build(context.Background(), rows(200_000), nil)) })
	return []call{
		callOn("Index.WithinBatch", built, func(ctx context.Context, x *lsh.Index) ([][]knn.Hit, error) {
			return x.WithinBatch(ctx, rows(200_000), 11)
		}),
		callOn("Index.SearchBatch/filtered", built, func(ctx context.Context, x *lsh.Index) ([][]knn.Hit, error) {
			return x.SearchBatch(ctx, rows(200_000), 10, knn.Filter(func(id int64) bool { return id%9973 == 0 }))
		}),
		callOn("Index.SearchBatch/k=10000", built, func(ctx context.Context, x *lsh.Index) ([][]knn.Hit, error) {
			return x.SearchBatch(ctx, rows(2000), 10_000)
		}),
		callOn("Index.MeasureRecall", built, func(ctx context.Context, x *lsh.Index) (float64, error) { return x.MeasureRecall(ctx, nil, 10) }),
		callOn("Index.Rows", built, func(ctx context.Context, x *lsh.Index) (marginal.Input, error) {
			return x.Rows(ctx, idRange(0, 200_000)...)
		}),
		callOn("Index.Upsert", built, func(ctx context.Context, x *lsh.Index) (bool, error) {
			return true, x.Upsert(ctx, rows(1_000_000), idRange(100_000, 1_000_000))
		}),
		callOn("Index.Delete", built, func(ctx context.Context, x *lsh.Index) (int, error) { return x.Delete(ctx, idRange(0, 20_000)...) }),
		callOn("knn.Exact BuildStream", tall, func(ctx context.Context, data marginal.Dataset) (*knn.Index, error) {
			return knn.Exact{}.BuildStream(ctx, func(yield func(marginal.Dense, error) bool) {
				for lo := 0; lo < data.Len() && yield(denseRows(data).Slice(lo, lo+10_000), nil); {
					lo += 10_000
				}
			}, nil)
		}),
	}
}

func codeCalls() []call {
	codes := sync.OnceValue(func() lsh.Codes { return lsh.Codes{Words: slices.Repeat(signs(denseRows(tall())).Words, 4), Bits: 128} })
	build := func(ctx context.Context, codes lsh.Codes) (*lsh.BinaryIndex, error) {
		return lsh.Binary{}.Build(ctx, codes, nil)
	}
	hasher := func() *lsh.Hasher { return must(lsh.Hash{}.Fit(context.Background(), denseRows(tall()))) }
	return []call{
		callOn("lsh.Binary Build", codes, build),
		callOn("lsh.Binary SearchBatch", func() *lsh.BinaryIndex { return must(build(context.Background(), codes())) },
			func(ctx context.Context, x *lsh.BinaryIndex) ([][]knn.Hit, error) {
				return x.SearchBatch(ctx, lsh.Codes{Words: codes().Words[:200_000], Bits: 128}, 10)
			}),
		callOn("lsh.Hash Fit", wide, func(ctx context.Context, data marginal.Dataset) (*lsh.Hasher, error) {
			return lsh.Hash{Family: lsh.Family{ITQ: true}}.Fit(ctx, denseRows(data))
		}),
		callOn("lsh.Hash Codes", hasher, func(ctx context.Context, h *lsh.Hasher) (lsh.Codes, error) { return h.Codes(ctx, denseRows(tall())) }),
	}
}

package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	"github.com/marginal/marginal/dataset"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

func init() {
	tasks["knn"] = func(ctx context.Context, j job, seconds phases) error {
		return searchVectors(ctx, j, seconds, knn.Exact{}, j.Threads)
	}
	tasks["lsh"] = func(ctx context.Context, j job, seconds phases) error {
		builder, err := approximateBuilder(j)
		if err != nil {
			return err
		}
		return searchVectors(ctx, j, seconds, builder, 2) // the peers build on two threads too
	}
}

func approximateBuilder(j job) (knn.Builder, error) {
	metric, ok := map[string]knn.Metric{"l2": knn.Euclidean, "ip": knn.InnerProduct}[cmp.Or(j.Metric, "l2")]
	if !ok {
		return nil, fmt.Errorf("there is no metric %q", j.Metric)
	}
	return lsh.Cells{Metric: metric, Recall: j.Recall}, nil
}

func searchVectors(ctx context.Context, j job, seconds phases, builder knn.Builder, buildThreads int) error {
	base, err := readFile(j.Base, dataset.ReadNPY)
	if err != nil {
		return err
	}
	queries, err := readFile(j.Queries, dataset.ReadNPY)
	if err != nil {
		return err
	}
	queries = queries.Slice(0, min(j.Count, queries.Len()))

	var index knn.Searcher
	runtime.GOMAXPROCS(buildThreads)
	if err := seconds.time("build", func() (err error) {
		index, err = builder.NewSearcher(ctx, base, nil)
		return err
	}); err != nil {
		return err
	}
	runtime.GOMAXPROCS(j.Threads)
	return timeSearch(j, seconds, queries.Len(),
		func() ([][]knn.Hit, error) { return index.SearchBatch(ctx, queries, j.K) },
		func(i int) ([]knn.Hit, error) { return index.Search(ctx, queries.Row(i), j.K) })
}

// timeSearch searches for all queries at once or for each in turn, and writes the IDs found.
func timeSearch(j job, seconds phases, queries int, all func() ([][]knn.Hit, error), one func(i int) ([]knn.Hit, error)) error {
	hits := make([][]knn.Hit, queries)
	if err := seconds.time("search", func() (err error) {
		if j.Batch {
			hits, err = all()
			return err
		}
		for i := 0; i < len(hits) && err == nil; i++ {
			hits[i], err = one(i)
		}
		return err
	}); err != nil {
		return err
	}
	var ids []int64
	for _, row := range hits {
		for _, hit := range row {
			ids = append(ids, hit.ID)
		}
	}
	return writeArray(j.Out, ids, len(hits), j.K)
}

package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/knn"
)

// knnRows makes the rows and the 200 queries of a case.
type knnRows func(t *trial) sample

func knnEmbeddings(dim, many int) knnRows {
	return func(t *trial) sample { return denseSample(t, t.count(100, many), 200, dim, 10) }
}

// knnIsotropic rows fill all their dimensions, which defeats pruning.
func knnIsotropic(dim, many int) knnRows {
	return func(t *trial) sample {
		n := t.count(100, many)
		t.shape = fmt.Sprintf("%dx%d isotropic", n, dim)
		return sample{x: marginal.Dense{Data: normals(t, n*dim, 1), Dim: dim}, testX: marginal.Dense{Data: normals(t, 200*dim, 1), Dim: dim}}
	}
}

func knnDocuments(t *trial) sample { return sparseSample(t, t.count(100, 5000), 200, 30_000, 10) }

// A knnSearch is a case of searching. The peer reads its settings from the inputs.
type knnSearch struct {
	rows    knnRows
	metric  knn.Metric
	k       int  // or 0, for a radius that holds about 20 rows
	every   int  // a filter lets one ID in so many pass
	single  bool // a call for each query
	options []knn.Option
	churn   bool // the rows came in many writes, and some were replaced
}

func (c knnSearch) setup(t *trial) operation {
	s := c.rows(t).share(t)
	index := must(knn.Exact{Metric: c.metric}.Build(t.ctx, s.x, nil))
	if c.churn {
		x := s.x.(marginal.Dense)
		for range 100 {
			first := t.random.IntN(x.Len() - x.Len()/100)
			check(index.Upsert(t.ctx, x.Slice(first, first+x.Len()/100), knnIDs(first, x.Len()/100)))
		}
	}
	options, radius := c.options, 0.0
	if c.every > 0 {
		allowed := make([]bool, s.x.Len()) // a table, as the peer has
		for id := 0; id < len(allowed); id += c.every {
			allowed[id] = true
		}
		options = []knn.Option{knn.Filter(func(id int64) bool { return allowed[id] })}
	}
	if c.k == 0 {
		var radii []float64
		for _, hits := range must(index.SearchBatch(t.ctx, s.testX, 20)) {
			radii = append(radii, hits[19].Distance)
		}
		slices.Sort(radii)
		radius = radii[len(radii)/2]
	}
	shareValue(t, "metric", c.metric.String())
	shareValue(t, "k", min(c.k, s.x.Len()))
	shareValue(t, "radius", radius)
	shareValue(t, "every", c.every)
	shareValue(t, "single", c.single)
	return func(ctx context.Context) (err error) {
		switch {
		case c.single:
			for i := 0; i < knnSingles && err == nil; i++ {
				_, err = index.Search(ctx, s.testX.(marginal.Dense).Row(i), c.k, options...)
			}
		case c.k == 0:
			_, err = index.WithinBatch(ctx, s.testX, radius, options...)
		default:
			_, err = index.SearchBatch(ctx, s.testX, c.k, options...)
		}
		return err
	}
}

// knnSingles is how many rows a case passes one at a time.
const knnSingles = 20

func knnIDs(first, n int) []int64 {
	ids := make([]int64, n)
	for i := range ids {
		ids[i] = int64(first + i)
	}
	return ids
}

var knnUsualRows = knnEmbeddings(96, 8000)

func init() {
	rows := knnUsualRows
	for _, c := range []struct {
		name string
		knnSearch
	}{
		{"batch/euclidean", knnSearch{rows: rows, k: 10}},
		{"batch/cosine", knnSearch{rows: rows, k: 10, metric: knn.Cosine}},
		{"batch/inner-product", knnSearch{rows: rows, k: 10, metric: knn.InnerProduct}},
		{"batch/l1", knnSearch{rows: rows, k: 10, metric: knn.L1}},
		{"batch/k=1000", knnSearch{rows: rows, k: 1000}},
		{"batch/within", knnSearch{rows: rows}},
		{"batch/filter-1%", knnSearch{rows: rows, k: 10, every: 100}},
		{"batch/filter-50%", knnSearch{rows: rows, k: 10, every: 2}},
		{"batch/distinct", knnSearch{rows: rows, k: 10, options: []knn.Option{knn.Distinct(func(id int64) int64 { return id / 8 })}}},
		{"batch/after-writes", knnSearch{rows: rows, k: 10, churn: true}},
		{"batch/isotropic", knnSearch{rows: knnIsotropic(96, 8000), k: 10}},
		{"batch/dim=3", knnSearch{rows: knnIsotropic(3, 20_000), k: 10}},
		{"batch/dim=8", knnSearch{rows: knnIsotropic(8, 20_000), k: 10}},
		{"batch/dim=768", knnSearch{rows: knnEmbeddings(768, 2000), k: 10}},
		{"batch/sparse-cosine", knnSearch{rows: knnDocuments, k: 10, metric: knn.Cosine}},
		{"batch/sparse-l1", knnSearch{rows: knnDocuments, k: 10, metric: knn.L1}},
		{"one/euclidean", knnSearch{rows: rows, k: 10, single: true}},
		{"one/isotropic", knnSearch{rows: knnIsotropic(96, 8000), k: 10, single: true}},
		{"one/filter-1%", knnSearch{rows: rows, k: 10, single: true, every: 100}},
		{"one/dim=3", knnSearch{rows: knnIsotropic(3, 20_000), k: 10, single: true}},
	} {
		add("knn/search/"+c.name, c.setup)
	}
	addKNNWrites()
	addKNNFiles()
	addKNNLearners()
}

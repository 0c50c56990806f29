package lsh_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/dataset"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/testkit"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

// searchEach finds 10 hits for one query at a time, since a batch would list the rows of a narrow filter.
func searchEach(ctx context.Context, index *knn.Index, queries marginal.Dense, filter knn.Option) (hits [][]knn.Hit) {
	for i := range queries.Len() {
		hits = append(hits, must(index.Search(ctx, queries.Row(i), 10, filter)))
	}
	return hits
}

// A recallCheck holds an index to its promise on unseen queries, for every kind of search.
type recallCheck func(t *testing.T, index *lsh.Index, target float64)

// newRecallCheck finds the true hits once, for any number of indexes.
func newRecallCheck(ctx context.Context, metric knn.Metric, x, queries marginal.Dense) recallCheck {
	exact, few := must(knn.Exact{Metric: metric}.Build(ctx, x, nil)), queries.Slice(0, 200)
	type kind struct {
		search func(index *knn.Index) [][]knn.Hit
		truth  [][]knn.Hit
	}
	nearest := func(queries marginal.Dense, k int, options ...knn.Option) func(*knn.Index) [][]knn.Hit {
		return func(index *knn.Index) [][]knn.Hit { return must(index.SearchBatch(ctx, queries, k, options...)) }
	}
	singly := func(filter func(id int64) bool) func(*knn.Index) [][]knn.Hit {
		return func(index *knn.Index) [][]knn.Hit { return searchEach(ctx, index, few, knn.Filter(filter)) }
	}
	var pages [][]bool // for some queries, the nearest rows
	for _, hits := range nearest(few.Slice(0, 60), 600)(exact) {
		pages = append(pages, make([]bool, x.Len()))
		for _, hit := range hits {
			pages[len(pages)-1][hit.ID] = true
		}
	}
	radius, kinds := must(exact.Search(ctx, queries.Row(0), 20))[19].Distance, map[string]kind{}
	for name, search := range map[string]func(*knn.Index) [][]knn.Hit{
		"k = 50": nearest(queries, 50), "k = 300": nearest(few, 300),
		"one row in 50": singly(func(id int64) bool { return id%50 == 0 }),
		"one side only": singly(func(id int64) bool { return x.Row(int(id))[0] > 2*max(x.Row(int(id))[1], 0) }),
		"a later page": func(index *knn.Index) (hits [][]knn.Hit) {
			for i, earlier := range pages {
				hits = append(hits, searchEach(ctx, index, few.Slice(i, i+1), knn.Filter(func(id int64) bool { return !earlier[id] }))...)
			}
			return hits
		},
		"few large groups": nearest(few, 10, knn.Distinct(func(id int64) int64 { return id % 12 })),
		"best group":       nearest(queries.Slice(0, 1000), 1, knn.Distinct(func(id int64) int64 { return id / 16 })),
		"radius":           func(index *knn.Index) [][]knn.Hit { return must(index.WithinBatch(ctx, few, radius)) },
	} {
		kinds[name] = kind{search, search(exact)}
	}
	for _, k := range []int{1, 4, 10} {
		truth := slices.Clone(kinds["k = 50"].truth)
		for i := range truth {
			truth[i] = truth[i][:k]
		}
		kinds[fmt.Sprint("k = ", k)] = kind{nearest(queries, k), truth}
	}
	return func(t *testing.T, index *lsh.Index, target float64) {
		t.Helper()
		for name, kind := range kinds {
			require.GreaterOrEqual(t, recallOf(t, kind.search(index.Index), kind.truth), target-0.005, name)
		}
	}
}

func TestTunedIndexReachesItsRecall(t *testing.T) {
	t.Parallel()
	testkit.Long(t)
	all := must(dataset.ReadNPY(testkit.Data(t, "word2vec/vectors.npy")))
	all = all.Subset(rand.New(rand.NewPCG(1, 1)).Perm(all.Len())).(marginal.Dense)
	x, queries := all.Slice(3000, all.Len()), all.Slice(0, 3000)
	checks := map[knn.Metric]func() recallCheck{}
	for _, metric := range []knn.Metric{knn.Euclidean, knn.Cosine} {
		checks[metric] = sync.OnceValue(func() recallCheck { return newRecallCheck(t.Context(), metric, x, queries) })
	}
	for _, c := range []struct {
		builder knn.Builder
		target  float64
	}{{lsh.Cells{}, 0.95}, {lsh.Cells{Metric: knn.Cosine, Recall: 0.99}, 0.99}, {lsh.Hamming{Recall: 0.9}, 0.9}} {
		t.Run(fmt.Sprintf("%T at %g", c.builder, c.target), func(t *testing.T) {
			t.Parallel()
			index := build(t, c.builder, x)
			tuning := must(index.Tuning())[0]
			require.False(t, tuning.Exact)
			require.GreaterOrEqual(t, tuning.Recall, c.target)
			require.Less(t, 1-tuning.Recall, 1-c.target)
			require.Greater(t, 1-tuning.Recall, (1-c.target)/5, "far more effort than was asked for")
			checks[index.Metric()]()(t, index, c.target)
		})
	}
}

func TestRecallHoldsWhereRowsAreRepeated(t *testing.T) {
	t.Parallel()
	testkit.Long(t)
	ctx, distinct := t.Context(), clustered(6, 16_000, 64)
	for _, copies := range []int{4, 40} {
		x, queries := marginal.Dense{Dim: 64}, distinct.Slice(8000, 16_000)
		for range copies {
			x.Data = append(x.Data, distinct.Slice(0, 32_000/copies).Data...)
		}
		index := build(t, lsh.Cells{}, x)
		require.False(t, must(index.Tuning())[0].Exact)
		for _, k := range []int{1, 10} {
			require.GreaterOrEqual(t, must(index.MeasureRecall(ctx, queries, k)), 0.945, "%d copies, k = %d", copies, k)
		}
	}
}

func TestRecallHoldsWhenASearchMustLeaveItsCluster(t *testing.T) {
	t.Parallel()
	testkit.Long(t)
	const clusters = 800
	r := rand.New(rand.NewPCG(7, 7))
	centres, all := gaussian(r, clusters, 64), gaussian(r, 33_000, 64)
	for i := range all.Len() {
		simd.Axpy(20, centres.Row(i%clusters), all.Row(i))
	}
	index, queries := build(t, lsh.Cells{}, all.Slice(0, 32_000)), all.Slice(32_000, 33_000)
	require.False(t, must(index.Tuning())[0].Exact)
	tenth := knn.Filter(func(id int64) bool { return id%10 == 0 })
	require.GreaterOrEqual(t, must(index.MeasureRecall(t.Context(), queries, 10, tenth)), 0.945)
	narrow := knn.Filter(func(id int64) bool { return id%97 == 0 })
	require.GreaterOrEqual(t, recallOf(t, searchEach(t.Context(), index.Index, queries.Slice(0, 300), narrow),
		must(must(knn.Exact{}.Build(t.Context(), all.Slice(0, 32_000), nil)).SearchBatch(t.Context(), queries.Slice(0, 300), 10, narrow))), 0.945)
	require.GreaterOrEqual(t, must(index.MeasureRecall(t.Context(), queries.Slice(0, 100), 1000)), 0.945, "k spans many clusters")
	// A query finds all or none of the next cluster, so it takes many to tell a recall.
	// More than 20 deleted clusters would rebuild the segment.
	const rounds, deleted = 20, 20
	var file bytes.Buffer
	require.NoError(t, marginal.Save(&file, index))
	var recall float64
	for round := range rounds {
		fresh, some := must(marginal.Load[*lsh.Index](bytes.NewReader(file.Bytes()))), queries.Slice(round*deleted, (round+1)*deleted)
		must(fresh.Delete(t.Context(), hitIDs(slices.Concat(must(fresh.SearchBatch(t.Context(), some, 40))...))...))
		recall += must(fresh.MeasureRecall(t.Context(), some, 10)) / rounds
	}
	require.GreaterOrEqual(t, recall, 0.945, "the cluster is deleted")
	loose := build(t, lsh.Cells{Recall: 0.5}, all.Slice(0, 32_000))
	require.GreaterOrEqual(t, must(loose.MeasureRecall(t.Context(), queries, 400)), 0.495, "k reaches beyond the cluster")
}

func TestSmallOrStructurelessDataIsSearchedExactly(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(2, 2))
	sets := []marginal.Dense{clustered(2, 1500, 64), clustered(3, 4000, 16), gaussian(r, 20_000, 3)}
	for _, b := range []knn.Builder{lsh.Cells{}, lsh.Hamming{}, lsh.Tables{}} {
		for _, x := range sets {
			require.Equal(t, []lsh.Tuning{{Rows: x.Len(), Recall: 1, Exact: true}}, must(build(t, b, x).Tuning()))
		}
		if _, cells := b.(lsh.Cells); !cells && !testing.Short() {
			require.True(t, must(build(t, b, gaussian(r, 8000, 100)).Tuning())[0].Exact)
		}
	}
}

func TestRecallHoldsAfterTheDataHasChanged(t *testing.T) {
	t.Parallel()
	testkit.Long(t)
	ctx, index := t.Context(), build(t, lsh.Cells{}, shots(4, 30_000, 128))
	other, ids := shots(5, 12_000, 128), make([]int64, 12_000)
	for i := range ids {
		ids[i] = int64(29_500 + i)
	}
	require.NoError(t, index.Upsert(ctx, other, ids))
	tunings := must(index.Tuning())
	require.Equal(t, []int{29_500, 12_000}, []int{tunings[0].Rows, tunings[1].Rows})
	recall := must(index.MeasureRecall(ctx, nil, 10))
	require.GreaterOrEqual(t, recall, 0.945)
	require.False(t, tunings[0].Exact)
}

package lsh_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/dataset"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/testkit"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

// clustered returns rows in many loose clusters of few intrinsic dimensions, as descriptors are.
func clustered(seed uint64, n, dim int) marginal.Dense {
	const rank, clusters = 12, 40
	r := rand.New(rand.NewPCG(seed, 0))
	axes, centres := gaussian(r, rank, dim), gaussian(r, clusters, rank)
	x := gaussian(r, n, dim)
	for i := range n {
		row, centre := x.Row(i), centres.Row(r.IntN(clusters))
		for j := range row {
			row[j] *= 0.4
		}
		for a := range rank {
			simd.Axpy(centre[a]+0.6*float32(r.NormFloat64()), axes.Row(a), row)
		}
	}
	return x
}

func gaussian(r *rand.Rand, n, dim int) marginal.Dense {
	x := marginal.Dense{Data: make([]float32, n*dim), Dim: dim}
	for i := range x.Data {
		x.Data[i] = float32(r.NormFloat64())
	}
	return x
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }

func build(tb testing.TB, b knn.Builder, x marginal.Dense) *lsh.Index {
	tb.Helper()
	s, err := b.NewSearcher(tb.Context(), x, nil)
	require.NoError(tb, err)
	return s.(*lsh.Index)
}

func hitIDs(hits []knn.Hit) []int64 {
	ids := make([]int64, len(hits))
	for i, hit := range hits {
		ids[i] = hit.ID
	}
	return ids
}

// recallOf compares hits with those of an exact index, and checks that each is sorted,
// distinct and at its exact distance wherever both have it.
func recallOf(t *testing.T, got, want [][]knn.Hit) float64 {
	t.Helper()
	var sum, queries float64
	for i, truth := range want {
		require.True(t, slices.IsSortedFunc(got[i], func(a, b knn.Hit) int {
			return cmp.Or(cmp.Compare(a.Distance, b.Distance), cmp.Compare(a.ID, b.ID))
		}))
		ids := hitIDs(got[i])
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(ids))), len(ids))
		for _, hit := range truth {
			if at := slices.Index(ids, hit.ID); at >= 0 {
				if hit != got[i][at] {
					t.Fatalf("query %d has %v, want %v", i, got[i][at], hit)
				}
				sum += 1 / float64(len(truth))
			}
		}
		if len(truth) > 0 {
			queries++
		}
	}
	return sum / queries
}

// eachDesign runs a test with a fixed effort, so that even a small set is hashed.
func eachDesign(t *testing.T, metric knn.Metric, test func(t *testing.T, b knn.Builder)) {
	t.Helper()
	for _, b := range []knn.Builder{
		lsh.Cells{Metric: metric, Probes: 4},
		lsh.Hamming{Metric: metric, Bits: 100, Candidates: 100},
		lsh.Tables{Metric: metric, Count: 6, Probes: 40},
	} {
		t.Run(fmt.Sprintf("%T", b), func(t *testing.T) { test(t, b) })
	}
}

func TestFixedSettingsAreUsedAndFindNeighbours(t *testing.T) {
	t.Parallel()
	all := clustered(1, 2300, 40)
	x, queries := all.Slice(0, 2200), all.Slice(2200, 2300)
	for _, metric := range []knn.Metric{knn.Euclidean, knn.Cosine} {
		truth := must(must(knn.Exact{Metric: metric}.Build(t.Context(), x, nil)).SearchBatch(t.Context(), queries, 10))
		for _, c := range []struct {
			builder     knn.Builder
			count, bits int
		}{
			{lsh.Cells{Metric: metric, Count: 30, Bits: 1, Probes: 6}, 30, 1},
			{lsh.Cells{Metric: metric, Count: 70, Bits: 2, Probes: 9}, 70, 2},
			{lsh.Hamming{Metric: metric, Bits: 130, Candidates: 80}, 0, 130},
			{lsh.Hamming{Metric: metric, Bits: 130, Candidates: 80, Family: lsh.Family{Splits: 3, PCA: 12}}, 0, 129},
			{lsh.Hamming{Metric: metric, Bits: 64, Candidates: 150, Family: lsh.Family{ITQ: true, PCA: 12}}, 0, 64},
			{lsh.Tables{Metric: metric, Count: 8, Bits: 10, Probes: 60}, 8, 10},
			{lsh.Tables{Metric: metric, Count: 8, Bits: 12, Probes: 80, Family: lsh.Family{Splits: 2, ITQ: true, PCA: 12}}, 8, 12},
		} {
			index := build(t, c.builder, x)
			tuning := must(index.Tuning())[0]
			require.Equal(t, []int{2200, c.count, c.bits}, []int{tuning.Rows, tuning.Count, tuning.Bits}, "%+v", c.builder)
			hits := must(index.SearchBatch(t.Context(), queries, 10))
			recall := recallOf(t, hits, truth)
			require.Greater(t, recall, 0.9, "%+v", c.builder)
			require.InDelta(t, recall, tuning.Recall, 0.03)
			require.InDelta(t, recall, must(index.MeasureRecall(t.Context(), queries, 10)), 1e-9)
			require.Equal(t, hits[7], must(index.Search(t.Context(), queries.Row(7), 10)))
		}
	}
}

func TestSearchPitfalls(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	eachDesign(t, knn.Euclidean, func(t *testing.T, b knn.Builder) {
		empty := build(t, b, marginal.Dense{Dim: 2})
		require.Empty(t, must(empty.Search(ctx, []float32{0, 0}, 3)))

		// The two rows of interest lie among thousands, far from the origin.
		x := gaussian(rand.New(rand.NewPCG(1, 1)), 2100, 2)
		for i := range x.Data {
			x.Data[i] = 10000 + 500*x.Data[i]
		}
		copy(x.Data, []float32{10001, 10002, 10000, 10000})
		index := build(t, b, x)
		require.False(t, must(index.Tuning())[0].Exact)
		require.Equal(t, []knn.Hit{{ID: 1}, {ID: 0, Distance: math.Sqrt(5)}}, must(index.Search(ctx, x.Row(1), 2)))
		require.Len(t, must(index.Search(ctx, x.Row(1), 5000)), 2100)
		require.Len(t, must(index.Search(ctx, []float32{3e38, -3e38}, 4)), 4)

		before := index.Snapshot()
		require.Equal(t, 2, must(index.Delete(ctx, 1, 30)))
		require.NoError(t, index.Upsert(ctx, x.Slice(30, 31), []int64{5}))
		require.Equal(t, []knn.Hit{{ID: 5}}, must(index.Search(ctx, x.Row(30), 1)))
		require.Equal(t, []int64{0}, hitIDs(must(index.Search(ctx, x.Row(1), 1))))
		require.NotEqual(t, []int64{5}, hitIDs(must(index.Search(ctx, x.Row(5), 1))))
		require.Equal(t, []knn.Hit{{ID: 30}}, must(before.Search(ctx, x.Row(30), 1)))
	})
	eachDesign(t, knn.Cosine, func(t *testing.T, b knn.Builder) {
		x := clustered(2, 2100, 8)
		copy(x.Data, []float32{1, 0, 0, 0, 0, 0, 0, 0})
		require.Equal(t, []knn.Hit{{ID: 0}}, must(build(t, b, x).Search(ctx, []float32{2, 0, 0, 0, 0, 0, 0, 0}, 1)))
		clear(x.Row(77))
		require.ErrorContains(t, errOf(b.NewSearcher(ctx, x, nil)), "row 77")
	})
}

func TestFilterFindsThreeRowsOfAMillion(t *testing.T) {
	t.Parallel()
	n := testkit.Pick(3000, 1_000_000)
	x := gaussian(rand.New(rand.NewPCG(3, 3)), n, 4)
	allowed := []int64{3, int64(n / 2), int64(n - 1)}
	for _, b := range []knn.Builder{lsh.Cells{Count: 100, Probes: 1}, lsh.Hamming{Bits: 16, Candidates: 10}, lsh.Tables{Count: 1, Bits: 8, Probes: 1}} {
		hits := must(build(t, b, x).Search(t.Context(), x.Row(0), 3, knn.Filter(func(id int64) bool { return slices.Contains(allowed, id) })))
		require.ElementsMatch(t, allowed, hitIDs(hits), "%T", b)
	}
}

func TestRadiusOfZeroFindsEveryCopy(t *testing.T) {
	t.Parallel()
	// Tight clusters of very different spreads. The first is a heap of near copies, far from the others.
	r := rand.New(rand.NewPCG(10, 10))
	centres, tight := gaussian(r, 300, 40), gaussian(r, 2100, 40)
	simd.Axpy(3, centres.Row(0), centres.Row(0))
	for i := range tight.Len() {
		cluster := r.IntN(centres.Len()) * min(i%4, 1)
		for j, v := range centres.Row(cluster) {
			tight.Row(i)[j] = v + tight.Row(i)[j]*float32(math.Pow(10, float64(cluster%5-4)))
		}
	}
	for _, metric := range []knn.Metric{knn.Euclidean, knn.Cosine} {
		for _, b := range []knn.Builder{ // with the least effort
			lsh.Cells{Metric: metric, Count: 100, Probes: 1},
			lsh.Hamming{Metric: metric, Bits: 16, Candidates: 1},
			lsh.Tables{Metric: metric, Count: 1, Bits: 8, Probes: 1},
		} {
			for _, x := range []marginal.Dense{clustered(10, 2100, 40), tight} {
				for i, hits := range must(build(t, b, x).WithinBatch(t.Context(), x, 0)) {
					if len(hits) != 1 || hits[0] != (knn.Hit{ID: int64(i)}) {
						t.Errorf("%+v: row %d finds %v", b, i, hits)
						break
					}
				}
			}
		}
	}
}

func TestBoundlessEffortFindsEveryRow(t *testing.T) {
	t.Parallel()
	x := clustered(11, 2048, 4)
	for _, b := range []knn.Builder{lsh.Cells{Probes: math.MaxInt}, lsh.Hamming{Bits: 8, Candidates: math.MaxInt}, lsh.Tables{Count: 64, Bits: 24, Probes: math.MaxInt}} {
		require.Len(t, must(build(t, b, x).Within(t.Context(), x.Row(0), 1e6)), x.Len(), "%T", b)
	}
}

// The filter counts the rows that a search considers, which stands for its time.
func TestIdenticalRowsDoNotFloodASearch(t *testing.T) {
	t.Parallel()
	const n = 20_000
	x := clustered(4, n, 16)
	for i := 0; i < n; i += 10 {
		copy(x.Row(i), x.Row(0))
	}
	beside := slices.Clone(x.Row(0))
	beside[0] += 0.5
	eachDesign(t, knn.Euclidean, func(t *testing.T, b knn.Builder) {
		index := build(t, b, x)
		for _, query := range [][]float32{x.Row(0), beside} {
			copies := map[int64]bool{}
			hits := must(index.Search(t.Context(), query, 10, knn.Filter(func(id int64) bool {
				if id%10 == 0 {
					copies[id] = true
				}
				return true
			})))
			require.Equal(t, []int64{0, 10, 20, 30, 40, 50, 60, 70, 80, 90}, hitIDs(hits))
			require.Less(t, len(copies), n/10/2)
		}
	})
}

func TestBuildIsRepeatableAndStreamsAlike(t *testing.T) {
	t.Parallel()
	x := clustered(5, 2500, 24)
	batches := func(yield func(marginal.Dense, error) bool) {
		for lo := 0; lo < x.Len() && yield(x.Slice(lo, min(lo+700, x.Len())), nil); lo += 700 {
		}
	}
	type streamer interface {
		BuildStream(context.Context, iter.Seq2[marginal.Dense, error], func(int) int64) (*lsh.Index, error)
	}
	eachDesign(t, knn.Euclidean, func(t *testing.T, b knn.Builder) {
		var whole, streamed bytes.Buffer
		require.NoError(t, marginal.Save(&whole, build(t, b, x)))
		require.NoError(t, marginal.Save(&streamed, must(b.(streamer).BuildStream(marginal.WithWorkers(t.Context(), 1), batches, nil))))
		require.True(t, bytes.Equal(whole.Bytes(), streamed.Bytes()))
	})
}

func TestSavedIndexSearchesAsBefore(t *testing.T) {
	t.Parallel()
	x := clustered(6, 2400, 24)
	eachDesign(t, knn.Cosine, func(t *testing.T, b knn.Builder) {
		index, path := build(t, b, x.Slice(0, 2200)), filepath.Join(t.TempDir(), "index")
		require.NoError(t, index.Upsert(t.Context(), x.Slice(2200, 2202), []int64{-1, -2}))
		require.NoError(t, marginal.SaveFile(path, index))
		mapped, file, err := marginal.Open[*lsh.Index](path)
		require.NoError(t, err)
		loaded := must(marginal.Load[*lsh.Index](bytes.NewReader(must(os.ReadFile(path)))))
		for _, other := range []*lsh.Index{mapped, loaded} {
			require.Equal(t, must(index.Tuning()), must(other.Tuning()))
			require.Equal(t, must(index.SearchBatch(t.Context(), x.Slice(2190, 2300), 5)), must(other.SearchBatch(t.Context(), x.Slice(2190, 2300), 5)))
			require.InDelta(t, must(index.MeasureRecall(t.Context(), nil, 3)), must(other.MeasureRecall(t.Context(), nil, 3)), 0)
		}
		require.NoError(t, file.Close())
		require.ErrorIs(t, marginal.Save(io.Discard, index.Index), marginal.ErrUnsupported)
	})
}

// Many of these queries are close to giving up, so any change in their costs shows.
func TestSavedIndexGivesUpAsBefore(t *testing.T) {
	t.Parallel()
	x, queries := must(dataset.ReadFvecs(testkit.Data(t, "sift10k/base.fvecs"))), must(dataset.ReadFvecs(testkit.Data(t, "sift10k/query.fvecs")))
	index := build(t, lsh.Cells{Metric: knn.Cosine, Probes: 1}, x)
	var file bytes.Buffer
	require.NoError(t, marginal.Save(&file, index))
	loaded := must(marginal.Load[*lsh.Index](&file))
	for _, option := range []knn.Option{knn.Recall(0.8), knn.Recall(0.9)} {
		require.True(t, slices.EqualFunc(must(index.SearchBatch(t.Context(), queries, 10, option)), must(loaded.SearchBatch(t.Context(), queries, 10, option)), slices.Equal))
	}
}

func TestSearchAllocatesOnlyItsResult(t *testing.T) {
	if testkit.Race {
		t.Skip("the race detector makes sync.Pool drop its contents")
	}
	x := clustered(7, 2100, 24)
	eachDesign(t, knn.Euclidean, func(t *testing.T, b knn.Builder) {
		ctx, index, hits := t.Context(), build(t, b, x), make([]knn.Hit, 0, 10)
		require.Zero(t, testing.AllocsPerRun(20, func() { hits, _ = index.AppendSearch(ctx, hits[:0], x.Row(1), 10) }))
		require.Len(t, hits, 10)
	})
}

func TestClassifierWorksOverAHashedIndex(t *testing.T) {
	t.Parallel()
	x, sides := clustered(8, 3300, 24), make([]int, 3300)
	for i := range sides {
		if x.Row(i)[0] > 0 {
			sides[i] = 1
		}
	}
	data := marginal.Dataset{X: x, Y: marginal.NewClasses(sides)}
	search := cv.Search{Split: cv.KFold{K: 3}, SkipRefit: true, Candidates: cv.Grid1([]knn.Builder{knn.Exact{}, lsh.Cells{Probes: 4}},
		func(b knn.Builder) marginal.Trainer { return knn.Classifier{K: 9, Index: b} })}
	result := must(search.Fit(t.Context(), data))
	require.Greater(t, result.Trials[0].Score, 0.95)
	require.InDelta(t, result.Trials[0].Score, result.Trials[1].Score, 0.005)
}

func TestBadSettings(t *testing.T) {
	x := clustered(9, 200, 4)
	for _, c := range []struct {
		builder knn.Builder
		want    error
	}{
		{lsh.Cells{Recall: 1.1}, marginal.ErrSetting},
		{lsh.Cells{Recall: math.NaN()}, marginal.ErrSetting},
		{lsh.Cells{Metric: knn.L1}, marginal.ErrSetting},
		{lsh.Cells{Bits: 3}, marginal.ErrSetting},
		{lsh.Cells{Probes: -1}, marginal.ErrSetting},
		{lsh.Cells{Queries: x.Slice(0, 5)}, marginal.ErrEmpty},
		{lsh.Cells{Queries: marginal.Dense{Data: x.Data, Dim: 2}}, marginal.ErrShape},
		{lsh.Hamming{Bits: 1 << 20}, marginal.ErrTooLarge},
		{lsh.Hamming{Bits: 2, Family: lsh.Family{Splits: 3}}, marginal.ErrSetting},
		{lsh.Tables{Bits: 30}, marginal.ErrTooLarge},
		{lsh.Tables{Family: lsh.Family{PCA: -1}}, marginal.ErrSetting},
	} {
		_, err := c.builder.NewSearcher(t.Context(), x, nil)
		require.ErrorIs(t, err, c.want, "%+v", c.builder)
		require.ErrorContains(t, err, "lsh: ")
	}
	require.ErrorIs(t, errOf(lsh.Cells{}.Build(t.Context(), x.Sparse(), nil)), marginal.ErrUnsupported)
	require.ErrorIs(t, errOf(build(t, lsh.Cells{}, x).MeasureRecall(t.Context(), nil, 0)), marginal.ErrSetting)
}

func TestCompactGivesTheIndexThatBuildWould(t *testing.T) {
	ctx, x := t.Context(), clustered(9, 3000, 40)
	index := build(t, lsh.Cells{Probes: 2}, x.Slice(0, 0))
	for _, batch := range rand.New(rand.NewPCG(1, 1)).Perm(10) {
		ids := make([]int64, 300)
		for i := range ids {
			ids[i] = int64(300*batch + i)
		}
		require.NoError(t, index.Upsert(ctx, x.Slice(300*batch, 300*batch+300), ids))
	}
	require.NoError(t, index.Compact(ctx))
	var got, want bytes.Buffer
	require.NoError(t, marginal.Save(&got, index.Snapshot()))
	require.NoError(t, marginal.Save(&want, build(t, lsh.Cells{Probes: 2}, x)))
	require.True(t, bytes.Equal(want.Bytes(), got.Bytes()))
}

func TestAProgramThatAddsSavesAndExitsStillMerges(t *testing.T) {
	ctx, x := t.Context(), clustered(4, 24*300, 896)
	var file bytes.Buffer
	require.NoError(t, marginal.Save(&file, build(t, lsh.Cells{Recall: 1}, x.Slice(0, 0))))
	for run := range 24 {
		index, ids := must(marginal.Load[*lsh.Index](&file)), make([]int64, 300)
		require.LessOrEqual(t, len(must(index.Tuning())), 8)
		for i := range ids {
			ids[i] = int64(300*run + i)
		}
		require.NoError(t, index.Upsert(ctx, x.Slice(300*run, 300*run+300), ids))
		require.NoError(t, marginal.Save(&file, index))
	}
}

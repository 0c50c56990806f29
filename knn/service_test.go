package knn_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/knn"
)

func TestPagesAreConsecutivePiecesOfTheRanking(t *testing.T) {
	ctx, r := t.Context(), rand.New(rand.NewPCG(1, 1))
	x, query := gaussianRows(r, 900, 70), gaussianRows(r, 1, 70).Data
	index, video := build(t, knn.Euclidean, x, nil), func(id int64) int64 { return id % 41 }
	ranking := search(t, index, query, x.Len())
	for _, n := range []int{1, 3, math.MaxInt} {
		counts := map[int64]int{}
		want := slices.DeleteFunc(slices.Clone(ranking), func(hit knn.Hit) bool {
			counts[video(hit.ID)]++
			return counts[video(hit.ID)] > n
		})
		require.Equal(t, want, must(index.Within(ctx, query, math.Inf(1), knn.PerGroup(n, video))))
		require.Equal(t, want[:30], must(knn.Merge([][]knn.Hit{ranking[400:], ranking[:500]}, 30, knn.PerGroup(n, video))))
		require.Equal(t, want[:30], must(knn.Merge([][]knn.Hit{ranking, ranking[:5]}, 30, knn.PerGroup(n, video))), "an ID counts once")
		for _, k := range []int{7, 50} {
			var shown []knn.Hit
			for page := range slices.Chunk(want[:min(len(want), 6*k)], k) {
				require.Equal(t, page, search(t, index, query, k, knn.After(shown), knn.PerGroup(n, video)))
				shown = append(shown, page...)
			}
		}
	}
	require.ErrorIs(t, errOf(index.Search(ctx, query, 1, knn.PerGroup(0, video))), marginal.ErrSetting)
}

func TestAmongIsAFilterThatAsksOnlyAboutItsSet(t *testing.T) {
	ctx, r := t.Context(), rand.New(rand.NewPCG(2, 2))
	ids := make([]int64, 6000)
	for i := range ids {
		ids[i] = int64(r.Uint64())
	}
	for _, x := range []marginal.Input{gaussianRows(r, 6000, 2), gaussianRows(r, 6000, 20), gaussianRows(r, 6000, 9).Sparse()} {
		index := must(knn.Exact{}.Build(ctx, x, ids))
		queries := must(index.Rows(ctx, ids[:3]...))
		must(index.Delete(ctx, ids[1]))
		for _, size := range []int{0, 1, 20, 3000} {
			set, asked := append(slices.Clone(ids[:size]), 12345, 12345), new(atomic.Int64)
			odd := knn.Filter(func(id int64) bool {
				asked.Add(1)
				return id%2 != 0
			})
			got := must(index.SearchBatch(ctx, queries, 10, odd, knn.Among(set)))
			if size <= 20 {
				require.LessOrEqual(t, asked.Load(), int64(3*size), "%T", x)
			}
			inSet := map[int64]bool{}
			for _, id := range set {
				inSet[id] = true
			}
			require.Equal(t, must(index.SearchBatch(ctx, queries, 10, odd, knn.Filter(func(id int64) bool { return inSet[id] }))), got, fmt.Sprint(size))
		}
		require.Empty(t, must(index.SearchBatch(ctx, queries, 10, knn.Among(nil)))[0])
		require.Equal(t, []bool{true, false, false}, []bool{must(index.Contains(ids[0])), must(index.Contains(ids[1])), must(index.Contains(5))})
	}
}

func TestAmongAsksOnlyAboutItsSetWithinARadiusToo(t *testing.T) {
	x, asked := gaussianRows(rand.New(rand.NewPCG(2, 2)), 20_000, 2), 0
	counting := knn.Filter(func(int64) bool {
		asked++
		return true
	})
	hits := must(build(t, knn.Euclidean, x, nil).Within(t.Context(), x.Row(0), 100, counting, knn.Among([]int64{1, 2, 3})))
	require.ElementsMatch(t, []int64{1, 2, 3}, hitIDs(hits))
	require.Equal(t, 3, asked)
}

func TestASparseQueryFindsWhatItsDenseFormDoes(t *testing.T) {
	ctx, x := t.Context(), gaussianRows(rand.New(rand.NewPCG(3, 3)), 100, 5)
	for _, rows := range []marginal.Input{x, x.Sparse()} {
		index := must(knn.Exact{}.Build(ctx, rows, nil))
		require.Equal(t, search(t, index, []float32{0, 2, 0, 0, -1}, 4), must(index.SearchSparse(ctx, []int32{1, 4}, []float32{2, -1}, 4)))
		require.Error(t, errOf(index.SearchSparse(ctx, []int32{4, 1}, []float32{2, -1}, 4)))
		require.Error(t, errOf(index.SearchSparse(ctx, []int32{5}, []float32{2}, 4)))
		require.ErrorIs(t, errOf(index.SearchSparse(ctx, []int32{1}, nil, 4)), marginal.ErrShape)
	}
}

func TestASnapshotSavesTheRowsOfItsMoment(t *testing.T) {
	index := build(t, knn.Euclidean, column(1, 2, 3), nil)
	snapshot := index.Snapshot()
	must(index.Delete(t.Context(), 1))
	var file bytes.Buffer
	require.NoError(t, marginal.Save(&file, snapshot))
	require.Equal(t, column(1, 2, 3), storedRows(t, must(marginal.Load[*knn.Index](&file))))
	require.ErrorIs(t, marginal.Save(&file, new(knn.Snapshot)), marginal.ErrValue)
}

func TestClosingLetsABatchUnderWayFinish(t *testing.T) {
	x := gaussianRows(rand.New(rand.NewPCG(4, 4)), 2000, 20)
	mapped, file := open(t, saved(t, build(t, knn.Euclidean, x, nil)))
	hits := must(mapped.Snapshot().SearchBatch(t.Context(), x, 1, knn.Filter(func(int64) bool {
		_ = file.Close()
		return true
	})))
	require.Equal(t, []knn.Hit{{ID: 1999}}, hits[1999])
}

package knn_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/knn"
)

func open(t *testing.T, path string) (*knn.Index, io.Closer) {
	t.Helper()
	index, file, err := marginal.Open[*knn.Index](path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return index, file
}

func saved(t *testing.T, index *knn.Index) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "index")
	require.NoError(t, marginal.SaveFile(path, index))
	return path
}

func TestMappedIndexSearchesChangesAndReplacesItsOwnFile(t *testing.T) {
	ctx := t.Context()
	eachMethod(t, 5000, func(t *testing.T, x marginal.Dense, rows marginal.Input) {
		index := build(t, knn.Euclidean, rows, nil)
		path := saved(t, index)
		mapped, file := open(t, path)
		for _, ids := range [][]int64{{3}, idRange(1000, 1000)} { // the second rebuilds the mapped rows
			for _, each := range []*knn.Index{index, mapped} {
				require.NoError(t, each.Upsert(ctx, x.Slice(0, len(ids)), ids))
			}
			require.NoError(t, marginal.SaveFile(path, mapped))
			again, _ := open(t, path)
			want := must(index.SearchBatch(ctx, x.Slice(0, 20), 7))
			require.Equal(t, want, must(mapped.SearchBatch(ctx, x.Slice(0, 20), 7)))
			require.Equal(t, want, must(again.SearchBatch(ctx, x.Slice(0, 20), 7)))
		}
		require.NoError(t, file.Close())
		require.ErrorIs(t, errOf(mapped.Search(ctx, x.Row(0), 1)), os.ErrClosed)
		require.ErrorIs(t, errOf(mapped.Delete(ctx, 1)), os.ErrClosed)
		require.ErrorIs(t, errOf(mapped.IDs()), os.ErrClosed)
		require.ErrorIs(t, marginal.SaveFile(path, mapped), os.ErrClosed)
		require.Len(t, must(os.ReadDir(filepath.Dir(path))), 1)
	})
}

func TestClosingLetsASearchUnderWayFinish(t *testing.T) {
	x := gaussianRows(rand.New(rand.NewPCG(1, 1)), 2000, 20)
	mapped, file := open(t, saved(t, build(t, knn.Euclidean, x, nil)))
	hits := search(t, mapped, x.Row(1999), 1, knn.Filter(func(int64) bool {
		_ = file.Close()
		return true
	}))
	require.Equal(t, []knn.Hit{{ID: 1999}}, hits)
}

func TestDamageToAMappedFileIsFoundOnUse(t *testing.T) {
	ctx, x := t.Context(), gaussianRows(rand.New(rand.NewPCG(2, 2)), 3000, 40)
	index := build(t, knn.Euclidean, x, nil)
	path := saved(t, index)
	whole := must(os.ReadFile(path))
	damage := func(at int) *knn.Index {
		damaged, path := slices.Clone(whole), filepath.Join(t.TempDir(), "damaged")
		damaged[at] ^= 1
		require.NoError(t, os.WriteFile(path, damaged, 0o600))
		mapped, _ := open(t, path)
		return mapped
	}

	mapped := damage(len(whole) - 1) // the last row
	require.Equal(t, []knn.Hit{{ID: 0}}, must(mapped.Within(ctx, x.Row(0), 0)))
	require.ErrorIs(t, errOf(mapped.Search(ctx, x.Row(2999), 1)), marginal.ErrFormat)
	require.ErrorIs(t, errOf(mapped.Rows(ctx, 2999)), marginal.ErrFormat)
	require.NoError(t, mapped.Upsert(ctx, x, idRange(5000, 3000)))
	require.ErrorIs(t, mapped.Compact(ctx), marginal.ErrFormat)
	require.ErrorIs(t, marginal.Save(io.Discard, mapped), marginal.ErrFormat)
	require.Equal(t, 6000, mapped.Len())

	for _, at := range []int{5000, 100_000} { // the IDs and the codes
		require.ErrorIs(t, errOf(damage(at).Search(ctx, x.Row(0), 1)), marginal.ErrFormat)
		require.ErrorIs(t, marginal.Save(io.Discard, damage(at)), marginal.ErrFormat)
	}

	mapped, _ = open(t, path)
	require.NoError(t, os.Truncate(path, 4096))
	if hits, err := mapped.Search(ctx, x.Row(0), 1); runtime.GOOS == "windows" { // which has read it all
		require.Len(t, hits, 1)
	} else {
		require.ErrorIs(t, err, marginal.ErrFormat)
	}
	_, _, err := marginal.Open[*knn.Index](path)
	require.ErrorIs(t, err, marginal.ErrFormat)
	_, _, err = marginal.Open[*knn.Index](path + ".absent")
	require.ErrorIs(t, err, os.ErrNotExist)
}

// A query like the rows reads only the codes along the principal axes, and a large radius the others too.
func TestDamageToUnreadCodesIsFoundOnUse(t *testing.T) {
	ctx, x := t.Context(), flatRows(rand.New(rand.NewPCG(2, 2)), 4200, 128, 8)
	index := build(t, knn.Euclidean, x, nil)
	path := saved(t, index)
	file := must(os.ReadFile(path))
	file[500_000] ^= 1
	require.NoError(t, os.WriteFile(path, file, 0o600))
	mapped, _ := open(t, path)
	require.Equal(t, search(t, index, x.Row(0), 1), search(t, mapped, x.Row(0), 1))
	require.ErrorIs(t, marginal.Save(io.Discard, mapped), marginal.ErrFormat)
	require.ErrorIs(t, errOf(mapped.Within(ctx, x.Row(0), 1e9)), marginal.ErrFormat)
}

func TestNoFileHoldsADeletedRow(t *testing.T) {
	x := gaussianRows(rand.New(rand.NewPCG(3, 3)), 1000, 16)
	index := build(t, knn.Euclidean, x, nil)
	secret := must(binary.Append(nil, binary.LittleEndian, x.Row(500)))
	require.True(t, bytes.Contains(must(os.ReadFile(saved(t, index))), secret))
	require.Equal(t, 1, must(index.Delete(t.Context(), 500)))
	require.False(t, bytes.Contains(must(os.ReadFile(saved(t, index))), secret))
}

func TestStreamNamesTheBatchThatFails(t *testing.T) {
	stream := func(last marginal.Dense, err error) (*knn.Index, error) {
		return knn.Exact{}.BuildStream(t.Context(), func(yield func(marginal.Dense, error) bool) {
			reused := column(1, 2)
			if yield(reused, nil) {
				clear(reused.Data)
				yield(last, err)
			}
		}, func(row int) int64 { return int64(10 * row) })
	}
	require.Equal(t, []knn.Hit{{ID: 10}, {ID: 0, Distance: 1}, {ID: 20, Distance: 2}}, search(t, must(stream(column(4), nil)), []float32{2}, 5))
	require.ErrorIs(t, errOf(stream(marginal.Dense{}, io.ErrClosedPipe)), io.ErrClosedPipe)
	err := errOf(stream(marginal.Dense{Data: []float32{1, 2}, Dim: 2}, nil))
	require.ErrorIs(t, err, marginal.ErrShape)
	require.ErrorContains(t, err, "row 2")
	require.ErrorIs(t, errOf(knn.Exact{}.BuildStream(t.Context(), func(func(marginal.Dense, error) bool) {}, nil)), marginal.ErrEmpty)
}

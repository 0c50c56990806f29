package lsh_test

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/testkit"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

func randomCodes(r *rand.Rand, n, length int) lsh.Codes {
	words := (length + 63) / 64
	c := lsh.Codes{Words: make([]uint64, n*words), Bits: length}
	for i := range c.Words {
		// All ones is a NaN to a float, and must survive being stored as one.
		if c.Words[i] = r.Uint64() | -uint64(r.IntN(9)/8); i%words == words-1 && length%64 != 0 {
			c.Words[i] &= 1<<(length%64) - 1
		}
	}
	return c
}

func rankCodes(codes map[int64][]uint64, query []uint64) []knn.Hit {
	var hits []knn.Hit
	for id, code := range codes {
		distance := 0
		for w := range code {
			distance += bits.OnesCount64(code[w] ^ query[w])
		}
		hits = append(hits, knn.Hit{ID: id, Distance: float64(distance)})
	}
	slices.SortFunc(hits, func(a, b knn.Hit) int { return cmp.Or(cmp.Compare(a.Distance, b.Distance), cmp.Compare(a.ID, b.ID)) })
	return hits
}

func TestBinaryIndexEqualsAFullRanking(t *testing.T) {
	t.Parallel()
	ctx, r := t.Context(), rand.New(rand.NewPCG(1, 2))
	for _, length := range []int{1, 9, 64, 65, 256, 700} {
		index, codes := must(lsh.Binary{}.Build(ctx, lsh.Codes{Bits: length}, nil)), map[int64][]uint64{}
		for _, n := range []int{3000, 2500, 300, 5} { // the first two merge, out of the order of their IDs
			added, ids := randomCodes(r, n, length), make([]int64, n)
			for i := range ids {
				ids[i] = r.Int64N(200_000)
				codes[ids[i]] = added.Row(i)
			}
			require.NoError(t, index.Upsert(ctx, added, ids))
			require.Equal(t, 1, must(index.Delete(ctx, ids[0])))
			delete(codes, ids[0])
		}
		var file bytes.Buffer
		require.NoError(t, marginal.Save(&file, index))
		queries := randomCodes(r, 4, length)
		for _, index := range []*lsh.BinaryIndex{index, must(marginal.Load[*lsh.BinaryIndex](&file))} {
			require.Equal(t, slices.Sorted(maps.Keys(codes)), must(index.IDs()))
			require.Equal(t, length, index.Snapshot().Bits())
			batch := must(index.SearchBatch(marginal.WithWorkers(ctx, 1), queries, 100))
			for i, hits := range batch {
				q, all := queries.Row(i), rankCodes(codes, queries.Row(i))
				require.Equal(t, all[:100], hits)
				require.Equal(t, all[:1], must(index.Search(ctx, q, 1)))
				require.Equal(t, all, must(index.Search(ctx, q, math.MaxInt)))
				require.Equal(t, codes[hits[0].ID], must(index.Codes(ctx, hits[0].ID)).Words)

				radius := all[30].Distance
				near := slices.DeleteFunc(slices.Clone(all), func(h knn.Hit) bool { return h.Distance > radius })
				require.Equal(t, near, must(index.Within(ctx, q, int(radius))))
				require.Equal(t, near, must(index.WithinBatch(ctx, queries, int(radius)))[i])
				require.Empty(t, must(index.Within(ctx, q, -1)))

				seen := map[int64]bool{}
				best := slices.DeleteFunc(all, func(h knn.Hit) bool {
					drop := h.ID%7 != 0 || seen[h.ID%13]
					seen[h.ID%13] = seen[h.ID%13] || !drop
					return drop
				})
				require.Equal(t, best[:9], must(index.Search(ctx, q, 9,
					knn.Filter(func(id int64) bool { return id%7 == 0 }), knn.Distinct(func(id int64) int64 { return id % 13 }))))
			}
		}
	}
}

func TestBinaryAppendSearchKeepsAndReusesDst(t *testing.T) {
	ctx, codes := t.Context(), randomCodes(rand.New(rand.NewPCG(3, 4)), 500, 100)
	index := must(lsh.Binary{}.Build(ctx, codes, nil))
	dst, want := append(make([]knn.Hit, 0, 6), knn.Hit{ID: -1}), must(index.Search(ctx, codes.Row(7), 5))
	require.Equal(t, slices.Concat(dst, want), must(index.AppendSearch(ctx, dst, codes.Row(7), 5)))

	kept, err := index.AppendSearch(ctx, dst, nil, 5)
	require.ErrorIs(t, err, marginal.ErrShape)
	require.Equal(t, dst, kept)
	if !testkit.Race {
		require.Zero(t, testing.AllocsPerRun(20, func() { must(index.AppendSearch(ctx, dst, codes.Row(7), 5)) }))
	}
}

func TestBinaryFilterFindsThreeCodesOfAMillion(t *testing.T) {
	t.Parallel()
	index := must(lsh.Binary{}.Build(t.Context(), randomCodes(rand.New(rand.NewPCG(3, 3)), 1_000_000, 64), nil))
	hits := must(index.Search(t.Context(), []uint64{0}, 3, knn.Filter(func(id int64) bool { return id%400_000 == 7 })))
	require.ElementsMatch(t, []int64{7, 400_007, 800_007}, hitIDs(hits))
}

func TestBadCodes(t *testing.T) {
	ctx := t.Context()
	index := must(lsh.Binary{}.Build(ctx, lsh.Codes{Words: []uint64{1, 2}, Bits: 10}, nil))
	require.ErrorIs(t, errOf(lsh.Binary{}.Build(ctx, lsh.Codes{}, nil)), marginal.ErrShape)
	require.ErrorIs(t, errOf(lsh.Binary{}.Build(ctx, lsh.Codes{Words: []uint64{1}, Bits: 65}, nil)), marginal.ErrShape)
	require.ErrorIs(t, errOf(lsh.Binary{}.Build(ctx, lsh.Codes{Bits: math.MaxInt}, nil)), marginal.ErrTooLarge)
	require.ErrorIs(t, index.Upsert(ctx, lsh.Codes{Words: []uint64{1}, Bits: 11}, []int64{1}), marginal.ErrShape)
	require.ErrorContains(t, index.Upsert(ctx, lsh.Codes{Words: []uint64{1, 1 << 10}, Bits: 10}, []int64{5, 6}), "code 1")
	require.ErrorIs(t, errOf(index.Search(ctx, []uint64{1, 2}, 1)), marginal.ErrShape)
	require.ErrorIs(t, errOf(lsh.CodesFromBytes([]byte{1, 2, 3}, 2)), marginal.ErrShape)
	require.Equal(t, 2, index.Len())
	require.Equal(t, lsh.Codes{Words: []uint64{0x0807060504030201, 9}, Bits: 72}, must(lsh.CodesFromBytes([]byte{1, 2, 3, 4, 5, 6, 7, 8, 9}, 9)))
}

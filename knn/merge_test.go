package knn_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"log"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/knn"
)

// shardOf is the same in every process, unlike package maphash.
func shardOf(id int64, shards int) int {
	return int(crc32.ChecksumIEEE(binary.LittleEndian.AppendUint64(nil, uint64(id))) % uint32(shards))
}

// Each row goes to the shard of its ID, and each query to all the shards.
func ExampleMerge_shards() {
	ctx := context.Background()
	shards := make([]*knn.Index, 3)
	var err error
	for s := range shards {
		if shards[s], err = (knn.Exact{}).Build(ctx, marginal.Dense{Dim: 1}, nil); err != nil {
			log.Fatal(err)
		}
	}
	upsert := func(id int64, row ...float32) {
		if err := shards[shardOf(id, len(shards))].Upsert(ctx, marginal.Dense{Data: row, Dim: 1}, []int64{id}); err != nil {
			log.Fatal(err)
		}
	}
	for id := range int64(100) {
		upsert(id, float32(id))
	}
	upsert(50, 1000) // replaces the row, since it goes to the same shard

	const k = 3
	video := knn.Distinct(func(frame int64) int64 { return frame / 10 })
	found := make([][]knn.Hit, len(shards))
	for s, shard := range shards {
		if found[s], err = shard.Search(ctx, []float32{50}, k, video); err != nil {
			log.Fatal(err)
		}
	}
	hits, err := knn.Merge(found, k, video)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(hits)
	// Output: [{49 1} {51 1} {60 10}]
}

func TestMergedShardsEqualOneIndex(t *testing.T) {
	const rows, dim, shards = 600, 5, 4
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func() float32{
		"ties":  func() float32 { return float32(1 + random.IntN(2)) },
		"reals": func() float32 { return float32(3 + random.NormFloat64()) },
	} {
		x := marginal.Dense{Dim: dim}
		for range rows * dim {
			x.Data = append(x.Data, draw())
		}
		for _, exact := range []knn.Exact{{}, {Metric: knn.Cosine}} {
			whole, err := exact.Build(ctx, x, nil)
			require.NoError(t, err)
			parts := make([]*knn.Index, shards)
			for s := range parts {
				var own []int
				var ids []int64
				for i := range rows {
					if shardOf(int64(i), shards) == s || i%50 == 0 { // some rows are in every shard
						own, ids = append(own, i), append(ids, int64(i))
					}
				}
				parts[s], err = exact.Build(ctx, x.Subset(own), ids)
				require.NoError(t, err)
			}
			check := func(k int, options []knn.Option, ask func(*knn.Index) ([]knn.Hit, error)) {
				found := make([][]knn.Hit, shards)
				for s, part := range parts {
					found[s], err = ask(part)
					require.NoError(t, err)
				}
				want, err := ask(whole)
				require.NoError(t, err)
				got, err := knn.Merge(found, k, options...)
				require.NoError(t, err)
				require.Equal(t, fmt.Sprint(want), fmt.Sprint(got), name)
			}
			filter, distinct := knn.Filter(func(id int64) bool { return id%3 > 0 }), knn.Distinct(func(id int64) int64 { return id % 41 })
			for _, options := range [][]knn.Option{nil, {filter}, {distinct}, {filter, distinct}} {
				for _, k := range []int{0, 1, 30, 2 * rows} {
					check(k, options, func(index *knn.Index) ([]knn.Hit, error) { return index.Search(ctx, x.Row(k%7), k, options...) })
				}
				check(math.MaxInt, options, func(index *knn.Index) ([]knn.Hit, error) { return index.Within(ctx, x.Row(0), 1, options...) })
			}
		}
	}
}

func TestMergeOrdersAndChecksAnyShards(t *testing.T) {
	inf := math.Inf(1)
	got, err := knn.Merge([][]knn.Hit{
		nil, {{ID: 0, Distance: inf}}, {{ID: 7, Distance: 1}, {ID: -7, Distance: 1}, {ID: 0, Distance: 2}},
		{{ID: math.MinInt64, Distance: -inf}, {ID: 7, Distance: 1}, {ID: 1 << 40, Distance: inf}},
	}, math.MaxInt)
	require.NoError(t, err)
	require.Equal(t, "[{-9223372036854775808 -Inf} {-7 1} {7 1} {0 2} {1099511627776 +Inf}]", fmt.Sprint(got))
	for _, hits := range [][]knn.Hit{{{Distance: math.NaN()}}, {{Distance: math.NaN()}, {ID: 1}}, {{}, {ID: 1, Distance: math.NaN()}}} {
		_, err := knn.Merge([][]knn.Hit{hits}, 1)
		require.ErrorIs(t, err, marginal.ErrNotFinite)
	}
}

package main

import (
	"context"
	"fmt"
	"math"

	"github.com/marginal/marginal/lsh"
)

// binaryCodes draws random codes and queries, of a whole number of bytes.
func binaryCodes(t *trial, bits int) (codes, queries lsh.Codes) {
	draw := func(name string, n int) lsh.Codes {
		data := make([]uint8, n*bits/8)
		for i := range data {
			data[i] = uint8(t.random.Uint32())
		}
		shareArray(t, name, data, n, bits/8)
		return must(lsh.CodesFromBytes(data, bits/8))
	}
	n := t.count(100, 50_000)
	t.shape = fmt.Sprintf("%dx%d bits", n, bits)
	return draw("codes", n), draw("queries", 100)
}

func addBinarySearch(bits, k int, batch bool) {
	name := map[bool]string{false: "one", true: "batch"}[batch]
	add(fmt.Sprintf("lsh/binary-search-%s/%d-bits-k%d", name, bits, k), func(t *trial) operation {
		codes, queries := binaryCodes(t, bits)
		index := must(lsh.Binary{}.Build(t.ctx, codes, nil))
		shareValue(t, "k", k)
		return func(ctx context.Context) (err error) {
			if batch {
				_, err = index.SearchBatch(ctx, queries, k)
				return err
			}
			for i := 0; i < queries.Len() && err == nil; i++ {
				_, err = index.Search(ctx, queries.Row(i), k)
			}
			return err
		}
	})
}

func init() {
	addBinarySearch(64, 10, false)
	addBinarySearch(256, 10, false)
	addBinarySearch(32, 10, true)
	addBinarySearch(160, 10, true)
	addBinarySearch(1024, 10, true)
	addBinarySearch(256, 1000, true)
	add("lsh/binary-within/64-bits", func(t *trial) operation {
		const bits = 64
		codes, queries := binaryCodes(t, bits)
		index, radius := must(lsh.Binary{}.Build(t.ctx, codes, nil)), bits/2-int(1.5*math.Sqrt(bits)) // three deviations
		shareValue(t, "radius", radius)
		return func(ctx context.Context) error {
			_, err := index.WithinBatch(ctx, queries, radius)
			return err
		}
	})
	add("lsh/binary-build-and-100-queries/256-bits", func(t *trial) operation {
		codes, queries := binaryCodes(t, 256)
		return func(ctx context.Context) error {
			index, err := lsh.Binary{}.Build(ctx, codes, nil)
			if err == nil {
				_, err = index.SearchBatch(ctx, queries, 10)
			}
			return err
		}
	})
	add("lsh/binary-upsert-and-delete/256-bits", func(t *trial) operation {
		codes, more := binaryCodes(t, 256)
		index, ids := must(lsh.Binary{}.Build(t.ctx, codes, nil)), unusedIDs(codes.Len(), more.Len())
		return func(ctx context.Context) error {
			if err := index.Upsert(ctx, more, ids); err != nil {
				return err
			}
			_, err := index.Delete(ctx, ids...)
			return err
		}
	})
}

package main

import (
	"bytes"
	"context"
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/knn"
)

func addKNNWrites() {
	for _, c := range []struct {
		name string
		rows knnRows
	}{{"build/and-200-queries", knnUsualRows}, {"build/sparse-and-200-queries", knnDocuments}} {
		add("knn/"+c.name, func(t *trial) operation {
			s := c.rows(t).share(t)
			return func(ctx context.Context) error {
				index, err := knn.Exact{}.Build(ctx, s.x, nil)
				if err == nil {
					_, err = index.SearchBatch(ctx, s.testX, 10)
				}
				return err
			}
		})
	}
	// Each run replaces the same 200 rows, so only small segments merge.
	for _, size := range []int{1, 200} {
		add(fmt.Sprintf("knn/upsert/%d-at-a-time", size), func(t *trial) operation {
			s := knnUsualRows(t).share(t)
			shareValue(t, "together", size)
			index, rows, ids := must(knn.Exact{}.Build(t.ctx, s.x, nil)), s.testX.(marginal.Dense), knnIDs(0, 200)
			return func(ctx context.Context) (err error) {
				for i := 0; i < len(ids) && err == nil; i += size {
					err = index.Upsert(ctx, rows.Slice(i, i+size), ids[i:i+size])
				}
				return err
			}
		})
	}
	add("knn/delete/and-put-back", func(t *trial) operation {
		x := knnUsualRows(t).share(t).x.(marginal.Dense)
		index, ids := must(knn.Exact{}.Build(t.ctx, x, nil)), knnIDs(0, knnSingles)
		return func(ctx context.Context) error {
			for _, id := range ids {
				if _, err := index.Delete(ctx, id); err != nil {
					return err
				}
			}
			return index.Upsert(ctx, x.Slice(0, len(ids)), ids)
		}
	})
}

func addKNNFiles() {
	build := func(t *trial) *knn.Index { return must(knn.Exact{}.Build(t.ctx, knnUsualRows(t).share(t).x, nil)) }
	add("knn/save", func(t *trial) operation {
		index := build(t)
		var file bytes.Buffer
		return func(context.Context) error {
			file.Reset()
			return marginal.Save(&file, index)
		}
	})
	add("knn/load", func(t *trial) operation {
		var file bytes.Buffer
		check(marginal.Save(&file, build(t)))
		return func(context.Context) error {
			_, err := marginal.Load[*knn.Index](bytes.NewReader(file.Bytes()))
			return err
		}
	})
}

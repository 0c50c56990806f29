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
		name    string
		rows    knnRows
		queries int // that follow, as one batch
	}{
		{"build/dense", knnUsualRows, 0},
		{"build/dim=3", knnIsotropic(3, 20_000), 0},
		{"build/sparse", knnDocuments, 0},
		{"build/and-100-queries", knnUsualRows, 100},
		{"build/and-200-queries", knnUsualRows, 200},
		{"build/sparse-and-200-queries", knnDocuments, 200},
	} {
		add("knn/"+c.name, func(t *trial) operation {
			s := c.rows(t)
			if dense, ok := s.testX.(marginal.Dense); ok && c.queries > 0 {
				s.testX = dense.Slice(0, c.queries)
			}
			s.share(t)
			return func(ctx context.Context) error {
				index, err := knn.Exact{}.Build(ctx, s.x, nil)
				if err == nil && c.queries > 0 {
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
	add("knn/snapshot/rows", func(t *trial) operation {
		index, ids := must(knn.Exact{}.Build(t.ctx, knnUsualRows(t).share(t).x, nil)), knnIDs(0, 100)
		return func(ctx context.Context) error {
			_, err := index.Snapshot().Rows(ctx, ids...)
			return err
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
	add("knn/open/and-search", func(t *trial) operation {
		index := build(t)
		check(marginal.SaveFile(t.path("index"), index))
		query := must(index.Rows(t.ctx, 0))
		return func(ctx context.Context) error {
			mapped, closer, err := marginal.Open[*knn.Index](t.path("index"))
			if err != nil {
				return err
			}
			defer closer.Close()
			_, err = mapped.SearchBatch(ctx, query, 10)
			return err
		}
	})
}

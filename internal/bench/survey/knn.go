package main

import (
	"context"

	"github.com/marginal/marginal/knn"
)

func init() {
	add("knn/search/batch/euclidean", func(t *trial) operation {
		s := denseSample(t, t.count(100, 20_000), 200, 96, 10).share(t)
		index := must(knn.Exact{}.Build(t.ctx, s.x, nil))
		return func(ctx context.Context) error {
			_, err := index.SearchBatch(ctx, s.testX, 10)
			return err
		}
	})
}

package knn_test

import (
	"context"
	"fmt"
	"log"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/knn"
)

func ExampleExact() {
	ctx := context.Background()
	vectors := marginal.Dense{Dim: 2, Data: []float32{
		0, 0,
		3, 4,
		6, 8,
	}}
	index, err := knn.Exact{}.Build(ctx, vectors, []int64{101, 102, 103})
	if err != nil {
		log.Fatal(err)
	}
	hits, err := index.Search(ctx, []float32{6, 4}, 2)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(hits)
	// Output: [{102 3} {103 4}]
}

// An index can start empty, and take rows as they come.
func ExampleIndex() {
	ctx := context.Background()
	index, err := knn.Exact{Metric: knn.L1}.Build(ctx, marginal.Dense{Dim: 2}, nil)
	if err != nil {
		log.Fatal(err)
	}
	if err := index.Upsert(ctx, marginal.Dense{Dim: 2, Data: []float32{1, 1, 0, 3, 9, 9}}, []int64{7, 8, 9}); err != nil {
		log.Fatal(err)
	}
	hits, err := index.Within(ctx, []float32{0, 0}, 3)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(hits)
	// Output: [{7 2} {8 3}]
}

func ExampleIndex_Snapshot() {
	ctx := context.Background()
	index, err := knn.Exact{}.Build(ctx, marginal.Dense{Dim: 1, Data: []float32{1, 2}}, []int64{1, 2})
	if err != nil {
		log.Fatal(err)
	}
	before := index.Snapshot()
	if err := index.Upsert(ctx, marginal.Dense{Dim: 1, Data: []float32{3}}, []int64{3}); err != nil {
		log.Fatal(err)
	}
	if _, err := index.Delete(ctx, 1, 2); err != nil {
		log.Fatal(err)
	}
	fmt.Println(before.Len(), index.Len())
	// Output: 2 1
}

// Frames 100 to 199 belong to video 1, and so on. Video 2 may not be shown.
func ExampleDistinct() {
	ctx := context.Background()
	frames := marginal.Dense{Dim: 1, Data: []float32{1, 2, 3, 4, 5}}
	index, err := knn.Exact{}.Build(ctx, frames, []int64{100, 101, 200, 300, 301})
	if err != nil {
		log.Fatal(err)
	}
	video := func(frame int64) int64 { return frame / 100 }
	hits, err := index.Search(ctx, []float32{0}, 2,
		knn.Distinct(video), knn.Filter(func(frame int64) bool { return video(frame) != 2 }))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(hits)
	// Output: [{100 1} {300 4}]
}

func ExampleMerge() {
	east := []knn.Hit{{ID: 1, Distance: 0.2}, {ID: 2, Distance: 0.9}}
	west := []knn.Hit{{ID: 7, Distance: 0.1}, {ID: 8, Distance: 0.5}}
	hits, err := knn.Merge([][]knn.Hit{east, west}, 2)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(hits)
	// Output: [{7 0.1} {1 0.2}]
}

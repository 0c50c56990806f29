package main

import (
	"context"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

// A view is an index or a snapshot of rows of bits, under the Euclidean distance.
type view interface {
	Len() int
	IDs() ([]int64, error)
	Search(ctx context.Context, query []float32, k int, options ...knn.Option) ([]knn.Hit, error)
	SearchBatch(ctx context.Context, queries marginal.Input, k int, options ...knn.Option) ([][]knn.Hit, error)
	Within(ctx context.Context, query []float32, radius float64, options ...knn.Option) ([]knn.Hit, error)
}

func viewOf(model marginal.Storable) view {
	if v, ok := model.(view); ok {
		return v
	}
	return snapshotOf(model)
}

func snapshotOf(model marginal.Storable) view {
	if binary, ok := model.(*lsh.BinaryIndex); ok {
		return signView{binary.Snapshot()}
	}
	return model.(interface{ Snapshot() *knn.Snapshot }).Snapshot()
}

// wordsOf returns some rows of a snapshot.
func wordsOf(ctx context.Context, snapshot view, ids []int64) []uint64 {
	if v, ok := snapshot.(signView); ok {
		return must(v.Codes(ctx, ids...)).Words
	}
	rows := must(snapshot.(*knn.Snapshot).Rows(ctx, ids...))
	if sparse, ok := rows.(marginal.Sparse); ok {
		rows = sparse.Dense()
	}
	return signsOfRow(rows.(marginal.Dense).Data)
}

// A signView turns Hamming distances into Euclidean ones, which are their roots.
type signView struct{ *lsh.BinarySnapshot }

func rooted(hits []knn.Hit, err error) ([]knn.Hit, error) {
	for i := range hits {
		hits[i].Distance = math.Sqrt(hits[i].Distance)
	}
	return hits, err
}

func (v signView) Search(ctx context.Context, query []float32, k int, options ...knn.Option) ([]knn.Hit, error) {
	return rooted(v.BinarySnapshot.Search(ctx, signsOfRow(query), k, options...))
}

func (v signView) Within(ctx context.Context, query []float32, radius float64, options ...knn.Option) ([]knn.Hit, error) {
	return rooted(v.BinarySnapshot.Within(ctx, signsOfRow(query), int(radius*radius), options...))
}

func (v signView) SearchBatch(ctx context.Context, queries marginal.Input, k int, options ...knn.Option) ([][]knn.Hit, error) {
	all, err := v.BinarySnapshot.SearchBatch(ctx, signs(queries.(marginal.Dense)), k, options...)
	for i := range all {
		all[i], err = rooted(all[i], err)
	}
	return all, err
}

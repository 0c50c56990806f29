package main

import (
	"context"
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

// A design is a named way to index rows under their row numbers.
type design struct {
	name  string
	build func(ctx context.Context, x marginal.Dense) (marginal.Storable, error)
}

func designOf[I marginal.Storable](name string, build func(context.Context, marginal.Input, []int64) (I, error)) design {
	return design{name, func(ctx context.Context, x marginal.Dense) (marginal.Storable, error) { return build(ctx, x, nil) }}
}

var (
	exactDesign  = designOf("knn.Exact", knn.Exact{}.Build)
	binaryDesign = design{"lsh.Binary", func(ctx context.Context, x marginal.Dense) (marginal.Storable, error) {
		return lsh.Binary{}.Build(ctx, signs(x), nil)
	}}
	servedDesigns = []design{exactDesign, designOf("lsh.Cells", lsh.Cells{}.Build), binaryDesign}
)

// An index is any index of the library, over dense rows.
type index interface {
	Upsert(ctx context.Context, rows marginal.Input, ids []int64) error
	Delete(ctx context.Context, ids ...int64) (int, error)
	Search(ctx context.Context, query []float32, k int, options ...knn.Option) ([]knn.Hit, error)
}

func indexOf(model marginal.Storable) index {
	switch model := model.(type) {
	case index:
		return model
	case *lsh.BinaryIndex:
		return signIndex{model}
	}
	panic(fmt.Sprintf("%T is not an index", model))
}

// A signIndex indexes the signs of rows.
type signIndex struct{ *lsh.BinaryIndex }

func (x signIndex) Upsert(ctx context.Context, rows marginal.Input, ids []int64) error {
	return x.BinaryIndex.Upsert(ctx, signs(rows.(marginal.Dense)), ids)
}

func (x signIndex) Search(ctx context.Context, query []float32, k int, options ...knn.Option) ([]knn.Hit, error) {
	return x.BinaryIndex.Search(ctx, signsOfRow(query), k, options...)
}

// signs sets a bit for each positive value. The dimension is a multiple of 64.
func signs(x marginal.Dense) lsh.Codes { return lsh.Codes{Words: signsOfRow(x.Data), Bits: x.Dim} }

func signsOfRow(row []float32) []uint64 {
	words := make([]uint64, len(row)/64)
	for j, value := range row {
		var bit uint64
		if value > 0 {
			bit = 1
		}
		words[j/64] |= bit << (j % 64)
	}
	return words
}

// Package exact is exact nearest-neighbour search by branch and bound.
//
// A search keeps its k best hits so far. For each row, or group of rows, a finder has a cheap lower
// bound on the distance, and skips it if that exceeds the k-th hit's. Only the rest are measured.
// The finders differ in the bound: the box of a k-d tree's node (tree.go), int8 codes and k-means
// cells (coded.go), an inverted file of sparse rows (postings.go), or a distance in float32
// (exhaustive.go). Each bound allows for all rounding, so they all give the same hits.
package exact

import (
	"context"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// Method implements [search.Method] for every metric but Hamming.
type Method struct {
	// Brief is for a finder that serves one batch, and so is not worth tuning.
	Brief bool
}

// Sublinear implements [search.Method].
func (Method) Sublinear() bool { return false }

// NewFinder picks the finder that suits the rows.
func (m Method) NewFinder(ctx context.Context, b *search.Body) (search.Finder, error) {
	switch {
	case b.IsSparse && b.Len() >= leastPosted:
		return newPostings(ctx, b.Sparse, b.Metric)
	case b.Len() < 2*simd.CodeTile || b.Dense.Dim > simd.MaxCodeDim:
		return exhaustive{}, nil
	case SuitsTree(b.Dense):
		return newTree(ctx, b.Dense, b.Metric)
	case b.Len()*(b.Dense.Dim+64) < 3<<14: // scored in less time than a scan takes to find its first hits
		return exhaustive{}, nil
	}
	return newCoded(ctx, b.Dense, b.Metric, m.Brief)
}

const maxTreeDim = 8

// SuitsTree reports whether a tree beats cells: it needs 8 times the rows for each dimension.
func SuitsTree(x marginal.Dense) bool { return x.Dim <= maxTreeDim && x.Len() >= 1<<(3*x.Dim-3) }

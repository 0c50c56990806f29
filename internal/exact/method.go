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
	// Untuned is for a finder that serves few searches.
	Untuned bool
	// Reserved is the bytes for each row that the caller adds to the finder, within the same limit on memory.
	Reserved float64
}

// Sublinear implements [search.Method].
func (Method) Sublinear() bool { return false }

// Brief implements [search.Method].
func (Method) Brief() search.Method { return Method{Untuned: true} }

// StoredType implements [search.Method].
func (Method) StoredType() string { return "github.com/marginal/marginal/knn.Index" }

// EncodeSettings implements [search.Method]. There are none.
func (Method) EncodeSettings(*marginal.Encoder) {}

// NewFinder picks the finder that suits the rows.
func (m Method) NewFinder(ctx context.Context, b *search.Body) (search.Finder, error) {
	switch {
	case b.IsSparse && b.Len() >= leastPosted:
		return newPostings(ctx, b.Sparse, b.Metric)
	case b.IsSparse || b.Len() < 2*simd.CodeTile || b.Dim() > simd.MaxCodeDim:
		return exhaustive{}, nil
	case SuitsTree(&b.Matrix):
		return newTree(ctx, b.Matrix.Dense(), b.Metric)
	case b.Len() < 3<<14/(b.Dim()+64): // scored in less time than a scan takes to find its first hits
		return exhaustive{}, nil
	case !isCodable(b):
		return exhaustive{}, nil
	}
	return m.newCoded(ctx, b.Matrix, b.Metric)
}

// isCodable reports whether dense rows can be scanned as codes. Under L1 all codes must have one step, which int8 rows do not.
func isCodable(b *search.Body) bool {
	return b.Metric != search.L1 || b.Matrix.Precision != search.Int8
}

const maxTreeDim = 8

// SuitsTree reports whether a tree beats cells: it needs 8 times the rows for each dimension.
func SuitsTree(x *search.Matrix) bool { return x.Dim <= maxTreeDim && x.Len() >= 1<<(3*x.Dim-3) }

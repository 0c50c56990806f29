package linfit

import (
	"context"
	"slices"

	"github.com/marginal/marginal/internal/simd"
)

// A matrix is dense or sparse rows. Weights and gradients of k columns hold the k
// values of feature 0, then of feature 1, and so on.
type matrix interface {
	// shape returns the numbers of rows, features and stored values.
	shape() (n, dim, size int)
	// row returns the features and values of row i. Dense rows list no features.
	row(i int) (features []int32, values []float32)
	dot(i int, w []float32) float32
	// add adds a times row i to w.
	add(i int, a float32, w []float32)
	// dots and adds are dot and add for as many columns as z or a has values. They keep w in
	// the order that suits them, which byFeature turns into the usual one.
	dots(z []float32, i int, w []float32)
	adds(i int, a, w []float32)
	byFeature(w []float32) []float32
	// pack readies weights for scores, which sets z to their products with rows lo to hi.
	pack(packed *simd.Packed, w []float32, k int)
	scores(z []float32, lo, hi int, w []float32, k int, packed *simd.Packed, s *scratch)
	// addGradient adds Xᵀr over rows lo to hi to g. It may overwrite r.
	addGradient(g, r []float32, lo, hi, k int, s *scratch)
	// addCorrelations adds Xᵀa over rows lo to hi to u, in float64.
	addCorrelations(ctx context.Context, u, a []float64, lo, hi, k int) error
	// addMoments adds each feature's values in rows lo to hi, and their squares.
	addMoments(ctx context.Context, sums, squares []float64, lo, hi int) error
	// addScatter adds Σ weight·(x − mean)(x − mean)ᵀ over a sample, whose mean it is
	// given, to the upper triangle of dst.
	addScatter(ctx context.Context, dst []float32, s sample, mean []float32) error
	// transpose returns a copy with a row for each feature.
	transpose(ctx context.Context) (matrix, error)
	// shifted returns a copy with shift taken off each row.
	shifted(ctx context.Context, shift []float32) (matrix, error)
	// only returns a copy of the features listed, which ascend.
	only(features []int32) matrix
	// costs estimates the nanoseconds that a row adds to a pass with k columns, and to a scatter.
	costs(k int) (pass, scatter float64)
}

// scratch is what one goroutine's passes over a matrix reuse.
type scratch struct {
	packed simd.Packed
	sum    []float32
	sums   []float64
	starts []int32
}

// featureAt returns the feature of a row's value.
func featureAt(features []int32, at int) int {
	if features == nil {
		return at
	}
	return int(features[at])
}

// at returns the value of feature j in row i, which is 1 for the intercept.
func (x *Design) at(i, j int) float64 {
	if j == x.dim {
		return 1
	}
	features, values := x.row(i)
	if len(values) == x.dim {
		return float64(values[j])
	}
	if at, ok := slices.BinarySearch(features, int32(j)); ok {
		return float64(values[at])
	}
	return 0
}

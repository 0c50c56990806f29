package linear

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A matrix is dense or sparse rows. Weights and gradients of k columns hold the k
// values of feature 0, then of feature 1, and so on.
type matrix interface {
	// shape returns the numbers of rows, features and stored values.
	shape() (n, dim, size int)
	// row returns the features and values of row i. Dense rows list no features.
	row(i int) (features []int32, values []float32)
	dot(i int, w []float32) float32
	dot64(i int, w []float32) float64
	// add adds a times row i to w.
	add(i int, a float32, w []float32)
	// dots and adds are dot and add for as many columns as z or a has values. They keep w in
	// the order that suits them, which byFeature turns into the usual one.
	dots(z []float32, i int, w []float32)
	adds(i int, a, w []float32)
	byFeature(w []float32) []float32
	// prefetch starts to load rows that are a few places down a list.
	prefetch(coming []int32)
	// pack readies weights for scores, which sets z to their products with rows lo to hi.
	pack(packed *simd.Packed, w []float32, k int)
	scores(z []float32, lo, hi int, w []float32, k int, packed *simd.Packed, s *scratch)
	// addGradient adds Xᵀr over rows lo to hi to g. It may overwrite r.
	addGradient(g, r []float32, lo, hi, k int, s *scratch)
	// addMoments adds each feature's values in rows lo to hi, and their squares.
	addMoments(ctx context.Context, sums, squares []float64, lo, hi int) error
	// addScatter adds Σ weight·(x − mean)(x − mean)ᵀ over a sample, whose mean it is
	// given, to the upper triangle of dst.
	addScatter(ctx context.Context, dst []float32, s sample, mean []float32) error
	// multiplyRows sets dst to X·Xᵀ, in each strip of columns down to the strip's last row.
	multiplyRows(ctx context.Context, dst []float32) error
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

// productStrip is the width of the strips of multiplyRows.
const productStrip = 64

func matrixOf(x marginal.Input) (matrix, error) {
	switch x := marginal.Nodes(x).(type) {
	case marginal.Dense:
		return &denseMatrix{x}, nil
	case marginal.Sparse:
		return &sparseMatrix{x}, nil
	default:
		return nil, fmt.Errorf("linear: %w: rows must be Dense or Sparse, not %T", marginal.ErrUnsupported, x)
	}
}

// A design is training rows made ready for the solvers. It changes no optimum:
// features that are always zero get no weight, and a shift only moves the intercept.
type design struct {
	matrix
	n, dim, size   int
	inputDim       int
	features       []int32   // the input's feature for each of ours, or nil if they are the same
	shift          []float32 // taken off the input, or nil
	mean, variance []float32
	outliers       []outlier
	extreme        bool // an outlier is so far out that a plateau proves little
	tailed         bool // no gap parts the outliers from the other values, or there are far values but no outliers
	views
}

// A model is dense however sparse its rows, so their width alone must not exhaust memory.
const (
	maxFeatures = 1 << 28 // in training
	maxWeights  = 1 << 30 // features times labels
)

// prepare returns the design of valid data, and the data without rows of weight 0.
func prepare(ctx context.Context, data marginal.Dataset) (*design, marginal.Dataset, error) {
	data.X = marginal.Nodes(data.X)
	if slices.Contains(data.Weights, 0) {
		var kept []int
		for i, weight := range data.Weights {
			if weight > 0 {
				kept = append(kept, i)
			}
		}
		var err error
		if data, err = data.SubsetContext(ctx, kept); err != nil {
			return nil, data, err
		}
	}
	rows, err := matrixOf(data.X)
	if err != nil {
		return nil, data, err
	}
	x := &design{matrix: rows}
	_, x.inputDim, _ = rows.shape()
	if columns := max(len(marginal.LabelsOf(data.Y)), 1); x.inputDim > min(maxFeatures, maxWeights/columns) {
		return nil, data, fmt.Errorf("linear: %w: %d features with %d weights each; the limits are %d features and %d weights in all",
			marginal.ErrTooLarge, x.inputDim, columns, maxFeatures, maxWeights)
	}
	if sparse, ok := rows.(*sparseMatrix); ok {
		x.matrix, x.features = sparse.compact()
	}
	if err := x.measure(ctx); err != nil {
		return nil, data, err
	}
	var medians map[int]float32
	if _, regression := data.Y.(marginal.Values); !regression {
		if medians, err = x.findOutliers(ctx); err != nil {
			return nil, data, err
		}
	}
	return x, data, x.centre(ctx, medians)
}

// centre shifts some features to their medians, and others that need it to their means.
//
// Sums in float32 lose a feature that is far from zero for its spread. Such a
// feature is in nearly every row, so shifting it keeps sparse rows sparse.
// Coordinate descent needs wide dense rows centred, unless their mean is short and Newton's
// method can finish for it.
func (x *design) centre(ctx context.Context, medians map[int]float32) (err error) {
	_, dense := x.matrix.(*denseMatrix)
	all := dense && x.wide() && (x.n > min(x.dim, maxProducts) || 5*simd.Dot64(x.mean, x.mean) > x.meanSquare())
	for j, mean := range x.mean {
		by, given := medians[j]
		if !given && (mean*mean > 16*x.variance[j] || all) {
			by = mean
		}
		if by != 0 {
			if x.shift == nil {
				x.shift = make([]float32, x.dim)
			}
			x.shift[j] = by
		}
	}
	if x.shift == nil {
		return nil
	}
	if x.matrix, err = x.shifted(ctx, x.shift); err != nil {
		return err
	}
	return x.measure(ctx)
}

// wide reports whether there are too many features for a Hessian to be worth its cost.
func (x *design) wide() bool {
	return x.dim > maxHessian || x.dim > 256 && x.dim > x.n || x.dim > 1000 && x.size < x.n*x.dim/sparsest
}

// meanSquare returns the mean of the rows' squared lengths.
func (x *design) meanSquare() float64 {
	sum := simd.Dot64(x.mean, x.mean)
	for _, variance := range x.variance {
		sum += float64(variance)
	}
	return sum
}

// parts returns into how many parts to cut a pass that takes so many nanoseconds,
// if each part has so many sums of its own.
func parts(nanoseconds float64, sums int) int {
	n := int(min(nanoseconds/float64(50_000+10*sums), 64))
	if n > 8 {
		return max(8, min(n, int(nanoseconds/2e6))) &^ 7
	}
	return max(1, n&^1)
}

// measure sets the shape and the moments.
func (x *design) measure(ctx context.Context) error {
	x.n, x.dim, x.size = x.shape()
	sums := make([][]float64, parts(float64(x.size), 2*x.dim))
	err := work.For(ctx, len(sums), func(part int) error {
		sums[part] = make([]float64, 2*x.dim)
		return x.addMoments(ctx, sums[part][:x.dim], sums[part][x.dim:], x.n*part/len(sums), x.n*(part+1)/len(sums))
	})
	if err != nil {
		return err
	}
	x.mean, x.variance = make([]float32, x.dim), make([]float32, x.dim)
	for j := range x.dim {
		var mean, square float64
		for _, part := range sums {
			mean, square = mean+part[j], square+part[x.dim+j]
		}
		mean /= float64(x.n)
		x.mean[j], x.variance[j] = float32(mean), float32(max(0, square/float64(x.n)-mean*mean))
	}
	if simd.FirstNonFinite(x.variance) >= 0 {
		return errOverflow
	}
	return nil
}

// blockRows returns how many rows stay in cache from their scores to their gradient.
func (x *design) blockRows() int { return 12 * min(max((1<<12)/(x.size/x.n+1), 1), 20) }

// feature returns the input's number of feature j.
func (x *design) feature(j int) int {
	if x.features == nil {
		return j
	}
	return int(x.features[j])
}

// project returns v·w for column c of k, or 0 for a nil v.
func project(v, w []float32, c, k int) (sum float64) {
	if k == 1 {
		return simd.Dot64(v, w[:len(v)])
	}
	for j, value := range v {
		sum += float64(value) * float64(w[j*k+c])
	}
	return sum
}

// export writes the solution of p into its columns of m.
func (x *design) export(m *Model, p *problem, found solution) {
	for c, column := range p.columns {
		w := m.column(column)
		for j := range x.dim {
			w[x.feature(j)] = found.weights[j*p.k+c]
		}
		m.intercepts[column] = found.intercepts[c] + p.offset - project(x.shift, found.weights, c, p.k)
		if p.mirror >= 0 {
			simd.Axpy(-1, w, m.column(p.mirror))
			m.intercepts[p.mirror] = -m.intercepts[column]
		}
	}
}

// startFrom is the reverse of export. It returns nil if m has nothing to offer.
func (x *design) startFrom(m *Model, p *problem) *solution {
	if m == nil {
		return nil
	}
	start := &solution{weights: make([]float32, x.dim*p.k), intercepts: make([]float64, p.k)}
	for c, column := range p.columns {
		if math.IsInf(m.intercepts[column], 0) {
			return nil
		}
		w := m.column(column)
		for j := range x.dim {
			start.weights[j*p.k+c] = w[x.feature(j)]
		}
		start.intercepts[c] = m.intercepts[column] - p.offset + project(x.shift, start.weights, c, p.k)
	}
	return start
}

package linfit

import (
	"context"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A Design is training rows made ready for the solvers. It changes no optimum: features
// that are always zero get no weight, and an exact shift only moves the intercept.
// Many problems may use it at once.
type Design struct {
	matrix
	n, dim, size    int
	features        []int32   // the input's feature for each of ours, or nil if they are the same
	shift           []float32 // taken off the input, or nil
	mean            []float32
	variance        []float64
	totalVariance   float64 // the sum of the variances
	maxColumnSquare float64 // the greatest squared length of a column

	corrections []correction // which only the products in float64 apply

	mu      sync.Mutex // guards what only some solvers need, and is made when first asked for
	columns matrix
	lengths *rowLengths
}

// NewDesign prepares valid rows, which are a [marginal.Dense] or a [marginal.Sparse].
func NewDesign(ctx context.Context, rows marginal.Input) (*Design, error) {
	x := new(Design)
	switch rows := rows.(type) {
	case marginal.Dense:
		x.matrix = &denseMatrix{rows}
	case marginal.Sparse:
		x.matrix, x.features = (&sparseMatrix{rows}).compact()
	}
	if err := x.measure(ctx); err != nil {
		return nil, err
	}
	return x, x.centre(ctx)
}

// centre shifts to its mean each feature that is far from zero for its spread, since
// sums in float32 would lose it. Such a feature is in nearly every row, so sparse rows
// stay sparse. A feature stays as it is if the shift would round any of its values.
func (x *Design) centre(ctx context.Context) (err error) {
	var far []int
	for j, mean := range x.mean {
		if float64(mean)*float64(mean) > 16*x.variance[j] {
			far = append(far, j)
		}
	}
	for i := 0; i < x.n && len(far) > 0 && ctx.Err() == nil; i++ {
		far = slices.DeleteFunc(far, func(j int) bool {
			v, by := float32(x.at(i, j)), x.mean[j]
			return float64(v-by) != float64(v)-float64(by) || v-by+by != v
		})
	}
	if len(far) == 0 {
		return nil
	}
	x.shift = make([]float32, x.dim)
	for _, j := range far {
		x.shift[j] = x.mean[j]
	}
	if x.matrix, err = x.shifted(ctx, x.shift); err != nil {
		return err
	}
	return x.measure(ctx)
}

// measure sets the shape and the moments.
func (x *Design) measure(ctx context.Context) error {
	x.n, x.dim, x.size = x.shape()
	sums := make([][]float64, parts(float64(x.size), 2*x.dim))
	err := work.For(ctx, len(sums), func(part int) error {
		sums[part] = make([]float64, 2*x.dim)
		return x.addMoments(ctx, sums[part][:x.dim], sums[part][x.dim:], x.n*part/len(sums), x.n*(part+1)/len(sums))
	})
	if err != nil {
		return err
	}
	for _, part := range sums[1:] {
		floats.Add(sums[0], part)
	}
	x.mean, x.variance, x.maxColumnSquare = make([]float32, x.dim), make([]float64, x.dim), 0
	for j := range x.dim {
		mean, square := sums[0][j]/float64(x.n), sums[0][x.dim+j]
		x.mean[j], x.variance[j], x.maxColumnSquare = float32(mean), max(0, square/float64(x.n)-mean*mean), max(x.maxColumnSquare, square)
	}
	x.totalVariance = floats.Sum(x.variance)
	return nil
}

// meanSquare returns the mean of the squares of a feature.
func (x *Design) meanSquare(j int) float64 {
	return x.variance[j] + float64(x.mean[j])*float64(x.mean[j])
}

// wide reports whether there are too many features for a Hessian to be worth its cost.
func (x *Design) wide() bool {
	return x.dim > maxHessian || x.dim > 256 && x.dim > x.n || x.dim > 1000 && x.size < x.n*x.dim/sparsest
}

// blockRows returns how many rows stay in cache from their scores to their gradient.
func (x *Design) blockRows() int { return 12 * min(max((1<<12)/(x.size/x.n+1), 1), 20) }

// transposed returns a row for each feature.
func (x *Design) transposed(ctx context.Context) (matrix, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.columns == nil {
		columns, err := x.transpose(ctx)
		if err != nil {
			return nil, err
		}
		x.columns = columns
	}
	return x.columns, nil
}

// rowLengths place each row x against the mean row.
type rowLengths struct {
	distance []float64 // |x − mean|²
	along    []float64 // (x − mean)·mean
	square   float64   // mean·mean
}

func (x *Design) rowLengths(ctx context.Context) (*rowLengths, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.lengths != nil {
		return x.lengths, nil
	}
	l := &rowLengths{make([]float64, x.n), make([]float64, x.n), simd.Dot64(x.mean, x.mean)}
	for i := range x.n {
		if i%1024 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		_, values := x.row(i)
		l.along[i] = float64(x.dot(i, x.mean)) - l.square
		l.distance[i] = max(simd.Dot64(values, values)-2*l.along[i]-l.square, 0)
	}
	x.lengths = l
	return l, nil
}

// feature returns the input's number of feature j.
func (x *Design) feature(j int) int {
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

// Export sets w to the weights of score c for the input's features, and returns its intercept.
func (x *Design) Export(w []float32, s Solution, c int) float64 {
	k := len(s.Intercepts)
	for j := range x.dim {
		w[x.feature(j)] = s.Weights[j*k+c]
	}
	return s.Intercepts[c] - project(x.shift, s.Weights, c, k)
}

// Import is the reverse of Export, for all scores.
func (x *Design) Import(weights [][]float32, intercepts []float64) *Solution {
	k := len(intercepts)
	s := &Solution{Weights: make([]float32, x.dim*k), Intercepts: make([]float64, k)}
	for c, w := range weights {
		for j := range x.dim {
			s.Weights[j*k+c] = w[x.feature(j)]
		}
		s.Intercepts[c] = intercepts[c] + project(x.shift, s.Weights, c, k)
	}
	return s
}

// Package pca finds principal axes.
//
// The axes are the leading eigenvectors of the covariance matrix C = BᵀB, where B is the centred
// and weighted rows. They are found in three stages:
//
//  1. A fast path in float32. For many axes it forms C and decomposes it. For few it runs subspace
//     iteration (subspace.go) on whichever is cheapest to multiply by: C, the rows themselves, or
//     BBᵀ, the matrix of their dot products (dual.go, and sparse32.go for sparse rows).
//  2. A check that float32 has lost no small variance (check.go).
//  3. If it may have, one method in float64 (refine.go). That also takes problems which want most of
//     the axes of few rows, since their last variances are nearly always too small for float32.
package pca

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/linalg"
	"github.com/marginal/marginal/internal/pca/moments"
	"github.com/marginal/marginal/internal/simd"
)

// Settings says which axes to find.
type Settings struct {
	// Components is the number of axes, from 1 to the dimension.
	Components int
	// Share, if positive, keeps only the leading axes that hold this share of the variance.
	Share float64
	// Weights, if not nil, has a valid weight for each row.
	Weights []float64
	// Rough settles for axes that hold most of what the principal ones would.
	Rough bool
	Seed  uint64
}

// A Basis is a mean and orthonormal axes, by descending variance.
type Basis struct {
	Mean []float32
	// Mean64 is Mean before rounding.
	Mean64 []float64
	// Axes holds one axis after the other. The largest entry of each, the first
	// of equals, is positive.
	Axes []float32
	// Variances are divided by the total weight. One that is lost in rounding is 0.
	Variances     []float64
	TotalVariance float64
	// Converged is false if the iteration reached its limit.
	Converged bool
}

// Fit returns the principal axes of x, which is finite rows of dim values.
func Fit(ctx context.Context, x []float32, dim int, s Settings) (*Basis, error) {
	rows := marginal.Dense{Data: x, Dim: dim}
	if err := s.check(rows.Len(), dim); err != nil {
		return nil, err
	}
	m, err := moments.Dense(ctx, rows, s.Weights)
	if err != nil {
		return nil, err
	}
	p := newProblem(m, rows.Len(), s)
	p.centre = func(dst []float32, first int, factors []float64) {
		simd.CentreRows(dst, rows.Slice(first, first+len(factors)).Data, m.Mean, factors)
	}
	p.multiply, p.multiply64, p.rowCost = p.rowProduct(ctx), p.rowProduct64, dim
	return p.fit(ctx)
}

func (s Settings) check(n, dim int) error {
	switch {
	case n == 0:
		return fmt.Errorf("%w: PCA has no rows", marginal.ErrEmpty)
	case s.Components < 1 || s.Components > dim:
		return fmt.Errorf("%w: %d components of %d features", marginal.ErrSetting, s.Components, dim)
	}
	return nil
}

// An operator sets each vector of dst to a matrix times that of q.
type operator func(ctx context.Context, dst, q []float32) error

// A problem is the covariance C of some rows, scaled so that its trace is near 1
// and float32 products neither overflow nor underflow.
type problem struct {
	Settings
	moments.Moments
	n, dim       int
	total, scale float64

	varying       int     // features that are not constant
	leastVariance float64 // among them
	rank          int     // C has no more eigenvalues above 0

	// centre sets row i of dst to factors[i]·(row first+i − mean).
	centre  func(dst []float32, first int, factors []float64)
	factors []float64 // that weigh and scale each row; without weights, those of any block
	// multiply sets each vector of dst to C times that of q, at a cost of
	// 2·rowCost packed multiply-adds for each row and vector.
	multiply   operator
	multiply64 operator64
	rowCost    int
	strips     bool             // it takes as long for a whole strip of vectors as for one
	sparse32   func() *sparse32 // nil for dense rows

	// These are formed on first use.
	matrix []float64     // C
	eigen  *linalg.Eigen // of C
	dual   *problem
	rows   []float32 // centred, for the dual
}

func newProblem(m moments.Moments, n int, s Settings) *problem {
	total := floats.Sum(m.Variance)
	p := &problem{Settings: s, Moments: m, n: n, dim: len(m.Mean), total: total, scale: moments.UnitScale(total)}
	p.leastVariance, p.rank = total, n-1
	for _, v := range m.Variance {
		if v > 0 {
			p.varying, p.leastVariance = p.varying+1, min(p.leastVariance, v)
		}
	}
	for _, w := range s.Weights {
		if w == 0 {
			p.rank--
		}
	}
	p.rank = min(p.rank, p.varying)
	if s.Weights == nil {
		p.factors = slices.Repeat([]float64{p.scale * math.Sqrt(1/float64(n))}, min(n, max(blockRows, maxDualRows)))
		return p
	}
	p.factors = moments.Shares(s.Weights, n)
	for i, share := range p.factors {
		p.factors[i] = p.scale * math.Sqrt(share)
	}
	return p
}

// A spectrum is eigenvectors of C, one after the other, with their eigenvalues.
type spectrum struct {
	vectors   []float32
	values    []float64
	residuals []float64 // each ‖Cq − λq‖, from an iteration
	converged bool
	refined   bool // it was found in float64
}

const (
	smallDim  = 128     // up to here the direct solver takes under a millisecond
	directDim = 1024    // and up to here under a tenth of a second
	matrixDim = 4096    // beyond this, forming C takes too much memory
	maxValues = 1 << 28 // in all the axes
)

func (p *problem) fit(ctx context.Context) (*Basis, error) {
	if float64(p.n)*float64(p.dim)*float64(p.Components+simd.PanelWidth) < 1<<20 {
		ctx = marginal.WithWorkers(ctx, 1) // waking others would take longer than the products
	}
	k := p.Components
	// The direct solver sees every eigenvalue. Without it, a share takes trials.
	if p.Share > 0 && (p.dim > directDim || !p.isDirect(k)) {
		k = min(k, 32)
	}
	for {
		found, err := p.solve(ctx, k)
		if err != nil {
			return nil, err
		}
		if _, reached := p.enough(found.values); reached || k == p.Components {
			if !p.accurate(found) {
				if found, err = p.refine(ctx, len(found.values), found.vectors); err != nil {
					return nil, err
				}
			}
			return p.basis(found), nil
		}
		k = min(3*k, p.Components)
	}
}

// enough returns how many of the descending eigenvalues to keep, and whether
// they reach the share of variance that was asked for.
func (p *problem) enough(values []float64) (int, bool) {
	if p.Share > 0 {
		const rounding = 1e-6
		missing := min(p.Share, 1-rounding) * p.total * p.scale * p.scale
		for i, v := range values {
			if missing -= v; missing <= 0 {
				return i + 1, true
			}
		}
	}
	return len(values), false
}

// blockSize returns how many vectors to iterate on for k axes. The extra ones
// speed convergence, and are of no use beyond the rank.
func (p *problem) blockSize(k int) int {
	if p.Rough {
		return k
	}
	size := k + k/2 + 16
	if p.strips {
		size = (size + simd.StripWidth - 1) / simd.StripWidth * simd.StripWidth
	}
	return max(k, min(size, p.dim, p.n))
}

func (p *problem) isDirect(k int) bool {
	size, advantage := p.blockSize(k), 4
	if size >= p.n {
		advantage = 2 // the block spans every row, so two iterations are enough
	}
	return p.dim <= smallDim || !p.Rough && p.dim <= matrixDim && advantage*size > p.dim
}

func (p *problem) solve(ctx context.Context, k int) (spectrum, error) {
	if k > matrixDim || k > maxValues/p.dim {
		return spectrum{}, fmt.Errorf("%w: %d components of %d features; the limits are %d components and %d values",
			marginal.ErrTooLarge, k, p.dim, matrixDim, maxValues)
	}
	if p.isDirect(k) {
		if !p.Rough && p.Share == 0 && p.centre != nil && 2*k > p.rank && p.n <= 4*p.dim {
			return p.refine(ctx, k, nil)
		}
		return p.solveDirectly(ctx, k)
	}
	passes := 20
	if p.Rough {
		passes = roughIterations
	}
	n, products := float64(p.n), float64(passes*p.blockSize(k))
	dim := float64(p.dim)
	onRows := 2 * n * products * float64(p.rowCost)
	if onDual := (dim/2 + products) * n * n; p.hasDual() && onDual < onRows {
		if found, err := p.solveDual(ctx, k); err != nil || found.converged {
			return found, err
		}
	}
	if onMatrix := (n/2 + products) * dim * dim; p.matrix != nil || p.dim <= matrixDim && onMatrix < onRows {
		if err := p.formMatrix(ctx); err != nil {
			return spectrum{}, err
		}
		p.multiply = p.matrixProduct()
	}
	if p.Rough {
		return p.iterateRoughly(ctx, k)
	}
	limit := maxProducts
	if p.dim <= directDim {
		limit = patience
	}
	s := p.newSubspace(p.blockSize(k))
	start, err := s.startInFloat32(ctx, k)
	if err != nil {
		return spectrum{}, err
	}
	found, err := s.iterate(ctx, k, start, limit)
	if err == nil && !found.converged && p.dim <= directDim {
		return p.solveDirectly(ctx, k)
	}
	return found, err
}

func (p *problem) solveDirectly(ctx context.Context, k int) (spectrum, error) {
	err := p.formMatrix(ctx)
	if err == nil && p.eigen == nil {
		p.eigen, err = linalg.Decompose(ctx, p.matrix, p.dim)
	}
	if err != nil {
		return spectrum{}, err
	}
	k, _ = p.enough(p.eigen.Values[:k])
	vectors, err := p.eigen.Vectors(ctx, k)
	return spectrum{vectors: narrow(vectors), values: p.eigen.Values[:k], converged: true}, err
}

func (p *problem) basis(found spectrum) *Basis {
	k, _ := p.enough(found.values)
	axes := marginal.Dense{Data: found.vectors, Dim: p.dim}
	variances := make([]float64, k)
	for i := range variances {
		fixSign(axes.Row(i))
		if v := found.values[i] / (p.scale * p.scale); i < p.rank && (!p.Rough || v > maxNoise*p.total || v > p.noise(axes.Row(i))) {
			variances[i] = v
		}
	}
	b := &Basis{
		Mean: narrow(p.Mean), Mean64: p.Mean, Axes: make([]float32, 0, k*p.dim),
		TotalVariance: p.total, Converged: found.converged,
	}
	for _, i := range descending(variances) {
		b.Axes, b.Variances = append(b.Axes, axes.Row(i)...), append(b.Variances, variances[i])
	}
	return b
}

// spread returns the variance that axis would have if the features were not
// correlated. The error of C[i][j] is relative to the deviations of features i and
// j, so that of a variance is relative to its spread, and a feature in small units
// keeps its variance beside one in large units.
func spread[F float32 | float64](p *problem, axis []F) float64 {
	var sum float64
	for j, v := range axis {
		sum += float64(v) * float64(v) * p.Variance[j]
	}
	return sum
}

// maxNoise bounds noise, as a share of the total variance.
const maxNoise = 0x1p-15

// noise returns the variance along axis that rounding in float32 products alone could produce.
func (p *problem) noise(axis []float32) float64 {
	return 0x1p-21*math.Sqrt(float64(min(p.dim, directDim)))*spread(p, axis) + 0x1p-48*p.total
}

func fixSign(axis []float32) {
	least, largest := simd.ArgMin(axis), simd.MaxAbs(axis)
	if axis[least] == -largest && !slices.Contains(axis[:least], largest) {
		simd.ScaleBy(axis, axis, -1)
	}
}

// descending returns the indices of values from the largest to the least.
func descending(values []float64) []int {
	order := array.Range[int](0, len(values))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
	return order
}

func narrow(x []float64) []float32 {
	out := make([]float32, len(x))
	simd.Narrow(out, x)
	return out
}

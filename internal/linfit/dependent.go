package linfit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/linalg"
	"github.com/marginal/marginal/internal/work"
)

// A correction makes exact a linear dependence between features that rounding to float32 has
// broken, as in net = gross − tax. A solver in float64 would take the rounding errors for a
// feature of their own, and fit them with huge weights that cancel.
type correction struct {
	feature int
	errors  []float64 // to take off the feature, one for each row; nil if the dependence is exact
}

// rowRounding is the relative error allowed for a value in float32, which is two roundings.
const rowRounding = 0x1p-23

// correct poses the problem on the rows with these corrections, in place of any others.
// If that changes the rows, the bound is forgotten and the best model is judged afresh.
func (c *certificate) correct(ctx context.Context, corrections []correction) error {
	both, old := slices.Concat(c.x.corrections, corrections), c.best
	if len(both) == 0 {
		return nil
	}
	c.x = &Design{matrix: c.x.matrix, shift: c.x.shift, corrections: corrections} // Other problems share the old one.
	if err := c.x.measure(ctx); err != nil || !slices.ContainsFunc(both, func(c correction) bool { return c.errors != nil }) {
		return err
	}
	c.best, c.dual = Solution{Objective: math.Inf(1), Iterations: old.Iterations}, nil
	if old.Weights == nil {
		return nil
	}
	_, err := c.offer(ctx, old.point())
	return err
}

// findCorrections returns one for each feature that is a combination of the others, exactly or but for rounding.
// It does not look among more features than rows, or than a factor can hold.
func (x *Design) findCorrections(ctx context.Context) ([]correction, error) {
	bytes := 16 * float64(x.dim) * float64(x.dim)
	if x.dim >= x.n || x.dim > maxHessian || !affords(ctx, bytes) {
		return nil, nil
	}
	release, err := work.Reserve(ctx, bytes)
	if err != nil {
		return nil, err
	}
	defer release()
	var g linalg.Symmetric
	typical, weights := x.typicalSizes(ctx)
	if err := gram(ctx, &g, x.matrix, weights, true); err != nil {
		return nil, err
	}
	basis, factor := chooseBasis(ctx, &g, typical)
	var found []correction
	for j, variance := range x.variance {
		if variance == 0 || slices.Contains(basis, j) {
			continue
		}
		v, errors := make([]float64, x.dim+1), make([]float64, x.n)
		v[j] = 1
		for t, b := range slices.Backward(basis) { // back substitution
			v[b] = -factor[j][t] / factor[b][t]
			floats.AddScaled(factor[j][:t], v[b], factor[b][:t])
		}
		// Terms near the size of the rounding errors most likely fit those, so the combination is first tried without them.
		for _, least := range []float64{100 * rowRounding * math.Sqrt(g.At(j, j)), 0} {
			terms := slices.Clone(v)
			for _, b := range basis {
				if math.Abs(v[b])*math.Sqrt(g.At(b, b)) < least {
					terms[b] = 0
				}
			}
			if err := x.multiply(ctx, errors, terms); err != nil {
				return nil, err
			}
			if x.isRounding(errors, terms, typical[j]) {
				if floats.Norm(errors, math.Inf(1)) < 1e-3*rowRounding*typical[j] {
					errors = nil
				}
				found = append(found, correction{j, errors})
				break
			}
		}
	}
	return found, ctx.Err()
}

// typicalSizes returns about the geometric mean of each feature's values other than 0, and weights
// under which large rows, with their large rounding errors, count no more than the others.
func (x *Design) typicalSizes(ctx context.Context) (typical, weights []float64) {
	typical, weights = make([]float64, x.dim), make([]float64, x.n)
	counts := make([]float64, x.dim)
	for i := 0; i < x.n && ctx.Err() == nil; i++ {
		features, values := x.row(i)
		for at, v := range values {
			j := featureAt(features, at)
			if size := float32(math.Abs(float64(v) + x.shiftOf(j))); size > 0 { // Its bits are nearly its logarithm.
				typical[j], counts[j] = typical[j]+float64(math.Float32bits(size)), counts[j]+1
			}
		}
	}
	for j, count := range counts {
		typical[j] = float64(math.Float32frombits(uint32(max(typical[j]/max(count, 1), 1))))
	}
	for i := 0; i < x.n && ctx.Err() == nil; i++ {
		features, values := x.row(i)
		largest := 1.0
		for at, v := range values {
			largest = max(largest, math.Abs(float64(v))/typical[featureAt(features, at)])
		}
		weights[i] = 1 / (largest * largest)
	}
	return typical, weights
}

// chooseBasis is Cholesky's method with pivoting on the Gram matrix g. It takes the intercept, and then the
// feature of which most is left unexplained for its size. It returns those taken, and each feature's row of the factor.
//
// A feature is passed over once all but a millionth of its sum of squares is explained. So only a clear gap in the spectrum
// leads to a correction: not features that fade gradually into rounding, such as raw powers, nor one that
// varies only in its last bits, such as a date.
func chooseBasis(ctx context.Context, g *linalg.Symmetric, typical []float64) (basis []int, factor [][]float64) {
	factor = make([][]float64, g.Len())
	left, taken := make([]float64, g.Len()), make([]bool, g.Len())
	for j := range left {
		left[j] = g.At(j, j)
	}
	for next := g.Len() - 1; next >= 0 && ctx.Err() == nil; {
		pivot, t, most := next, len(basis), 0.0
		basis, next, taken[pivot] = append(basis, pivot), -1, true
		factor[pivot] = append(factor[pivot], math.Sqrt(left[pivot]))
		for j, row := range factor {
			if taken[j] {
				continue
			}
			l := (g.At(min(j, pivot), max(j, pivot)) - floats.Dot(row, factor[pivot][:t])) / factor[pivot][t]
			factor[j], left[j] = append(row, l), left[j]-l*l
			if share := left[j] / (typical[j] * typical[j]); share > most && left[j] > 1e-6*g.At(j, j) {
				next, most = j, share
			}
		}
	}
	return basis, factor
}

// isRounding reports whether rounding to float32 explains the errors of a combination v of the features.
// Each may be rowRounding times the sizes of its row's terms and of a typical value, which
// covers errors in v.
func (x *Design) isRounding(errors, v []float64, typical float64) bool {
	for i, e := range errors {
		size := typical
		for l := 0; l < x.dim && math.Abs(e) > rowRounding*size; l++ {
			size += math.Abs(v[l] * (x.at(i, l) + x.shiftOf(l)))
		}
		if !(math.Abs(e) <= rowRounding*size) {
			return false
		}
	}
	return true
}

// shiftOf returns what was taken off feature j.
func (x *Design) shiftOf(j int) float64 {
	if x.shift == nil {
		return 0
	}
	return float64(x.shift[j])
}

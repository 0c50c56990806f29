package linear

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/simd"
)

// maxProducts is the most rows whose products with each other are kept.
const maxProducts = 4096

func suitsNewton(ctx context.Context, x *design) bool {
	return x.n <= min(x.dim, maxProducts) && affords(ctx, newtonBytes(x))
}

func newtonBytes(x *design) float64 { return 8 * float64(x.n) * float64(x.n) }

// A newton works on a dual with fewer rows than features through the rows' products.
// Coordinate descent then costs a value for each row rather than for each feature, and
// serves to find the rows that are free of their bounds. Newton's method solves for
// those exactly, however they are conditioned. The products are rounded, so each survey
// measures the scores anew and the next steps correct them.
type newton struct {
	*dual
	products []float32
	applied  []float64 // the β of the weights
	scores   []float64 // w·x by those weights
	since    []float32 // what β has added to the scores since
	free     []int32   // the rows of the factor
	factor   cholesky
	sweeps   int  // before each Newton step
	polished bool // the last survey found only noise left
}

func newNewton(d *dual, products []float32) *newton {
	n := d.x.n
	e := &newton{
		dual: d, products: products, applied: slices.Clone(d.beta),
		scores: make([]float64, n), since: make([]float32, n), sweeps: 4,
	}
	d.active = d.active[:0]
	untouched := simd.MaxAbs(d.w) == 0
	for i, c := range d.cost {
		if c > 0 {
			d.active = append(d.active, int32(i))
		}
		if !untouched {
			e.scores[i] = d.x.dot64(i, d.w)
		}
	}
	return e
}

func (e *newton) score(i int) float64 { return e.scores[i] + float64(e.since[i]) + e.b + e.rho*e.sum }

func (e *newton) set(i int, beta float64) {
	if step := beta - e.beta[i]; step != 0 {
		simd.Axpy(float32(step), e.products[i*e.x.n:][:e.x.n], e.since)
		e.beta[i], e.sum = beta, e.sum+step
	}
}

// updateWeights adds the changes of β up apart, so that small ones are rounded once.
func (e *newton) updateWeights() {
	change := make([]float32, len(e.w))
	for i, beta := range e.beta {
		if beta != e.applied[i] {
			e.x.add(i, float32(beta-e.applied[i]), change)
		}
	}
	simd.Axpy(1, change, e.w)
	copy(e.applied, e.beta)
}

// sweep is some sweeps and a Newton step. It reports no gap, so that a survey follows.
func (e *newton) sweep(ctx context.Context) (visits int, gap, value float64, err error) {
	for range e.sweeps {
		if e.quadratic() || ctx.Err() != nil {
			break
		}
		shuffle(e.active, e.random)
		for _, i := range e.active {
			e.set(int(i), e.best(int(i), e.score(int(i))))
		}
		e.b += e.rho * e.sum
	}
	if visits = 3 * e.x.n; !e.step(ctx) { // as when rows depend on each other
		visits, e.sweeps = 30*e.x.n, min(2*e.sweeps, 256)
	}
	return visits, 0, 0, ctx.Err()
}

// side returns the range in which a row's term of the objective is smooth.
func (e *newton) side(i int) (lo, hi float64) {
	lo, hi = e.bounds(i)
	switch {
	case e.epsilon == 0:
		return lo, hi
	case e.beta[i] > 0:
		return 0, hi
	}
	return lo, 0
}

// merit returns the dual objective, with the intercept b as the price of Σ β.
func (e *newton) merit(b float64) float64 {
	sum := -e.sum * (b + e.rho*e.sum/2)
	for _, i := range e.active {
		beta := e.beta[i]
		sum += e.conjugate(int(i), beta) + e.narrowing*math.Abs(beta) + beta*(e.reach*float64(e.target[i])-(e.scores[i]+float64(e.since[i]))/2)
	}
	return sum
}

// step solves for the free rows. Any that would pass a bound stay there, and the rest are
// solved for again. It reports whether that was a gain, and otherwise changes nothing.
func (e *newton) step(ctx context.Context) bool {
	beta, since, b, sum := slices.Clone(e.beta), slices.Clone(e.since), e.b, e.sum
	before := e.merit(0)
	free := slices.Clone(e.active)
	for range 12 {
		free = slices.DeleteFunc(free, func(i int32) bool {
			lo, hi := e.side(int(i))
			return e.beta[i] <= lo || e.beta[i] >= hi
		})
		if len(free) == 0 || !e.factorise(ctx, free) || e.solve() {
			break
		}
	}
	before -= e.b * sum
	if e.merit(e.b) >= before-1e-5*math.Abs(before) {
		return true
	}
	e.beta, e.since, e.b, e.sum = beta, since, b, sum
	return false
}

// factorise factorises the Hessian of some rows, unless it has already.
func (e *newton) factorise(ctx context.Context, free []int32) bool {
	if slices.Sort(free); slices.Equal(free, e.free) {
		return true
	}
	m, rho := len(free), float32(e.rho)
	h := e.factor.reset(m)
	for r, i := range free {
		from, to := e.products[int(i)*e.x.n:][:e.x.n], h[r*m:][r:m]
		for c, j := range free[r:] {
			to[c] = from[j] + rho
		}
		if e.form == squared {
			to[0] += 0.5 / e.cost[i]
		}
	}
	e.free = e.free[:0]
	if e.factor.factorise(ctx) {
		e.free = append(e.free, free...)
	}
	return len(e.free) > 0
}

// solve takes the Newton step of the free rows and the intercept that makes Σ β zero,
// and reports whether no bound cut it short.
func (e *newton) solve() (whole bool) {
	step, ones := make([]float32, len(e.free)), slices.Repeat([]float32{1}, len(e.free))
	for r, row := range e.free {
		i := int(row)
		slope := float64(e.target[i])*(1+e.reach) - math.Copysign(e.epsilon-e.narrowing, e.beta[i]) - e.score(i)
		if e.form == squared {
			slope -= e.beta[i] / (2 * float64(e.cost[i]))
		}
		step[r] = float32(slope)
	}
	e.factor.solve(step)
	e.factor.solve(ones)
	excess, give := e.sum, 0.0
	for r := range step {
		excess, give = excess+float64(step[r]), give+float64(ones[r])
	}
	e.b, whole = e.b+excess/give, true
	for r, row := range e.free {
		i := int(row)
		lo, hi := e.side(i)
		next := e.beta[i] + float64(step[r]) - excess/give*float64(ones[r])
		whole = whole && lo <= next && next <= hi
		e.set(i, min(max(next, lo), hi))
	}
	return whole
}

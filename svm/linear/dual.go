package linear

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A dual maximises, one row at a time (Hsieh and others, 2008),
//
//	Σ (β·target − ε·|β| − β²/4c) − ½·|w|², where w = Σ β·x and Σ β = 0.
//
// An absolute loss has the bound |β| ≤ c in place of the square. The constraint on
// the sum, which a free intercept brings, is met by the method of multipliers, and
// the intercept is its multiplier.
type dual struct {
	*problem
	visitor
	w      []float32
	beta   []float64
	b, sum float64 // the intercept, and Σ β

	reach, narrowing float64 // as in a smoothLoss

	leeway float64 // how far from moving a row at a bound must be to rest
	rested float64 // what the resting rows add to the objective

	untilProducts int     // the visits that would cost as much as the rows' products
	exact         *newton // once the rows' products are known
	release       func()  // of the memory reserved for it
}

func (d *dual) close() {
	if d.release != nil {
		d.release()
	}
}

// newDual leaves out the rows that are well beyond the margin of an earlier model. A
// survey finds any that matter.
func newDual(x *design, p *problem, start *solution) *dual {
	d := &dual{
		problem: p, visitor: newVisitor(x, p.seed), w: make([]float32, x.dim), beta: make([]float64, x.n),
		b: p.prior[0], leeway: math.Inf(1),
	}
	if _, dense := x.matrix.(*denseMatrix); !dense {
		d.untilProducts = x.n * min(x.n/2, 100)
	} else if !p.regression {
		d.untilProducts = x.n * x.n / 200
	}
	if start != nil {
		d.b = start.intercepts[0]
	}
	for i, c := range d.cost {
		if c > 0 && (start == nil || d.regression || d.target[i]*(x.dot(i, start.weights)+float32(d.b)) < 1.1) {
			d.active = append(d.active, int32(i))
		}
	}
	return d
}

func (d *dual) point() solution {
	found := solution{weights: d.w, intercepts: []float64{d.b}, multipliers: make([]float32, len(d.beta))}
	for i, beta := range d.beta {
		if beta != 0 {
			found.multipliers[i] = float32(beta) / d.cost[i]
		}
	}
	return found
}

// conjugate returns a row's term of the dual objective.
func (d *dual) conjugate(i int, beta float64) float64 {
	term := beta*float64(d.target[i]) - d.epsilon*math.Abs(beta)
	if d.form == squared {
		term -= beta * beta / (4 * float64(d.cost[i]))
	}
	return term
}

// bounds returns the range of a row's β.
func (d *dual) bounds(i int) (lo, hi float64) {
	c := float64(d.cost[i])
	if d.form == squared {
		c = math.MaxFloat64
	}
	lo, hi = d.limits(d.target[i])
	return lo * c, hi * c
}

// best returns the β for a row that scores z, with the others held.
func (d *dual) best(i int, z float64) float64 {
	q := float64(d.norms[i]) + d.rho + math.SmallestNonzeroFloat32
	next := q*d.beta[i] + float64(d.target[i])*(1+d.reach) - z
	if d.epsilon > 0 {
		next = shrink(next, d.epsilon-d.narrowing)
	}
	if d.form == squared {
		q += 0.5 / float64(d.cost[i])
	}
	lo, hi := d.bounds(i)
	return min(max(next/q, lo), hi)
}

// idle reports whether a row is well beyond the margin, and has no part in the weights.
func (d *dual) idle(i int, z float64) bool {
	return d.beta[i] == 0 && !d.regression && float64(d.target[i])*z > 1.01
}

// rests reports whether a row's β is as large as it may be, and is unlikely to fall.
func (d *dual) rests(i int, excess float64) bool {
	c := float64(d.cost[i])
	return d.form == absolute && math.Abs(d.beta[i]) == c && d.beta[i]*excess > d.leeway*c
}

func (d *dual) sweep(ctx context.Context) (visits int, gap, value float64, err error) {
	if d.exact == nil && d.untilProducts <= 0 && suitsNewton(ctx, d.x) {
		if d.release, err = work.Reserve(ctx, newtonBytes(d.x)); err != nil {
			return 0, 0, 0, err
		}
		products, err := d.x.rowProducts(ctx)
		if err != nil {
			return 0, 0, 0, err
		}
		d.exact = newNewton(d, products)
	}
	if d.exact != nil {
		return d.exact.sweep(ctx)
	}
	shuffle(d.active, d.random)
	rows, kept, far := d.active, d.active[:0], d.outOfCache()
	d.untilProducts -= len(rows) + 16
	var moved, movers float64
	for visit, row := range rows {
		if visit%1024 == 0 && ctx.Err() != nil {
			return 0, 0, 0, ctx.Err()
		}
		if far {
			d.x.prefetch(rows[visit:])
		}
		i := int(row)
		z := float64(d.x.dot(i, d.w)) + d.b + d.rho*d.sum
		if d.idle(i, z) {
			continue
		}
		beta, excess := d.beta[i], d.excess(d.target[i], z)
		loss := float64(d.cost[i]) * d.price(excess)
		if d.rests(i, excess) {
			d.rested += loss + beta*(z-d.b)/2
			continue
		}
		kept = append(kept, row)
		gap += loss - d.conjugate(i, beta) + beta*z
		value += loss + beta*(z-d.b)/2
		if next := d.best(i, z); next != beta {
			d.x.add(i, float32(next-beta), d.w)
			d.beta[i], d.sum = next, d.sum+next-beta
			moved, movers = moved+math.Abs(next-beta)*float64(d.norms[i]), movers+1
		}
	}
	d.active, d.b, d.leeway = kept, d.b+d.rho*d.sum, 3*moved/max(movers, 1)+0.01*d.unit
	return len(rows), gap, value + d.rested, nil
}

func (d *dual) survey(ctx context.Context, baseline float64) (value, gap float64, err error) {
	if d.exact != nil {
		d.exact.updateWeights()
	}
	var noise float64 // the part of the loss that float32 cannot remove
	d.active, d.rested = d.active[:0], 0
	for i, c := range d.cost {
		if i%256 == 0 && ctx.Err() != nil {
			return 0, 0, ctx.Err()
		}
		if c == 0 {
			continue
		}
		z := d.b
		if d.exact == nil {
			z += float64(d.x.dot(i, d.w))
		} else {
			product := d.x.dot64(i, d.w)
			d.exact.scores[i], d.exact.since[i], z = product, 0, z+product
			noise += float64(c) * d.price(min(math.Abs(d.excess(d.target[i], z)), d.noise(2e-7, d.narrowing)))
		}
		if d.exact == nil && d.idle(i, z) {
			continue
		}
		beta, excess := d.beta[i], d.excess(d.target[i], z)
		loss := float64(c) * d.price(excess)
		value, gap = value+loss, gap+loss-d.conjugate(i, beta)+beta*z
		if d.exact == nil && d.rests(i, excess) {
			d.rested += loss + beta*(z-d.b)/2
		} else {
			d.active = append(d.active, int32(i))
		}
	}
	value += simd.Dot64(d.w, d.w) / 2
	allowed := d.allowance(value-noise, baseline)
	if !d.regression && d.form == absolute {
		d.reach = allowed / value / 8
	}
	d.narrowing = d.inset(allowed, floats.Norm(d.beta, 1))
	if gap-noise <= 2*allowed {
		gap = value - d.bound()
	}
	if d.exact != nil && gap > allowed && gap-noise <= allowed {
		// Noise is forgiven only after a step has tried to remove it.
		if d.exact.polished {
			gap -= noise
		}
		d.exact.polished = true
	}
	return value, gap + d.allowance(value, baseline) - allowed, ctx.Err() // noise must not widen the allowance
}

// bound returns a true lower bound of the objective. It scales the heavier side of β
// down, which makes it feasible.
func (d *dual) bound() (bound float64) {
	var positive, negative float64
	for _, beta := range d.beta {
		positive, negative = positive+max(beta, 0), negative+max(-beta, 0)
	}
	w, balanced := make([]float32, len(d.w)), min(positive, negative)
	for i, beta := range d.beta {
		switch {
		case beta > 0:
			beta *= balanced / positive
		case beta < 0:
			beta *= balanced / negative
		default:
			continue
		}
		bound += d.conjugate(i, beta)
		d.x.add(i, float32(beta), w)
	}
	return bound - simd.Dot64(w, w)/2
}

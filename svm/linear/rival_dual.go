package linear

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/simd"
)

// A rivalDual is the dual of Crammer and Singer's loss, solved for all the classes of one
// row at a time (Keerthi and others, 2008). It maximises
//
//	−Σ c·a[class] − ½·|w|², where w = −Σ c·a·x and Σ c·a = 0,
//
// over the multipliers a that deriveMaxMargin has. The intercepts are found as in a dual.
type rivalDual struct {
	*problem
	visitor
	w, a    []float32
	b, sum  []float64 // the intercepts, and −Σ c·a
	z, next []float32
	rested  float64 // what the resting rows add to the objective
}

func newRivalDual(x *design, p *problem) *rivalDual {
	k := p.k
	d := &rivalDual{
		problem: p, visitor: newVisitor(x, p.seed), w: make([]float32, x.dim*k), a: make([]float32, x.n*k),
		b: make([]float64, k), sum: make([]float64, k), z: make([]float32, k), next: make([]float32, k),
	}
	for i, c := range p.cost {
		if c > 0 {
			d.active = append(d.active, int32(i))
		}
	}
	return d
}

func (d *rivalDual) point() solution {
	return solution{weights: d.x.byFeature(d.w), intercepts: d.b, multipliers: d.a}
}

// judge sets z to each class's violation of row i's margin, and returns the row's loss, its
// share of the duality gap, and whether it is likely to stay as it is.
func (d *rivalDual) judge(i int, rho float64) (loss, gap float64, rests bool) {
	z, a, class := d.z, d.a[i*d.k:][:d.k], d.class[i]
	d.x.dots(z, i, d.w)
	for j := range z {
		z[j] += float32(d.b[j] + rho*d.sum[j])
	}
	needed := z[class] - 1
	z[class] = needed
	var met float32
	first, second := float32(math.Inf(-1)), float32(math.Inf(-1))
	for j := range z {
		z[j] -= needed
		met += a[j] * z[j]
		first, second = max(first, z[j]), max(second, min(first, z[j]))
	}
	c := float64(d.cost[i])
	rests = first == met && (first == 0 && second < -0.05 || first-second > 0.2)
	return c * float64(first), c * float64(first-met), rests
}

func (d *rivalDual) sweep(ctx context.Context) (visits int, gap, value float64, err error) {
	shuffle(d.active, d.random)
	rows, kept, far := d.active, d.active[:0], d.outOfCache()
	for visit, row := range rows {
		if visit%256 == 0 && ctx.Err() != nil {
			return 0, 0, 0, ctx.Err()
		}
		if far {
			d.x.prefetch(rows[visit:])
		}
		i := int(row)
		loss, short, rests := d.judge(i, d.rho)
		if rests {
			d.rested += d.share(i, loss)
			continue
		}
		kept, gap, value = append(kept, row), gap+short, value+d.share(i, loss)
		if short > 0 {
			d.improve(i)
		}
	}
	for j, sum := range d.sum {
		d.b[j] += d.rho * sum
	}
	d.active = kept
	return len(rows), gap, value + d.rested, nil
}

// share returns a row's part of the objective, if it is near its optimum.
func (d *rivalDual) share(i int, loss float64) float64 {
	return (loss - float64(d.cost[i]*d.a[i*d.k+int(d.class[i])])) / 2
}

// improve moves the multipliers of the row that was last judged to their best.
func (d *rivalDual) improve(i int) {
	a, next, c := d.a[i*d.k:][:d.k], d.next, d.cost[i]
	steepness := 1 / max(c*(d.norms[i]+float32(d.rho)), 1e-6)
	for j, violation := range d.z {
		next[j] = a[j] + violation*steepness
	}
	projectMultipliers(next, int(d.class[i]))
	if slices.Equal(a, next) {
		return
	}
	for j, to := range next {
		a[j], next[j] = to, c*(a[j]-to)
		d.sum[j] += float64(next[j])
	}
	d.x.adds(i, next, d.w)
}

// survey charges for Σ c·a as a primal's gap does for the derivatives of the intercepts.
func (d *rivalDual) survey(ctx context.Context, _ float64) (value, gap float64, err error) {
	d.active, d.rested = d.active[:0], 0
	for i, c := range d.cost {
		if i%256 == 0 && ctx.Err() != nil {
			return 0, 0, ctx.Err()
		}
		if c == 0 {
			continue
		}
		loss, short, rests := d.judge(i, 0)
		if value, gap = value+loss, gap+short; rests {
			d.rested += d.share(i, loss)
		} else {
			d.active = append(d.active, int32(i))
		}
	}
	for j, sum := range d.sum {
		gap += math.Abs(sum) * (1 + math.Abs(d.b[j]))
	}
	return value + simd.Dot64(d.w, d.w)/2, gap, nil
}

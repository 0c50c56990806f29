package linfit

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/marginal/marginal/internal/simd"
)

// suitsDual reports whether to ascend the dual. On few features that pays for a non-smooth loss
// if no row can outweigh the penalty by much, which bounds the passes needed.
func suitsDual(x *Design, p *Problem) bool {
	if p.L1 || p.Loss == Logistic {
		return false
	}
	limit := 2 * p.Unit
	if x.n <= 30*x.dim { // Rows that are few for their features interfere less.
		limit *= min(4*float64(p.K*p.K), 50)
	}
	return x.wide() || p.Regression && x.n <= x.dim || !p.smooth() && p.meanCost()*x.totalVariance <= limit
}

// A dual maximises the bound of a [certificate] under L2 one row at a time, in a random order
// (Hsieh and others, 2008). It keeps Xᵀa up to date, so a visit costs two passes over one row.
// It shrinks: rows whose multipliers are at a limit are left out, until all rows are next scored.
//
// The condition Σ a = 0 is met by the method of multipliers, and the intercept is its multiplier.
// The rows are taken less their mean, which leaves the problem as it is and speeds the ascent.
type dual struct {
	*Problem
	*rowLengths
	x *Design

	a           []float64
	w           []float32 // Xᵀa, of the rows as they are
	sum         []float64 // Σ a
	moment      []float64 // Σ a·(x − mean)·mean
	b           []float64 // the scores of the mean row
	rho         float64   // the weight of (Σ a)²/2 in the augmented objective
	extraMargin float64   // as in a smoothLoss

	active      []int32
	shrunkValue float64 // what the shrunk rows add to the objective
	random      *rand.PCG
}

// A rowSolver is the part of a dual that depends on the loss.
type rowSolver interface {
	// sweep improves the active rows, and shrinks away those that seem settled. It estimates the duality
	// gap and the objective from the rows as it found them.
	sweep(ctx context.Context) (gap, value float64)
	// unshrink picks the active rows anew, given the scores of all, and estimates the gap.
	unshrink(scores []float64) (gap float64)
}

func ascendDual(ctx context.Context, b *budget, start []float64) error {
	x, k := b.x, b.K
	lengths, err := x.rowLengths(ctx)
	if err != nil {
		return err
	}
	d := &dual{
		Problem: b.Problem, rowLengths: lengths, x: x, a: make([]float64, x.n*k), w: make([]float32, x.dim*k),
		sum: make([]float64, k), moment: make([]float64, k), b: append([]float64(nil), b.Prior...),
		rho: x.totalVariance / 20, active: b.weightedRows(), random: rand.NewPCG(b.Seed, 1),
	}
	var rows rowSolver = &maxMarginRows{dual: d, z: make([]float32, k), next: make([]float32, k)}
	if k == 1 {
		if rows, err = newScalarRows(ctx, d, start); err != nil {
			return err
		}
	}
	v, a := make([]float64, len(start)), make([]float64, len(d.a))
	var fourthGap float64
	for sweeps, deadline, unshrunk := 1, 32, false; ; sweeps++ {
		shuffle(d.active, d.random)
		b.passes, b.best.Iterations = b.passes-2*float64(len(d.active)+16)/float64(x.n), b.best.Iterations+1
		gap, value := rows.sweep(ctx)
		for c, sum := range d.sum {
			d.b[c] += d.rho * sum
		}
		// Ridge shrinks no row, so its gap falls at a steady rate. If that cannot close it within the budget, no more is spent.
		if sweeps == 4 {
			fourthGap = gap
		} else if b.ridge() && sweeps >= 8 && gap*math.Pow(gap/fourthGap, b.passes/2/float64(sweeps-4)) > b.allowance(value) {
			b.passes = 0
		}
		// Unshrinking first comes early, to find the rows that were dropped too soon. Under a large
		// cost the estimates are mostly rounding, so checks also come at growing intervals.
		overdue := sweeps == deadline || b.spent()
		if sweeps == deadline {
			deadline += deadline / 4
		}
		if value += d.shrunkValue; ctx.Err() == nil && !overdue && gap > 0 && !b.due(gap, value) && (unshrunk || gap > value/20) {
			continue
		}
		unshrunk, b.passes = true, b.passes-1
		if value, err = b.offer(ctx, d.point(v)); err != nil {
			return err
		}
		d.active, d.shrunkValue = d.active[:0], 0
		if left := rows.unshrink(b.scores); left <= b.allowance(value) || overdue || b.spent() {
			copy(a, d.a)
			if _, err := b.bound(ctx, a); err != nil {
				return err
			}
			b.nextCheckGap = gap / 2
		}
		if b.solved() || b.spent() {
			return nil
		}
		if !b.smooth() {
			d.extraMargin = b.extraMargin(value)
		}
	}
}

// intercept returns what to add to row i's product with w for score c, with the augmented term.
func (d *dual) intercept(i, c int) float64 {
	return d.b[c] - d.moment[c] + d.sum[c]*(d.rho-d.along[i]-d.square)
}

// moved notes a change in a multiplier of row i.
func (d *dual) moved(i, c int, change float64) {
	d.sum[c], d.moment[c] = d.sum[c]+change, d.moment[c]+change*d.along[i]
}

// point sets v to the weights and intercepts that the multipliers stand for.
func (d *dual) point(v []float64) []float64 {
	if d.K == 1 {
		widen(v, d.w)
	} else {
		widen(v, d.x.byFeature(d.w))
	}
	for c, sum := range d.sum {
		for j, mean := range d.x.mean {
			v[j*d.K+c] -= sum * float64(mean)
		}
		v[len(d.w)+c] = d.b[c] - d.moment[c]
	}
	return v
}

// shuffle puts rows in a random order.
func shuffle(rows []int32, random *rand.PCG) {
	for i := len(rows) - 1; i > 0; i-- {
		j := (random.Uint64() >> 32) * uint64(i+1) >> 32
		rows[i], rows[j] = rows[j], rows[i]
	}
}

// prefetch starts to load one of the next rows of a shuffled order, which the CPU cannot foresee.
// It can follow a long row by itself.
func (x *Design) prefetch(next []int32) {
	const ahead, longest = 4, 128
	if len(next) > ahead {
		features, values := x.row(int(next[ahead]))
		simd.Prefetch(features[:min(len(features), longest)])
		simd.Prefetch(values[:min(len(values), longest)])
	}
}

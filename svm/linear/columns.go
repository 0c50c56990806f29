package linear

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/marginal/marginal/internal/simd"
)

// columnPatience returns the work, in passes over all stored values, after which coordinate
// descent hands an L1 problem to the primal solver, or 0 if it should not try. It leaves out
// rows so many that a Hessian costs little beside them, and dense rows but for the plain lasso.
func columnPatience(x *design, p *problem) int {
	if p.penalty != L1 || p.k > 1 || p.kinked() || x.n > math.MaxInt32 {
		return 0
	}
	_, sparse := x.matrix.(*sparseMatrix)
	switch {
	case sparse && x.size/x.dim < 4*x.dim:
		return 300
	case !sparse && x.n < 10*x.dim && p.even():
		return 60
	}
	return 0
}

// A columnDescent solves a smooth L1 problem by Newton steps, each found one
// feature at a time (Yuan, Ho and Lin, 2012). The intercept follows every move, which
// centres the features without filling them in.
type columnDescent struct {
	loss    *smoothLoss
	x       *design
	even    bool   // as the problem is
	columns matrix // a row for each feature
	random  *rand.PCG
	work    int

	w             []float32
	b             float64
	z, slopes     []float32 // of each row: the score, and the loss's derivative
	smooth, norm  float64   // the loss, and Σ |w|
	damping       float32   // the least curvature of a row, over its cost
	moves         []move    // of the features in play
	bends, change []float32 // of each row: the curvature, and the step's change of the score
}

// A move is one feature's part of a Newton step.
type move struct {
	feature   int32
	to        float32
	sum, bend float64 // Σ curvature·x, and Σ curvature·(x − mean)²
}

func descendColumns(ctx context.Context, x *design, p *problem, start *solution) (solution, error) {
	columns, err := x.transposed(ctx)
	if err != nil {
		return solution{}, err
	}
	d := &columnDescent{
		loss: &smoothLoss{problem: p, curvature: make([]float32, x.n)}, x: x, even: p.even(), columns: columns, random: rand.NewPCG(p.seed, 1),
		w: make([]float32, x.dim), b: p.prior[0], damping: 1e-4,
		z: make([]float32, x.n), slopes: make([]float32, x.n), bends: make([]float32, x.n), change: make([]float32, x.n),
	}
	if start != nil {
		d.w, d.b = start.weights, start.intercepts[0]
		for i := range d.z {
			d.z[i] = x.dot(i, d.w)
		}
	}
	for _, w := range d.w {
		d.norm += math.Abs(float64(w))
	}
	for i := range d.z {
		d.z[i] += float32(d.b)
	}
	d.smooth = d.lossAt(0)

	found, baseline, patience := solution{weights: d.w}, p.baseline(), columnPatience(x, p)*(x.size+x.n)
	var values []float64
	for ctx.Err() == nil {
		value, gap := d.smooth+d.norm, d.survey()
		values = append(values, value)
		allowed, steps := p.allowance(value, baseline), len(values)-1
		// The gap is of the first order in the gradient, and the error of the second.
		flat := steps >= 3 && gap <= 30*allowed && values[steps-max(2, steps/3)]-value <= allowed/4
		found.objective, found.iterations, found.converged = value, steps, steps > 0 && gap <= allowed || flat
		if found.converged || d.work > patience || steps >= p.maxIterations || !d.searchLine(d.aim(ctx)) {
			break
		}
	}
	found.intercepts = []float64{d.b}
	return found, ctx.Err()
}

// lossAt returns the loss a share of the way along the step, and sets its derivatives.
func (d *columnDescent) lossAt(share float32) float64 {
	copy(d.slopes, d.z)
	simd.Axpy(share, d.change, d.slopes)
	d.work += 4 * len(d.z)
	return d.loss.derive(d.slopes, 0).smooth
}

// survey picks the features that have weight or deserve it, and returns the duality gap at
// the loss's derivatives, scaled to be feasible. The intercept is charged as in a primal.
func (d *columnDescent) survey() (gap float64) {
	var total, worst float64
	bound := d.smooth
	for _, slope := range d.slopes {
		total += float64(slope)
	}
	d.moves = d.moves[:0]
	for j, w := range d.w {
		g := float64(d.columns.dot(j, d.slopes))
		if pull := math.Abs(g); w != 0 || pull > 1 {
			d.moves = append(d.moves, move{feature: int32(j), to: w})
			worst, bound = max(worst, pull), bound-g*float64(w)
		}
	}
	d.work += d.x.size
	return d.smooth + d.norm - bound/max(worst, 1) + math.Abs(total)*(d.loss.unit+math.Abs(d.b))
}

// aim minimises the loss's quadratic model plus the penalty, until a sweep gains little
// beside those before. It returns the change of the intercept.
func (d *columnDescent) aim(ctx context.Context) float64 {
	var slope, bend float64 // of the intercept
	for i, h := range d.loss.curvature {
		d.bends[i] = max(h, d.damping*d.loss.cost[i])
		slope, bend = slope+float64(d.slopes[i]), bend+float64(d.bends[i])
	}
	active := make([]int32, len(d.moves))
	for at := range d.moves {
		d.weigh(&d.moves[at], bend)
		active[at] = int32(at)
	}
	var first float64
	for sweep := 0; sweep < 30 && ctx.Err() == nil; sweep++ {
		shuffle(active, d.random)
		kept, gain := active[:0], 0.0
		for _, at := range active {
			m := &d.moves[at]
			_, values := d.columns.row(int(m.feature))
			g := float64(d.columns.dot(int(m.feature), d.slopes)) - slope/bend*m.sum
			next := float32(shrink(float64(m.to)*m.bend-g, 1) / m.bend)
			if d.work += len(values); next != 0 || math.Abs(g) > 0.8 {
				kept = append(kept, at)
			}
			if step := next - m.to; step != 0 {
				d.bendSlopes(int(m.feature), step)
				m.to, slope, gain = next, slope+float64(step)*m.sum, gain+m.bend*float64(step)*float64(step)
			}
		}
		if active, first = kept, max(first, gain); gain <= first/30 {
			break
		}
	}
	return -slope / bend
}

// weigh sets a move's sums, given the total curvature.
func (d *columnDescent) weigh(m *move, total float64) {
	if d.even {
		mean := float64(d.x.mean[m.feature])
		m.sum, m.bend = total*mean, total*(float64(d.x.variance[m.feature])+mean*mean)
	} else {
		rows, values := d.columns.row(int(m.feature))
		for p, i := range rows {
			term := float64(d.bends[i] * values[p])
			m.sum, m.bend = m.sum+term, m.bend+term*float64(values[p])
		}
	}
	m.bend = m.bend*(1+1e-6) - m.sum*m.sum/total + math.SmallestNonzeroFloat32
}

// bendSlopes gives the model's derivatives a step in feature j.
func (d *columnDescent) bendSlopes(j int, step float32) {
	if d.even {
		d.columns.add(j, step*d.bends[0], d.slopes)
		return
	}
	rows, values := d.columns.row(j)
	slopes, bends, values := d.slopes, d.bends[:len(d.slopes)], values[:len(rows)]
	for p, i := range rows {
		slopes[i] += step * values[p] * bends[i]
	}
}

// searchLine takes as much of the step as lowers the objective, and reports whether any does.
// A step that had to be cut raises the damping of the next.
func (d *columnDescent) searchLine(intercept float64) bool {
	for i := range d.change {
		d.change[i] = float32(intercept)
	}
	d.moves = slices.DeleteFunc(d.moves, func(m move) bool { return m.to == d.w[m.feature] })
	for _, m := range d.moves {
		d.columns.add(int(m.feature), m.to-d.w[m.feature], d.change)
	}
	for share := float32(1); share > 1e-3; share /= 2 {
		along := func(m move) float32 { return (1-share)*d.w[m.feature] + share*m.to }
		smooth, norm := d.lossAt(share), d.norm
		for _, m := range d.moves {
			norm += math.Abs(float64(along(m))) - math.Abs(float64(d.w[m.feature]))
		}
		if !(smooth+norm < d.smooth+d.norm) {
			d.damping = min(4*max(d.damping, 1e-2), 1)
			continue
		}
		for _, m := range d.moves {
			d.w[m.feature] = along(m)
		}
		simd.Axpy(share, d.change, d.z)
		d.b, d.smooth, d.norm, d.damping = d.b+float64(share)*intercept, smooth, norm, max(d.damping/3, 1e-9)
		return true
	}
	return false
}

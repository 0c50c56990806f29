package linfit

import (
	"context"

	"github.com/marginal/marginal/internal/linalg"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// maxHessian is the most features for which a Hessian is factorised.
const maxHessian = 2048

// never is more steps than any solver takes.
const never = 1e9

// A preconditioner approximates the inverse Hessian by one block for each column of
// scores. It is diagonal at first. Once the passes made have cost half as much as full
// blocks would, it estimates those from a sample of the rows, and does so again at
// growing intervals. So easy problems never pay for them.
type preconditioner struct {
	*objective
	blocks     []block
	sampleSize int
	meanCost   float64
	wait       float64 // the steps to take with diagonal blocks
	buildCost  float64 // of full blocks, in steps that use them
	steps      float64 // in the next stage
	stages     int
	stale      bool
}

// A block holds the Hessian of one column, in coordinates where the intercept is the
// score of the mean row by curvature. There it is independent of the weights.
type block struct {
	total    float64   // the curvature of the intercept
	offset   []float32 // the mean row by curvature, less the plain mean
	inverse  []float32 // of the diagonal
	factor   linalg.Cholesky32
	factored bool
	u        []float32
}

// A sample is some rows, with weights that make it stand for all.
type sample struct {
	rows    []int
	weights []float32
	total   float64
}

// average sets dst to the weighted mean of the sample.
func (s sample) average(dst []float32, x matrix) {
	clear(dst)
	for r, i := range s.rows {
		x.add(i, float32(float64(s.weights[r])/s.total), dst)
	}
}

func newPreconditioner(ctx context.Context, o *objective) *preconditioner {
	x, k, d := o.x, float64(o.loss.K), float64(o.x.dim)
	_, scatter := x.costs(o.loss.K)
	pass := x.passCost(o.loss.K)
	p := &preconditioner{objective: o, blocks: make([]block, o.loss.K), meanCost: o.loss.meanCost(), wait: never}
	p.sampleSize = min(x.n, max(8*x.dim, int(0.5*pass/(k*scatter))))
	if o.loss.ridge() && scatter*float64(x.n) < 6*pass {
		p.sampleSize = x.n
	}
	if x.dim <= maxHessian && affords(ctx, p.bytes()) {
		cost := k * (float64(p.sampleSize)*scatter + 5*float64(x.n) + 4*d*d + 0.008*d*d*d)
		p.wait, p.buildCost = cost/pass/2, cost/(pass+0.1*k*d*d)
	}
	p.restart()
	return p
}

// bytes returns the memory that full blocks take.
func (p *preconditioner) bytes() float64 {
	return 4 * float64(p.loss.K) * float64(p.x.dim) * float64(p.x.dim)
}

// restart shortens the stages, for a loss that has changed.
func (p *preconditioner) restart() { p.steps = max(p.buildCost, 4) }

// renew has the blocks estimated afresh when next applied, and returns the steps to take with them.
func (p *preconditioner) renew() int {
	p.stale = !p.whole() || !p.blocks[0].factored
	p.stages++
	steps := p.steps
	if !p.full() {
		return int(p.wait)
	}
	p.steps = min(steps*1.4, max(100, 4*p.buildCost))
	return int(steps)
}

func (p *preconditioner) full() bool {
	return p.wait < never && (p.stages > 1 || p.wait < 3 || p.loss.Regression && p.wait < 25)
}

// whole reports whether the Hessian is constant and is summed over all rows.
func (p *preconditioner) whole() bool {
	return p.loss.ridge() && p.sampleSize == p.x.n
}

// apply sets dst to the approximate inverse Hessian times g. The stage began at the point v.
func (p *preconditioner) apply(ctx context.Context, dst, g, v []float32) error {
	k := len(p.blocks)
	if p.stale {
		if err := work.For(ctx, k, func(c int) error { return p.estimate(ctx, c, v) }); err != nil {
			return err
		}
		p.stale = false
	}
	if k == 1 {
		copy(dst, g)
		p.blocks[0].solve(dst)
		return nil
	}
	if len(g) < 2000 {
		ctx = work.WithWorkers(ctx, 1)
	}
	err := work.For(ctx, k, func(c int) error {
		b := &p.blocks[c]
		for j := range b.u {
			b.u[j] = g[j*k+c]
		}
		b.solve(b.u)
		return nil
	})
	for j := range p.x.dim + 1 {
		for c := range p.blocks {
			dst[j*k+c] = p.blocks[c].u[j]
		}
	}
	if !p.loss.L1 {
		centreClasses(dst, k)
	}
	return err
}

// solve multiplies u, which is weights and then an intercept, by the block's inverse.
func (b *block) solve(u []float32) {
	w, intercept := u[:len(u)-1], &u[len(u)-1]
	simd.Axpy(-*intercept, b.offset, w)
	if b.factored {
		b.factor.Solve(w)
	} else {
		for j, inverse := range b.inverse[:len(w)] {
			w[j] *= inverse
		}
	}
	*intercept = float32(float64(*intercept)/b.total) - simd.Dot(b.offset, w)
}

// estimate sets the block of column c from the curvature of the last pass.
func (p *preconditioner) estimate(ctx context.Context, c int, v []float32) error {
	x, b, k := p.x, &p.blocks[c], len(p.blocks)
	if b.offset == nil {
		b.offset, b.inverse = make([]float32, x.dim), make([]float32, x.dim)
		if k > 1 {
			b.u = make([]float32, x.dim+1)
		}
	}
	s, typical := p.draw(c)
	// A mean row of typical curvature joins the sample, which may be empty.
	b.total = s.total + typical
	mean := b.offset
	s.average(mean, x)
	// One more sampled row, with the data's spread, stands for features that the sample missed.
	// L1 adds no curvature, and long steps between correlated features only end at zero, so it is damped.
	ridge := func(j int) float32 {
		if p.whole() {
			return 1
		}
		variance := float32(x.variance[j])
		if !p.loss.L1 {
			return 1 + float32(s.total/float64(len(s.rows)+1))*variance
		}
		if variance == 0 {
			return 1
		}
		return float32(typical+s.total/10) * variance
	}
	if b.factored = p.full(); b.factored {
		h := b.factor.Reset(x.dim)
		if err := p.scatter(ctx, h, s, mean); err != nil {
			return err
		}
		for j := range x.dim {
			h[j*x.dim+j] = max(h[j*x.dim+j], 0) + ridge(j)
			if p.loss.L1 && v[j*k+c] == 0 && p.stages > 1 {
				b.factor.Isolate(j)
			}
		}
		b.factored = b.factor.Factorise(ctx)
	}
	weight := float32(b.total)
	if !p.loss.L1 && x.wide() {
		weight /= 10 // the full diagonal often does worse than none (Hsia, Chiang and Lin, 2018)
	}
	for j, variance := range x.variance {
		b.inverse[j] = 1 / (ridge(j) + weight*float32(variance))
	}
	simd.ShiftScale(b.offset, mean, x.mean, 1, float32(s.total/b.total))
	return ctx.Err()
}

// scatter is addScatter, in parallel if there is only one block to work on.
func (p *preconditioner) scatter(ctx context.Context, dst []float32, s sample, mean []float32) error {
	_, cost := p.x.costs(1)
	n := min(parts(cost*float64(len(s.rows)), len(dst)), 4)
	if n == 1 || len(p.blocks) > 1 {
		return p.x.addScatter(ctx, dst, s, mean)
	}
	sums := make([][]float32, n)
	err := work.For(ctx, n, func(i int) error {
		lo, hi := len(s.rows)*i/n, len(s.rows)*(i+1)/n
		sums[i] = make([]float32, len(dst))
		return p.x.addScatter(ctx, sums[i], sample{s.rows[lo:hi], s.weights[lo:hi], s.total / float64(n)}, mean)
	})
	if err != nil {
		return err
	}
	for _, sum := range sums {
		simd.Axpy(1, sum, dst)
	}
	return nil
}

// draw samples rows evenly along the running sum of their curvature in column c. It also
// returns a small curvature on the scale of one row's.
func (p *preconditioner) draw(c int) (s sample, typical float64) {
	l, k := p.loss, len(p.blocks)
	var total float64
	curved := 0
	for at := c; at < len(l.curvature); at += k {
		total += float64(l.curvature[at])
		if l.curvature[at] > 0 {
			curved++
		}
	}
	if typical = p.meanCost; !l.smooth() || l.smoothing > 1 {
		typical /= l.smoothing
	} else if l.Loss == Logistic {
		typical /= 100
	}
	step := float32(total / float64(p.sampleSize))
	if curved <= p.sampleSize {
		step = 0
	}
	room := min(curved, p.sampleSize+1)
	s.rows, s.weights = make([]int, 0, room), make([]float32, 0, room)
	for i, reach := 0, step/2; i < len(l.cost); i++ {
		h := l.curvature[i*k+c]
		if h < step {
			if reach += h; reach < step {
				continue
			}
			reach, h = reach-step, step
		}
		if h > 0 {
			s.rows, s.weights, s.total = append(s.rows, i), append(s.weights, h), s.total+float64(h)
		}
	}
	return s, typical
}

package linear

import (
	"context"
	"math/rand/v2"
)

// dualPatience returns the work, in passes over all rows, after which coordinate descent
// hands a problem to the primal solver, or 0 if it should not try.
//
// It tries any regression that can fit its rows exactly. Under a large C the penalty is
// then lost in the rounding of the loss, and only weights that are made of the rows are
// sure to be the smallest. On few features it tries a loss with corners if no row can
// outweigh the penalty by much, which bounds the passes needed.
func dualPatience(x *design, p *problem) int {
	if p.penalty != L2 || p.twins != nil || p.form != squared && !p.kinked() {
		return 0
	}
	if x.wide() || p.regression && x.n <= x.dim {
		return 200
	}
	if p.kinked() && p.meanCost()*x.meanSquare() <= 2*p.unit {
		return 240
	}
	return 0
}

// A visitor goes through rows in a random order.
type visitor struct {
	x      *design
	norms  []float32
	rho    float64 // the weight of the squared sum of multipliers in the augmented objective
	active []int32 // the rows that may still move
	random *rand.PCG
}

func newVisitor(x *design, seed uint64) visitor {
	return visitor{x, x.squaredNorms(), x.meanSquare() / 20, make([]int32, 0, x.n), rand.NewPCG(seed, 1)}
}

// outOfCache reports whether the active rows are so many that prefetching pays.
func (v *visitor) outOfCache() bool { return len(v.active) > (1<<19)/(v.x.size/v.x.n+1) }

// shuffle puts rows in a random order.
func shuffle(rows []int32, random *rand.PCG) {
	for i := len(rows) - 1; i > 0; i-- {
		j := (random.Uint64() >> 32) * uint64(i+1) >> 32
		rows[i], rows[j] = rows[j], rows[i]
	}
}

// A sweeper is a dual problem that coordinate descent can work on.
type sweeper interface {
	// sweep improves the active rows. It returns how many it visited, and estimates
	// the duality gap and the objective from the rows as it found them.
	sweep(ctx context.Context) (visits int, gap, value float64, err error)
	// survey returns the objective and the duality gap, and picks the active rows anew.
	// A gap above what is allowed may be rough.
	survey(ctx context.Context, baseline float64) (value, gap float64, err error)
	// point returns the weights, intercepts and multipliers.
	point() solution
}

func descendDual(ctx context.Context, x *design, p *problem, start *solution) (solution, error) {
	var d sweeper
	if p.form == maxMargin {
		d = newRivalDual(x, p)
	} else {
		plain := newDual(x, p, start)
		defer plain.close()
		d = plain
	}
	baseline, patience := p.baseline(), dualPatience(x, p)*x.n
	goal := 0.05 // the first survey comes early, to find the rows that were dropped too soon
	for iterations := 1; ; iterations++ {
		visits, gap, value, err := d.sweep(ctx)
		if err != nil {
			return solution{}, err
		}
		patience -= visits + 16
		spent := patience < 0 || iterations >= p.maxIterations
		if !spent && gap > max(goal*value, p.allowance(value, baseline)) {
			continue
		}
		goal, patience = 0, patience-x.n
		if value, gap, err = d.survey(ctx, baseline); err != nil {
			return solution{}, err
		}
		if converged := gap <= p.allowance(value, baseline); converged || spent {
			found := d.point()
			found.objective, found.iterations, found.converged = value, iterations, converged
			return found, nil
		}
	}
}

package linfit

import (
	"context"
	"math"
)

// Solve solves a problem, from a start that may be nil. Its only errors are those of ctx.
func Solve(ctx context.Context, x *Design, p *Problem, start *Solution) (Solution, error) {
	prior := Solution{Weights: make([]float32, x.dim*p.K), Intercepts: p.Prior}
	switch {
	case p.Settled:
		prior.Objective, prior.Converged = p.baseline(), true
		prior.Bound = prior.Objective
		return prior, nil
	case p.Loss == Mistakes:
		return averagePerceptron(ctx, x, p)
	case start == nil:
		start = &prior
	}
	c, method := newCertificate(x, p), (*certificate).solve
	if p.L1 && x.dim > 4*firstSelection {
		method = (*certificate).solveBySelection
	}
	if err := method(c, ctx, start.point()); err != nil {
		return Solution{}, err
	}
	if c.best.Weights == nil { // every model overflowed
		c.best.Weights, c.best.Intercepts, c.best.Objective = prior.Weights, p.Prior, c.baseline
	}
	c.best.Converged = c.best.Converged || c.solved()
	c.best.Bound, c.best.Capped = math.Min(c.best.Bound, c.best.Objective), c.capped
	return c.best, nil
}

// solve runs a fast method from the point v and, if that proves nothing, the interior-point method.
// The first may spend a share of the second's cost, so little is lost if it fails.
func (c *certificate) solve(ctx context.Context, v []float64) error {
	plan, capped := planSystem(ctx, c.x, c.Problem)
	c.capped = capped
	b := budget{certificate: c, passes: max(plan.cost/2/c.x.passCost(c.K), 10), last: c.MaxIterations}
	if c.MaxIterations-c.best.Iterations > 2*maxInteriorSteps {
		b.last -= maxInteriorSteps
	}
	var err error
	switch {
	case c.L1 && !c.smooth(): // a linear program, on which first-order methods prove little
	case c.L1 && c.K == 1 && c.x.dim <= maxHessian && affords(ctx, 4*float64(c.x.dim*c.x.dim)):
		err = descendProximal(ctx, &b, v)
	case suitsDual(c.x, c.Problem):
		err = ascendDual(ctx, &b, v)
	default:
		err = descendPrimal(ctx, &b, v)
	}
	if err != nil || c.solved() || c.exhausted() {
		return err
	}
	corrections, err := c.x.findCorrections(ctx)
	if err == nil {
		err = c.correct(ctx, corrections)
	}
	if err != nil {
		return err
	}
	return c.finish(ctx, plan)
}

// A budget limits the work of a fast method, and paces its checks.
type budget struct {
	*certificate
	passes       float64 // over the rows, that are left
	last         int     // the iteration at which to stop
	nextCheckGap float64 // the estimate at which the next check is due, after one has failed; 0 before
}

func (b *budget) spent() bool { return !(b.passes > 0) || b.best.Iterations >= b.last }

// due reports whether a method's own estimates of the gap and the objective make a check worth its cost.
func (b *budget) due(gap, value float64) bool {
	return gap <= b.allowance(value) && (b.nextCheckGap == 0 || gap < b.nextCheckGap)
}

// check offers a point and its multipliers, whose gap was estimated.
func (b *budget) check(ctx context.Context, v, a []float64, estimate float64) error {
	if _, err := b.offer(ctx, v); err != nil {
		return err
	}
	_, err := b.bound(ctx, a)
	shortfall := b.allowance(b.best.Objective) / (b.best.Objective - b.best.Bound)
	b.passes, b.nextCheckGap = b.passes-4, math.Abs(estimate)*min(max(shortfall, 0.05), 0.7)
	return err
}

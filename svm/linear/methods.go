package linear

import (
	"context"

	"github.com/marginal/marginal/internal/work"
)

// A method solves a problem, or returns the point that it reached. The start may be nil.
type method func(ctx context.Context, x *design, p *problem, start *solution) (solution, error)

// affords reports whether a method may take so many bytes, which it then has to reserve. It goes by
// the whole cap and not by this fit's share, so that the number of workers cannot change a model.
func affords(ctx context.Context, bytes float64) bool {
	return bytes <= float64(max(work.WholeMemory(ctx), 1<<20))
}

// descendAndConfirm is descend, followed by the interior-point method if that is cheap and the end was a stall
// or a risky plateau. Where few rows are curved, short steps bounce between their corners and gain little,
// however far off the minimum is.
func descendAndConfirm(ctx context.Context, x *design, p *problem, start *solution) (solution, error) {
	const steps = 500 // of the interior-point method
	price, brief := interiorPrice(ctx, x, p), *p
	if price == 0 || p.twins != nil {
		return descend(ctx, x, p, start)
	} else if p.maxIterations > price+steps {
		brief.maxIterations -= steps
	}
	found, err := descend(ctx, x, &brief, start)
	// Corners inflate the gap of a sound fit too. The budget is in passes, as the price is.
	wild, budget := found.risk > 10 || found.risk > 1 && !p.kinked(), max(500, 2*found.iterations)
	if !found.converged || wild && p.regression {
		budget = max(budget, p.maxIterations)
	} else if wild || x.tailed || x.n <= x.dim {
		budget *= 5
	}
	brief.maxIterations = min(p.maxIterations-found.iterations, steps)
	if err != nil || found.converged && found.risk == 0 || price > budget || brief.maxIterations <= 0 {
		return found, err
	}
	exact, err := descendInterior(ctx, x, &brief, nil)
	refuted := exact.objective+p.allowance(exact.objective, p.baseline()) < found.objective
	found.converged = exact.converged || found.converged && !refuted && !wild
	if found.iterations += exact.iterations; exact.converged || exact.objective < found.objective {
		found.weights, found.intercepts, found.objective = exact.weights, exact.intercepts, exact.objective
	}
	return found, err
}

// outlierMethods lists what to try, in order, on rows with outliers or heavy tails.
//
// A relaxation suits outliers that stand apart, and the interior-point method heavy tails. The usual
// solvers are faster on tails that are not extreme, so they may first spend twice its price.
func outlierMethods(ctx context.Context, x *design, p *problem) []method {
	const cheap = 2000 // The usual solvers take about as long over a loss with corners, and may stop short.
	price, mild := interiorPrice(ctx, x, p), x.tailed && !x.extreme
	switch {
	case price == 0 && len(x.outliers) == 0:
		return []method{descend}
	case price == 0 && mild:
		return []method{warily(never)}
	case price == 0:
		return []method{relax, descend}
	case !x.tailed:
		return []method{relax, descendInterior, descend}
	case mild && (!p.kinked() || price > cheap):
		return []method{warily(2 * price), descendInterior}
	case dualPatience(x, p) > 0:
		return []method{descendDual, descendInterior, relax}
	}
	return []method{descendInterior, relax}
}

// warily is descendAndConfirm for at most so many iterations, and doubts a plateau.
func warily(iterations int) method {
	return func(ctx context.Context, x *design, p *problem, start *solution) (solution, error) {
		brief := *p
		brief.maxIterations, brief.wary = min(p.maxIterations, iterations), true
		return descendAndConfirm(ctx, x, &brief, start)
	}
}

// solveWithOutliers returns the first solution that no earlier point refutes, or else the best point.
func solveWithOutliers(ctx context.Context, x *design, p *problem, start *solution) (best solution, err error) {
	for i, m := range outlierMethods(ctx, x, p) {
		found, err := m(ctx, x, p, start)
		switch {
		case err != nil:
			return found, err
		case found.converged && (i == 0 || found.objective-p.allowance(found.objective, p.baseline()) <= best.objective):
			return found, nil
		case i == 0 || found.objective < best.objective:
			best = found
		}
	}
	return best, nil
}

package linear

import "context"

// A method solves a problem, or returns the point that it reached. The start may be nil.
type method func(ctx context.Context, x *design, p *problem, start *solution) (solution, error)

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

// warily is descend for at most so many iterations, and doubts a plateau.
func warily(iterations int) method {
	return func(ctx context.Context, x *design, p *problem, start *solution) (solution, error) {
		brief := *p
		brief.maxIterations, brief.wary = min(p.maxIterations, iterations), true
		return descend(ctx, x, &brief, start)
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

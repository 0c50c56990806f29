package linear

import (
	"cmp"
	"context"
	"slices"

	"github.com/marginal/marginal/internal/simd"
)

// firstSelection is the number of features that an L1 problem starts with.
const firstSelection = 100

// descendOnSelection solves an L1 problem on a few of its features, and adds those
// that would lower the objective, until none would do so by more than the tolerance
// allows (Johnson and Guestrin, 2015). Most features are never part of a solver's step.
func descendOnSelection(ctx context.Context, x *design, l *smoothLoss, found solution) (solution, error) {
	whole, k := newObjective(x, l), l.k
	gradient := make([]float32, (x.dim+1)*k)
	strict, baseline := l.problem, l.baseline()
	loose := *strict
	loose.tolerance = max(strict.tolerance, 0.02)
	var selected []int32
	for found.converged = false; ; {
		if _, err := whole.evaluate(ctx, found.variables(x), gradient); err != nil {
			return found, err
		}
		kept, wanted := rankFeatures(found.weights, gradient, k, selected)
		var worst float64
		if len(wanted) > 0 {
			worst = float64(wanted[0].pull - 1)
		}
		if selected != nil && (!found.converged || l.problem == strict && worst*found.objective <= l.allowance(found.objective, baseline)) {
			return found, nil
		}
		if l.problem = &loose; len(wanted) <= len(kept)/20 {
			l.problem = strict
		}
		for _, f := range wanted[:min(len(wanted), max(firstSelection, len(kept)))] {
			kept = append(kept, f.feature)
		}
		if selected = kept; len(selected) == 0 {
			selected = []int32{0}
		}
		slices.Sort(selected)

		weights := found.weights
		found.weights = make([]float32, 0, len(selected)*k)
		few := &design{matrix: x.only(selected), extreme: x.extreme}
		few.n, few.dim, few.size = few.shape()
		for _, j := range selected {
			found.weights = append(found.weights, weights[int(j)*k:][:k]...)
			few.mean, few.variance = append(few.mean, x.mean[j]), append(few.variance, x.variance[j])
		}
		var err error
		found.iterations++
		if found, err = minimise(ctx, few, l, found); err != nil {
			return found, err
		}
		for place, j := range selected {
			copy(weights[int(j)*k:][:k], found.weights[place*k:])
		}
		found.weights = weights
	}
}

// A candidate is a feature without weight, and the largest size of its gradient.
type candidate struct {
	feature int32
	pull    float32
}

// rankFeatures returns the features to keep, which have weight or were selected and nearly
// deserve it, and the others whose gradient outweighs the penalty, the strongest first.
func rankFeatures(weights, gradient []float32, k int, selected []int32) (kept []int32, wanted []candidate) {
	for j := range len(weights) / k {
		pull, weight := max(gradient[j], -gradient[j]), weights[j]
		if k > 1 {
			pull, weight = simd.MaxAbs(gradient[j*k:][:k]), simd.MaxAbs(weights[j*k:][:k])
		}
		wasSelected := len(selected) > 0 && selected[0] == int32(j)
		if wasSelected {
			selected = selected[1:]
		}
		if weight != 0 || wasSelected && pull > 0.7 {
			kept = append(kept, int32(j))
		} else if pull > 1 {
			wanted = append(wanted, candidate{int32(j), pull})
		}
	}
	slices.SortFunc(wanted, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.pull, a.pull), cmp.Compare(a.feature, b.feature))
	})
	return kept, wanted
}

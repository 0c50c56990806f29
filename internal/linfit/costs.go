package linfit

import (
	"context"

	"github.com/marginal/marginal/internal/linalg"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// The choices between methods rest on estimates of their times. A poor one costs time, but cannot change what is proven.
const (
	typicalSteps     = 25  // of the interior-point method
	typicalGradients = 300 // steps of conjugate gradients in one of those, with a diagonal preconditioner
)

func (x *denseMatrix) costs(k int) (pass, scatter float64) {
	d := float64(x.Dim)
	if pass = simd.DenseValueCost * d; k > 1 {
		pass = simd.DensePanelCost * d * float64((k+15)/16)
	}
	return pass, 15 + 0.4*d + simd.HessianProductCost*d*d/2
}

func (x *sparseMatrix) costs(k int) (pass, scatter float64) {
	n, _, size := x.shape()
	values := float64(size) / float64(n)
	return 10 + simd.SparseValueCost*values*float64((k+15)/16), 10 + 5*values + simd.SparsePairCost*values*values/2
}

// passCost estimates an evaluation of the objective and its gradient in float32.
func (x *Design) passCost(k int) float64 {
	pass, _ := x.costs(k)
	return float64(x.n) * (pass + 8 + 4*float64(k))
}

// parts returns into how many parts to cut a pass that takes so many nanoseconds,
// if each part has so many sums of its own.
func parts(nanoseconds float64, sums int) int {
	n := int(min(nanoseconds/float64(50_000+10*sums), 64))
	if n > 8 {
		return max(8, min(n, int(nanoseconds/2e6))) &^ 7
	}
	return max(1, n&^1)
}

// affords reports whether a method may take so many bytes, which it then has to reserve. It goes by
// the whole cap and not by this fit's share, so that the number of workers cannot change a model.
func affords(ctx context.Context, bytes float64) bool {
	return bytes <= float64(max(work.WholeMemory(ctx), 1<<20))
}

// A systemPlan is a way to solve the systems of the interior-point method.
type systemPlan struct {
	cost  float64 // of the whole method
	bytes float64
	build func(*newton) system
}

// planSystem returns the cheapest plan that fits in memory. Exact factors are worth more
// than their cost suggests, since conjugate gradients may need far more steps than is typical.
// It also reports whether the cap on memory ruled out a better plan.
func planSystem(ctx context.Context, x *Design, p *Problem) (_ systemPlan, capped bool) {
	n, d, k := float64(x.n), float64(x.dim+1), float64(p.K)
	featureGram, rowGram := simd.Product64Cost*n*d*d/2+n*d, simd.Product64Cost*n*n*d/2+n*d
	if _, sparse := x.matrix.(*sparseMatrix); sparse {
		size := float64(x.size)
		featureGram, rowGram = simd.SparsePairCost*size*size/n+d*d, 4*simd.SparsePairCost*size*size/d+n*n
	}
	factor := func(m float64) float64 { return simd.Product64Cost*m*m*m/6 + 12*m*m }
	features := func(factors, steps int) func(*newton) system {
		return func(s *newton) system {
			return &byFeature{newton: s, factors: make([]linalg.Symmetric, factors), steps: steps}
		}
	}
	pass, steps, products := 3*x.passCost(p.K)+10*d*k, float64(typicalSteps), 1
	switch {
	case p.ridge():
		steps = 1
	case p.L1:
		products, rowGram = p.K, rowGram*k
	default:
		rowGram /= steps
	}
	flows := len(p.weightedRows()) * max(p.K-1, 1)
	side := float64(flows + maxKept(flows) + p.K)

	const iterativePenalty = 5
	best, least := systemPlan{cost: typicalGradients * pass, build: features(0, 10*typicalGradients)}, iterativePenalty*typicalGradients*pass+1e8
	uncapped := least
	consider := func(weight float64, plan systemPlan) {
		uncapped = min(uncapped, weight*plan.cost)
		if weight*plan.cost < least && affords(ctx, plan.bytes) {
			best, least = plan, weight*plan.cost
		}
	}
	consider(1, systemPlan{featureGram*k*(k+1)/2 + factor(d*k), 8 * d * d * (k*k + min(k-1, 1)), features(1, 50)})
	consider(1, systemPlan{rowGram + factor(float64(flows)), 8 * (side*side + float64(products)*n*n), func(s *newton) system {
		return &byRow{newton: s, products: make([]linalg.Symmetric, products)}
	}})
	if p.K > 1 && least > 1e8 {
		consider(iterativePenalty, systemPlan{k*(featureGram+factor(d)) + typicalGradients/5*(pass+k*d*d), 8 * k * d * d, features(p.K, 2*typicalGradients)})
	}
	best.cost = steps * (best.cost + 5*pass + simd.LossPieceCost*n*float64(p.pieces()))
	return best, uncapped < least
}

package linear

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/simd"
)

// A relaxation solves a classification whose rows have outliers.
//
// While an outlier is near the margin, its feature's weight must be tiny, and the variance tells
// the solvers so. Once it is clear, the variance overstates the curvature by far, and steps that gain
// little do not show that the minimum is near. So such rows start left out, which cannot raise the
// minimum: if the solution gives them no loss, it solves the whole problem. Those with a loss are let
// in, the least far out first, and are then near the margin of the next solution.
type relaxation struct {
	*problem
	x      *design
	out    []bool        // the rows left out
	counts []int         // of each row's outliers
	groups map[int][]int // by feature, a number that tied classes share
	freed  map[weight]bool
}

// A weight is that of a feature in a column of scores.
type weight struct{ feature, column int }

// together is the ratio up to which two outliers are of one size.
const together = 30

// relax is the [method] of a relaxation.
func relax(ctx context.Context, x *design, p *problem, start *solution) (solution, error) {
	r := relaxation{p, x, make([]bool, x.n), make([]int, x.n), map[int][]int{}, map[weight]bool{}}
	for _, o := range x.outliers {
		r.out[o.row], r.counts[o.row] = true, r.counts[o.row]+1
	}
	return r.run(ctx, start)
}

// run returns the solution, or else the best point that it met.
func (r *relaxation) run(ctx context.Context, start *solution) (best solution, err error) {
	x, p := r.x, r.problem
	best.objective = math.Inf(1)
	for iterations := 0; iterations < p.maxIterations; start = nil {
		found, expected, err := r.solve(ctx, start, p.maxIterations-iterations)
		if err != nil {
			return found, err
		}
		iterations += max(found.iterations, 1)
		found.iterations, best.iterations = iterations, iterations
		actual, allowed, excess := assess(ctx, x, p, found), p.allowance(found.objective, p.baseline())/4, 0.0
		for i, count := range r.counts {
			if count > 0 {
				excess += actual.losses[i] - expected.losses[i]
			}
		}
		if found.objective += excess; !(found.objective >= best.objective) {
			best = found
		}
		admitted := r.admit(actual.losses, allowed/float64(len(x.outliers)))
		if r.entangled() {
			break
		}
		if r.tie(actual.scores) || admitted {
			continue
		}
		loose := r.loose(ctx, found, expected.slopes, allowed)
		if len(loose) == 0 {
			found.converged = found.converged && excess <= allowed
			return found, ctx.Err()
		}
		r.release(loose)
	}
	best.converged = false
	return best, ctx.Err()
}

// solve solves the problem without the rows that are left out, to a part of the tolerance.
// It also returns how the rows fared in that problem.
func (r *relaxation) solve(ctx context.Context, start *solution, maxIterations int) (solution, assessment, error) {
	p := *r.problem
	p.cost, p.tolerance, p.maxIterations = slices.Clone(p.cost), p.tolerance/2, maxIterations
	tied := r.repeat(&p)
	copied, err := r.x.repeating(ctx, tied)
	if err != nil {
		return solution{}, assessment{}, err
	}
	x := &design{matrix: copied}
	x.n, x.dim, x.size = x.shape()
	for i, out := range r.out {
		if _, values := x.row(i); out {
			clear(values)
			p.cost[i] = 0
		}
	}
	for _, o := range r.x.outliers {
		if place, ok := slices.BinarySearch(tied, o.feature); ok {
			if value := x.at(o.row, r.x.dim+place); value != nil {
				*value = 0
			}
		}
	}
	p.settled = slices.Max(p.cost) == 0
	if err := x.measure(ctx); err != nil {
		return solution{}, assessment{}, err
	}
	if err := x.centre(ctx, nil); err != nil {
		return solution{}, assessment{}, err
	}
	if start != nil {
		start = &solution{weights: slices.Clone(start.weights), intercepts: start.intercepts}
		start.move(x.shift, 1)
	}
	found, err := solve(ctx, x, &p, start)
	if err != nil {
		return found, assessment{}, err
	}
	rows := assess(ctx, x, &p, found)
	found.move(x.shift, -1)
	r.merge(&found, tied)
	return found, rows, ctx.Err()
}

// move adds sign times the score of a row, which may be nil, to the intercepts.
func (s *solution) move(row []float32, sign float64) {
	s.intercepts = slices.Clone(s.intercepts)
	for c := range s.intercepts {
		s.intercepts[c] += sign * project(row, s.weights, c, len(s.intercepts))
	}
}

// An assessment is how each row fares under a solution.
type assessment struct {
	losses []float64
	scores []float32 // among rivals, less that of the row's class
	slopes []float32 // of the loss, by each score
}

// assess stops early if ctx ends.
func assess(ctx context.Context, x *design, p *problem, found solution) assessment {
	k := p.k
	l := &smoothLoss{problem: p, curvature: make([]float32, x.n*k)}
	if p.kinked() { // At a corner the slope is the solver's multiplier.
		l.band, l.anchor, l.multiplier = 100, make([]float32, x.n*k), make([]float32, x.n*k)
		copy(l.anchor, found.multipliers)
	}
	w := make([]float32, len(found.weights))
	simd.Transpose(w, x.dim, found.weights, k, x.dim, k)
	a := assessment{make([]float64, x.n), make([]float32, x.n*k), make([]float32, x.n*k)}
	for i := 0; i < x.n && ctx.Err() == nil; i++ {
		score := func(c int) float64 { return x.dot64(i, w[c*x.dim:][:x.dim]) + found.intercepts[c] }
		var own float64
		if k > 1 {
			own = score(int(p.class[i]))
		}
		for c := range k {
			a.scores[i*k+c] = float32(min(max(score(c)-own, -1e30), 1e30))
		}
		copy(a.slopes[i*k:], a.scores[i*k:][:k])
		sum := l.derive(a.slopes[i*k:][:k], i)
		a.losses[i] = sum.smooth + sum.slack
	}
	return a
}

// admit lets in the nearest of the rows whose loss is over a limit, and reports whether there are any.
func (r *relaxation) admit(losses []float64, limit float64) bool {
	sizes, nearest := map[int]float64{}, math.Inf(1)
	for _, o := range r.x.outliers {
		if r.out[o.row] && losses[o.row] > limit {
			sizes[o.row] = max(sizes[o.row], math.Abs(o.size))
		}
	}
	for _, size := range sizes {
		nearest = min(nearest, size)
	}
	for i, size := range sizes {
		r.out[i] = size > together*nearest
	}
	return len(sizes) > 0
}

// A wall says which ways a weight cannot move without a loss to an outlier.
type wall struct{ below, above bool }

// entangled reports whether the rows that were let in leave ways that walls cannot describe. In a
// row with several outliers one weight can make up for another, and rivals can be tied at only one size.
func (r *relaxation) entangled() bool {
	most := r.largest()
	return slices.ContainsFunc(r.x.outliers, func(o outlier) bool {
		return !r.out[o.row] && (r.counts[o.row] > 1 || r.k > 1 && together*together*math.Abs(o.size) < most[o.feature])
	})
}

// largest returns the size of each feature's largest outlier that was let in.
func (r *relaxation) largest() map[int]float64 {
	most := map[int]float64{}
	for _, o := range r.x.outliers {
		if !r.out[o.row] {
			most[o.feature] = max(most[o.feature], math.Abs(o.size))
		}
	}
	return most
}

// walls returns those that each feature's largest outliers make, and those outliers by row and feature.
func (r *relaxation) walls() (walls map[weight]wall, makers map[[2]int]bool) {
	walls, makers = map[weight]wall{}, map[[2]int]bool{}
	most := r.largest()
	for _, o := range r.x.outliers {
		if r.out[o.row] || together*math.Abs(o.size) < most[o.feature] {
			continue
		}
		makers[[2]int{o.row, o.feature}] = true
		for c := range r.k {
			own := r.k == 1 && r.target[o.row] > 0 || r.k > 1 && int(r.class[o.row]) == c
			w, below := walls[weight{o.feature, c}], own == (o.size > 0)
			walls[weight{o.feature, c}] = wall{w.below || below, w.above || !below}
		}
	}
	return walls, makers
}

// loose returns the weights that outliers keep from moving in the solvers, although the
// rest of the objective pulls them away from their walls.
func (r *relaxation) loose(ctx context.Context, found solution, slopes []float32, allowed float64) map[weight]bool {
	walls, makers := r.walls()
	loose := map[weight]bool{}
	for at, wall := range walls {
		// A weight that was released and came back to its wall belongs there.
		if wall.below && wall.above || r.untied(at) || r.freed[at] || ctx.Err() != nil {
			continue
		}
		var g float64
		for i := range r.x.n {
			if value := r.x.at(i, at.feature); value != nil && (r.counts[i] == 0 || !makers[[2]int{i, at.feature}]) {
				g += float64(slopes[i*r.k+at.column]) * float64(*value)
			}
		}
		gain := (math.Abs(g) - 1) * found.objective // The objective bounds the L1 norm.
		if r.penalty == L2 {
			g += float64(found.weights[at.feature*r.k+at.column])
			gain = g * g / 2
		}
		if gain > allowed && (g > 0 && !wall.below || g < 0 && !wall.above) {
			loose[at] = true
		}
	}
	return loose
}

// release lets loose weights move.
func (r *relaxation) release(loose map[weight]bool) {
	maps.Copy(r.freed, loose)
	for _, o := range r.x.outliers {
		r.out[o.row] = r.out[o.row] || r.k == 1 && loose[weight{o.feature, 0}]
	}
	for at := range loose {
		if group := r.groups[at.feature]; group != nil {
			group[at.column] = r.k + at.column
		}
	}
}

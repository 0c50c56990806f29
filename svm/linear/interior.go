package linear

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/work"
)

// An interior solves a problem by the primal-dual interior-point method (Mehrotra, 1992), in
// float64. Its steps barely depend on the scales of rows and features, and only the duality gap stops it.
//
// Each row's loss, and each weight's L1 penalty, is a term: the maximum of share·piece over shares
// that sum to 1, where the pieces are linear in the weights. The logistic loss adds the entropy
// of the shares. The squared hinge takes off share²/4, and lets the rival's share be of any size.
// A slack is how far a piece is below its term's best, and the steps lower all share·slack together.
type interior struct {
	*pieces
	point          []float64
	level          []float64 // of each piece at the point
	share, slack   []float64
	give           []float64 // how fast a share follows its piece
	excess         []float64 // of a piece over the marginal price of its share
	dPoint, dLevel []float64
	dShare, dSlack []float64
	aim            []float64 // for share·slack
	total          float64   // the cost of all pieces
	lowest         float64   // what the objective is known not to fall below
}

// interiorPrice estimates what an interior costs, in passes of the other solvers. It returns 0 if the
// problem is too large.
func interiorPrice(ctx context.Context, x *design, p *problem) int {
	const steps = 30
	n, k := float64(x.n)*float64(p.sides()), float64(p.k)
	size := k * float64(x.dim+1)
	if size > maxHessian || !affords(ctx, interiorBytes(x, p)) {
		return 0
	}
	pass, scatter := x.costs(p.k)
	step := n*(50*max(k, 2)+3*k*float64(x.size)/float64(x.n)+1.5*k*(k+1)*scatter) + size*size*size/25
	return int(min(steps*step/(float64(x.n)*(pass+8+4*k)), never/2))
}

// interiorBytes returns the memory that an interior takes.
func interiorBytes(x *design, p *problem) float64 {
	size := float64(p.k) * float64(x.dim+1)
	return 64*size*size + float64(x.n)*float64(p.sides()*(56+80*max(p.k, 2)))
}

func newInterior(e *pieces) *interior {
	s := &interior{pieces: e, point: make([]float64, e.size)}
	for _, v := range []*[]float64{&s.level, &s.share, &s.slack, &s.give, &s.excess, &s.dLevel, &s.dShare, &s.dSlack, &s.aim} {
		*v = make([]float64, e.count)
	}
	return s
}

// restart goes to the first point. It stops early if ctx ends.
func (s *interior) restart(ctx context.Context) {
	const deep = 1e4 // A start that is too near the boundary costs many steps, and one too far a few.
	clear(s.point)
	s.total = 0
	for i, t := range s.terms {
		if i%256 == 0 && ctx.Err() != nil {
			return
		}
		s.total += t.cost * float64(t.hi-t.lo)
		for a := t.lo; a < t.hi; a++ {
			s.share[a], s.slack[a], s.level[a] = 1/float64(t.hi-t.lo), deep*s.unit, t.margin*float64(indicator(a != t.own))
		}
		if t.form == squared { // Its shares are in the unit of the scores.
			floats.Scale(s.unit, s.share[t.lo:t.hi])
			s.slack[t.own], s.total = 0, s.total-t.cost
		}
	}
}

// descendInterior returns the best point that it met, if it could prove none to be within the tolerance.
//
// Rounding to float32 can push a row that is far out across the margin. It then starts again with
// that row's margin widened, which costs little since the row's share is tiny.
func descendInterior(ctx context.Context, x *design, p *problem, _ *solution) (solution, error) {
	release, err := work.Reserve(ctx, interiorBytes(x, p))
	if err != nil {
		return solution{}, err
	}
	defer release()
	e, err := newPieces(ctx, x, p)
	if err != nil {
		return solution{}, err
	}
	s := newInterior(e)
	s.restart(ctx)
	found, err := s.run(ctx, solution{objective: math.Inf(1)}, p.noise(1e-6, 0))
	if err != nil || found.converged || found.iterations >= p.maxIterations {
		return found, err
	}
	s.restart(ctx)
	s.addRounding(ctx, s.level, found.weights)
	return s.run(ctx, found, p.noise(1e-6, math.SmallestNonzeroFloat64))
}

// run returns a better solution than the given one, if it can. It forgives each row an error of noise.
func (s *interior) run(ctx context.Context, best solution, noise float64) (solution, error) {
	const maxSteps = 2000 // Most problems take under 100, and many rows that are nearly separable a few hundred.
	baseline, end := s.baseline(), min(best.iterations+maxSteps, s.maxIterations)
	forgiven := s.meanCost() * float64(s.x.n) * s.price(noise)
	for steps := best.iterations + 1; ; steps++ {
		spread, err := s.step(ctx)
		if err != nil {
			return solution{}, err
		}
		last := steps >= end || !(spread > 0) || math.IsInf(spread, 1)
		if spread > s.tolerance*baseline && !last {
			continue
		}
		allowed := s.allowance(min(s.value(ctx, s.point, s.level), baseline), baseline)
		if s.penalty == L1 { // Weights come near to zero only late.
			allowed /= 100
		}
		if spread > allowed && !last {
			continue
		}
		if found := s.rounded(ctx, s.point, allowed); best.weights == nil || found.objective < best.objective {
			best = found
		}
		if bound := s.bound(ctx, s.share, s.point); bound > s.lowest {
			s.lowest = bound
		}
		best.iterations, best.converged = steps, best.objective-forgiven-s.lowest <= s.allowance(best.objective, baseline)
		if best.converged || last || spread < 1e-12*allowed {
			return best, ctx.Err()
		}
	}
}

// step takes a predictor's and a corrector's step. It returns Σ cost·share·slack, which the gap tends to.
func (s *interior) step(ctx context.Context) (spread float64, err error) {
	now := s.sum(ctx, s.linearise)
	if err := s.factorise(ctx, s.give); err != nil {
		return 0, err
	}
	hoped := s.spread(ctx, min(s.direct(ctx), 1))
	mean := now / s.total * math.Pow(min(hoped/now, 1), 3)
	for a := range s.aim {
		s.aim[a] = mean - s.dShare[a]*s.dSlack[a]
	}
	length := min(0.99*s.direct(ctx), 1)
	if spread = s.spread(ctx, length); spread > 0 && !math.IsInf(spread, 1) {
		floats.AddScaled(s.point, length, s.dPoint)
		floats.AddScaled(s.level, length, s.dLevel)
		floats.AddScaled(s.share, length, s.dShare)
		floats.AddScaled(s.slack, length, s.dSlack)
	}
	return spread, ctx.Err()
}

// linearise readies some terms for a predictor's step, and returns their Σ cost·share·slack.
func (s *interior) linearise(terms []term) (spread float64) {
	for _, t := range terms {
		for a := t.lo; a < t.hi; a++ {
			share, slack := s.share[a], s.slack[a]
			spread, s.aim[a] = spread+t.cost*share*slack, 0
			switch {
			case t.form == logistic:
				s.give[a], s.excess[a] = share/(slack+1), s.level[a]-math.Log(share)
			case t.form != squared:
				s.give[a], s.excess[a] = share/slack, s.level[a]
			case a == t.own: // It has no bound, and makes up for any share of its rival.
				s.give[a] = 1e100
			default:
				s.give[a], s.excess[a] = share/(slack+share/2), s.level[a]-share/2
			}
		}
	}
	return spread
}

// spread returns Σ cost·share·slack after a step of some length.
func (s *interior) spread(ctx context.Context, length float64) float64 {
	return s.sum(ctx, func(terms []term) (sum float64) {
		for _, t := range terms {
			for a := t.lo; a < t.hi; a++ {
				sum += t.cost * (s.share[a] + length*s.dShare[a]) * (s.slack[a] + length*s.dSlack[a])
			}
		}
		return sum
	})
}

// direct finds Newton's step towards the aim, and returns the length at which a share or a slack would be 0.
func (s *interior) direct(ctx context.Context) float64 {
	s.each(ctx, func(_ int, terms []term) {
		for _, t := range terms {
			clear(s.dLevel[t.lo:t.hi])
			s.follow(t)
			for a := t.lo; a < t.hi; a++ {
				s.dShare[a] += s.share[a]
			}
		}
	})
	s.dPoint = s.gradient(ctx, s.dShare, s.point)
	floats.Scale(-1, s.dPoint)
	s.solve(s.dPoint)
	s.levels(ctx, s.dLevel, s.dPoint, 0)
	rates := make([]float64, len(s.parts))
	s.each(ctx, func(part int, terms []term) {
		var fastest float64
		for _, t := range terms {
			s.follow(t)
			for a := t.lo; a < t.hi; a++ {
				if slack := s.slack[a]; slack > 0 {
					s.dSlack[a] = (s.aim[a]-slack*s.dShare[a])/s.share[a] - slack
					fastest = max(fastest, max(-s.dShare[a]/s.share[a], -s.dSlack[a]/slack))
				}
			}
		}
		rates[part] = fastest
	})
	return 1 / slices.Max(rates)
}

// follow sets the steps of a term's shares, given those of its pieces.
func (s *interior) follow(t term) {
	give, step := s.give[t.lo:t.hi], s.dShare[t.lo:t.hi]
	for c := range step {
		step[c] = s.excess[t.lo+c] + s.dLevel[t.lo+c] + s.aim[t.lo+c]/s.share[t.lo+c]
	}
	if t.form == squared {
		rival := t.hi - 1 - t.own
		step[rival], step[1-rival] = give[rival]*step[rival], 0
		return
	}
	if len(step) == 2 {
		step[0] = (step[0] - step[1]) * give[0] * give[1] / (give[0] + give[1])
		step[1] = -step[0]
		return
	}
	// Measuring from the piece that gives most keeps the digits of the others.
	origin := step[floats.MaxIdx(give)]
	var mean, total float64
	for c, g := range give {
		step[c] -= origin
		mean, total = mean+g*step[c], total+g
	}
	mean /= total
	for c, g := range give {
		step[c] = g * (step[c] - mean)
	}
}

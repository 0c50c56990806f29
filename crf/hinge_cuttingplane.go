package crf

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/internal/simd"
)

const (
	maxPlanes = 64
	// cutFraction is how far from the best weights towards the model's minimum the next
	// plane is cut. Cutting near the best damps the swings (Franc and Sonnenburg, 2008).
	cutFraction = 0.1
)

// cuttingPlane is the one-slack method (Joachims, Finley and Yu, 2009). The summed loss is convex, so each
// subgradient gives a plane offset + ⟨slope, w⟩ below it, and the greatest of the planes so far is a model
// of it. An iteration minimises the model plus the penalty, which bounds the objective from below, and adds
// the plane near that minimum. The model is solved in its dual: masses that add up to C maximise
//
//	Σ mass·offset − ‖Σ mass·slope‖²/2.
type cuttingPlane struct {
	*risk
	c      float64
	w      []float32 // the best so far
	best   bounds
	planes []*plane

	loopy bool // decoding may be inexact

	trial, product, bestProduct []float32
}

type plane struct {
	slope        []float32
	offset, mass float64
	dots         []float64 // with each plane's slope
	gradient     float64   // the dual's derivative by the mass
}

func newCuttingPlane(r *risk, c float64, w []float32) *cuttingPlane {
	r.setInference(r.earlyInference())
	floor := &plane{slope: make([]float32, len(w)), mass: c, dots: []float64{0}} // the loss is not negative
	return &cuttingPlane{
		risk: r, c: c, w: w, best: unmeasured, trial: slices.Clone(w), planes: []*plane{floor},
		loopy: slices.ContainsFunc(r.x.shapes, infer.Graph.Loopy),
	}
}

// iterate cuts a plane. Early inference gives valid planes but may understate the loss,
// so it gives way to the model's before training can end.
func (s *cuttingPlane) iterate(ctx context.Context, tolerance float64, last bool) (bounds, error) {
	b, err := s.cut(ctx, tolerance)
	if err != nil || s.inference == s.model.inference || !last && b.primal-b.dual > tolerance*b.primal {
		return b, err
	}
	s.setInference(s.model.inference)
	s.best.primal = math.Inf(1)
	copy(s.trial, s.w)
	return s.cut(ctx, tolerance)
}

func (s *cuttingPlane) cut(ctx context.Context, tolerance float64) (b bounds, err error) {
	p := &plane{slope: make([]float32, len(s.w))}
	var loss lossValue
	loss, s.product, err = s.evaluateAll(ctx, s.trial, p.slope, s.product)
	if err != nil {
		return b, err
	}
	if math.IsInf(loss.value, 1) {
		return b, errScoreOverflow
	}
	p.offset = loss.value - simd.Dot64(p.slope, s.product)
	penalty := simd.Dot64(s.trial, s.product) / 2
	trial := bounds{penalty + s.c*loss.value, s.c * loss.slack, s.best.dual}
	if s.loopy {
		trial = s.corrected(trial, s.trial, s.product, s.planes...)
		if s.bestProduct != nil {
			s.best = s.corrected(s.best, s.w, s.bestProduct, p)
		}
	}
	if trial.primal < s.best.primal {
		s.best = trial
		if copy(s.w, s.trial); s.loopy {
			s.bestProduct = append(s.bestProduct[:0], s.product...)
		}
	}
	if err := s.add(ctx, p); err != nil {
		return b, err
	}
	s.best.dual = s.solveDual(max(s.best.primal-s.best.dual, tolerance*s.best.primal) / 100)
	clear(s.trial)
	simd.Axpy(1-cutFraction, s.w, s.trial)
	for _, p := range s.planes {
		simd.Axpy(float32(-cutFraction*p.mass), p.slope, s.trial)
	}
	return s.best, nil
}

// corrected raises the objective at w, whose product with K is given, to what the planes
// prove. Weights whose loss decoding has understated would otherwise stay the best for ever.
func (s *cuttingPlane) corrected(b bounds, w, product []float32, planes ...*plane) bounds {
	penalty := simd.Dot64(w, product) / 2
	for _, p := range planes {
		if rise := penalty + s.c*(p.offset+simd.Dot64(p.slope, product)) - b.primal; rise > 0 {
			b.primal, b.slack = b.primal+rise, max(b.slack-rise, 0)
		}
	}
	return b
}

func (s *cuttingPlane) add(ctx context.Context, p *plane) error {
	if len(s.planes) == maxPlanes {
		s.merge()
	}
	product, err := s.gram(ctx, nil, p.slope)
	if err != nil {
		return err
	}
	for _, q := range s.planes {
		dot := simd.Dot64(q.slope, product)
		p.dots, q.dots = append(p.dots, dot), append(q.dots, dot)
	}
	p.dots, s.planes = append(p.dots, simd.Dot64(p.slope, product)), append(s.planes, p)
	return nil
}

// merge drops the oldest plane without mass, or else joins the two oldest into their
// weighted mean. Neither changes the dual.
func (s *cuttingPlane) merge() {
	drop := slices.IndexFunc(s.planes, func(p *plane) bool { return p.mass == 0 })
	if drop < 0 {
		drop = 0
		a, b := s.planes[0], s.planes[1]
		share := a.mass / (a.mass + b.mass)
		mix := func(u, v float64) float64 { return share*u + (1-share)*v }
		for i, v := range a.slope {
			b.slope[i] = float32(mix(float64(v), float64(b.slope[i])))
		}
		own := mix(mix(a.dots[0], a.dots[1]), mix(b.dots[0], b.dots[1]))
		for k, q := range s.planes {
			b.dots[k] = mix(a.dots[k], b.dots[k])
			q.dots[1] = b.dots[k]
		}
		b.dots[1], b.offset, b.mass = own, mix(a.offset, b.offset), a.mass+b.mass
	}
	s.planes = slices.Delete(s.planes, drop, drop+1)
	for _, p := range s.planes {
		p.dots = slices.Delete(p.dots, drop, drop+1)
	}
}

// solveDual moves mass between pairs of planes until the dual, which it returns, is
// within accuracy of its greatest value.
func (s *cuttingPlane) solveDual(accuracy float64) (dual float64) {
	for _, p := range s.planes {
		p.gradient = p.offset
		for k, q := range s.planes {
			p.gradient -= q.mass * p.dots[k]
		}
	}
	for range 100 * maxPlanes {
		i, j, gap := s.pair()
		if gap <= accuracy {
			break
		}
		to, from := s.planes[i], s.planes[j]
		mass := min(from.mass, (to.gradient-from.gradient)/s.curvature(i, j))
		to.mass, from.mass = to.mass+mass, from.mass-mass
		for k, p := range s.planes {
			p.gradient -= mass * (to.dots[k] - from.dots[k])
		}
	}
	for _, p := range s.planes {
		dual += p.mass * (p.offset + p.gradient) / 2
	}
	return dual
}

// pair returns the plane of the highest gradient, the one whose mass gains most by moving
// there, and the gap of the model.
func (s *cuttingPlane) pair() (to, from int, gap float64) {
	for k, p := range s.planes {
		if p.gradient > s.planes[to].gradient {
			to = k
		}
	}
	var most float64
	for k, p := range s.planes {
		rise, curvature := s.planes[to].gradient-p.gradient, s.curvature(to, k)
		mass := min(p.mass, rise/curvature)
		if gain := mass * (rise - mass*curvature/2); gain > most {
			from, most = k, gain
		}
		gap += p.mass * rise
	}
	return to, from, gap
}

func (s *cuttingPlane) curvature(i, j int) float64 {
	return max(s.planes[i].dots[i]+s.planes[j].dots[j]-2*s.planes[i].dots[j], 1e-30)
}

package calib

import (
	"context"
	"fmt"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/work"
)

const (
	// leastRise is the least gain in log-odds from the middle of the fitted scores
	// to the highest. It is too small to mislead, and enough to keep the ranking.
	leastRise      = 0.01
	maxNewtonSteps = 200
)

// A Sigmoid is Platt's [Curve]. A fitted one has A < 0.
type Sigmoid struct{ A, B float64 }

// never is the curve of a class that has no training row.
var never = Sigmoid{A: -1, B: math.Inf(1)}

// Prob maps a decision value f to Platt's (1999) estimate
//
//	P(y = +1 | f) = 1 / (1 + exp(A·f + B)).
//
// If exp overflows, the quotient is 0, which is the correct limit.
func (s Sigmoid) Prob(f float64) float64 { return logistic(s.LogOdds(f)) }

// LogOdds returns −(A·f + B). An infinite B outweighs any f.
func (s Sigmoid) LogOdds(f float64) float64 {
	if math.IsInf(s.B, 0) {
		return -s.B
	}
	return -(s.A*f + s.B)
}

// FitSigmoid returns the sigmoid of greatest likelihood for Platt's targets, which
// are (N₊ + 1)/(N₊ + 2) for a positive and 1/(N₋ + 2) for a negative. The scores
// should be of rows that their model was not trained on. Weights may be nil.
// Unjudged rows and infinite scores take no part; a positive and a negative must remain.
//
// The method is that of Lin, Lin and Weng (2007), with two changes. Scores are
// first mapped to [-1, 1], so that their unit and origin do not matter. And where
// the best A is not negative, which would reverse the ranking, the sigmoid is the
// best of those that barely rise.
func FitSigmoid(ctx context.Context, scores []float64, truth []marginal.Mark, weights []float64) (Sigmoid, error) {
	s, err := newSample(ctx, scores, truth, weights)
	if err != nil {
		return Sigmoid{}, err
	}
	return s.sigmoid(ctx)
}

func (s *sample) sigmoid(ctx context.Context) (Sigmoid, error) {
	ofPositive, ofNegative := s.smoothing()
	l := s.likelihood(ofNegative, 1-ofPositive)
	start := line{offset: math.Log(s.positive+1) - math.Log(s.negative+1)}
	best, err := l.maximise(ctx, start, true)
	if err == nil && best.slope < leastRise {
		start.slope = leastRise
		best, err = l.maximise(ctx, start, false)
	}
	return l.sigmoid(best), err
}

// sigmoidOfMean returns the sigmoid with the given A whose mean over the scores is share.
func (s *sample) sigmoidOfMean(ctx context.Context, a, share float64) (Sigmoid, error) {
	l := s.likelihood(share, share)
	best, err := l.maximise(ctx, line{slope: -a * l.radius, offset: logit(share)}, false)
	return l.sigmoid(best), err
}

// A line gives the log-odds slope·x + offset at a mapped score x.
type line struct{ slope, offset float64 }

// A likelihood holds points whose scores are mapped to [-1, 1] and whose weights sum to 1.
type likelihood struct {
	points         []point
	middle, radius float64
	// The line may have a Gaussian prior, with this mean and these inverse variances.
	mean, precision line
}

func (s *sample) likelihood(negativeTarget, positiveTarget float64) likelihood {
	l := likelihood{points: make([]point, len(s.points))}
	l.middle, l.radius = s.extent()
	targets := [2]float64{negativeTarget, positiveTarget}
	for i, p := range s.points {
		l.points[i] = point{(p.score - l.middle) / l.radius, targets[int(p.target)], p.weight / (s.positive + s.negative)}
	}
	return l
}

func (l likelihood) sigmoid(at line) Sigmoid {
	a := -at.slope / l.radius
	return Sigmoid{A: a, B: -at.offset - a*l.middle}
}

// An expansion is the cross-entropy at a line, its gradient g and its Hessian h,
// in the slope (1) and the offset (2).
type expansion struct{ loss, g1, g2, h11, h12, h22 float64 }

func (l likelihood) expand(ctx context.Context, at line) (expansion, error) {
	const ridge = 1e-14 // keeps the Hessian definite
	const grain = 4096
	parts := make([]expansion, (len(l.points)+grain-1)/grain)
	err := work.Ranges(ctx, len(l.points), grain, func(lo, hi int) error {
		parts[lo/grain] = expandOver(l.points[lo:hi], at)
		return nil
	})
	d1, d2 := at.slope-l.mean.slope, at.offset-l.mean.offset
	e := expansion{g1: l.precision.slope * d1, g2: l.precision.offset * d2, h11: l.precision.slope + ridge, h22: l.precision.offset + ridge}
	e.loss = (e.g1*d1 + e.g2*d2) / 2
	for _, p := range parts {
		e = expansion{e.loss + p.loss, e.g1 + p.g1, e.g2 + p.g2, e.h11 + p.h11, e.h12 + p.h12, e.h22 + p.h22}
	}
	return e, err
}

// expandOver takes only exp(−|z|), which neither overflows nor cancels.
func expandOver(points []point, at line) (e expansion) {
	for _, p := range points {
		x := p.score
		z := at.slope*x + at.offset
		small := math.Exp(-math.Abs(z))
		likelier := 1 / (1 + small)
		prob := likelier
		if z < 0 {
			prob *= small
		}
		g, h := p.weight*(prob-p.target), p.weight*small*likelier*likelier
		e.loss += p.weight * (max(z, 0) - p.target*z + math.Log1p(small))
		e.g1, e.g2 = e.g1+g*x, e.g2+g
		e.h11, e.h12, e.h22 = e.h11+h*x*x, e.h12+h*x, e.h22+h
	}
	return e
}

// newtonStep solves h·step = −g, for the offset alone if the slope is not free.
func (e expansion) newtonStep(freeSlope bool) (step line) {
	if pivot := e.h11 - e.h12*e.h12/e.h22; freeSlope && pivot > 0 {
		step.slope = -(e.g1 - e.g2*e.h12/e.h22) / pivot
	}
	step.offset = -(e.g2 + e.h12*step.slope) / e.h22
	return step
}

// maximise is Newton's method with backtracking. It ends when the gain that a step
// promises is lost in the rounding of the loss.
func (l likelihood) maximise(ctx context.Context, at line, freeSlope bool) (line, error) {
	here, err := l.expand(ctx, at)
	for range maxNewtonSteps {
		step := here.newtonStep(freeSlope)
		gain := -(here.g1*step.slope + here.g2*step.offset)
		for size := 1.0; ; size /= 2 {
			if err != nil || !(size*gain > 1e-14*max(here.loss, 0.01)) {
				return at, err
			}
			next := line{at.slope + size*step.slope, at.offset + size*step.offset}
			var there expansion
			if there, err = l.expand(ctx, next); err == nil && there.loss < here.loss-1e-4*size*gain {
				at, here = next, there
				break
			}
		}
	}
	return at, fmt.Errorf("calib: %w: the sigmoid still moves after %d steps", marginal.ErrNotConverged, maxNewtonSteps)
}

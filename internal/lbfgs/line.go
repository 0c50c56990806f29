package lbfgs

import (
	"context"
	"math"

	"github.com/marginal/marginal/internal/simd"
)

const (
	armijo    = 1e-4 // the least share of the promised decrease
	wolfe     = 0.9  // the most of the slope that may remain
	maxTrials = 40
)

// searchLine looks along d for a point that meets the weak Wolfe conditions,
// starting with the one on trial. Where rounding hides the decrease, the slope
// stands in for it (Hager and Zhang, 2005).
func (s *search) searchLine(ctx context.Context) (found bool, err error) {
	if !(s.slope < 0) {
		return false, nil
	}
	short, long, step := 0.0, math.Inf(1), 1.0
	shortSlope := s.slope
	for range maxTrials {
		if err := s.evaluate(ctx); err != nil {
			return false, err
		}
		sums, err := s.run(ctx, (*search).measure)
		if err != nil {
			return false, err
		}
		slope, promise := sums[0], step*s.slope
		if s.l1 != nil {
			promise = sums[1]
		}
		rise := s.trialValue - s.value
		lower := rise <= armijo*promise || rise <= s.noise*math.Abs(s.value) && slope <= -wolfe*s.slope
		switch {
		case !lower || !(promise < 0) || math.IsNaN(slope) || math.IsInf(slope, 0):
			long = step
		case slope >= wolfe*s.slope || !math.IsInf(long, 1) && (s.l1 != nil || long < 1.1*step):
			return true, nil
		default:
			short, shortSlope = step, slope
		}
		// Go to where the secant of the slope is zero, within safe limits.
		if math.IsInf(long, 1) {
			step *= within(s.slope/(s.slope-slope), 4, 100)
		} else {
			step = short + (long-short)*within(shortSlope/(shortSlope-slope), 0.1, 0.5)
		}
		if err := s.move(ctx, step); err != nil {
			return false, err
		}
	}
	return false, nil
}

// within returns the number from lo to hi that is nearest to v, and lo for NaN.
func within(v, lo, hi float64) float64 {
	if v > lo {
		return min(v, hi)
	}
	return lo
}

// measure sums the slope at the trial point, and with L1 the decrease that the gradient promised.
func (s *search) measure(lo, hi int, sums []float64, _ []float32) {
	if s.l1 == nil {
		sums[0] += simd.Dot64(s.trialG[lo:hi], s.d[lo:hi])
		return
	}
	var slope, promise float64
	x, d, g, steep, l1 := s.x[lo:hi], s.d[lo:hi], s.trialG[lo:hi], s.steep[lo:hi], s.l1[lo:hi]
	for i, t := range s.trial[lo:hi] {
		promise += float64(steep[i]) * float64(t-x[i])
		slope += float64(g[i]+withSign(l1[i], t)) * float64(keepIf(d[i], t != 0))
	}
	sums[0] += slope
	sums[1] += promise
}

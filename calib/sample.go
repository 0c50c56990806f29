package calib

import (
	"context"
	"fmt"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
)

// A Curve maps a score to a probability. One that was fitted here rises strictly. It keeps infinite
// scores as certainties: -Inf has probability 0, and +Inf has 1.
type Curve interface {
	// Prob returns the probability that a row which scores f is positive.
	Prob(f float64) float64
	// LogOdds returns ln(P / (1 − P)), which still rises where P rounds to 0 or 1.
	LogOdds(f float64) float64
}

// A point is a finite score, the probability that is wanted there, and a weight.
type point struct{ score, target, weight float64 }

// A sample is what a curve is fitted to.
type sample struct {
	points             []point // with targets of 0 or 1
	positive, negative float64 // the weight of each kind
}

// add passes over what says nothing about the curve.
func (s *sample) add(score float64, mark marginal.Mark, weight float64) {
	if mark == marginal.Unjudged || weight == 0 || !array.Finite(score) {
		return
	}
	s.points = append(s.points, point{score, float64(mark), weight})
	if mark == marginal.Positive {
		s.positive += weight
	} else {
		s.negative += weight
	}
}

func (s *sample) hasBoth() bool { return s.positive > 0 && s.negative > 0 }

// smoothing returns what Platt takes off the target 1 of a positive, 1/(N₊ + 2), and
// adds to the 0 of a negative, 1/(N₋ + 2), so that no finite sample gives certainty.
func (s *sample) smoothing() (ofPositive, ofNegative float64) {
	return 1 / (s.positive + 2), 1 / (s.negative + 2)
}

// extent returns the middle of the scores and half their range, or 1 if that is
// too small to divide by.
func (s *sample) extent() (middle, radius float64) {
	if len(s.points) == 0 {
		return 0, 1
	}
	lo, hi := math.Inf(1), math.Inf(-1)
	for _, p := range s.points {
		lo, hi = min(lo, p.score), max(hi, p.score)
	}
	if radius = hi/2 - lo/2; radius < 1e-290 {
		radius = 1
	}
	return lo/2 + hi/2, radius
}

// newSample checks the caller's slices.
func newSample(ctx context.Context, scores []float64, truth []marginal.Mark, weights []float64) (*sample, error) {
	if len(truth) != len(scores) || weights != nil && len(weights) != len(scores) {
		return nil, fmt.Errorf("calib: %w: %d scores, %d marks and %d weights", marginal.ErrShape, len(scores), len(truth), len(weights))
	}
	s := &sample{points: make([]point, 0, len(scores))}
	for i, score := range scores {
		weight := marginal.Dataset{Weights: weights}.Weight(i)
		switch {
		case i%(1<<16) == 0 && ctx.Err() != nil:
			return nil, ctx.Err()
		case math.IsNaN(score) || !array.Finite(s.positive+s.negative+weight):
			return nil, fmt.Errorf("calib: %w: row %d has score %g and weight %g", marginal.ErrNotFinite, i, score, weight)
		case weight < 0 || truth[i] < marginal.Unjudged || truth[i] > marginal.Positive:
			return nil, fmt.Errorf("calib: %w: row %d has mark %d and weight %g", marginal.ErrValue, i, truth[i], weight)
		}
		s.add(score, truth[i], weight)
	}
	if !s.hasBoth() {
		return nil, fmt.Errorf("calib: %w: a curve needs a positive and a negative row with finite scores", marginal.ErrEmpty)
	}
	return s, nil
}

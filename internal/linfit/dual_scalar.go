package linfit

import (
	"context"
	"math"
	"slices"
)

// scalarRows solves the rows of a squared or absolute loss. The dual is a parabola in a row's
// multiplier, less ε·|a|, so the best one has a closed form.
type scalarRows struct {
	*dual
	shrinkThreshold float64 // how far from moving a row at its limit must be to be shrunk away
}

// newScalarRows leaves out the rows that are well beyond the margin of the start. Unshrinking finds any that matter.
func newScalarRows(ctx context.Context, d *dual, start []float64) (*scalarRows, error) {
	s, w := &scalarRows{d, math.Inf(1)}, start[:d.x.dim]
	if d.Regression || !slices.ContainsFunc(w, func(v float64) bool { return v != 0 }) {
		return s, nil
	}
	d.b[0] = start[d.x.dim]
	for j, mean := range d.x.mean {
		d.b[0] += w[j] * float64(mean)
	}
	scores := make([]float64, d.x.n)
	err := d.x.multiply(ctx, scores, start)
	d.active = slices.DeleteFunc(d.active, func(i int32) bool { return d.Target[i]*scores[i] > 1.1 })
	return s, err
}

// best returns the multiplier for a row that scores z, with the others held.
func (s *scalarRows) best(i int, z float64) float64 {
	c, q := s.Cost[i], s.distance[i]+s.rho+math.SmallestNonzeroFloat32
	next := q*s.a[i] + s.Target[i]*(1+s.extraMargin) - z
	if s.Epsilon > 0 {
		next = softThreshold(next, s.Epsilon)
	}
	if s.Loss == Squared {
		q += 0.5 / c
	}
	lo, hi := s.limits(s.Target[i])
	return min(max(next/q, lo*c), hi*c)
}

// idle reports whether a row is well beyond the margin, and has no part in the weights.
func (s *scalarRows) idle(i int, z float64) bool {
	return s.a[i] == 0 && !s.Regression && s.Target[i]*z > 1.01
}

// gapTerms returns the parts of the gap and of the objective that are due to a row that scores z, and
// whether its multiplier is as large as it may be and unlikely to fall.
func (s *scalarRows) gapTerms(i int, z float64) (gap, value float64, shrinks bool) {
	a, c, excess := s.a[i], s.Cost[i], s.excess(s.Target[i], z)
	loss := c * s.lossOf(excess)
	shrinks = s.Loss == Absolute && math.Abs(a) == c && a*excess > s.shrinkThreshold*c
	return loss + a*z - s.conjugate(i, s.a[i:i+1]), loss + a*(z-s.b[0])/2, shrinks
}

func (s *scalarRows) sweep(ctx context.Context) (gap, value float64) {
	rows := s.active
	s.active = s.active[:0]
	var moved, movers float64
	for visit, row := range rows {
		if visit%1024 == 0 && ctx.Err() != nil {
			break
		}
		s.x.prefetch(rows[visit:])
		i := int(row)
		z := float64(s.x.dot(i, s.w)) + s.intercept(i, 0)
		if s.idle(i, z) {
			continue
		}
		rowGap, share, shrinks := s.gapTerms(i, z)
		if shrinks {
			s.shrunkValue += share
			continue
		}
		s.active, gap, value = append(s.active, row), gap+rowGap, value+share
		if next := s.best(i, z); next != s.a[i] {
			change := next - s.a[i]
			s.x.add(i, float32(change), s.w)
			s.moved(i, 0, change)
			s.a[i], moved, movers = next, moved+math.Abs(change)*s.distance[i], movers+1
		}
	}
	s.shrinkThreshold = 3*moved/max(movers, 1) + 0.01*s.Unit
	return gap, value
}

func (s *scalarRows) unshrink(scores []float64) (gap float64) {
	for i, z := range scores {
		if s.Cost[i] == 0 || s.idle(i, z) {
			continue
		}
		if rowGap, share, shrinks := s.gapTerms(i, z); shrinks {
			s.shrunkValue += share
		} else {
			s.active, gap = append(s.active, int32(i)), gap+rowGap
		}
	}
	return gap
}

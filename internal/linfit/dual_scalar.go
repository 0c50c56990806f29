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
	leeway float64 // how far from moving a row at its limit must be to rest
}

// newScalarRows leaves out the rows that are well beyond the margin of the start. A survey finds any that matter.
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
	next := q*s.a[i] + s.Target[i]*(1+s.reach) - z
	if s.Epsilon > 0 {
		next = shrink(next, s.Epsilon)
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

// judge returns the parts of the gap and of the objective that are due to a row that scores z, and
// whether its multiplier is as large as it may be and unlikely to fall.
func (s *scalarRows) judge(i int, z float64) (gap, value float64, rests bool) {
	a, c, excess := s.a[i], s.Cost[i], s.excess(s.Target[i], z)
	loss := c * s.price(excess)
	rests = s.Loss == Absolute && math.Abs(a) == c && a*excess > s.leeway*c
	return loss + a*z - s.conjugate(i, s.a[i:i+1]), loss + a*(z-s.b[0])/2, rests
}

func (s *scalarRows) sweep(ctx context.Context) (gap, value float64) {
	rows := s.active
	s.active = s.active[:0]
	var moved, movers float64
	for visit, row := range rows {
		if visit%1024 == 0 && ctx.Err() != nil {
			break
		}
		i := int(row)
		z := float64(s.x.dot(i, s.w)) + s.intercept(i, 0)
		if s.idle(i, z) {
			continue
		}
		short, share, rests := s.judge(i, z)
		if rests {
			s.rested += share
			continue
		}
		s.active, gap, value = append(s.active, row), gap+short, value+share
		if next := s.best(i, z); next != s.a[i] {
			change := next - s.a[i]
			s.x.add(i, float32(change), s.w)
			s.moved(i, 0, change)
			s.a[i], moved, movers = next, moved+math.Abs(change)*s.distance[i], movers+1
		}
	}
	s.leeway = 3*moved/max(movers, 1) + 0.01*s.Unit
	return gap, value
}

func (s *scalarRows) survey(scores []float64) (gap float64) {
	for i, z := range scores {
		if s.Cost[i] == 0 || s.idle(i, z) {
			continue
		}
		if short, share, rests := s.judge(i, z); rests {
			s.rested += share
		} else {
			s.active, gap = append(s.active, int32(i)), gap+short
		}
	}
	return gap
}

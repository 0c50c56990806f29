package linfit

import (
	"context"
	"math"

	"github.com/marginal/marginal/internal/simd"
)

// maxMarginRows solves the rows of Crammer and Singer's loss, each for all its classes at once, by
// a projection on a simplex (Keerthi and others, 2008).
type maxMarginRows struct {
	*dual
	z, next []float32
}

// gapTerms replaces the scores s.z of row i by each class's violation of the margin. It returns the row's
// parts of the gap and of the objective, and whether its multipliers are likely to stay as they are.
func (s *maxMarginRows) gapTerms(i int) (gap, value float64, shrinks bool) {
	z, a, class, c := s.z, s.a[i*s.K:][:s.K], s.Class[i], s.Cost[i]
	needed := z[class] - 1 - float32(s.extraMargin)
	z[class] = needed
	var met float64
	first, second := float32(math.Inf(-1)), float32(math.Inf(-1))
	for j := range z {
		z[j] -= needed
		met -= a[j] * float64(z[j])
		first, second = max(first, z[j]), max(second, min(first, z[j]))
	}
	loss := c * float64(first)
	return loss - met, (loss + a[class]) / 2, loss == met && (first == 0 && second < -0.05 || first-second > 0.2)
}

func (s *maxMarginRows) sweep(ctx context.Context) (gap, value float64) {
	rows := s.active
	s.active = s.active[:0]
	for visit, row := range rows {
		if visit%256 == 0 && ctx.Err() != nil {
			break
		}
		s.x.prefetch(rows[visit:])
		i := int(row)
		s.x.dots(s.z, i, s.w)
		for c := range s.z {
			s.z[c] += float32(s.intercept(i, c))
		}
		rowGap, share, shrinks := s.gapTerms(i)
		if shrinks {
			s.shrunkValue += share
			continue
		}
		if s.active, gap, value = append(s.active, row), gap+rowGap, value+share; rowGap > 0 {
			s.improve(i)
		}
	}
	return gap, value
}

// improve moves the multipliers of the row that gapTerms last saw to their best.
func (s *maxMarginRows) improve(i int) {
	a, next, c := s.a[i*s.K:][:s.K], s.next, s.Cost[i]
	steepness := 1 / max(c*(s.distance[i]+s.rho), 1e-6)
	for j, violation := range s.z {
		next[j] = float32(float64(violation)*steepness - a[j]/c)
	}
	projectMultipliers(next, int(s.Class[i]))
	for j, share := range next {
		to := -c * float64(share)
		s.moved(i, j, to-a[j])
		a[j], next[j] = to, float32(to-a[j])
	}
	s.x.adds(i, next, s.w)
}

func (s *maxMarginRows) unshrink(scores []float64) (gap float64) {
	for _, i := range s.weightedRows() {
		simd.Narrow(s.z, scores[int(i)*s.K:][:s.K])
		if rowGap, share, shrinks := s.gapTerms(int(i)); shrinks {
			s.shrunkValue += share
		} else {
			s.active, gap = append(s.active, i), gap+rowGap
		}
	}
	return gap
}

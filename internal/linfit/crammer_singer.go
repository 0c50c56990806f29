package linfit

import (
	"math"
	"slices"
)

// differentiateMaxMargin has multipliers p − [class], for a distribution p over the classes.
func (l *smoothLoss) differentiateMaxMargin(z []float32, lo int) (sum lossSums) {
	k, steepness, extraMargin := l.K, float32(1/l.smoothing), float32(l.extraMargin)
	for r := range len(z) / k {
		i := lo + r
		row, centre, a, curvature := z[r*k:][:k], l.centre[i*k:][:k], l.multiplier[i*k:][:k], l.curvature[i*k:][:k]
		c, class := l.cost[i], l.Class[i]
		needed := row[class] - 1 - extraMargin
		for j := range row {
			row[j] -= needed
			a[j] = centre[j] + row[j]*steepness
		}
		row[class], a[class] = 0, centre[class]
		support := projectMultipliers(a, int(class))
		secondDerivative := c * steepness * (1 - 1/float32(support))
		var smooth, proximalTerm float32
		worst := extraMargin
		for j, violation := range row {
			moved := a[j] - centre[j]
			smooth, proximalTerm = smooth+a[j]*violation, proximalTerm+moved*moved
			if violation > worst {
				worst = violation
			}
			row[j], curvature[j] = c*a[j], secondDerivative*indicator(a[j] > 0)
		}
		curvature[class] = secondDerivative * indicator(a[class] > -1)
		proximalTerm *= float32(l.smoothing / 2)
		smooth -= proximalTerm
		sum.add(lossSums{smooth: float64(c * smooth), smoothingGap: float64(c * (worst - extraMargin - smooth)), proximalTerm: float64(c * proximalTerm)})
	}
	return sum
}

// projectMultipliers moves a to the nearest p − [class] by Michelot's (1986) method, and
// returns how many values of p are positive. It never forms p, in which the tiny
// multipliers of separable classes would be lost beside the 1.
func projectMultipliers(a []float32, class int) (support int) {
	own, level := float64(a[class]), math.Inf(-1)
	a[class] = float32(math.Inf(-1))
	if top := float64(slices.Max(a)); top <= own {
		clear(a)
		return 1
	} else if top > 1+own {
		level = top - 1
	}
	for support = len(a) + 1; ; {
		sum, count := -1.0, 0
		if own+1 > level {
			sum, count = own, 1
		}
		for _, v := range a {
			if float64(v) > level {
				sum, count = sum+float64(v), count+1
			}
		}
		if count >= support || count == 0 {
			break
		}
		level, support = sum/float64(count), count
	}
	for j, v := range a {
		if a[j] = 0; float64(v) > level {
			a[j] = float32(float64(v) - level)
		}
	}
	a[class] = float32(max(own-level, -1))
	return support
}

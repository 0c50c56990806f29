package linfit

import (
	"math"

	"github.com/marginal/marginal/internal/simd"
)

// A logSum sums cost·ln(v) for moderate v ≥ 1, with one logarithm for each run of equal costs.
type logSum struct {
	sum, product float64
	cost         float32
}

func (s *logSum) add(cost float32, v float64) {
	if cost != s.cost || s.product > 1e200 {
		s.sum, s.product, s.cost = s.total(), 1, cost
	}
	s.product *= v
}

func (s *logSum) total() float64 { return s.sum + float64(s.cost)*math.Log(s.product) }

// differentiateLogistic uses ln(1 + exp(−m)) = max(−m, 0) + ln(1 + exp(−|m|)).
func (l *smoothLoss) differentiateLogistic(z []float32, lo int) (value float64) {
	cost, target, curvature := l.cost[lo:][:len(z)], l.target[lo:][:len(z)], l.curvature[lo:][:len(z)]
	for i, v := range z {
		curvature[i] = min(math.Float32frombits(math.Float32bits(v)&^(1<<31)), maxExponent)
	}
	simd.Exp(curvature, curvature, -1)
	logs := logSum{product: 1}
	for i, c := range cost {
		e, margin := curvature[i], target[i]*z[i]
		wrong, likelier := indicator(margin < 0), 1/(1+e)
		value -= float64(c * wrong * margin)
		logs.add(c, 1+float64(e))
		z[i], curvature[i] = -c*target[i]*likelier*(wrong+(1-wrong)*e), c*e*likelier*likelier
	}
	return value + logs.total()
}

// maxExponent keeps derivatives clear of denormal numbers, which are slow.
const maxExponent = 40

// differentiateSoftmax uses −ln softmax(z)[class] = ln(1 + the others' exp(z) / exp(z[class])).
func (l *smoothLoss) differentiateSoftmax(z []float32, lo int) (value float64) {
	k := l.K
	if !(simd.MaxAbs(z) < maxExponent*3/4) { // Only large scores need to be measured from their row's greatest.
		for r := range len(z) / k {
			row := z[r*k:][:k]
			top := row[l.Class[lo+r]] // mostly the greatest, so the branch is foreseen
			for _, v := range row {
				if v > top {
					top = v
				}
			}
			value += float64(l.cost[lo+r]) * max(float64(top-row[l.Class[lo+r]])-maxExponent, 0)
			for j, v := range row {
				if row[j] = v - top; row[j] < -maxExponent {
					row[j] = -maxExponent
				}
			}
		}
	}
	simd.Exp(z, z, 1)
	logs := logSum{product: 1}
	for r := range len(z) / k {
		row, curvature, c, class := z[r*k:][:k], l.curvature[(lo+r)*k:][:k], l.cost[lo+r], l.Class[lo+r]
		own := row[class]
		row[class] = 0
		var others float32
		for _, e := range row {
			others += e
		}
		logs.add(c, 1+float64(others/own))
		share := 1 / (own + others)
		for j, e := range row {
			p := e * share
			row[j], curvature[j] = c*p, c*p*(1-p)
		}
		row[class], curvature[class] = -c*(others*share), c*(others*share)*(own*share)
	}
	return value + logs.total()
}

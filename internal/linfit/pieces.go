package linfit

import "math"

// Every loss is a maximum over multipliers λ ≥ 0 of a few affine pieces of the scores:
//
//	cost·loss(z) = max Σ λ[p]·piece[p](z) − φ(λ[p]).
//
//	loss       pieces                             φ(λ)            Σ λ
//	Absolute   1 − y·z, or ±(y − z) − ε; and 0    0               cost
//	Squared    1 − y·z, or ±(y − z) − ε           λ²/(4·cost)     free
//	MaxMargin  1 + z[c] − z[class], and 0         0               cost
//	Logistic   −y·z, or z[c] − z[class]; and 0    λ·ln(λ/cost)    cost
//
// Least squares has the one piece y − z, whose λ may have either sign.

// pieces returns the number of a row's pieces.
func (p *Problem) pieces() int {
	switch {
	case p.K > 1:
		return p.K
	case p.Loss == Squared && p.Epsilon == 0:
		return 1
	case p.Loss == Absolute && p.Epsilon > 0:
		return 3
	}
	return 2
}

// slopes returns those of the pieces of a row with one score.
func (p *Problem) slopes(i int) [3]float64 {
	if p.Regression {
		return [3]float64{-1, 1, 0}
	}
	return [3]float64{-p.Target[i]}
}

// addSlopes adds to the pieces of row i the part that is linear in its scores z.
func (p *Problem) addSlopes(pieces []float64, i int, z []float64) {
	if p.K > 1 {
		for c, score := range z {
			pieces[c] += score - z[p.Class[i]]
		}
		return
	}
	slopes := p.slopes(i)
	for j := range pieces {
		pieces[j] += slopes[j] * z[0]
	}
}

// evaluatePieces sets the pieces of row i for the scores z.
func (p *Problem) evaluatePieces(pieces []float64, i int, z []float64) {
	clear(pieces)
	switch {
	case p.Regression:
		e := p.Target[i] - z[0]
		copy(pieces, []float64{e - p.Epsilon, -e - p.Epsilon})
		return
	case p.Loss == MaxMargin:
		for c := range pieces {
			pieces[c] = 1
		}
		pieces[p.Class[i]] = 0
	case p.Loss != Logistic:
		pieces[0] = 1
	}
	p.addSlopes(pieces, i, z)
}

// scoreMultipliers sets a to the multipliers of row i's scores, given those of its pieces.
func (p *Problem) scoreMultipliers(a []float64, i int, lambda []float64) {
	own, sum := 0, 0.0
	if p.K == 1 {
		slopes := p.slopes(i)
		for j, l := range lambda {
			sum -= slopes[j] * l
		}
	} else {
		own = int(p.Class[i])
		for c, l := range lambda {
			if a[c] = -l; c != own {
				sum += l
			}
		}
	}
	a[own] = sum
}

// phi returns the first and second derivatives of φ, the first up to a constant.
func (p *Problem) phi(lambda, cost float64) (slope, curvature float64) {
	switch p.Loss {
	case Squared:
		return lambda / (2 * cost), 1 / (2 * cost)
	case Logistic:
		return math.Log(lambda / cost), 1 / lambda
	default:
		return 0, 0
	}
}

// scoreCurvature sets row i's part of [newton.curvature], given how fast each λ rises with its piece.
func (p *Problem) scoreCurvature(d []float64, i int, e []float64) {
	if p.K > 1 {
		copy(d, e)
		return
	}
	var total, pairs float64
	slopes := p.slopes(i)
	for j, v := range e {
		total += v
		for l, u := range e[:j] {
			pairs += u * v * (slopes[j] - slopes[l]) * (slopes[j] - slopes[l])
		}
	}
	if d[0] = total; p.Loss != Squared {
		d[0] = pairs / total
	}
}

// centralMultipliers sets a row's λ to values that suit its pieces, on or near the central path at μ.
func (p *Problem) centralMultipliers(lambda, pieces []float64, cost, mu float64) {
	if p.Loss == Squared { // λ solves piece − λ/(2·cost) + μ/λ = 0
		for j, v := range pieces {
			if root := math.Sqrt(v*v + 2*mu/cost); v > 0 {
				lambda[j] = cost * (root + v)
			} else {
				lambda[j] = 2 * mu / (root - v)
			}
		}
		return
	}
	top, rest := argMax(pieces), cost
	var total float64
	for _, v := range pieces {
		total += math.Exp(v - pieces[top])
	}
	for j, v := range pieces {
		if j == top {
			continue
		}
		if lambda[j] = mu / (pieces[top] - v + float64(len(pieces))*mu/cost); p.Loss == Logistic {
			lambda[j] = max(lambda[j], cost*math.Exp(v-pieces[top])/total)
		}
		rest -= lambda[j]
	}
	lambda[top] = max(rest, cost/float64(len(pieces)))
	if sum := cost - rest + lambda[top]; sum > cost {
		for j := range lambda {
			lambda[j] *= cost / sum
		}
	}
}

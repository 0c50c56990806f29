package calib

import (
	"math"

	"github.com/marginal/marginal/internal/array"
)

// logistic returns the probability whose log-odds are z.
func logistic(z float64) float64 { return 1 / (1 + math.Exp(-z)) }

func logit(p float64) float64 { return math.Log(p) - math.Log1p(-p) }

// logLogistic returns ln logistic(z) without overflow.
func logLogistic(z float64) float64 { return min(z, 0) - math.Log1p(math.Exp(-math.Abs(z))) }

// logAdd returns ln(eᵃ + eᵇ).
func logAdd(a, b float64) float64 {
	a, b = max(a, b), min(a, b)
	if math.IsInf(b, -1) {
		return a
	}
	return a + math.Log1p(math.Exp(b-a))
}

// oddsAgainstRest replaces the logarithms l of two or more amounts by the log-odds
// of each one's share: lⱼ − ln Σ exp(lₖ) over k ≠ j. The greatest is kept out of
// the sum, so its odds are exact however far ahead it is.
func oddsAgainstRest(l []float64) {
	top := 0
	for j, v := range l {
		if v > l[top] {
			top = j
		}
	}
	if first := l[top]; !array.Finite(first) { // those that tie for the lead share all
		for j, v := range l {
			if l[j] = 0; v != first {
				l[j] = math.Inf(-1)
			}
		}
	}
	first, second := l[top], math.Inf(-1)
	for j, v := range l {
		if j != top {
			second = max(second, v)
		}
	}
	if math.IsInf(second, -1) {
		l[top] = math.Inf(1)
		return
	}
	var rest float64
	for j, v := range l {
		if j != top {
			rest += math.Exp(v - second)
		}
	}
	l[top] = first - second - math.Log(rest)
	rest *= math.Exp(second - first)
	for j, v := range l {
		if j != top {
			l[j] = v - first - math.Log1p(max(rest-math.Exp(v-first), 0))
		}
	}
}

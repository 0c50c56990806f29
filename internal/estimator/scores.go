package estimator

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Centre moves one row's scores so that 0 lies midway between the best two. Training classes
// together fixes only the differences within a row, so without it a class's score need not rank the rows.
func Centre(scores []float64) {
	first, second := math.Inf(-1), math.Inf(-1)
	for _, score := range scores {
		first, second = max(first, score), max(second, min(first, score))
	}
	if !math.IsInf(second, -1) {
		floats.AddConst(-(first/2 + second/2), scores)
	}
}

// LogSoftmax subtracts log Σ exp from one row's scores. It keeps the digits of a
// result near 0, so rows that are all but certain still rank.
func LogSoftmax(scores []float64) {
	best := floats.MaxIdx(scores)
	floats.AddConst(-scores[best], scores)
	var others float64
	for j, score := range scores {
		if j != best {
			others += math.Exp(score)
		}
	}
	floats.AddConst(-math.Log1p(others), scores)
}

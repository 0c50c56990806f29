package array

import (
	"math"
	"slices"
)

// Finite reports whether no value is NaN or infinite.
func Finite(values ...float64) bool {
	for _, v := range values {
		if !(math.Abs(v) <= math.MaxFloat64) {
			return false
		}
	}
	return true
}

// Within reports whether every value lies in [lo, hi]. NaN does not.
func Within(values []float64, lo, hi float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return !(v >= lo && v <= hi) })
}

package linear

import (
	"math"
	"slices"

	"github.com/marginal/marginal"
)

// largeSquare is the mean square above which the values of a feature count as large.
const largeSquare = 16

// A moment is the mean square of the values that are not zero.
type moment struct{ sum, count float64 }

func (m *moment) add(v float32) {
	if v != 0 {
		m.sum, m.count = m.sum+float64(v)*float64(v), m.count+1
	}
}

func (m moment) large() bool { return m.sum > largeSquare*m.count }

// A standardisation is the map to (x − shift)·scale of each feature. Frank-Wolfe, cutting planes
// and the perceptron step along the features as they are, so they cannot be
// preconditioned, and one feature with large values would drown the others.
type standardisation struct{ shift, scale []float64 }

// eachValue calls do with the column and the address of each value of Dense or Sparse rows.
func eachValue(x marginal.Input, do func(column int, v *float32)) {
	switch x := x.(type) {
	case marginal.Dense:
		for i := range x.Len() {
			row := x.Row(i)
			for j := range row {
				do(j, &row[j])
			}
		}
	case marginal.Sparse:
		for i := range x.Len() {
			columns, values := x.Row(i)
			for j, column := range columns {
				do(int(column), &values[j])
			}
		}
	}
}

// standardise returns a copy of x in which features with large values have a mean square
// of 1, or x itself and nil if there are none. If a bias can make up for it, those that
// are never zero are centred first.
func standardise(x marginal.Input, features int, bias bool) (marginal.Input, *standardisation) {
	large := false
	eachValue(x, func(_ int, v *float32) { large = large || *v**v > largeSquare })
	if !large {
		return x, nil
	}
	moments, sums := make([]moment, features), make([]float64, features)
	eachValue(x, func(f int, v *float32) { moments[f].add(*v); sums[f] += float64(*v) })
	if !slices.ContainsFunc(moments, moment.large) {
		return x, nil
	}
	s := &standardisation{make([]float64, features), slices.Repeat([]float64{1}, features)}
	for f, m := range moments {
		if !m.large() {
			continue
		}
		square := m.sum / m.count
		if bias && int(m.count) == x.Len() {
			s.shift[f] = sums[f] / m.count
			// What varies by no more than float32 can hold stays small.
			square = max(square-s.shift[f]*s.shift[f], 1e-10*square)
		}
		s.scale[f] = 1 / math.Sqrt(square)
	}
	switch own := x.(type) {
	case marginal.Dense:
		own.Data = slices.Clone(own.Data)
		x = own
	case marginal.Sparse:
		own.Values = slices.Clone(own.Values)
		x = own
	}
	eachValue(x, func(f int, v *float32) { *v = float32((float64(*v) - s.shift[f]) * s.scale[f]) })
	return x, s
}

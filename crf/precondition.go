package crf

import (
	"math"
	"slices"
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

func (m moment) damping() float32 {
	if !m.large() {
		return 1
	}
	return float32(m.count / m.sum)
}

// eachMoment calls do with the index of each weight, counted from first, and the moment of its feature.
func (l *trainingLayer) eachMoment(first int, do func(at int, m moment)) {
	e, stride := &l.encoding, l.stride()
	rows, listed := make([]moment, l.rows), make([]moment, len(l.outputs))
	for i, row := range e.rows {
		rows[row].add(valueAt(e.values, i))
	}
	for i := range e.dense.Len() {
		for j, v := range e.dense.Row(i) {
			rows[j].add(v)
		}
	}
	for i, t := range e.terms {
		listed[t.weight].add(valueAt(e.termValues, i))
	}
	for at := range l.rows * stride {
		do(first+at, rows[at/stride])
	}
	for at, m := range listed {
		do(first+l.rows*stride+at, m)
	}
}

// preconditioner returns a diagonal scaling for so many parameters, or nil if none is
// needed. Without it, features with large values make all the others so slow to learn
// that the objective looks flat. Scaling by how often features occur saves no steps.
func preconditioner(f Function, params int) []float32 {
	linear, ok := baseOf(f).(*linearFunction)
	if !ok || linear.nodes.encoding.unit && !linear.perEdge {
		return nil
	}
	scale := slices.Repeat([]float32{1}, params)
	damp := func(at int, m moment) { scale[at] = m.damping() }
	linear.nodes.eachMoment(0, damp)
	linear.edges.eachMoment(linear.nodes.size(), damp)
	if !slices.ContainsFunc(scale, func(v float32) bool { return v != 1 }) {
		return nil
	}
	return scale
}

// featureSquares returns the mean square of each parameter's feature over the nodes, or nil if f is not [Linear].
func featureSquares(f Function, params int) []float64 {
	linear, ok := baseOf(f).(*linearFunction)
	if !ok {
		return nil
	}
	squares, nodes := slices.Repeat([]float64{1}, params), float64(linear.problem.X.Len())
	set := func(at int, m moment) { squares[at] = m.sum / nodes }
	linear.nodes.eachMoment(0, set)
	if linear.perEdge {
		linear.edges.eachMoment(linear.nodes.size(), set)
	}
	return squares
}

// scoreRounding returns the error of a score that float32 sums from features of the given mean squares.
// It is also the relative error that this leaves in a log loss.
func scoreRounding(w []float32, squares []float64) float64 {
	var sum float64
	for i, square := range squares {
		sum += square * float64(w[i]) * float64(w[i])
	}
	return 0x1p-23 * math.Sqrt(sum)
}

// diagonal returns the map that multiplies a vector by scale, or nil if that is nil.
func diagonal(scale []float32) func(v []float32) {
	if scale == nil {
		return nil
	}
	return func(v []float32) { applyMask(v, scale) }
}

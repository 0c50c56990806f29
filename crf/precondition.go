package crf

import "slices"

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

// damp sets the entries of dst for the weights of large features to the inverse of
// their mean square.
func (l *trainingLayer) damp(dst []float32) {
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
		dst[at] = rows[at/stride].damping()
	}
	for at, m := range listed {
		dst[l.rows*stride+at] = m.damping()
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
	nodes, edges := linear.split(scale)
	linear.nodes.damp(nodes)
	linear.edges.damp(edges)
	if !slices.ContainsFunc(scale, func(v float32) bool { return v != 1 }) {
		return nil
	}
	return scale
}

package linear

import (
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/internal/numbering"
)

// An encoding is rows of features resolved to the weights of a layer.
type encoding struct {
	ends  []rowEnd
	rows  []int32
	terms []int32 // the listed weights that apply
	// The values of rows and terms. If all are 1, unit is set and values is just as
	// long as the longest row.
	values, termValues []float32
	unit               bool
	dense              marginal.Dense // if set, it holds all but the constant feature
}

type rowEnd struct{ rows, terms int }

func (e *encoding) reset() {
	*e = encoding{ends: append(e.ends[:0], rowEnd{}), rows: e.rows[:0], terms: e.terms[:0], values: e.values[:0], termValues: e.termValues[:0]}
}

func (e *encoding) row(i int) (rows []int32, values []float32) {
	lo, hi := e.ends[i].rows, e.ends[i+1].rows
	if e.unit {
		return e.rows[lo:hi], e.values[:hi-lo]
	}
	return e.rows[lo:hi], e.values[lo:hi]
}

// listed returns the terms of row i, and their values unless those are 1.
func (e *encoding) listed(i int) (terms []int32, values []float32) {
	from, to := e.ends[i].terms, e.ends[i+1].terms
	if !e.unit {
		values = e.termValues[from:to]
	}
	return e.terms[from:to], values
}

func valueAt(values []float32, i int) float32 {
	if i < len(values) {
		return values[i]
	}
	return 1
}

// encode appends to e a row of the given kind, with the constant feature.
func (l *layout) encode(e *encoding, r numbering.Row, kind int) {
	before := len(e.rows)
	for j := range len(r.Numbers) + 1 {
		f, value := l.Count(), float32(1)
		if j < len(r.Numbers) {
			f, value = int(r.Numbers[j]), valueAt(r.Values, j)
		}
		if f >= 0 {
			e.add(l.slots[f*l.Kinds+kind], value)
		}
	}
	for e.unit && len(e.values) < len(e.rows)-before {
		e.values = append(e.values, 1)
	}
	e.ends = append(e.ends, rowEnd{len(e.rows), len(e.terms)})
}

// add adds a feature to the row under way.
func (e *encoding) add(p slot, value float32) {
	if p.count == wholeRow {
		if e.rows = append(e.rows, p.start); !e.unit {
			e.values = append(e.values, value)
		}
		return
	}
	for i := range p.count {
		if e.terms = append(e.terms, p.start+i); !e.unit {
			e.termValues = append(e.termValues, value)
		}
	}
}

func allOnes(v []float32) bool {
	return !slices.ContainsFunc(v, func(x float32) bool { return x != 1 })
}

// encodeDense sets e to the rows of x. The layer must be a matrix.
func (l *layout) encodeDense(e *encoding, x marginal.Dense) {
	e.reset()
	for range x.Len() {
		l.encode(e, numbering.Row{}, 0)
	}
	e.dense = x
}

// encodeKinds sets e to a row without features for each kind.
func (l *layout) encodeKinds(e *encoding) {
	e.reset()
	for kind := range l.Kinds {
		l.encode(e, numbering.Row{}, kind)
	}
}

package crf

import (
	"slices"

	"github.com/marginal/marginal"
)

// An encoding is rows of features resolved to the weights of a layer.
type encoding struct {
	ends  []rowEnd
	rows  []int32
	terms []term
	// The values of rows and terms. If all are 1, unit is set and values is just as
	// long as the longest row.
	values, termValues []float32
	unit               bool
	dense              marginal.Dense // if set, it holds all but the constant feature
}

type rowEnd struct{ rows, terms int }

// A term adds a listed weight to a score. Scores count through all the rows, modulo
// 2³², so the terms of many rows run in one loop whose cache misses overlap.
type term struct{ weight, score uint32 }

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

// listed returns the terms of n rows from lo on, and their values unless those are 1.
func (e *encoding) listed(lo, n int) (terms []term, values []float32) {
	from, to := e.ends[lo].terms, e.ends[lo+n].terms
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
func (l *layer) encode(e *encoding, r sparseRow, kind int) {
	before, first := len(e.rows), uint32((len(e.ends)-1)*l.width)
	for j := range len(r.numbers) + 1 {
		f, value := l.count(), float32(1)
		if j < len(r.numbers) {
			f, value = int(r.numbers[j]), valueAt(r.values, j)
		}
		if f >= 0 {
			l.encodeFeature(e, l.places[f*l.kinds+kind], value, first)
		}
	}
	for e.unit && len(e.values) < len(e.rows)-before {
		e.values = append(e.values, 1)
	}
	e.ends = append(e.ends, rowEnd{len(e.rows), len(e.terms)})
}

// encodeFeature adds a feature to the row under way, whose first score has the given number.
func (l *layer) encodeFeature(e *encoding, p place, value float32, first uint32) {
	if p.count == wholeRow {
		if e.rows = append(e.rows, p.start); !e.unit {
			e.values = append(e.values, value)
		}
		return
	}
	for i, output := range l.outputs[p.start:][:p.count] {
		if e.terms = append(e.terms, term{uint32(p.start) + uint32(i), first + uint32(output)}); !e.unit {
			e.termValues = append(e.termValues, value)
		}
	}
}

func allOnes(v []float32) bool {
	return !slices.ContainsFunc(v, func(x float32) bool { return x != 1 })
}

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

const placesAtOnce = 32

// encode appends to e a row of the given kind.
func (l *layer) encode(e *encoding, r sparseRow, kind int) {
	before := len(e.rows)
	var places [placesAtOnce]place
	var values [len(places)]float32
	for lo := 0; lo <= len(r.numbers); lo += len(places) {
		n := 0
		for j, f := range r.numbers[lo:min(lo+len(places), len(r.numbers))] {
			places[n], values[n] = l.places[int(f&^(f>>31))*l.kinds+kind], valueAt(r.values, lo+j)
			n += 1 + int(f>>31)
		}
		if lo+len(places) > len(r.numbers) {
			places[n], values[n] = l.places[len(l.places)-l.kinds+kind], 1
			n++
		}
		l.encodePlaces(e, places[:n], values[:n])
	}
	for e.unit && len(e.values) < len(e.rows)-before {
		e.values = append(e.values, 1)
	}
	e.ends = append(e.ends, rowEnd{len(e.rows), len(e.terms)})
}

// encodePlaces adds to the row under way. It overwrites its arguments.
func (l *layer) encodePlaces(e *encoding, places []place, values []float32) {
	// Rows and lists follow no pattern, so they are parted without a branch.
	var rows [placesAtOnce]int32
	var rowValues [len(rows)]float32
	inRows, inLists := 0, 0
	for j, p := range places {
		whole := int(uint32(p.count) >> 31)
		rows[inRows], rowValues[inRows], places[inLists], values[inLists] = p.start, values[j], p, values[j]
		inRows, inLists = inRows+whole, inLists+1-whole
	}
	first, terms := uint32((len(e.ends)-1)*l.width), e.terms
	for _, p := range places[:inLists] {
		for i, output := range l.outputs[p.start:][:p.count] {
			terms = append(terms, term{uint32(p.start) + uint32(i), first + uint32(output)})
		}
	}
	if e.rows, e.terms = append(e.rows, rows[:inRows]...), terms; e.unit {
		return
	}
	e.values = append(e.values, rowValues[:inRows]...)
	for j, p := range places[:inLists] {
		for range p.count {
			e.termValues = append(e.termValues, values[j])
		}
	}
}

func allOnes(v []float32) bool {
	return !slices.ContainsFunc(v, func(x float32) bool { return x != 1 })
}

package crf

import (
	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/seq"
	"github.com/marginal/marginal/internal/simd"
)

// A layer is the layout of a linear map from features to width scores: those of a
// node's labels, or of an edge's pairs of labels. Its weights are padded rows for
// the features that bear on many scores, followed by short lists for the others.
// Each kind of edge has its own copy of every feature, and the last feature is the
// constant 1.
type layer struct {
	columns
	width, kinds int
	rows         int
	places       []place // of feature f and kind k at f·kinds + k
	outputs      []int32 // the score that each listed weight adds to
}

// A place is a list of weights, or the row numbered start if count is wholeRow.
type place struct{ start, count int32 }

const wholeRow = -1

// stride is the length of a row. Whole vectors avoid masked stores, from which
// loads cannot be forwarded; short rows are not worth the memory.
func (l *layer) stride() int {
	if l.width <= simd.PanelWidth/2 {
		return l.width
	}
	return (l.width + simd.PanelWidth - 1) / simd.PanelWidth * simd.PanelWidth
}

// size returns the number of weights.
func (l *layer) size() int { return l.rows*l.stride() + len(l.outputs) }

// eachWeight calls do with the score and the index of each weight of a place.
func (l *layer) eachWeight(p place, do func(output, at int)) {
	if p.count == wholeRow {
		for output := range l.width {
			do(output, int(p.start)*l.stride()+output)
		}
	}
	for at := int(p.start); at < int(p.start+p.count); at++ {
		do(int(l.outputs[at]), l.rows*l.stride()+at)
	}
}

// isMatrix tells whether feature f has row f, so that dense products apply.
func (l *layer) isMatrix() bool {
	for f, p := range l.places[:l.count()] {
		if p != (place{int32(f), wholeRow}) {
			return false
		}
	}
	return l.kinds == 1 && !l.named && l.kept == nil
}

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

// encode appends to e a row of the given kind.
func (l *layer) encode(e *encoding, r sparseRow, kind int) {
	first, before := uint32((len(e.ends)-1)*l.width), len(e.rows)
	rows, terms, values, termValues := e.rows, e.terms, e.values, e.termValues
	for j := range len(r.numbers) + 1 {
		var f int
		if j == len(r.numbers) {
			f = l.count()
		} else if f = int(r.numbers[j]); f < 0 {
			continue
		}
		p, value := l.places[f*l.kinds+kind], valueAt(r.values, j)
		if p.count == wholeRow {
			if rows = append(rows, p.start); !e.unit || len(values) < len(rows)-before {
				values = append(values, value)
			}
			continue
		}
		for i, output := range l.outputs[p.start:][:p.count] {
			if terms = append(terms, term{uint32(p.start) + uint32(i), first + uint32(output)}); !e.unit {
				termValues = append(termValues, value)
			}
		}
	}
	e.rows, e.terms, e.values, e.termValues = rows, terms, values, termValues
	e.ends = append(e.ends, rowEnd{len(rows), len(terms)})
}

// layerScratch serves one goroutine.
type layerScratch struct {
	padded []float32
	packed simd.Packed
	fresh  bool // packed holds the weights
}

// forward sets dst to the scores of the rows of e from lo on.
func (l *layer) forward(dst, w []float32, e *encoding, lo int, s *layerScratch) {
	stride, n := l.stride(), len(dst)/l.width
	table, listed := w[:l.rows*stride], w[l.rows*stride:]
	s.padded = seq.Resize(s.padded, stride)
	for i := range n {
		rows, values := e.row(lo + i)
		simd.GatherRows(s.padded, table, rows, values)
		copy(dst[i*l.width:][:l.width], s.padded)
	}
	terms, values := e.listed(lo, n)
	for j, t := range terms {
		dst[t.score-uint32(lo*l.width)] += valueAt(values, j) * listed[t.weight]
	}
	if dim := e.dense.Dim; dim > 0 && n > 0 {
		if !s.fresh {
			s.packed.PackColumns(table, l.width, dim, stride)
			s.fresh = true
		}
		simd.AddMulPacked(dst, l.width, e.dense.Data[lo*dim:], dim, n, &s.packed)
	}
}

// backward adds to grad the transpose of forward applied to d. If mask is not nil,
// it multiplies the rows' share.
func (l *layer) backward(grad, d, mask []float32, e *encoding, lo int, s *layerScratch) {
	stride, n := l.stride(), len(d)/l.width
	table, listed := grad[:l.rows*stride], grad[l.rows*stride:]
	s.padded = seq.Resize(s.padded, stride)
	clear(s.padded)
	terms, values := e.listed(lo, n)
	for j, t := range terms {
		listed[t.weight] += valueAt(values, j) * d[t.score-uint32(lo*l.width)]
	}
	for i := range n {
		in := d[i*l.width:][:l.width]
		if isZero(in) {
			continue
		}
		rows, values := e.row(lo + i)
		if mask == nil {
			copy(s.padded, in)
			simd.ScatterRows(s.padded, table, rows, values)
			continue
		}
		for output, v := range in {
			for j := 0; v != 0 && j < len(rows); j++ {
				at := int(rows[j])*stride + output
				table[at] += v * values[j] * mask[at]
			}
		}
	}
	if dim := e.dense.Dim; dim > 0 && n > 0 {
		s.packed.PackColumns(d, l.width, n, l.width)
		s.fresh = false
		simd.AddMulTransposedPacked(table, stride, e.dense.Data[lo*dim:], dim, dim, &s.packed)
	}
}

// drain returns the squared norm of what backward added to zeros in grad, and
// makes it zeros again.
func (l *layer) drain(grad, d []float32, e *encoding, lo int) (sum float64) {
	stride := l.stride()
	take := func(v []float32) {
		sum += float64(simd.Dot(v, v))
		clear(v)
	}
	take(grad[:e.dense.Dim*stride])
	for i := range len(d) / l.width {
		if isZero(d[i*l.width:][:l.width]) {
			continue
		}
		rows, _ := e.row(lo + i)
		for _, row := range rows {
			take(grad[int(row)*stride:][:stride])
		}
	}
	terms, _ := e.listed(lo, len(d)/l.width)
	for _, t := range terms {
		v := &grad[l.rows*stride+int(t.weight)]
		sum, *v = sum+float64(*v)*float64(*v), 0
	}
	return sum
}

func isZero(v []float32) bool {
	for _, x := range v {
		if x != 0 {
			return false
		}
	}
	return true
}

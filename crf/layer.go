package crf

import (
	"slices"

	"github.com/marginal/marginal/internal/array"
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
	s.padded = array.Resize(s.padded, stride)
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
	s.padded = array.Resize(s.padded, stride)
	clear(s.padded)
	for i := range n {
		in := d[i*l.width:][:l.width]
		if isZero(in) {
			continue
		}
		terms, termValues := e.listed(lo+i, 1)
		for j, t := range terms {
			listed[t.weight] += valueAt(termValues, j) * d[t.score-uint32(lo*l.width)]
		}
		if rows, values := e.row(lo + i); mask != nil {
			scatterMasked(in, table, mask, stride, rows, values)
		} else {
			copy(s.padded, in)
			simd.ScatterRows(s.padded, table, rows, values)
		}
	}
	if dim := e.dense.Dim; dim > 0 && n > 0 {
		s.packed.PackColumns(d, l.width, n, l.width)
		s.fresh = false
		simd.AddMulTransposedPacked(table, stride, e.dense.Data[lo*dim:], dim, dim, &s.packed)
	}
}

// scatterMasked is simd.ScatterRows, times a mask, for a src that is mostly zeros.
func scatterMasked(src, table, mask []float32, stride int, rows []int32, values []float32) {
	for output, v := range src {
		for j := 0; v != 0 && j < len(rows); j++ {
			at := int(rows[j])*stride + output
			table[at] += v * values[j] * mask[at]
		}
	}
}

// drain returns the squared norm of what backward added to zeros in grad, and
// makes it zeros again.
func (l *layer) drain(grad, d []float32, e *encoding, lo int, s *layerScratch) float64 {
	stride := l.stride()
	dense, listed := grad[:e.dense.Dim*stride], grad[l.rows*stride:]
	sum := float64(simd.Dot(dense, dense))
	clear(dense)
	for i := range len(d) / l.width {
		in := d[i*l.width:][:l.width]
		if isZero(in) {
			continue
		}
		rows, _ := e.row(lo + i)
		for output, v := range in {
			for j := 0; v != 0 && j < len(rows); j++ {
				sum += takeSquare(&grad[int(rows[j])*stride+output])
			}
		}
		terms, _ := e.listed(lo+i, 1)
		for _, t := range terms {
			sum += takeSquare(&listed[t.weight])
		}
	}
	return sum
}

func takeSquare(v *float32) float64 {
	x := float64(*v)
	*v = 0
	return x * x
}

func isZero(v []float32) bool { return !slices.ContainsFunc(v, func(x float32) bool { return x != 0 }) }

package crf

import (
	"context"
	"iter"
	"math"

	"github.com/marginal/marginal/crf/internal/paced"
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

// eachStretch calls do on runs of n rows, and looks at the context in between.
func (l *layer) eachStretch(ctx context.Context, n int, do func(lo, hi int)) error {
	const features = 32 // stands for the work of a row beside its scores
	return paced.Each(ctx, n, l.width+features, func(lo, hi int) error {
		do(lo, hi)
		return nil
	})
}

// layerScratch serves one goroutine.
type layerScratch struct {
	padded  []float32
	outputs []int
	packed  simd.Packed
	fresh   bool // packed holds the weights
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
	gatherTerms(dst, listed, terms, values, uint32(lo*l.width))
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
	for from, to := range nonZeroRuns(d, l.width) {
		terms, values := e.listed(lo+from, to-from)
		scatterTerms(d, listed, terms, values, uint32(lo*l.width))
		for i := from; i < to; i++ {
			in := d[i*l.width:][:l.width]
			if rows, values := e.row(lo + i); mask != nil {
				scatterMasked(in, table, mask, stride, rows, values)
			} else {
				copy(s.padded, in)
				simd.ScatterRows(s.padded, table, rows, values)
			}
		}
	}
	if dim := e.dense.Dim; dim > 0 && n > 0 {
		s.packed.PackColumns(d, l.width, n, l.width)
		s.fresh = false
		simd.AddMulTransposedPacked(table, stride, e.dense.Data[lo*dim:], dim, dim, &s.packed)
	}
}

// gatherTerms adds the terms to scores, the first of which has the given number.
//
//go:noinline
func gatherTerms(scores, listed []float32, terms []term, values []float32, first uint32) {
	for j, t := range terms {
		scores[t.score-first] += valueAt(values, j) * listed[t.weight]
	}
}

// scatterTerms is the transpose of gatherTerms. Inlined, either loop would lack registers.
//
//go:noinline
func scatterTerms(scores, listed []float32, terms []term, values []float32, first uint32) {
	for j, t := range terms {
		listed[t.weight] += valueAt(values, j) * scores[t.score-first]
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
	s.outputs = array.Resize(s.outputs, l.width)
	for i := range len(d) / l.width {
		outputs := nonZeros(s.outputs, d[i*l.width:][:l.width])
		if len(outputs) == 0 {
			continue
		}
		rows, _ := e.row(lo + i)
		for _, output := range outputs {
			part, column := 0.0, grad[output:]
			for _, row := range rows {
				part += takeSquare(&column[int(row)*stride])
			}
			sum += part
		}
		terms, _ := e.listed(lo+i, 1)
		for _, t := range terms {
			sum += takeSquare(&listed[t.weight])
		}
	}
	return sum
}

// nonZeros lists in room the places where v is not zero. They follow no pattern, so it has no branch.
func nonZeros(room []int, v []float32) []int {
	n := 0
	for at, x := range v {
		if room[n] = at; math.Float32bits(x)<<1 != 0 {
			n++
		}
	}
	return room[:n]
}

func takeSquare(v *float32) float64 {
	x := float64(*v)
	*v = 0
	return x * x
}

// nonZeroRuns yields the runs of rows of d, from one up to another, that are not all zeros.
func nonZeroRuns(d []float32, width int) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		for from, to, n := 0, 0, len(d)/width; from < n; from, to = to+1, to+1 {
			for to < n && !isZero(d[to*width:][:width]) {
				to++
			}
			if from < to && !yield(from, to) {
				return
			}
		}
	}
}

// isZero takes no branch but on the first value, since the others tend to be zero if that is.
func isZero(v []float32) bool {
	if len(v) > 0 && v[0] != 0 {
		return false
	}
	var set uint32
	for _, x := range v {
		set |= math.Float32bits(x)
	}
	return set<<1 == 0
}

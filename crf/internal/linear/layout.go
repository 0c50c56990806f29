// Package linear holds the weights of crf.Linear: a linear map, or layer, from the features of a
// node to the scores of its labels, or from those of an edge to the scores of its pairs of labels.
//
// With Φ the matrix of the features, scores are Φw and the gradient of a loss is Φᵀd, where d is its
// gradient in the scores. In text most features occur with only a few labels, so the map is sparse:
// a feature has either a whole row of weights, which vector code adds, or a short list of them.
// [NewTraining] chooses between the two from the data, and resolves each training row to the addresses
// of its weights once. [Trained] does that for new rows as they come.
package linear

import (
	"slices"

	"github.com/marginal/marginal/crf/internal/numbering"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// A layout arranges a layer, which maps features to Width scores: those of a
// node's labels, or of an edge's pairs of labels. Its weights are padded rows for
// the features that bear on many scores, followed by short lists for the others.
// Each kind of edge has its own copy of every feature, and the last feature is the
// constant 1.
type layout struct {
	numbering.Columns
	Width, Kinds int
	rows         int
	slots        []slot  // of feature f and kind k at f·kinds + k
	outputs      []int32 // the score that each listed weight adds to
}

// A slot holds the weights of one feature and kind: a list, or the row numbered start if count is wholeRow.
type slot struct{ start, count int32 }

const wholeRow = -1

// stride is the length of a row. Whole vectors avoid masked stores, from which
// loads cannot be forwarded; short rows are not worth the memory.
func (l *layout) stride() int {
	if l.Width <= simd.PanelWidth/2 {
		return l.Width
	}
	return (l.Width + simd.PanelWidth - 1) / simd.PanelWidth * simd.PanelWidth
}

// Size returns the number of weights.
func (l *layout) Size() int { return l.rows*l.stride() + len(l.outputs) }

// eachWeight calls do with the score and the index of each weight of a slot.
func (l *layout) eachWeight(p slot, do func(output, at int)) {
	if p.count == wholeRow {
		for output := range l.Width {
			do(output, int(p.start)*l.stride()+output)
		}
	}
	for at := int(p.start); at < int(p.start+p.count); at++ {
		do(int(l.outputs[at]), l.rows*l.stride()+at)
	}
}

// IsMatrix tells whether feature f has row f, so that dense products apply.
func (l *layout) IsMatrix() bool {
	for f, p := range l.slots[:l.Count()] {
		if p != (slot{int32(f), wholeRow}) {
			return false
		}
	}
	return l.Kinds == 1 && l.IsIdentity()
}

// Scratch is the memory of one goroutine.
type Scratch struct {
	padded   []float32
	packed   simd.Packed
	isPacked bool // packed holds the weights
}

// forward sets dst to the scores of the rows of e from lo on.
func (l *layout) forward(dst, w []float32, e *encoding, lo int, s *Scratch) {
	stride, n := l.stride(), len(dst)/l.Width
	table, listed := w[:l.rows*stride], w[l.rows*stride:]
	s.padded = array.Resize(s.padded, stride)
	for i := range n {
		rows, values := e.row(lo + i)
		simd.GatherRows(s.padded, table, rows, values)
		copy(dst[i*l.Width:][:l.Width], s.padded)
	}
	for i := range n {
		terms, values := e.listed(lo + i)
		gatherListed(dst[i*l.Width:], listed, l.outputs, terms, values)
	}
	if dim := e.dense.Dim; dim > 0 && n > 0 {
		if !s.isPacked {
			s.packed.PackColumns(table, l.Width, dim, stride)
			s.isPacked = true
		}
		simd.AddMulPacked(dst, l.Width, e.dense.Data[lo*dim:], dim, n, &s.packed)
	}
}

// backward adds to grad the transpose of forward applied to d. If mask is not nil,
// it multiplies the rows' share.
func (l *layout) backward(grad, d, mask []float32, e *encoding, lo int, s *Scratch) {
	stride, n := l.stride(), len(d)/l.Width
	table, listed := grad[:l.rows*stride], grad[l.rows*stride:]
	s.padded = array.Resize(s.padded, stride)
	clear(s.padded)
	for i := range n {
		in := d[i*l.Width:][:l.Width]
		if isZero(in) {
			continue
		}
		terms, termValues := e.listed(lo + i)
		scatterListed(in, listed, l.outputs, terms, termValues)
		if rows, values := e.row(lo + i); mask != nil {
			scatterMasked(in, table, mask, stride, rows, values)
		} else {
			copy(s.padded, in)
			simd.ScatterRows(s.padded, table, rows, values)
		}
	}
	if dim := e.dense.Dim; dim > 0 && n > 0 {
		s.packed.PackColumns(d, l.Width, n, l.Width)
		s.isPacked = false
		simd.AddMulTransposedPacked(table, stride, e.dense.Data[lo*dim:], dim, dim, &s.packed)
	}
}

// gatherListed adds each term's weight, times its value, to the score that is its output.
// Inlined, its loop would not keep its variables in registers.
//
//go:noinline
func gatherListed(scores, weights []float32, outputs, terms []int32, values []float32) {
	weights = weights[:len(outputs)]
	if values == nil {
		for _, at := range terms {
			scores[outputs[at]] += weights[at]
		}
	}
	for j, v := range values {
		scores[outputs[terms[j]]] += v * weights[terms[j]]
	}
}

// scatterListed is the transpose of gatherListed.
//
//go:noinline
func scatterListed(scores, weights []float32, outputs, terms []int32, values []float32) {
	weights = weights[:len(outputs)]
	if values == nil {
		for _, at := range terms {
			weights[at] += scores[outputs[at]]
		}
	}
	for j, v := range values {
		weights[terms[j]] += v * scores[outputs[terms[j]]]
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

// takeSquaredNorm returns the squared norm of what backward added to zeros in grad, and
// makes it zeros again.
func (l *layout) takeSquaredNorm(grad, d []float32, e *encoding, lo int) float64 {
	stride := l.stride()
	dense, listed := grad[:e.dense.Dim*stride], grad[l.rows*stride:]
	sum := float64(simd.Dot(dense, dense))
	clear(dense)
	for i := range len(d) / l.Width {
		in := d[i*l.Width:][:l.Width]
		if isZero(in) {
			continue
		}
		rows, _ := e.row(lo + i)
		for output, v := range in {
			for j := 0; v != 0 && j < len(rows); j++ {
				sum += takeSquare(&grad[int(rows[j])*stride+output])
			}
		}
		terms, _ := e.listed(lo + i)
		for _, at := range terms {
			sum += takeSquare(&listed[at])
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

// Invalidate must be called when the weights have changed.
func (s *Scratch) Invalidate() { s.isPacked = false }

package gram

import (
	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// panels is the layout of dense columns: they are packed for a matrix product, which gives
// a block of dot products at once. Distances follow from those, about a centre near the
// rows so that the terms cancel less. Other pairings are summed term by term.
type panels struct {
	pairing Pairing
	packed  *simd.Packed

	// For distances as ‖a‖² + ‖b‖² − 2a·b, about a centre:
	centre, norms []float32
	original      batch // dense
}

// worthFilling reports whether sparse vectors multiply faster with their zeros.
func worthFilling(v *batch) bool {
	return v.x.Dim() <= simd.DirectDistanceDims || v.stored()*simd.DenseRowShare/v.n >= v.x.Dim()
}

// stored returns the number of values in sparse rows.
func (b *batch) stored() int {
	var count int
	for i := range b.n {
		columns, _ := b.x.sparse.Row(b.row(i))
		count += len(columns)
	}
	return count
}

func newPanels(pairing Pairing, v *batch) (layout, tiling) {
	p, dim := &panels{pairing: pairing}, v.x.Dim()
	if pairing == Distance && dim > simd.DirectDistanceDims {
		if p.original = *v; v.x.isSparse {
			filled := marginal.Dense{Data: make([]float32, v.n*dim), Dim: dim}
			for j := range v.n {
				v.x.copyRow(filled.Row(j), v.row(j))
			}
			p.original = batch{x: Rows{dense: filled}, n: v.n}
		}
		p.centre, p.norms = median(&p.original), make([]float32, v.n)
	}
	var buffer []float32
	p.packed = simd.NewPacked(v.n, dim, func(dst []float32, j int) {
		if p.centre == nil {
			v.x.copyRow(dst, v.row(j))
		} else {
			p.norms[j] = p.centred(dst, v.x.denseRow(v.row(j), &buffer))
		}
	})
	t := tiling{height: 12, width: 512, cost: dim + simd.KernelFinishAdds, aligned: true}
	if dim > 128 {
		t.height, t.width = stripRows, 256
	}
	if pairing == ChiSquared {
		t.cost *= simd.ChiSquaredAdds
	}
	return p, t
}

// median returns each feature's median over a few of the vectors. Unlike the
// mean, it stays among the rows when some lie far out.
func median(v *batch) []float32 {
	centre, sample := make([]float32, v.x.Dim()), make([]float32, min(v.n, v.n/16*2+3, 15))
	rows := make([][]float32, len(sample))
	for i := range rows {
		rows[i] = v.x.dense.Row(v.row(i * v.n / len(rows)))
	}
	for k := range centre {
		for i, row := range rows {
			sample[i] = row[k]
		}
		centre[k] = array.Nth(sample, len(sample)/2)
	}
	return centre
}

// centred sets dst to row less the centre, and returns its squared length.
func (p *panels) centred(dst, row []float32) float32 {
	simd.ShiftScale(dst, row, p.centre, 1, 1)
	return simd.Dot(dst, dst)
}

func (p *panels) prepare(s *Scratch, _ int) {
	b, dim := &s.strip, p.packed.Dim()
	if p.centre == nil && b.rows == nil && !b.x.isSparse {
		s.view = b.x.dense.Data[b.first*dim:]
		return
	}
	s.view, s.norms = sized(&s.rows, b.n*dim), sized(&s.norms, b.n)
	for i := range b.n {
		if row := s.view[i*dim:][:dim]; p.centre == nil {
			b.x.copyRow(row, b.row(i))
		} else {
			s.norms[i] = p.centred(row, b.x.denseRow(b.row(i), &s.left))
		}
	}
}

var terms = [...]simd.Term{Distance: simd.SquaredTerm, ChiSquared: simd.ChiSquaredTerm, Intersection: simd.MinimumTerm}

func (p *panels) pair(dst []float32, stride, lo, hi, from, to int, s *Scratch) {
	dim := p.packed.Dim()
	if p.pairing != Dot && p.centre == nil {
		terms[p.pairing].SumPacked(dst, stride, s.view[lo*dim:], dim, hi-lo, p.packed, from, to)
		return
	}
	simd.MulPackedRange(dst, stride, s.view[lo*dim:], dim, hi-lo, p.packed, from, to)
	for i := lo; i < hi && p.centre != nil; i++ {
		var row []float32
		distances(dst[(i-lo)*stride:][:to-from], p.norms[from:to], s.norms[i], func(j int) float32 {
			if row == nil {
				row = s.strip.x.denseRow(s.strip.row(i), &s.left)
			}
			return simd.SquaredDistance(row, p.original.x.dense.Row(p.original.row(from+j)))
		})
	}
}

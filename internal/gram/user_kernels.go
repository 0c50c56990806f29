package gram

import "github.com/marginal/marginal/internal/simd"

// lookup is the layout of a precomputed kernel: the item of each column.
type lookup []int32

func newLookup(v *batch) (layout, tiling) {
	items := make(lookup, v.n)
	for j := range items {
		items[j] = int32(v.x.item(v.row(j)))
	}
	return items, tiling{height: 1, width: v.n, cost: simd.MultiplyAdds(simd.GatherCost)}
}

func (lookup) prepare(*Scratch, int) {}

func (l lookup) pair(dst []float32, stride, lo, hi, from, to int, s *Scratch) {
	for i := lo; i < hi; i++ {
		row, out := s.strip.x.denseRow(s.strip.row(i), &s.left), dst[(i-lo)*stride:][:to-from]
		for j, item := range l[from:to] {
			out[j] = row[item]
		}
	}
}

// calls is the layout of a user's kernel: the vectors as they came.
type calls struct {
	kernel  Kernel
	vectors *batch
}

func newCalls(k Kernel, v *batch) (layout, tiling) {
	return calls{k, v}, tiling{height: 1, width: 64, cost: simd.MultiplyAdds(simd.CustomTermCost) * (v.x.Dim() + simd.KernelFinishAdds)}
}

func (calls) prepare(*Scratch, int) {}

func (c calls) pair(dst []float32, stride, lo, hi, from, to int, s *Scratch) {
	for i := lo; i < hi; i++ {
		row, out := s.strip.x.denseRow(s.strip.row(i), &s.left), dst[(i-lo)*stride:][:to-from]
		for j := range out {
			out[j] = float32(c.kernel.Eval(row, c.vectors.x.denseRow(c.vectors.row(from+j), &s.right)))
		}
	}
}

package svm

import (
	"context"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A scorer evaluates all the machines of a model, taking each kernel value once.
type scorer struct {
	f       gram.Func
	dim     int
	biases  []float64
	panels  []panel
	precise *preciseScorer // in their place
}

// A panel is consecutive support vectors, and their coefficients in the machines
// that use any. Among k classes, those are k − 1 of the pairs.
type panel struct {
	vectors      *gram.Columns
	machines     []int
	coefficients []float32    // a row for each machine
	packed       *simd.Packed // in their place, if there are enough to fill vectors
}

const panelWidth = 512

func newScorer(ctx context.Context, m *Model) (*scorer, error) {
	s := &scorer{f: gram.Of(m.kernel)}
	vectors, machines, groups := m.vectors, m.machines, m.groups
	wide := m.wideVectors()
	if weights, collapsed, ok := collapse(m); ok {
		vectors, wide, machines, groups = weights.Dense(), weights, collapsed, nil
		for lo := 0; lo < len(machines); lo += 64 {
			groups = append(groups, min(lo+64, len(machines)))
		}
	}
	x, err := s.f.SupportRows(vectors)
	if err != nil {
		return nil, err
	}
	s.dim = x.Dim()
	for _, machine := range machines {
		s.biases = append(s.biases, machine.Bias)
	}
	if m.precision == allFloat64 {
		s.precise = newPreciseScorer(s.f, wide, machines)
		return s, nil
	}
	var members [][]int
	lo := 0
	for _, hi := range groups {
		members, lo = append(members, evenChunks(array.Range[int](lo, hi), panelWidth)...), hi
	}
	s.panels = make([]panel, len(members))
	panelOf := make([]int, x.Len())
	for p, rows := range members {
		for _, row := range rows {
			panelOf[row] = p
		}
	}
	for j, machine := range machines {
		for i, row := range machine.Support {
			p, rows := &s.panels[panelOf[row]], members[panelOf[row]]
			if i == 0 || panelOf[machine.Support[i-1]] != panelOf[row] {
				p.machines, p.coefficients = append(p.machines, j), append(p.coefficients, make([]float32, len(rows))...)
			}
			p.coefficients[len(p.coefficients)-len(rows)+row-rows[0]] = float32(machine.Coefficients[i])
		}
	}
	return s, work.For(ctx, len(members), func(i int) error {
		p, width := &s.panels[i], len(members[i])
		p.vectors = s.f.Columns(x, members[i])
		if len(p.machines) > 4 && m.precision == fastSums {
			p.packed = new(simd.Packed)
			p.packed.PackRows(p.coefficients, len(p.machines), width, width)
			p.coefficients = nil
		}
		return nil
	})
}

// collapse gives each machine of a linear kernel the one vector Σ β·x, unless those
// would take far more room than the support vectors.
func collapse(m *Model) (weights wideRows, machines []Machine, ok bool) {
	if !gram.Of(m.kernel).IsLinear() {
		return weights, nil, false
	}
	x := m.wideVectors()
	dim, stored := x.Dim(), len(x.Dense().Data)
	add := func(sum []float64, row int, beta float64) {
		simd.AxpyRows64(sum, []float64{beta}, [][]float32{x.Dense().Row(row)})
	}
	if sparse, ok := x.Sparse(); ok {
		stored = len(sparse.Values)
		add = func(sum []float64, row int, beta float64) {
			for column, v := range x.entries(row) {
				sum[column] += beta * v
			}
		}
	}
	if stored == 0 || len(m.machines) == 0 || dim > 32*stored/len(m.machines) {
		return weights, nil, false
	}
	machines, weights.exact = slices.Clone(m.machines), make([]float64, len(m.machines)*dim)
	for j, machine := range m.machines {
		for i, row := range machine.Support {
			add(weights.exact[j*dim:][:dim], row, machine.Coefficients[i])
		}
		machines[j].Support, machines[j].Coefficients = []int{j}, []float64{1}
	}
	rounded := marginal.Dense{Data: make([]float32, len(weights.exact)), Dim: dim}
	for i, w := range weights.exact {
		rounded.Data[i] = float32(w)
	}
	weights.Rows, _ = gram.Func{}.Rows(rounded)
	return weights, machines, true
}

// A workspace is the memory in which one goroutine predicts.
type workspace struct {
	panels        []float32 // rows, and
	strip         []float64 // a few vectors, of a preciseScorer
	gram          gram.Scratch
	block, sums   []float32
	values, spare []float64

	resized marginal.Sparse // rows, at the width of the support vectors
	beyond  []float64       // the squared length of what each of those lost
	kernels []float64       // of one row, in float64
}

// evaluate sets w.values to the value of each machine on each row from lo up to hi.
func (s *scorer) evaluate(ctx context.Context, w *workspace, x gram.Rows, lo, hi int) error {
	height, n := hi-lo, len(s.biases)
	w.values = array.Resize(w.values, height*n)
	if s.precise != nil {
		for i := 0; i < height && ctx.Err() == nil; i += preciseRows {
			s.precise.evaluate(w.values[i*n:], w, x, lo+i, min(preciseRows, height-i))
		}
		return ctx.Err()
	}
	if x.Dim() != s.dim {
		return s.evaluateResized(ctx, w, x, lo, hi)
	}
	for i := range height {
		copy(w.values[i*n:], s.biases)
	}
	for i := range s.panels {
		if err := ctx.Err(); err != nil {
			return err
		}
		p := &s.panels[i]
		width := p.vectors.Len()
		w.block = array.Resize(w.block, height*width)
		if err := p.vectors.Range(w.block, width, x, lo, hi, 0, width, &w.gram); err != nil {
			return err
		}
		p.addTerms(w, height, n)
	}
	return ctx.Err()
}

// addTerms adds the panel's share to w.values, which has n for each row of w.block.
func (p *panel) addTerms(w *workspace, height, n int) {
	width, count := p.vectors.Len(), len(p.machines)
	if p.packed == nil { // The terms of a class have one sign, and their long sum needs float64.
		for r := range height {
			for a, j := range p.machines {
				w.values[r*n+j] += simd.Dot64(w.block[r*width:][:width], p.coefficients[a*width:][:width])
			}
		}
		return
	}
	w.sums = array.Resize(w.sums, height*count)
	simd.MulPacked(w.sums, count, w.block, width, height, p.packed)
	for r := range height {
		sums, values := w.sums[r*count:][:count], w.values[r*n:][:n]
		for a, j := range p.machines {
			values[j] += float64(sums[a])
		}
	}
}

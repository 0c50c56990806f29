package gram

import (
	"context"
	"math"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// IsLinear reports whether f is the dot product itself.
func (f Func) IsLinear() bool { return f.Pairing == Dot && f.Curve == Identity }

// IsDefinite reports whether f is known to be positive semi-definite.
func (f Func) IsDefinite() bool {
	return f.Pairing != Lookup && f.Pairing != Custom && f.Curve != Tanh && f.Offset >= 0
}

// Rounding returns the error to allow for in a float32 value of f between rows like
// those of x, as a share of √(k(a, a)·k(b, b)). That is a few roundings for the curve,
// and for a sum of m terms a multiple of √m (Higham and Mary, 2019).
func (f Func) Rounding(x Rows) float64 {
	terms := x.Dim()
	switch {
	case f.Pairing == Lookup || f.Pairing == Custom:
		terms = 0
	case x.isSparse:
		terms = 0
		for i := range x.Len() {
			terms = max(terms, x.sparse.Offsets[i+1]-x.sparse.Offsets[i])
		}
	}
	return 0x1p-24 * (4 + math.Sqrt(float64(terms))/2*float64(max(f.Degree, 1)))
}

// At returns the value of f between rows i and j of x, in float64.
func (f Func) At(x Rows, i, j int) float64 { return f.Curved(f.pairRows(&x, i, j, new(Scratch))) }

// AddPrecisely adds Σ factors[c][a]·k(rows[a], columns[j]) to sums[c][j], all in float64.
// Unless the kernel is linear, a value takes some tens of times as long as in a block.
func (f Func) AddPrecisely(ctx context.Context, sums [][]float64, x Rows, columns, rows []int, factors [][]float64) error {
	if f.IsLinear() && (!x.isSparse || x.Dim() <= 32*len(x.sparse.Values)) {
		return work.For(ctx, len(sums), func(c int) error {
			addLinear(sums[c], x, columns, rows, factors[c])
			return nil
		})
	}
	return work.ForWith(ctx, len(columns), func() *Scratch { return new(Scratch) }, func(s *Scratch, j int) error {
		for a, row := range rows {
			v := f.Curved(f.pairRows(&x, row, columns[j], s))
			for c, sum := range sums {
				sum[j] += factors[c][a] * v
			}
		}
		return nil
	})
}

// addLinear goes by way of the weights Σ factors[a]·x[rows[a]].
func addLinear(sum []float64, x Rows, columns, rows []int, factors []float64) {
	if len(rows) == 1 && !x.isSparse {
		for j, column := range columns {
			sum[j] += factors[0] * simd.Dot64(x.dense.Row(rows[0]), x.dense.Row(column))
		}
		return
	}
	weights := make([]float64, x.Dim())
	for a, row := range rows {
		if !x.isSparse {
			simd.AxpyRows64(weights, factors[a:a+1], [][]float32{x.dense.Row(row)})
			continue
		}
		features, values := x.sparse.Row(row)
		for k, v := range values {
			weights[features[k]] += factors[a] * float64(v)
		}
	}
	for j, row := range columns {
		var dot float64
		if x.isSparse {
			features, values := x.sparse.Row(row)
			for k, v := range values {
				dot += weights[features[k]] * float64(v)
			}
		} else {
			for k, v := range x.dense.Row(row) {
				dot += weights[k] * float64(v)
			}
		}
		sum[j] += dot
	}
}

// pairRows returns the pairing of rows i and j.
func (f Func) pairRows(x *Rows, i, j int, s *Scratch) float64 {
	switch {
	case f.Pairing == Lookup:
		return float64(x.denseRow(i, &s.left)[x.item(j)])
	case f.Pairing == Custom || !x.isSparse:
		return f.pair(x.denseRow(i, &s.left), x.denseRow(j, &s.right))
	}
	p, a := x.sparse.Row(i)
	q, b := x.sparse.Row(j)
	return f.Pairing.merge(p, q, a, b)
}

// merge returns the pairing of two sparse rows, with features i and j and values a and b.
func (p Pairing) merge(i, j []int32, a, b []float32) float64 {
	var sum float64
	for len(i) > 0 || len(j) > 0 {
		var u, v float32
		inA, inB := len(j) == 0 || len(i) > 0 && i[0] <= j[0], len(i) == 0 || len(j) > 0 && j[0] <= i[0]
		if inA {
			u, i, a = a[0], i[1:], a[1:]
		}
		if inB {
			v, j, b = b[0], j[1:], b[1:]
		}
		sum += p.Term(float64(u), float64(v))
	}
	return sum
}

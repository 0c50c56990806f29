package svm

import (
	"context"
	"iter"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/internal/simd"
)

// A precision says how much of a model is evaluated in float64. Saved models hold these numbers.
type precision int

const (
	fastSums    precision = iota // many machines share a product in float32
	float64Sums                  // only the kernel values are in float32
	allFloat64
)

// prepareImported gives a model that was trained in float64 its scorer. It takes
// float32 only if that stays within 1e-4 when every term errs in the same direction.
func (m *Model) prepareImported() (err error) {
	f := gram.Of(m.kernel)
	m.precision = float64Sums
	if takesFloat64(f) && !(m.worstRounding(f) <= 1e-4) {
		m.precision = allFloat64
	} else if !f.IsLinear() { // A linear kernel's weights are summed from these.
		m.exact = nil
	}
	m.scorer, err = newScorer(context.Background(), m)
	return err
}

// worstRounding bounds how far float32 moves the value of a row that is no longer than
// the longest support vector.
func (m *Model) worstRounding(f gram.Func) float64 {
	x, _ := f.Rows(m.vectors)
	each := f.Rounding(x) * largestValue(f, x, nil) // the error in one kernel value
	if weights, _, ok := collapse(m); ok {
		return f.Rounding(x) * math.Sqrt(largestValue(f, x, nil)*largestValue(f, weights.Rows, nil))
	}
	if f.Pairing == gram.Distance && m.exact != nil {
		// Rounding moves a vector by 2⁻²⁴ of its length, and the slope of the kernel is under √γ.
		each += 0x1p-24 * math.Sqrt(f.Gamma*largestValue(gram.Func{}, x, nil))
	}
	return each * m.largestNorm(1)
}

// prepareTrained gives a model that was trained here its scorer. Training itself stops
// about 0.001 from the optimum, so less rounding than that is not worth slower predictions.
// The errors of the terms are taken to have no common sign.
func (m *Model) prepareTrained(ctx context.Context, least precision) (err error) {
	const allowed = 1e-3
	m.precision = least
	if f := gram.Of(m.kernel); f.IsLinear() {
		if m.worstRounding(f) > allowed {
			m.precision = allFloat64
		}
	} else if takesFloat64(f) {
		x, _ := f.Rows(m.vectors)
		switch terms := largestValue(f, x, nil) * m.largestNorm(2); {
		case f.Rounding(x)*terms > allowed:
			m.precision = allFloat64
		case 0x1p-23*math.Sqrt(panelWidth)*terms > allowed: // The terms of a panel have one sign.
			m.precision = float64Sums
		}
	}
	m.scorer, err = newScorer(ctx, m)
	return err
}

// largestNorm returns the largest p-norm of a machine's coefficients.
func (m *Model) largestNorm(p float64) (norm float64) {
	for _, machine := range m.machines {
		norm = max(norm, floats.Norm(machine.Coefficients, p))
	}
	return norm
}

// largestValue bounds the kernel values among some rows of x, or all if rows is nil.
// For a sigmoid it bounds the argument, whose rounding is what counts.
func largestValue(f gram.Func, x gram.Rows, rows []int) float64 {
	if f.Offset = math.Abs(f.Offset); f.Curve == gram.Tanh {
		f.Curve, f.Degree = gram.Power, 1
	}
	diagonal := make([]float32, x.Len())
	if rows != nil {
		diagonal = diagonal[:len(rows)]
	}
	if f.Diagonal(diagonal, x, rows) != nil {
		return math.Inf(1)
	}
	return float64(simd.MaxAbs(diagonal))
}

func takesFloat64(f gram.Func) bool { return f.Pairing == gram.Dot || f.Pairing == gram.Distance }

// wideRows is rows, and their stored values in float64 where those are known.
type wideRows struct {
	gram.Rows
	exact []float64
}

func (m *Model) wideVectors() wideRows {
	x, _ := gram.Func{}.Rows(m.vectors)
	return wideRows{x, m.exact}
}

// entries yields the features of a row that are not 0.
func (x wideRows) entries(row int) iter.Seq2[int32, float64] {
	return func(yield func(int32, float64) bool) {
		sparse, isSparse := x.Sparse()
		var columns []int32
		var values []float32
		var first int
		if isSparse {
			columns, values = sparse.Row(row)
			first = sparse.Offsets[row]
		} else {
			values, first = x.Dense().Row(row), row*x.Dim()
		}
		for k, value := range values {
			column, v := int32(k), float64(value)
			if isSparse {
				column = columns[k]
			}
			if x.exact != nil {
				v = x.exact[first+k]
			}
			if v != 0 && !yield(column, v) {
				return
			}
		}
	}
}

// fitsPrecision reports whether a loaded model can be scored as it says.
func (m *Model) fitsPrecision() bool {
	sparse, _ := m.vectors.(marginal.Sparse)
	return (m.exact == nil || len(m.exact) == len(sparse.Values) && array.Finite(m.exact...)) &&
		m.precision >= fastSums && m.precision <= allFloat64 && (m.precision != allFloat64 && !m.anyWidth || takesFloat64(gram.Of(m.kernel)))
}

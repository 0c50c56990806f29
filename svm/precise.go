package svm

import (
	"context"
	"iter"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/internal/seq"
	"github.com/marginal/marginal/internal/simd"
)

// A precision says how much of a model is evaluated in float64. Saved models hold these numbers.
type precision int

const (
	fastSums    precision = iota // many machines share a product in float32
	float64Sums                  // only the kernel values are in float32
	allFloat64
)

// prepareImported gives a model that was trained in float64 its scorer.
func (m *Model) prepareImported() (err error) {
	if !takesFloat64(gram.Of(m.kernel)) {
		m.precision, m.exact = float64Sums, nil
		m.scorer, err = newScorer(context.Background(), m)
		return err
	}
	// The allowance leaves room, within 1e-4, for rows that fare worse than the probes.
	if err := m.choosePrecision(context.Background(), allowance{3e-5, 2e-7}); err != nil || m.precision == allFloat64 {
		return err
	}
	if m.scorer.f.Curve != gram.Identity { // A linear kernel's weights are summed from these.
		m.exact = nil
	}
	return nil
}

// prepareTrained gives a model that was trained here its scorer. Training itself stops
// about 0.001 from the optimum, so less rounding than that is not worth slower predictions.
func (m *Model) prepareTrained(ctx context.Context) (err error) {
	allowed := allowance{3e-4, 1e-5}
	if f := gram.Of(m.kernel); takesFloat64(f) && f.Curve != gram.Identity && m.likelyRounding(f) > allowed.absolute {
		return m.choosePrecision(ctx, allowed)
	}
	m.scorer, err = newScorer(ctx, m)
	return err
}

// likelyRounding estimates the most that float32 moves a value: a few ulp of each
// term, in no common direction.
func (m *Model) likelyRounding(f gram.Func) float64 {
	x, _ := f.Rows(m.vectors)
	diagonal := make([]float32, x.Len())
	_ = f.Diagonal(diagonal, x, nil) // An overflow leaves an infinity, which is the answer.
	var most float64
	for _, machine := range m.machines {
		most = max(most, floats.Dot(machine.Coefficients, machine.Coefficients))
	}
	return 2e-7 * math.Sqrt(most) * float64(simd.MaxAbs(diagonal))
}

// An allowance is how far a value may be from that in float64.
type allowance struct{ absolute, relative float64 }

// choosePrecision sets the scorer. Large coefficients that cancel can swamp float32,
// so it takes the least precision that gives the right values on some of the support vectors.
func (m *Model) choosePrecision(ctx context.Context, allowed allowance) (err error) {
	precise := newPreciseScorer(m)
	for m.precision = fastSums; ; m.precision++ {
		if m.scorer, err = newScorer(ctx, m); err != nil || m.precision == allFloat64 || m.agreesWith(ctx, precise, allowed) {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

func takesFloat64(f gram.Func) bool { return f.Pairing == gram.Dot || f.Pairing == gram.Distance }

func (m *Model) agreesWith(ctx context.Context, precise *preciseScorer, allowed allowance) bool {
	const most = 48
	rows := make([]int, min(most, m.vectors.Len()))
	for i := range rows {
		rows[i] = i * m.vectors.Len() / len(rows)
	}
	probes, _ := m.scorer.f.Rows(m.vectors.Subset(rows))
	var w workspace
	if m.scorer.evaluate(ctx, &w, probes, 0, len(rows)) != nil {
		return false
	}
	want := make([]float64, len(w.values))
	precise.evaluate(want, &w, probes, 0, len(rows))
	for j, f := range want {
		if !(math.Abs(w.values[j]-f) <= allowed.absolute+allowed.relative*math.Abs(f)) {
			return false
		}
	}
	return true
}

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
		if isSparse {
			columns, values = sparse.Row(row)
		} else {
			values = x.Dense().Row(row)
		}
		for k, value := range values {
			column, v := int32(k), float64(value)
			if isSparse {
				if column = columns[k]; x.exact != nil {
					v = x.exact[sparse.Offsets[row]+k]
				}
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
	return (m.exact == nil || len(m.exact) == len(sparse.Values) && seq.Finite(m.exact...)) &&
		m.precision >= fastSums && m.precision <= allFloat64 && (m.precision != allFloat64 && !m.anyWidth || takesFloat64(gram.Of(m.kernel)))
}

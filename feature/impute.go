package feature

import (
	"cmp"
	"context"
	"slices"

	"github.com/marginal/marginal"
)

// Impute replaces each missing number of a [marginal.Mixed] table by the mean of its
// column over the training rows. A column that has no value in those rows becomes 0
// throughout. Text is left for [OneHot], which comes next.
type Impute struct {
	// Median uses the median in place of the mean. That suits skewed columns.
	Median bool
}

// Fit measures the numeric columns of a [marginal.Mixed] or [marginal.Dense] input.
func (s Impute) Fit(ctx context.Context, data marginal.Dataset) (*Imputer, error) {
	x, err := trainingTable(ctx, data)
	if err != nil {
		return nil, named(err)
	}
	centre := weightedMean
	if s.Median {
		centre = weightedMedian
	}
	m := &Imputer{schema: schemaOf(x), kinds: make([]uint8, len(x)), fills: make([]float32, len(x))}
	var known []weighted
	for j, c := range x {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		known = known[:0]
		var total float64
		for i, v := range c.Numbers {
			if w := data.Weight(i); w > 0 && !isNaN(v) {
				known, total = append(known, weighted{float64(v), w}), total+w
			}
		}
		switch {
		case c.Text != nil:
			m.kinds[j] = textColumn
		case len(known) == 0:
			m.kinds[j] = emptyColumn
		default:
			m.fills[j] = float32(centre(known, total))
		}
	}
	return m, nil
}

// Learn implements [marginal.Step].
func (s Impute) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnt(s.Fit(ctx, data))
}

type weighted struct{ value, weight float64 }

func weightedMean(values []weighted, total float64) (mean float64) {
	for _, v := range values {
		mean += v.value * (v.weight / total)
	}
	return mean
}

// weightedMedian sorts values. If half the weight lies on each side of a gap, it returns the gap's middle.
func weightedMedian(values []weighted, total float64) float64 {
	const slack = 1e-10 // keeps the rounding of a sum of weights from deciding
	slices.SortFunc(values, func(a, b weighted) int { return cmp.Compare(a.value, b.value) })
	var below float64
	for i, v := range values[:len(values)-1] {
		if below += v.weight; below/total > 0.5+slack {
			return v.value
		} else if below/total > 0.5-slack {
			return (v.value + values[i+1].value) / 2
		}
	}
	return values[len(values)-1].value
}

// What a column held in training. Saved models depend on these values.
const (
	numericColumn uint8 = iota
	textColumn
	emptyColumn
)

// An Imputer is a fitted [Impute].
type Imputer struct {
	schema schema
	kinds  []uint8
	fills  []float32
}

// Transform returns the training table's columns of x, without missing numbers. The result
// is a [marginal.Mixed] if that table had text, and otherwise a [marginal.Dense].
func (m *Imputer) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	return mapNodes(ctx, x, func(x marginal.Input) (marginal.Input, error) {
		filled, err := m.fill(ctx, x)
		if err != nil || slices.Contains(m.kinds, textColumn) {
			return filled, err
		}
		return fillDense(ctx, x.Len(), len(filled), func(dst marginal.Dense, lo, hi int) {
			for j, c := range filled {
				for i, v := range c.Numbers[lo:hi] {
					dst.Data[i*dst.Dim+j] = v
				}
			}
		})
	})
}

func (m *Imputer) fill(ctx context.Context, x marginal.Input) (marginal.Mixed, error) {
	columns, err := m.schema.align(x)
	if err != nil {
		return nil, err
	}
	filled := slices.Clone(columns)
	for j, c := range columns {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		switch {
		case m.kinds[j] == emptyColumn:
			filled[j] = marginal.Column{Name: c.Name, Numbers: make([]float32, x.Len())}
		case m.kinds[j] == textColumn:
		case c.Text != nil:
			return nil, m.schema.errText(j)
		case slices.ContainsFunc(c.Numbers, isNaN):
			filled[j].Numbers = slices.Clone(c.Numbers)
			for i, v := range c.Numbers {
				if isNaN(v) {
					filled[j].Numbers[i] = m.fills[j]
				}
			}
		}
	}
	return filled, nil
}

// StoredType implements [marginal.Storable].
func (*Imputer) StoredType() string { return storedPrefix + "Imputer" }

// Encode implements [marginal.Storable].
func (m *Imputer) Encode(e *marginal.Encoder) {
	marginal.PutStrings(e, "names", m.schema...)
	marginal.Put(e, "kinds", m.kinds...)
	marginal.Put(e, "fills", m.fills...)
}

func decodeImputer(d *marginal.Decoder) (*Imputer, error) {
	s, ok := decodeSchema(d)
	m := &Imputer{schema: s, kinds: marginal.GetSlice[uint8](d, "kinds"), fills: marginal.GetSlice[float32](d, "fills")}
	if !ok || len(m.kinds) != len(s) || len(m.fills) != len(s) || slices.Max(m.kinds) > emptyColumn {
		return nil, errInconsistent
	}
	return m, marginal.Dense{Data: m.fills, Dim: 1}.Validate()
}

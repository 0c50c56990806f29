package feature

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/parse"
)

// OneHot turns a [marginal.Mixed] table into rows of numbers. A text column becomes a
// feature for each of its categories, in the order of their bytes, which is 1 in the rows
// of that category. Missing text is a category too. One that training did not see or keep
// gives all zeros. Numeric columns are copied; put [Impute] first if numbers may be missing.
type OneHot struct {
	// MaxCategories limits the features of one column. The default is 100. A column with more
	// keeps the most frequent of those that occur more than once, so one of IDs keeps none.
	MaxCategories int
}

// Fit collects the categories of a [marginal.Mixed] or [marginal.Dense] input.
func (s OneHot) Fit(ctx context.Context, data marginal.Dataset) (*OneHotEncoder, error) {
	if s.MaxCategories < 0 {
		return nil, fmt.Errorf("feature: %w: MaxCategories is %d", marginal.ErrSetting, s.MaxCategories)
	}
	x, err := trainingTable(ctx, data)
	if err != nil {
		return nil, named(err)
	}
	e := &OneHotEncoder{schema: schemaOf(x), categories: make([][]string, len(x))}
	for j, c := range x {
		if c.Text == nil {
			continue
		}
		if e.categories[j], err = frequentCategories(ctx, c.Text, data, cmp.Or(s.MaxCategories, 100)); err != nil {
			return nil, err
		}
	}
	if e.dim() == 0 {
		return nil, fmt.Errorf("feature: %w: no category occurs twice, and no column is numeric", marginal.ErrEmpty)
	}
	return e, nil
}

// Learn implements [marginal.Step].
func (s OneHot) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnt(s.Fit(ctx, data))
}

// frequentCategories returns at most limit categories, sorted. The result is not nil.
func frequentCategories(ctx context.Context, text []string, data marginal.Dataset, limit int) ([]string, error) {
	type tally struct {
		weight   float64
		repeated bool
	}
	tallies := map[string]tally{}
	err := eachWeighted(ctx, data, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			before, w := tallies[text[i]].weight, data.Weight(i)
			tallies[text[i]] = tally{before + w, before > 0 || w >= 2}
		}
	})
	if len(tallies) > limit {
		maps.DeleteFunc(tallies, func(_ string, t tally) bool { return !t.repeated })
	}
	kept := slices.SortedFunc(maps.Keys(tallies), func(a, b string) int {
		return cmp.Or(cmp.Compare(tallies[b].weight, tallies[a].weight), cmp.Compare(a, b))
	})
	kept = append([]string{}, kept[:min(limit, len(kept))]...)
	slices.Sort(kept)
	return kept, err
}

// A OneHotEncoder is a fitted [OneHot].
type OneHotEncoder struct {
	schema     schema
	categories [][]string // of each column, sorted; nil if it is numeric
}

// Names returns a name for each feature of the result, such as "age" or "colour=red".
func (e *OneHotEncoder) Names() []string {
	var names []string
	for j, categories := range e.categories {
		column := cmp.Or(e.schema[j], fmt.Sprint("x", j))
		if categories == nil {
			names = append(names, column)
		}
		for _, category := range categories {
			names = append(names, column+"="+category)
		}
	}
	return names
}

func (e *OneHotEncoder) width(j int) int {
	if e.categories[j] == nil {
		return 1
	}
	return len(e.categories[j])
}

func (e *OneHotEncoder) dim() (dim int) {
	for j := range e.categories {
		dim += e.width(j)
	}
	return dim
}

// Transform returns a [marginal.Dense], or a [marginal.Sparse] if there are over 16 features
// for each column of the training table.
func (e *OneHotEncoder) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	return mapNodes(ctx, x, func(x marginal.Input) (marginal.Input, error) {
		columns, err := e.align(x)
		if err != nil {
			return nil, err
		}
		if dim := e.dim(); dim <= 16*len(columns) {
			return fillDense(ctx, x.Len(), dim, func(dst marginal.Dense, lo, hi int) {
				for i := lo; i < hi; i++ {
					e.encodeRow(columns, i, func(feature int, v float32) { dst.Row(i - lo)[feature] = v })
				}
			})
		}
		out := marginal.Sparse{Dim: e.dim(), Offsets: make([]int, x.Len()+1)}
		for i := range x.Len() {
			if i%blockRows == 0 && ctx.Err() != nil {
				return nil, ctx.Err()
			}
			e.encodeRow(columns, i, func(feature int, v float32) {
				out.Columns, out.Values = append(out.Columns, int32(feature)), append(out.Values, v)
			})
			out.Offsets[i+1] = len(out.Values)
		}
		return out, nil
	})
}

// encodeRow calls set for each feature of row i that is not 0, in order.
func (e *OneHotEncoder) encodeRow(columns marginal.Mixed, i int, set func(feature int, v float32)) {
	first := 0
	for j, c := range columns {
		if e.categories[j] == nil && c.Numbers[i] != 0 {
			set(first, c.Numbers[i])
		} else if c.Text != nil {
			if k, ok := slices.BinarySearch(e.categories[j], c.Text[i]); ok {
				set(first+k, 1)
			}
		}
		first += e.width(j)
	}
}

// align returns the columns of x in the order and of the kinds that training had.
func (e *OneHotEncoder) align(x marginal.Input) (marginal.Mixed, error) {
	columns, err := e.schema.align(x)
	if err != nil {
		return nil, err
	}
	columns = slices.Clone(columns)
	for j, c := range columns {
		switch numeric := e.categories[j] == nil; {
		case numeric && c.Text != nil:
			return nil, e.schema.errText(j)
		case numeric:
			if i := slices.IndexFunc(c.Numbers, isNaN); i >= 0 {
				return nil, fmt.Errorf("%w: row %d of %s is missing; put feature.Impute before feature.OneHot", marginal.ErrNotFinite, i, e.schema.describe(j))
			}
		case c.Text == nil:
			if columns[j].Text, err = spell(c.Numbers, e.categories[j]); err != nil {
				return nil, fmt.Errorf("%s: %w", e.schema.describe(j), err)
			}
		}
	}
	return columns, nil
}

// spell returns the category that reads as each number. A column of 2, 4 and "more"
// comes as numbers from a file that happens to lack the word.
func spell(numbers []float32, categories []string) ([]string, error) {
	key := func(v float32) uint32 {
		if isNaN(v) {
			return math.MaxUint32
		}
		return math.Float32bits(v)
	}
	spellings := map[uint32][]string{}
	for _, category := range categories {
		v, ok := parse.Number([]byte(category))
		if parse.IsMissing([]byte(category)) {
			v, ok = math.NaN(), true
		}
		if k := key(float32(v)); ok {
			spellings[k] = append(spellings[k], category)
		}
	}
	unseen := slices.Max(append([]string{""}, categories...)) + "?" // sorts after them all
	text := slices.Repeat([]string{unseen}, len(numbers))
	for i, v := range numbers {
		switch found := spellings[key(v)]; {
		case len(found) > 1:
			return nil, fmt.Errorf("%w: the number %g may be the category %.40q or %.40q; read the column as text", marginal.ErrValue, v, found[0], found[1])
		case len(found) == 1:
			text[i] = found[0]
		}
	}
	return text, nil
}

// StoredType implements [marginal.Storable].
func (*OneHotEncoder) StoredType() string { return storedPrefix + "OneHotEncoder" }

// Encode implements [marginal.Storable].
func (e *OneHotEncoder) Encode(to *marginal.Encoder) {
	counts := make([]int, len(e.categories))
	for j, categories := range e.categories {
		if counts[j] = len(categories); categories == nil {
			counts[j] = -1
		}
	}
	marginal.PutStrings(to, "names", e.schema...)
	marginal.Put(to, "counts", counts...)
	marginal.PutStrings(to, "categories", slices.Concat(e.categories...)...)
}

func decodeOneHotEncoder(d *marginal.Decoder) (*OneHotEncoder, error) {
	s, ok := decodeSchema(d)
	counts, rest := marginal.GetSlice[int](d, "counts"), marginal.GetStrings(d, "categories")
	if !ok || len(counts) != len(s) {
		return nil, errInconsistent
	}
	e := &OneHotEncoder{schema: s, categories: make([][]string, len(s))}
	for j, n := range counts {
		if n < -1 || n > len(rest) || !slices.IsSorted(rest[:max(n, 0)]) {
			return nil, errInconsistent
		}
		if n >= 0 {
			e.categories[j], rest = append([]string{}, rest[:n]...), rest[n:]
		}
	}
	if len(rest) > 0 || e.dim() == 0 {
		return nil, errInconsistent
	}
	return e, nil
}

package feature

import (
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/lexicon"
)

// Dictionary gives each name in [Strings] a column of its own, in the order of
// the names' bytes. Names that it did not keep are dropped from later rows.
type Dictionary struct {
	// MinCount keeps only the names that occur in at least so many rows, each row
	// counted by its weight.
	MinCount int
}

// Fit collects the names. If none is kept, the error is [marginal.ErrEmpty].
func (d Dictionary) Fit(ctx context.Context, data marginal.Dataset) (*Vocabulary, error) {
	if d.MinCount < 0 {
		return nil, fmt.Errorf("feature: %w: MinCount is %d", marginal.ErrSetting, d.MinCount)
	}
	x, err := trainingStrings(ctx, data)
	if err != nil {
		return nil, named(err)
	}
	seen, err := x.emptyTable(ctx)
	if err != nil {
		return nil, named(err)
	}
	names, err := d.frequent(ctx, &seen, x, data)
	if err != nil {
		return nil, named(err)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("feature: %w: no name occurs in %d or more rows", marginal.ErrEmpty, max(d.MinCount, 1))
	}
	if err := lexicon.Sort(ctx, names); err != nil {
		return nil, named(err)
	}
	seen.Replace(names)
	return &Vocabulary{seen}, nil
}

// emptyTable returns a table with room for the names of x.
func (x Strings) emptyTable(ctx context.Context) (lexicon.Table, error) {
	names := 0
	for _, row := range x.Names {
		names += len(row)
	}
	census := lexicon.NewCensus(names)
	for rows := range slices.Chunk(x.Names, blockRows) {
		if err := ctx.Err(); err != nil {
			return lexicon.Table{}, err
		}
		census.Add(rows...)
	}
	return census.Table(), nil
}

// frequent adds all the names to seen, and returns those to keep.
func (d Dictionary) frequent(ctx context.Context, seen *lexicon.Table, x Strings, data marginal.Dataset) ([]string, error) {
	type tally struct {
		count float64
		rows  int // 1 + the last row that had the name
	}
	var tallies []tally
	var numbers []int32
	for lo := 0; lo < x.Len(); lo += blockRows {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		rows := x.Names[lo:min(lo+blockRows, x.Len())]
		numbers = seen.AddAll(numbers[:0], rows...)
		if d.MinCount <= 1 && data.Weights == nil {
			continue
		}
		tallies = append(tallies, make([]tally, seen.Len()-len(tallies))...)
		left := numbers
		for i, row := range rows {
			for _, number := range left[:len(row)] {
				if t := &tallies[number]; t.rows != lo+i+1 {
					*t = tally{t.count + data.Weight(lo+i), lo + i + 1}
				}
			}
			left = left[len(row):]
		}
	}
	names := make([]string, 0, seen.Len())
	for i := range seen.Len() {
		// The slack keeps the rounding of a sum of weights from deciding.
		if tallies == nil || tallies[i].count > 0 && tallies[i].count >= float64(d.MinCount)*(1-1e-10) {
			names = append(names, seen.String(i))
		}
	}
	return names, nil
}

// Learn implements [marginal.Step].
func (d Dictionary) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnt(d.Fit(ctx, data))
}

// A Vocabulary is the names that a [Dictionary] kept, or that [VocabularyParameters] gave.
type Vocabulary struct{ names lexicon.Table }

// Len returns the number of columns.
func (v *Vocabulary) Len() int { return v.names.Len() }

// Name returns the name of a column. It panics if that is out of range.
func (v *Vocabulary) Name(column int) string { return v.names.String(column) }

// Column returns the column of name, and false if it has none. It does not allocate.
func (v *Vocabulary) Column(name string) (int, bool) {
	column := v.names.Find(name)
	return int(max(column, 0)), column != lexicon.Absent
}

// AppendColumns appends to dst the column of each name of each row, or -1 if it has
// none. In a large vocabulary it is faster than so many calls of Column.
func (v *Vocabulary) AppendColumns(dst []int32, rows ...[]string) []int32 {
	return v.names.FindAll(dst, rows...)
}

// Transform turns [Strings] into [marginal.Sparse].
func (v *Vocabulary) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	return transformStrings(ctx, x, v.Len(), func(columns []int32, factors []float32, rows [][]string) {
		for i, column := range v.names.FindAll(columns[:0], rows...) {
			factors[i] = float32(1 + column>>31) // 0 if it is absent
		}
	})
}

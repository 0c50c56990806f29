package feature

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/marginal/marginal"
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
	type tally struct {
		name    string
		count   float64
		lastRow int
	}
	var tallies []tally
	seen := map[string]int{}
	err = eachWeighted(ctx, data, func(i int) {
		for _, name := range x.Names[i] {
			if at, ok := seen[name]; !ok {
				seen[name], tallies = len(tallies), append(tallies, tally{name, data.Weight(i), i})
			} else if t := &tallies[at]; t.lastRow != i {
				t.count, t.lastRow = t.count+data.Weight(i), i
			}
		}
	})
	if err != nil {
		return nil, named(err)
	}
	var names []string
	for _, t := range tallies {
		// The slack keeps the rounding of a sum of weights from deciding.
		if t.count >= float64(d.MinCount)*(1-1e-10) {
			names = append(names, strings.Clone(t.name)) // a name may be part of a whole document
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("feature: %w: no name occurs in %d or more rows", marginal.ErrEmpty, max(d.MinCount, 1))
	}
	slices.Sort(names)
	return newVocabulary(names), nil
}

// Learn implements [marginal.Step].
func (d Dictionary) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnt(d.Fit(ctx, data))
}

// A Vocabulary is the names that a [Dictionary] kept, or that [VocabularyParameters] gave.
type Vocabulary struct {
	names   []string
	columns map[string]int32
}

func newVocabulary(names []string) *Vocabulary {
	v := &Vocabulary{names: names, columns: make(map[string]int32, len(names))}
	for j, name := range names {
		v.columns[name] = int32(j)
	}
	return v
}

// Len returns the number of columns.
func (v *Vocabulary) Len() int { return len(v.names) }

// Name returns the name of a column. It panics if that is out of range.
func (v *Vocabulary) Name(column int) string { return v.names[column] }

// Column returns the column of name, and false if it has none. It does not allocate.
func (v *Vocabulary) Column(name string) (int, bool) {
	column, ok := v.columns[name]
	return int(column), ok
}

// Transform turns [Strings] into [marginal.Sparse].
func (v *Vocabulary) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	return transformStrings(ctx, x, v.Len(), func(name string) (int32, float32) {
		if column, ok := v.columns[name]; ok {
			return column, 1
		}
		return 0, 0
	})
}

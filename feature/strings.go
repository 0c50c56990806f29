package feature

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// Strings is rows of named features, such as words or "suffix=ing". [Hashing] and
// [Dictionary] turn it into sparse rows. Names are compared byte for byte, and the
// values of a name that repeats in a row add up. It wraps the caller's slices,
// which no function of this module writes to.
type Strings struct {
	// Names holds the features of each row, in any order.
	Names [][]string
	// Values[i][j] is the value of Names[i][j]. If Values or Values[i] is nil, it is 1.
	Values [][]float32
}

// Len returns the number of rows.
func (x Strings) Len() int { return len(x.Names) }

// Subset returns the Strings of the given rows, which share their memory with x.
func (x Strings) Subset(rows []int) marginal.Input {
	out := Strings{Names: array.Pick(x.Names, rows)}
	if x.Values != nil {
		out.Values = array.Pick(x.Values, rows)
	}
	return out
}

// Validate reports the first row whose values do not match its names or are not finite.
func (x Strings) Validate() error {
	if x.Values != nil && len(x.Values) != len(x.Names) {
		return fmt.Errorf("%w: %d rows of names and %d of values", marginal.ErrShape, len(x.Names), len(x.Values))
	}
	for i, values := range x.Values {
		if values != nil && len(values) != len(x.Names[i]) {
			return fmt.Errorf("%w: row %d has %d names and %d values", marginal.ErrShape, i, len(x.Names[i]), len(values))
		}
		if j := simd.FirstNonFinite(values); j >= 0 {
			return fmt.Errorf("%w: row %d, feature %q is %g", marginal.ErrNotFinite, i, x.Names[i][j], values[j])
		}
	}
	return nil
}

func asStrings(x marginal.Input) (Strings, error) {
	rows, ok := x.(Strings)
	if !ok {
		return rows, errInput(x, "feature.Strings")
	}
	return rows, nil
}

func trainingStrings(ctx context.Context, data marginal.Dataset) (Strings, error) {
	x, err := trainingRows(ctx, data)
	if err != nil {
		return Strings{}, err
	}
	return asStrings(x)
}

// A placement gives each name of some rows its column, and a factor for its value: 0 drops it.
type placement func(columns []int32, factors []float32, rows [][]string)

func transformStrings(ctx context.Context, x marginal.Input, dim int, place placement) (marginal.Input, error) {
	return mapNodes(ctx, x, func(x marginal.Input) (marginal.Input, error) {
		rows, err := asStrings(x)
		if err != nil {
			return nil, err
		}
		return rows.sparse(ctx, dim, place)
	})
}

// sparse gives each row room for all its names, fills runs of rows in parallel, and
// then closes the gaps between the runs.
func (x Strings) sparse(ctx context.Context, dim int, place placement) (marginal.Sparse, error) {
	n := x.Len()
	out, lengths := marginal.Sparse{Dim: dim, Offsets: make([]int, n+1)}, make([]int, n)
	for i, names := range x.Names {
		out.Offsets[i+1] = out.Offsets[i] + len(names)
	}
	out.Columns, out.Values = make([]int32, out.Offsets[n]), make([]float32, out.Offsets[n])
	const grain = 4 * blockRows
	err := work.Ranges(ctx, n, grain, func(lo, hi int) error {
		from, to := out.Offsets[lo], out.Offsets[hi]
		place(out.Columns[from:to], out.Values[from:to], x.Names[lo:hi])
		var entries []entry
		for i := lo; i < hi; i++ {
			columns, values := out.Row(i)
			entries = x.appendEntries(entries[:0], i, columns, values)
			lengths[i] = merge(out.Columns[from:], out.Values[from:], entries)
			if k := simd.FirstNonFinite(out.Values[from:][:lengths[i]]); k >= 0 {
				return errOverflow(i, int(out.Columns[from+k]))
			}
			from += lengths[i]
		}
		return nil
	})
	if err != nil {
		return marginal.Sparse{}, err
	}
	end := 0
	for lo := 0; lo < n; lo += grain {
		from, to := out.Offsets[lo], end
		for i := lo; i < min(lo+grain, n); i++ {
			out.Offsets[i], end = end, end+lengths[i]
		}
		copy(out.Columns[to:end], out.Columns[from:])
		copy(out.Values[to:end], out.Values[from:])
	}
	out.Offsets[n], out.Columns, out.Values = end, out.Columns[:end], out.Values[:end]
	return out, nil
}

// An entry has a column in its high half and the bits of a value in its low one,
// so entries sort by column, in an order that the order of the names cannot affect.
type entry uint64

func (x Strings) appendEntries(entries []entry, i int, columns []int32, factors []float32) []entry {
	for j, column := range columns {
		value := factors[j]
		if x.Values != nil && x.Values[i] != nil {
			value *= x.Values[i][j]
		}
		if value != 0 {
			entries = append(entries, entry(column)<<32|entry(math.Float32bits(value)))
		}
	}
	return entries
}

// merge writes the sum of each column that is not 0, and returns how many there are.
func merge(columns []int32, values []float32, entries []entry) int {
	slices.Sort(entries)
	length, sum := 0, 0.0
	for at, e := range entries {
		sum += float64(math.Float32frombits(uint32(e)))
		if at+1 < len(entries) && entries[at+1]>>32 == e>>32 {
			continue
		}
		if sum != 0 {
			columns[length], values[length] = int32(e>>32), float32(sum)
			length++
		}
		sum = 0
	}
	return length
}

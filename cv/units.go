package cv

import (
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/seq"
)

// units are the pieces that a split moves whole: rows that are joined by their
// groups and graphs. Rows of weight 0 count for nothing in them.
type units struct {
	rows   []int // those to split
	unitOf []int // of each of rows
	size   []int // of each unit, in rows
	live   []int // the units whose size is not 0

	single bool // no unit has more than one row or stratum

	strata int     // classes, tags or ranges of values
	starts []int   // the counts of unit u begin at starts[u]
	counts []count // of each stratum that a unit has
}

// A count is a number of rows of the stratum or the unit with some index.
type count struct{ index, rows int }

func newUnits(ctx context.Context, data marginal.Dataset, rows []int) (*units, error) {
	if err := checkRows(data, rows); err != nil {
		return nil, err
	}
	if rows == nil {
		rows = seq.Range[int](0, data.Len())
	}
	parent, err := groupLeaders(ctx, data)
	if err != nil {
		return nil, err
	}
	joinGraphs(parent, rowSet(data.Len(), rows), graphBounds(data.X))

	u := &units{rows: rows, unitOf: make([]int, len(rows))}
	if data.Groups == nil {
		u.size, u.live = make([]int, 0, len(rows)), make([]int, 0, len(rows))
	}
	number := slices.Repeat([]int{-1}, len(parent))
	for i, row := range rows {
		r := root(parent, row)
		if number[r] < 0 {
			number[r], u.size = len(u.size), append(u.size, 0)
		}
		unit := number[r]
		u.unitOf[i] = unit
		if data.Weight(row) > 0 {
			if u.size[unit]++; u.size[unit] == 1 {
				u.live = append(u.live, unit)
			}
		}
	}
	return u, u.countStrata(ctx, data)
}

// joinGraphs unites the nodes of each wanted graph in a union-find forest.
func joinGraphs(parent []int, wanted []bool, graphs [][]int) {
	for _, bounds := range graphs {
		for g, lo := range bounds[:len(bounds)-1] {
			for node := lo + 1; node < bounds[g+1] && wanted[lo]; node++ {
				a, b := root(parent, lo), root(parent, node)
				parent[max(a, b)] = min(a, b)
			}
		}
	}
}

func root(parent []int, i int) int {
	for parent[i] != i {
		parent[i] = parent[parent[i]]
		i = parent[i]
	}
	return i
}

func (u *units) checkParts(parts int) error {
	if len(u.live) < parts {
		return fmt.Errorf("cv: %w: %d separate rows, groups or graphs cannot make %d parts", marginal.ErrEmpty, len(u.live), parts)
	}
	return nil
}

func (u *units) countsOf(unit int) []count { return u.counts[u.starts[unit]:u.starts[unit+1]] }

func (u *units) countStrata(ctx context.Context, data marginal.Dataset) error {
	// A counting sort puts the rows of each unit together.
	ends := make([]int, len(u.size))
	total := 0
	for unit, size := range u.size {
		ends[unit], total = total, total+size
	}
	members := make([]int, total)
	for i, row := range u.rows {
		if unit := u.unitOf[i]; data.Weight(row) > 0 {
			members[ends[unit]] = row
			ends[unit]++
		}
	}

	var appendStrata func(dst []int, row int) []int
	u.strata, appendStrata = strataOf(data.Y, members)
	u.starts, u.counts = make([]int, len(u.size)+1), make([]count, 0, len(u.size))
	place := slices.Repeat([]int{-1}, u.strata) // of each stratum's latest count
	var strata []int
	u.single = total == len(u.live)
	for unit, size := range u.size {
		if err := poll(ctx, unit); err != nil {
			return err
		}
		for _, row := range members[ends[unit]-size : ends[unit]] {
			strata = appendStrata(strata[:0], row)
			u.single = u.single && len(strata) <= 1
			for _, s := range strata {
				if place[s] < u.starts[unit] {
					place[s], u.counts = len(u.counts), append(u.counts, count{index: s})
				}
				u.counts[place[s]].rows++
			}
		}
		u.starts[unit+1] = len(u.counts)
	}
	return nil
}

// strataOf returns the number of strata and a function that appends those of a row.
func strataOf(y marginal.Target, rows []int) (int, func(dst []int, row int) []int) {
	switch y := y.(type) {
	case marginal.Classes:
		return len(y.Labels), func(dst []int, row int) []int { return append(dst, y.Index[row]) }
	case marginal.Tags:
		return len(y.Labels), func(dst []int, row int) []int {
			for j, mark := range y.Row(row) {
				if mark == marginal.Positive {
					dst = append(dst, j)
				}
			}
			return dst
		}
	case marginal.Values:
		cuts := quantiles(y, rows)
		return len(cuts) + 1, func(dst []int, row int) []int {
			s, _ := slices.BinarySearch(cuts, y[row])
			return append(dst, s)
		}
	}
	return 0, func(dst []int, _ int) []int { return dst }
}

// quantiles returns the values that cut rows into equal ranges, judging by a sample.
func quantiles(y marginal.Values, rows []int) []float64 {
	const maxRanges, minRows, maxSample = 20, 10, 1 << 16
	var sample, cuts []float64
	for i := 0; i < len(rows); i += len(rows)/maxSample + 1 {
		sample = append(sample, y[rows[i]])
	}
	slices.Sort(sample)
	ranges := min(len(sample)/minRows, maxRanges)
	for r := 1; r < ranges; r++ {
		cuts = append(cuts, sample[r*len(sample)/ranges-1])
	}
	return cuts
}

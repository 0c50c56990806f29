package cv

import (
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
)

// units are the pieces that a split moves whole: rows that are joined by their
// groups and graphs. Rows of weight 0 count for nothing in them.
type units struct {
	rows   []int   // those to split
	unitOf []int32 // of each of rows
	size   []int32 // of each unit, in rows
	live   []int32 // the units whose size is not 0

	single bool // no unit has more than one row or stratum

	strata int     // classes, tags or ranges of values
	starts []int   // the counts of unit u begin at starts[u]
	counts []count // of each stratum that a unit has
}

// A count is a number of rows of the stratum or the unit with some index.
type count struct{ index, rows int32 }

func newUnits(ctx context.Context, data marginal.Dataset, rows []int) (*units, error) {
	if err := checkRows(data, rows); err != nil {
		return nil, err
	}
	parent, err := firstInGroup(ctx, data)
	if err != nil {
		return nil, err
	}
	joinGraphs(parent, rowSet(data.Len(), rows), graphBounds(data.X))
	if rows == nil {
		rows = array.Range[int](0, data.Len())
	}

	unitOf, n := make([]int32, len(rows)), int32(0)
	ordinal := make([]int32, len(parent)) // of each root's unit, from 1
	for i, row := range rows {
		r := root(parent, int32(row))
		if ordinal[r] == 0 {
			n++
			ordinal[r] = n
		}
		unitOf[i] = ordinal[r] - 1
	}
	size, live := make([]int32, n), make([]int32, 0, n)
	for i, unit := range unitOf {
		if hasWeight(data.Weights, rows[i]) {
			if size[unit]++; size[unit] == 1 {
				live = append(live, unit)
			}
		}
	}
	u := &units{rows: rows, unitOf: unitOf, size: size, live: live}
	return u, u.countStrata(ctx, data)
}

func hasWeight(weights []float64, row int) bool { return weights == nil || weights[row] > 0 }

// joinGraphs unites the nodes of each wanted graph in a union-find forest.
func joinGraphs(parent []int32, wanted []bool, graphs [][]int) {
	for _, bounds := range graphs {
		for g, lo := range bounds[:len(bounds)-1] {
			for node := lo + 1; node < bounds[g+1] && wanted[lo]; node++ {
				a, b := root(parent, int32(lo)), root(parent, int32(node))
				parent[max(a, b)] = min(a, b)
			}
		}
	}
}

func root(parent []int32, i int32) int32 {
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

func (u *units) countsOf(unit int32) []count { return u.counts[u.starts[unit]:u.starts[unit+1]] }

// members returns the rows that have weight, sorted by unit.
func (u *units) members(weights []float64) []int32 {
	next, total := make([]int32, len(u.size)), int32(0)
	for unit, size := range u.size {
		next[unit], total = total, total+size
	}
	members := make([]int32, total)
	for i, row := range u.rows {
		if unit := u.unitOf[i]; hasWeight(weights, row) {
			members[next[unit]] = int32(row)
			next[unit]++
		}
	}
	return members
}

func (u *units) countStrata(ctx context.Context, data marginal.Dataset) error {
	members := u.members(data.Weights)
	n, strata := strataOf(data.Y, members)
	starts, counts := make([]int, len(u.size)+1), make([]count, 0, len(members))
	place := slices.Repeat([]int{-1}, n) // of each stratum's latest count
	single := len(members) == len(u.live)
	for unit, size := range u.size {
		if err := poll(ctx, unit); err != nil {
			return err
		}
		for _, s := range strata(members[:size]) {
			if place[s] < starts[unit] {
				place[s], counts = len(counts), append(counts, count{index: s})
			}
			counts[place[s]].rows++
		}
		members, starts[unit+1] = members[size:], len(counts)
		single = single && len(counts) <= starts[unit]+1
	}
	u.strata, u.starts, u.counts, u.single = n, starts, counts, single
	return nil
}

// strataOf returns the number of strata, and a function that lists those of some rows.
// The list may overwrite those rows, and lasts until the next call.
func strataOf(y marginal.Target, rows []int32) (int, func(rows []int32) []int32) {
	switch y := y.(type) {
	case marginal.Classes:
		return len(y.Labels), func(rows []int32) []int32 {
			for i, row := range rows {
				rows[i] = int32(y.Index[row])
			}
			return rows
		}
	case marginal.Tags:
		var tags []int32
		return len(y.Labels), func(rows []int32) []int32 {
			tags = tags[:0]
			for _, row := range rows {
				for j, mark := range y.Row(int(row)) {
					if mark == marginal.Positive {
						tags = append(tags, int32(j))
					}
				}
			}
			return tags
		}
	case marginal.Values:
		cuts := quantiles(y, rows)
		return len(cuts) + 1, func(rows []int32) []int32 {
			for i, row := range rows {
				s, _ := slices.BinarySearch(cuts, y[row])
				rows[i] = int32(s)
			}
			return rows
		}
	}
	return 0, func([]int32) []int32 { return nil }
}

// quantiles returns the values that cut rows into equal ranges, judging by a sample.
func quantiles(y marginal.Values, rows []int32) []float64 {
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

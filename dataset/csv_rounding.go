package dataset

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/marginal/marginal"
)

// minKept is the share of a column's different values that must stay different in float32.
const minKept = 0.75

// checkRounding reports a column that loses too many of its values to float32, as IDs and times do.
// It reads the rows again only if there is a column that might.
func (c *csvCollector) checkRounding() error {
	x := c.features.numbers
	var columns []roundedColumn
	for _, i := range coarseColumns(x) {
		if kept, present := countDistinct(x, i); float64(kept) < minKept*float64(present) {
			columns = append(columns, roundedColumn{feature: i, first: map[float32]string{}, lost: map[string]bool{}})
		}
	}
	if columns == nil {
		return nil
	}
	row := 0
	err := c.eachRow(func(cells [][]byte, line int) error {
		for k, r := range columns {
			columns[k].add(x.Row(row)[r.feature], cells[c.plan[featureRole][r.feature]], line)
		}
		row++
		return nil
	})
	for _, r := range columns {
		if kept, all := len(r.first), len(r.first)+len(r.lost); float64(kept) < minKept*float64(all) {
			return fmt.Errorf("line %d: %s: %w: float32 cannot tell %s apart, and keeps %d of %d different values; "+
				"list a column of IDs in Ignore or Text, and subtract a start from times or positions",
				r.example.line, c.heading.describe(c.plan[featureRole][r.feature]), marginal.ErrValue, r.example.cell, kept, all)
		}
	}
	return err
}

// coarseColumns returns the columns for which float32 is coarse: it skips whole numbers, or has
// under about a thousand values in their range. In any other, it merges only fractions that
// are close for that range, such as positions within a metre on a map of a town.
func coarseColumns(x marginal.Dense) (coarse []int) {
	lo := slices.Repeat([]float32{math.MaxFloat32}, x.Dim)
	hi := slices.Repeat([]float32{-math.MaxFloat32}, x.Dim)
	for row := range x.Len() {
		for i, v := range x.Row(row) { // unlike min and max, comparisons pass over NaN
			if v < lo[i] {
				lo[i] = v
			}
			if v > hi[i] {
				hi[i] = v
			}
		}
	}
	for i := range x.Dim {
		if size := max(hi[i], -lo[i]); size >= exactIntegers || lo[i] <= hi[i] && hi[i]-lo[i] < size/(exactIntegers/1024) {
			coarse = append(coarse, i)
		}
	}
	return coarse
}

// countDistinct counts the different numbers in column i, and the rows that have a number.
func countDistinct(x marginal.Dense, i int) (distinct, present int) {
	column := make([]float32, 0, x.Len())
	for row := range x.Len() {
		if v := x.Row(row)[i]; !math.IsNaN(float64(v)) {
			column = append(column, v)
		}
	}
	slices.Sort(column)
	return len(slices.Compact(column)), len(column)
}

// A roundedColumn counts the different values of a feature, before and after rounding.
type roundedColumn struct {
	feature int
	first   map[float32]string // the first cell that gave each float32
	lost    map[string]bool    // the other values that gave one of those
	example sighting           // the first pair that merged
}

func (r *roundedColumn) add(v float32, cell []byte, line int) {
	switch first, seen := r.first[v]; {
	case math.IsNaN(float64(v)), seen && first == string(cell):
	case !seen:
		r.first[v] = string(cell)
	default:
		if value := exactValue(cell); value != exactValue([]byte(first)) {
			if r.lost[value] = true; r.example.line == 0 {
				r.example = sighting{line, fmt.Sprintf("%.40s and %.40s", first, cell)}
			}
		}
	}
}

// exactValue spells a number in one way. It drops the last digits of a float64,
// which are noise, but none of a longer integer.
func exactValue(cell []byte) string {
	var n numbers
	v, _ := n.parse(cell, 64) // it has been read once
	if math.Abs(v) > 1e14 && !bytes.ContainsAny(cell, ".,eE") {
		return string(cell)
	}
	return strconv.FormatFloat(v, 'e', 13, 64)
}

package dataset

import (
	"bytes"
	"fmt"

	"github.com/marginal/marginal"
)

// exactIntegers is where float32 stops holding every integer.
const exactIntegers = 1 << 24

// ampleSpan is the share of their size over which numbers take 2,048 values of float32 or more.
const ampleSpan = 1.0 / (1 << 12)

// A rounding watches a column of large integers, such as IDs or times, for
// neighbours that differ in the file and not as float32. Any feature is rounded,
// but in such a column little else is left, unless it has an ample span.
type rounding struct {
	last      []byte
	value     float64
	low, high float64
	merged    int    // how many pairs of neighbours
	pair      string // the first of them
	line      int    // in which it ends
}

// roundings has a rounding for each feature that has needed one.
type roundings map[int]*rounding

func (rs roundings) note(feature int, cell []byte, v float64, line int) {
	if bytes.ContainsAny(cell, ".,eE") {
		return
	}
	r := rs[feature]
	if r == nil {
		r = &rounding{low: v, high: v}
		rs[feature] = r
	}
	if v == r.value && !bytes.Equal(cell, r.last) {
		if r.merged++; r.merged == 1 {
			r.line, r.pair = line, fmt.Sprintf("%.40s and %.40s", r.last, cell)
		}
	}
	r.last, r.value = append(r.last[:0], cell...), v
	r.low, r.high = min(r.low, v), max(r.high, v)
}

// checkRounding reports a column in which over a tenth of the rows have merged with the one before.
func (c *csvReader) checkRounding() error {
	rows := c.features.Len() / len(c.plan[featureRole])
	for i, j := range c.plan[featureRole] {
		if r := c.roundings[i]; r != nil && 10*r.merged > rows && r.high-r.low < ampleSpan*max(r.high, -r.low) {
			return fmt.Errorf("line %d: %s: %w: float32 cannot tell %s apart; Ignore a column of IDs, and subtract a start from times",
				r.line, c.heading.describe(j), marginal.ErrValue, r.pair)
		}
	}
	return nil
}

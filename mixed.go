package marginal

import (
	"fmt"
	"math"
)

// Mixed is a table whose columns hold numbers or text, and may have missing values.
// Learners do not take it: the steps Impute and OneHot of package feature turn it
// into rows of numbers. It wraps the caller's slices, which no function of this
// module writes to.
type Mixed []Column

// A Column is one feature of a [Mixed] table. It has Numbers or Text, not both.
type Column struct {
	// Name lets a fitted step find the column in another table, in any order.
	// Either all the columns of a table have names, or none has.
	Name    string
	Numbers []float32 // NaN is a missing value
	Text    []string  // categories, compared byte for byte; "" is a missing value
}

// Len returns the number of rows.
func (x Mixed) Len() int {
	if len(x) == 0 {
		return 0
	}
	return len(x[0].Numbers) + len(x[0].Text)
}

// Subset returns a Mixed with copies of the given rows.
func (x Mixed) Subset(rows []int) Input {
	out := make(Mixed, len(x))
	for j, c := range x {
		out[j] = Column{Name: c.Name, Numbers: gatherOptional(c.Numbers, rows), Text: gatherOptional(c.Text, rows)}
	}
	return out
}

// Validate reports the first column that is of both kinds, has another number of
// rows, lacks a name of its own where others have names, or holds an infinity.
func (x Mixed) Validate() error {
	seen := make(map[string]bool, len(x))
	for j, c := range x {
		switch n := len(c.Numbers) + len(c.Text); {
		case c.Numbers != nil && c.Text != nil:
			return fmt.Errorf("%w: column %d has both Numbers and Text", ErrShape, j)
		case n != x.Len():
			return fmt.Errorf("%w: column %d has %d rows, want %d", ErrShape, j, n, x.Len())
		case (c.Name == "") != (x[0].Name == ""):
			return fmt.Errorf("%w: only one of columns 0 and %d has a name", ErrValue, j)
		case c.Name != "" && seen[c.Name]:
			return fmt.Errorf("%w: two columns are named %.40q", ErrValue, c.Name)
		}
		seen[c.Name] = true
		for i, v := range c.Numbers {
			if math.IsInf(float64(v), 0) {
				return errFeature(i, j, float64(v))
			}
		}
	}
	return nil
}

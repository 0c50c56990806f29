package sequence

import (
	"fmt"

	"github.com/marginal/marginal"
)

// AmbiguousRows holds the rows that may be a comment or a title with as many fields as a token. Such a row
// is a token if an unambiguous row has its label, and otherwise an error.
type AmbiguousRows []ambiguousRow

type ambiguousRow struct {
	Row, line int
	text      string
}

// Check returns the error for the first row that is not a token, with advice on how to settle it.
func (ds AmbiguousRows) Check(labels []string, advice string) error {
	if len(ds) == 0 || labels == nil {
		return nil
	}
	known, left := map[string]bool{}, ds
	for row, label := range labels {
		if len(left) > 0 && left[0].Row == row {
			left = left[1:]
		} else {
			known[label] = true
		}
	}
	for _, d := range ds {
		if !known[labels[d.Row]] {
			return fmt.Errorf("line %d: %w: %.40q may not be a token, as no other has its label; %s", d.line, marginal.ErrFormat, d.text, advice)
		}
	}
	return nil
}

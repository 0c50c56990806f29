package crf

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/marginal/marginal"
)

// doubts are the rows that may be a comment or a title, which has as many fields as a
// token by chance. Such a row is believed if a row beyond doubt has its label.
type doubts []doubt

type doubt struct {
	row, line int
	text      string
}

func (ds doubts) check(labels []string, advice string) error {
	if len(ds) == 0 || labels == nil {
		return nil
	}
	vouched, left := map[string]bool{}, ds
	for row, label := range labels {
		if len(left) > 0 && left[0].row == row {
			left = left[1:]
		} else {
			vouched[label] = true
		}
	}
	for _, d := range ds {
		if !vouched[labels[d.row]] {
			return fmt.Errorf("line %d: %w: %.40q may not be a token, as no other has its label; %s", d.line, marginal.ErrFormat, d.text, advice)
		}
	}
	return nil
}

// startsWithTitle reports whether the first label stands out as the last word of a title would:
// no other row has it, and it alone has small letters or the others are used very often.
func startsWithTitle(labels []string) bool {
	const often = 100
	if len(labels) < 3 || slices.Contains(labels[1:], labels[0]) {
		return false
	}
	hasSmall := func(label string) bool { return strings.ContainsFunc(label, unicode.IsLower) }
	others := slices.Compact(slices.Sorted(slices.Values(labels[1:])))
	return len(labels) > often*len(others) || hasSmall(labels[0]) && !slices.ContainsFunc(others, hasSmall)
}

// isColumnNames reports whether a first line is the header that a spreadsheet or pandas adds.
func isColumnNames(cells []string) bool {
	has := func(names ...string) bool {
		return slices.ContainsFunc(cells, func(cell string) bool { return slices.Contains(names, strings.ToLower(cell)) })
	}
	return has("word", "words", "token", "tokens", "form") && has("label", "labels", "tag", "tags", "ner", "chunk", "pos", "upos")
}

package conll

import (
	"slices"
	"strings"
	"unicode"
)

// mayStartWithTitle reports whether the first line may be a title or column names with a word for each
// column. The format marks neither, so the evidence is a label that no other line has, on a line that
// stands apart: by a blank line, by its separator, or because the other labels are unlike its own.
func (c *reader) mayStartWithTitle(lengths []int) bool {
	if len(c.Labels) < 2 || slices.Contains(c.Labels[1:], c.Labels[0]) {
		return false
	}
	alone := lengths[0] == 1 && slices.Max(lengths) > 1
	return alone || c.tabbed != c.secondTabbed || standsOut(c.Labels[0], c.Labels[1:])
}

// standsOut reports whether only the first label has small letters, or the others are used very often.
func standsOut(first string, rest []string) bool {
	const often = 100
	hasSmall := func(label string) bool { return strings.ContainsFunc(label, unicode.IsLower) }
	others := slices.Compact(slices.Sorted(slices.Values(rest)))
	return len(rest) >= often*len(others) || len(rest) > 1 && hasSmall(first) && !slices.ContainsFunc(others, hasSmall)
}

// isColumnNames reports whether a first line may be the header that a spreadsheet or pandas adds.
func isColumnNames(cells []string) bool {
	has := func(names ...string) bool {
		return slices.ContainsFunc(cells, func(cell string) bool { return slices.Contains(names, strings.ToLower(cell)) })
	}
	return has("word", "words", "token", "tokens", "form") && has("label", "labels", "tag", "tags", "ner", "chunk", "pos", "upos")
}

package conll

import (
	"slices"
	"strings"
	"unicode"
)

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

// isColumnNames reports whether a first line may be the header that a spreadsheet or pandas adds.
func isColumnNames(cells []string) bool {
	has := func(names ...string) bool {
		return slices.ContainsFunc(cells, func(cell string) bool { return slices.Contains(names, strings.ToLower(cell)) })
	}
	return has("word", "words", "token", "tokens", "form") && has("label", "labels", "tag", "tags", "ner", "chunk", "pos", "upos")
}

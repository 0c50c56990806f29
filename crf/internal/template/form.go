package template

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// The kinds of form, which crf.Form describes. Saved models name them, so their results must not change.
const (
	Lower  = "lower"
	Shape  = "shape"
	Case   = "case"
	Prefix = "prefix"
	Suffix = "suffix"
)

// A form is a parsed crf.Form. The zero value leaves a cell as it is.
type form struct {
	kind   string
	length int // of a prefix or a suffix
}

func parseForm(text string) (form, error) {
	if text == "" || text == Lower || text == Shape || text == Case {
		return form{kind: text}, nil
	}
	for _, kind := range []string{Prefix, Suffix} {
		digits, ok := strings.CutPrefix(text, kind)
		if n, err := strconv.Atoi(digits); ok && err == nil && n > 0 {
			return form{kind, n}, nil
		}
	}
	return form{}, fmt.Errorf("has the form %q; want Lower, Shape, Case, or a Prefix or Suffix of at least 1", text)
}

func (f form) apply(word string) string {
	switch f.kind {
	case Lower:
		return fold(word)
	case Shape:
		return shapeOf(word)
	case Case:
		return caseOf(word)
	case Prefix:
		word = fold(word)
		return word[:endOf(word, f.length)]
	case Suffix:
		word = fold(word)
		return word[endOf(word, countCharacters(word)-f.length):]
	}
	return word
}

var folder = cases.Fold() // has no state

// fold returns one string for all words that are a canonical caseless match (Unicode, section 3.13).
func fold(word string) string {
	for i := range len(word) {
		if word[i] >= utf8.RuneSelf {
			return norm.NFC.String(folder.String(norm.NFD.String(word)))
		}
	}
	return strings.ToLower(word)
}

// countCharacters counts the characters that a reader sees, which are Unicode's grapheme clusters.
func countCharacters(word string) (n int) {
	for characters := graphemes.FromString(word); characters.Next(); {
		n++
	}
	return n
}

// endOf returns the length in bytes of the first n characters.
func endOf(word string, n int) (end int) {
	for characters := graphemes.FromString(word); n > 0 && characters.Next(); n-- {
		end = characters.End()
	}
	return end
}

func isCapital(r rune) bool { return unicode.IsUpper(r) || unicode.IsTitle(r) }

// isAttached reports whether r only modifies its neighbour, as an accent, a soft hyphen or the Japanese ー does.
func isAttached(r rune) bool {
	return r >= utf8.RuneSelf && unicode.In(r, unicode.Mark, unicode.Cf, unicode.Lm)
}

// shapeOf writes the class of each run of characters.
func shapeOf(word string) string {
	shape, last := make([]byte, 0, 32), rune(-1)
	for _, r := range norm.NFC.String(word) {
		if class := classOf(r); class != last && !isAttached(r) {
			shape, last = utf8.AppendRune(shape, class), class
		}
	}
	return string(shape)
}

func classOf(r rune) rune {
	switch {
	case isCapital(r):
		return 'A'
	case unicode.IsLower(r):
		return 'a'
	case unicode.IsNumber(r):
		return '9'
	case !unicode.IsLetter(r):
		return r
	// Japanese marks names and loan words by a change of script, as other languages do by case.
	case unicode.Is(unicode.Hiragana, r):
		return 'あ'
	case unicode.Is(unicode.Katakana, r):
		return 'ア'
	case unicode.Is(unicode.Han, r):
		return '字'
	}
	return 'x'
}

// caseOf names the pattern of capitals.
func caseOf(word string) string {
	var capital, small, title, inLetters bool
	for _, r := range word {
		switch {
		case isAttached(r):
			continue
		case isCapital(r):
			title = !inLetters && (title || !capital && !small)
			capital, small = true, small || unicode.IsTitle(r) // ǅ is a capital and a small letter
		case unicode.IsLower(r):
			small = true
		}
		inLetters = unicode.IsLetter(r)
	}
	switch {
	case !capital && !small:
		return "none"
	case !capital:
		return "lower"
	case !small:
		return "upper"
	case title:
		return "title"
	}
	return "mixed"
}

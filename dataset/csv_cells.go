package dataset

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/parse"
)

var spreadsheetError = regexp.MustCompile(`^#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)$`)

// formattedNumber matches what stands for a number and is not read as one: digits with
// thousands separators, a currency or a percent sign, an infinity, or a float that overflows.
var formattedNumber = regexp.MustCompile(`^[-+−(]?\p{Sc}?\pZ?[-−]?(\p{Nd}[\p{Nd}.,'’_\pZ]*([eE][-+]?\d+)?|(?i:inf|infinity))[%\p{Sc}]?[-)]?$`)

var (
	// codeDigits matches digits that belong to a name, as in C85, ID-7, m2 and '01234.
	codeDigits = regexp.MustCompile(`[\pL'][-+_]?\d+`)
	oneNumber  = regexp.MustCompile(`^\D*\d[\d.,'’\pZ]*\D*$`)
	numeral    = regexp.MustCompile(`[-+\d.,]+`)
)

// unitOf returns the text around a cell's number, as in 5 kg, R$ 7.50 and <0.1.
// A cell with no number, or with several as a date or a range has, is returned whole.
func unitOf(cell string) string {
	if !strings.ContainsAny(cell, "0123456789") || !oneNumber.MatchString(codeDigits.ReplaceAllString(cell, "")) {
		return cell
	}
	return numeral.ReplaceAllString(cell, "")
}

// isNoName reports whether a cell more likely stands for a lost value than for a name.
func isNoName(cell string) bool {
	return parse.IsMissing([]byte(cell)) || spreadsheetError.MatchString(cell)
}

// isNumber reports whether a cell could be read as a feature.
func isNumber(cell []byte) bool {
	_, ok := parse.Number(cell)
	return ok
}

// isWord reports whether a cell is neither a number nor a missing value.
func isWord(cell string) bool { return !isNumber([]byte(cell)) && !isNoName(cell) }

// integerLabel matches 7, +7 and 7.0 and NumPy's 7.00e+00, but no code such as 007 or 7e1.
var integerLabel = regexp.MustCompile(`^[-+]?((0|[1-9]\d*)([.,]0{1,2}|[.,]0{4,})?|\d\.\d+e\+\d\d)$`)

func integerOf(cell string) (n int64, ok bool) {
	if !integerLabel.MatchString(cell) {
		return 0, false
	}
	return parseInt([]byte(strings.Replace(cell, ",", ".", 1)))
}

func labelOf(cell string) marginal.Label {
	if n, ok := integerOf(cell); ok && int64(int(n)) == n {
		return marginal.NewLabel(int(n))
	}
	return marginal.NewLabel(unescape(cell))
}

// needsEscape reports whether a spreadsheet would take text for a formula or a
// number, or the reader for anything but text. It looks past apostrophes, so that
// escaping can be undone.
func needsEscape(text string) bool {
	text = strings.TrimLeft(text, "'")
	bare := strings.TrimSpace(text)
	first, _ := utf8.DecodeRuneInString(bare)
	return bare != "" && (strings.ContainsRune("=+-@＝＋－＠", first) || text[0] == '\t' ||
		isNumber([]byte(bare)) || formattedNumber.MatchString(bare) || isNoName(bare) || strings.HasPrefix(bare, pandasUnnamed))
}

// escape returns text as a cell, marked as text by an apostrophe and quoted where needed.
func escape(text string) string {
	if needsEscape(text) && !inApostrophes(text) {
		if text = "'" + text; inApostrophes(text) { // as 5' now is, which would read as written
			text = "'" + text
		}
	}
	if strings.ContainsAny(text, separators+"\"\n\ufeff") || strings.TrimSpace(text) != text || strings.HasPrefix(text, "#") {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}

// unescape drops the apostrophes that escape adds, and no others.
func unescape(cell string) string {
	text, marked := strings.CutPrefix(cell, "'")
	switch {
	case !marked || inApostrophes(cell) || !needsEscape(text):
		return cell
	case inApostrophes(text):
		return text[1:]
	}
	return text
}

// inApostrophes reports whether text is quoted as in 'red' or '1'. Such a cell is read as written.
func inApostrophes(text string) bool {
	return len(text) > 2 && text[0] == '\'' && text[1] != '\'' && text[len(text)-1] == '\''
}

func checkUTF8(text string) error {
	if !utf8.ValidString(text) {
		return fmt.Errorf("%w: %.40q is not UTF-8; save the file as CSV UTF-8", marginal.ErrFormat, text)
	}
	return nil
}

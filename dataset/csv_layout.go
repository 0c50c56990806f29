package dataset

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/marginal/marginal"
)

// openRecords finds the separator, and passes over the lines of Skip.
func (f CSV) openRecords(lines [][]byte) (*records, error) {
	r := &records{lines: lines, separator: byte(f.Separator), read: min(f.Skip, len(lines))}
	// Excel lets a first line such as sep=; declare the separator.
	if declared, ok := strings.CutPrefix(string(r.peek()), "sep="); ok && declared != "" &&
		strings.Contains(separators, declared[:1]) && strings.TrimSpace(declared[1:]) == "" {
		r.separator = cmp.Or(r.separator, declared[0])
		r.read++
	}
	if r.separator == 0 {
		var err error
		if r.separator, err = findSeparator(lines[r.read:], f.Comments); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// findSeparator returns the separator that most of the first lines have outside quotes.
// Spaces count only if there is no other. A comma yields to a tab or a semicolon, which
// spreadsheets write where the comma is the decimal mark. Any other tie is an error.
func findSeparator(lines [][]byte, comments Comments) (byte, error) {
	const sampleLines = 32
	skipsHashes := comments != NoComments && slices.ContainsFunc(lines, func(line []byte) bool { return len(bytes.TrimSpace(line)) > 0 && !hasHash(line) })
	var linesWith [256]int
	sampled, quoted := 0, false
	for _, line := range lines {
		if line = bytes.TrimSpace(line); len(line) == 0 || skipsHashes && !quoted && hasHash(line) {
			continue
		}
		var has [256]bool
		for _, c := range line {
			if quoted = quoted != (c == '"'); !quoted && !has[c] {
				has[c] = true
				linesWith[c]++
			}
		}
		if sampled++; sampled == sampleLines {
			break
		}
	}
	candidates := []byte("\t;|,")
	slices.SortStableFunc(candidates, func(a, b byte) int { return linesWith[b] - linesWith[a] })
	switch best, next := candidates[0], candidates[1]; {
	case linesWith[best] == 0 && linesWith[' '] > 0:
		return ' ', nil
	case linesWith[best] == 0:
		return ',', nil
	case linesWith[next] == linesWith[best] && (next != ',' || best == '|'):
		return 0, fmt.Errorf("%w: %q or %q may part the cells; set Separator", marginal.ErrFormat, best, next)
	}
	return candidates[0], nil
}

// skipPreamble moves r to the header, or to the first row if there is none.
// It returns the first title that it passed over, if any.
func (f CSV) skipPreamble(r *records) (title sighting, err error) {
	first, hashed, err := f.nextPlainRow(r)
	switch {
	case err != nil:
		return title, err
	case first < 0 && len(hashed) > 0 && f.Comments == CheckedComments:
		return title, errComment(r, hashed[0])
	case first < 0:
		return title, errNoRows
	}
	row := r.cells
	// A title is a lone cell of text above a row of names.
	for below, above := r, hashed; f.Header != NoHeader && !slices.ContainsFunc(below.cells, isNumber); {
		if filledWidth(below.cells) > 1 {
			if below != r {
				title = sighting{first + 1, string(r.lines[first])}
			}
			first, row, hashed = below.line-1, below.cells, above
			break
		}
		below = below.from(below.read)
		at, more, err := f.nextPlainRow(below)
		if above = append(above, more...); at < 0 || err != nil {
			break
		}
	}
	if r.read = first; f.Comments != CheckedComments {
		return title, nil
	}
	// NumPy writes its header as a comment.
	if last := len(hashed) - 1; last >= 0 && f.Header != NoHeader && slices.ContainsFunc(row, isNumber) {
		if n := len(r.cellsOf(uncommented(r.lines[hashed[last]]))); filledWidth(row) <= n && n <= len(row) {
			r.read, hashed = hashed[last], hashed[:last]
		}
	}
	for _, at := range hashed {
		if !r.isComment(r.lines[at], len(row)) {
			return title, errComment(r, at)
		}
	}
	return title, nil
}

// nextPlainRow reads the next row that has a filled cell and cannot be a comment. It returns the
// index of its line, or -1 at the end, and those of the lines before it that start with #.
func (f CSV) nextPlainRow(r *records) (at int, hashed []int, err error) {
	for line := r.peek(); line != nil; line = r.peek() {
		if at = r.read; f.Comments != NoComments && hasHash(line) {
			hashed = append(hashed, at)
			r.read++
		} else if err := r.split(); err != nil || filledWidth(r.cells) > 0 {
			return at, hashed, err
		}
	}
	return -1, hashed, nil
}

// hasHash reports whether a line starts with a #, other than that of a spreadsheet's #N/A or #DIV/0!.
func hasHash(line []byte) bool {
	if line = bytes.TrimLeft(line, " "); len(line) == 0 || line[0] != '#' {
		return false
	}
	if end := bytes.IndexAny(line, separators); end >= 0 {
		line = line[:end]
	}
	return !isNoName(string(line))
}

// uncommented returns a line without the # signs that start it.
func uncommented(line []byte) []byte { return bytes.TrimLeft(line, "# ") }

// isComment reports whether a line that starts with # cannot be a row of so many fields,
// whole or broken: it has another number, and a space after the # or no separator.
func (r *records) isComment(line []byte, fields int) bool {
	rest := bytes.TrimLeft(bytes.TrimLeft(line, " "), "#")
	spaced := len(rest) == 0 || rest[0] == ' '
	if spaced && r.separator == ' ' {
		return true
	}
	return (spaced || bytes.IndexByte(rest, r.separator) < 0) && len(r.cellsOf(line)) != fields
}

func errComment(r *records, at int) error {
	return fmt.Errorf("line %d: %w: %.40q may be a comment or a row; set Comments to WithComments or NoComments", at+1, marginal.ErrFormat, r.lines[at])
}

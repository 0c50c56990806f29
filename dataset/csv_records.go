package dataset

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/parse"
)

// records splits text into rows of cells by RFC 4180. Unlike encoding/csv it allows
// padding around quotes, lines that end in CR and runs of spaces as the separator.
type records struct {
	text      *parse.Lines
	separator byte
	line      int                    // on which the last row starts
	cells     [][]byte               // of the last row, valid until the next
	unquoted  []byte                 // holds the cells of a row that has quotes
	hashed    bool                   // the last row starts with #
	isComment func(line []byte) bool // of a line that starts with #; nil if none is
}

// sampleLines is how many lines decide the separator and whether there is a title.
const sampleLines = 32

func newRecords(text *parse.Lines, separator byte) *records {
	if len(text.Peek(1)) > 0 {
		first, _ := text.Sample().Next()
		// Excel lets a first line such as sep=; declare the separator.
		if declared, ok := strings.CutPrefix(string(first), "sep="); ok && isDeclared(declared) {
			separator = cmp.Or(separator, declared[0])
			text.Skip(1)
		}
	}
	if sample := plainSample(text); separator == 0 {
		separator = commonestSeparator(sample)
	}
	return &records{text: text, separator: separator}
}

func isDeclared(text string) bool {
	return text != "" && strings.Contains(separators, text[:1]) && strings.TrimSpace(text[1:]) == ""
}

// commonestSeparator returns the separator that most lines have outside quotes.
// Spaces count only if there is no other, since they also pad cells and part words.
func commonestSeparator(sample [][]byte) byte {
	var linesWith [256]int
	var has [256]bool
	quoted := false
	for _, line := range sample {
		clear(has[:])
		for _, c := range line {
			if quoted = quoted != (c == '"'); !quoted && !has[c] {
				has[c] = true
				linesWith[c]++
			}
		}
	}
	best := slices.MaxFunc([]byte(strings.TrimSuffix(separators, " ")), func(a, b byte) int { return linesWith[a] - linesWith[b] })
	switch {
	case linesWith[best] > 0:
		return best
	case has[' ']:
		return ' '
	}
	return ','
}

// next reads the next row that is not blank, and reports whether there is one.
func (r *records) next() (bool, error) {
	for line, ok := r.text.Next(); ok; line, ok = r.text.Next() {
		if r.hashed = hasHash(line); r.hashed && r.isComment != nil && r.isComment(line) {
			continue
		}
		r.line, r.cells = r.text.Number(), r.cells[:0]
		if r.separator != ' ' && bytes.IndexByte(line, '"') < 0 {
			r.splitPlain(line)
		} else if err := r.splitQuoted(line); err != nil {
			return false, err
		}
		if slices.ContainsFunc(r.cells, isFilled) {
			return true, nil
		}
	}
	return false, r.text.Err()
}

func isFilled(cell []byte) bool { return len(cell) > 0 }

// trim is bytes.TrimSpace, quicker where there is nothing to do.
func trim(cell []byte) []byte {
	const first, count = '!', utf8.RuneSelf - '!'
	if n := len(cell); n > 0 && cell[0]-first < count && cell[n-1]-first < count {
		return cell
	}
	return bytes.TrimSpace(cell)
}

func (r *records) splitPlain(line []byte) {
	cells, separator, start := r.cells, r.separator, 0
	for i, c := range line {
		if c == separator {
			cells, start = append(cells, trim(line[start:i])), i+1
		}
	}
	cells = append(cells, trim(line[start:]))
	r.cells = cells
}

func (r *records) splitQuoted(line []byte) error {
	r.unquoted = r.unquoted[:0]
	for more := true; more; {
		if line = r.skipPadding(line); len(line) == 0 && r.separator == ' ' {
			break
		}
		start := len(r.unquoted)
		quoted := len(line) > 0 && line[0] == '"'
		if quoted {
			var err error
			if line, err = r.unquote(line[1:]); err != nil {
				return err
			}
		}
		var cell []byte
		cell, line, more = bytes.Cut(line, []byte{r.separator})
		if cell = trim(cell); quoted && len(cell) > 0 {
			return fmt.Errorf("line %d: %w: %.40q follows a closing quote; double the quotes inside a cell, or set Separator", r.text.Number(), marginal.ErrFormat, cell)
		}
		r.unquoted = append(r.unquoted, cell...)
		r.cells = append(r.cells, r.unquoted[start:])
	}
	return nil
}

func (r *records) skipPadding(line []byte) []byte {
	for len(line) > 0 && (line[0] == ' ' || line[0] == '\t' && r.separator != '\t') {
		line = line[1:]
	}
	return line
}

// unquote copies a cell up to its closing quote, on this line or a later one, and
// returns what follows it.
func (r *records) unquote(line []byte) ([]byte, error) {
	for {
		part, rest, closed := bytes.Cut(line, []byte(`"`))
		r.unquoted = append(r.unquoted, part...)
		switch {
		case closed && !bytes.HasPrefix(rest, []byte(`"`)):
			return rest, nil
		case closed:
			r.unquoted, line = append(r.unquoted, '"'), rest[1:]
		default:
			var ok bool
			if line, ok = r.text.Next(); !ok && r.text.Err() != nil {
				return nil, r.text.Err()
			} else if !ok {
				return nil, fmt.Errorf("line %d: %w: a quote is never closed", r.line, marginal.ErrFormat)
			}
			r.unquoted = append(r.unquoted, '\n')
		}
	}
}

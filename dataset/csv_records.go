package dataset

import (
	"bytes"
	"fmt"
	"io"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/parse"
)

// readLines returns all the lines of a file, since its last may decide what a column is.
func readLines(r io.Reader) ([][]byte, error) {
	text, err := parse.OpenLines(r)
	if err != nil {
		return nil, err
	}
	var memory parse.Pile[byte]
	var lines [][]byte
	for line, ok := text.Next(); ok; line, ok = text.Next() {
		lines = append(lines, memory.Keep(line))
	}
	return lines, text.Err()
}

// records splits lines into rows of cells by RFC 4180. Unlike encoding/csv it allows
// padding around quotes, and runs of spaces as the separator.
type records struct {
	lines     [][]byte
	separator byte
	read      int      // how many lines have been passed
	line      int      // on which the last row starts, from 1
	cells     [][]byte // of the last row, valid until the next
	unquoted  []byte   // holds the cells of a row that has quotes
}

// from returns records of the same file that start after so many lines.
func (r *records) from(read int) *records {
	return &records{lines: r.lines, separator: r.separator, read: read}
}

// peek passes over blank lines and returns the next line, or nil at the end.
func (r *records) peek() []byte {
	for ; r.read < len(r.lines); r.read++ {
		line := r.lines[r.read]
		if len(bytes.TrimSpace(line)) > 0 || r.separator == '\t' && bytes.IndexByte(line, '\t') >= 0 {
			return line
		}
	}
	return nil
}

// split reads the row that starts with the line which peek returned.
func (r *records) split() error {
	line := bytes.TrimPrefix(r.lines[r.read], []byte("\ufeff")) // files that were joined each bring their byte-order mark
	r.read++
	r.line, r.cells = r.read, r.cells[:0]
	if r.separator == ' ' || bytes.IndexByte(line, '"') >= 0 {
		return r.splitQuoted(line)
	}
	cells, separator, start := r.cells, r.separator, 0
	for i, c := range line {
		if c == separator {
			cells, start = append(cells, bytes.TrimSpace(line[start:i])), i+1
		}
	}
	cells = append(cells, bytes.TrimSpace(line[start:]))
	r.cells = cells
	return nil
}

// cellsOf splits a line on its own. It returns nil if the quotes are wrong.
func (r *records) cellsOf(line []byte) [][]byte {
	one := records{lines: [][]byte{line}, separator: r.separator}
	if one.split() != nil {
		return nil
	}
	return one.cells
}

// filledWidth counts the cells up to the last that is not empty.
func filledWidth(cells [][]byte) int {
	n := len(cells)
	for n > 0 && len(cells[n-1]) == 0 {
		n--
	}
	return n
}

func (r *records) splitQuoted(line []byte) error {
	r.unquoted = r.unquoted[:0]
	for more := true; more; {
		for len(line) > 0 && (line[0] == ' ' || line[0] == '\t' && r.separator != '\t') {
			line = line[1:]
		}
		if len(line) == 0 && r.separator == ' ' {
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
		if cell = bytes.TrimSpace(cell); quoted && len(cell) > 0 {
			return fmt.Errorf("line %d: %w: %.40q follows a closing quote; double the quotes inside a cell, or set Separator", r.read, marginal.ErrFormat, cell)
		}
		r.unquoted = append(r.unquoted, cell...)
		r.cells = append(r.cells, r.unquoted[start:])
	}
	return nil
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
		case r.read == len(r.lines):
			return nil, fmt.Errorf("line %d: %w: a quote is never closed", r.line, marginal.ErrFormat)
		default:
			r.unquoted, line = append(r.unquoted, '\n'), r.lines[r.read]
			r.read++
		}
	}
}

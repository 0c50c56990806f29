package dataset

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/parse"
)

// Comments says what a line of a CSV file is if it starts with #.
type Comments int

// The ways to read such a line.
const (
	// CheckedComments passes over it, unless it is the header, as NumPy writes that, or
	// could be a row. If only some rows start with #, they might be comments: that is an error.
	CheckedComments Comments = iota
	// WithComments always passes over it.
	WithComments
	// NoComments reads it as any other line.
	NoComments
)

func hasHash(line []byte) bool {
	line = bytes.TrimLeft(line, " ")
	return len(line) > 0 && line[0] == '#'
}

// uncommented returns a line without the # signs that start it.
func uncommented(line []byte) []byte { return bytes.TrimLeft(line, "# ") }

// isProse reports whether a line that starts with # does so as comments do, and names do not.
func isProse(line []byte, separator byte) bool {
	rest := bytes.TrimLeft(bytes.TrimLeft(line, " "), "#")
	return bytes.IndexByte(rest, separator) < 0 || rest[0] == ' ' || bytes.Contains(line, []byte("##"))
}

// plainSample reads ahead, past any comments at the start, and returns the lines without a #.
// If all have one, it returns them all.
func plainSample(text *parse.Lines) [][]byte {
	const mostLines = 4096
	sample := text.Peek(sampleLines)
	for n := sampleLines; len(sample) == n && n < mostLines && (hasHash(sample[n-1]) || hasHash(sample[n/2])); {
		n *= 2
		sample = text.Peek(n)
	}
	if !slices.ContainsFunc(sample, func(line []byte) bool { return !hasHash(line) }) {
		return sample
	}
	return slices.DeleteFunc(sample, hasHash)
}

// cellsIn splits a line on its own. It returns nil if the quotes are wrong.
func (r *records) cellsIn(line []byte) [][]byte {
	one := records{text: new(parse.Lines).Sample(), separator: r.separator}
	if one.splitQuoted(line) != nil {
		return nil
	}
	return one.cells
}

// filledWidth counts the cells up to the last that is filled.
func filledWidth(cells [][]byte) int {
	n := len(cells)
	for n > 0 && !isFilled(cells[n-1]) {
		n--
	}
	return n
}

func fits(cells, row [][]byte) bool {
	return filledWidth(row) <= len(cells) && filledWidth(cells) <= len(row)
}

// A hashLine is a line that starts with #, and its number.
type hashLine struct {
	number int
	text   []byte
}

// skipPreamble passes over the comments before the first row and, if a row of names
// follows them, over rows of one cell of text. It reads on in a copy that ends with the sample.
func (r *records) skipPreamble(header Header, comments Comments) {
	var hashed []hashLine
	trial := records{text: r.text.Sample(), separator: r.separator}
	trial.isComment = func(line []byte) bool {
		hashed = append(hashed, hashLine{trial.text.Number(), line})
		return comments != NoComments
	}
	ok, _ := trial.next()
	first, leading := trial.line, hashed
	var row [][]byte // the first without a #
	for _, cell := range trial.cells {
		row = append(row, bytes.Clone(cell))
	}
	for ; header != NoHeader && ok && !slices.ContainsFunc(trial.cells, isNumber); ok, _ = trial.next() {
		if slices.IndexFunc(trial.cells, isFilled) < filledWidth(trial.cells)-1 {
			r.text.Skip(trial.line - 1)
			return
		}
	}
	if comments == CheckedComments {
		first = cmp.Or(r.firstRowAmong(leading, row, header), first)
	}
	r.text.Skip(first - 1)
}

// firstRowAmong returns the number of the first line with a # that is no comment, or 0.
// The row that follows the lines is nil if there is none.
func (r *records) firstRowAmong(lines []hashLine, row [][]byte, header Header) int {
	for i, line := range lines {
		if header == NoHeader {
			cells := r.cellsIn(line.text)
			if filledWidth(cells) > 1 && (row == nil || fits(cells, row)) || !isProse(line.text, r.separator) && row == nil {
				return line.number
			}
			continue
		}
		below := row
		if i+1 < len(lines) {
			below = r.cellsIn(lines[i+1].text)
		}
		names := r.cellsIn(uncommented(line.text))
		if fits(names, below) && (row == nil || fits(names, row)) && slices.ContainsFunc(below, isNumber) {
			return line.number
		}
	}
	return 0
}

// A commentCheck tells the comments below the first row of a table from its rows.
type commentCheck struct {
	setting    Comments
	textFirst  bool     // the first column is not of numbers, so a cell of it may start with #
	hashed     sighting // the first row that does
	plainsSeen bool     // some row does not
}

// isComment takes a line that starts with #.
func (c *csvReader) isComment(line []byte) bool {
	if c.comments.setting != CheckedComments {
		return c.comments.setting == WithComments
	}
	cells := c.cellsIn(line)
	switch {
	case len(cells) > 0 && isNoName(string(cells[0])): // such as #N/A
		return false
	case !c.comments.textFirst:
		return len(cells) < max(c.heading.width, 2) || !lostNumber.Match(cells[0])
	}
	return isProse(line, c.separator) && (len(cells) < c.heading.width || !slices.ContainsFunc(cells, isNumber))
}

// note takes the first cell of a row, and whether its line starts with #.
func (c *commentCheck) note(cell []byte, line int, hashed bool) {
	if c.plainsSeen = c.plainsSeen || !hashed; hashed && c.hashed.line == 0 {
		c.hashed = sighting{line, string(cell)}
	}
}

func (c *commentCheck) check() error {
	if c.setting != CheckedComments || !c.plainsSeen || c.hashed.line == 0 {
		return nil
	}
	return fmt.Errorf("line %d: %w: %.40q may start a comment or a row; set Comments to WithComments or NoComments", c.hashed.line, marginal.ErrFormat, c.hashed.cell)
}

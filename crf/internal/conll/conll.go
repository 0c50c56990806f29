// Package conll reads text in CoNLL columns. crf.CoNLL describes the format.
package conll

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/internal/sequence"
	"github.com/marginal/marginal/crf/internal/template"
	"github.com/marginal/marginal/internal/parse"
)

// Format has the settings of crf.CoNLL, which describes them.
type Format struct {
	Templates      []template.Template
	Label, Columns int
	Comments       bool
	Skip           int
}

// Text is sentences with the features that the templates made.
type Text struct {
	sequence.Chains
	Templates *template.Applied
	Tokens    [][]string // the cells of each node
	Columns   int        // with the label
}

// Sentence applies the templates to one sentence.
func (f Format) Sentence(tokens [][]string) (text Text, err error) {
	if len(tokens) == 0 {
		return text, fmt.Errorf("%w: there are no tokens", marginal.ErrEmpty)
	}
	width := len(tokens[0])
	for i, token := range tokens {
		if len(token) != width {
			return text, fmt.Errorf("%w: token %d has %d columns, and token 0 has %d", marginal.ErrShape, i, len(token), width)
		}
	}
	if f.Columns == 0 && (f.Label == 0 || f.Label == width+1) {
		f.Columns = width + 1
	}
	templates, _, err := f.layout(width)
	if err != nil {
		return text, err
	}
	var b sequence.Builder
	templates.Expand(&b, tokens)
	text.Templates = templates.Applied(tokens)
	text.Chains, err = b.Finish(nil)
	return text, err
}

// layout returns the templates for lines of the given width, and the column of labels,
// which is one past the width if they have none.
func (f Format) layout(width int) (*template.Expander, int, error) {
	columns := cmp.Or(f.Columns, width)
	label := cmp.Or(f.Label, columns)
	switch {
	case f.Columns < 0 || label < 1 || label > columns:
		return nil, 0, fmt.Errorf("%w: the label is in column %d of %d", marginal.ErrSetting, label, columns)
	case width != columns && (label != columns || width != columns-1):
		return nil, 0, fmt.Errorf("%w: there are %d columns, want %d with the label", marginal.ErrShape, width, columns)
	}
	templates, err := template.NewExpander(f.Templates, width, label)
	return templates, label, err
}

type reader struct {
	sequence.Builder
	format       Format
	templates    *template.Expander // nil before the first token
	label        int
	skipped      int
	firstLine    int   // of the first token
	gaps         []int // of the line in hand: where it has an empty cell between tabs
	firstGaps    []int
	tabbed       bool // tabs part the first token
	secondTabbed bool
	cells        parse.Pile[string] // the memory of tokens
	tokens       [][]string
	token        []string
}

// Read reads a file.
func (f Format) Read(r io.Reader) (text Text, err error) {
	c := &reader{format: f}
	if err := sequence.ReadLines(r, c); err != nil {
		return text, err
	}
	if err := c.Ambiguous.Check(c.Labels, "set Comments if # starts a comment, or part the columns by tabs"); err != nil {
		return text, err
	}
	if text.Chains, err = c.Finish(nil); err != nil {
		return text, err
	}
	if f.Skip == 0 && (isColumnNames(c.tokens[0]) || c.mayStartWithTitle(text.Lengths)) {
		return text, fmt.Errorf("line %d: %w: %.40q may be a title or column names; set Skip to 1 if it is, or to -1 if it is a token",
			c.firstLine, marginal.ErrFormat, strings.Join(c.tokens[0], " "))
	}
	text.Templates, text.Tokens, text.Columns = c.templates.Applied(c.tokens), c.tokens, max(len(c.tokens[0]), c.label)
	return text, nil
}

// In CoNLL-U, a line that is not a word has such an ID, and no head.
const conllUColumns, conllUHead = 10, 6

var conllUNonWord = regexp.MustCompile(`^\d+[-.]\d+$`)

func (c *reader) ReadLine(line []byte, number int) error {
	if c.skipped < c.format.Skip {
		c.skipped++
		return nil
	}
	if line = sequence.TrimBlanks(line); c.format.Comments && line[0] == '#' {
		return nil
	}
	tabbed := c.split(line)
	switch {
	case c.token[0] == "-DOCSTART-":
		return c.EndChain()
	case len(c.token) == conllUColumns && c.token[conllUHead] == "_" && conllUNonWord.MatchString(c.token[0]):
		return nil
	case c.templates == nil:
		c.firstLine, c.firstGaps = number, slices.Clone(c.gaps)
		if err := c.start(tabbed); err != nil {
			return c.withAdvice(err)
		}
	case tabbed != c.tabbed && c.mayBeComment():
		return c.withAdvice(fmt.Errorf("%w: of %.40q and the first token, %.40q, only one has tabs", marginal.ErrFormat, line, c.tokens[0][0]))
	case len(c.token) != len(c.tokens[0]):
		return c.withAdvice(fmt.Errorf("%w: %.40q has %d columns, and the first token, %.40q, has %d",
			marginal.ErrFormat, line, len(c.token), c.tokens[0][0], len(c.tokens[0])))
	case len(c.gaps) == len(c.firstGaps) && !slices.Equal(c.gaps, c.firstGaps):
		return fmt.Errorf("%w: %.40q and the first token have empty cells in different columns; write _ in an empty cell, and one tab between cells",
			marginal.ErrFormat, line)
	}
	// Comments come before a sentence, and have spaces. The word # may have the tag #.
	if !tabbed && c.token[0] == "#" && c.token[len(c.token)-1] != "#" && c.startsSentence() {
		c.MarkAmbiguous(line, number)
	}
	if len(c.tokens) == 1 {
		c.secondTabbed = tabbed
	}
	c.tokens = append(c.tokens, c.cells.Keep(c.token))
	if c.label <= len(c.token) {
		c.Labels = append(c.Labels, c.token[c.label-1])
	}
	return nil
}

// startsSentence reports whether every line since the last blank one may be a comment.
func (c *reader) startsSentence() bool {
	return len(c.tokens) == len(c.Rows) || len(c.Ambiguous) > 0 && c.Ambiguous[len(c.Ambiguous)-1].Row == len(c.Labels)-1
}

// start takes the layout of the file from its first token.
func (c *reader) start(tabbed bool) (err error) {
	if !slices.ContainsFunc(c.token, func(cell string) bool { return len(cell) < 3 || cell[0] != '"' || cell[len(cell)-1] != '"' }) {
		return fmt.Errorf("%w: every column is in quotes; save the file without them", marginal.ErrFormat)
	}
	c.tabbed = tabbed
	c.templates, c.label, err = c.format.layout(len(c.token))
	return err
}

// mayBeComment reports whether this token or the first starts with #.
func (c *reader) mayBeComment() bool {
	return !c.format.Comments && (c.token[0][0] == '#' || len(c.tokens) > 0 && c.tokens[0][0][0] == '#')
}

func (c *reader) withAdvice(err error) error {
	if c.mayBeComment() {
		return fmt.Errorf("%w; if # starts a comment, set Comments", err)
	}
	if len(c.tokens) == 1 || len(c.token) == 1 && c.tokens == nil {
		return fmt.Errorf("%w; if the file starts with a title, set Skip", err)
	}
	return err
}

// split puts the cells of a line in c.token.
func (c *reader) split(line []byte) (tabbed bool) {
	separator := []byte(" ")
	if tabbed = bytes.IndexByte(line, '\t') >= 0; tabbed {
		separator = []byte("\t")
	}
	c.token, c.gaps = c.token[:0], c.gaps[:0]
	for cell := range bytes.SplitSeq(line, separator) {
		if cell = sequence.TrimBlanks(cell); len(cell) > 0 {
			c.token = append(c.token, c.Pool.String(cell))
		} else if tabbed {
			c.gaps = append(c.gaps, len(c.token))
		}
	}
	return tabbed
}

func (c *reader) EndChain() error {
	if c.templates != nil {
		c.templates.Expand(&c.Builder, c.tokens[len(c.Rows):])
	}
	return nil
}

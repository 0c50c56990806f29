package crf

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/parse"
)

// CoNLL holds the settings for a file with a line of columns for each token, and a blank
// line after each sentence. Tabs part the columns or, in a line without any, spaces.
// Columns count from 1. The zero value reads a word, any tags, and a label:
//
//	He       PRP  B-NP
//	reckons  VBZ  B-VP
//
// The lines -DOCSTART- of CoNLL-2003 are passed over, and so are the ranges and empty
// nodes of CoNLL-U, whose IDs are like 1-2 and 1.1, and a header such as "word pos label".
type CoNLL struct {
	// Templates make the features. The default is the [Window] of all columns but the label's.
	Templates []Template
	// Label is the column of the labels. 0 means the last.
	Label int
	// Columns, if not 0, is how many a line has with its label. Where that is the last,
	// a file without it is read too, and has no targets.
	Columns int
	// Comments passes over lines that start with #, which are otherwise tokens.
	Comments bool
}

// A Corpus is sentences. Its X is [Graphs], a chain for each, with feature.Strings on
// the nodes. Its Y is marginal.Classes of strings, or nil if there are no labels.
type Corpus struct {
	marginal.Dataset
	Tokens [][]string // the columns of each row, as the file has them

	columns int // with the label
}

// Like returns the settings for a file to test on or to tag. It must have the columns
// of train, so that it gets the same features, but may lack a last column of labels.
func (f CoNLL) Like(train Corpus) CoNLL {
	f.Columns = train.columns
	return f
}

// Read reads sentences. An error gives the line and the cause.
func (f CoNLL) Read(r io.Reader) (Corpus, error) {
	corpus, err := (&conllReader{format: f}).read(r)
	if err != nil {
		return Corpus{}, fmt.Errorf("crf: conll: %w", err)
	}
	return corpus, nil
}

// Sentence returns the chain that Read would give for one sentence, to tag text that is
// not in a file. Each token has its columns, without the label if that is the last.
func (f CoNLL) Sentence(tokens [][]string) (Graphs, error) {
	if len(tokens) == 0 {
		return Graphs{}, fmt.Errorf("crf: conll: %w: there are no tokens", marginal.ErrEmpty)
	}
	width := len(tokens[0])
	for i, token := range tokens {
		if len(token) != width {
			return Graphs{}, fmt.Errorf("crf: conll: %w: token %d has %d columns, and token 0 has %d", marginal.ErrShape, i, len(token), width)
		}
	}
	if f.Columns == 0 && (f.Label == 0 || f.Label == width+1) {
		f.Columns = width + 1
	}
	templates, _, err := f.layout(width)
	if err != nil {
		return Graphs{}, fmt.Errorf("crf: conll: %w", err)
	}
	var b chainBuilder
	templates.expand(&b, tokens)
	b.origin = templates.origin(tokens)
	return b.graphs(nil)
}

// layout returns the templates for lines of the given width, and the column of labels,
// which is one past the width if they have none.
func (f CoNLL) layout(width int) (*expander, int, error) {
	columns := cmp.Or(f.Columns, width)
	label := cmp.Or(f.Label, columns)
	switch {
	case f.Columns < 0 || label < 1 || label > columns:
		return nil, 0, fmt.Errorf("%w: the label is in column %d of %d", marginal.ErrSetting, label, columns)
	case width != columns && (label != columns || width != columns-1):
		return nil, 0, fmt.Errorf("%w: there are %d columns, want %d with the label", marginal.ErrShape, width, columns)
	}
	templates, err := newExpander(f.Templates, width, label)
	return templates, label, err
}

type conllReader struct {
	chainBuilder
	format    CoNLL
	templates *expander // nil before the first token
	label     int
	firstLine int                // of the first token
	tabbed    bool               // tabs part the first token
	cells     parse.Pile[string] // the memory of tokens
	tokens    [][]string
	token     []string
}

func (c *conllReader) read(r io.Reader) (Corpus, error) {
	if err := readSequences(r, c); err != nil {
		return Corpus{}, err
	}
	if err := c.doubts.check(c.labels, "set Comments if # starts a comment, or part the columns by tabs"); err != nil {
		return Corpus{}, err
	}
	if !c.tabbed && startsWithTitle(c.labels) {
		return Corpus{}, fmt.Errorf("line %d: %w: %.40q may be a title, as no other line has such a label; remove it, or part the columns by tabs",
			c.firstLine, marginal.ErrFormat, strings.Join(c.tokens[0], " "))
	}
	if c.templates != nil {
		c.origin = c.templates.origin(c.tokens)
	}
	data, err := c.dataset(nil)
	if err != nil {
		return Corpus{}, err
	}
	return Corpus{data, c.tokens, max(len(c.tokens[0]), c.label)}, nil
}

// In CoNLL-U, a line that is not a word has such an ID, and no head.
const conllUColumns, conllUHead = 10, 6

var conllUNonWord = regexp.MustCompile(`^\d+[-.]\d+$`)

func (c *conllReader) readLine(line []byte, number int) error {
	if line = trimBlanks(line); c.format.Comments && line[0] == '#' {
		return nil
	}
	tabbed := c.split(line)
	switch {
	case c.token[0] == "-DOCSTART-":
		return c.endChain()
	case len(c.token) == conllUColumns && c.token[conllUHead] == "_" && conllUNonWord.MatchString(c.token[0]):
		return nil
	case c.templates == nil && isColumnNames(c.token):
		return nil
	case c.templates == nil:
		c.firstLine = number
		if err := c.start(tabbed); err != nil {
			return c.withAdvice(err)
		}
	case tabbed != c.tabbed && c.mayBeComment():
		return c.withAdvice(fmt.Errorf("%w: of %.40q and the first token, %.40q, only one has tabs", marginal.ErrFormat, line, c.tokens[0][0]))
	case len(c.token) != len(c.tokens[0]):
		return c.withAdvice(fmt.Errorf("%w: %.40q has %d columns, and the first token, %.40q, has %d",
			marginal.ErrFormat, line, len(c.token), c.tokens[0][0], len(c.tokens[0])))
	}
	// Comments come before a sentence, and have spaces. The word # may have the tag #.
	if !tabbed && c.token[0] == "#" && c.token[len(c.token)-1] != "#" && c.startsSentence() {
		c.doubt(line, number)
	}
	c.tokens = append(c.tokens, c.cells.Keep(c.token))
	if c.label <= len(c.token) {
		c.labels = append(c.labels, c.token[c.label-1])
	}
	return nil
}

// startsSentence reports whether no token beyond doubt has come since a blank line.
func (c *conllReader) startsSentence() bool {
	return len(c.tokens) == len(c.rows) || len(c.doubts) > 0 && c.doubts[len(c.doubts)-1].row == len(c.labels)-1
}

// start takes the layout of the file from its first token.
func (c *conllReader) start(tabbed bool) (err error) {
	if !slices.ContainsFunc(c.token, func(cell string) bool { return len(cell) < 3 || cell[0] != '"' || cell[len(cell)-1] != '"' }) {
		return fmt.Errorf("%w: every column is in quotes; save the file without them", marginal.ErrFormat)
	}
	c.tabbed = tabbed
	c.templates, c.label, err = c.format.layout(len(c.token))
	return err
}

// mayBeComment reports whether this token or the first starts with #.
func (c *conllReader) mayBeComment() bool {
	return !c.format.Comments && (c.token[0][0] == '#' || len(c.tokens) > 0 && c.tokens[0][0][0] == '#')
}

func (c *conllReader) withAdvice(err error) error {
	if c.mayBeComment() {
		return fmt.Errorf("%w; if # starts a comment, set Comments", err)
	}
	return err
}

// split puts the cells of a line in c.token.
func (c *conllReader) split(line []byte) (tabbed bool) {
	separator := []byte(" ")
	if tabbed = bytes.IndexByte(line, '\t') >= 0; tabbed {
		separator = []byte("\t")
	}
	c.token = c.token[:0]
	for cell := range bytes.SplitSeq(line, separator) {
		if cell = trimBlanks(cell); len(cell) > 0 {
			c.token = append(c.token, c.pool.String(cell))
		}
	}
	return tabbed
}

func (c *conllReader) endChain() error {
	if c.templates != nil {
		c.templates.expand(&c.chainBuilder, c.tokens[len(c.rows):])
	}
	return nil
}

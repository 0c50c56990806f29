package crf

import (
	"fmt"
	"slices"
	"strings"

	"github.com/marginal/marginal"
)

// A Template makes one feature of a token from a column of the tokens around it. With
// Column 1 and Offsets -1 and 0, the feature of "cat" in "the cat" is "1[-1,0]=the cat".
// Where an offset falls outside the sentence there is no feature.
//
// A [Model] remembers the templates of its training data, also when saved, and refuses
// sentences that were read with others. It knows a Map by its results on 32 tokens.
type Template struct {
	Column  int   // counted from 1
	Offsets []int // from the token; none means the token itself

	// Map, if not nil, changes each cell first, to its lower case or its suffix, say.
	// It must give one result for one cell, and be safe for concurrent use.
	Map func(cell string) string
	// Name starts the feature. It tells apart templates that differ only in Map.
	Name string
}

func (t *Template) apply(cell string) string {
	if t.Map == nil {
		return cell
	}
	return t.Map(cell)
}

// Window returns the usual templates for the two tokens on each side. For the column of
// words, they are each of the five and the two pairs that hold the token. For each column
// of tags, such as parts of speech, they are every run of one, two and three.
func Window(words int, tags ...int) []Template {
	var templates []Template
	runs := func(column, length, first, last int) {
		for start := first; start+length-1 <= last; start++ {
			templates = append(templates, Template{Column: column, Offsets: []int{start, start + 1, start + 2}[:length]})
		}
	}
	runs(words, 1, -2, 2)
	runs(words, 2, -1, 1)
	for _, column := range tags {
		for length := 1; length <= 3; length++ {
			runs(column, length, -2, 2)
		}
	}
	return templates
}

// An expander applies templates that it has checked.
type expander struct {
	templates []Template // each Name is all that comes before the cells
	text      []byte
	names     []string
}

// newExpander prepares templates for tokens of width columns. The column of labels,
// which is 0 if there is none, may not be read.
func newExpander(templates []Template, width, label int) (*expander, error) {
	if len(templates) == 0 {
		var columns []int
		for column := 1; column <= width; column++ {
			if column != label {
				columns = append(columns, column)
			}
		}
		if len(columns) == 0 {
			return nil, fmt.Errorf("%w: want a word and its label, parted by spaces or tabs; for words alone, set Columns to 2", marginal.ErrFormat)
		}
		templates = Window(columns[0], columns[1:]...)
	}
	e, seen := &expander{templates: slices.Clone(templates)}, map[string]bool{}
	for i, t := range templates {
		if len(t.Offsets) == 0 {
			t.Offsets = []int{0}
		}
		t.Name = fmt.Sprintf("%s%d%s=", t.Name, t.Column, strings.ReplaceAll(fmt.Sprint(t.Offsets), " ", ","))
		switch {
		case t.Column < 1 || t.Column > width:
			return nil, fmt.Errorf("%w: template %d reads column %d, and the columns are 1 to %d", marginal.ErrSetting, i, t.Column, width)
		case t.Column == label:
			return nil, fmt.Errorf("%w: template %d reads column %d, which holds the labels", marginal.ErrSetting, i, label)
		case seen[t.Name]:
			return nil, fmt.Errorf("%w: template %d repeats %s; give it a Name of its own", marginal.ErrSetting, i, t.Name)
		}
		e.templates[i], seen[t.Name] = t, true
	}
	return e, nil
}

// expand adds a chain with the features of each token.
func (e *expander) expand(b *chainBuilder, tokens [][]string) {
	for at := range tokens {
		e.names = e.names[:0]
		for i := range e.templates {
			if e.spell(&e.templates[i], tokens, at) {
				e.names = append(e.names, b.pool.String(e.text))
			}
		}
		b.addRow(e.names)
	}
	b.closeChain()
}

// origin returns the record of what was made of the tokens. Its sample is spread over them.
func (e *expander) origin(tokens [][]string) *origin {
	o, n := &origin{templates: e.templates}, min(len(tokens), sampleTokens)
	for i := range n {
		o.sample = append(o.sample, slices.Clone(tokens[i*len(tokens)/n]))
	}
	return o
}

// spell puts a token's feature in e.text, if it has one.
func (e *expander) spell(t *Template, tokens [][]string, at int) bool {
	e.text = append(e.text[:0], t.Name...)
	for i, offset := range t.Offsets {
		if offset < -at || offset >= len(tokens)-at {
			return false
		}
		if i > 0 {
			e.text = append(e.text, ' ')
		}
		e.text = append(e.text, t.apply(tokens[at+offset][t.Column-1])...)
	}
	return true
}

// Package template makes named features from the columns of a sentence, as the feature templates
// of CRF++ do, and lets a model check that new text was read with the templates of its training.
package template

import (
	"fmt"
	"slices"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/internal/sequence"
)

// A Template has the fields of crf.Template, which describes them.
type Template struct {
	Column  int
	Offsets []int
	Map     func(cell string) string
	Name    string
}

func (t *Template) apply(cell string) string {
	if t.Map == nil {
		return cell
	}
	return t.Map(cell)
}

// Window returns the templates that crf.Window describes.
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

// An Expander applies templates that it has checked.
type Expander struct {
	templates []Template // each Name is all that comes before the cells
	text      []byte
	names     []string
}

// NewExpander prepares templates for tokens of width columns. The column of labels,
// which is 0 if there is none, may not be read.
func NewExpander(templates []Template, width, label int) (*Expander, error) {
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
	e, seen := &Expander{templates: slices.Clone(templates)}, map[string]bool{}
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

// Expand adds a chain with the features of each token.
func (e *Expander) Expand(b *sequence.Builder, tokens [][]string) {
	for at := range tokens {
		e.names = e.names[:0]
		for i := range e.templates {
			if e.spell(&e.templates[i], tokens, at) {
				e.names = append(e.names, b.Pool.String(e.text))
			}
		}
		b.AddRow(e.names)
	}
	b.CloseChain()
}

// Applied returns the record of what was made of the tokens. Its sample is spread over them.
func (e *Expander) Applied(tokens [][]string) *Applied {
	o, n := &Applied{templates: e.templates}, min(len(tokens), sampleTokens)
	for i := range n {
		o.sample = append(o.sample, slices.Clone(tokens[i*len(tokens)/n]))
	}
	return o
}

// spell puts a token's feature in e.text, if it has one.
func (e *Expander) spell(t *Template, tokens [][]string, at int) bool {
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

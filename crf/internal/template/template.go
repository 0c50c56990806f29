// Package template makes named features from the columns of a sentence, as the feature templates
// of CRF++ do. A model keeps a record of its templates, to apply them to new text and to refuse
// text that was read with others.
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
	Form    string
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

// A compiled is a template that has been checked.
type compiled struct {
	Template
	form   form
	prefix string // all of a feature that comes before the cells
	cell   int    // the index of its column in a token
	source int    // the first template that makes the same of a token's cell
}

func (t *compiled) apply(cell string) string {
	if t.Map != nil {
		cell = t.Map(cell)
	}
	return t.form.apply(cell)
}

// compile checks all but the columns, and copies the templates.
func compile(templates []Template) ([]compiled, error) {
	type view struct {
		column int
		form   form
	}
	out, seen, sources := make([]compiled, len(templates)), map[string]bool{}, map[view]int{}
	for i, t := range templates {
		form, err := parseForm(t.Form)
		if err != nil {
			return nil, fmt.Errorf("%w: template %d %w", marginal.ErrSetting, i, err)
		}
		if t.Offsets = slices.Clone(t.Offsets); len(t.Offsets) == 0 {
			t.Offsets = []int{0}
		}
		prefix := t.Name
		if t.Form != "" {
			prefix += t.Form + ":"
		}
		prefix = fmt.Sprintf("%s%d%s=", prefix, t.Column, strings.ReplaceAll(fmt.Sprint(t.Offsets), " ", ","))
		if seen[prefix] {
			return nil, fmt.Errorf("%w: template %d repeats %s; give it a Name of its own", marginal.ErrSetting, i, prefix)
		}
		out[i], seen[prefix] = compiled{t, form, prefix, t.Column - 1, i}, true
		if first, ok := sources[view{t.Column, form}]; ok && t.Map == nil {
			out[i].source = first
		} else if t.Map == nil {
			sources[view{t.Column, form}] = i
		}
	}
	return out, nil
}

// An Expander applies templates that it has checked.
type Expander struct {
	templates []compiled
	cells     [][]string // of each template that is a source: what it makes of each token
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
	for i, t := range templates {
		switch {
		case t.Column < 1 || t.Column > width:
			return nil, fmt.Errorf("%w: template %d reads column %d, and the columns are 1 to %d", marginal.ErrSetting, i, t.Column, width)
		case t.Column == label:
			return nil, fmt.Errorf("%w: template %d reads column %d, which holds the labels", marginal.ErrSetting, i, label)
		}
	}
	checked, err := compile(templates)
	return &Expander{templates: checked}, err
}

// Expand adds a chain with the features of each token.
func (e *Expander) Expand(b *sequence.Builder, tokens [][]string) {
	if e.cells == nil {
		e.cells = make([][]string, len(e.templates))
	}
	for i := range e.templates {
		if t := &e.templates[i]; t.source == i {
			e.cells[i] = slices.Grow(e.cells[i][:0], len(tokens))
			for _, token := range tokens {
				e.cells[i] = append(e.cells[i], t.apply(token[t.cell]))
			}
		}
	}
	for at := range tokens {
		e.names = e.names[:0]
		for i := range e.templates {
			if e.spell(&e.templates[i], at) {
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
func (e *Expander) spell(t *compiled, at int) bool {
	cells := e.cells[t.source]
	e.text = append(e.text[:0], t.prefix...)
	for i, offset := range t.Offsets {
		if offset < -at || offset >= len(cells)-at {
			return false
		}
		if i > 0 {
			e.text = append(e.text, ' ')
		}
		e.text = append(e.text, cells[at+offset]...)
	}
	return true
}

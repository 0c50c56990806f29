package template

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/internal/sequence"
)

// sampleTokens is the number of tokens on which a model remembers what each Map gave.
const sampleTokens = 32

// An Applied tells how templates made the features of some graphs.
type Applied struct {
	templates []compiled
	sample    [][]string // tokens
}

// A Record is what a model keeps of the templates of its training data. It can always tell other
// templates from them. It can apply them unless one has a Map: a function cannot be saved, so
// its results on a sample stand in for it.
type Record struct {
	prefixes []string
	// Each template has as many cells, and as many mapped ones.
	cells, mapped []string
	templates     []compiled // nil if they cannot be applied
}

// Record returns what a model keeps of o, which is the zero value if o is nil.
func (o *Applied) Record() (r Record) {
	if o == nil {
		return r
	}
	for _, t := range o.templates {
		r.prefixes = append(r.prefixes, t.prefix)
		for _, token := range o.sample {
			r.cells, r.mapped = append(r.cells, token[t.cell]), append(r.mapped, t.apply(token[t.cell]))
		}
	}
	if !slices.ContainsFunc(o.templates, func(t compiled) bool { return t.Map != nil }) {
		r.templates = o.templates
	}
	return r
}

// Check refuses features that other templates made. Their order does not matter.
func (r *Record) Check(o *Applied) error {
	if o == nil || len(r.prefixes) == 0 {
		return nil
	}
	fault := func(prefix, what string) error {
		return fmt.Errorf("crf: %w: template %s %s; read the text with the Templates of training",
			marginal.ErrShape, strings.TrimSuffix(prefix, "="), what)
	}
	n := len(r.cells) / len(r.prefixes)
	for _, t := range o.templates {
		at := slices.Index(r.prefixes, t.prefix)
		if at < 0 {
			return fault(t.prefix, "is new to the model")
		}
		if r.templates != nil && t.Map == nil && t.form == r.templates[at].form {
			continue
		}
		for i := at * n; i < (at+1)*n; i++ {
			if got := t.apply(r.cells[i]); got != r.mapped[i] {
				return fault(t.prefix, fmt.Sprintf("maps %q to %q, and in training to %q", r.cells[i], got, r.mapped[i]))
			}
		}
	}
	for i := 0; len(o.templates) < len(r.prefixes) && i < len(r.prefixes); i++ {
		if !slices.ContainsFunc(o.templates, func(t compiled) bool { return t.prefix == r.prefixes[i] }) {
			return fault(r.prefixes[i], "is missing")
		}
	}
	return nil
}

// errNone tells why there are no templates to apply, if that is so.
func (r *Record) errNone() error {
	switch {
	case r.templates != nil:
		return nil
	case len(r.prefixes) == 0:
		return fmt.Errorf("%w: no templates made the model's features; give it features like those of training", marginal.ErrUnsupported)
	}
	return fmt.Errorf("%w: the model lacks its templates, as one has a Map or an earlier version saved it; "+
		"read the text with the Templates of training, or train again with a Form in place of each Map", marginal.ErrUnsupported)
}

// Templates returns a copy of the templates.
func (r *Record) Templates() (templates []Template, err error) {
	for _, t := range r.templates {
		t.Offsets = slices.Clone(t.Offsets)
		templates = append(templates, t.Template)
	}
	return templates, r.errNone()
}

// Apply makes the features of a sentence, from just the columns that the templates read.
func (r *Record) Apply(columns [][]string) (sequence.Chains, *Applied, error) {
	if err := r.errNone(); err != nil {
		return sequence.Chains{}, nil, err
	}
	e, read := &Expander{templates: slices.Clone(r.templates)}, make([]int, len(r.templates))
	for i, t := range r.templates {
		read[i] = t.Column
	}
	slices.Sort(read)
	if read = slices.Compact(read); len(columns) != len(read) {
		return sequence.Chains{}, nil, fmt.Errorf("%w: the sentence has %d columns, want %d: columns %v of the training file",
			marginal.ErrShape, len(columns), len(read), read)
	}
	for i, t := range r.templates {
		e.templates[i].cell, _ = slices.BinarySearch(read, t.Column)
	}
	tokens, err := transpose(columns)
	if err != nil {
		return sequence.Chains{}, nil, err
	}
	var b sequence.Builder
	e.Expand(&b, tokens)
	chain, err := b.Finish(nil)
	return chain, e.Applied(tokens), err
}

func transpose(columns [][]string) ([][]string, error) {
	tokens := make([][]string, len(columns[0]))
	for j, column := range columns {
		if len(column) != len(tokens) {
			return nil, fmt.Errorf("%w: list %d has %d tokens, and list 0 has %d", marginal.ErrShape, j, len(column), len(tokens))
		}
		for i, cell := range column {
			tokens[i] = append(tokens[i], cell)
		}
	}
	return tokens, nil
}

// Put adds the record to the fields of a model.
func (r *Record) Put(e *marginal.Encoder) {
	if len(r.prefixes) > 0 {
		marginal.PutStrings(e, "templates", r.prefixes...)
		marginal.PutStrings(e, "cells", r.cells...)
		marginal.PutStrings(e, "mapped", r.mapped...)
	}
	if r.templates == nil {
		return
	}
	var names, forms []string
	var columns, lengths, offsets []int
	for _, t := range r.templates {
		names, forms, columns = append(names, t.Name), append(forms, t.Form), append(columns, t.Column)
		lengths, offsets = append(lengths, len(t.Offsets)), append(offsets, t.Offsets...)
	}
	marginal.PutStrings(e, "templateNames", names...)
	marginal.PutStrings(e, "templateForms", forms...)
	marginal.Put(e, "templateColumns", columns...)
	marginal.Put(e, "templateLengths", lengths...)
	marginal.Put(e, "templateOffsets", offsets...)
}

var errInconsistent = errors.New("the templates are inconsistent")

// Get reads the fields that Put wrote, and checks them.
func Get(d *marginal.Decoder) (r Record, err error) {
	if !d.Has("templates") {
		return r, nil
	}
	r = Record{prefixes: marginal.GetStrings(d, "templates"), cells: marginal.GetStrings(d, "cells"), mapped: marginal.GetStrings(d, "mapped")}
	if len(r.cells) != len(r.mapped) {
		return r, errInconsistent
	}
	if !d.Has("templateNames") {
		return r, nil
	}
	templates, ok := getTemplates(d)
	if r.templates, err = compile(templates); !ok || err != nil ||
		!slices.EqualFunc(r.templates, r.prefixes, func(t compiled, prefix string) bool { return t.prefix == prefix }) {
		return r, errInconsistent
	}
	return r, nil
}

func getTemplates(d *marginal.Decoder) (templates []Template, ok bool) {
	names, forms := marginal.GetStrings(d, "templateNames"), marginal.GetStrings(d, "templateForms")
	columns, lengths := marginal.GetSlice[int](d, "templateColumns"), marginal.GetSlice[int](d, "templateLengths")
	offsets := marginal.GetSlice[int](d, "templateOffsets")
	if n := len(names); n == 0 || len(forms) != n || len(columns) != n || len(lengths) != n {
		return nil, false
	}
	for i, n := range lengths {
		if n < 1 || n > len(offsets) || columns[i] < 1 {
			return nil, false
		}
		templates, offsets = append(templates, Template{Column: columns[i], Offsets: offsets[:n], Name: names[i], Form: forms[i]}), offsets[n:]
	}
	return templates, len(offsets) == 0
}

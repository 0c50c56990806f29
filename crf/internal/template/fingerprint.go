package template

import (
	"fmt"
	"slices"
	"strings"

	"github.com/marginal/marginal"
)

// sampleTokens is the number of tokens on which a model remembers what each Map gave.
const sampleTokens = 32

// An Applied tells how templates made the features of some graphs.
type Applied struct {
	templates []Template // as an expander has them
	sample    [][]string // tokens
}

// A Fingerprint is what a model keeps of the templates of its training data. It can tell other templates
// from them, but cannot make features. A function cannot be saved, so sample results stand in for each Map.
type Fingerprint struct {
	names []string
	// Each template has as many cells, and as many mapped ones.
	cells, mapped []string
}

// Fingerprint returns what a model keeps of o, which is the zero value if o is nil.
func (o *Applied) Fingerprint() (r Fingerprint) {
	if o == nil {
		return r
	}
	for _, t := range o.templates {
		r.names = append(r.names, t.Name)
		for _, token := range o.sample {
			r.cells, r.mapped = append(r.cells, token[t.Column-1]), append(r.mapped, t.apply(token[t.Column-1]))
		}
	}
	return r
}

// Check refuses features that other templates made. Their order does not matter.
func (r *Fingerprint) Check(o *Applied) error {
	if o == nil || len(r.names) == 0 {
		return nil
	}
	fault := func(name, what string) error {
		return fmt.Errorf("crf: %w: template %s %s; read the text with the Templates of training",
			marginal.ErrShape, strings.TrimSuffix(name, "="), what)
	}
	n := len(r.cells) / len(r.names)
	for _, t := range o.templates {
		at := slices.Index(r.names, t.Name)
		if at < 0 {
			return fault(t.Name, "is new to the model")
		}
		for i := at * n; i < (at+1)*n; i++ {
			if got := t.apply(r.cells[i]); got != r.mapped[i] {
				return fault(t.Name, fmt.Sprintf("maps %q to %q, and in training to %q", r.cells[i], got, r.mapped[i]))
			}
		}
	}
	for i := 0; len(o.templates) < len(r.names) && i < len(r.names); i++ {
		if !slices.ContainsFunc(o.templates, func(t Template) bool { return t.Name == r.names[i] }) {
			return fault(r.names[i], "is missing")
		}
	}
	return nil
}

// Put adds the fingerprint to the fields of a model.
func (r *Fingerprint) Put(e *marginal.Encoder) {
	if len(r.names) > 0 {
		marginal.PutStrings(e, "templates", r.names...)
		marginal.PutStrings(e, "cells", r.cells...)
		marginal.PutStrings(e, "mapped", r.mapped...)
	}
}

// Get reads the fields that Put wrote.
func Get(d *marginal.Decoder) Fingerprint {
	if !d.Has("templates") {
		return Fingerprint{}
	}
	return Fingerprint{marginal.GetStrings(d, "templates"), marginal.GetStrings(d, "cells"), marginal.GetStrings(d, "mapped")}
}

// Consistent tells whether the fields that Get read fit together.
func (r *Fingerprint) Consistent() bool { return len(r.cells) == len(r.mapped) }

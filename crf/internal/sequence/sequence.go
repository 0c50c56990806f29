// Package sequence holds what the CoNLL and CRFsuite readers share. Both formats have a line
// for each token and a blank line after each sequence.
package sequence

import (
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/internal/lexicon"
	"github.com/marginal/marginal/internal/parse"
)

// A Format reads a file with a line for each node and blank lines between chains.
type Format interface {
	// ReadLine takes a line that is not blank, with its number, and may not keep it.
	ReadLine(line []byte, number int) error
	EndChain() error
}

// ReadLines passes the lines of r to a format, and adds the number of the line to an error.
func ReadLines(r io.Reader, format Format) error {
	text, err := parse.OpenLines(r)
	if err != nil {
		return err
	}
	for line, ok := text.Next(); ok; line, ok = text.Next() {
		switch {
		case len(TrimBlanks(line)) == 0:
			err = format.EndChain()
		case !utf8.Valid(line):
			err = fmt.Errorf("%w: it is not UTF-8; save the text as that", marginal.ErrFormat)
		default:
			err = format.ReadLine(line, text.Number())
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", text.Number(), err)
		}
	}
	if err := text.Err(); err != nil {
		return err
	}
	return format.EndChain()
}

// TrimBlanks removes spaces and tabs from both ends. Other white space can be a token.
func TrimBlanks(text []byte) []byte {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	for n := len(text); n > 0 && (text[n-1] == ' ' || text[n-1] == '\t'); n-- {
		text = text[:n-1]
	}
	return text
}

// A Builder collects chains of nodes with named features.
type Builder struct {
	Names     parse.Pile[string] // the memory of rows
	Rows      [][]string
	Labels    []string
	lengths   []int
	First     int          // row of the chain under way
	Pool      lexicon.Pool // the memory of names, labels and cells
	Ambiguous AmbiguousRows
}

// MarkAmbiguous notes that the line which is to get the next label may be no token.
func (b *Builder) MarkAmbiguous(line []byte, number int) {
	b.Ambiguous = append(b.Ambiguous, ambiguousRow{len(b.Labels), number, string(line)})
}

// AddRow adds a node with a copy of the list of names.
func (b *Builder) AddRow(names []string) { b.Rows = append(b.Rows, b.Names.Keep(names)) }

// CloseChain ends the chain under way, if it has nodes.
func (b *Builder) CloseChain() {
	if n := len(b.Rows); n > b.First {
		b.lengths, b.First = append(b.lengths, n-b.First), n
	}
}

// Chains is chains of nodes with named features, as a file gives them.
type Chains struct {
	Nodes   feature.Strings
	Lengths []int
	Labels  []string  // of each node, or nil
	Weights []float64 // of each node, or nil
}

// Finish returns what has been collected. Values is as in feature.Strings.
func (b *Builder) Finish(values [][]float32) (Chains, error) {
	if len(b.Rows) == 0 {
		return Chains{}, fmt.Errorf("%w: there are no tokens", marginal.ErrEmpty)
	}
	return Chains{Nodes: feature.Strings{Names: b.Rows, Values: values}, Lengths: b.lengths, Labels: b.Labels}, nil
}

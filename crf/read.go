package crf

import (
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/internal/lexicon"
	"github.com/marginal/marginal/internal/parse"
)

// A sequenceFormat reads a file with a line for each node and blank lines between chains.
type sequenceFormat interface {
	// readLine takes a line that is not blank, with its number, and may not keep it.
	readLine(line []byte, number int) error
	endChain() error
}

func readSequences(r io.Reader, format sequenceFormat) error {
	text, err := parse.OpenLines(r)
	if err != nil {
		return err
	}
	for line, ok := text.Next(); ok; line, ok = text.Next() {
		switch {
		case len(trimBlanks(line)) == 0:
			err = format.endChain()
		case !utf8.Valid(line):
			err = fmt.Errorf("%w: it is not UTF-8; save the text as that", marginal.ErrFormat)
		default:
			err = format.readLine(line, text.Number())
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", text.Number(), err)
		}
	}
	if err := text.Err(); err != nil {
		return err
	}
	return format.endChain()
}

// trimBlanks removes spaces and tabs from both ends. Other white space can be a token.
func trimBlanks(text []byte) []byte {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	for n := len(text); n > 0 && (text[n-1] == ' ' || text[n-1] == '\t'); n-- {
		text = text[:n-1]
	}
	return text
}

// A chainBuilder collects chains of nodes with named features.
type chainBuilder struct {
	names   parse.Pile[string] // the memory of rows
	rows    [][]string
	labels  []string
	lengths []int
	first   int          // row of the chain under way
	pool    lexicon.Pool // the memory of names, labels and cells
	origin  *origin
	doubts  doubts
}

// doubt notes that the line which is to get the next label may be no token.
func (b *chainBuilder) doubt(line []byte, number int) {
	b.doubts = append(b.doubts, doubt{len(b.labels), number, string(line)})
}

func (b *chainBuilder) addRow(names []string) { b.rows = append(b.rows, b.names.Keep(names)) }

func (b *chainBuilder) closeChain() {
	if n := len(b.rows); n > b.first {
		b.lengths, b.first = append(b.lengths, n-b.first), n
	}
}

func (b *chainBuilder) graphs(values [][]float32) (Graphs, error) {
	x, err := Chains(feature.Strings{Names: b.rows, Values: values}, b.lengths)
	x.origin = b.origin
	return x, err
}

func (b *chainBuilder) dataset(values [][]float32) (data marginal.Dataset, err error) {
	if len(b.rows) == 0 {
		return data, fmt.Errorf("%w: there are no tokens", marginal.ErrEmpty)
	}
	if b.labels != nil {
		data.Y = marginal.NewClasses(b.labels)
	}
	data.X, err = b.graphs(values)
	return data, err
}

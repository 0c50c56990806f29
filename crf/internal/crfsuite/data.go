// Package crfsuite reads CRFsuite's files: its text format for data, and its binary models.
package crfsuite

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/internal/sequence"
	"github.com/marginal/marginal/internal/parse"
)

type dataReader struct {
	sequence.Builder
	values  [][]float32 // up to the last row that has any
	scales  parse.Pile[float32]
	weights []float64 // nil while all are 1
	weight  float64   // of the chain under way
	weighed bool      // it has a line that says so

	rowNames  []string
	rowValues []float32
	unescaped []byte
}

// ReadData reads the text format, which crf.ReadCRFsuite describes.
func ReadData(r io.Reader) (data sequence.Chains, err error) {
	s := &dataReader{weight: 1}
	if err := sequence.ReadLines(r, s); err != nil {
		return data, err
	}
	if len(s.Rows) > 0 && s.Names.Len() == 0 {
		return data, fmt.Errorf("%w: no line has an attribute; tabs must part them from the label", marginal.ErrFormat)
	}
	if err := s.Ambiguous.Check(s.Labels, `put "# " before a title or a comment, or end a token with a tab`); err != nil {
		return data, err
	}
	if s.values != nil {
		s.padValues(len(s.Rows))
	}
	data, err = s.Finish(s.values)
	data.Weights = s.weights
	return data, err
}

func (s *dataReader) padValues(rows int) {
	s.values = append(s.values, make([][]float32, rows-len(s.values))...)
}

func (s *dataReader) ReadLine(line []byte, number int) error {
	// Spaces at the end are padding, unless they are all that follows the = of a name.
	if bare := bytes.TrimRight(line, " "); !bytes.HasSuffix(bare, []byte("=")) {
		line = bare
	}
	field, rest, tabbed := bytes.Cut(line, []byte("\t"))
	field = sequence.TrimBlanks(field)
	label, value, scaled := s.splitAttribute(field)
	switch {
	case len(field) == 0:
		return fmt.Errorf("%w: it has no label before its first tab", marginal.ErrFormat)
	case !tabbed && field[0] == '#' && bytes.IndexByte(field, ' ') >= 0: // a comment
		return nil
	case field[0] == '@':
		return s.declare(label, value, rest)
	case !tabbed && bytes.IndexByte(field, ' ') >= 0:
		return fmt.Errorf("%w: %.40q has spaces, and tabs must part the fields", marginal.ErrFormat, field)
	case scaled:
		return fmt.Errorf(`%w: the label %.40q has a colon; write it as \:, and part the fields by tabs`, marginal.ErrFormat, field)
	}
	if !tabbed && (len(s.Rows) == 0 || field[0] == '#') {
		s.MarkAmbiguous(line, number)
	}
	s.Labels = append(s.Labels, s.Pool.String(label))
	return s.readAttributes(rest)
}

func (s *dataReader) readAttributes(text []byte) error {
	s.rowNames, s.rowValues = s.rowNames[:0], s.rowValues[:0]
	plain, anyScaled := bytes.IndexByte(text, ':') < 0 && bytes.IndexByte(text, '\\') < 0, false
	for len(text) > 0 {
		field := text
		if end := bytes.IndexByte(text, '\t'); end >= 0 {
			field = text[:end]
		}
		if text = text[min(len(field)+1, len(text)):]; len(sequence.TrimBlanks(field)) == 0 {
			continue
		}
		name, value, scale := field, []byte(nil), 1.0
		if !plain {
			name, value, _ = s.splitAttribute(field)
		}
		if len(value) > 0 {
			var err error
			if scale, err = parse.Float(value, 32); err != nil {
				return fmt.Errorf(`attribute %.40q: %w; write \: for a colon in a name, and a point for a decimal comma`, field, err)
			}
			anyScaled = anyScaled || scale != 1
		}
		s.rowNames, s.rowValues = append(s.rowNames, s.Pool.String(name)), append(s.rowValues, float32(scale))
	}
	if anyScaled {
		s.padValues(len(s.Rows))
		s.values = append(s.values, s.scales.Keep(s.rowValues))
	}
	s.AddRow(s.rowNames)
	return nil
}

// splitAttribute cuts a field at its first colon that is not escaped. The name is
// valid until the next call. A backslash before any other character is itself.
func (s *dataReader) splitAttribute(field []byte) (name, value []byte, found bool) {
	s.unescaped = s.unescaped[:0]
	for i := 0; i < len(field); i++ {
		if field[i] == ':' {
			return s.unescaped, sequence.TrimBlanks(field[i+1:]), true
		}
		if field[i] == '\\' && i+1 < len(field) && (field[i+1] == ':' || field[i+1] == '\\') {
			i++
		}
		s.unescaped = append(s.unescaped, field[i])
	}
	return s.unescaped, nil, false
}

func (s *dataReader) declare(name, value, rest []byte) (err error) {
	switch {
	case string(name) != "@weight" || len(sequence.TrimBlanks(rest)) > 0:
		return fmt.Errorf("%w: a line that starts with @ must be @weight:value alone", marginal.ErrFormat)
	case s.weighed:
		return fmt.Errorf("%w: the sequence has a weight already", marginal.ErrFormat)
	}
	if s.weight, err = parse.Float(value, 64); err != nil {
		return fmt.Errorf("@weight: %w", err)
	}
	if s.weighed = true; s.weight < 0 {
		return fmt.Errorf("%w: the weight %g is negative", marginal.ErrValue, s.weight)
	}
	return nil
}

func (s *dataReader) EndChain() error {
	if s.weighed && s.First == len(s.Rows) {
		return fmt.Errorf("%w: a blank line parts @weight from its sequence", marginal.ErrFormat)
	}
	if s.weights != nil || s.weight != 1 {
		s.weights = append(s.weights, slices.Repeat([]float64{1}, s.First-len(s.weights))...)
		s.weights = append(s.weights, slices.Repeat([]float64{s.weight}, len(s.Rows)-s.First)...)
	}
	s.weight, s.weighed = 1, false
	s.CloseChain()
	return nil
}

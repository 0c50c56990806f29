package crf

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/parse"
)

// ReadCRFsuite reads the text format of CRFsuite as chains, whose nodes have
// feature.Strings, and their classes, which are strings.
//
// A line is a label and any number of attributes, parted by tabs, and a blank line ends a
// sequence. An attribute is a name, or name:value to scale it. In labels and names, \:
// stands for a colon and \\ for a backslash; spaces are part of a name, but for padding
// at the end of a line. A line @weight:value gives a weight to the sequence that it is in,
// and one that starts with # and has spaces but no tab is a comment.
//
// Where CRFsuite would take a value that is not a number for 0, or an attribute for a
// missing label, the result is an error that gives the line.
func ReadCRFsuite(r io.Reader) (marginal.Dataset, error) {
	data, err := (&suiteReader{weight: 1}).read(r)
	if err != nil {
		return marginal.Dataset{}, fmt.Errorf("crf: crfsuite: %w", err)
	}
	return data, nil
}

type suiteReader struct {
	chainBuilder
	values  [][]float32 // up to the last row that has any
	scales  parse.Pile[float32]
	weights []float64 // nil while all are 1
	weight  float64   // of the chain under way
	weighed bool      // it has a line that says so

	rowNames  []string
	rowValues []float32
	unescaped []byte
}

func (s *suiteReader) read(r io.Reader) (marginal.Dataset, error) {
	if err := readSequences(r, s); err != nil {
		return marginal.Dataset{}, err
	}
	if len(s.rows) > 0 && s.names.Len() == 0 {
		return marginal.Dataset{}, fmt.Errorf("%w: no line has an attribute; tabs must part them from the label", marginal.ErrFormat)
	}
	if err := s.doubts.check(s.labels, `put "# " before a title or a comment, or end a token with a tab`); err != nil {
		return marginal.Dataset{}, err
	}
	if s.values != nil {
		s.padValues(len(s.rows))
	}
	data, err := s.dataset(s.values)
	data.Weights = s.weights
	return data, err
}

func (s *suiteReader) padValues(rows int) {
	s.values = append(s.values, make([][]float32, rows-len(s.values))...)
}

func (s *suiteReader) readLine(line []byte, number int) error {
	// Spaces at the end are padding, unless they are all that follows the = of a name.
	if bare := bytes.TrimRight(line, " "); !bytes.HasSuffix(bare, []byte("=")) {
		line = bare
	}
	field, rest, tabbed := bytes.Cut(line, []byte("\t"))
	field = trimBlanks(field)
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
	if !tabbed && (len(s.rows) == 0 || field[0] == '#') {
		s.doubt(line, number)
	}
	s.labels = append(s.labels, s.pool.String(label))
	return s.readAttributes(rest)
}

func (s *suiteReader) readAttributes(text []byte) error {
	s.rowNames, s.rowValues = s.rowNames[:0], s.rowValues[:0]
	plain, anyScaled := bytes.IndexByte(text, ':') < 0 && bytes.IndexByte(text, '\\') < 0, false
	for len(text) > 0 {
		field := text
		if end := bytes.IndexByte(text, '\t'); end >= 0 {
			field = text[:end]
		}
		if text = text[min(len(field)+1, len(text)):]; len(trimBlanks(field)) == 0 {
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
		s.rowNames, s.rowValues = append(s.rowNames, s.pool.String(name)), append(s.rowValues, float32(scale))
	}
	if anyScaled {
		s.padValues(len(s.rows))
		s.values = append(s.values, s.scales.Keep(s.rowValues))
	}
	s.addRow(s.rowNames)
	return nil
}

// splitAttribute cuts a field at its first colon that is not escaped. The name is
// valid until the next call. A backslash before any other character is itself.
func (s *suiteReader) splitAttribute(field []byte) (name, value []byte, found bool) {
	s.unescaped = s.unescaped[:0]
	for i := 0; i < len(field); i++ {
		if field[i] == ':' {
			return s.unescaped, trimBlanks(field[i+1:]), true
		}
		if field[i] == '\\' && i+1 < len(field) && (field[i+1] == ':' || field[i+1] == '\\') {
			i++
		}
		s.unescaped = append(s.unescaped, field[i])
	}
	return s.unescaped, nil, false
}

func (s *suiteReader) declare(name, value, rest []byte) (err error) {
	switch {
	case string(name) != "@weight" || len(trimBlanks(rest)) > 0:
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

func (s *suiteReader) endChain() error {
	if s.weighed && s.first == len(s.rows) {
		return fmt.Errorf("%w: a blank line parts @weight from its sequence", marginal.ErrFormat)
	}
	if s.weights != nil || s.weight != 1 {
		s.weights = append(s.weights, slices.Repeat([]float64{1}, s.first-len(s.weights))...)
		s.weights = append(s.weights, slices.Repeat([]float64{s.weight}, len(s.rows)-s.first)...)
	}
	s.weight, s.weighed = 1, false
	s.closeChain()
	return nil
}

package libsvm

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/parse"
)

// A Reader reads a model file: lines of a key and its values, a line that ends
// them, and rows. It keeps its first error, after which it returns zero values.
// Nothing is allocated for a size that the file only claims.
type Reader struct {
	lines  *parse.Lines
	source *watched
	header map[string]headerLine
	open   bool
	err    error
}

type headerLine struct {
	number int
	values []byte
}

// A watched reader remembers its last byte other than 0, which in UTF-8 and
// UTF-16 alike tells whether the last line is ended.
type watched struct {
	io.Reader
	last byte
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if text := bytes.TrimRight(p[:n], "\x00"); len(text) > 0 {
		w.last = text[len(text)-1]
	}
	return n, err
}

// otherFormats has advice for the first key of each kind of model file.
var otherFormats = map[string]string{
	"svm_type":    "; read a LIBSVM model with svm.LIBSVM",
	"solver_type": "; read a LIBLINEAR model with linear.LIBLINEAR",
}

// NewReader reads a header of the given keys, up to the line that holds end.
func NewReader(text io.Reader, end string, keys ...string) *Reader {
	r := &Reader{source: &watched{Reader: text}, header: map[string]headerLine{}}
	r.lines, r.err = parse.OpenLines(r.source)
	for line, ok := r.next(); ok; line, ok = r.next() {
		field, values := CutField(line)
		switch key := string(field); {
		case key == end:
			r.failHere(noMore(values))
			return r
		case !slices.Contains(keys, key):
			r.failHere(fmt.Errorf("%w: %.40q is no key of this kind of model file%s", marginal.ErrFormat, key, otherFormats[key]))
		case r.Has(key):
			r.failHere(fmt.Errorf("%w: %s comes twice", marginal.ErrFormat, key))
		default:
			r.header[key] = headerLine{r.lines.Number(), bytes.Clone(values)}
		}
	}
	r.Fail(fmt.Errorf("%w: it is cut short before the line %q", marginal.ErrFormat, end))
	return r
}

// next returns the next line that is not blank.
func (r *Reader) next() ([]byte, bool) {
	for r.err == nil {
		line, ok := r.lines.Next()
		if !ok {
			r.Fail(r.lines.Err())
			break
		}
		if field, _ := CutField(line); len(field) > 0 {
			return line, true
		}
	}
	return nil, false
}

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Fail notes an error, unless there is one already.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *Reader) failHere(err error) {
	if err != nil {
		r.Fail(fmt.Errorf("line %d: %w", r.lines.Number(), err))
	}
}

// Has reports whether the header has the key.
func (r *Reader) Has(key string) bool {
	_, ok := r.header[key]
	return ok
}

// values converts the n values of a key.
func values[T any](r *Reader, key string, n int, convert func([]byte) (T, error)) []T {
	line, ok := r.header[key]
	if !ok {
		r.Fail(fmt.Errorf("%w: the header has no %s", marginal.ErrFormat, key))
	}
	if r.err != nil {
		return nil
	}
	out, rest, err := appendFields(nil, line.values, n, convert)
	if err == nil {
		err = noMore(rest)
	}
	if err != nil {
		r.Fail(fmt.Errorf("line %d: %s: %w", line.number, key, err))
		return nil
	}
	return out
}

func appendFields[T any](dst []T, text []byte, n int, convert func([]byte) (T, error)) ([]T, []byte, error) {
	for i := range n {
		var field []byte
		if field, text = CutField(text); len(field) == 0 {
			return nil, nil, fmt.Errorf("%w: it is cut short after %d of %d values", marginal.ErrFormat, i, n)
		}
		v, err := convert(field)
		if err != nil {
			return nil, nil, err
		}
		dst = append(dst, v)
	}
	return dst, text, nil
}

func noMore(text []byte) error {
	if field, _ := CutField(text); len(field) > 0 {
		return fmt.Errorf("%w: %.40q is one value too many", marginal.ErrFormat, field)
	}
	return nil
}

func only[T any](values []T) (v T) {
	if len(values) > 0 {
		v = values[0]
	}
	return v
}

// Word returns the value of a key, which must be one of the choices.
func (r *Reader) Word(key string, choices ...string) string {
	return only(values(r, key, 1, func(field []byte) (string, error) {
		if !slices.Contains(choices, string(field)) {
			return "", fmt.Errorf("%w: %.40q is none of %v", marginal.ErrFormat, field, choices)
		}
		return string(field), nil
	}))
}

// Count returns the value of a key, from least up to limit.
func (r *Reader) Count(key string, least, limit int) int { return only(r.Counts(key, 1, least, limit)) }

// Counts returns the n values of a key, each from least up to limit.
func (r *Reader) Counts(key string, n, least, limit int) []int {
	return values(r, key, n, func(field []byte) (int, error) {
		v, err := strconv.ParseInt(string(field), 10, 64) // An overflow gives the nearest bound.
		switch {
		case v > int64(limit):
			return 0, fmt.Errorf("%w: %.40s, and the limit is %d", marginal.ErrTooLarge, field, limit)
		case err != nil || v < int64(least):
			return 0, fmt.Errorf("%w: %.40q is not an integer of at least %d", marginal.ErrFormat, field, least)
		}
		return int(v), nil
	})
}

// Labels returns the n labels of the header.
func (r *Reader) Labels(n int) []marginal.Label {
	labels := marginal.NewLabels(r.Counts("label", n, math.MinInt32, math.MaxInt32)...)
	if err := (marginal.Classes{Labels: labels}).Validate(); err != nil {
		r.Fail(fmt.Errorf("line %d: %w: %w", r.header["label"].number, marginal.ErrFormat, err))
	}
	return labels
}

// Float returns the value of a key.
func (r *Reader) Float(key string) float64 { return only(r.Floats(key, 1)) }

// Floats returns the n values of a key.
func (r *Reader) Floats(key string, n int) []float64 { return values(r, key, n, parseFloat) }

func parseFloat(field []byte) (float64, error) { return parse.Float(field, 64) }

// Rows reads the rest of the file, which must be n rows that each start with width
// numbers. It calls add with those and with the rest of the row, which add may not keep.
//
// Both programs end every row with a space. A last row that has neither that nor a
// line end, where the others have the space, may have lost digits, and is an error.
func (r *Reader) Rows(n, width int, add func(numbers []float64, rest []byte) error) {
	var numbers []float64
	spaced, lastSpaced, last := true, true, 0
	for i := range n {
		line, ok := r.next()
		if !ok {
			r.Fail(fmt.Errorf("%w: it is cut short after %d of %d rows", marginal.ErrFormat, i, n))
			return
		}
		spaced, lastSpaced, last = spaced && lastSpaced, isBlank(line[len(line)-1]), r.lines.Number()
		var err error
		if numbers, line, err = appendFields(numbers[:0], line, width, parseFloat); err == nil {
			err = add(numbers, line)
		}
		r.failHere(err)
	}
	if _, more := r.next(); more {
		r.failHere(fmt.Errorf("%w: there are more than the %d rows that the header states", marginal.ErrFormat, n))
	}
	r.open = r.err == nil && r.lines.Number() == last && r.source.last != '\n' && r.source.last != '\r'
	if spaced && !lastSpaced {
		r.DoubtLastRow()
	}
}

// DoubtLastRow fails, after Rows, unless a line end shows that the last row is whole.
func (r *Reader) DoubtLastRow() {
	if r.open {
		r.failHere(fmt.Errorf("%w: it seems cut short in its last line; if that is whole, end it with a newline", marginal.ErrFormat))
	}
}

// Numbers is Rows for rows of numbers alone.
func (r *Reader) Numbers(n, width int, add func(numbers []float64) error) {
	r.Rows(n, width, func(numbers []float64, rest []byte) error {
		if err := noMore(rest); err != nil {
			return err
		}
		return add(numbers)
	})
}

// Narrow returns v as a float32, or an error if it overflows.
func Narrow(v float64) (float32, error) {
	if math.Abs(v) > math.MaxFloat32 {
		return 0, fmt.Errorf("%w: %g overflows float32", marginal.ErrNotFinite, v)
	}
	return float32(v), nil
}

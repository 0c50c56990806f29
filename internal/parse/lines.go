package parse

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/marginal/marginal"
)

// Lines reads text a line at a time. A line has any length and ends in LF, CRLF or CR.
type Lines struct {
	r      *bufio.Reader
	number int    // of the last line given, from 1
	err    error  // why there are no more lines; nil at the end of the text
	rest   []byte // what has been read, up to an LF, and not yet given
	long   []byte // holds a line that outgrows r
}

const textBuffer = 16 << 10

// OpenLines starts to read UTF-8, or UTF-16 with a byte-order mark.
func OpenLines(r io.Reader) (*Lines, error) {
	raw := bufio.NewReaderSize(r, textBuffer)
	start, err := raw.Peek(SignatureBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := Foreign(start); err != nil {
		return nil, err
	}
	text := transform.NewReader(raw, unicode.BOMOverride(transform.Nop))
	return &Lines{r: bufio.NewReader(text)}, nil
}

// Next returns the next line without its end. It is valid until the next call.
func (l *Lines) Next() (line []byte, ok bool) {
	if len(l.rest) == 0 && !l.refill() {
		return nil, false
	}
	line, rest, _ := bytes.Cut(l.rest, []byte("\r"))
	if l.rest = rest; string(rest) == "\n" {
		l.rest = nil
	}
	if bytes.IndexByte(line, 0) >= 0 {
		l.err = fmt.Errorf("line %d: %w: it has a zero byte; save the text as UTF-8", l.number+1, marginal.ErrFormat)
		l.rest = nil
		return nil, false
	}
	l.number++
	return bytes.TrimSuffix(line, []byte("\n")), true
}

// Number returns the number of the last line given, from 1.
func (l *Lines) Number() int { return l.number }

// Err returns why there are no more lines. It is nil at the end of the text.
func (l *Lines) Err() error { return l.err }

func (l *Lines) refill() bool {
	if l.err != nil {
		return false
	}
	part, err := l.r.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		l.long = append(l.long[:0], part...)
		for errors.Is(err, bufio.ErrBufferFull) {
			part, err = l.r.ReadSlice('\n')
			l.long = append(l.long, part...)
		}
		part = l.long
	}
	if err != nil && !errors.Is(err, io.EOF) {
		l.err = Cut(err, fmt.Sprintf("in line %d", l.number+1))
		return false
	}
	l.rest = part
	return len(part) > 0
}

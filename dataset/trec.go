package dataset

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/parse"
)

// readTRECLines calls read with the fields of each line that is not blank or a comment.
// The fields are valid during the call.
func readTRECLines(r io.Reader, read func(fields [][]byte) error) error {
	lines, err := parse.OpenLines(r)
	if err != nil {
		return err
	}
	var fields [][]byte
	empty := true
	for line, ok := lines.Next(); ok; line, ok = lines.Next() {
		fields = fields[:0]
		// Files that were joined end to end may each bring a byte-order mark.
		for field := range bytes.FieldsSeq(bytes.TrimPrefix(line, []byte("\ufeff"))) {
			fields = append(fields, field)
		}
		if len(fields) == 0 || fields[0][0] == '#' {
			continue
		}
		if err := read(fields); err != nil {
			return fmt.Errorf("line %d: %w", lines.Number(), err)
		}
		empty = false
	}
	if lines.Err() == nil && empty {
		return errNoRows
	}
	return lines.Err()
}

// checkTRECField refuses text that would not read back as one field.
func checkTRECField(what, text string) error {
	breaks := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || r == '\ufeff' }
	if text == "" || !utf8.ValidString(text) || strings.ContainsFunc(text, breaks) {
		return fmt.Errorf("%w: the %s is %q, want UTF-8 text without spaces or control characters", marginal.ErrValue, what, text)
	}
	return nil
}

func checkTopic(topic string) error {
	if strings.HasPrefix(topic, "#") {
		return fmt.Errorf("%w: the topic %q would start a comment", marginal.ErrValue, topic)
	}
	return checkTRECField("topic", topic)
}

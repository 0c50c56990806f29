package dataset

import (
	"bytes"
	"fmt"

	"github.com/marginal/marginal"
)

// decimalCommas reads the numbers that C's printf writes in some locales.
type decimalCommas struct {
	comma     decimalMark
	pointLine int // the first that has a point
}

// toPoints changes the commas of text, which is numbers or index:value pairs.
func (d *decimalCommas) toPoints(text []byte, line int) {
	if d.pointLine == 0 && bytes.IndexByte(text, '.') >= 0 {
		d.pointLine = line
	}
	if bytes.IndexByte(text, ',') < 0 {
		return
	}
	for field := range bytes.FieldsSeq(text) {
		number := field[bytes.IndexByte(field, ':')+1:]
		// A comma at the end parts two pairs, and is left to fail.
		if at := bytes.IndexByte(number, ','); at >= 0 && at < len(number)-1 {
			_ = d.comma.see(number, at, line) // no setting refuses it
			number[at] = '.'
		}
	}
}

func (d *decimalCommas) check() error {
	switch seen := d.comma.witness; {
	case seen.line > 0 && d.pointLine > 0:
		return fmt.Errorf("line %d: %w: %.40q has a comma, and line %d a point; save numbers with one decimal mark and no thousands separators",
			seen.line, marginal.ErrFormat, seen.cell, d.pointLine)
	case seen.line > 0 && !d.comma.certain:
		return fmt.Errorf("line %d: %w: %q may be a fraction or thousands; save numbers with a decimal point and no thousands separators",
			seen.line, marginal.ErrFormat, seen.cell)
	}
	return nil
}

package dataset

import (
	"bytes"
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/parse"
)

// numbers reads the numeric cells of one file. It takes a point or a comma as the
// decimal mark, and gathers the evidence by which check tells if that was right.
type numbers struct {
	line         int // being read
	point, comma decimalMark
	scratch      []byte
}

type decimalMark struct {
	refused bool     // by the Decimal setting
	certain bool     // by the setting, or by a number in which it cannot group thousands
	witness sighting // the number that made it certain, or else the first that has it
}

type sighting struct {
	line int
	cell string
}

func newNumbers(decimal rune) numbers {
	return numbers{
		point: decimalMark{certain: decimal == '.', refused: decimal == ','},
		comma: decimalMark{certain: decimal == ',', refused: decimal == '.'},
	}
}

func (n *numbers) parse(cell []byte, bits int) (float64, error) {
	if cell = bytes.TrimSpace(cell); !parse.StartsNumber(cell) { // it may be padded inside its quotes
		if v, ok := parse.Bool(cell); ok {
			return v, nil
		}
	}
	mark, text, at := &n.point, cell, bytes.IndexByte(cell, ',')
	if at >= 0 {
		n.scratch = append(n.scratch[:0], cell...)
		n.scratch[at] = '.'
		mark, text = &n.comma, n.scratch
	} else if !mark.certain {
		at = bytes.IndexByte(cell, '.')
	}
	v, err := parse.Float(text, bits)
	switch {
	case err != nil && mark == &n.comma:
		return 0, fmt.Errorf("%w: %.40q is not a number", marginal.ErrFormat, cell)
	case err == nil && at >= 0 && !mark.certain:
		err = mark.see(cell, at, n.line)
	}
	return v, err
}

// see notes a number that has the mark at the given byte.
func (m *decimalMark) see(cell []byte, at, line int) error {
	if m.refused {
		return fmt.Errorf("%w: %.40q has a %q, which is not the Decimal; save numbers without thousands separators", marginal.ErrFormat, cell, cell[at])
	}
	whole, fraction := bytes.TrimLeft(cell[:at], "+-"), cell[at+1:]
	couldGroup := len(whole) >= 1 && len(whole) <= 3 && whole[0] != '0' && len(fraction) == 3 && parse.IsDigit(fraction[1])
	if !m.certain && (!couldGroup || m.witness.line == 0) {
		m.certain, m.witness = !couldGroup, sighting{line, string(cell)}
	}
	return nil
}

// check reports a file whose numbers could mean something else. A point is in doubt
// only between semicolons, which spreadsheets write where it groups thousands.
func (n *numbers) check(separator byte) error {
	point, comma := n.point.witness, n.comma.witness
	doubt := comma
	switch {
	case point.line > 0 && comma.line > 0:
		return fmt.Errorf("line %d: %w: %.40q has a comma, and %.40q in line %d a point; save numbers with one decimal mark and no thousands separators",
			comma.line, marginal.ErrFormat, comma.cell, point.cell, point.line)
	case point.line > 0 && !n.point.certain && separator == ';':
		doubt = point
	case comma.line == 0 || n.comma.certain:
		return nil
	}
	return fmt.Errorf("line %d: %w: %q may be a fraction or thousands; set Decimal if it is a fraction, or save numbers without thousands separators",
		doubt.line, marginal.ErrFormat, doubt.cell)
}

package dataset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/marginal/marginal"
)

// A heading is the columns of a file, as its first row gives them.
type heading struct {
	width int      // without the unnamed columns at the end
	cells []string // as written; nil without a header
	names []string // without escapes
	index map[string]int
}

const (
	repeated = -1 // in heading.index

	// pandasUnnamed starts the name that pandas gives to a column that had none.
	pandasUnnamed = "Unnamed: "
	adviceTitle   = "if lines above the table are a title, set Skip"
)

func newHeading(row [][]byte) heading {
	h := heading{index: make(map[string]int, len(row))}
	for j, cell := range row {
		text := string(cell)
		name := unescape(text)
		if j == 0 && text == pandasUnnamed+"0" {
			name = ""
		}
		h.cells, h.names = append(h.cells, text), append(h.names, name)
		if name == "" {
			continue
		}
		h.width = j + 1
		if _, seen := h.index[name]; seen {
			j = repeated
		}
		h.index[name] = j
	}
	return h
}

// commentedHeading is newHeading for a row that starts with #, which NumPy and others put
// before the names. The first column can be chosen with or without it.
func commentedHeading(row [][]byte, separator byte) heading {
	name := uncommented(row[0])
	switch {
	case len(name) == 0 && separator == ' ':
		return newHeading(row[1:])
	case len(name) == 0:
		return newHeading(row)
	}
	h := newHeading(slices.Concat([][]byte{name}, row[1:]))
	if _, taken := h.index[string(row[0])]; !taken {
		h.index[string(row[0])] = 0
	}
	return h
}

func (h heading) unnamed(j int) bool { return j >= h.width || h.names != nil && h.names[j] == "" }

// isRepeatedBy reports whether a row is the header again, as in files that were joined.
func (h heading) isRepeatedBy(row [][]byte) bool {
	return h.cells != nil && slices.EqualFunc(h.cells[:h.width], row[:h.width], func(name string, cell []byte) bool { return name == string(cell) })
}

func (h heading) describe(j int) string {
	if h.names == nil || h.unnamed(j) {
		return fmt.Sprintf("column %d (from 0)", j)
	}
	return fmt.Sprintf("column %.40q", h.names[j])
}

// find returns the positions of c.
func (h heading) find(c Columns) ([]int, error) {
	if c.last > h.width {
		return nil, fmt.Errorf("%w: the last %d of %d columns; %s", marginal.ErrShape, c.last, h.width, adviceTitle)
	}
	var found []int
	for j := h.width - c.last; j < h.width; j++ {
		found = append(found, j)
	}
	for _, name := range c.names {
		j, ok := h.index[name]
		if !ok {
			return nil, h.errNoColumn(name)
		}
		if j == repeated {
			return nil, errRepeated(name)
		}
		found = append(found, j)
	}
	for _, j := range c.positions {
		switch {
		case j >= h.width || j < -h.width:
			return nil, fmt.Errorf("%w: position %d of %d columns; %s", marginal.ErrShape, j, h.width, adviceTitle)
		case j < 0:
			j += h.width
		}
		found = append(found, j)
	}
	return found, nil
}

func (h heading) errNoColumn(name string) error {
	if j := slices.IndexFunc(h.names, func(s string) bool { return strings.EqualFold(s, name) }); j >= 0 {
		return fmt.Errorf("%w: no column is named %q, but one is named %q", marginal.ErrShape, name, h.names[j])
	}
	return fmt.Errorf("%w: no column is named %q; the header starts %.40q; %s", marginal.ErrShape, name, h.names[:min(h.width, 8)], adviceTitle)
}

func errRepeated(name string) error {
	return fmt.Errorf("%w: two columns are named %.40q; rename one", marginal.ErrValue, name)
}

// checkNames makes sure that the columns in use can be found again in a test file.
func (h heading) checkNames(used []int) error {
	if h.names == nil {
		return nil
	}
	for _, j := range used {
		switch {
		case h.unnamed(j):
			return fmt.Errorf("%w: %s has no name; name it or choose another, or set Header to NoHeader", marginal.ErrFormat, h.describe(j))
		case h.index[h.names[j]] == repeated:
			return errRepeated(h.names[j])
		}
		if err := checkUTF8(h.names[j]); err != nil {
			return err
		}
	}
	return nil
}

func (h heading) checkNotData(features []int) error {
	for _, j := range features {
		if isNumber([]byte(h.cells[j])) {
			return errHeaderOrData(h.cells[j])
		}
	}
	return nil
}

func errHeaderOrData(cell string) error {
	return fmt.Errorf("%w: %.40q may be a value or a column's name; set Header to NoHeader or WithHeader", marginal.ErrFormat, cell)
}

// namesOf returns the names of some columns, or nil if there is no header.
func (h heading) namesOf(columns []int) []string {
	if h.names == nil {
		return nil
	}
	names := make([]string, len(columns))
	for i, j := range columns {
		names[i] = h.names[j]
	}
	return names
}

// tagLabels returns the labels of the columns of tags.
func (h heading) tagLabels(columns []int) []marginal.Label {
	labels := make([]marginal.Label, len(columns))
	for i, j := range columns {
		labels[i] = marginal.NewLabel(i)
		if h.cells != nil {
			// Like looks for a tag by its label, so 1.0 must not become 1.
			if labels[i] = labelOf(h.cells[j]); labels[i].String() != h.names[j] {
				labels[i] = marginal.NewLabel(h.names[j])
			}
		}
	}
	return labels
}

package dataset

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/parse"
)

// A kind says how the cells of a feature are read.
type kind uint8

const (
	undecided kind = iota // as numbers, until one is not
	numeric               // as numbers, since the training table has numbers
	foundText             // as text, since some cell is not a number
	givenText             // as text, by the Text setting or the training table
)

func (f *csvFile) declaredKinds() []kind {
	kinds := make([]kind, len(f.plan[featureRole]))
	copy(kinds, f.kinds)
	for _, j := range f.plan[textRole] {
		kinds[slices.Index(f.plan[featureRole], j)] = givenText
	}
	return kinds
}

// featureColumns collects the features.
type featureColumns struct {
	kinds     []kind
	numbers   marginal.Dense // NaN where a number is missing, and 0 for text
	text      []*textColumn  // nil for a column that is read as numbers
	missing   bool           // some number is
	foundText bool           // in a column that was being read as numbers
}

func (f *csvFile) newFeatureColumns(kinds []kind) featureColumns {
	c := featureColumns{kinds: kinds, text: make([]*textColumn, len(kinds))}
	room := 0
	for _, line := range f.body.lines[f.body.read:] {
		room += min(len(kinds), len(line)+1)
	}
	c.numbers = marginal.Dense{Data: make([]float32, 0, room), Dim: len(kinds)}
	for i, k := range kinds {
		if k >= foundText {
			c.text[i] = &textColumn{distinct: map[string]*category{}}
		}
	}
	return c
}

func (c *csvCollector) addFeatures(cells [][]byte, line int) error {
	x := &c.features
	for i, j := range c.plan[featureRole] {
		var v float64
		var err error
		switch cell := cells[j]; {
		case x.text[i] != nil:
			err = x.text[i].add(cell, line)
		case x.kinds[i] == foundText: // to be read again
		case !parse.StartsNumber(cell) && parse.IsMissing(bytes.TrimSpace(cell)):
			v, x.missing = math.NaN(), true
		default:
			if v, err = c.numbers.parse(cell, 32); err != nil && x.kinds[i] == undecided && !isNumber(cell) {
				x.kinds[i], x.foundText, err = foundText, true, nil
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", c.heading.describe(j), err)
		}
		x.numbers.Data = append(x.numbers.Data, float32(v))
	}
	return nil
}

// input returns a Dense if that can hold the features.
func (c *csvCollector) input(names []string) marginal.Input {
	x := c.features
	if !c.mixed && !x.missing && slices.Max(x.kinds) < foundText {
		return x.numbers
	}
	columns := make(marginal.Mixed, len(x.kinds))
	for i := range columns {
		if names != nil {
			columns[i].Name = names[i]
		}
		if x.text[i] != nil {
			columns[i].Text = x.text[i].rows
			continue
		}
		columns[i].Numbers = make([]float32, c.rows)
		for row := range c.rows {
			columns[i].Numbers[row] = x.numbers.Row(row)[i]
		}
	}
	return columns
}

// A textColumn collects cells of text, and keeps one copy of each.
type textColumn struct {
	rows     []string
	distinct map[string]*category // by the cell as written
	order    []*category          // as they appear
}

type category struct {
	sighting // the first
	text     string
	rows     int
}

func (t *textColumn) add(cell []byte, line int) error {
	c := t.distinct[string(cell)]
	if c == nil {
		written := string(cell)
		if err := checkUTF8(written); err != nil {
			return err
		}
		c = &category{sighting: sighting{line, written}, text: unescape(written)}
		t.distinct[written], t.order = c, append(t.order, c)
	}
	c.rows++
	t.rows = append(t.rows, c.text)
	return nil
}

// checkText reports a column that was read as text and may be meant as numbers.
func (c *csvCollector) checkText() error {
	for i, j := range c.plan[featureRole] {
		if c.features.kinds[i] != foundText {
			continue
		}
		if odd := c.features.text[i].doubtful(); odd != nil {
			return fmt.Errorf("line %d: %s: %w: %.40q is not a number; save plain numbers and leave missing ones empty, "+
				"or list the column in Text or Ignore", odd.line, c.heading.describe(j), marginal.ErrFormat, odd.cell)
		}
	}
	return nil
}

// scaleStep matches a small whole number, or a word that cannot stand for a lost one as -, #DIV/0! and \N do.
var scaleStep = regexp.MustCompile(`^(\d\d?|[<>≤≥]=? ?\d+|\d+ ?\+|\d*\pL[\pL\d ]+)$`)

// isScale reports whether the column has up to ten values, each a step of a scale, and no word that comes only once.
func (t *textColumn) isScale() bool {
	return len(t.order) <= 10 && !slices.ContainsFunc(t.order, func(c *category) bool {
		return !parse.IsMissing([]byte(c.cell)) &&
			(!scaleStep.MatchString(c.cell) || strings.EqualFold(c.cell, "None") || isWord(c.cell) && c.rows == 1)
	})
}

// doubtful returns the first cell that is not a number, unless the column is plainly one of categories:
// it has more different words than numbers. Cells such as 5 kg and 7 kg are one word, their unit,
// and otherwise numbers, unless the column just repeats a few of them, such as Type 1 and Type 2.
// A short scale such as 2, 4 and "more" is one of categories too.
func (t *textColumn) doubtful() *category {
	const fewCategories = 20
	repeatsFew := len(t.order) <= min(fewCategories, len(t.rows)/2)
	var first *category
	numbers, words := 0, map[string]bool{}
	for _, c := range t.order {
		cell := []byte(c.cell)
		if parse.IsMissing(cell) {
			continue
		}
		plain := isNumber(cell)
		if !plain && first == nil {
			first = c
		}
		word := c.cell
		if !repeatsFew {
			word = unitOf(word)
		}
		if plain || words[word] || formattedNumber.Match(cell) {
			numbers++
		} else {
			words[word] = true
		}
	}
	if len(words) > numbers || repeatsFew && t.isScale() {
		return nil
	}
	return first
}

package dataset

import (
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/parse"
)

// A labelColumn collects classes or groups.
type labelColumn struct {
	set    *parse.LabelSet
	byCell map[string]int
	names  spellings
	ids    []int

	word   sighting // the last new cell of plain text that the caller did not list
	wordID int
}

func newLabelColumn(given []marginal.Label) (*labelColumn, error) {
	set, err := parse.NewLabelSet(given)
	return &labelColumn{set: set, byCell: map[string]int{}, names: newSpellings(given)}, err
}

func (c *labelColumn) add(cell []byte, line int) error {
	id, known := c.byCell[string(cell)]
	if !known {
		text := string(cell)
		label, err := c.label(text)
		if err != nil {
			return err
		}
		id = c.set.ID(label)
		c.byCell[text] = id
		if label == marginal.NewLabel(text) && !c.set.WasGiven(label) {
			c.word, c.wordID = sighting{line, text}, id
		}
	}
	c.ids = append(c.ids, id)
	return nil
}

func (c *labelColumn) label(cell string) (marginal.Label, error) {
	label := labelOf(cell)
	switch text := marginal.NewLabel(cell); {
	case c.set.WasGiven(label):
		return label, nil
	case c.set.WasGiven(text):
		return text, nil
	case cell == "":
		return label, fmt.Errorf("%w: the cell is empty; fill it in or drop the row", marginal.ErrValue)
	case isNoName(cell):
		return label, fmt.Errorf("%w: %q may be a name or a missing value; drop the row, or write '%s if it is a name", marginal.ErrValue, cell, cell)
	}
	if err := checkUTF8(cell); err != nil {
		return label, err
	}
	return label, c.names.add(label.String())
}

// checkStray reports one word in a column of integers, which is more likely a slip than a class.
func (c *labelColumn) checkStray() error {
	if c.word.line == 0 || len(c.ids) < 3 {
		return nil
	}
	others := slices.Delete(slices.Clone(c.set.Labels()), c.wordID, c.wordID+1)
	if checkIntLabels(others) != nil || slices.Contains(c.ids[slices.Index(c.ids, c.wordID)+1:], c.wordID) {
		return nil
	}
	return fmt.Errorf("line %d: %w: %.40q is the only class that is not an integer; correct it, or list it in Labels", c.word.line, marginal.ErrValue, c.word.cell)
}

// numbers returns the cells if all are integers, and otherwise their ids.
func (c *labelColumn) numbers() []int64 {
	if c.ids == nil {
		return nil
	}
	integers, named := make([]int64, len(c.set.Labels())), false
	for cell, id := range c.byCell {
		n, ok := c.set.Labels()[id].Int()
		if integers[id] = int64(n); !ok && !named { // where an int has 32 bits, a long integer is a name
			integers[id], ok = integerOf(cell)
			named = !ok
		}
	}
	numbers := make([]int64, len(c.ids))
	for i, id := range c.ids {
		if numbers[i] = integers[id]; named {
			numbers[i] = int64(id)
		}
	}
	return numbers
}

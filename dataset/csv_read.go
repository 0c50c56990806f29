package dataset

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/parse"
)

// A csvReader collects the rows of a file.
type csvReader struct {
	*records
	heading   heading
	plan      plan
	numbers   numbers
	comments  commentCheck
	roundings roundings
	firstLine int   // of the header, or else of the first row
	fields    int   // in each row of data
	unnamed   []int // columns that must be empty, lest data be lost
	lastUsed  bool  // some row has filled its last field
	totalSeen bool  // some row starts with Total
	totalLine int   // of the first such row, while it is the last row

	features        parse.Pile[float32]
	classes, groups *labelColumn
	marks           parse.Pile[marginal.Mark]
	values, weights []float64
}

func (f CSV) read(r io.Reader) (Table, error) {
	c, err := f.open(r)
	if err != nil {
		return Table{}, err
	}
	more := true
	if f.Header != NoHeader || c.hashed && c.isComment(bytes.Join(c.cells, []byte{c.separator})) {
		more, err = c.next()
	}
	for ; more; more, err = c.next() {
		if err := c.addRow(); err != nil {
			return Table{}, fmt.Errorf("line %d: %w", c.line, err)
		}
	}
	if err := cmp.Or(err, c.check()); err != nil {
		return Table{}, err
	}
	table := c.table()
	return table, table.Validate()
}

// open reads up to the first row and finds the columns in it.
func (f CSV) open(r io.Reader) (*csvReader, error) {
	if err := f.validate(); err != nil {
		return nil, err
	}
	classes, err := newLabelColumn(f.Labels)
	groups, groupErr := newLabelColumn(nil)
	if err := cmp.Or(err, groupErr); err != nil {
		return nil, err
	}
	classes.names = watchLabels(classes.set.Labels())
	text, err := parse.OpenLines(r)
	if err != nil {
		return nil, err
	}
	text.Skip(f.Skip)
	c := &csvReader{records: newRecords(text, byte(f.Separator)), numbers: newNumbers(f.Decimal), classes: classes, groups: groups}
	c.skipPreamble(f.Header, f.Comments)
	if ok, err := c.next(); !ok {
		return nil, cmp.Or(err, errNoRows)
	}
	c.firstLine, c.heading = c.line, f.heading(c.records)
	if c.plan, err = f.plan(c.heading); err != nil {
		return nil, fmt.Errorf("line %d: %w", c.line, err)
	}
	numeric := slices.Concat(c.plan[featureRole], c.plan[tagRole], c.plan[valueRole], c.plan[weightRole])
	c.comments, c.roundings = commentCheck{setting: f.Comments, textFirst: !slices.Contains(numeric, 0)}, roundings{}
	c.records.isComment = c.isComment
	return c, nil
}

// heading returns the columns of the row that r has just read.
func (f CSV) heading(r *records) heading {
	first := r.cells
	switch {
	case f.Header == NoHeader:
	case r.hashed && f.Comments == CheckedComments:
		return commentedHeading(first, r.separator)
	default:
		return newHeading(first)
	}
	// Unless some column may be empty, separators at the end of a row open none.
	width := len(first)
	for f.Tags.len()+f.Ignore.len()+f.Features.len() == 0 && !isFilled(first[width-1]) {
		width--
	}
	return heading{width: width}
}

func (c *csvReader) addRow() error {
	if err := c.checkFields(); err != nil {
		return err
	}
	c.noteTotal()
	c.comments.note(c.cells[0], c.line, c.hashed)
	c.numbers.line = c.line
	row := c.features.Extend(len(c.plan[featureRole]))
	for i, j := range c.plan[featureRole] {
		v, err := c.numbers.parse(c.cells[j], 32)
		if err != nil {
			return fmt.Errorf("%s: %w", c.heading.describe(j), err)
		}
		if row[i] = float32(v); math.Abs(v) >= exactIntegers {
			c.roundings.note(i, c.cells[j], v, c.line)
		}
	}
	for role := range featureRole {
		for _, j := range c.plan[role] {
			if err := c.addCell(role, c.cells[j]); err != nil {
				return fmt.Errorf("%s: %w", c.heading.describe(j), err)
			}
		}
	}
	return nil
}

// checkFields makes sure that each cell of the row stands under its name.
func (c *csvReader) checkFields() error {
	n := len(c.cells)
	if c.fields == 0 && n >= c.heading.width {
		c.fields = n
		for j := 1; j < n; j++ {
			if c.heading.unnamed(j) && !slices.Contains(c.plan[ignoredRole], j) {
				c.unnamed = append(c.unnamed, j)
			}
		}
	}
	if n != c.fields {
		return fmt.Errorf("%w: %d fields parted by %q, want %d; remove the row if it is not data, and quote cells that hold the separator; %s",
			marginal.ErrFormat, n, c.separator, cmp.Or(c.fields, c.heading.width), adviceTitle)
	}
	for _, j := range c.unnamed {
		if isFilled(c.cells[j]) {
			return fmt.Errorf("%w: %s holds %.40q and has no name in line %d; name it, or quote cells that hold %q; %s",
				marginal.ErrFormat, c.heading.describe(j), c.cells[j], c.firstLine, c.separator, adviceTitle)
		}
	}
	c.lastUsed = c.lastUsed || isFilled(c.cells[n-1])
	return nil
}

// noteTotal watches for the row that sums up a spreadsheet.
func (c *csvReader) noteTotal() {
	first := c.cells[0]
	isTotal := bytes.EqualFold(first, []byte("total")) || bytes.EqualFold(first, []byte("grand total"))
	c.totalLine = 0
	if isTotal && !c.totalSeen && !c.classes.set.WasGiven(marginal.NewLabel(string(first))) {
		c.totalLine, c.totalSeen = c.line, true
	}
}

func (c *csvReader) addCell(role role, cell []byte) error {
	switch role {
	case classRole:
		return c.classes.add(cell, c.line)
	case groupRole:
		return c.groups.add(cell, c.line)
	case tagRole:
		return c.addMark(cell)
	}
	v, err := c.numbers.parse(cell, 64)
	switch {
	case role == valueRole:
		c.values = append(c.values, v)
	case v < 0:
		return fmt.Errorf("%w: the weight is %g", marginal.ErrValue, v)
	default:
		c.weights = append(c.weights, v)
	}
	return err
}

func (c *csvReader) addMark(cell []byte) error {
	mark := marginal.Unjudged
	if len(cell) == 1 && parse.IsDigit(cell[0]) || !isMissing(cell) {
		v, err := c.numbers.parse(cell, 64)
		if err != nil || v != 0 && v != 1 {
			return fmt.Errorf("%w: the tag is %.40q; want 1, 0, or nothing if it is unjudged", marginal.ErrValue, cell)
		}
		mark = marginal.Mark(v)
	}
	c.marks.Add(mark)
	return nil
}

// check reports what shows only at the end of the file.
func (c *csvReader) check() error {
	switch {
	case c.features.Len() == 0:
		return errNoRows
	case c.heading.names == nil && !c.lastUsed && slices.Contains(c.plan[tagRole], c.fields-1):
		return fmt.Errorf("line %d: %w: every row ends in %q, which may be a tag that nobody judged or no column at all; add a header",
			c.firstLine, marginal.ErrFormat, c.separator)
	case c.totalLine > 0:
		return fmt.Errorf("line %d: %w: the last row looks like a total; remove it, or move it up if it is data", c.totalLine, marginal.ErrFormat)
	}
	return cmp.Or(c.comments.check(), c.numbers.check(c.separator), c.checkRounding(), c.classes.checkRemarks(), c.classes.checkStray())
}

func (c *csvReader) table() Table {
	name := func(r role) string { return strings.Join(c.heading.namesOf(c.plan[r]), "") }
	t := Table{
		FeatureNames: c.heading.namesOf(c.plan[featureRole]),
		TargetName:   name(classRole) + name(valueRole),
		WeightName:   name(weightRole),
		GroupName:    name(groupRole),
	}
	t.X = marginal.Dense{Data: c.features.Join(), Dim: len(c.plan[featureRole])}
	t.Weights, t.Groups = c.weights, c.groups.numbers()
	switch {
	case c.classes.ids != nil:
		t.Y = c.classes.set.Classes(c.classes.ids)
	case c.marks.Len() > 0:
		t.Y = marginal.Tags{Labels: c.heading.tagLabels(c.plan[tagRole]), Marks: c.marks.Join()}
	case c.values != nil:
		t.Y = marginal.Values(c.values)
	}
	return t
}

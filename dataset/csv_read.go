package dataset

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/parse"
)

// A csvFile is the rows of a file, and what each column is for. They can be read more than once.
type csvFile struct {
	CSV
	body    *records // at the first row of data
	title   sighting // the first line that was passed over as one
	heading heading
	plan    plan
}

func (f CSV) read(r io.Reader) (Table, error) {
	if err := f.validate(); err != nil {
		return Table{}, err
	}
	lines, err := readLines(r)
	if err != nil {
		return Table{}, err
	}
	file, err := f.open(lines)
	if err != nil {
		return Table{}, err
	}
	// Features are taken for numbers. If some prove to be text, the rows are read again.
	c, err := file.collect(file.declaredKinds())
	for c != nil && c.features.foundText {
		c, err = file.collect(c.features.kinds)
	}
	if err != nil {
		return Table{}, err
	}
	if err := c.check(); err != nil {
		return Table{}, err
	}
	table := c.table()
	return table, table.Validate()
}

// open finds the columns.
func (f CSV) open(lines [][]byte) (*csvFile, error) {
	r, err := f.openRecords(lines)
	if err != nil {
		return nil, err
	}
	title, err := f.skipPreamble(r)
	if err != nil {
		return nil, err
	}
	file := &csvFile{CSV: f, body: r.from(r.read), title: title}
	hashed := hasHash(r.peek())
	if err := r.split(); err != nil {
		return nil, err
	}
	switch {
	case f.Header == NoHeader:
		file.heading.width = len(r.cells)
	case hashed && f.Comments == CheckedComments:
		file.heading, file.body.read = commentedHeading(r.cells, r.separator), r.read
	default:
		file.heading, file.body.read = newHeading(r.cells), r.read
	}
	if f.Header == NoHeader && filledWidth(r.cells) < len(r.cells) {
		if err := file.dropEmptyEnd(); err != nil {
			return nil, err
		}
	}
	if file.plan, err = f.plan(file.heading); err != nil {
		return nil, fmt.Errorf("line %d: %w", r.line, err)
	}
	return file, nil
}

// dropEmptyEnd keeps a separator at the end of every row from opening a column, unless
// the settings allow for a column that is empty.
func (f *csvFile) dropEmptyEnd() error {
	width := 0
	err := f.eachRow(func(cells [][]byte, _ int) error {
		width = max(width, filledWidth(cells))
		return nil
	})
	switch {
	case err != nil || width == f.heading.width:
		return err
	case f.Tags.last > 0 || slices.Contains(f.Tags.positions, -1):
		return fmt.Errorf("%w: every row ends in %q, which may be a tag that nobody judged or no column at all; add a header", marginal.ErrFormat, f.body.separator)
	case f.Tags.len()+f.Ignore.len()+f.Features.len() == 0:
		f.heading.width = width
	}
	return nil
}

// eachRow passes each row of data to do, with its line. All have the same number of fields.
func (f *csvFile) eachRow(do func(cells [][]byte, line int) error) error {
	r, fields := f.body.from(f.body.read), 0
	hasTarget := f.Classes.len()+f.Tags.len()+f.Values.len() > 0
	for line := r.peek(); line != nil; line = r.peek() {
		if f.Comments != NoComments && hasHash(line) {
			if f.Comments == CheckedComments && !r.isComment(line, cmp.Or(fields, f.heading.width)) {
				return errComment(r, r.read)
			}
			r.read++
			continue
		}
		if err := r.split(); err != nil {
			return err
		}
		if filledWidth(r.cells) == 0 && !f.KeepEmptyRows {
			if hasTarget || len(r.cells) < f.heading.width {
				continue
			}
			return fmt.Errorf("line %d: %w: a row of empty cells may be blank or hold missing values; remove it, or set KeepEmptyRows", r.line, marginal.ErrFormat)
		}
		if fields == 0 && len(r.cells) >= f.heading.width {
			fields = len(r.cells)
		}
		if len(r.cells) != fields {
			return fmt.Errorf("line %d: %w: %d fields parted by %q, want %d; remove the row if it is not data, and quote cells that hold the separator or set Separator; %s",
				r.line, marginal.ErrFormat, len(r.cells), r.separator, cmp.Or(fields, f.heading.width), adviceTitle)
		}
		if err := do(r.cells, r.line); err != nil {
			return fmt.Errorf("line %d: %w", r.line, err)
		}
	}
	return nil
}

// A csvCollector holds the rows that have been read.
type csvCollector struct {
	*csvFile
	rows       int
	unnamed    []int // columns that have no name and no use, and so must hold no data
	firstIndex int   // what the index column starts at, or -1 if it is empty
	numbers    numbers

	features        featureColumns
	classes, groups *labelColumn
	marks           parse.Pile[marginal.Mark]
	values, weights []float64
}

// collect reads the rows once. It returns what it has read so far along with an error.
func (f *csvFile) collect(kinds []kind) (*csvCollector, error) {
	classes, err := newLabelColumn(f.Labels)
	groups, groupErr := newLabelColumn(nil)
	if err := cmp.Or(err, groupErr); err != nil {
		return nil, err
	}
	c := &csvCollector{csvFile: f, numbers: newNumbers(f.Decimal), features: f.newFeatureColumns(kinds), classes: classes, groups: groups}
	return c, f.eachRow(c.addRow)
}

func (c *csvCollector) addRow(cells [][]byte, line int) error {
	c.numbers.line = line
	if c.heading.isRepeatedBy(cells) {
		return fmt.Errorf("%w: the row repeats the header; remove it, or if it is data set Header to NoHeader and Skip any header", marginal.ErrFormat)
	}
	if err := cmp.Or(c.checkUnnamed(cells), c.addFeatures(cells, line)); err != nil {
		return err
	}
	for role := range featureRole {
		for _, j := range c.plan[role] {
			if err := c.addCell(role, cells[j], line); err != nil {
				return fmt.Errorf("%s: %w", c.heading.describe(j), err)
			}
		}
	}
	c.rows++
	return nil
}

// checkUnnamed makes sure that a column without a name is empty, or is the first and counts the rows.
func (c *csvCollector) checkUnnamed(cells [][]byte) error {
	if c.rows == 0 {
		c.firstIndex = slices.Index([]string{"0", "1"}, string(cells[0]))
		for j := range cells {
			if c.heading.unnamed(j) && !slices.Contains(c.plan[ignoredRole], j) && (j >= c.heading.width || c.Features.len() == 0) {
				c.unnamed = append(c.unnamed, j)
			}
		}
	}
	for _, j := range c.unnamed {
		switch cell := cells[j]; {
		case j == 0 && c.firstIndex >= 0 && string(cell) == strconv.Itoa(c.firstIndex+c.rows), len(cell) == 0:
		case j == 0:
			return fmt.Errorf("%w: the first column has no name, and %.40q does not count the rows; name it, or set Ignore to At(0)", marginal.ErrFormat, cell)
		default:
			return fmt.Errorf("%w: %s holds %.40q and has no name; name it or Ignore it, or quote cells that hold %q; %s",
				marginal.ErrFormat, c.heading.describe(j), cell, c.body.separator, adviceTitle)
		}
	}
	return nil
}

func (c *csvCollector) addCell(role role, cell []byte, line int) error {
	switch role {
	case classRole:
		return c.classes.add(cell, line)
	case groupRole:
		return c.groups.add(cell, line)
	case tagRole:
		return c.addMark(cell)
	}
	v, err := c.numbers.parse(cell, 64)
	switch {
	case err != nil && parse.IsMissing(cell):
		return fmt.Errorf("%w: the value is missing (%q); fill it in, or drop the row", marginal.ErrNotFinite, cell)
	case role == valueRole:
		c.values = append(c.values, v)
	case v < 0:
		return fmt.Errorf("%w: the weight is %g", marginal.ErrValue, v)
	default:
		c.weights = append(c.weights, v)
	}
	return err
}

func (c *csvCollector) addMark(cell []byte) error {
	mark := marginal.Unjudged
	if !parse.IsMissing(cell) {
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
func (c *csvCollector) check() error {
	if c.rows == 0 {
		return errNoRows
	}
	return cmp.Or(c.checkHeader(), c.checkText(), c.numbers.check(c.body.separator), c.checkRounding(), c.classes.checkStray())
}

// checkHeader reports a first row that may be data. It is surely the header if columns are chosen
// by name, or if it has a word above numbers. Failing that, no title may come before it, and its
// cells must not look like those below: numbers, missing values, or words that come again.
func (c *csvCollector) checkHeader() error {
	if c.Header == NoHeader || c.choosesByName() || c.hasWordAboveNumbers() {
		return nil
	}
	if c.title.line > 0 {
		return fmt.Errorf("line %d: %w: %.40q may be a title or a part of the table; set Skip to pass over titles, or Separator if %q does not part the cells",
			c.title.line, marginal.ErrFormat, c.title.cell, c.body.separator)
	}
	if c.Header == WithHeader {
		return nil
	}
	// Tags may be named by any integers but those that mark them.
	tagsNamed := slices.ContainsFunc(c.plan[tagRole], func(j int) bool {
		v, _ := parse.Number([]byte(c.heading.cells[j]))
		return v != 0 && v != 1
	})
	for j, cell := range c.heading.cells {
		if cell != "" && !isWord(cell) && (!tagsNamed || !slices.Contains(c.plan[tagRole], j)) {
			return errHeaderOrData(cell)
		}
	}
	for i, j := range c.plan[featureRole] {
		if text := c.features.text[i]; text != nil && text.distinct[c.heading.cells[j]] != nil {
			return errHeaderOrData(c.heading.cells[j])
		}
	}
	for _, j := range c.plan[classRole] {
		if _, ok := c.classes.byCell[c.heading.cells[j]]; ok {
			return errHeaderOrData(c.heading.cells[j])
		}
	}
	return nil
}

func (c *csvCollector) hasWordAboveNumbers() bool {
	columns := slices.Concat(c.plan[tagRole], c.plan[valueRole], c.plan[weightRole])
	for i, j := range c.plan[featureRole] {
		if c.features.text[i] == nil {
			columns = append(columns, j)
		}
	}
	return slices.ContainsFunc(columns, func(j int) bool { return isWord(c.heading.cells[j]) })
}

func (c *csvCollector) table() Table {
	name := func(r role) string { return strings.Join(c.heading.namesOf(c.plan[r]), "") }
	t := Table{
		FeatureNames: c.heading.namesOf(c.plan[featureRole]),
		TargetName:   name(classRole) + name(valueRole),
		WeightName:   name(weightRole),
		GroupName:    name(groupRole),
	}
	t.X, t.Weights, t.Groups = c.input(t.FeatureNames), c.weights, c.groups.numbers()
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

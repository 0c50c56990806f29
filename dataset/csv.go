package dataset

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/marginal/marginal"
)

// A Table is a Dataset with the names of its columns. Its X is a [marginal.Dense], or a
// [marginal.Mixed] if some feature is text or missing. Tags are named by their labels.
// A file without a header gives no names.
type Table struct {
	marginal.Dataset

	FeatureNames []string
	TargetName   string // of the column of classes or values
	WeightName   string
	GroupName    string
}

// A Header says whether a CSV file names its columns.
type Header int

// The kinds of header.
const (
	// CheckedHeader takes the first row as names. It is an error if no column is chosen
	// by name and the row might be data: a feature's name is a number, or no word stands
	// above numbers and some name is a number, is missing or comes again in its column.
	CheckedHeader Header = iota
	// WithHeader takes the first row as names, even if they are numbers.
	WithHeader
	// NoHeader takes the first row as data. Tags are then labelled 0, 1, 2 and so on.
	NoHeader
)

// Comments says what a line of a CSV file is if it starts with #.
type Comments int

// The ways to read such a line.
const (
	// CheckedComments passes over it, unless it is the header, as NumPy writes that.
	// If it could be a row, that is an error.
	CheckedComments Comments = iota
	// WithComments always passes over it.
	WithComments
	// NoComments reads it as any other line.
	NoComments
)

// CSV says how to read a table of delimited text. The zero value reads every
// column as a feature. Set at most one of Classes, Tags and Values.
//
// It finds the separator and the decimal mark, and passes over blank lines, comments,
// one-cell titles above the header, padding around cells, and an unnamed first column
// that counts the rows. Everything else is data, or an error that names its setting.
//
// A feature is a column of numbers (true and false are 1 and 0) or of text. An empty
// cell is missing, and among numbers so are NA, NaN, NULL and ?. A word among numbers
// is an error, unless Text lists the column or it is a short scale such as 2, 4, more.
// A column of numbers with a unit is an error too, unless Text lists it.
type CSV struct {
	// Classes is one column of labels. A cell that is an integer gives an int, and
	// any other a string, as does one with a leading zero such as 007.
	Classes Columns
	// Tags is a column for each tag: 1 is positive, 0 negative, and empty or NA unjudged.
	Tags Columns
	// Values is one column of real numbers.
	Values Columns
	// Weights is one column of row weights.
	Weights Columns
	// Groups is one column of integers or names. If there are names, the groups are
	// numbered from 0 as they appear, so the numbers mean nothing in another file.
	Groups Columns
	// Features are the features in order; other columns are then passed over. By
	// default they are all the columns that have no other use.
	Features Columns
	// Ignore are columns to pass over, such as file names.
	Ignore Columns
	// Text are features to read as categories even if they look like numbers, such as postcodes.
	Text Columns

	// Labels are the first classes of the result, in this order, whether or not the
	// file has them. The file's other classes follow in ascending order.
	Labels []marginal.Label

	Header   Header
	Comments Comments
	// Skip is the number of lines to pass over at the start.
	Skip int
	// Separator is one of , ; | tab and space, which stands for any run of spaces.
	// By default the first lines decide.
	Separator rune
	// Decimal is the decimal mark, a point or a comma. By default the numbers decide,
	// and it is an error if they leave open whether 1,234 is above a thousand.
	Decimal rune
	// KeepEmptyRows reads a row of empty cells as missing values. By default it is a blank
	// line in a table that has targets, and an error in any other.
	KeepEmptyRows bool

	kinds []kind // of each feature, as Like demands
	mixed bool   // Like was given a Mixed
}

// Like returns f set to read a test file with the features and labels of train.
// Columns are found by their names in train, in whatever order the file has them,
// and are read as numbers or as text as they were there.
// If the test file has no targets, weights or groups, clear those fields afterwards.
func (f CSV) Like(train Table) CSV {
	f.Text = Columns{}
	f.kinds, f.mixed = kindsOf(train.X)
	if y, ok := train.Y.(marginal.Classes); ok {
		f.Labels = y.Labels
	}
	if train.FeatureNames == nil {
		return f
	}
	f.Features, f.Ignore = Named(train.FeatureNames...), Columns{}
	f.Weights, f.Groups = namedIfAny(train.WeightName), namedIfAny(train.GroupName)
	switch y := train.Y.(type) {
	case marginal.Classes:
		f.Classes = namedIfAny(train.TargetName)
	case marginal.Values:
		f.Values = namedIfAny(train.TargetName)
	case marginal.Tags:
		f.Tags = Columns{}
		for _, label := range y.Labels {
			f.Tags.names = append(f.Tags.names, label.String())
		}
	}
	return f
}

// kindsOf returns the kind of each feature of x, and whether it is a Mixed.
func kindsOf(x marginal.Input) (kinds []kind, mixed bool) {
	if dense, ok := x.(marginal.Dense); ok {
		return slices.Repeat([]kind{numeric}, max(dense.Dim, 0)), false
	}
	columns, mixed := x.(marginal.Mixed)
	kinds = make([]kind, len(columns))
	for i, c := range columns {
		if c.Text != nil {
			kinds[i] = givenText
		} else if slices.ContainsFunc(c.Numbers, func(v float32) bool { return !math.IsNaN(float64(v)) }) {
			kinds[i] = numeric
		}
	}
	return kinds, mixed
}

// Read reads UTF-8 text, or UTF-16 with a byte-order mark.
func (f CSV) Read(r io.Reader) (Table, error) {
	table, err := f.read(r)
	return result("csv", table, err)
}

const separators = "\t;|, "

func (f CSV) validate() error {
	for _, u := range f.uses() {
		switch n := u.columns.len(); {
		case n < 0, n > 1 && u.single:
			return fmt.Errorf("%w: %s has %d columns", marginal.ErrSetting, u.field, n)
		case f.Header == NoHeader && len(u.columns.names) > 0:
			return fmt.Errorf("%w: %s has names, and there is NoHeader; use At or Last", marginal.ErrSetting, u.field)
		}
	}
	switch {
	case f.Classes.len()+f.Values.len()+min(f.Tags.len(), 1) > 1:
		return fmt.Errorf("%w: set only one of Classes, Tags and Values", marginal.ErrSetting)
	case f.Header < CheckedHeader || f.Header > NoHeader:
		return fmt.Errorf("%w: Header is %d", marginal.ErrSetting, f.Header)
	case f.Comments < CheckedComments || f.Comments > NoComments:
		return fmt.Errorf("%w: Comments is %d", marginal.ErrSetting, f.Comments)
	case f.Skip < 0:
		return fmt.Errorf("%w: Skip is %d", marginal.ErrSetting, f.Skip)
	case f.Separator != 0 && !strings.ContainsRune(separators, f.Separator):
		return fmt.Errorf("%w: Separator is %q, want one of %q", marginal.ErrSetting, f.Separator, separators)
	case f.Decimal != 0 && f.Decimal != '.' && f.Decimal != ',':
		return fmt.Errorf("%w: Decimal is %q, want '.' or ','", marginal.ErrSetting, f.Decimal)
	}
	return nil
}

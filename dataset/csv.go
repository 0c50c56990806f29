package dataset

import (
	"fmt"
	"io"
	"strings"

	"github.com/marginal/marginal"
)

// A Table is a Dataset whose X is a [marginal.Dense], with the names of its
// columns. Tags are named by their labels. A file without a header gives no names.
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
	// CheckedHeader takes the first row as names. If a feature's name is a number,
	// and no column is chosen by name, the row might be data: that is an error.
	CheckedHeader Header = iota
	// WithHeader takes the first row as names, even if they are numbers.
	WithHeader
	// NoHeader takes the first row as data. Tags are then labelled 0, 1, 2 and so on.
	NoHeader
)

// CSV says how to read a table of delimited text. The zero value reads every
// column as a feature. Set at most one of Classes, Tags and Values.
//
// Blank rows, comments, titles above the header, padding around cells, and a first
// column without a name (the row index of pandas and R) are passed over. True and
// false read as 1 and 0. A missing feature is an error, and so is a column of
// integers that rounding to float32 would merge, as it does IDs and times.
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

	dim int // that Like demands
}

// Like returns f set to read a test file with the features and labels of train.
// Columns are found by their names in train, in whatever order the file has them.
// If the test file has no targets, weights or groups, clear those fields afterwards.
func (f CSV) Like(train Table) CSV {
	if x, ok := train.X.(marginal.Dense); ok {
		f.dim = x.Dim
	}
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

// Read reads UTF-8 text, or UTF-16 with a byte-order mark.
func (f CSV) Read(r io.Reader) (Table, error) {
	table, err := f.read(r)
	return result("csv", table, err)
}

const separators = "\t;|, " // in order of preference: names and numbers may hold commas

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

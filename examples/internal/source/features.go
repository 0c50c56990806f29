package source

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/dataset"
)

func (f Files) readCSV() (train, test Items, err error) {
	format := dataset.CSV{Classes: dataset.Last(1)}
	if number, err := strconv.Atoi(f.Column); err == nil && number > 0 {
		format.Classes = dataset.At(number - 1)
	} else if f.Column != "" {
		format.Classes = dataset.Named(f.Column)
	}
	format.Ignore, format.Text = f.columns(f.Ignore), f.columns(f.Text)
	if f.NoHeader {
		format.Header = dataset.NoHeader
	}
	table, err := readFile(openPath, f.Data, format.Read)
	if err != nil {
		return train, test, fmt.Errorf("%w\n(flags for CSV: -column, -ignore, -text, -no-header)", err)
	}
	about := describeTable(table.X)
	if table.TargetName != "" {
		about += fmt.Sprintf(", labelled by the column %q", table.TargetName)
	}
	if train, err = numbered(table.Dataset, about); err != nil || f.Test == "" {
		return train, test, err
	}
	if table, err = readFile(openPath, f.Test, format.Like(table).Read); err != nil {
		return train, test, err
	}
	test, err = numbered(table.Dataset, about)
	return train, test, err
}

// columns chooses columns by a list of their names, or without a header of their numbers from 1.
func (f Files) columns(list string) dataset.Columns {
	if list == "" {
		return dataset.Columns{}
	}
	names := strings.Split(list, ",")
	var positions []int
	for _, name := range names {
		number, err := strconv.Atoi(name)
		if err != nil || number < 1 || !f.NoHeader {
			return dataset.Named(names...)
		}
		positions = append(positions, number-1)
	}
	return dataset.At(positions...)
}

// describeTable says what the rows of a CSV file are, and which columns were read as text.
func describeTable(x marginal.Input) string {
	table, ok := x.(marginal.Mixed)
	if !ok {
		return fmt.Sprintf("rows of %d features", x.(marginal.Dense).Dim)
	}
	var text []string
	for j, column := range table {
		if column.Text != nil {
			text = append(text, cmp.Or(column.Name, fmt.Sprint("feature ", j+1)))
		}
	}
	if text == nil {
		return fmt.Sprintf("rows of %d features, with missing values", len(table))
	}
	return fmt.Sprintf("rows of %d features (text: %s)", len(table), strings.Join(text, ", "))
}

func (f Files) readLIBSVM() (train, test Items, err error) {
	format := dataset.LIBSVM{ZeroBased: f.ZeroBased}
	if f.Tags {
		format.Target = dataset.AsTags
	}
	data, err := readFile(openPath, f.Data, format.Read)
	if err != nil {
		return train, test, fmt.Errorf("%w\n(read as LIBSVM, as it is not named .csv, .tsv or .npy; flags: -tags, -zero-based)", err)
	}
	about := fmt.Sprintf("sparse rows of %d features", data.X.(marginal.Sparse).Dim)
	if train, err = numbered(data, about); err != nil || f.Test == "" {
		return train, test, err
	}
	format = format.Like(data)
	format.Truncate = true // nothing was learnt about a feature that only the test rows have
	if data, err = readFile(openPath, f.Test, format.Read); err != nil {
		return train, test, err
	}
	test, err = numbered(data, about)
	return train, test, err
}

func (f Files) readNPY() (train, test Items, err error) {
	if f.Labels == "" || (f.Test == "") != (f.TestLabels == "") {
		return train, test, errors.New("a .npy file holds only features: give -labels with -data, and -test-labels with -test")
	}
	if train, err = readNPYPair(f.Data, f.Labels); err != nil || f.Test == "" {
		return train, test, err
	}
	if test, err = readNPYPair(f.Test, f.TestLabels); err != nil {
		return train, test, err
	}
	if got, want := test.X.(marginal.Dense).Dim, train.X.(marginal.Dense).Dim; got != want {
		err = fmt.Errorf("%s has %d features, but %s has %d", f.Test, got, f.Data, want)
	}
	return train, test, err
}

func readNPYPair(features, labels string) (Items, error) {
	x, err := readFile(openPath, features, dataset.ReadNPY)
	if err != nil {
		return Items{}, err
	}
	y, err := readFile(openPath, labels, dataset.ReadNPYArray[int])
	if err != nil {
		return Items{}, err
	}
	if y.Len() != x.Len() || len(y.Data) != x.Len() {
		return Items{}, fmt.Errorf("%s has the shape %v, want one label for each of the %d rows of %s", labels, y.Shape, x.Len(), features)
	}
	return numbered(marginal.Dataset{X: x, Y: marginal.NewClasses(y.Data)}, fmt.Sprintf("rows of %d features", x.Dim))
}

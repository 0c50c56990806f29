// Package source reads the labelled items that the examples learn from: the built-in
// sample of images, or the user's own files.
package source

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/examples/internal/fashion"
)

// Files says where the items are. The zero value is the sample of package fashion.
type Files struct {
	Data, Test         string
	Labels, TestLabels string // of .npy features

	Column, Ignore, Text string // of a CSV file
	NoHeader             bool
	Tags, ZeroBased      bool // of a LIBSVM file
}

// AddFlags lets flags set the fields of f.
func (f *Files) AddFlags(flags *flag.FlagSet) {
	flags.StringVar(&f.Data, "data", "", "`path` to learn from, in place of the built-in images:\n"+
		"a folder of IDX files, named as in MNIST;\n"+
		"a folder with a sub-folder of images for each concept;\n"+
		"a .csv, .tsv or .npy file; or any other file, as LIBSVM. Files may be gzipped")
	flags.StringVar(&f.Test, "test", "", "`path` to test on, of the same kind (default: a fifth of -data)")
	flags.StringVar(&f.Labels, "labels", "", ".npy: `file` with an integer class for each row of -data")
	flags.StringVar(&f.TestLabels, "test-labels", "", ".npy: `file` with an integer class for each row of -test")
	flags.StringVar(&f.Column, "column", "", "CSV: `name`, or number from 1, of the column of concepts (default: the last)")
	flags.StringVar(&f.Ignore, "ignore", "", "CSV: `names` of columns that are not features, joined by commas")
	flags.StringVar(&f.Text, "text", "", "CSV: `names` of columns of categories that look like numbers, joined by commas")
	flags.BoolVar(&f.NoHeader, "no-header", false, "CSV: the first row is data; -ignore and -text then take numbers from 1")
	flags.BoolVar(&f.Tags, "tags", false, "LIBSVM: a row has any number of concepts, as in 1,4")
	flags.BoolVar(&f.ZeroBased, "zero-based", false, "LIBSVM: features count from 0")
}

// Load returns the items to train on and those to test on. Without test files, it
// holds out a fifth of each concept.
func (f Files) Load(ctx context.Context) (train, test Items, err error) {
	if train, test, err = f.read(); err != nil {
		return train, test, err
	}
	return f.holdOut(ctx, train, test)
}

// holdOut checks the items, and takes test rows from train if there are none.
func (f Files) holdOut(ctx context.Context, train, test Items) (_, _ Items, err error) {
	if err := checkConcepts(train); err != nil {
		return train, test, fmt.Errorf("%s: %w", f.Data, err)
	}
	if test.X == nil {
		folds, err := cv.HoldOut{}.Split(ctx, train.Dataset, nil)
		if err != nil {
			return train, test, fmt.Errorf("%s: %w", f.Data, err)
		}
		train, test = train.Subset(folds[0].Train), train.Subset(folds[0].HeldOut)
	}
	if y, ok := test.Y.(marginal.Classes); ok && slices.Min(y.Index) == slices.Max(y.Index) {
		err = fmt.Errorf("every test row is of the concept %q, so any ranking would be perfect: give more rows", y.At(0))
	}
	return train, test, err
}

// read picks the reader. It leaves test empty if there are no test files.
func (f Files) read() (train, test Items, err error) {
	kind, err := f.kind()
	if err != nil {
		return train, test, err
	}
	if err := f.checkFlags(kind); err != nil {
		return train, test, err
	}
	switch kind {
	case sample:
		return readIDXFolder(fashion.Files)
	case idxFolder:
		if train, test, err = readIDXFolder(os.DirFS(f.Data)); err != nil {
			err = fmt.Errorf("%s: %w", f.Data, err)
		}
		return train, test, err
	case imageFolder:
		if train, err = readImageFolder(f.Data); err == nil && f.Test != "" {
			test, err = readImageFolder(f.Test)
		}
		return train, test, err
	case csvFile:
		return f.readCSV()
	case npyFile:
		return f.readNPY()
	default:
		return f.readLIBSVM()
	}
}

// A kind is a way to store items, as messages name it.
type kind string

const (
	sample      kind = "the built-in sample"
	idxFolder   kind = "a folder of IDX files"
	imageFolder kind = "a folder of images"
	csvFile     kind = "a CSV file"
	npyFile     kind = "a .npy file"
	libsvmFile  kind = "a LIBSVM file"
)

func (f Files) kind() (kind, error) {
	if f.Data == "" {
		return sample, nil
	}
	info, err := os.Stat(f.Data)
	if err != nil {
		return "", err
	}
	if info.IsDir() {
		if found, _ := fs.Glob(os.DirFS(f.Data), "*idx?-ubyte*"); len(found) > 0 {
			return idxFolder, nil
		}
		return imageFolder, nil
	}
	switch extension(f.Data) {
	case ".csv", ".tsv":
		return csvFile, nil
	case ".npy":
		return npyFile, nil
	}
	return libsvmFile, nil
}

// checkFlags refuses a flag that would have no effect.
func (f Files) checkFlags(k kind) error {
	for _, c := range []struct {
		flags     string
		set, fits bool
	}{
		{"-test", f.Test != "", k != sample && k != idxFolder},
		{"-labels or -test-labels", f.Labels+f.TestLabels != "", k == npyFile},
		{"-column, -ignore, -text or -no-header", f.Column+f.Ignore+f.Text != "" || f.NoHeader, k == csvFile},
		{"-tags or -zero-based", f.Tags || f.ZeroBased, k == libsvmFile},
	} {
		if c.set && !c.fits {
			return fmt.Errorf("cannot use %s when -data is %s", c.flags, k)
		}
	}
	return nil
}

// checkConcepts catches the usual signs that the wrong column was taken for the concepts.
func checkConcepts(items Items) error {
	classes, ok := items.Y.(marginal.Classes)
	switch {
	case ok && len(classes.Labels) < 2:
		return errors.New("need at least two concepts in " + items.About)
	case ok && 2*len(classes.Labels) > items.Len():
		return fmt.Errorf("%d concepts are too many for %d %s", len(classes.Labels), items.Len(), items.About)
	}
	return nil
}

package dataset

import (
	"fmt"
	"io"
	"math"

	"github.com/marginal/marginal"
)

// A TargetKind says what the first field of a LIBSVM line is.
type TargetKind int

// The kinds of target.
const (
	AsClasses TargetKind = iota // an integer or a name, for [marginal.Classes]
	AsTags                      // any number of them joined by commas, for [marginal.Tags]
	AsValues                    // a real number, for [marginal.Values]
	NoTarget                    // a placeholder, or absent
)

// LIBSVM is the text format of LIBSVM, LIBLINEAR and SVMlight, with a row a line:
//
//	target [qid:group] index:value index:value ... [# comment]
//
// The zero value reads classes, with indices that count from 1.
type LIBSVM struct {
	Target TargetKind
	// ZeroBased says that indices count from 0, as scikit-learn writes them by
	// default. It is never guessed: without it, an index 0 is an error.
	ZeroBased bool
	// Dim is the number of features. If it is 0, the largest index decides. That may
	// be 16 for each value in the file, or else 2²² while features times labels are at
	// most 2²⁶; more is [marginal.ErrTooLarge].
	Dim int
	// Truncate drops the features beyond Dim, which are otherwise an error.
	Truncate bool
	// Labels are the first classes or tags of the result, in this order, whether
	// or not the file has them. The file's other labels follow in ascending order.
	Labels []marginal.Label
}

// Like returns f set to read a test file with the width, the kind of target and
// the labels of train.
func (f LIBSVM) Like(train marginal.Dataset) LIBSVM {
	switch x := train.X.(type) {
	case marginal.Sparse:
		f.Dim = x.Dim
	case marginal.Dense:
		f.Dim = x.Dim
	}
	switch train.Y.(type) {
	case marginal.Classes:
		f.Target = AsClasses
	case marginal.Tags:
		f.Target = AsTags
	case marginal.Values:
		f.Target = AsValues
	default:
		f.Target = NoTarget
	}
	f.Labels = marginal.LabelsOf(train.Y)
	return f
}

// Read returns a Dataset whose X is a [marginal.Sparse] and whose Groups are the
// qids, if the file has them. A line's features may come in any order, but each
// only once. Explicit zeros count towards the width and are not stored.
// Rows times tags may not exceed 2³¹-1.
func (f LIBSVM) Read(r io.Reader) (marginal.Dataset, error) {
	data, err := f.read(r)
	return result("libsvm", data, err)
}

// Write writes data, whose X is a [marginal.Dense] or a [marginal.Sparse]. Of the
// settings it uses only ZeroBased. Rows without a target get the placeholder 0.
// What the format cannot hold is a [marginal.ErrUnsupported]: weights, unjudged
// tags, and labels that are strings, which other programs would not read.
func (f LIBSVM) Write(w io.Writer, data marginal.Dataset) error {
	return prefixed("libsvm", f.write(w, data))
}

func (f LIBSVM) validate() error {
	switch {
	case f.Target < AsClasses || f.Target > NoTarget:
		return fmt.Errorf("%w: Target is %d", marginal.ErrSetting, f.Target)
	case f.Dim < 0 || f.Dim > math.MaxInt32:
		return fmt.Errorf("%w: Dim is %d, want 0 to %d", marginal.ErrSetting, f.Dim, math.MaxInt32)
	}
	return nil
}

func checkIntLabels(labels []marginal.Label) error {
	for _, label := range labels {
		if _, ok := label.Int(); !ok {
			return fmt.Errorf("%w: the label %q is a string, and the format has only integers", marginal.ErrUnsupported, label)
		}
	}
	return nil
}

// firstIndex returns the index that a file gives to feature 0.
func (f LIBSVM) firstIndex() int64 {
	if f.ZeroBased {
		return 0
	}
	return 1
}

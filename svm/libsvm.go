package svm

import (
	"fmt"
	"io"

	"github.com/marginal/marginal"
)

// LIBSVM reads and writes the model files of LIBSVM's svm-train and svm-predict.
// The zero value suits any file whose indices count from 1, unless its kernel is precomputed.
type LIBSVM struct {
	// ZeroBased says that feature 0 has the index 0, and not 1. Set it as for the data
	// in dataset.LIBSVM. Under a precomputed kernel it says that rows start with a
	// serial number, as in LIBSVM's data files.
	ZeroBased bool
	// Dim is the number of features that a model which is read demands of rows. A
	// file does not state it, so with 0 the model takes rows of any width, as
	// svm-predict does: features that a row or a support vector lacks are 0.
	// A precomputed kernel needs it: the number of training items, and one more under ZeroBased.
	Dim int
}

// The names in a file.
const (
	cSVCType       = "c_svc"
	nuSVCType      = "nu_svc"
	oneClassType   = "one_class"
	epsilonSVRType = "epsilon_svr"
	nuSVRType      = "nu_svr"

	linearName      = "linear"
	polynomialName  = "polynomial"
	rbfName         = "rbf"
	sigmoidName     = "sigmoid"
	precomputedName = "precomputed"
)

func classifies(svmType string) bool { return svmType == cSVCType || svmType == nuSVCType }

// Read returns the model in a file of any SVM type and any kernel. Its labels are in
// the file's order, and it decides as svm-predict does. If the file has
// probabilities, so does a prediction, and svm-predict -b 1 would choose the largest.
// A one-class model has one column: a score above 0 is svm-predict's 1, and any other its −1.
//
// A file may have 1,024 classes, 2²⁸ support vectors and indices up to 2³¹ − 1.
// Memory grows only with what it really holds.
func (f LIBSVM) Read(r io.Reader) (*Model, error) {
	m, err := f.read(r)
	if err != nil {
		return nil, fmt.Errorf("svm: reading a LIBSVM model: %w", err)
	}
	return m, nil
}

// Write writes m for svm-predict, which then gives the same classes and decision values.
// It works in float64, so under a large C its values differ from those of a model that
// was trained here by the rounding of float32. Classes without training rows are left out.
//
// Tags, labels other than 32-bit integers, kernels that LIBSVM lacks, and a
// [Logistic] or a [Perceptron] of more than two classes give
// [marginal.ErrUnsupported] before anything is written.
func (f LIBSVM) Write(w io.Writer, m *Model) error {
	if m == nil || m.rule == nil {
		return named(fmt.Errorf("%w: there is no model to write", marginal.ErrEmpty))
	}
	if err := f.write(w, m); err != nil {
		return fmt.Errorf("svm: writing a LIBSVM model: %w", err)
	}
	return nil
}

func (f LIBSVM) firstIndex() int {
	if f.ZeroBased {
		return 0
	}
	return 1
}

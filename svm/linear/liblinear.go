package linear

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/libsvm"
	"github.com/marginal/marginal/internal/parse"
	"github.com/marginal/marginal/internal/simd"
)

// LIBLINEAR reads and writes the model files of LIBLINEAR's train and predict.
// Feature 0 is the one that LIBLINEAR's data files give the index 1.
type LIBLINEAR struct {
	// Dim is the number of features that a model which is read demands of rows. With
	// 0 it takes rows of any width, as LIBLINEAR does: features that a row lacks are
	// 0, and those that training never saw have no weight.
	Dim int
}

const (
	crammerSingerSolver = "MCSVM_CS"
	oneClassSolver      = "ONECLASS_SVM"
)

// The solvers of a file, by what its model does. The first of each is written for our own.
var (
	logisticSolvers = []string{"L2R_LR", "L1R_LR", "L2R_LR_DUAL"}
	hingeSolvers    = []string{"L2R_L2LOSS_SVC", "L2R_L2LOSS_SVC_DUAL", "L2R_L1LOSS_SVC_DUAL", "L1R_L2LOSS_SVC", crammerSingerSolver}
	valueSolvers    = []string{"L2R_L2LOSS_SVR", "L2R_L2LOSS_SVR_DUAL", "L2R_L1LOSS_SVR_DUAL", oneClassSolver}
	allSolvers      = slices.Concat(logisticSolvers, hingeSolvers, valueSolvers)
)

// fileColumns returns the number of weights that a file has for each feature.
func fileColumns(solver string, classes int) int {
	if classes == 2 && solver != crammerSingerSolver {
		return 1
	}
	return classes
}

// Read returns the model in a file of any solver. Its labels are in the file's order,
// its scores are LIBLINEAR's decision values, and it decides as LIBLINEAR does.
// Logistic regression has the probabilities of predict -b 1. A one-class model has
// one column: a score above 0 is LIBLINEAR's 1, and any other its −1.
//
// Features times classes may come to 2³⁰. Memory grows only with what the file really holds.
func (f LIBLINEAR) Read(r io.Reader) (*Model, error) {
	p, solver, err := f.read(r)
	if err != nil {
		return nil, fmt.Errorf("linear: reading a LIBLINEAR model: %w", err)
	}
	m, err := p.Model()
	if err == nil {
		m.solver, m.anyWidth = solver, f.Dim == 0
	}
	return m, err
}

func (f LIBLINEAR) read(text io.Reader) (p Parameters, solver string, err error) {
	r := libsvm.NewReader(text, "w", "solver_type", "nr_class", "label", "nr_feature", "bias", "rho")
	solver = r.Word("solver_type", allSolvers...)
	classes, features, bias := r.Count("nr_class", 1, maxWeights), r.Count("nr_feature", 0, maxWeights), r.Float("bias")
	if !slices.Contains(valueSolvers, solver) {
		p = Parameters{Labels: r.Labels(classes), Logistic: slices.Contains(logisticSolvers, solver), AgainstRest: true}
	} else if classes != 2 {
		r.Fail(fmt.Errorf("%w: nr_class is %d, and %s has 2", marginal.ErrFormat, classes, solver))
	}
	var rho float64
	if solver == oneClassSolver {
		rho = r.Float("rho")
	}
	width, dim, rows := fileColumns(solver, classes), max(f.Dim, features, 1), features
	switch {
	case r.Err() != nil:
		return p, "", r.Err()
	case f.Dim != 0 && f.Dim < features:
		return p, "", fmt.Errorf("%w: Dim is %d, and the file has %d features", marginal.ErrSetting, f.Dim, features)
	case dim > maxWeights/width:
		return p, "", fmt.Errorf("%w: %d features times %d classes, and the limit is %d", marginal.ErrTooLarge, dim, width, maxWeights)
	case bias >= 0:
		rows++
	}
	var table parse.Pile[float32] // feature by feature
	p.Intercepts = make([]float64, width)
	r.Numbers(rows, width, func(numbers []float64) (err error) {
		if table.Len() == features*width {
			floats.ScaleTo(p.Intercepts, bias, numbers)
			return nil
		}
		weights := table.Extend(width)
		for j := 0; j < width && err == nil; j++ {
			weights[j], err = libsvm.Narrow(numbers[j])
		}
		return err
	})
	if r.Err() != nil {
		return p, "", r.Err()
	}
	p.Weights = marginal.Dense{Data: make([]float32, width*dim), Dim: dim}
	simd.Transpose(p.Weights.Data, dim, table.Join(), width, features, width)
	p.Intercepts[0] -= rho
	if len(p.Labels) == 2 { // The first column decides, and speaks for the first class.
		p.Weights.Data, p.Intercepts = negated(p.Weights.Row(0)), negated(p.Intercepts[:1])
	}
	return p, solver, nil
}

// Write writes m for LIBLINEAR's predict, which then gives the same labels, values and
// probabilities. Its decision values are w·x + b, before any move that a [Model]
// makes in a row's scores. Classes without training rows are left out.
//
// Tags, labels other than 32-bit integers, and a softmax of more than two classes give
// [marginal.ErrUnsupported] before anything is written.
func (LIBLINEAR) Write(w io.Writer, m *Model) error {
	file, err := layOut(m)
	if err == nil {
		err = file.write(libsvm.NewWriter(w))
	}
	if err != nil {
		return fmt.Errorf("linear: writing a LIBLINEAR model: %w", err)
	}
	return nil
}

// A modelFile is a model as LIBLINEAR lays it out.
type modelFile struct {
	*Model
	solverType string
	classes    []int // the rows of weights that are written
	numbers    []int // their labels
}

func layOut(m *Model) (file modelFile, err error) {
	switch {
	case m == nil || len(m.intercepts) == 0:
		return file, fmt.Errorf("%w: there is no model", marginal.ErrEmpty)
	case m.output == outputTags:
		return file, fmt.Errorf("%w: the format has no tags; train a model of two classes for each", marginal.ErrUnsupported)
	case m.output == outputValue:
		return modelFile{Model: m, solverType: cmp.Or(m.solver, valueSolvers[0]), classes: []int{0}}, nil
	}
	file = modelFile{Model: m, solverType: hingeSolvers[0]}
	file.classes = slices.DeleteFunc(array.Range[int](0, len(m.labels)), func(j int) bool { return math.IsInf(m.intercepts[j], -1) })
	switch k := len(file.classes); {
	case m.logistic && m.output == outputClasses && k > 2, m.output == outputShares && k == 2:
		return file, fmt.Errorf("%w: LIBLINEAR cannot give this model's probabilities; to write it without them, "+
			"pass its Labels, Weights and Intercepts through Parameters", marginal.ErrUnsupported)
	case m.solver != "":
		file.solverType = m.solver
	case m.logistic:
		file.solverType = logisticSolvers[0]
	case m.output == outputJoint && k > 2:
		file.solverType = crammerSingerSolver
	}
	file.numbers, err = libsvm.Integers(array.Pick(m.labels, file.classes))
	return file, err
}

// row sets dst to a row of the file, given each class's own number.
func (file modelFile) row(dst []float64, of func(class int) float64) []float64 {
	dst = dst[:0]
	for _, class := range file.classes {
		dst = append(dst, of(class))
	}
	if len(dst) != 2 {
		return dst
	}
	lead := dst[0] - dst[1] // the log-odds of a softmax, and otherwise twice the margin
	if !file.logistic || file.output == outputPair {
		lead /= 2
	}
	return append(dst[:0], lead, -lead)[:fileColumns(file.solverType, 2)]
}

func (file modelFile) write(w libsvm.Writer) error {
	libsvm.Line(w, "solver_type", file.solverType)
	if file.output == outputValue {
		libsvm.Line(w, "nr_class", 2)
	} else {
		libsvm.Line(w, "nr_class", len(file.classes))
		libsvm.Line(w, "label", file.numbers...)
	}
	libsvm.Line(w, "nr_feature", file.dim)
	intercepts := file.row(nil, func(class int) float64 { return file.intercepts[class] })
	if len(file.classes) == 2 && !file.tiesGoLast() { // One step gives a score of 0 to the first class there too.
		intercepts[0] = math.Nextafter(intercepts[0], math.Inf(1))
	}
	if file.solverType == oneClassSolver {
		libsvm.Line(w, "bias", -1)
		libsvm.Line(w, "rho", -intercepts[0])
		intercepts = nil
	} else {
		libsvm.Line(w, "bias", 1)
	}
	libsvm.Line[int](w, "w")
	var row []float64
	for feature := range file.dim {
		row = file.row(row, func(class int) float64 { return float64(file.column(class)[feature]) })
		w.Row(row)
	}
	if intercepts != nil {
		w.Row(intercepts)
	}
	return w.Flush()
}

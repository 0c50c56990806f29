package svm

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/libsvm"
	"github.com/marginal/marginal/internal/parse"
	"github.com/marginal/marginal/kernel"
)

const maxFileVectors = 1 << 28

func (f LIBSVM) read(text io.Reader) (*Model, error) {
	if f.Dim < 0 || f.Dim > math.MaxInt32 {
		return nil, fmt.Errorf("%w: Dim is %d, want 0 to %d", marginal.ErrSetting, f.Dim, math.MaxInt32)
	}
	r := libsvm.NewReader(text, "SV", "svm_type", "kernel_type", "degree", "gamma", "coef0",
		"nr_class", "total_sv", "rho", "label", "probA", "probB", "prob_density_marks", "nr_sv")
	svmType := r.Word("svm_type", cSVCType, nuSVCType, oneClassType, epsilonSVRType, nuSVRType)
	p := Parameters{Kernel: readKernel(r)}
	classes, n := r.Count("nr_class", 1, maxClasses), r.Count("total_sv", 0, maxFileVectors)
	if !classifies(svmType) && classes != 2 {
		r.Fail(fmt.Errorf("%w: nr_class is %d, and %s has 2", marginal.ErrFormat, classes, svmType))
	}
	p.Intercepts = r.Floats("rho", pairsOf(classes))
	if classifies(svmType) {
		p.Labels, p.Counts = r.Labels(classes), r.Counts("nr_sv", classes, 0, maxFileVectors)
	}
	odds, marks := readProbabilities(r, svmType, pairsOf(classes))
	v := vectorReader{LIBSVM: f, precomputed: p.Kernel == kernel.Precomputed{}}
	if v.precomputed && f.Dim == 0 {
		r.Fail(fmt.Errorf("%w: the kernel is precomputed, so set Dim to the number of training items; "+
			"if rows start with a serial number, as in LIBSVM's data files, add 1 and set ZeroBased", marginal.ErrSetting))
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	if p.SupportVectors, p.Coefficients = v.read(r, n, classes-1); r.Err() != nil {
		return nil, r.Err()
	}
	if len(p.Labels) == 2 { // The file's value speaks for the first class.
		negate(p.Coefficients[0])
	} else {
		negate(p.Intercepts)
	}
	m, err := p.assemble()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", marginal.ErrFormat, err)
	}
	m.svmType, m.odds, m.marks, m.anyWidth, m.exact = svmType, odds, marks, f.Dim == 0, v.values.Join()
	return m, m.prepareImported()
}

func readKernel(r *libsvm.Reader) kernel.Kernel {
	// To package kernel, a Gamma or a Degree of 0 asks for a default. Here it makes a constant.
	constant := func(value float64) kernel.Kernel { return kernel.Polynomial{Degree: 1, Gamma: 1e-30, Offset: value} }
	switch r.Word("kernel_type", linearName, polynomialName, rbfName, sigmoidName, precomputedName) {
	case polynomialName:
		k := kernel.Polynomial{Degree: r.Count("degree", 0, math.MaxInt32), Gamma: r.Float("gamma"), Offset: r.Float("coef0")}
		if k.Degree == 0 || k.Gamma == 0 {
			return constant(math.Pow(k.Offset, float64(k.Degree)))
		}
		return k
	case rbfName:
		if gamma := r.Float("gamma"); gamma != 0 {
			return kernel.RBF{Gamma: gamma}
		}
		return constant(1)
	case sigmoidName:
		k := kernel.Sigmoid{Gamma: r.Float("gamma"), Offset: r.Float("coef0")}
		if k.Gamma == 0 {
			return constant(math.Tanh(k.Offset))
		}
		return k
	case precomputedName:
		return kernel.Precomputed{}
	}
	return kernel.Linear{}
}

func readProbabilities(r *libsvm.Reader, svmType string, pairs int) (odds sigmoids, marks []float64) {
	switch {
	case svmType == oneClassType && r.Has("prob_density_marks"):
		if marks = r.Floats("prob_density_marks", densityMarks); !slices.IsSorted(marks) {
			r.Fail(fmt.Errorf("%w: prob_density_marks do not ascend", marginal.ErrFormat))
		}
	case classifies(svmType) && (r.Has("probA") || r.Has("probB")):
		odds = sigmoids{a: r.Floats("probA", pairs), b: r.Floats("probB", pairs)}
	case r.Has("probA"):
		odds.a = r.Floats("probA", 1)
	}
	return odds, marks
}

// A vectorReader collects the support vectors of a file.
type vectorReader struct {
	LIBSVM
	precomputed bool

	row     []libsvm.Entry[float64]
	offsets []int
	columns parse.Pile[int32]
	rounded parse.Pile[float32]
	values  parse.Pile[float64]
	width   int // that the indices so far need
	full    int // the number of rows that reach width
}

// read returns n vectors, and their coefficients as [Parameters] has them.
func (v *vectorReader) read(r *libsvm.Reader, n, rows int) (marginal.Sparse, [][]float64) {
	coefficients := make([][]float64, rows)
	v.offsets = []int{0}
	r.Rows(n, rows, func(numbers []float64, rest []byte) error {
		for i, beta := range numbers {
			coefficients[i] = append(coefficients[i], beta)
		}
		return v.add(rest)
	})
	if n > 1 && v.full == n-1 && v.reach() < v.width && !v.precomputed {
		r.DoubtLastRow() // It alone stops short of the last feature.
	}
	return marginal.Sparse{Offsets: v.offsets, Columns: v.columns.Join(), Values: v.rounded.Join(), Dim: cmp.Or(v.Dim, v.width, 1)}, coefficients
}

// reach returns the number of features that the last row needs.
func (v *vectorReader) reach() int {
	if len(v.row) == 0 {
		return 0
	}
	return int(v.row[len(v.row)-1].Column) + 1
}

func (v *vectorReader) add(text []byte) (err error) {
	if v.precomputed {
		err = v.parseItem(text)
	} else {
		v.row, err = libsvm.ParseRow(v.row, text, int64(v.firstIndex()))
	}
	switch reach := v.reach(); {
	case err != nil:
		return err
	case v.Dim > 0 && reach > v.Dim:
		return fmt.Errorf("%w: index %d is beyond the %d features of Dim", marginal.ErrShape, reach-1+v.firstIndex(), v.Dim)
	case reach > v.width:
		v.width, v.full = reach, 1
	case reach == v.width:
		v.full++
	}
	n := len(v.row)
	columns, rounded, values := v.columns.Extend(n), v.rounded.Extend(n), v.values.Extend(n)
	for i, e := range v.row {
		columns[i], values[i] = e.Column, e.Value
		if rounded[i], err = libsvm.Narrow(e.Value); err != nil {
			return err
		}
	}
	v.offsets = append(v.offsets, v.columns.Len())
	return nil
}

// parseItem turns 0:item into the indicator of that item.
func (v *vectorReader) parseItem(text []byte) (err error) {
	if v.row, err = libsvm.ParseRow(v.row, text, 0); err != nil {
		return err
	}
	if len(v.row) == 1 && v.row[0].Column == 0 {
		if column := v.row[0].Value - float64(v.firstIndex()); column >= 0 && column < math.MaxInt32 && column == math.Trunc(column) {
			v.row[0] = libsvm.Entry[float64]{Column: int32(column), Value: 1}
			return nil
		}
	}
	return fmt.Errorf("%w: %.40q is not 0:item, as a precomputed kernel needs", marginal.ErrFormat, text)
}

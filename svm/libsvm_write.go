package svm

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/libsvm"
	"github.com/marginal/marginal/kernel"
)

// A modelFile is a model's machines as LIBSVM lays them out.
type modelFile struct {
	svmType      string
	labels       []int
	rho          []float64
	odds         sigmoids
	members      [][]int   // the support vectors of each class, or all as one
	coefficients []float64 // width for each support vector
	width        int
}

func (f LIBSVM) write(out io.Writer, m *Model) error {
	writeKernel, err := kernelLines(m.kernel)
	if err != nil {
		return err
	}
	file, err := m.layOut()
	if err != nil {
		return err
	}
	w := libsvm.NewWriter(out)
	libsvm.Line(w, "svm_type", file.svmType)
	writeKernel(w)
	file.writeHeader(w, m)
	vectors := m.wideVectors()
	for _, row := range slices.Concat(file.members...) {
		for _, beta := range file.coefficients[row*file.width:][:file.width] {
			w.Number(beta)
		}
		for column, v := range vectors.entries(row) {
			if index := int(column) + f.firstIndex(); m.kernel == (kernel.Precomputed{}) {
				w.Item(index)
			} else {
				w.Entry(index, v)
			}
		}
		w.EndRow()
	}
	return w.Flush()
}

// kernelLines returns what writes the lines of k.
func kernelLines(k kernel.Kernel) (func(libsvm.Writer), error) {
	var name string
	var degree []int
	var gamma, offset []float64
	switch k := k.(type) {
	case kernel.Linear:
		name = linearName
	case kernel.Polynomial:
		name, degree, gamma, offset = polynomialName, []int{k.Degree}, []float64{k.Gamma}, []float64{k.Offset}
	case kernel.RBF:
		name, gamma = rbfName, []float64{k.Gamma}
	case kernel.Sigmoid:
		name, gamma, offset = sigmoidName, []float64{k.Gamma}, []float64{k.Offset}
	case kernel.Precomputed:
		name = precomputedName
	default:
		return nil, fmt.Errorf("%w: LIBSVM has no kernel like %T; train on its values with kernel.Precomputed", marginal.ErrUnsupported, k)
	}
	return func(w libsvm.Writer) {
		libsvm.Line(w, "kernel_type", name)
		writeIfAny(w, "degree", degree)
		writeIfAny(w, "gamma", gamma)
		writeIfAny(w, "coef0", offset)
	}, nil
}

func writeIfAny[T int | float64](w libsvm.Writer, key string, values []T) {
	if len(values) > 0 {
		libsvm.Line(w, key, values...)
	}
}

func (file *modelFile) writeHeader(w libsvm.Writer, m *Model) {
	libsvm.Line(w, "nr_class", file.width+1)
	libsvm.Line(w, "total_sv", len(m.rows))
	libsvm.Line(w, "rho", file.rho...)
	writeIfAny(w, "label", file.labels)
	if len(file.labels) == 1 { // A lone class is certain, and needs no sigmoids to say so.
		libsvm.Line[int](w, "probA")
		libsvm.Line[int](w, "probB")
	}
	writeIfAny(w, "probA", file.odds.a)
	writeIfAny(w, "probB", file.odds.b)
	writeIfAny(w, "prob_density_marks", m.marks)
	if file.labels != nil {
		counts := make([]int, len(file.members))
		for i, rows := range file.members {
			counts[i] = len(rows)
		}
		libsvm.Line(w, "nr_sv", counts...)
	}
	libsvm.Line[int](w, "SV")
}

func (m *Model) layOut() (*modelFile, error) {
	switch m.rule {
	case tagRule, sigmoidRule:
		return nil, fmt.Errorf("%w: the format has no tags; train a model of two classes for each", marginal.ErrUnsupported)
	case tieBreakRule:
		return nil, fmt.Errorf("%w: the format cannot break ties by margin; import the model without BreakTies", marginal.ErrUnsupported)
	case valueRule:
		machine, n := m.machines[0], len(m.rows)
		file := &modelFile{
			svmType: cmp.Or(m.svmType, epsilonSVRType), rho: []float64{-machine.Bias}, odds: m.odds,
			members: [][]int{array.Range[int](0, n)}, coefficients: make([]float64, n), width: 1,
		}
		for i, row := range machine.Support {
			file.coefficients[row] = machine.Coefficients[i]
		}
		return file, nil
	}
	return m.layOutPairs()
}

var errNotPairs = fmt.Errorf("%w: the format needs a machine for each pair of classes, as a Classifier has", marginal.ErrUnsupported)

func (m *Model) layOutPairs() (*modelFile, error) {
	classes := m.pairedClasses()
	if classes[0] == none || !arePairsOf(m.machines, classes) {
		return nil, errNotPairs
	}
	labels, err := libsvm.Integers(array.Pick(m.labels, classes))
	if err != nil {
		return nil, err
	}
	file := &modelFile{svmType: cmp.Or(m.svmType, cSVCType), labels: labels, odds: m.odds, width: len(classes) - 1}
	if m.rule == softmaxRule {
		file.odds = sigmoids{a: []float64{-1}, b: []float64{0}}
	}
	place := make([]int, len(m.labels))
	for i, class := range classes {
		place[class] = i
	}
	owners := m.owners(classes)
	file.members, file.coefficients = make([][]int, len(classes)), make([]float64, len(owners)*file.width)
	for row, class := range owners {
		file.members[place[class]] = append(file.members[place[class]], row)
	}
	for _, machine := range m.machines {
		rho := machine.Bias
		if m.rule != voteRule { // One step gives f = 0 to the earlier class there too.
			rho = math.Nextafter(rho, math.Inf(-1))
		}
		file.rho = append(file.rho, rho)
		for i, row := range machine.Support {
			switch column := file.coefficients[row*file.width:]; owners[row] {
			case machine.Negative:
				column[place[machine.Positive]-1] = -machine.Coefficients[i]
			case machine.Positive:
				column[place[machine.Negative]] = -machine.Coefficients[i]
			default:
				return nil, errNotPairs
			}
		}
	}
	return file, nil
}

// pairedClasses returns the classes that have machines, if those are for pairs.
func (m *Model) pairedClasses() []int {
	if len(m.machines) == 0 {
		return []int{0}
	}
	classes := []int{m.machines[0].Negative}
	for _, machine := range m.machines {
		if machine.Negative == classes[0] {
			classes = append(classes, machine.Positive)
		}
	}
	return classes
}

// owners returns the class of each support vector. Where the model does not group
// them by class, it has one machine, and any division serves.
func (m *Model) owners(classes []int) []int {
	owners := slices.Repeat(classes[:1], len(m.rows))
	if len(m.groups) == len(m.labels) {
		for class, lo := range m.groups[:len(m.groups)-1] {
			for row := lo; row < m.groups[class+1]; row++ {
				owners[row] = class + 1
			}
		}
	}
	return owners
}

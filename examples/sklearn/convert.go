package main

import (
	"errors"
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/svm"
	"github.com/marginal/marginal/svm/linear"
)

// exported is what marginal_export.py writes: steps, one predictor, and perhaps its sigmoids.
type exported struct {
	Steps    []step
	Linear   *linear.Parameters
	SVM      *machine
	Sigmoids []calib.Sigmoid
	Check    answers
}

func (e *exported) model() (*feature.Model, error) {
	predictor, err := e.predictor()
	if err != nil {
		return nil, err
	}
	if e.Sigmoids != nil {
		calibrated, err := calib.Parameters{Base: predictor, Sigmoids: e.Sigmoids, AllowFalling: true}.Model()
		if err != nil {
			return nil, err
		}
		predictor = calibrated
		if rows, ok := calibrated.RowModel(); ok {
			predictor = rows
		}
	}
	steps := make([]marginal.Transformer, len(e.Steps))
	for i, s := range e.Steps {
		if steps[i], err = s.transformer(); err != nil {
			return nil, fmt.Errorf("step %d: %w", i, err)
		}
	}
	return feature.Parameters{Steps: steps, Predictor: predictor}.Model()
}

func (e *exported) predictor() (marginal.Predictor, error) {
	switch {
	case e.Linear != nil:
		return e.Linear.Model()
	case e.SVM != nil:
		return e.SVM.model()
	}
	return nil, errors.New("the file has no predictor")
}

// A step has one of its fields.
type step struct {
	Scaler     *feature.ScalerParameters
	Projection *feature.ProjectionParameters
	Codebook   *feature.CodebookParameters
	Norm       string
}

func (s step) transformer() (marginal.Transformer, error) {
	switch {
	case s.Scaler != nil:
		return s.Scaler.Scaler()
	case s.Projection != nil:
		return s.Projection.Projection()
	case s.Codebook != nil:
		return s.Codebook.Codebook()
	case s.Norm == "l1":
		return feature.UnitLength{Norm: feature.L1}, nil
	case s.Norm == "l2":
		return feature.UnitLength{Norm: feature.L2}, nil
	}
	return nil, errors.New("it is of no known kind")
}

// A machine hides the two parameters that are interfaces behind fields that JSON can fill.
type machine struct {
	svm.Parameters
	SupportVectors matrix
	Kernel         struct {
		Name          string
		Gamma, Offset float64
		Degree        int
	}
}

func (m *machine) model() (*svm.Model, error) {
	p := m.Parameters
	p.SupportVectors = m.SupportVectors.input()
	switch k := m.Kernel; k.Name {
	case "linear":
		p.Kernel = kernel.Linear{}
	case "poly":
		p.Kernel = kernel.Polynomial{Degree: k.Degree, Gamma: k.Gamma, Offset: k.Offset}
	case "rbf":
		p.Kernel = kernel.RBF{Gamma: k.Gamma}
	case "sigmoid":
		p.Kernel = kernel.Sigmoid{Gamma: k.Gamma, Offset: k.Offset}
	default:
		return nil, fmt.Errorf("unknown kernel %q", k.Name)
	}
	return p.Model()
}

type matrix struct {
	Dense  marginal.Dense
	Sparse *marginal.Sparse
}

func (m matrix) input() marginal.Input {
	if m.Sparse != nil {
		return *m.Sparse
	}
	return m.Dense
}

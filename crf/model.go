package crf

import (
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/internal/template"
)

// A Model labels graphs. It is immutable, safe for concurrent use, and can be saved
// if its potential can.
//
// Its methods take [Graphs], or any other rows as graphs of one node each. A model of
// [marginal.Tags] makes each row a graph over the tags. A class that had no training
// rows is never chosen.
type Model struct {
	labels        []marginal.Label
	absent        []int     // classes without training rows
	tags          *tagGraph // nil for classes
	kinds         int
	forbidden     []int // entries of the tables of the kinds, ascending
	scorer        Scorer
	offsets       []float32 // nil, or added to the scores of each class
	templates     template.Record
	inference     Inference
	probabilistic bool
	summary       Summary
}

// A Summary tells how training ended.
type Summary struct {
	// Iterations counts steps of L-BFGS, cutting planes, or passes over the data.
	// It is 0 after an [Optimizer].
	Iterations int
	// Objective is the value of what the learner minimises. It is NaN after an
	// [Optimizer] and for the [Perceptron].
	Objective float64
	// Gap bounds how far the objective is above its least value. It is +Inf where
	// no bound is known, as [LogLoss] and [Hinge] describe, after an [Optimizer] and
	// for the [Perceptron].
	Gap float64
}

// Summary tells how training ended.
func (m *Model) Summary() Summary { return m.summary }

// Labels returns the classes or tags, in the order of the score columns.
func (m *Model) Labels() []marginal.Label { return slices.Clone(m.labels) }

// WithInference returns the same model under other settings for graphs with loops.
func (m *Model) WithInference(in Inference) (*Model, error) {
	if err := in.validate(); err != nil {
		return nil, err
	}
	out := *m
	out.inference = in
	return &out, nil
}

// Forbid returns the model in which no edge of the given kind may run from one label
// to another if forbidden says so. It asks at once about every pair. A model of tags
// asks once about each pair, with kind 0, and never gives a row both of a forbidden one.
// Under a distance, the new model works on full tables, at their cost in time and memory.
func (m *Model) Forbid(forbidden func(kind int, from, to marginal.Label) bool) *Model {
	out, n := *m, m.choices()
	out.forbidden = slices.Clone(m.forbidden)
	for kind := range m.kinds {
		if m.tags != nil {
			if e := m.tags.edges[kind]; forbidden(0, m.labels[e.From], m.labels[e.To]) || forbidden(0, m.labels[e.To], m.labels[e.From]) {
				out.forbidden = append(out.forbidden, 4*kind+3)
			}
			continue
		}
		for pair := range n * n {
			if forbidden(kind, m.labels[pair/n], m.labels[pair%n]) {
				out.forbidden = append(out.forbidden, kind*n*n+pair)
			}
		}
	}
	slices.Sort(out.forbidden)
	out.forbidden = slices.Compact(out.forbidden)
	return &out
}

// sameShape tells whether two models have the same labels and kinds of edge.
func (m *Model) sameShape(other *Model) bool {
	return slices.Equal(m.labels, other.labels) && m.kinds == other.kinds && (m.tags == nil) == (other.tags == nil)
}

// choices returns the number of labels that a node can take.
func (m *Model) choices() int {
	if m.tags != nil {
		return 2
	}
	return len(m.labels)
}

package crf

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/internal/crfsuite"
	"github.com/marginal/marginal/crf/internal/linear"
	"github.com/marginal/marginal/crf/internal/numbering"
)

// ReadCRFsuite reads the text format of CRFsuite as chains, whose nodes have
// feature.Strings, and their classes, which are strings.
//
// A line is a label and any number of attributes, parted by tabs, and a blank line ends a
// sequence. An attribute is a name, or name:value to scale it. In labels and names, \:
// stands for a colon and \\ for a backslash; spaces are part of a name, but for padding
// at the end of a line. A line @weight:value gives a weight to the sequence that it is in,
// and one that starts with # and has spaces but no tab is a comment.
//
// Where CRFsuite would take a value that is not a number for 0, or an attribute for a
// missing label, the result is an error that gives the line.
func ReadCRFsuite(r io.Reader) (marginal.Dataset, error) {
	s, err := crfsuite.ReadData(r)
	if err != nil {
		return marginal.Dataset{}, fmt.Errorf("crf: crfsuite: %w", err)
	}
	return datasetOf(s, nil)
}

// ReadCRFsuiteModel reads a binary model of CRFsuite, python-crfsuite or sklearn-crfsuite,
// from any of their training algorithms. It reads no further than the model's end.
//
// The model takes [Chains] of [feature.Strings], whose names are CRFsuite's attributes
// and whose values are their scales; it ignores names that it does not know. Its labels
// are strings, even if they look like numbers, in CRFsuite's order. Weights are rounded
// to float32. Like CRFsuite it always gives probabilities, since the file does not say
// whether training was for likelihood.
//
// A file that is cut short or inconsistent is [marginal.ErrFormat], and one with more
// than [MaxLabels] labels is [marginal.ErrTooLarge]. Time and memory are linear in the
// bytes read. The format has no checksum, so a changed weight or letter can go unnoticed.
func ReadCRFsuiteModel(r io.Reader) (*Model, error) {
	file, err := crfsuite.ReadModel(r, MaxLabels)
	var m *Model
	if err == nil {
		m, err = importModel(file)
	}
	if err != nil {
		return nil, fmt.Errorf("crf: crfsuite model: %w", err)
	}
	return m, nil
}

func importModel(f *crfsuite.Model) (*Model, error) {
	n := len(f.Labels)
	for i, label := range f.Labels {
		f.Labels[i] = strings.Clone(label) // lets go of the file
	}
	m := &Model{
		labels: marginal.NewLabels(f.Labels...), kinds: 1, probabilistic: true,
		summary: Summary{Objective: math.NaN(), Gap: math.Inf(1)},
	}
	if err := (marginal.Classes{Labels: m.labels}).Validate(); err != nil {
		return nil, fmt.Errorf("%w: %w", marginal.ErrFormat, err)
	}
	names, err := numbering.OfNames(f.Attributes)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", marginal.ErrFormat, err)
	}
	var transitions []linear.Weight
	for from := range n {
		for _, w := range f.Transitions.List(from) {
			transitions = append(transitions, linear.Weight{Output: int32(from*n) + w.Output, Value: w.Value})
		}
	}
	nodes := linear.FromLists(names, n, f.States, nil)
	edges := linear.FromLists(numbering.Columns{}, n*n, linear.WeightLists{}, transitions)
	m.scorer = newLinearScorer(nodes, edges, false)
	return m, nil
}

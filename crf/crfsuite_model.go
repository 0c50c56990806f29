package crf

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
)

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
	file, err := readSuiteFile(r)
	var m *Model
	if err == nil {
		m, err = file.model()
	}
	if err != nil {
		return nil, fmt.Errorf("crf: crfsuite model: %w", err)
	}
	return m, nil
}

func (f *suiteFile) model() (*Model, error) {
	n := len(f.labels)
	for i, label := range f.labels {
		f.labels[i] = strings.Clone(label) // lets go of the file
	}
	m := &Model{
		labels: marginal.NewLabels(f.labels...), kinds: 1, probabilistic: true,
		summary: Summary{Objective: math.NaN(), Gap: math.Inf(1)},
	}
	if err := (marginal.Classes{Labels: m.labels}).Validate(); err != nil {
		return nil, fmt.Errorf("%w: %w", marginal.ErrFormat, err)
	}
	names := columns{named: true}
	if len(f.attributes) > 0 {
		var err error
		if names.names, err = (feature.VocabularyParameters{Names: f.attributes}).Vocabulary(); err != nil {
			return nil, fmt.Errorf("%w: %w", marginal.ErrFormat, err)
		}
	}
	var transitions []givenWeight
	for from := range n {
		for _, w := range f.transitions.list(from) {
			transitions = append(transitions, givenWeight{int32(from*n) + w.output, w.value})
		}
	}
	nodes := newGivenLayer(names, n, f.states, nil)
	edges := newGivenLayer(columns{}, n*n, weightLists{}, transitions)
	m.scorer = newLinearScorer(nodes, edges, false)
	return m, nil
}

// A givenWeight adds its value, times that of a feature, to one score.
type givenWeight struct {
	output int32
	value  float32
}

// weightLists has a list of weights for each feature.
type weightLists struct {
	bounds  []int32
	weights []givenWeight
}

func (l *weightLists) list(f int) []givenWeight { return l.weights[l.bounds[f]:l.bounds[f+1]] }

// newGivenLayer lays out the weights of each feature, and those of the constant one.
func newGivenLayer(c columns, width int, features weightLists, constant []givenWeight) trainedLayer {
	l := trainedLayer{layer: layer{columns: c, width: width, kinds: 1, places: make([]place, c.count()+1)}}
	listOf := func(f int) []givenWeight {
		if f == len(l.places)-1 {
			return constant
		}
		return features.list(f)
	}
	// Features that bear on many scores tend to occur often, so they get rows, which
	// take at most this many times the memory of their weights.
	const sparsest = 8
	listed := 0
	for f := range l.places {
		if k := len(listOf(f)); k > 1 && k*sparsest >= l.stride() {
			l.places[f], l.rows = place{int32(l.rows), wholeRow}, l.rows+1
		} else {
			l.places[f], listed = place{int32(listed), int32(k)}, listed+k
		}
	}
	l.outputs = make([]int32, listed)
	l.weights = make([]float32, l.size())
	lists := l.weights[l.rows*l.stride():]
	for f, p := range l.places {
		for i, w := range listOf(f) {
			if p.count == wholeRow {
				l.weights[int(p.start)*l.stride()+int(w.output)] = w.value
			} else {
				l.outputs[int(p.start)+i], lists[int(p.start)+i] = w.output, w.value
			}
		}
	}
	return l
}

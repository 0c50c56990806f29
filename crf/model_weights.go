package crf

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/internal/linear"
)

// A Feature is one input of a [Linear] potential.
type Feature struct {
	Name   string // in feature.Strings
	Column int    // in Dense or Sparse rows; -1 for a name or the bias
	Bias   bool   // it is the constant 1, which every node or edge has
}

// String returns the name, the column as in "#12", or "(bias)".
func (f Feature) String() string {
	switch {
	case f.Bias:
		return "(bias)"
	case f.Column >= 0:
		return "#" + strconv.Itoa(f.Column)
	}
	return f.Name
}

// A FeatureWeight adds to the score of a label at a node, times the value of its feature there.
type FeatureWeight struct {
	Feature Feature
	Label   marginal.Label
	Weight  float64
}

// A TransitionWeight adds to the score of an edge of some kind that runs from one label to
// another. In a model of tags, it adds to the score of a row that has both, and Kind is 0.
type TransitionWeight struct {
	From, To marginal.Label
	Weight   float64
	Kind     int
	// Feature is the bias, unless edges have features. The weight is multiplied by its value.
	Feature Feature
}

// FeatureWeights lists the weights of the nodes that are not zero, as sklearn-crfsuite's state_features_
// does. The strongest come first, whatever their sign. Weights are those of the features as they are given,
// so they compare only between features of like scale. The error is [marginal.ErrUnsupported]
// unless the potential is [Linear].
func (m *Model) FeatureWeights() ([]FeatureWeight, error) {
	s, err := m.linearScorer()
	if err != nil {
		return nil, err
	}
	bias := s.nodes.Count()
	shifted := m.offsetOfEachLabel()
	for w := range s.nodes.NonZero(bias, 0) {
		shifted[w.Output] += w.Value
	}
	entries := entriesOf(&s.nodes, bias)
	for label, value := range shifted {
		if value != 0 {
			entries = append(entries, weightEntry{int32(bias), 0, int32(label), value})
		}
	}
	return strongestFirst(entries, func(e weightEntry) FeatureWeight {
		return FeatureWeight{featureOf(&s.nodes, int(e.feature)), m.labels[e.output], float64(e.value)}
	}), nil
}

// TransitionWeights is like [Model.FeatureWeights] for the edges, as sklearn-crfsuite's
// transition_features_ is. It lists what was learnt, whatever [Model.Forbid] has ruled out since.
// Under a [Linear.Distance] no pair has a weight of its own: use [Model.DistanceWeights].
func (m *Model) TransitionWeights() ([]TransitionWeight, error) {
	s, err := m.linearScorer()
	if err != nil {
		return nil, err
	}
	if s.distance.Form != 0 {
		return nil, fmt.Errorf("crf: %w: under a Distance no pair of labels has its own weight; use DistanceWeights", marginal.ErrUnsupported)
	}
	n := len(m.labels)
	entries := entriesOf(&s.edges, s.edges.Count()+1)
	if tags, ok := m.scorer.(*tagScorer); ok {
		for k, e := range m.tags.edges {
			if tags.pairs[k] != 0 {
				entries = append(entries, weightEntry{int32(s.edges.Count()), 0, int32(e.From*n + e.To), tags.pairs[k]})
			}
		}
	}
	return strongestFirst(entries, func(e weightEntry) TransitionWeight {
		from, to := m.labels[int(e.output)/n], m.labels[int(e.output)%n]
		return TransitionWeight{from, to, float64(e.value), int(e.kind), featureOf(&s.edges, int(e.feature))}
	}), nil
}

// A DistanceWeight is what each unit of its feature adds to the weight of an edge of some kind
// under a [Linear.Distance]. A positive one smooths.
type DistanceWeight struct {
	Feature Feature
	Kind    int
	Weight  float64
}

// DistanceWeights is like [Model.FeatureWeights] for the edges of a model with a [Linear.Distance].
func (m *Model) DistanceWeights() ([]DistanceWeight, error) {
	s, err := m.linearScorer()
	if err != nil {
		return nil, err
	}
	if s.distance.Form == 0 {
		return nil, fmt.Errorf("crf: %w: the edges have no Distance; use TransitionWeights", marginal.ErrUnsupported)
	}
	return strongestFirst(entriesOf(&s.edges, s.edges.Count()+1), func(e weightEntry) DistanceWeight {
		return DistanceWeight{featureOf(&s.edges, int(e.feature)), int(e.kind), float64(e.value)}
	}), nil
}

func (m *Model) linearScorer() (*linearScorer, error) {
	scorer := m.scorer
	if tags, ok := scorer.(*tagScorer); ok {
		scorer = tags.base
	}
	s, ok := scorer.(*linearScorer)
	if !ok {
		return nil, fmt.Errorf("crf: %w: only a Linear potential has a weight for each feature", marginal.ErrUnsupported)
	}
	return s, nil
}

// offsetOfEachLabel returns the model's offsets as a part of each label's bias.
func (m *Model) offsetOfEachLabel() []float32 {
	if m.tags != nil && m.offsets != nil { // They are for absent and present.
		return slices.Repeat([]float32{m.offsets[1] - m.offsets[0]}, len(m.labels))
	}
	offsets := make([]float32, len(m.labels))
	copy(offsets, m.offsets)
	return offsets
}

// A weightEntry is a weight in a form that is small enough to sort fast.
type weightEntry struct {
	feature, kind, output int32
	value                 float32
}

// entriesOf returns the weights of a layer's first so many features.
func entriesOf(l *linear.Trained, features int) (entries []weightEntry) {
	for f := range features {
		for kind := range l.Kinds {
			for w := range l.NonZero(f, kind) {
				entries = append(entries, weightEntry{int32(f), int32(kind), w.Output, w.Value})
			}
		}
	}
	return entries
}

func strongestFirst[W any](entries []weightEntry, describe func(weightEntry) W) []W {
	slices.SortFunc(entries, func(a, b weightEntry) int {
		if order := cmp.Compare(math.Abs(float64(b.value)), math.Abs(float64(a.value))); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.feature, b.feature), cmp.Compare(a.kind, b.kind), cmp.Compare(a.output, b.output))
	})
	weights := make([]W, len(entries))
	for i, e := range entries {
		weights[i] = describe(e)
	}
	return weights
}

func featureOf(l *linear.Trained, f int) Feature {
	switch {
	case f == l.Count():
		return Feature{Column: -1, Bias: true}
	case l.Named():
		return Feature{Name: l.Name(f), Column: -1}
	}
	return Feature{Column: l.Column(f)}
}

package linear

import (
	"slices"

	"github.com/marginal/marginal"
)

// A Model scores a row x as w·x + b, with weights w and an intercept b for each
// label, or one of each for a regression. Two classes score −z and z. A tag is given if
// it scores above 0. Classes that were learnt together are moved, row by row, so that a
// column ranks rows: under [Log] to be the logarithms of the probabilities, and under
// [CrammerSinger] and [Perceptron] so that 0 lies midway between the best two.
type Model struct {
	labels     []marginal.Label
	dim        int
	weights    []float32 // dim for each column of scores
	intercepts []float64
	output     output
	logistic   bool
	anyWidth   bool   // rows need not have dim features
	solver     string // of the LIBLINEAR file that it came from, if any

	objective  float64
	gap        float64
	iterations int
	converged  bool
}

// An output says what scores mean. Saved models hold these numbers.
type output int

const (
	outputValue   output = iota
	outputTags           // each by itself
	outputPair           // of two classes, one the negative of the other
	outputClasses        // against the rest, or a softmax
	outputJoint          // of classes learnt together, without probabilities
	outputShares         // of classes set against the rest, whose probabilities are scaled to add up to 1
)

// Labels returns the label of each score, or nil for a regression.
func (m *Model) Labels() []marginal.Label { return slices.Clone(m.labels) }

// Weights returns a copy of the weights: a row for each label, or one for a regression.
func (m *Model) Weights() marginal.Dense {
	return marginal.Dense{Data: slices.Clone(m.weights), Dim: m.dim}
}

// Intercepts returns a copy of the intercepts, one for each row of [Model.Weights].
func (m *Model) Intercepts() []float64 { return slices.Clone(m.intercepts) }

// Objective returns the value that training reached, summed over tags and over
// classes that were set against the rest. For a perceptron it is the weight of the
// mistakes in the last pass.
func (m *Model) Objective() float64 { return m.objective }

// Gap returns the duality gap, which proves that [Model.Objective] is at most this far above
// its minimum. It is the whole objective if nothing better is known, as for a perceptron
// or a model that an earlier version saved. Both may be those of rows in which a feature that is a linear
// combination of others, but for rounding to float32, is exactly that combination.
func (m *Model) Gap() float64 { return m.gap }

// Iterations returns the most steps that any tag or set of classes took.
func (m *Model) Iterations() int { return m.iterations }

// Converged reports whether training met its tolerance. A perceptron has none to miss.
func (m *Model) Converged() bool { return m.converged }

func (m *Model) column(j int) []float32 { return m.weights[j*m.dim:][:m.dim] }

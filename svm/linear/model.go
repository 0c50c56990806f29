package linear

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/rivals"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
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
	outputRivals         // of classes learnt together, without probabilities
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

// Iterations returns the most steps that any tag or set of classes took.
func (m *Model) Iterations() int { return m.iterations }

// Converged reports whether training met its tolerance. A perceptron has none to miss.
func (m *Model) Converged() bool { return m.converged }

func (m *Model) column(j int) []float32 { return m.weights[j*m.dim:][:m.dim] }

// AppendScores implements [marginal.RowScorer].
func (m *Model) AppendScores(ctx context.Context, dst []float64, row []float32) ([]float64, error) {
	if len(row) != m.dim && !m.anyWidth {
		return dst, m.wrongWidth(len(row))
	}
	if j := simd.FirstNonFinite(row); j >= 0 {
		return dst, fmt.Errorf("linear: %w: feature %d is %v", marginal.ErrNotFinite, j, row[j])
	}
	if err := ctx.Err(); err != nil {
		return dst, err
	}
	for j, b := range m.intercepts {
		dst = append(dst, sharedDot(m.column(j), row)+b)
	}
	m.normalise(dst[len(dst)-len(m.intercepts):])
	return dst, nil
}

// sharedDot returns w·x over the features that both have.
func sharedDot(w, x []float32) float64 {
	n := min(len(w), len(x))
	return simd.Dot64(w[:n], x[:n])
}

func (m *Model) wrongWidth(dim int) error {
	return fmt.Errorf("linear: %w: rows have %d features, want %d", marginal.ErrShape, dim, m.dim)
}

// Predict implements [marginal.Predictor]. It takes dense and sparse rows,
// whichever the model was trained on, and sums in float64.
func (m *Model) Predict(ctx context.Context, x marginal.Input) (*marginal.Prediction, error) {
	if err := marginal.Validate(x); err != nil {
		return nil, fmt.Errorf("linear: %w", err)
	}
	rows, err := matrixOf(x)
	if err != nil {
		return nil, err
	}
	n, dim, size := rows.shape()
	if n > 0 && dim != m.dim && !m.anyWidth {
		return nil, m.wrongWidth(dim)
	}
	k := len(m.intercepts)
	scores := make([]float64, n*k)
	var probabilities []float64
	if m.logistic {
		probabilities = make([]float64, n*k)
	}
	err = work.Ranges(ctx, n, max(16, (1<<18)/(k*(size/max(n, 1)+8))), func(lo, hi int) error {
		for j, b := range m.intercepts {
			for i, w := lo, m.column(j); i < hi; i++ {
				scores[i*k+j] = rows.dot64(i, w) + b
			}
		}
		for i := lo; i < hi; i++ {
			m.normalise(scores[i*k:][:k])
			if m.logistic {
				m.setProbabilities(probabilities[i*k:][:k], scores[i*k:][:k])
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	p := m.decide(scores)
	p.Probabilities = probabilities
	return p, nil
}

func (m *Model) decide(scores []float64) *marginal.Prediction {
	switch m.output {
	case outputValue:
		return marginal.DecideValues(scores)
	case outputTags:
		return marginal.DecideTags(m.labels, scores, 0)
	}
	p := marginal.DecideClasses(m.labels, scores)
	if decided, _ := p.Decided.(marginal.Classes); m.tiesGoLast() {
		for i := range decided.Index {
			if scores[2*i] == 0 {
				decided.Index[i] = 1
			}
		}
	}
	return p
}

// tiesGoLast reports whether a score of 0 chooses the second of two classes, as in LIBLINEAR.
func (m *Model) tiesGoLast() bool { return m.solver != "" && len(m.labels) == 2 }

// normalise makes one row's scores comparable with another's.
func (m *Model) normalise(scores []float64) {
	if m.output == outputRivals {
		rivals.Centre(scores)
	} else if m.logistic && m.output == outputClasses {
		rivals.LogSoftmax(scores)
	}
}

// setProbabilities sets those of one row from its normalised scores.
func (m *Model) setProbabilities(p, scores []float64) {
	if m.output == outputShares { // in logarithms, since every share may underflow
		for j, z := range scores {
			p[j] = min(z, 0) - math.Log1p(math.Exp(-math.Abs(z)))
		}
		rivals.LogSoftmax(p)
		scores = p
	}
	for j, score := range scores {
		if m.output == outputClasses || m.output == outputShares {
			p[j] = math.Exp(score)
		} else {
			p[j] = 1 / (1 + math.Exp(-score))
		}
	}
}

package linear

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/huge"
	"github.com/marginal/marginal/internal/rivals"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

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
	// Dense values are checked a part at a time, which brings them into cache.
	unchecked, _ := x.(marginal.Dense)
	if unchecked.Dim <= 0 || len(unchecked.Data)%unchecked.Dim != 0 {
		unchecked = marginal.Dense{}
		if err := marginal.Validate(x); err != nil {
			return nil, fmt.Errorf("linear: %w", err)
		}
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
	scores := huge.Make[float64](n * k)
	var probabilities []float64
	if m.logistic {
		probabilities = huge.Make[float64](n * k)
	}
	var classes []int
	if m.output != outputValue && m.output != outputTags {
		classes = make([]int, n)
	}
	step := simd.PanelWidth * max(1, (1<<14)/((k+3)*(size/max(n, 1)+8)))
	err = work.ForWith(ctx, (n+step-1)/step, m.scorers(rows, work.Memory(ctx)), func(score scorer, part int) error {
		lo, hi := part*step, min((part+1)*step, n)
		if simd.FirstNonFinite(unchecked.Data[lo*unchecked.Dim:hi*unchecked.Dim]) >= 0 {
			return fmt.Errorf("linear: %w", unchecked.Validate())
		}
		score(scores[lo*k:hi*k], lo)
		for i := lo; i < hi; i++ {
			row := scores[i*k:][:k]
			if m.logistic {
				m.setProbabilities(probabilities[i*k:][:k], row)
			} else {
				m.normalise(row)
			}
			if classes != nil {
				classes[i] = m.choose(row)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var p *marginal.Prediction
	switch m.output {
	case outputValue:
		p = marginal.DecideValues(scores)
	case outputTags:
		p = marginal.DecideTags(m.labels, scores, 0)
	default:
		p = &marginal.Prediction{Labels: m.Labels(), Scores: scores}
		p.Decided = marginal.Classes{Labels: p.Labels, Index: classes}
	}
	p.Probabilities = probabilities
	return p, nil
}

// choose returns the class of a row's scores.
func (m *Model) choose(scores []float64) (best int) {
	if m.tiesGoLast() && scores[0] == 0 {
		return 1
	}
	top := scores[0]
	for j, score := range scores {
		if score > top {
			best, top = j, score
		}
	}
	return best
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

// setProbabilities normalises one row's scores, and sets their probabilities.
func (m *Model) setProbabilities(p, scores []float64) {
	switch m.output {
	case outputClasses:
		// One exponential serves each probability and its logarithm.
		best := floats.MaxIdx(scores)
		top, others := scores[best], 0.0
		for j := range scores {
			if scores[j] -= top; j != best {
				p[j] = math.Exp(scores[j])
				others += p[j]
			}
		}
		p[best] = 1
		floats.Scale(1/(1+others), p)
		floats.AddConst(-math.Log1p(others), scores)
	case outputShares: // in logarithms, since every share may underflow
		for j, z := range scores {
			p[j] = min(z, 0) - math.Log1p(math.Exp(-math.Abs(z)))
		}
		rivals.LogSoftmax(p)
		for j, v := range p {
			p[j] = math.Exp(v)
		}
	default:
		for j, score := range scores {
			p[j] = 1 / (1 + math.Exp(-score))
		}
	}
}

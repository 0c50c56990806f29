package linear

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/estimator"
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
	// Dense values are checked a part at a time, while they are in cache.
	unchecked, _ := x.(marginal.Dense)
	if unchecked.Dim <= 0 || len(unchecked.Data)%unchecked.Dim != 0 {
		unchecked = marginal.Dense{}
		if err := marginal.Validate(x); err != nil {
			return nil, fmt.Errorf("linear: %w", err)
		}
	}
	x = marginal.Nodes(x)
	dim, size, err := shapeOf(x)
	if err != nil {
		return nil, err
	}
	n := x.Len()
	if n > 0 && dim != m.dim && !m.anyWidth {
		return nil, m.wrongWidth(dim)
	}
	k := len(m.intercepts)
	scores := make([]float64, n*k)
	var probabilities []float64
	if m.logistic {
		probabilities = make([]float64, n*k)
	}
	var classes []int
	if m.output != outputValue && m.output != outputTags {
		classes = make([]int, n)
	}
	step := simd.PanelWidth * max(1, min((1<<19)/(k+15), 1<<12)/(size/max(n, 1)+8))
	err = work.ForWith(ctx, (n+step-1)/step, m.scorers(x, size, work.Memory(ctx)), func(score scorer, part int) error {
		lo, hi := part*step, min((part+1)*step, n)
		score(scores[lo*k:hi*k], lo)
		if simd.FirstNonFinite(unchecked.Data[lo*unchecked.Dim:hi*unchecked.Dim]) >= 0 {
			return fmt.Errorf("linear: %w", unchecked.Validate())
		}
		for i := lo; i < hi && classes != nil; i++ {
			classes[i] = m.choose(scores[i*k:][:k])
		}
		if m.logistic {
			m.setProbabilities(probabilities[lo*k:hi*k], scores[lo*k:hi*k], classes[min(lo, len(classes)):])
			return nil
		}
		for i := lo; i < hi && m.output == outputJoint; i++ {
			m.normalise(scores[i*k:][:k])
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
func (m *Model) choose(scores []float64) int {
	if m.tiesGoLast() && scores[0] == 0 {
		return 1
	}
	return simd.ArgMax64(scores)
}

// tiesGoLast reports whether a score of 0 chooses the second of two classes, as in LIBLINEAR.
func (m *Model) tiesGoLast() bool { return m.solver != "" && len(m.labels) == 2 }

// normalise makes one row's scores comparable with another's.
func (m *Model) normalise(scores []float64) {
	if m.output == outputJoint {
		estimator.Centre(scores)
	} else if m.logistic && m.output == outputClasses {
		estimator.LogSoftmax(scores)
	}
}

// setProbabilities normalises the scores of some rows, and sets their probabilities. Rows of
// classes come with their best.
func (m *Model) setProbabilities(p, scores []float64, best []int) {
	k := len(m.intercepts)
	switch m.output {
	case outputClasses:
		softmax(p, scores, best[:len(p)/k])
	case outputShares: // in logarithms, since every share may underflow
		for j, z := range scores {
			p[j] = min(z, 0) - math.Log1p(math.Exp(-math.Abs(z)))
		}
		for row := range slices.Chunk(p, k) {
			estimator.LogSoftmax(row)
		}
		simd.ExpNegative64(p, p)
	default:
		for j, z := range scores {
			p[j] = -math.Abs(z)
		}
		simd.ExpNegative64(p, p)
		for j, e := range p {
			p[j] = [2]float64{1, e}[math.Float64bits(scores[j])>>63] / (1 + e)
		}
	}
}

// softmax is [estimator.LogSoftmax] for several rows. One exponential serves each score and its probability.
func softmax(p, scores []float64, best []int) {
	k := len(p) / len(best)
	for i, b := range best {
		row := scores[i*k:][:k]
		top := row[b]
		for j := range row {
			row[j] -= top
		}
	}
	simd.ExpNegative64(p, scores)
	for i, b := range best {
		row, shares, others := scores[i*k:][:k], p[i*k:][:k], 0.0
		shares[b] = 0
		for _, e := range shares {
			others += e
		}
		shares[b] = 1
		scale, log := 1/(1+others), math.Log1p(others)
		for j := range row {
			row[j], shares[j] = row[j]-log, shares[j]*scale
		}
	}
}

package svm

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/array"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
)

// sigmoids holds LIBSVM's probA and probB. A regression has only the first, which
// is the scale of its errors.
type sigmoids struct {
	a, b []float64
	// alwaysCoupled sends even a single pair through the iteration, as scikit-learn does.
	alwaysCoupled bool
}

// densityMarks is the number of scores that divide a one-class machine's probabilities.
const densityMarks = 10

// WithSigmoid returns a copy of a two-class [Classifier]'s model in which the second
// class has the probability 1/(1 + exp(a·f + b)). These are the A and B of the
// calib.Sigmoid that calib.Platt fits, so [LIBSVM.Write] can export a calibrated model.
// The scores and the chosen classes stay as they are.
func (m *Model) WithSigmoid(a, b float64) (*Model, error) {
	switch {
	case len(m.labels) != 2 || !m.rule.takesVotes():
		return nil, named(fmt.Errorf("%w: only a support vector machine of two classes takes a sigmoid", marginal.ErrUnsupported))
	case !array.Finite(a, b):
		return nil, named(fmt.Errorf("%w: the sigmoid has A = %g and B = %g", marginal.ErrNotFinite, a, b))
	}
	with := *m
	with.odds = sigmoids{a: []float64{a}, b: []float64{-b}}
	return &with, nil
}

func (m *Model) hasPairProbabilities() bool { return len(m.odds.b) > 0 || len(m.machines) == 0 }

// fitsProbabilities reports whether loaded sigmoids and marks suit the machines.
func (m *Model) fitsProbabilities() bool {
	a, b := m.odds.a, m.odds.b
	switch {
	case !array.Finite(a...) || !array.Finite(b...) || !array.Finite(m.marks...):
		return false
	case m.rule == valueRule:
		return len(a) <= 1 && len(b) == 0 && (len(m.marks) == 0 || len(m.marks) == densityMarks && slices.IsSorted(m.marks))
	}
	return len(m.marks) == 0 && len(a) == len(b) &&
		(len(a) == 0 || m.rule.takesVotes() && len(a) == len(m.machines) && hasAllPairs(&m.head))
}

// predictCoupled is Predict for a model with a sigmoid for each pair, or with a lone class.
func (m *Model) predictCoupled(ctx context.Context, x marginal.Input) (*marginal.Prediction, error) {
	k := len(m.labels)
	both, err := m.mapRows(ctx, x, 2*k, func(h *head, out, values, spare []float64) {
		h.rule.score(h, out[:k], values, spare)
		m.couple(out[k:], values, spare)
	})
	if err != nil {
		return nil, named(err)
	}
	scores, probabilities := make([]float64, 0, len(both)/2), make([]float64, 0, len(both)/2)
	for row := range slices.Chunk(both, 2*k) {
		scores, probabilities = append(scores, row[:k]...), append(probabilities, row[k:]...)
	}
	p := m.rule.decide(m.labels, scores)
	p.Probabilities = probabilities
	return p, nil
}

// couple sets p to the probabilities that minimise Σ (r[j][i]·p[i] − r[i][j]·p[j])² = pᵀQp,
// where r[i][j] is the probability of class i within its pair with j. It is the second
// method of Wu, Lin and Weng (2004). Their iteration ends far from the minimum, so
// the start, the order and the tolerance must be LIBSVM's to give its answers.
// spare holds k² + k numbers.
func (m *Model) couple(p, values, spare []float64) {
	const least = 1e-7
	k := len(p)
	q, qp := spare[:k*k], spare[k*k:][:k]
	clear(q)
	for at, f := range values {
		i, j := m.machines[at].Negative, m.machines[at].Positive
		r := min(max(sigmoid(m.odds.a[at]*f-m.odds.b[at]), least), 1-least)
		if k == 2 && !m.odds.alwaysCoupled {
			p[i], p[j] = r, 1-r
			return
		}
		q[i*k+i] += (1 - r) * (1 - r)
		q[j*k+j] += r * r
		q[i*k+j], q[j*k+i] = -r*(1-r), -r*(1-r)
	}
	for i := range p {
		p[i] = 1 / float64(k)
	}
	for range max(100, k) {
		for i := range qp {
			qp[i] = floats.Dot(q[i*k:][:k], p)
		}
		pqp := floats.Dot(p, qp)
		if max(slices.Max(qp)-pqp, pqp-slices.Min(qp)) < 0.005/float64(k) {
			return
		}
		for i := range p {
			row := q[i*k:][:k]
			step := (pqp - qp[i]) / row[i]
			shrink := 1 / (1 + step) // keeps the sum at 1
			pqp = (pqp + step*(2*qp[i]+step*row[i])) * shrink * shrink
			p[i] += step
			for j, v := range row {
				p[j], qp[j] = min(max(p[j]*shrink, 0), 1), (qp[j]+step*v)*shrink
			}
		}
	}
}

// usualness is the probability that a row which scores f is usual: a tenth for each mark that f reaches.
func (m *Model) usualness(f float64) float64 {
	reached, _ := slices.BinarySearch(m.marks, math.Nextafter(f, math.Inf(1)))
	return min(max(float64(reached)/densityMarks, 0.001), 0.999)
}

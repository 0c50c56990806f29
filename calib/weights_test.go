package calib

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
)

func TestGradientEqualsFiniteDifferences(t *testing.T) {
	const rows, views, width = 40, 3, 3
	rng := rand.New(rand.NewPCG(1, 2))
	index, weights, evidence := make([]int, rows), make([]float64, rows), make([]float64, rows*views*width)
	for i := range rows {
		index[i], weights[i] = i%width, float64(rng.IntN(3))
	}
	for at := range evidence {
		if evidence[at] = rng.NormFloat64(); at%width == 0 && rng.IntN(3) == 0 {
			evidence[at] = math.NaN()
		}
	}
	classes := marginal.NewClasses(index)
	tags := classes.Tags()
	tags.Marks[3], tags.Marks[7] = marginal.Unjudged, marginal.Unjudged
	for _, y := range []marginal.Target{classes, tags} {
		p := &plan{data: marginal.Dataset{Y: y, Weights: weights}, labels: classes.Labels, heldOut: array.Range[int](0, rows)}
		_, p.classes = y.(marginal.Classes)
		h := &head{labels: p.labels, classes: p.classes, members: make([]Member, views), shares: []float64{0.2, 0.3, 0.5}}
		s := stacking{fitting: &fitting{plan: p}, head: h, evidence: evidence, total: 7}

		x, grad := []float32{0.5, -0.25, 1, 0.75}, make([]float32, views+1)
		_, err := s.objective(t.Context(), x, grad)
		require.NoError(t, err)
		at := func(k int, step float32) float64 {
			x[k] += step
			loss, err := s.objective(t.Context(), x, make([]float32, views+1))
			require.NoError(t, err)
			x[k] -= step
			return loss
		}
		const step = 1.0 / 1024
		for k, slope := range grad {
			require.InDelta(t, (at(k, step)-at(k, -step))/(2*step), slope, 1e-5)
		}
	}
}

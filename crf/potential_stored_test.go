package crf

import (
	"bytes"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/internal/expansion"
	"github.com/marginal/marginal/crf/internal/neural"
	"github.com/marginal/marginal/crf/internal/numbering"
)

func TestLoadRefusesInconsistentPotentials(t *testing.T) {
	x, err := Chains(marginal.Dense{Dim: 2, Data: []float32{1, 0, 0, 1, 1, 1}}, []int{3})
	require.NoError(t, err)
	x, err = x.WithEdgeFeatures(marginal.Dense{Dim: 1, Data: []float32{0, 1}})
	require.NoError(t, err)
	load := func(p Potential, spoil func(Scorer)) error {
		model, err := LogLoss{Potential: p}.Fit(t.Context(), marginal.Dataset{X: x, Y: marginal.NewClasses([]int{0, 1, 0})})
		require.NoError(t, err)
		spoil(model.scorer)
		var file bytes.Buffer
		require.NoError(t, marginal.Save(&file, model))
		_, err = marginal.Load[*Model](&file)
		return err
	}
	for i, spoil := range []func(*neural.Networks){
		func(n *neural.Networks) { n.Features[0] = n.Features[1] },
		func(n *neural.Networks) { n.Features[1], _ = numbering.OfNames(nil) },
		func(n *neural.Networks) { n.Nets[1], n.Features[1] = n.Nets[0], n.Features[0] },
		func(n *neural.Networks) { n.Tables = make([]float32, 4) },
		func(n *neural.Networks) { n.Nets[0].Weights()[0] = float32(math.NaN()) },
	} {
		assert.ErrorIs(t, load(Neural{Epochs: 1}, func(s Scorer) { spoil(s.(neuralScorer).Networks) }), marginal.ErrFormat, "network %d", i)
	}
	for i, spoil := range []func(*expansion.Trained){
		func(e *expansion.Trained) { e.Labels = 0 },
		func(e *expansion.Trained) { e.Coefficients = e.Coefficients[2:] },
		func(e *expansion.Trained) { e.Coefficients[0] = float32(math.Inf(1)) },
	} {
		assert.ErrorIs(t, load(Kernel{}, func(s Scorer) { spoil(s.(*kernelScorer).nodes) }), marginal.ErrFormat, "expansion %d", i)
	}
}

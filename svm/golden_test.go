package svm_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/svm"
)

// Each file holds a rule or an optional field that decides its answer.
func TestSavedRulesAndFieldsLast(t *testing.T) {
	at := func(name string, x float32) *marginal.Prediction {
		model, file, err := marginal.Open[*svm.Model]("testdata/" + name + ".mrgl")
		require.NoError(t, err)
		defer func() { assert.NoError(t, file.Close()) }()
		return predict(t, model, marginal.Dense{Data: []float32{x}, Dim: 1})
	}
	assert.Equal(t, []float64{0.4}, at("marks", 0.5).Probabilities)
	assert.Equal(t, []float64{0.5, 0.5}, at("coupled", 0.01).Probabilities)
	// 10⁸·((1 + 10⁻⁸)²x² − x²), which is 0 in float32.
	assert.InDeltaSlice(t, []float64{18}, at("float64", 3).Scores, 1e-5)
	// Each class wins one pair, and they lose by 9, 1 and 5.
	assert.Equal(t, []int{0}, at("tie-by-order", 1).Decided.(marginal.Classes).Index)
	assert.Equal(t, []int{1}, at("tie-by-margin", 1).Decided.(marginal.Classes).Index)
}

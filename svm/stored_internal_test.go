package svm

import (
	"bytes"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
)

func TestLoadRefusesInconsistentModels(t *testing.T) {
	data := marginal.Dataset{X: marginal.Dense{Data: []float32{0, 1, 2}, Dim: 1}, Y: marginal.NewClasses([]int{0, 1, 2})}
	for name, spoil := range map[string]func(m *Model){
		"unknown rule":       func(m *Model) { m.rule = &rule{name: "other"} },
		"wrong rule":         func(m *Model) { m.rule = valueRule },
		"few labels":         func(m *Model) { m.labels = m.labels[:2] },
		"repeated label":     func(m *Model) { m.labels[0] = m.labels[1] },
		"no machines":        func(m *Model) { m.machines = nil },
		"few vectors":        func(m *Model) { m.vectors = m.vectors.Subset([]int{0}) },
		"short groups":       func(m *Model) { m.groups = m.groups[:2] },
		"support too high":   func(m *Model) { m.machines[0].Support[1] = 3 },
		"support unordered":  func(m *Model) { m.machines[0].Support[0] = 1 },
		"few coefficients":   func(m *Model) { m.machines[0].Coefficients = nil },
		"few sigmoids":       func(m *Model) { m.odds = sigmoids{a: []float64{1}, b: []float64{1}} },
		"stray marks":        func(m *Model) { m.marks = make([]float64, densityMarks) },
		"stray exact values": func(m *Model) { m.exact = []float64{1} },
		"unknown precision":  func(m *Model) { m.precision = allFloat64 + 1 },
		"wrong type":         func(m *Model) { m.svmType = oneClassType },
		"NaN bias":           func(m *Model) { m.machines[0].Bias = math.NaN() },
	} {
		model, err := Classifier{}.Fit(t.Context(), data)
		require.NoError(t, err)
		spoil(model)
		var file bytes.Buffer
		require.NoError(t, marginal.Save(&file, model))
		_, err = marginal.Load[*Model](&file)
		assert.ErrorIs(t, err, marginal.ErrFormat, name)
	}
}

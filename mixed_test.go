package marginal_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
)

func TestMixedSubsetKeepsTheKindsOfItsColumns(t *testing.T) {
	x := marginal.Mixed{{Name: "a", Numbers: []float32{1, 2}}, {Name: "b", Text: []string{"p", ""}}}
	assert.Equal(t, marginal.Mixed{{Name: "a", Numbers: []float32{2, 1, 2}}, {Name: "b", Text: []string{"", "p", ""}}}, x.Subset([]int{1, 0, 1}))
	assert.Equal(t, marginal.Mixed{{Name: "a", Numbers: []float32{}}, {Name: "b", Text: []string{}}}, x.Subset(nil))
}

func TestMixedValidate(t *testing.T) {
	one := []float32{1}
	require.NoError(t, marginal.Mixed{{Numbers: []float32{float32(math.NaN())}}, {Text: []string{""}}}.Validate())
	for want, tables := range map[error][]marginal.Mixed{
		marginal.ErrShape:     {{{Numbers: one, Text: []string{}}}, {{Numbers: one}, {}}},
		marginal.ErrValue:     {{{Name: "a", Numbers: one}, {Numbers: one}}, {{Name: "a", Numbers: one}, {Name: "a", Numbers: one}}},
		marginal.ErrNotFinite: {{{Numbers: []float32{float32(math.Inf(1))}}}},
	} {
		for _, x := range tables {
			require.ErrorIs(t, x.Validate(), want)
		}
	}
}

package crf_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/internal/array"
)

// The sizes in this file have products that wrap around where an int has 32 bits.

func TestTooManyWeightsAreRefused(t *testing.T) {
	y := marginal.Classes{Labels: marginal.NewLabels(array.Range[int](0, 1<<9)...), Index: []int{0, 1}}
	pair := func(kind int, features marginal.Dense) marginal.Dataset {
		x, err := crf.NewGraphs(marginal.Dense{Dim: 1, Data: []float32{1, 2}}, []int{2}, [][]crf.Edge{{{From: 0, To: 1, Kind: kind}}})
		require.NoError(t, err)
		x, err = x.WithEdgeFeatures(features)
		require.NoError(t, err)
		return marginal.Dataset{X: x, Y: y}
	}
	ones := slices.Repeat([]float32{1}, 1<<14-1)
	_, err := crf.LogLoss{Potential: crf.Linear{Pairs: crf.AllPairs}}.Fit(t.Context(), pair(0, marginal.Dense{Dim: len(ones), Data: ones}))
	require.ErrorIs(t, err, marginal.ErrTooLarge)
	_, err = crf.Perceptron{Epochs: 1}.Fit(t.Context(), pair(1<<14-1, marginal.Dense{Dim: 1, Data: ones[:1]}))
	require.ErrorIs(t, err, marginal.ErrTooLarge, "no such model could be loaded")
}

// A bareLayer is stored as a layer that has none of the weights that it claims.
type bareLayer struct {
	dim, width, kinds int
	counts            []int32
}

func (bareLayer) StoredType() string { return "github.com/marginal/marginal/crf.Layer" }

func (l bareLayer) Encode(e *marginal.Encoder) {
	marginal.Put(e, "dim", l.dim)
	marginal.Put[int32](e, "kept")
	marginal.Put(e, "width", l.width)
	marginal.Put(e, "kinds", l.kinds)
	marginal.Put(e, "counts", l.counts...)
	marginal.Put[int32](e, "outputs")
	marginal.Put[float32](e, "weights")
}

func TestLayersThatClaimTooMuchAreRefused(t *testing.T) {
	load := func(l bareLayer) error {
		var file bytes.Buffer
		require.NoError(t, marginal.Save(&file, l))
		return failure(marginal.Load[marginal.Storable](&file))
	}
	require.NoError(t, load(bareLayer{1, 2, 1, []int32{0, 0}}))
	for i, l := range []bareLayer{
		{1<<16 - 1, 2, 1 << 16, nil},
		{255, 1 << 24, 1, slices.Repeat([]int32{-1}, 256)},
		{2, 2, 1, []int32{math.MaxInt32, math.MaxInt32, 2}},
		{0, 1 << 24, 256, make([]int32, 256)},
	} {
		require.ErrorIs(t, load(l), marginal.ErrFormat, i)
	}
}

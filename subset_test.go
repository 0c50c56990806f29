package marginal_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
)

func TestSubsetOfRowsBeyondTheCache(t *testing.T) {
	const n, dim = 17_000, 130
	x := marginal.Dense{Data: make([]float32, n*dim), Dim: dim}
	for i := range n {
		x.Row(i)[i%dim] = float32(i)
	}
	rows := rand.New(rand.NewPCG(1, 2)).Perm(n)[:2500]
	got := x.Subset(rows).(marginal.Dense)
	for i, row := range rows {
		require.True(t, slices.Equal(x.Row(row), got.Row(i)), "row %d", i)
	}
}

func TestLargeSubsetsAreRightAndCanBeCancelled(t *testing.T) {
	const n, dim = 3000, 200
	x, y := marginal.Dense{Data: make([]float32, n*dim), Dim: dim}, make(marginal.Values, n)
	for i := range x.Data {
		x.Data[i], y[i/dim] = float32(i), float64(i/dim)
	}
	data := marginal.Dataset{X: marginal.Views{{Name: "dense", X: x}, {Name: "sparse", X: x.Sparse()}}, Y: y}
	rows := rand.New(rand.NewPCG(1, 2)).Perm(n)[:n-7]
	got, err := data.SubsetContext(t.Context(), rows)
	require.NoError(t, err)
	views := got.X.(marginal.Views)
	dense, sparse := views[0].X.(marginal.Dense), views[1].X.(marginal.Sparse).Dense()
	require.Equal(t, len(rows), dense.Len())
	for i, row := range rows {
		require.True(t, slices.Equal(x.Row(row), dense.Row(i)) && slices.Equal(x.Row(row), sparse.Row(i)), "row %d", i)
		require.InDelta(t, row, got.Y.(marginal.Values)[i], 0)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = data.SubsetContext(ctx, rows)
	require.ErrorIs(t, err, context.Canceled)
}

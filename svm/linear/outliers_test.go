package linear

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
)

// A row that is clear of the margin leaves the minimum as it is, however far out it lies.
func TestAnOutlierDoesNotFreezeItsFeature(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	x, classes := marginal.Dense{Data: make([]float32, 300*5), Dim: 5}, make([]int, 300)
	for i := range classes {
		for j := range x.Dim {
			x.Row(i)[j] = float32(r.NormFloat64())
		}
		if float64(x.Row(i)[0]+x.Row(i)[1])+r.NormFloat64() > 0 || i == 0 {
			classes[i] = 1
		}
	}
	data := marginal.Dataset{X: x, Y: marginal.NewClasses(classes)}
	for _, c := range []Classifier{{}, {Loss: Log}, {Loss: Hinge}, {Loss: Log, Penalty: L1}} {
		x.Data[0] = 100
		want, err := c.Fit(t.Context(), data)
		require.NoError(t, err)
		for _, far := range []float32{1e5, 1e6, 1e15} {
			x.Data[0] = far
			got, err := c.Fit(t.Context(), data)
			if err != nil {
				require.ErrorIs(t, err, marginal.ErrNotConverged)
			}
			if err == nil || far <= 1e6 {
				require.InEpsilon(t, want.Objective(), got.Objective(), 2e-3, "%+v at %g", c, far)
			}
		}
	}
}

package linear

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
)

// Rows that are clear of the margin leave the minimum as it is, however far out they lie.
func TestOutliersDoNotFreezeTheirFeature(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	x, classes := marginal.Dense{Data: make([]float32, 300*5), Dim: 5}, make([]int, 300)
	for i := range classes {
		for j := range x.Dim {
			x.Row(i)[j] = float32(r.NormFloat64())
		}
		if float64(x.Row(i)[0]+x.Row(i)[1])+r.NormFloat64() > 0 || i < 20 {
			classes[i] = 1
		}
	}
	data := marginal.Dataset{X: x, Y: marginal.NewClasses(classes)}
	for _, rows := range []int{1, 3, 20} {
		fit := func(c Classifier, far float32) (*Model, error) {
			for i := range rows {
				x.Row(i)[0] = far
			}
			c.MaxIterations = 1000
			return c.Fit(t.Context(), data)
		}
		for _, c := range []Classifier{{}, {Loss: Log}, {Loss: Hinge}, {Loss: Log, Penalty: L1}} {
			want, err := fit(c, 100)
			require.NoError(t, err)
			for _, far := range []float32{1e5, 1e6, 1e9, 1e15} {
				got, err := fit(c, far)
				if err != nil {
					require.ErrorIs(t, err, marginal.ErrNotConverged)
					require.ErrorContains(t, err, "clip feature 0")
				}
				if err == nil || rows <= 3 && far <= 1e6 { // otherwise it may stop short, but must say so
					require.InEpsilon(t, want.Objective(), got.Objective(), 2e-3, "%+v, %d rows at %g", c, rows, far)
				}
			}
		}
	}
}

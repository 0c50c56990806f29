package moments_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/pca/moments"
)

func TestDenseReportsAValueThatIsNotFinite(t *testing.T) {
	const n, dim = 1001, 3
	for _, row := range []int{0, 500, n - 1} {
		for _, bad := range []float64{math.NaN(), math.Inf(-1)} {
			x, weights := marginal.Dense{Data: slices.Repeat([]float32{1, 2, 3}, n), Dim: dim}, slices.Repeat([]float64{1}, n)
			x.Row(row)[1], weights[row] = float32(bad), 0
			for _, w := range [][]float64{nil, weights} {
				m, err := moments.Dense(t.Context(), x, w)
				require.ErrorIs(t, err, marginal.ErrNotFinite)
				require.Len(t, m.Mean, dim)
				require.Equal(t, []float64{1, 3}, []float64{m.Mean[0], m.Mean[2]})
			}
		}
	}
}

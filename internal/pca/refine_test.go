package pca_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/pca"
)

func TestFeaturesThatNearlyCancel(t *testing.T) {
	b, err := pca.Fit(t.Context(), []float32{2001, 1999, 1999, 2001, -2001, -1999, -1999, -2001}, 2, pca.Settings{Components: 2})
	require.NoError(t, err)
	require.InEpsilonSlice(t, []float64{8e6, 2}, b.Variances, 1e-6)
}

func TestSmallVariancesMatchSVD(t *testing.T) {
	for name, change := range map[string]func(row []float32){
		"units":     func(row []float32) { row[3], row[7] = 1e9*row[3], 1e6*row[7] },
		"near copy": func(row []float32) { row[3] *= 1e5; row[7] = row[3] + 9*row[7] },
		"common part": func(row []float32) {
			for j := range row[1:] {
				row[1+j] += 3e3 * row[0]
			}
		},
	} {
		for _, shape := range [][3]int{{200, 12, 12}, {200, 12, 3}, {100, 130, 5}, {70, 100, 70}, {150, 110, 110}, {20, 150, 20}, {20, 1100, 20}, {30, 1100, 3}} {
			t.Run(fmt.Sprint(name, shape), func(t *testing.T) {
				n, dim, k := shape[0], shape[1], shape[2]
				random, x := rand.New(rand.NewPCG(5, 6)), marginal.Dense{Data: make([]float32, n*dim), Dim: dim}
				for row := range slices.Chunk(x.Data, dim) {
					for j := range row {
						row[j] = float32(random.NormFloat64())
					}
					change(row)
				}
				want := singularVariances(t, x)[:min(k, n-1)]
				dense, err := pca.Fit(t.Context(), x.Data, dim, pca.Settings{Components: k})
				require.NoError(t, err)
				sparse, err := pca.FitSparse(t.Context(), x.Sparse(), pca.Settings{Components: k})
				require.NoError(t, err)
				for _, b := range []*pca.Basis{dense, sparse} {
					require.True(t, b.Converged)
					requireOrthonormal(t, b, k)
					require.InEpsilonSlice(t, want, b.Variances[:len(want)], 1e-3)
					var projected mat.Dense
					projected.Mul(x.Matrix(), marginal.Dense{Data: b.Axes, Dim: dim}.Matrix().T())
					for c, v := range want {
						require.InEpsilon(t, v, stat.PopVariance(mat.Col(nil, c, &projected), nil), 2e-3)
					}
				}
				alone, err := pca.Fit(marginal.WithWorkers(t.Context(), 1), x.Data, dim, pca.Settings{Components: k})
				require.NoError(t, err)
				require.Equal(t, dense, alone)
			})
		}
	}
}

func singularVariances(t *testing.T, x marginal.Dense) []float64 {
	t.Helper()
	centred := x.Matrix()
	for j := range x.Dim {
		mean := stat.Mean(mat.Col(nil, j, centred), nil)
		for i := range x.Len() {
			centred.Set(i, j, (centred.At(i, j)-mean)/math.Sqrt(float64(x.Len())))
		}
	}
	var svd mat.SVD
	require.True(t, svd.Factorize(centred, mat.SVDNone))
	values := svd.Values(nil)
	for i, v := range values {
		values[i] = v * v
	}
	return values
}

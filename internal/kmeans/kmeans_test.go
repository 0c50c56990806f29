package kmeans_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/kmeans"
)

func generate(n, dim int, value func(i, j int, noise float64) float64) marginal.Dense {
	random := rand.New(rand.NewPCG(uint64(n), 2))
	x := marginal.Dense{Data: make([]float32, n*dim), Dim: dim}
	for i := range x.Data {
		x.Data[i] = float32(value(i/dim, i%dim, 2*random.Float64()-1))
	}
	return x
}

func distance(a, b []float32) (sum float64) {
	for j := range a {
		d := float64(a[j]) - float64(b[j])
		sum += d * d
	}
	return sum
}

func leastDistance(row []float32, centres marginal.Dense) float64 {
	least := math.Inf(1)
	for c := range centres.Len() {
		least = min(least, distance(row, centres.Row(c)))
	}
	return least
}

var hostile = map[string]func(i, j int, noise float64) float64{
	"plain":      func(_, _ int, e float64) float64 { return e },
	"offset":     func(_, _ int, e float64) float64 { return 1e6 + e },
	"two groups": func(i, _ int, e float64) float64 { return float64(i%2)*1e5 + e },
	"outlier":    func(i, _ int, e float64) float64 { return float64(max(1-i, 0))*1e30 + e },
	"huge":       func(_, _ int, e float64) float64 { return math.MaxFloat32 * e },
	"tiny":       func(_, _ int, e float64) float64 { return 1e-42 * e },
	"mixed":      func(_, j int, e float64) float64 { return float64(j%2)*1e38 + 1e-20*e },
	"constant":   func(_, _ int, _ float64) float64 { return 7 },
	"duplicates": func(i, j int, _ float64) float64 { return float64(i % 3 * j) },
}

func TestAssignMatchesScan(t *testing.T) {
	for name, value := range hostile {
		for _, k := range []int{1, 19, 210, 1100} {
			t.Run(fmt.Sprint(name, k), func(t *testing.T) {
				centres, x := generate(k, 5, value), generate(60, 5, value)
				x.Data[7] = math.MaxFloat32
				dense, err := kmeans.Assign(t.Context(), centres.Data, x.Data, x.Dim)
				require.NoError(t, err)
				sparse, err := kmeans.AssignSparse(t.Context(), centres.Data, x.Sparse())
				require.NoError(t, err)
				for i := range x.Len() {
					limit := 1.001 * leastDistance(x.Row(i), centres)
					require.LessOrEqual(t, distance(x.Row(i), centres.Row(int(dense[i]))), limit)
					require.LessOrEqual(t, distance(x.Row(i), centres.Row(int(sparse[i]))), limit)
				}
			})
		}
	}
}

func TestFitOnHostileRows(t *testing.T) {
	for name, value := range hostile {
		t.Run(name, func(t *testing.T) {
			x := generate(200, 4, value)
			for _, s := range []kmeans.Settings{{K: 7}, {K: 7, Rough: true}, {K: 250}, {K: 250, Rough: true}, {K: 260}} {
				got, err := kmeans.Fit(t.Context(), x.Data, x.Dim, s)
				require.NoError(t, err)
				centres := marginal.Dense{Data: got.Centres, Dim: x.Dim}
				require.NoError(t, centres.Validate())
				var inertia float64
				for i := range x.Len() {
					inertia += leastDistance(x.Row(i), centres)
				}
				require.LessOrEqual(t, inertia, got.Inertia*(1+1e-9))
				if !s.Rough {
					require.True(t, got.Converged)
					require.InDelta(t, inertia, got.Inertia, 1e-4*inertia)
				}
				alone, err := kmeans.Fit(marginal.WithWorkers(t.Context(), 1), x.Data, x.Dim, s)
				require.NoError(t, err)
				require.Equal(t, got, alone)
			}
		})
	}
}

func TestFitFindsEveryBlob(t *testing.T) {
	const k = 30
	x := generate(3000, k, func(i, j int, e float64) float64 {
		if blob := min(i/5, k-1); blob == j { // all but one are tiny
			return 300 + e
		}
		return e
	})
	for seed := range uint64(3) {
		dense, err := kmeans.Fit(t.Context(), x.Data, k, kmeans.Settings{K: k, Seed: seed})
		require.NoError(t, err)
		require.Less(t, dense.Inertia, float64(len(x.Data))/3*1.02) // the variance of the noise is 1/3
		sparse, err := kmeans.FitSparse(t.Context(), x.Sparse(), kmeans.Settings{K: k, Seed: seed})
		require.NoError(t, err)
		require.InEpsilon(t, dense.Inertia, sparse.Inertia, 1e-6)
	}
}

func TestCentresAreTheMeansOfTheirRows(t *testing.T) {
	x, weights := generate(2000, 17, hostile["plain"]), make([]float64, 2000)
	for i := range weights {
		weights[i] = float64(i % 4)
	}
	fit := func(iterations int) []float32 {
		got, err := kmeans.Fit(t.Context(), x.Data, x.Dim, kmeans.Settings{K: 6, Iterations: iterations, Weights: weights})
		require.NoError(t, err)
		require.False(t, got.Converged)
		return got.Centres
	}
	index, err := kmeans.Assign(t.Context(), fit(9), x.Data, x.Dim)
	require.NoError(t, err)
	sums, totals := make([]float64, 6*x.Dim), make([]float64, 6)
	for i, c := range index {
		totals[c] += weights[i]
		for j, v := range x.Row(i) {
			sums[int(c)*x.Dim+j] += weights[i] * float64(v)
		}
	}
	for at, v := range fit(10) {
		require.InDelta(t, sums[at]/totals[at/x.Dim], v, 1e-7)
	}
}

func TestEmptyClustersAreReseeded(t *testing.T) {
	x := make([]float32, 1000)
	x[1], x[2] = 10, 20
	got, err := kmeans.Fit(t.Context(), x, 1, kmeans.Settings{K: 3, Rough: true})
	require.NoError(t, err)
	require.ElementsMatch(t, []float32{0, 10, 20}, got.Centres)
}

func BenchmarkAssign(b *testing.B) {
	for _, dim := range []int{32, 128} {
		b.Run(fmt.Sprint("dim=", dim), func(b *testing.B) {
			const n, k = 50000, 4096
			centres, x := generate(k, dim, hostile["plain"]), generate(n, dim, hostile["plain"])
			b.ReportAllocs()
			for b.Loop() {
				_, err := kmeans.Assign(b.Context(), centres.Data, x.Data, dim)
				require.NoError(b, err)
			}
			b.ReportMetric(2*n*k*float64(dim*b.N)/float64(b.Elapsed()), "GFLOP/s")
		})
	}
}

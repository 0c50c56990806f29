package pca_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/pca"
	"github.com/marginal/marginal/internal/simd"
)

// decaying returns correlated rows whose deviations fall off by the given power.
func decaying(n, dim int, power float64) marginal.Dense {
	random := rand.New(rand.NewPCG(1, 2))
	x := marginal.Dense{Data: make([]float32, n*dim), Dim: dim}
	for i := range n {
		row, sum := x.Row(i), float32(0)
		for j := range row {
			row[j] = float32(random.NormFloat64() * math.Pow(float64(j+1), -power))
			sum += row[j]
		}
		for j := range row {
			row[j] += 3 - 2*sum/float32(dim) // a reflection
		}
	}
	return x
}

func requireOrthonormal(t *testing.T, b *pca.Basis, k int) {
	t.Helper()
	axes := marginal.Dense{Data: b.Axes, Dim: len(b.Mean)}
	require.Equal(t, k, axes.Len())
	for i := range k {
		require.InDelta(t, 1, simd.Dot64(axes.Row(i), axes.Row(i)), 3e-6)
		require.GreaterOrEqual(t, slices.Max(axes.Row(i)), -slices.Min(axes.Row(i)))
		require.GreaterOrEqual(t, b.Variances[max(i-1, 0)], b.Variances[i])
		for j := range i {
			if dot := simd.Dot64(axes.Row(i), axes.Row(j)); math.Abs(dot) > 3e-6 {
				t.Fatalf("axes %d and %d have the product %g", i, j, dot)
			}
		}
	}
}

func TestFitMatchesGonum(t *testing.T) {
	for _, c := range []struct {
		name      string
		n, dim, k int
		power     float64
	}{
		{"direct", 700, 30, 30, 1}, {"one feature", 9, 1, 1, 1}, {"matrix", 600, 140, 6, 1},
		{"rows", 60, 1100, 6, 1}, {"flat", 300, 140, 4, 0}, {"wide and flat", 140, 400, 4, 0}, {"runs of rows", 4200, 5, 5, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			x, s := decaying(c.n, c.dim, c.power), pca.Settings{Components: c.k}
			var pc stat.PC
			require.True(t, pc.PrincipalComponents(x.Matrix(), nil))
			var vectors mat.Dense
			pc.VectorsTo(&vectors)
			variances := pc.VarsTo(nil)
			floats.Scale(float64(c.n-1)/float64(c.n), variances)

			dense, err := pca.Fit(t.Context(), x.Data, c.dim, s)
			require.NoError(t, err)
			sparse, err := pca.FitSparse(t.Context(), x.Sparse(), s)
			require.NoError(t, err)
			for _, b := range []*pca.Basis{dense, sparse} {
				requireOrthonormal(t, b, c.k)
				require.True(t, b.Converged)
				require.InEpsilon(t, floats.Sum(variances), b.TotalVariance, 1e-9)
				require.InEpsilonSlice(t, variances[:c.k], b.Variances, 1e-4)
				axes := marginal.Dense{Data: b.Axes, Dim: c.dim}.Matrix()
				for i := range c.k {
					require.InDelta(t, 1, math.Abs(mat.Dot(axes.RowView(i), vectors.ColView(i))), 1e-4)
				}
			}

			alone, err := pca.Fit(marginal.WithWorkers(t.Context(), 1), x.Data, c.dim, s)
			require.NoError(t, err)
			require.Equal(t, dense, alone)

			s.Rough = true
			rough, err := pca.Fit(t.Context(), x.Data, c.dim, s)
			require.NoError(t, err)
			requireOrthonormal(t, rough, c.k)
			require.Greater(t, floats.Sum(rough.Variances), (0.7+0.25*c.power)*floats.Sum(dense.Variances))
		})
	}
}

func TestDegenerateRows(t *testing.T) {
	for name, c := range map[string]struct {
		value func(i, j int) float32
		rank  int
	}{
		"constant":   {func(_, j int) float32 { return 1e30 * float32(j) }, 0},
		"duplicates": {func(i, j int) float32 { return float32((i%3 + 1) * (i%3 + j) % 7) }, 2},
		"offset":     {func(i, j int) float32 { return 1e7 + float32(i*(j%2)) }, 1},
		"huge":       {func(i, j int) float32 { return math.MaxFloat32 * float32(1-(i+j)%2*2) }, 1},
		"tiny":       {func(i, j int) float32 { return math.SmallestNonzeroFloat32 * float32(i*j) }, 1},
		"one axis":   {func(i, j int) float32 { return float32(i * max(1-j, 0)) }, 1},
	} {
		for _, shape := range [][2]int{{9, 9}, {130, 130}, {200, 20}, {1100, 5}} {
			for _, rough := range []bool{false, true} {
				t.Run(fmt.Sprint(name, shape, rough), func(t *testing.T) {
					dim, k := shape[0], shape[1]
					x := make([]float32, 12*dim)
					for i := range x {
						x[i] = c.value(i/dim, i%dim)
					}
					b, err := pca.Fit(t.Context(), x, dim, pca.Settings{Components: k, Rough: rough})
					require.NoError(t, err)
					requireOrthonormal(t, b, k)
					require.InDelta(t, b.TotalVariance, floats.Sum(b.Variances), 1e-4*b.TotalVariance)
					require.Equal(t, c.rank, slices.Index(b.Variances, 0))
				})
			}
		}
	}
}

func TestOneFeatureInLargeUnits(t *testing.T) {
	for _, n := range []int{300, 60} {
		x := decaying(n, 140, 0.5)
		for i := range x.Len() {
			x.Row(i)[70] *= 1e5
		}
		var pc stat.PC
		require.True(t, pc.PrincipalComponents(x.Matrix(), nil))
		want := pc.VarsTo(nil)[:6]
		floats.Scale(float64(n-1)/float64(n), want)
		b, err := pca.Fit(t.Context(), x.Data, x.Dim, pca.Settings{Components: 6})
		require.NoError(t, err)
		require.InEpsilonSlice(t, want, b.Variances, 1e-4)
	}
}

func TestWeightsCountAsCopies(t *testing.T) {
	for _, shape := range [][2]int{{2600, 10}, {60, 400}} {
		x, weights := decaying(shape[0], shape[1], 1), make([]float64, shape[0])
		var copies []int
		for i := range weights {
			weights[i] = float64(i % 3)
			copies = append(copies, slices.Repeat([]int{i}, i%3)...)
		}
		want, err := pca.Fit(t.Context(), x.Subset(copies).(marginal.Dense).Data, x.Dim, pca.Settings{Components: 4})
		require.NoError(t, err)
		got, err := pca.Fit(t.Context(), x.Data, x.Dim, pca.Settings{Components: 4, Weights: weights})
		require.NoError(t, err)
		require.InEpsilonSlice(t, want.Variances, got.Variances, 1e-5)
	}
}

// The last feature is constant, or has a mean that only float64 can take off, or is like the others.
func TestSparseRowsMatchDense(t *testing.T) {
	for _, shape := range [][2]int{{250, 600}, {900, 400}} {
		for _, last := range [][2]float64{{1e20, 0}, {1e5, 1}, {2, 1}} {
			random, n, dim := rand.New(rand.NewPCG(3, 4)), shape[0], shape[1]
			x, s := marginal.Dense{Data: make([]float32, n*dim), Dim: dim}, pca.Settings{Components: 5}
			for i := range n {
				for range 5 {
					x.Row(i)[int(math.Pow(float64(dim), random.Float64()))-1] = 1 + random.Float32()
				}
				x.Row(i)[dim-1] = float32(last[0] + last[1]*random.Float64())
				s.Weights = append(s.Weights, float64(i%3))
			}
			want, err := pca.Fit(t.Context(), x.Data, dim, s)
			require.NoError(t, err)
			got, err := pca.FitSparse(t.Context(), x.Sparse(), s)
			require.NoError(t, err)
			require.True(t, got.Converged)
			require.InEpsilonSlice(t, want.Variances, got.Variances, 1e-5)
			require.InDelta(t, s.Components, simd.Dot64(want.Axes, got.Axes), 1e-4)
			// Neither the workers nor a row without weight changes a bit.
			sparse := x.Sparse()
			_, weightless := sparse.Row(0)
			copy(weightless, slices.Repeat([]float32{math.MaxFloat32}, len(weightless)))
			alone, err := pca.FitSparse(marginal.WithWorkers(t.Context(), 1), sparse, s)
			require.NoError(t, err)
			require.Equal(t, got, alone)
		}
	}
}

func TestShare(t *testing.T) {
	for _, dim := range []int{40, 600} {
		x := decaying(100, dim, 0.3)
		b, err := pca.Fit(t.Context(), x.Data, dim, pca.Settings{Components: min(dim, 100), Share: 0.8})
		require.NoError(t, err)
		require.GreaterOrEqual(t, floats.Sum(b.Variances), 0.8*b.TotalVariance)
		require.Less(t, floats.Sum(b.Variances[:len(b.Variances)-1]), 0.8*b.TotalVariance)
	}
}

func TestErrors(t *testing.T) {
	_, err := pca.Fit(t.Context(), nil, 2, pca.Settings{Components: 1})
	require.ErrorIs(t, err, marginal.ErrEmpty)
	_, err = pca.Fit(t.Context(), []float32{1, 2}, 2, pca.Settings{Components: 3})
	require.ErrorIs(t, err, marginal.ErrSetting)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = pca.Fit(ctx, []float32{1, 2}, 2, pca.Settings{Components: 1})
	require.ErrorIs(t, err, context.Canceled)
}

func BenchmarkFit(b *testing.B) {
	for _, c := range []struct {
		n, dim, k int
		rough     bool
	}{{8000, 128, 128, true}, {8000, 784, 256, true}, {8000, 784, 50, false}, {8000, 784, 784, false}, {1000, 8192, 50, false}} {
		b.Run(fmt.Sprintf("%dx%d/k=%d/rough=%t", c.n, c.dim, c.k, c.rough), func(b *testing.B) {
			x := decaying(c.n, c.dim, 0.7)
			b.ReportAllocs()
			for b.Loop() {
				_, err := pca.Fit(b.Context(), x.Data, c.dim, pca.Settings{Components: c.k, Rough: c.rough})
				require.NoError(b, err)
			}
		})
	}
}

package simd

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSumPacked(t *testing.T) {
	terms := map[Term]func(a, b float64) float64{
		SquaredTerm:    func(a, b float64) float64 { return (a - b) * (a - b) },
		ChiSquaredTerm: func(a, b float64) float64 { return (a - b) * (a - b) / max(a+b, 1e-300) },
		MinimumTerm:    math.Min,
	}
	histograms := func(seed, n int) []float32 {
		x := randomFloats(seed, n)
		for i := range x {
			x[i] = max(x[i], 0)
		}
		return x
	}
	eachPlacement(t, func(t *testing.T, p placement) {
		placeA, placeDst := guarded[float32](t, p, 9*1100), guarded[float32](t, p, 9*200)
		for _, shape := range [][4]int{{1, 1, 1, 0}, {4, 16, 3, 0}, {9, 150, 7, 16}, {3, 70, 20, 0}, {5, 99, 1100, 0}} {
			m, n, dim, from := shape[0], shape[1], shape[2], shape[3]
			a, b := placeA(histograms(1, m*dim)), histograms(2, n*dim)
			packed := NewPacked(n, dim, func(dst []float32, j int) { copy(dst, b[j*dim:]) })
			for term, f := range terms {
				stride := n - from + 1
				dst, alone := placeDst(make([]float32, m*stride-1)), make([]float32, n)
				term.SumPacked(dst, stride, a, dim, m, packed, from, n)
				for i := range m {
					term.SumPacked(alone, n, a[i*dim:], dim, 1, packed, 0, n)
					require.Equal(t, alone[from:], dst[i*stride:][:n-from])
					require.True(t, i == 0 || dst[i*stride-1] == 0, "wrote between rows")
					for j, got := range alone {
						var want float64
						for k := range dim {
							want += f(float64(a[i*dim+k]), float64(b[j*dim+k]))
						}
						require.InDelta(t, want, got, 1e-5*want)
					}
				}
			}
		}
	})
}

func TestDotsToDistances(t *testing.T) {
	eachPlacement(t, func(t *testing.T, p placement) {
		placeDots, placeNorms := guarded[float32](t, p, longest), guarded[float32](t, p, longest)
		for _, n := range testLengths() {
			dots, norms := randomFloats(1, n), placeNorms(randomFloats(2, n))
			got := placeDots(dots)
			DotsToDistances(got, norms, 1.5, 0.25)
			for j, d := range got {
				sum := 1.5 + norms[j]
				if want := sum - 2*dots[j]; want < sum/4 != math.IsNaN(float64(d)) || want >= sum/4 && d != want {
					t.Fatalf("value %d of %d is %g, from %g of %g", j, n, d, want, sum)
				}
			}
		}
	})
}

func TestWeighRows(t *testing.T) {
	rows, weights := []int32{4, 0, 2, 4}, []float32{0.5, -2, 1, 4}
	eachPlacement(t, func(t *testing.T, p placement) {
		placeDst, placeMatrix := guarded[float32](t, p, longest), guarded[float32](t, p, 5*longest)
		for _, n := range testLengths() {
			dst, matrix := placeDst(randomFloats(1, n)), placeMatrix(randomFloats(2, 5*n))
			WeighRows(dst, weights, rows, matrix, n)
			want := make([]float32, n)
			for k, row := range rows {
				for j := range want {
					want[j] += weights[k] * matrix[int(row)*n+j] // exact products
				}
			}
			require.True(t, slices.Equal(want, dst), "length %d", n)
		}
	})
	require.Panics(t, func() { WeighRows(make([]float32, 2), weights, rows, make([]float32, 9, 20), 2) })
}

func TestAffinePower(t *testing.T) {
	eachPlacement(t, func(t *testing.T, p placement) {
		placeDst, placeX := guarded[float32](t, p, longest), guarded[float32](t, p, longest)
		for _, n := range testLengths() {
			dst, x, degree := placeDst(make([]float32, n)), placeX(randomFloats(1, n)), n%9
			AffinePower(dst, x, 0.75, -0.5, degree)
			for i, got := range dst {
				if want := math.Pow(0.75*float64(x[i])-0.5, float64(degree)); !(math.Abs(float64(got)-want) <= 1e-6*math.Abs(want)+1e-37) {
					t.Fatalf("value %d of %d is %g, want %g", i, n, got, want)
				}
			}
		}
	})
}

func TestTranspose(t *testing.T) {
	eachPlacement(t, func(t *testing.T, p placement) {
		placeDst, placeSrc := guarded[float32](t, p, 2000), guarded[float32](t, p, 2000)
		for _, shape := range [][2]int{{1, 1}, {16, 32}, {16, 37}, {16, 5}, {35, 50}, {0, 3}} {
			m, n := shape[0], shape[1]
			dst, src := placeDst(make([]float32, m*n)), placeSrc(randomFloats(1, m*n))
			Transpose(dst, m, src, n, m, n)
			for at, v := range src {
				require.Equal(t, v, dst[at%n*m+at/n])
			}
		}
	})
}

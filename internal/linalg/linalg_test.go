package linalg_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/marginal/marginal/internal/linalg"
	"github.com/marginal/marginal/internal/simd"
)

// gram returns random rows x of length n, and XᵀX.
func gram(rows, n int) (x, product *mat.Dense) {
	random := rand.New(rand.NewPCG(1, uint64(n)))
	x, product = mat.NewDense(rows, n, nil), new(mat.Dense)
	x.Apply(func(_, _ int, _ float64) float64 { return random.NormFloat64() }, x)
	product.Mul(x.T(), x)
	return x, product
}

func TestSymmetricSolves(t *testing.T) {
	var s linalg.Symmetric
	for _, c := range []struct{ n, positive int }{{1, 1}, {150, 150}, {33, 33}, {70, 61}} {
		x, want := gram(2*c.n, c.n)
		s.Reset(c.n)
		require.NoError(t, s.AddGram(t.Context(), slices.Repeat([]float64{1}, 2*c.n), func(dst []float64, i int) { copy(dst, x.RawRowView(i)) }))
		for i := range c.n {
			require.InDeltaSlice(t, want.RawRowView(i)[i:], s.Row(i)[i:], 1e-10)
			if i >= c.positive {
				clear(s.Row(i)[c.positive:])
				clear(want.RawRowView(i)[c.positive:])
			}
		}
		require.NoError(t, s.FactoriseSaddle(t.Context(), c.positive))
		require.True(t, s.Definite())
		var v mat.VecDense
		v.MulVec(want, x.RowView(0))
		s.Solve(v.RawVector().Data)
		require.InDeltaSlice(t, x.RawRowView(0), v.RawVector().Data, 1e-10)
	}
}

func TestCholesky32Solves(t *testing.T) {
	const n = 37
	x, a := gram(3*n, n)
	var c linalg.Cholesky32
	simd.Narrow(c.Reset(n), a.RawMatrix().Data)
	require.True(t, c.Factorise(t.Context()))
	var product mat.VecDense
	product.MulVec(a, x.RowView(0))
	v := make([]float32, n)
	simd.Narrow(v, product.RawVector().Data)
	c.Solve(v)
	require.InDeltaSlice(t, x.RawRowView(0), v, 1e-4)
}

func TestFactoriseReportsBadPivots(t *testing.T) {
	for _, beside := range []float64{2, math.NaN(), math.Inf(1)} {
		var s linalg.Symmetric
		s.Reset(2)
		s.Row(0)[0], s.Row(0)[1], s.Row(1)[1] = 1, beside, 1
		require.NoError(t, s.Factorise(t.Context()))
		require.False(t, s.Definite())
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		require.ErrorIs(t, s.Factorise(ctx), context.Canceled)
	}
}

func TestPivotedFindsTheRank(t *testing.T) {
	testPivoted(t, (*linalg.Pivoted[float64]).LargestShare, 1e-10)
	testPivoted(t, (*linalg.Pivoted[float32]).Largest, 1e-4)
}

func testPivoted[F float32 | float64](t *testing.T, choose func(*linalg.Pivoted[F], float64) int, noise float64) {
	t.Helper()
	const rank, n = 7, 40
	_, k := gram(rank, n)
	diagonal := make([]float64, n)
	for i := range diagonal {
		diagonal[i] = k.At(i, i)
	}
	l := linalg.NewPivoted[F](diagonal, n)
	for pivot := choose(l, noise); pivot >= 0; pivot = choose(l, noise) {
		require.NoError(t, l.Add(t.Context(), pivot, k.RawRowView(pivot)))
	}
	require.Len(t, l.Triangle(), rank)
	for i, a := range l.Rows {
		for j, b := range l.Rows {
			var sum float64
			for c := range a {
				sum += float64(a[c]) * float64(b[c])
			}
			require.InDelta(t, k.At(i, j), sum, noise)
		}
	}
}

func TestDotsMatchGonum(t *testing.T) {
	x, _ := gram(101, 70)
	var want mat.Dense
	want.Mul(x, x.Slice(0, 99, 0, 70).T())
	rows, got := slices.Collect(slices.Chunk(x.RawMatrix().Data, 70)), make([]float64, 101*99)
	require.NoError(t, linalg.Dots(t.Context(), slices.Collect(slices.Chunk(got, 99)), rows, rows[:99]))
	require.True(t, floats.EqualApprox(want.RawMatrix().Data, got, 1e-12))
}

func TestEigenMatchesGonum(t *testing.T) {
	for _, n := range []int{1, 2, 45} {
		_, a := gram(2*n, n)
		var want mat.EigenSym
		require.True(t, want.Factorize(mat.NewSymDense(n, a.RawMatrix().Data), true))
		values := want.Values(nil)
		slices.Reverse(values)
		e, err := linalg.Decompose(t.Context(), a.RawMatrix().Data, n)
		require.NoError(t, err)
		require.InEpsilonSlice(t, values, e.Values, 1e-10)
		vectors, err := e.Vectors(t.Context(), n)
		require.NoError(t, err)
		var axes mat.Dense
		want.VectorsTo(&axes)
		for i := range n {
			require.InDelta(t, 1, math.Abs(floats.Dot(vectors[i*n:][:n], mat.Col(nil, n-1-i, &axes))), 1e-6)
		}
	}
}

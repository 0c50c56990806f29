package gram

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

// randomRows returns rows whose first features are the likeliest not to be 0.
func randomRows(seed, n, dim int, fill float64) marginal.Dense {
	source := rand.New(rand.NewPCG(uint64(seed), 1))
	x := marginal.Dense{Data: make([]float32, n*dim), Dim: dim}
	for at := range x.Data {
		if source.Float64() < fill || source.IntN(at%dim+2) == 0 {
			x.Data[at] = source.Float32()
		}
	}
	return x
}

func rowsOf(tb testing.TB, f Func, x marginal.Input) Rows {
	tb.Helper()
	rows, err := f.Rows(x)
	require.NoError(tb, err)
	return rows
}

type firstProduct struct{}

func (firstProduct) Eval(a, b []float32) float64 { return float64(a[0]) * float64(b[0]) }

var funcs = []Func{
	{Pairing: Dot},
	{Pairing: Dot, Curve: Power, Gamma: 0.3, Offset: 1, Degree: 3},
	{Pairing: Dot, Curve: Tanh, Gamma: 0.2, Offset: -0.4},
	{Pairing: Distance, Curve: Exp, Gamma: 0.1},
	{Pairing: ChiSquared, Curve: Exp, Gamma: 0.1},
	{Pairing: Intersection},
	Of(firstProduct{}),
}

// requireValues compares a matrix of x against y with float64 arithmetic.
func requireValues(t *testing.T, f Func, got []float32, x, y marginal.Dense) {
	t.Helper()
	for at, v := range got {
		i, j := at/y.Len(), at%y.Len()
		if want := f.Eval(x.Row(i), y.Row(j)); !(math.Abs(float64(v)-want) <= 5e-6*max(1, math.Abs(want))) {
			t.Fatalf("%+v: value (%d, %d) is %g, want %g", f, i, j, v, want)
		}
	}
}

func TestEveryWayToAValueGivesTheSameBits(t *testing.T) {
	simd.EachPath(t, func(t *testing.T) {
		for _, shape := range []struct {
			m, n, dim int
			fill      float64
		}{{1, 1, 1, 1}, {200, 37, 5, 0.5}, {14, 530, 40, 0.6}, {9, 300, 140, 0.01}} {
			x, y := randomRows(1, shape.m, shape.dim, shape.fill), randomRows(2, shape.n, shape.dim, shape.fill)
			copy(y.Row(shape.n-1), x.Row(0))
			for _, f := range funcs {
				for _, columns := range []marginal.Input{y, y.Sparse()} {
					requireSameBits(t, f, x, y, rowsOf(t, f, columns))
				}
			}
		}
	})
}

func requireSameBits(t *testing.T, f Func, x, y marginal.Dense, vectors Rows) {
	t.Helper()
	m, n, c := x.Len(), y.Len(), f.Columns(vectors, nil)
	whole, got := make([]float32, m*n), make([]float32, m*n)
	require.NoError(t, c.Matrix(t.Context(), whole, n, rowsOf(t, f, x), nil))
	requireValues(t, f, whole, x, y)

	require.NoError(t, f.Base().Columns(vectors, nil).Matrix(t.Context(), got, n, rowsOf(t, f, x.Sparse()), nil))
	require.NoError(t, f.Finish(got, got))
	require.True(t, slices.Equal(whole, got), "%+v: by way of the base", f)

	var s Scratch
	for _, rows := range [][]int{{m - 1}, {m / 2, 0, m / 2, m - 1, 0}} {
		for _, from := range []int{0, n / 3, n - 1} {
			to := max(from+1, n-2)
			block := make([]float32, len(rows)*(to-from))
			require.NoError(t, c.Block(block, to-from, rowsOf(t, f, x), rows, from, to, &s))
			for i, r := range rows {
				require.Equal(t, whole[r*n+from:r*n+to], block[i*(to-from):][:to-from], "%+v", f)
			}
		}
	}
	require.Zero(t, testing.AllocsPerRun(3, func() {
		row, _ := f.DenseRows(x.Slice(0, 1))
		_ = c.Range(got, n, row, 0, 1, 0, n, &s)
	}), "%+v", f)
}

func TestPreciseSums(t *testing.T) {
	x, rows, columns, factors := randomRows(1, 6, 30, 0.2), []int{4, 0, 2}, []int{5, 2, 1}, []float64{1e6, -3, 0.5}
	for _, f := range funcs {
		for _, input := range []marginal.Input{x, x.Sparse()} {
			got := []float64{1, 1, 1}
			require.NoError(t, f.AddPrecisely(t.Context(), [][]float64{got}, rowsOf(t, f, input), columns, rows, [][]float64{factors}))
			for j, column := range columns {
				want := 1.0
				for a, row := range rows {
					want += factors[a] * f.Eval(x.Row(row), x.Row(column))
				}
				require.InDelta(t, want, got[j], 1e-7, "%+v", f)
			}
		}
	}
}

func TestSymmetricOnASubset(t *testing.T) {
	x := randomRows(1, 170, 70, 0.05)
	rows := rand.New(rand.NewPCG(1, 1)).Perm(170)[:150]
	subset, n := x.Subset(rows).(marginal.Dense), len(rows)
	for _, f := range funcs {
		for _, input := range []marginal.Input{x, x.Sparse()} {
			got, diagonal := make([]float32, n*n), make([]float32, n)
			require.NoError(t, f.Columns(rowsOf(t, f, input), rows).Symmetric(t.Context(), got, n))
			requireValues(t, f, got, subset, subset)
			require.NoError(t, f.Diagonal(diagonal, rowsOf(t, f, input), rows))
			for at, v := range got {
				if v != got[at%n*n+at/n] {
					t.Fatalf("%+v: (%d, %d) differs from its mirror image", f, at/n, at%n)
				}
			}
			for i, v := range diagonal {
				require.InDelta(t, got[i*n+i], v, 1e-5*max(1, math.Abs(float64(v))))
			}
		}
	}
}

func TestSymmetricAcrossTasks(t *testing.T) {
	const n = 1100
	f := Func{Pairing: Distance, Curve: Exp, Gamma: 0.1}
	x := rowsOf(t, f, randomRows(1, n, 40, 1))
	c, want, got := f.Columns(x, nil), make([]float32, n*n), make([]float32, n*n)
	require.NoError(t, c.Range(want, n, x, 0, n, 0, n, new(Scratch)))
	require.NoError(t, c.Symmetric(t.Context(), got, n))
	require.True(t, slices.Equal(want, got))

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, c.Symmetric(ctx, got, n), context.Canceled)
}

func TestDistancesFarFromTheOrigin(t *testing.T) {
	const n = 60
	for name, offset := range map[string]func(row int) float32{
		"one cluster":  func(int) float32 { return 1e4 },
		"two clusters": func(row int) float32 { return float32(row%2) * 1e4 },
		"outliers":     func(row int) float32 { return float32(row/57) * 1e30 },
		"a line":       func(row int) float32 { return float32(row / 3 * 2) },
	} {
		for _, dim := range []int{2, 50, 400} {
			x := randomRows(1, n, dim, 0)
			for at := range x.Data {
				if at%dim < 8 {
					x.Data[at] += offset(at / dim)
				}
			}
			t.Run(fmt.Sprint(name, dim), func(t *testing.T) {
				for _, f := range []Func{{Pairing: Distance, Curve: Exp, Gamma: 0.5}, {Pairing: ChiSquared, Curve: Exp, Gamma: 0.5}} {
					for _, input := range []marginal.Input{x, x.Sparse()} {
						got := make([]float32, n*n)
						require.NoError(t, f.Columns(rowsOf(t, f, input), nil).Symmetric(t.Context(), got, n))
						requireValues(t, f, got, x, x)
						for i := range n {
							require.Equal(t, float32(1), got[i*n+i])
						}
					}
				}
			})
		}
	}
}

func TestSparseRowsCostNothingByDim(t *testing.T) {
	f := Func{Pairing: Distance}
	x := rowsOf(t, f, marginal.Sparse{Offsets: []int{0, 1, 3}, Columns: []int32{5, 5, 2e9}, Values: []float32{1, 2, 2}, Dim: 2e9 + 1})
	var before, after runtime.MemStats
	got := make([]float32, 4)
	runtime.ReadMemStats(&before)
	require.NoError(t, f.Columns(x, nil).Symmetric(t.Context(), got, 2))
	runtime.ReadMemStats(&after)
	require.Equal(t, []float32{0, 5, 5, 0}, got)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
}

func BenchmarkColumns(b *testing.B) {
	const n = 4000
	rbf := Func{Pairing: Distance, Curve: Exp, Gamma: 0.02}
	wide := randomRows(1, n, 784, 1)
	for _, c := range []struct {
		name string
		f    Func
		x    marginal.Input
	}{
		{"rbf-16", rbf, randomRows(1, n, 16, 1)},
		{"rbf-64", rbf, randomRows(1, n, 64, 1)},
		{"rbf-784", rbf, wide},
		{"rbf-sparse-123", rbf, randomRows(1, n, 123, 0.08).Sparse()},
		{"rbf-sparse-10000", rbf, randomRows(1, n, 10000, 0.004).Sparse()},
		{"polynomial-64", funcs[1], randomRows(1, n, 64, 1)},
		{"sigmoid-64", funcs[2], randomRows(1, n, 64, 1)},
		{"chi-squared-784", funcs[4], wide},
		{"intersection-784", funcs[5], wide},
	} {
		x := rowsOf(b, c.f, c.x)
		columns, dst := c.f.Columns(x, nil), make([]float32, n*n)
		var s Scratch
		run := func(name string, values int, do func()) {
			b.Run(c.name+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					do()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*values), "ns/value")
			})
		}
		run("prepare", n, func() { c.f.Columns(x, nil) })
		run("row", n, func() { _ = columns.Range(dst, n, x, 0, 1, 0, n, &s) })
		run("block", stripRows*n, func() { _ = columns.Range(dst, n, x, 0, stripRows, 0, n, &s) })
		run("symmetric", n*n, func() { _ = columns.Symmetric(b.Context(), dst, n) })
	}
}

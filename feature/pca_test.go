package feature_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
)

func TestPCAMatchesGonum(t *testing.T) {
	const n, dim, k = 300, 12, 5
	x, weights := randomRows(n, dim), make([]float64, n)
	for i := range weights {
		weights[i] = float64(1 + i%3)
	}
	p, err := feature.PCA{Components: k}.Fit(t.Context(), marginal.Dataset{X: x, Weights: weights})
	require.NoError(t, err)

	var pc stat.PC
	require.True(t, pc.PrincipalComponents(x.Matrix(), weights))
	var axes, want mat.Dense
	pc.VectorsTo(&axes)
	variances := pc.VarsTo(nil)
	floats.Scale(1-1/floats.Sum(weights), variances)
	require.InEpsilonSlice(t, variances[:k], p.Variances(), 1e-5)
	require.InEpsilon(t, floats.Sum(variances), p.TotalVariance(), 1e-9)

	centred, mean := x.Matrix(), make([]float64, dim)
	for j := range mean {
		mean[j] = stat.Mean(mat.Col(nil, j, centred), weights)
	}
	require.InDeltaSlice(t, mean, p.Mean(), 1e-12)
	centred.Apply(func(_, j int, v float64) float64 { return v - mean[j] }, centred)
	want.Mul(centred, &axes)
	got := densify(transform(t, p, x)).Matrix()
	for c := range k {
		column := mat.Col(nil, c, &want)
		floats.Scale(math.Copysign(1, mat.Dot(axes.ColView(c), p.Axes().Matrix().RowView(c))), column)
		require.InDeltaSlice(t, column, mat.Col(nil, c, got), 1e-3)
	}
}

func TestWhitening(t *testing.T) {
	x := randomRows(500, 5)
	for i := range x.Len() {
		row := x.Row(i)
		row[0] *= 1e4 // in other units
		row[3], row[4] = row[1]+row[2], 7
	}
	fitted := learn(t, feature.PCA{Whiten: true}, marginal.Dataset{X: x})
	white := densify(transform(t, fitted, x)).Matrix()
	var covariance mat.Dense
	covariance.Mul(white.T(), white)
	covariance.Scale(1.0/500, &covariance)
	require.True(t, mat.EqualApprox(mat.NewDiagDense(5, []float64{1, 1, 1, 0, 0}), &covariance, 1e-4), "%v", mat.Formatted(&covariance))
	require.Equal(t, []float32{0, 0}, densify(transform(t, fitted, dense(5, 1, 2, 3, 40, 50))).Data[3:])
}

// Deviations fall as exp(−c²/4), along axes that mix all the features.
func TestWhiteningKeepsWhatFloat32Resolves(t *testing.T) {
	const n, dim = 400, 10
	random, x := rand.New(rand.NewPCG(1, 2)), marginal.Dense{Dim: dim}
	for range n {
		row := make([]float64, dim)
		for c := range row {
			row[c] = random.NormFloat64() * math.Exp(-float64(c*c)/4)
		}
		floats.AddConst(-2*floats.Sum(row)/dim, row) // a reflection
		for _, v := range row {
			x.Data = append(x.Data, float32(v))
		}
	}
	for _, rows := range []marginal.Input{x, x.Sparse()} {
		white := densify(fitTransform(t, feature.PCA{Whiten: true}, rows)).Matrix()
		for c, want := range []float64{1, 1, 1, 1, 1, 1, 1, 1, 0, 0} {
			require.InDelta(t, want, stat.PopVariance(mat.Col(nil, c, white), nil), 0.01, "component %d", c)
		}
	}
}

func TestPCAOnWideSparseRows(t *testing.T) {
	narrow := randomRows(60, 10)
	wide := narrow.Sparse()
	wide.Dim = 5000
	for k := range wide.Columns {
		wide.Columns[k] *= 499
	}
	step := feature.PCA{Components: 3}
	requireClose(t, fitTransform(t, step, narrow), fitTransform(t, step, wide), 1e-3)

	_, err := feature.PCA{Components: 5000}.Fit(t.Context(), marginal.Dataset{X: wide})
	require.ErrorIs(t, err, marginal.ErrTooLarge)
}

func TestKMeansLimits(t *testing.T) {
	data := marginal.Dataset{X: randomRows(500, 3)}
	book, err := feature.KMeans{MaxIterations: 1}.Fit(t.Context(), data)
	require.ErrorIs(t, err, marginal.ErrNotConverged)
	index, err := book.Assign(t.Context(), book.Centres())
	require.NoError(t, err)
	require.Equal(t, []int{0, 1, 2, 3, 4, 5, 6, 7}, index)

	_, err = feature.KMeans{K: 501}.Fit(t.Context(), data)
	require.ErrorIs(t, err, marginal.ErrEmpty)
}

// Indicators that sum to 1 round the same way in row after row, so their errors pile up.
func TestWhiteningOfIndicators(t *testing.T) {
	for n := 500; n < 3000; n += 211 {
		x := marginal.Dense{Data: make([]float32, 3*n), Dim: 3}
		for i := range n {
			x.Row(i)[min(i%7, 2)] = 1
		}
		p, err := feature.PCA{Whiten: true}.Fit(t.Context(), marginal.Dataset{X: x})
		require.NoError(t, err)
		require.Zero(t, p.Variances()[2], "%d rows", n)
	}
}

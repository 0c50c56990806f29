package feature_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/internal/simd"
)

// peerAnswers is what testdata/mixture_reference.py writes.
type peerAnswers struct {
	feature.MixtureParameters
	Rows, Queries, Posteriors []float32
	LogDensities, Gradients   []float64
}

func readPeerAnswers(t *testing.T) (answers peerAnswers) {
	t.Helper()
	text, err := os.ReadFile("testdata/mixture.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &answers))
	return answers
}

// posteriorsOf evaluates a mixture from its definition.
func posteriorsOf(p feature.MixtureParameters, row []float64) (posteriors []float64, logDensity float64) {
	for c, w := range p.Weights {
		score := math.Log(w)
		for j, v := range row {
			d := v - p.Means[c][j]
			score -= (d*d/p.Variances[c][j] + math.Log(2*math.Pi*p.Variances[c][j])) / 2
		}
		posteriors = append(posteriors, score)
	}
	logDensity, peak := floats.LogSumExp(posteriors), floats.Max(posteriors)
	for c, score := range posteriors {
		posteriors[c] = math.Exp(score - peak)
	}
	floats.Scale(1/floats.Sum(posteriors), posteriors)
	return posteriors, logDensity
}

func widen(values []float32) (wide []float64) {
	for _, v := range values {
		wide = append(wide, float64(v))
	}
	return wide
}

func fitMixture(t *testing.T, g feature.GaussianMixture, x marginal.Input) *feature.Mixture {
	t.Helper()
	return made(g.Fit(t.Context(), marginal.Dataset{X: x}))(t)
}

func requireDefinition(t *testing.T, m *feature.Mixture, x marginal.Dense) {
	t.Helper()
	posteriors, densities, p := densify(transform(t, m, x)), made(m.LogDensity(t.Context(), x))(t), m.Parameters()
	for i := range x.Len() {
		want, density := posteriorsOf(p, widen(x.Row(i)))
		require.InDelta(t, density, densities[i], 2e-3+1e-12*math.Abs(density), "row %d", i)
		require.Less(t, floats.Distance(want, widen(posteriors.Row(i)), 1), 2e-3, "row %d", i)
	}
}

func TestMixtureAgreesWithScikitLearn(t *testing.T) {
	want := readPeerAnswers(t)
	simd.EachPath(t, func(t *testing.T) {
		given, queries := made(want.Mixture())(t), dense(3, want.Queries...)
		require.InDeltaSlice(t, want.LogDensities, made(given.LogDensity(t.Context(), queries))(t), 1e-4)
		require.InDeltaSlice(t, want.LogDensities, made(given.LogDensity(t.Context(), queries.Sparse()))(t), 1e-4)
		requireClose(t, dense(3, want.Posteriors...), transform(t, given, queries), 1e-5)

		got := fitMixture(t, feature.GaussianMixture{K: 3, Tolerance: 1e-8}, dense(3, want.Rows...)).Parameters()
		for c, mean := range want.Means {
			at := slices.IndexFunc(got.Means, func(m []float64) bool { return floats.Distance(m, mean, 2) < 5e-3 })
			require.GreaterOrEqual(t, at, 0, "no mean near %v in %v", mean, got.Means)
			require.InDelta(t, want.Weights[c], got.Weights[at], 1e-3)
			require.InEpsilonSlice(t, want.Variances[c], got.Variances[at], 5e-3)
		}
	})
}

func TestMixtureOfAwkwardRows(t *testing.T) {
	for name, value := range map[string]func(i, j int, noise float64) float64{
		"overlapping":       func(i, j int, noise float64) float64 { return float64(i%5*j%3) + noise },
		"far from zero":     func(i, _ int, noise float64) float64 { return 1e6 + float64(i%3*4) + noise },
		"tight and distant": func(i, j int, noise float64) float64 { return float64(i%2*(j+1))*1e3 + noise },
		"unlike units":      func(i, j int, noise float64) float64 { return (float64(i%3) + noise) * math.Pow(1e12, float64(j-2)) },
		"constant feature":  func(i, j int, noise float64) float64 { return 7 + float64(j%2)*(float64(i%3)+noise) },
		"repeated rows":     func(i, j int, _ float64) float64 { return float64(i % 3 * j) },
		"one row repeated":  func(_, j int, _ float64) float64 { return float64(j) },
		"huge":              func(_, _ int, noise float64) float64 { return 5e37 * noise },
		"tiny":              func(_, _ int, noise float64) float64 { return 1e-42 * noise },
	} {
		t.Run(name, func(t *testing.T) {
			random, x := rand.New(rand.NewPCG(1, 2)), marginal.Dense{Dim: 5}
			for at := range 300 * x.Dim {
				x.Data = append(x.Data, float32(value(at/x.Dim, at%x.Dim, random.NormFloat64())))
			}
			m := fitMixture(t, feature.GaussianMixture{K: 18}, x)
			require.Equal(t, m.Parameters(), reload(t, m).Parameters())
			for _, far := range []float32{0, 30, 1e4, -3e38} {
				x.Data = append(x.Data, far, x.Data[1], x.Data[2], x.Data[3], x.Data[4])
			}
			requireDefinition(t, m, x)
		})
	}
}

func TestMixtureKeepsTheVarianceOfDistantClusters(t *testing.T) {
	x := dense(1, -1, 1, 1e6-2, 1e6+2)
	p := fitMixture(t, feature.GaussianMixture{K: 2, MinVariance: 1e-15}, x).Parameters()
	require.InDeltaSlice(t, []float64{1, 4}, slices.Sorted(slices.Values(slices.Concat(p.Variances...))), 1e-9)
	p = fitMixture(t, feature.GaussianMixture{K: 2, MinVariance: 0.1}, x).Parameters()
	require.InEpsilonSlice(t, []float64{2.5e10, 2.5e10}, slices.Concat(p.Variances...), 1e-6)
}

func TestEachIterationRaisesTheLikelihood(t *testing.T) {
	x, previous := randomRows(400, 4), math.Inf(-1)
	for iterations := 1; iterations < 6; iterations++ {
		m, err := feature.GaussianMixture{K: 5, MaxIterations: iterations, Tolerance: 1e-9}.Fit(t.Context(), marginal.Dataset{X: x})
		require.ErrorIs(t, err, marginal.ErrNotConverged)
		likelihood := floats.Sum(made(m.LogDensity(t.Context(), x))(t))
		require.Greater(t, likelihood, previous)
		previous = likelihood
	}
}

func TestAnIterationGivesTheMomentsUnderThePosteriors(t *testing.T) {
	for _, gap := range []float64{0, 30} { // most posteriors count, or few
		random, data := rand.New(rand.NewPCG(3, 4)), marginal.Dataset{}
		x := marginal.Dense{Dim: 2}
		for i := range 2000 {
			x.Data = append(x.Data, float32(float64(i%20)*gap+random.NormFloat64()), float32(random.NormFloat64()))
			if data.Weights = append(data.Weights, float64(1+i%3)); i%50 == 0 { // a tight cluster
				x.Row(i)[0], x.Row(i)[1] = -8+x.Row(i)[0]/100, 9+x.Row(i)[1]/100
			}
		}
		data.X = x
		after := func(iterations int) feature.MixtureParameters {
			m, err := feature.GaussianMixture{K: 20, MaxIterations: iterations, Tolerance: 1e-12, MinVariance: 1e-15}.Fit(t.Context(), data)
			require.NotNil(t, m, err)
			return m.Parameters()
		}
		before, got := after(1), after(2)
		shares, columns := make([][]float64, 20), make([][]float64, 2)
		for i, w := range data.Weights {
			posteriors, _ := posteriorsOf(before, widen(x.Row(i)))
			for c, p := range posteriors {
				shares[c] = append(shares[c], w*p)
			}
			columns[0], columns[1] = append(columns[0], float64(x.Row(i)[0])), append(columns[1], float64(x.Row(i)[1]))
		}
		for c, weights := range shares {
			require.InEpsilon(t, floats.Sum(weights)/floats.Sum(data.Weights), got.Weights[c], 1e-3)
			for j, column := range columns {
				mean, variance := stat.PopMeanVariance(column, weights)
				require.InDelta(t, mean, got.Means[c][j], 1e-3*math.Sqrt(variance))
				require.InEpsilon(t, variance, got.Variances[c][j], 1e-3)
			}
		}
	}
}

func TestMixtureDoesNotDependOnTheWorkers(t *testing.T) {
	data, g := marginal.Dataset{X: randomRows(5000, 3)}, feature.GaussianMixture{K: 4, Tolerance: 0.05}
	alone := made(g.Fit(marginal.WithWorkers(t.Context(), 1), data))(t)
	require.Equal(t, alone.Parameters(), made(g.Fit(t.Context(), data))(t).Parameters())
}

func TestBadMixtures(t *testing.T) {
	_, err := feature.GaussianMixture{K: 10}.Fit(t.Context(), marginal.Dataset{X: randomRows(9, 3)})
	require.ErrorIs(t, err, marginal.ErrEmpty)
	one, two := [][]float64{{1}}, [][]float64{{1, 1}}
	for _, c := range []struct {
		feature.MixtureParameters
		want error
	}{
		{feature.MixtureParameters{}, marginal.ErrEmpty},
		{feature.MixtureParameters{Weights: []float64{1}, Means: one}, marginal.ErrShape},
		{feature.MixtureParameters{Weights: []float64{1}, Means: one, Variances: two}, marginal.ErrShape},
		{feature.MixtureParameters{Weights: []float64{2}, Means: one, Variances: one}, marginal.ErrValue},
		{feature.MixtureParameters{Weights: []float64{1}, Means: one, Variances: [][]float64{{0}}}, marginal.ErrValue},
		{feature.MixtureParameters{Weights: []float64{1}, Means: [][]float64{{math.NaN()}}, Variances: one}, marginal.ErrNotFinite},
	} {
		require.ErrorIs(t, refusal(c.Mixture()), c.want, "%v", c.MixtureParameters)
	}
}

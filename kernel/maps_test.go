package kernel_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/internal/testkit"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/learntest"
)

func mapped(t *testing.T, m marginal.Transformer, x marginal.Input) marginal.Dense {
	t.Helper()
	z, err := m.Transform(t.Context(), x)
	require.NoError(t, err)
	return z.(marginal.Dense)
}

// products returns z(a)·z(b) for the rows a of x and b of y.
func products(t *testing.T, m marginal.Transformer, x, y marginal.Input) []float32 {
	t.Helper()
	return gram(t, kernel.Linear{}, mapped(t, m, x), mapped(t, m, y)).Data
}

func TestNystromIsExactAgainstLandmarks(t *testing.T) {
	train, test := histograms(1, 150, 12), histograms(2, 10, 12)
	for _, k := range []kernel.Kernel{nil, kernel.ChiSquared{}, kernel.Intersection{}, kernel.Polynomial{Offset: 1}, kernel.Linear{}} {
		m, err := kernel.Nystrom{Kernel: k}.Fit(t.Context(), marginal.Dataset{X: train})
		require.NoError(t, err)
		assert.InDeltaSlice(t, gram(t, k, test, train).Data, products(t, m, test, train), 1e-4, "%#v", k)
		if k == (kernel.Linear{}) {
			assert.Equal(t, 12, m.Components())
		}
	}
}

func TestNystromOnAPrecomputedKernel(t *testing.T) {
	values := gram(t, nil, histograms(1, 20, 5), nil)
	train := kernel.Matrix{Values: values}.Subset([]int{9, 4, 4, 17})
	m, err := kernel.Nystrom{Kernel: kernel.Precomputed{}}.Fit(t.Context(), marginal.Dataset{X: train})
	require.NoError(t, err)
	assert.Equal(t, 3, m.Components())
	assert.InDeltaSlice(t, gram(t, kernel.Precomputed{}, values, train).Data, products(t, reloaded(t, m), values, train), 1e-5)
}

func TestNystromDrawsByWeight(t *testing.T) {
	data := marginal.Dataset{X: dense(1, 0, 10, 20, 30), Weights: []float64{1, 0, 6, 3}}
	const draws = 1000
	shares := make([]float64, 4)
	for seed := range uint64(draws) {
		m, err := kernel.Nystrom{Kernel: kernel.RBF{Gamma: 1}, Components: 1, Seed: seed}.Fit(t.Context(), data)
		require.NoError(t, err)
		for i, z := range mapped(t, m, data.X).Data {
			shares[i] += float64(z) / draws
		}
	}
	assert.InDeltaSlice(t, []float64{0.1, 0, 0.6, 0.3}, shares, 0.05)
	assert.Zero(t, shares[1])
}

func TestFourierApproachesTheKernel(t *testing.T) {
	x := histograms(1, 12, 6)
	for at := range x.Data {
		x.Data[at] += 1e6 * float32(at%2)
	}
	want := gram(t, nil, x, nil).Data
	const components = 40000
	m, err := kernel.Fourier{Components: components}.Fit(t.Context(), marginal.Dataset{X: x})
	require.NoError(t, err)
	assert.InDeltaSlice(t, want, products(t, m, x, x.Sparse()), 4/math.Sqrt(components))

	const draws = 1000
	mean := make([]float64, len(want))
	for seed := range uint64(draws) {
		m, err := kernel.Fourier{Components: 3, Seed: seed}.Fit(t.Context(), marginal.Dataset{X: x})
		require.NoError(t, err)
		for at, v := range products(t, m, x, x) {
			mean[at] += float64(v) / draws
		}
	}
	assert.InDeltaSlice(t, want, mean, 4/math.Sqrt(3*draws), "an odd component is biased")
}

func TestMaps(t *testing.T) {
	x := histograms(1, 100, 40)
	for _, step := range []marginal.Step{kernel.Nystrom{Components: 50}, kernel.Fourier{Components: 51}} {
		learnt, err := step.Learn(t.Context(), marginal.Dataset{X: x})
		require.NoError(t, err)
		m, z := learnt.(feature.RowTransformer), mapped(t, learnt, x)
		assert.Equal(t, z, mapped(t, reloaded(t, learnt), x))
		assert.InDeltaSlice(t, z.Data, mapped(t, m, x.Sparse()).Data, 1e-5)
		assert.Zero(t, mapped(t, m, marginal.Dense{}).Len())

		row, err := m.AppendRow(nil, x.Row(99))
		require.NoError(t, err)
		assert.Equal(t, z.Row(99), row)
		if !testkit.Race {
			assert.Zero(t, testing.AllocsPerRun(10, func() { row, _ = m.AppendRow(row[:0], x.Row(0)) }))
		}
		_, err = m.AppendRow(nil, x.Row(0)[1:])
		assert.ErrorIs(t, err, marginal.ErrShape)
	}
}

func TestMapsRefuse(t *testing.T) {
	zeros := marginal.Dataset{X: dense(2, 0, 0)}
	for step, want := range map[marginal.Step]error{
		kernel.Nystrom{Components: -1}:          marginal.ErrSetting,
		kernel.Nystrom{Components: 1 << 20}:     marginal.ErrTooLarge,
		kernel.Nystrom{Kernel: kernel.Linear{}}: marginal.ErrValue,
		kernel.Fourier{Components: -1}:          marginal.ErrSetting,
		kernel.Fourier{Components: math.MaxInt}: marginal.ErrTooLarge,
	} {
		m, err := step.Learn(t.Context(), zeros)
		assert.ErrorIs(t, err, want, "%+v", step)
		assert.True(t, m == nil)
	}
}

func TestMapsInAPipeline(t *testing.T) {
	for _, step := range []marginal.Step{kernel.Nystrom{Components: 30}, kernel.Fourier{Components: 64}} {
		learntest.Run(t, feature.Pipeline{Steps: []marginal.Step{step}, Trainer: knn.Classifier{}}, learntest.Config{
			Classes: true, Tags: true, Dense: true, Sparse: true, Weights: true, Storable: true, Resamples: true, Tolerance: 1e-3,
		})
	}
}

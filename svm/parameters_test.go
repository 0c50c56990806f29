package svm_test

import (
	"io"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/svm"
)

// threeParameters is the file threeClasses.
func threeParameters() svm.Parameters {
	return svm.Parameters{
		Kernel: &kernel.RBF{Sigma: 1}, Labels: marginal.NewLabels(5, -1, 2), Counts: []int{1, 1, 1},
		SupportVectors: marginal.Dense{Data: []float32{1, 0, 0.25, 0, 1, 1, -1, 0, 0.125}, Dim: 3},
		Coefficients:   [][]float64{{1, -1, -0.5}, {0.5, 0.75, -0.75}}, Intercepts: []float64{-0.1, 0.2, -0.05},
		ProbA: []float64{-2, -3, -1.5}, ProbB: []float64{0.1, 0, -0.2},
	}
}

func TestParametersAreCopied(t *testing.T) {
	p := threeParameters()
	model, err := p.Model()
	require.NoError(t, err)
	p.Labels[0], p.Coefficients[0][0], p.Intercepts[0], p.ProbA[0], p.ProbB[0], p.Counts[0] = marginal.NewLabel(9), 9, 9, 9, 9, 9
	clear(p.SupportVectors.(marginal.Dense).Data)
	assert.Equal(t, exported(t, svm.LIBSVM{}, imported(t, svm.LIBSVM{}, []byte(threeClasses))), exported(t, svm.LIBSVM{}, model))
}

// Near even odds, scikit-learn's iteration is content with its start.
func TestASinglePairIsCoupledToo(t *testing.T) {
	x := marginal.Dense{Data: []float32{0.01}, Dim: 1}
	model, err := svm.Parameters{
		Kernel: kernel.Linear{}, Labels: marginal.NewLabels(0, 1), SupportVectors: x, Counts: []int{0, 1},
		Coefficients: [][]float64{{100}}, Intercepts: []float64{0}, ProbA: []float64{-1}, ProbB: []float64{0},
	}.Model()
	require.NoError(t, err)
	assert.Equal(t, []float64{0.5, 0.5}, predict(t, reloaded(t, model), x).Probabilities)
	model, err = model.WithSigmoid(-1, 0)
	require.NoError(t, err)
	assert.InDeltaSlice(t, []float64{0.4975, 0.5025}, predict(t, reloaded(t, model), x).Probabilities, 1e-6)
}

// Each class wins one pair, so the sums of their margins decide: −1, −2 and 3.
func TestBreakTiesScoresVotesAndMargins(t *testing.T) {
	p := threeParameters()
	p.Coefficients, p.Intercepts, p.BreakTies = [][]float64{{0, 0, 0}, {0, 0, 0}}, []float64{3, -4, 1}, true
	model, err := p.Model()
	require.NoError(t, err)
	saved, file, err := marginal.Open[*svm.Model]("testdata/break-ties.mrgl")
	require.NoError(t, err)
	require.NoError(t, file.Close())
	for _, model := range []*svm.Model{model, saved} {
		got := predict(t, model, p.SupportVectors.Subset([]int{0}))
		assert.InDeltaSlice(t, []float64{1 - 1.0/6, 1 - 2.0/9, 1 + 3.0/12}, got.Scores, 1e-12)
		assert.Equal(t, []int{2}, got.Decided.(marginal.Classes).Index)
	}
	require.ErrorIs(t, svm.LIBSVM{}.Write(io.Discard, model), marginal.ErrUnsupported)
}

func TestVectorsThatNoMachineUses(t *testing.T) {
	p := threeParameters()
	p.Coefficients = [][]float64{{0, 0, 0}, {0, 0, 0}}
	model, err := p.Model()
	require.NoError(t, err)
	values, err := model.DecisionValues(t.Context(), p.SupportVectors.Subset([]int{0}))
	require.NoError(t, err)
	assert.Equal(t, []float64{0.1, -0.2, 0.05}, values)
}

func TestBadParameters(t *testing.T) {
	for want, spoilers := range map[error][]func(*svm.Parameters){
		marginal.ErrSetting: {
			func(p *svm.Parameters) { p.Kernel = nil },
			func(p *svm.Parameters) { p.Kernel = kernel.RBF{Scale: 2} },
			func(p *svm.Parameters) { p.Kernel = kernel.RBF{Gamma: -1} },
			func(p *svm.Parameters) { p.OneClass = true },
		},
		marginal.ErrShape: {
			func(p *svm.Parameters) { p.Kernel = kernel.Precomputed{} },
			func(p *svm.Parameters) { p.Labels = nil },
			func(p *svm.Parameters) { p.Counts = nil },
			func(p *svm.Parameters) { p.Counts = []int{4, -1, 0} },
			func(p *svm.Parameters) { p.Coefficients[1] = nil },
			func(p *svm.Parameters) { p.Intercepts = nil },
			func(p *svm.Parameters) { p.ProbB = nil },
		},
		marginal.ErrNotFinite: {
			func(p *svm.Parameters) { p.Coefficients[1][1] = math.NaN() },
			func(p *svm.Parameters) { p.ProbA[1] = math.Inf(1) },
		},
		marginal.ErrEmpty: {func(p *svm.Parameters) { p.SupportVectors = nil }},
		marginal.ErrValue: {func(p *svm.Parameters) { p.Labels[0] = p.Labels[1] }},
	} {
		for i, spoil := range spoilers {
			p := threeParameters()
			spoil(&p)
			_, err := p.Model()
			assert.ErrorIs(t, err, want, i)
		}
	}
}

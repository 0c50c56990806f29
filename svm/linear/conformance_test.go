package linear

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/learntest"
)

func TestConformance(t *testing.T) {
	const tight = 1e-6
	config := learntest.Config{Classes: true, Dense: true, Sparse: true, Weights: true, Storable: true, Tolerance: 0.02}
	for _, loss := range []Loss{SquaredHinge, Hinge, CrammerSinger, Log} {
		config.Tags = loss != CrammerSinger
		config.Variants = []marginal.Trainer{&Classifier{Loss: loss, C: 3, Tolerance: tight}, Classifier{Loss: Log, Penalty: L1, Tolerance: tight}}
		t.Run(fmt.Sprint("loss ", loss), func(t *testing.T) { learntest.Run(t, Classifier{Loss: loss, Tolerance: tight}, config) })
	}
	config.Variants, config.Resamples = nil, true
	t.Run("perceptron", func(t *testing.T) { learntest.Run(t, Classifier{Loss: Perceptron}, config) })

	config = learntest.Config{Values: true, Dense: true, Sparse: true, Weights: true, Storable: true, Tolerance: 0.02}
	config.Variants = []marginal.Trainer{Regressor{C: 0.1}, Regressor{Penalty: L1}}
	t.Run("ridge", func(t *testing.T) { learntest.Run(t, Regressor{}, config) })
	t.Run("SVR", func(t *testing.T) {
		learntest.Run(t, Regressor{Loss: Absolute, Epsilon: 0.1, Tolerance: tight}, config)
	})
}

func TestFeaturesTimesLabelsAreLimited(t *testing.T) {
	x := marginal.Sparse{Offsets: make([]int, 6), Dim: maxFeatures}
	_, err := Classifier{}.Fit(t.Context(), marginal.Dataset{X: x, Y: marginal.NewClasses([]int{0, 1, 2, 3, 4})})
	require.ErrorIs(t, err, marginal.ErrTooLarge)
}

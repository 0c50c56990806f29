package estimator

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestClassesWithoutWeightTakeNoPart(t *testing.T) {
	factors := []float64{1, 3, 0, 1}
	Equalise(factors, []float64{6, 2, 100, 0})
	require.InDeltaSlice(t, []float64{4.0 / 6, 3 * 4.0 / 2, 0, 1}, factors, 1e-15)
}

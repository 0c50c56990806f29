package feature_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
)

func TestHashingIsStable(t *testing.T) {
	// The columns and signs are those of scikit-learn 1.7.2's FeatureHasher.
	x := feature.Strings{Names: [][]string{{""}, {"a"}, {"ab"}, {"abc"}, {"word"}, {"suffix=ing"}, {"naïve 猫"}}}
	want := marginal.Sparse{
		Offsets: []int{0, 1, 2, 3, 4, 5, 6, 7}, Dim: 1 << 18,
		Columns: []int32{0, 92594, 10401, 158726, 76640, 152375, 70801},
		Values:  []float32{1, 1, -1, -1, -1, -1, -1},
	}
	require.Equal(t, want, fitTransform(t, feature.Hashing{}, x))
	require.Equal(t, want, transform(t, reload(t, feature.Hashing{}), x))
	require.Equal(t, sequence{want}, fitTransform(t, feature.Hashing{}, sequence{x}))
}

func TestHashingAddsCollisions(t *testing.T) {
	x := feature.Strings{Names: [][]string{{"a", "ab"}, nil, {"a", "ab", "a"}}, Values: [][]float32{nil, nil, {2, -3, 4}}}
	require.Equal(t, dense(1, 0, 0, 9).Sparse(), fitTransform(t, feature.Hashing{Dim: 1}, x))
	require.Equal(t, dense(1, 2, 0, 3).Sparse(), transform(t, reload(t, feature.Hashing{Dim: 1, Unsigned: true}), x))
}

func TestDictionary(t *testing.T) {
	data := marginal.Dataset{
		X:       feature.Strings{Names: [][]string{{"z", "once", "once"}, {"z"}, {"heavy"}, {"weightless"}}},
		Weights: []float64{1, 1, 2, 0},
	}
	v, err := feature.Dictionary{MinCount: 2}.Fit(t.Context(), data)
	require.NoError(t, err)
	reversed, err := feature.Dictionary{MinCount: 2}.Fit(t.Context(), data.Subset([]int{3, 2, 1, 0}))
	require.NoError(t, err)
	require.Equal(t, v, reversed)
	require.Equal(t, v, reload(t, v))
	require.Equal(t, "heavy", v.Name(0))
	require.Equal(t, []int32{7, 1, -1, 0}, v.AppendColumns([]int32{7}, []string{"z", "once"}, nil, []string{"heavy"}))
	require.Zero(t, testing.AllocsPerRun(10, func() { v.Column("z") }))

	x := feature.Strings{Names: [][]string{{"z", "new", "heavy", "z"}, {"once"}}, Values: [][]float32{{1, 2, -3, 4}, nil}}
	require.Equal(t, dense(2, -3, 5, 0, 0).Sparse(), transform(t, v, x))

	all, err := feature.Dictionary{}.Fit(t.Context(), data)
	require.NoError(t, err)
	require.Equal(t, 3, all.Len())
	_, err = feature.Dictionary{MinCount: 3}.Fit(t.Context(), data)
	require.ErrorIs(t, err, marginal.ErrEmpty)
}

func TestBadStrings(t *testing.T) {
	names := [][]string{{"a", "a"}}
	for _, c := range []struct {
		x    marginal.Input
		want error
	}{
		{feature.Strings{Names: names, Values: [][]float32{}}, marginal.ErrShape},
		{feature.Strings{Names: names, Values: [][]float32{{1}}}, marginal.ErrShape},
		{feature.Strings{Names: names, Values: [][]float32{{1, float32(math.NaN())}}}, marginal.ErrNotFinite},
		{feature.Strings{Names: names, Values: [][]float32{{3e38, 3e38}}}, marginal.ErrNotFinite},
		{dense(1, 1), marginal.ErrUnsupported},
	} {
		_, err := feature.Hashing{}.Transform(t.Context(), c.x)
		require.ErrorIs(t, err, c.want)
	}
}

package cv_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errOf[T any](_ T, err error) error { return err }

func generate[T any](n int, at func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = at(i)
	}
	return values
}

func upTo(n int) []int { return generate(n, func(i int) int { return i }) }

// numbered returns rows whose one feature is their number, sorted by class.
func numbered(n, classes int) marginal.Dataset {
	return marginal.Dataset{
		X: marginal.Dense{Dim: 1, Data: generate(n, func(i int) float32 { return float32(i) })},
		Y: marginal.NewClasses(generate(n, func(i int) int { return i * classes / n })),
	}
}

// graphs is a Structured input whose features must not be touched.
type graphs struct {
	marginal.Structured
	bounds []int
}

func (g graphs) Len() int      { return g.bounds[len(g.bounds)-1] }
func (g graphs) Bounds() []int { return g.bounds }

func randomTags(n, tags int) marginal.Tags {
	r := rand.New(rand.NewPCG(1, 2))
	return marginal.Tags{Labels: marginal.NewLabels(upTo(tags)...), Marks: generate(n*tags, func(at int) marginal.Mark {
		if j := at%tags + 1; r.IntN(2*j*j) == 0 {
			return marginal.Positive
		}
		return marginal.Negative
	})}
}

// spread returns how far the number of held-out rows that count differs between folds.
func spread(folds []cv.Fold, counts func(row int) bool) int {
	n := generate(len(folds), func(f int) int {
		return len(slices.DeleteFunc(slices.Clone(folds[f].HeldOut), func(row int) bool { return !counts(row) }))
	})
	return slices.Max(n) - slices.Min(n)
}

func anyRow(int) bool { return true }

func requirePartition(t *testing.T, rows []int, folds []cv.Fold) {
	t.Helper()
	var held []int
	for _, f := range folds {
		held = append(held, f.HeldOut...)
		require.Equal(t, rows, slices.Sorted(slices.Values(slices.Concat(f.Train, f.HeldOut))))
	}
	require.Equal(t, rows, slices.Sorted(slices.Values(held)))
}

func TestKFoldBalancesClassesAndSizes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for seed := range uint64(200) {
		n, classes, k := 10+r.IntN(100), 1+r.IntN(30), 2+r.IntN(9)
		data, y := numbered(n, 1), marginal.NewClasses(generate(n, func(int) int { return r.IntN(1 + r.IntN(classes)) }))
		data.Y = y
		folds := must(cv.Split(t.Context(), cv.KFold{K: k, Seed: seed}, data, nil))
		require.Len(t, folds, k)
		requirePartition(t, upTo(n), folds)
		require.LessOrEqual(t, spread(folds, anyRow), 1)
		for class := range y.Labels {
			require.LessOrEqual(t, spread(folds, func(row int) bool { return y.Index[row] == class }), 1)
		}
	}
}

func TestSeedDecidesTheSplit(t *testing.T) {
	split := func(seed uint64) []cv.Fold {
		return must(cv.KFold{Seed: seed}.Split(t.Context(), numbered(50, 2), nil))
	}
	one := split(1)
	assert.Equal(t, one, split(1))
	assert.NotEqual(t, one, split(2))
}

func TestKFoldSpreadsRareTagsAndValues(t *testing.T) {
	data, tags := numbered(2000, 1), randomTags(2000, 20)
	data.Y = tags
	folds := must(cv.Split(t.Context(), nil, data, nil))
	assert.LessOrEqual(t, spread(folds, anyRow), 1)
	for j := range tags.Labels {
		assert.LessOrEqual(t, spread(folds, func(row int) bool { return tags.Row(row)[j] == marginal.Positive }), 1, "tag %d", j)
	}
	data.Y = marginal.Values(generate(2000, func(i int) float64 { return float64(i * i) }))
	assert.Zero(t, spread(must(cv.Split(t.Context(), nil, data, nil)), func(row int) bool { return row >= 1900 }))
}

func TestUnequalShares(t *testing.T) {
	for _, classes := range []int{1, 10, 250, 500, 1000} {
		data := numbered(1000, classes)
		train, validation, test, err := cv.ThreeWay{Test: 0.1}.Rows(t.Context(), data)
		require.NoError(t, err)
		assert.InDeltaSlice(t, []int{700, 200, 100}, []int{len(train), len(validation), len(test)}, 1, "%d classes", classes)
		assert.Equal(t, upTo(1000), slices.Sorted(slices.Values(slices.Concat(train, validation, test))))

		f := must(cv.HoldOut{}.Split(t.Context(), data, nil))[0]
		assert.InDelta(t, 200, len(f.HeldOut), 1)
		if trained := generate(len(f.Train), func(i int) int { return f.Train[i] * classes / 1000 }); classes < 1000 {
			assert.Len(t, slices.Compact(trained), classes, "every class is trained on")
		}
	}
	assert.Len(t, must(cv.HoldOut{Share: 0.01}.Split(t.Context(), numbered(3, 1), nil))[0].HeldOut, 1)
}

func TestGroupsAndGraphsStayWhole(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	g := graphs{bounds: []int{0}}
	for range 300 {
		g.bounds = append(g.bounds, g.Len()+r.IntN(6))
	}
	n := g.Len()
	graphOf := generate(n, func(row int) int { next, _ := slices.BinarySearch(g.bounds, row+1); return next })
	data := marginal.Dataset{Y: randomTags(n, 4), Groups: generate(n, func(int) int64 { return r.Int64N(5000) })}
	for _, data.X = range []marginal.Input{g, marginal.Views{{X: g}}} {
		outer := must(cv.Split(t.Context(), nil, data, nil))
		inner := must(cv.Split(t.Context(), cv.KFold{K: 3}, data, outer[0].Train))
		requirePartition(t, upTo(n), outer)
		requirePartition(t, outer[0].Train, inner)
		assert.Less(t, spread(outer, anyRow), n/25)
		for _, f := range slices.Concat(outer, inner) {
			require.True(t, slices.IsSorted(f.Train) && slices.IsSorted(f.HeldOut))
			for _, a := range f.HeldOut {
				require.False(t, slices.ContainsFunc(f.Train, func(b int) bool { return graphOf[a] == graphOf[b] || data.Groups[a] == data.Groups[b] }))
			}
		}
	}
}

func TestWeightlessRowsDoNotMoveTheOthers(t *testing.T) {
	data := numbered(40, 2)
	data.Weights = generate(40, func(i int) float64 { return float64(i % 2) })
	without := must(cv.Split(t.Context(), nil, data, generate(20, func(i int) int { return 2*i + 1 })))
	for i, f := range must(cv.Split(t.Context(), nil, data, nil)) {
		assert.Equal(t, without[i].HeldOut, slices.DeleteFunc(f.HeldOut, func(row int) bool { return row%2 == 0 }))
	}
}

func TestBadSplits(t *testing.T) {
	plain, grouped, structured := numbered(4, 2), numbered(4, 2), numbered(4, 2)
	grouped.Groups, structured.X = []int64{7, 8, 7, 8}, graphs{bounds: []int{0, 2, 4}}
	given := func(train, heldOut []int) cv.Folds { return cv.Folds{{Train: train, HeldOut: heldOut}} }
	for _, c := range []struct {
		data marginal.Dataset
		s    cv.Splitter
		want error
		text string
	}{
		{plain, given([]int{0, 1}, []int{1}), marginal.ErrValue, "row 1 is on both sides"},
		{plain, given([]int{0}, []int{4}), marginal.ErrShape, "no row 4"},
		{plain, given([]int{0}, nil), marginal.ErrEmpty, "0 held-out"},
		{grouped, given([]int{0}, []int{2}), marginal.ErrValue, "group 7"},
		{structured, given([]int{0, 1}, []int{2}), marginal.ErrValue, "graph 1"},
		{structured, given([]int{1, 0}, []int{2, 3}), marginal.ErrValue, "graph 0"},
		{plain, cv.Folds{}, marginal.ErrSetting, "no folds"},
		{plain, cv.KFold{K: 1}, marginal.ErrSetting, "HoldOut"},
		{grouped, cv.KFold{K: 3}, marginal.ErrEmpty, "2 separate"},
		{plain, cv.HoldOut{Share: 1}, marginal.ErrSetting, "shares"},
		{numbered(20000, 2), cv.KFold{K: 20000}, marginal.ErrTooLarge, "20000 folds"},
		{marginal.Dataset{}, nil, marginal.ErrEmpty, "nil"},
	} {
		_, err := cv.Split(t.Context(), c.s, c.data, nil)
		require.ErrorIs(t, err, c.want)
		require.ErrorContains(t, err, c.text)
	}
	assert.Equal(t, []cv.Fold(given([]int{0}, []int{3})), must(cv.Split(t.Context(), given([]int{0, 1}, []int{2, 3}), plain, []int{0, 3})))
}

func TestGroupsWhoseLowBitsAgree(t *testing.T) {
	data := marginal.Dataset{X: marginal.Dense{Data: make([]float32, 12), Dim: 1}}
	for i := range int64(12) {
		data.Groups = append(data.Groups, (i%4-2)<<40)
	}
	folds, err := cv.Split(t.Context(), cv.KFold{K: 4}, data, nil)
	require.NoError(t, err)
	for _, f := range folds {
		first := f.HeldOut[0]
		require.Equal(t, []int{first, first + 4, first + 8}, f.HeldOut)
	}
}

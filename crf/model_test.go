package crf_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/internal/testkit"
)

func fitLogLoss(tb testing.TB, data marginal.Dataset) *crf.Model {
	tb.Helper()
	m, err := crf.LogLoss{}.Fit(tb.Context(), data)
	require.NoError(tb, err)
	return m
}

func saveAndLoad(t *testing.T, m *crf.Model) *crf.Model {
	t.Helper()
	var file bytes.Buffer
	require.NoError(t, marginal.Save(&file, m))
	loaded, err := marginal.Load[*crf.Model](&file)
	require.NoError(t, err)
	return loaded
}

func TestConstrainedInferenceEqualsEnumeration(t *testing.T) {
	a, b, c := marginal.NewLabel("a"), marginal.NewLabel("b"), marginal.NewLabel("c")
	for _, form := range featureForms {
		for _, edgeFeatures := range []bool{false, true} {
			data := smallGraphs(t, 8, form, edgeFeatures)
			x, free := data.X.(crf.Graphs), fitLogLoss(t, data)
			m := saveAndLoad(t, free.Forbid(func(kind int, from, to marginal.Label) bool { return kind == 1 && from == b && to != c }))
			fixes := []crf.Fix{{Row: 1, Label: c}, {Row: 5, Label: a, Not: true}}
			allowed := func(g int, y []int) bool {
				return (g != 0 || y[1] == 2) && (g != 1 || y[1] != 0) &&
					!slices.ContainsFunc(x.Edges(g), func(e crf.Edge) bool { return e.Kind == 1 && y[e.From] == 1 && y[e.To] != 2 })
			}
			scores, err := free.Scores(t.Context(), x)
			require.NoError(t, err)
			best, err := m.Decode(t.Context(), x, fixes...)
			require.NoError(t, err)
			marginals, err := m.Marginals(t.Context(), x, fixes...)
			require.NoError(t, err)
			for g := range x.Count() {
				z, top, sums := 0.0, math.Inf(-1), make([]float64, len(marginals[g].Probabilities))
				for y, score := range everyLabelling(x, g, scores) {
					if allowed(g, y) {
						z, top = z+math.Exp(score), max(top, score)
						for i, label := range y {
							sums[i*smallLabels+label] += math.Exp(score - marginals[g].LogZ)
						}
					}
				}
				assert.True(t, best[g].Exact && marginals[g].Exact && allowed(g, best[g].Labels.(marginal.Classes).Index))
				assert.InDelta(t, top, best[g].Score, 1e-4)
				assert.InDelta(t, math.Log(z), marginals[g].LogZ, 1e-4)
				assert.InDeltaSlice(t, sums, marginals[g].Probabilities, 1e-4)
			}
		}
	}
}

func randomChains(rows int) marginal.Dataset {
	x, y := gaussianRows(rand.New(rand.NewPCG(1, 1)), rows, 3), make([]int, rows)
	for i := range y {
		y[i] = slices.Index(x.Row(i), slices.Max(x.Row(i)))
	}
	return marginal.Dataset{X: chainsOfFour(x), Y: marginal.NewClasses(y)}
}

func TestNBestAndProbabilities(t *testing.T) {
	data := randomChains(40)
	m, x := fitLogLoss(t, data), data.X.Subset([]int{4, 5, 6, 7})
	lists, err := m.NBest(t.Context(), x, 100)
	require.NoError(t, err)
	require.Len(t, lists[0], 81)
	total, last := 0.0, 0.0
	for _, l := range lists[0] {
		logP, err := m.LogProbability(t.Context(), x, l.Labels)
		require.NoError(t, err)
		assert.LessOrEqual(t, logP[0], last+1e-5)
		total, last = total+math.Exp(logP[0]), logP[0]
	}
	assert.InDelta(t, 1, total, 1e-4)
}

func TestTagsAreDecidedTogether(t *testing.T) {
	// Without features to go by, each tag is absent in most rows, yet every row has one.
	var positives [][]string
	for i := range 70 {
		positives = append(positives, []string{[]string{"a", "a", "a", "b", "b", "c", "c"}[i%7]})
	}
	x, y := marginal.Dense{Dim: 1, Data: make([]float32, 70)}, marginal.NewTags(positives)
	m, err := crf.LogLoss{L2: 0.01}.Fit(t.Context(), marginal.Dataset{X: x, Y: y})
	require.NoError(t, err)
	decode := func(m *crf.Model, fixes ...crf.Fix) []marginal.Mark {
		best, err := m.Decode(t.Context(), x.Slice(0, 1), fixes...)
		require.NoError(t, err)
		return best[0].Labels.(marginal.Tags).Marks
	}
	assert.Equal(t, []marginal.Mark{1, 0, 0}, decode(m))
	assert.Equal(t, []marginal.Mark{0, 0, 1}, decode(m, crf.Fix{Label: y.Labels[2]}))
	logP, err := m.LogProbability(t.Context(), x.Slice(0, 1), marginal.Tags{Labels: y.Labels, Marks: []marginal.Mark{1, -1, -1}})
	require.NoError(t, err)
	assert.InDelta(t, 3.0/7, math.Exp(logP[0]), 0.01)
	apart := saveAndLoad(t, m.Forbid(func(int, marginal.Label, marginal.Label) bool { return true }))
	_, err = apart.Decode(t.Context(), x, crf.Fix{Label: y.Labels[0]}, crf.Fix{Label: y.Labels[1]})
	require.ErrorIs(t, err, infer.ErrInfeasible)
}

func TestTaggerAgreesAndReusesMemory(t *testing.T) {
	for name, form := range featureForms {
		data := randomChains(40)
		rows := marginal.Nodes(data.X).(marginal.Dense)
		x, err := crf.Chains(form(rows), []int{30, 10})
		require.NoError(t, err)
		data.X = x
		m := fitLogLoss(t, data)
		best, err := m.Decode(t.Context(), x)
		require.NoError(t, err)
		tagger, sequence, ctx := m.NewTagger(), form(rows.Slice(30, 40)), t.Context()
		labels, err := tagger.Append(ctx, nil, sequence)
		require.NoError(t, err)
		require.Len(t, labels, 10)
		for i, label := range labels {
			assert.Equal(t, best[1].Labels.(marginal.Classes).At(i), label)
		}
		if !testkit.Race {
			assert.Zero(t, testing.AllocsPerRun(10, func() { labels, _ = tagger.Append(ctx, labels[:0], sequence) }), name)
		}
		labels, err = tagger.Append(ctx, nil, form(rows.Slice(0, 0)))
		require.NoError(t, err)
		assert.Empty(t, labels)
	}
}

func TestModelRefuses(t *testing.T) {
	plain, featured := smallGraphs(t, 6, named, false), smallGraphs(t, 6, named, true)
	thirdKind, err := crf.NewGraphs(feature.Strings{Names: make([][]string, 2)}, []int{2}, [][]crf.Edge{{{From: 0, To: 1, Kind: 2}}})
	require.NoError(t, err)
	m := fitLogLoss(t, plain)
	for want, errs := range map[error][]error{
		marginal.ErrShape: {
			failure(m.Decode(t.Context(), featured.X)), failure(m.Decode(t.Context(), thirdKind)),
			failure(fitLogLoss(t, featured).Decode(t.Context(), plain.X)),
		},
		marginal.ErrUnsupported: {
			failure(m.Decode(t.Context(), marginal.Dense{Dim: 1, Data: []float32{1}})), failure(m.NewTagger().Append(t.Context(), nil, plain.X)),
		},
		marginal.ErrSetting: {
			failure(m.Decode(t.Context(), plain.X, crf.Fix{Label: marginal.NewLabel("z")})), failure(m.WithInference(crf.Inference{Method: -1})),
		},
	} {
		for i, err := range errs {
			require.ErrorIs(t, err, want, i)
		}
	}
}

func failure[T any](_ T, err error) error { return err }

func TestGraphConstructors(t *testing.T) {
	rows := marginal.Dense{Dim: 1, Data: []float32{0, 1, 2, 3, 4, 5}}
	grids, err := crf.Grids(rows, []crf.Grid{{Rows: 1, Columns: 2}, {Rows: 2, Columns: 2}})
	require.NoError(t, err)
	grids, err = grids.WithEdgeFeatures(rows.Slice(0, 5))
	require.NoError(t, err)
	square := grids.Subset([]int{2, 3, 4, 5}).(crf.Graphs)
	assert.Equal(t, []crf.Edge{{0, 1, crf.Right}, {0, 2, crf.Down}, {1, 3, crf.Down}, {2, 3, crf.Right}}, square.Edges(0))
	assert.Equal(t, rows.Slice(1, 5), square.EdgeFeatures())
	assert.True(t, square.Shape(0).Loopy())
	assert.Panics(t, func() { grids.Subset([]int{2, 3}) })

	forest, err := crf.Trees(rows, [][]int{{2, -1, -1, 2}, {1, -1}})
	require.NoError(t, err)
	assert.Equal(t, []crf.Edge{{From: 2, To: 0}, {From: 2, To: 3}}, forest.Edges(0))

	require.ErrorIs(t, failure(crf.Trees(rows, [][]int{{-1, 2, 3, 1, 0, 0}})), marginal.ErrValue)
	require.ErrorIs(t, failure(crf.Chains(nil, nil)), marginal.ErrEmpty)
	for i, err := range []error{
		failure(crf.Chains(rows, []int{5})), failure(crf.Chains(rows, []int{7, -1})), failure(crf.Trees(rows, [][]int{{-1, 6, 0, 0, 0, 0}})),
		failure(crf.Grids(rows, []crf.Grid{{Rows: math.MaxInt, Columns: 2}})), failure(grids.WithEdgeFeatures(rows)), failure(grids.WithNodes(rows.Slice(0, 1))),
		failure(crf.NewGraphs(rows, []int{6}, [][]crf.Edge{{{From: 1, To: 1}}})), failure(crf.NewGraphs(rows, []int{6}, nil)),
	} {
		require.ErrorIs(t, err, marginal.ErrShape, i)
	}
}

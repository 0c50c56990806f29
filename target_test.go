package marginal_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
)

func mixedLabels() []marginal.Label {
	return append(marginal.NewLabels(-3, 7, 10), marginal.NewLabels("", "7", "é")...)
}

func TestLabels(t *testing.T) {
	labels := mixedLabels()
	slices.Reverse(labels)
	slices.SortFunc(labels, marginal.Label.Compare)
	assert.Equal(t, mixedLabels(), labels)
	number, ok := labels[1].Int()
	assert.Equal(t, []any{7, true}, []any{number, ok})
	_, ok = labels[4].Int()
	assert.False(t, ok)
	assert.Equal(t, labels[1].String(), labels[4].String())
}

func TestLabelsAsJSON(t *testing.T) {
	text, err := json.Marshal(mixedLabels())
	require.NoError(t, err)
	assert.JSONEq(t, `[-3, 7, 10, "", "7", "é"]`, string(text))
	var labels []marginal.Label
	require.NoError(t, json.Unmarshal(text, &labels))
	assert.Equal(t, mixedLabels(), labels)
	require.ErrorIs(t, json.Unmarshal([]byte(`[1.5]`), &labels), marginal.ErrValue)
}

func TestTargets(t *testing.T) {
	classes := marginal.NewClasses([]int{10, -1, 9, 10})
	assert.Equal(t, marginal.Classes{Labels: marginal.NewLabels(-1, 9, 10), Index: []int{2, 0, 1, 2}}, classes)
	assert.Equal(t, marginal.Classes{Labels: classes.Labels, Index: []int{1}}, classes.Subset([]int{2}))
	assert.Equal(t, marginal.NewTags([][]int{{10}, {-1}, {9}, {10}}), classes.Tags())

	tags := marginal.NewTags([][]string{{"b", "a", "b"}, nil, {"b"}})
	assert.Equal(t, marginal.Tags{Labels: marginal.NewLabels("a", "b"), Marks: []marginal.Mark{1, 1, 0, 0, 0, 1}}, tags)
	assert.Equal(t, marginal.Tags{Labels: tags.Labels, Marks: []marginal.Mark{0, 1, 1, 1}}, tags.Subset([]int{2, 0}))
	assert.Equal(t, marginal.NewLabels("b"), tags.At(2))

	assert.Equal(t, marginal.Values{3, 1}, marginal.Values{1, 2, 3}.Subset([]int{2, 0}))
	assert.Nil(t, marginal.LabelsOf(marginal.Values{1}))
}

func TestDatasetValidate(t *testing.T) {
	target := func(y marginal.Target) error { return marginal.Dataset{X: threeRows(), Y: y}.Validate() }
	weights := func(w ...float64) error { return marginal.Dataset{X: threeRows(), Weights: w}.Validate() }
	one, twice := marginal.NewLabels("a"), marginal.NewLabels(1, 1)
	checkRefusals(t, []refusal{
		{marginal.Dataset{}.Validate(), marginal.ErrEmpty, "nil"},
		{marginal.Dataset{X: marginal.Dense{Dim: 2}}.Validate(), marginal.ErrEmpty, "no rows"},
		{marginal.Dataset{X: threeRows(), Groups: []int64{1}}.Validate(), marginal.ErrShape, "1 groups for 3 rows"},
		{target(marginal.Values{1}), marginal.ErrShape, "1 targets for 3 rows"},
		{target(marginal.Values{1, math.Inf(1), 2}), marginal.ErrNotFinite, "row 1"},
		{target(&marginal.Classes{}), marginal.ErrUnsupported, "by value"},
		{target(marginal.Classes{Labels: one, Index: []int{0, 0, 1}}), marginal.ErrShape, "row 2"},
		{target(marginal.Classes{Labels: twice, Index: []int{0, 0, 1}}), marginal.ErrValue, "twice"},
		{target(marginal.Tags{}), marginal.ErrEmpty, "no tags"},
		{target(marginal.Tags{Labels: twice, Marks: []marginal.Mark{0}}), marginal.ErrShape, "1 marks"},
		{target(marginal.Tags{Labels: one, Marks: []marginal.Mark{0, -2, 1}}), marginal.ErrValue, "row 1"},
		{weights(1), marginal.ErrShape, "1 weights"},
		{weights(1, -1, 1), marginal.ErrValue, "row 1"},
		{weights(1, 1, math.NaN()), marginal.ErrNotFinite, "row 2"},
		{weights(0, 0, 0), marginal.ErrEmpty, "every weight"},
		{weights(1e308, 1e308, 0), marginal.ErrNotFinite, "overflows"},
	})
	require.NoError(t, target(nil))
	require.NoError(t, weights(0, 0.5, 3))
}

func TestDatasetSubset(t *testing.T) {
	data := marginal.Dataset{X: threeRows(), Y: marginal.Values{1, 2, 3}, Weights: []float64{4, 5, 6}, Groups: []int64{7, 8, 9}}
	last := threeRows().Slice(2, 3)
	assert.Equal(t, marginal.Dataset{X: last, Y: marginal.Values{3}, Weights: []float64{6}, Groups: []int64{9}}, data.Subset([]int{2}))
	assert.Equal(t, marginal.Dataset{X: last}, marginal.Dataset{X: threeRows()}.Subset([]int{2}))
}

func TestDecisions(t *testing.T) {
	labels, scores := marginal.NewLabels("a", "b"), []float64{1, 1, math.Inf(-1), 0.5, 0.6, 0}
	p := marginal.DecideClasses(labels, scores)
	require.NoError(t, p.Validate())
	assert.Equal(t, marginal.Classes{Labels: labels, Index: []int{0, 1, 0}}, p.Decided)
	assert.Equal(t, []float64{1, 0.5, 0}, p.Column(1))
	assert.Equal(t, marginal.Tags{Labels: labels, Marks: []marginal.Mark{1, 1, 0, 0, 1, 0}}, marginal.DecideTags(labels, scores, 0.5).Decided)
	assert.Equal(t, marginal.DecideValues([]float64{2}), marginal.DecideValues([]float64{1, 2}).Subset([]int{1}))

	p.Probabilities = []float64{0.5, 0.5, 0, 1, 0.7, 0.3}
	want := marginal.DecideClasses(labels, []float64{0.6, 0})
	want.Probabilities = []float64{0.7, 0.3}
	assert.Equal(t, want, p.Subset([]int{2}))
}

func TestPredictionValidate(t *testing.T) {
	with := func(change func(*marginal.Prediction)) error {
		p := marginal.DecideClasses(marginal.NewLabels(1, 2), []float64{1, 0})
		change(p)
		return p.Validate()
	}
	checkRefusals(t, []refusal{
		{(*marginal.Prediction)(nil).Validate(), marginal.ErrEmpty, "nil"},
		{with(func(p *marginal.Prediction) { p.Scores = p.Scores[:1] }), marginal.ErrShape, "1 scores"},
		{with(func(p *marginal.Prediction) { p.Scores = nil }), marginal.ErrShape, "1 decisions for 0 rows"},
		{with(func(p *marginal.Prediction) { p.Scores[1] = math.NaN() }), marginal.ErrNotFinite, "score 1"},
		{with(func(p *marginal.Prediction) { p.Probabilities = []float64{1} }), marginal.ErrShape, "1 probabilities"},
		{with(func(p *marginal.Prediction) { p.Probabilities = []float64{1, -1} }), marginal.ErrValue, "probability 1"},
		{with(func(p *marginal.Prediction) { p.Labels = marginal.NewLabels(2, 1) }), marginal.ErrShape, "different labels"},
	})
}

func TestValidateTags(t *testing.T) {
	y := marginal.Tags{Labels: marginal.NewLabels("boat", "sea"), Marks: []marginal.Mark{1, 0, -1, 0, 0, -1}}
	data := marginal.Dataset{Y: y}
	require.NoError(t, data.ValidateTags(nil))
	require.NoError(t, data.ValidateTags([]int{2, 0}))
	require.ErrorContains(t, data.ValidateTags([]int{0, 1}), "OneClass")
	require.ErrorContains(t, data.ValidateTags([]int{1, 2}), "no tag has a positive row")
	data.Weights = []float64{1, 1, 0}
	require.ErrorIs(t, data.ValidateTags(nil), marginal.ErrEmpty)
}

package crf_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/internal/testkit"
)

// listedWeights returns both lists by description, and checks their order.
func listedWeights(t *testing.T, model *crf.Model) map[string]float64 {
	t.Helper()
	features, err := model.FeatureWeights()
	require.NoError(t, err)
	transitions, err := model.TransitionWeights()
	require.NoError(t, err)
	all := map[string]float64{}
	for i, w := range features {
		require.LessOrEqual(t, math.Abs(w.Weight), math.Abs(features[max(i-1, 0)].Weight))
		all[fmt.Sprint(w.Feature, " for ", w.Label)] = w.Weight
	}
	for i, w := range transitions {
		require.LessOrEqual(t, math.Abs(w.Weight), math.Abs(transitions[max(i-1, 0)].Weight))
		all[fmt.Sprint(w.From, " to ", w.To)] = w.Weight
	}
	return all
}

func TestWeightsAreThoseThatCRFsuiteLists(t *testing.T) {
	if testing.Short() {
		t.Skip("starts Python")
	}
	path := filepath.Join(t.TempDir(), "weights.json")
	testkit.Python(t, "testdata/weights.py", "testdata/dicts.crfsuite", path)
	var want map[string]float64
	require.NoError(t, json.Unmarshal(contentsOf(t, path), &want))
	model, err := crf.ReadCRFsuiteModel(bytes.NewReader(contentsOf(t, "testdata/dicts.crfsuite")))
	require.NoError(t, err)
	require.InDeltaMapValues(t, want, listedWeights(t, model), 1e-6)
}

// rareWords returns chains in which one name of each row tells its label, and another is noise.
func rareWords(t *testing.T) (marginal.Dataset, feature.Strings) {
	t.Helper()
	random, rows, y := rand.New(rand.NewPCG(1, 2)), feature.Strings{}, make([]int, 240)
	for i := range y {
		y[i] = (i + random.IntN(2)) % 12
		rows.Names = append(rows.Names, []string{"cue" + strconv.Itoa(y[i]/2), "noise" + strconv.Itoa(i)})
	}
	x, err := crf.Chains(rows, []int{100, 140})
	require.NoError(t, err)
	return marginal.Dataset{X: x, Y: marginal.NewClasses(y)}, rows
}

func TestListedWeightsAddUpToTheScores(t *testing.T) {
	named, rows := rareWords(t)
	wide := marginal.Sparse{Dim: 1 << 22, Offsets: []int{0}}
	for i := range rows.Names {
		wide.Columns, wide.Values = append(wide.Columns, int32(i%7*100_000)), append(wide.Values, 1)
		wide.Offsets = append(wide.Offsets, i+1)
	}
	numbered, err := crf.Chains(wide, []int{100, 140})
	require.NoError(t, err)
	for _, learner := range []marginal.Trainer{crf.LogLoss{}, crf.LogLoss{L1: 0.5}, crf.Perceptron{Epochs: 2}} {
		for x, featuresOf := range map[*marginal.Dataset]func(int) []string{
			&named:                    func(i int) []string { return rows.Names[i] },
			{X: numbered, Y: named.Y}: func(i int) []string { return []string{fmt.Sprint("#", wide.Columns[i])} },
		} {
			trained, err := learner.Train(t.Context(), *x)
			require.NoError(t, err)
			model := trained.(*crf.Model)
			weights, labels := listedWeights(t, model), model.Labels()
			scores, err := model.Scores(t.Context(), x.X)
			require.NoError(t, err)
			for at, want := range scores.Nodes[:20*len(labels)] {
				sum := 0.0
				for _, name := range append([]string{"(bias)"}, featuresOf(at/len(labels))...) {
					sum += weights[fmt.Sprint(name, " for ", labels[at%len(labels)])]
				}
				require.InDelta(t, want, sum, 1e-5)
			}
			for at, want := range scores.Edges {
				require.InDelta(t, want, weights[fmt.Sprint(labels[at/len(labels)], " to ", labels[at%len(labels)])], 1e-6)
			}
		}
	}
}

func TestWeightsOfTagsAndOfOtherPotentials(t *testing.T) {
	x := marginal.Dense{Dim: 1, Data: []float32{1, 1, -1, -1}}
	data := marginal.Dataset{X: x, Y: marginal.NewTags([][]string{{"sea", "sky"}, {"sea", "sky"}, {"car"}, {"car"}})}
	weights := listedWeights(t, fitLogLoss(t, data))
	require.Positive(t, weights["#0 for sea"])
	require.Negative(t, weights["#0 for car"])
	require.Positive(t, weights["sea to sky"])
	require.Negative(t, weights["car to sky"])

	neural, err := crf.LogLoss{Potential: crf.Neural{Epochs: 1}}.Fit(t.Context(), data)
	require.NoError(t, err)
	_, err = neural.FeatureWeights()
	require.ErrorIs(t, err, marginal.ErrUnsupported)
}

func TestL1KeepsOnlyTheNamesThatHaveAWeight(t *testing.T) {
	data, _ := rareWords(t)
	for _, learner := range []crf.LogLoss{{L1: 1}, {L1: 1, Potential: crf.Linear{Pairs: crf.SeenPairs}}, {L1: 1e6}} {
		model, err := learner.Fit(t.Context(), data)
		require.NoError(t, err)
		saved := savedBytes(t, model)
		require.NotContains(t, string(saved), "noise")
		loaded, err := marginal.Load[*crf.Model](bytes.NewReader(saved))
		require.NoError(t, err)

		// The solver found its objective before any weight was dropped.
		logs, err := loaded.LogProbability(t.Context(), data.X, data.Y)
		require.NoError(t, err)
		objective := -logs[0] - logs[1]
		for _, w := range listedWeights(t, loaded) {
			objective += learner.L1 * math.Abs(w)
		}
		require.InEpsilon(t, model.Summary().Objective, objective, 1e-5)

		resumed, err := crf.LogLoss{}.TrainFrom(t.Context(), data, loaded)
		require.NoError(t, err)
		require.Contains(t, string(savedBytes(t, resumed.(*crf.Model))), "noise")
	}
}

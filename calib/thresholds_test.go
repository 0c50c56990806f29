package calib_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/dataset"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/metrics"
	"github.com/marginal/marginal/svm/linear"
)

// longTail returns rows for an echo. Tag j has the share tailShare(j), and a feature of
// -3 in unit noise, or of -1 where it applies.
func longTail(seed uint64, rows, tags int) marginal.Dataset {
	random := rand.New(rand.NewPCG(seed, 1))
	x := marginal.Dense{Dim: tags, Data: make([]float32, rows*tags)}
	y := marginal.Tags{Labels: marginal.NewLabels(array.Range[int](0, tags)...), Marks: make([]marginal.Mark, rows*tags)}
	for at := range y.Marks {
		if random.Float64() < tailShare(at%tags) {
			y.Marks[at] = marginal.Positive
		}
		x.Data[at] = float32(random.NormFloat64()) - 3 + 2*float32(y.Marks[at])
	}
	return marginal.Dataset{X: x, Y: y}
}

func tailShare(j int) float64 { return 0.4 / math.Pow(float64(j+1), 1.3) }

func microF1(t *testing.T, truth marginal.Target, p *marginal.Prediction) float64 {
	t.Helper()
	f1, err := metrics.MicroF1(truth, p, nil)
	require.NoError(t, err)
	return f1
}

func TestThresholdsComeNearTheBayesRule(t *testing.T) {
	train, test := longTail(1, 600, 60), longTail(2, 2000, 60)
	got := predict(t, calib.Thresholds{Base: echo{}}, train, test.X)
	require.True(t, slices.Equal(predict(t, echo{}, train, test.X).Scores, got.Scores))

	logOdds := make([]float64, len(got.Scores))
	for at, score := range got.Scores {
		share := tailShare(at % 60)
		logOdds[at] = 2*(score+2) + math.Log(share/(1-share))
	}
	var bayes float64
	for cut := -2.0; cut <= 0; cut += 0.25 {
		bayes = max(bayes, microF1(t, test.Y, marginal.DecideTags(got.Labels, logOdds, cut)))
	}
	require.InDelta(t, bayes, microF1(t, test.Y, got), 0.02)
	require.Less(t, microF1(t, test.Y, predict(t, calib.BestK{Base: echo{}}, train, test.X)), bayes-0.1)
}

func TestThresholdsIgnoreUnjudgedAndWeightlessRows(t *testing.T) {
	data := longTail(1, 300, 5)
	data.Weights = slices.Repeat([]float64{0, 1, 2}, 100)
	y := data.Y.(marginal.Tags)
	for i := range y.Len() {
		y.Row(i)[i%4], y.Row(i)[4] = marginal.Unjudged, marginal.Negative
	}
	trainer := calib.Thresholds{Base: echo{}, Independent: true}
	want, err := trainer.Fit(t.Context(), data)
	require.NoError(t, err)
	require.True(t, math.IsInf(want.Thresholds()[4], 1), "a tag with no positive")

	var copies []int
	for i, weight := range data.Weights {
		copies = append(copies, slices.Repeat([]int{i}, int(weight))...)
		data.X.(marginal.Dense).Row(i)[i%4] = 50
	}
	data.Weights = nil
	got, err := trainer.Fit(t.Context(), data.Subset(copies))
	require.NoError(t, err)
	require.InDeltaSlice(t, want.Thresholds()[:4], got.Thresholds()[:4], 1e-5)

	p, err := got.Predict(t.Context(), data.X)
	require.NoError(t, err)
	for at, score := range p.Scores {
		require.Equal(t, score > got.Thresholds()[at%5], p.Decided.(marginal.Tags).Marks[at] == marginal.Positive)
	}
}

// A neighbour search that saw the copies of a held-out row would seem never to err.
func TestThresholdsAreTunedOutsideEachGroup(t *testing.T) {
	data := longTail(1, 200, 1)
	random := rand.New(rand.NewPCG(3, 3))
	for i := range data.Len() {
		data.X.(marginal.Dense).Data[i], data.Groups = random.Float32(), append(data.Groups, int64(i))
	}
	data = data.Subset(slices.Repeat(array.Range[int](0, 200), 4))
	fresh := marginal.Dense{Dim: 1}
	for range 200 {
		fresh.Data = append(fresh.Data, random.Float32())
	}
	given := predict(t, calib.Thresholds{Base: knn.Classifier{K: 1}}, data, fresh).Decided.(marginal.Tags).Marks
	given = slices.DeleteFunc(given, func(m marginal.Mark) bool { return m == marginal.Negative })
	require.Greater(t, len(given), 170, "with useless scores, the best F1 is to tag nearly all")

	for i, mark := range data.Y.(marginal.Tags).Marks {
		if mark == marginal.Positive {
			data.Groups[i] = -1
		}
	}
	require.InDelta(t, 1, microF1(t, data.Y, predict(t, calib.Thresholds{Base: knn.Classifier{K: 1}}, data, data.X)), 0, "positives in one group")
}

func TestBestKIsSavedAndSharesItsFit(t *testing.T) {
	data := longTail(1, 100, 4)
	model, err := calib.BestK{Base: calib.Platt{Base: linear.Classifier{}}, K: 2}.Fit(t.Context(), data)
	require.NoError(t, err)
	var file bytes.Buffer
	require.NoError(t, marginal.Save(&file, model))
	model, err = marginal.Load[*calib.Tagger](&file)
	require.NoError(t, err)
	got, err := model.Predict(t.Context(), data.X)
	require.NoError(t, err)
	base, err := model.Base().Predict(t.Context(), data.X)
	require.NoError(t, err)
	require.Equal(t, base.Probabilities, got.Probabilities)
	for i := range got.Len() {
		third := slices.Sorted(slices.Values(base.Row(i)))[1]
		require.Equal(t, marginal.DecideTags(base.Labels, base.Row(i), third).Decided, got.Decided.Subset([]int{i}))
	}

	var fits atomic.Int64
	counted := &echo{onTrain: func(marginal.Dataset) error { fits.Add(1); return nil }}
	grid := cv.Grid1([]int{1, 2, 9}, func(k int) marginal.Trainer { return calib.BestK{Base: counted, K: k} })
	_, err = cv.Search{Candidates: grid, SkipRefit: true}.Fit(t.Context(), data)
	require.NoError(t, err)
	require.EqualValues(t, 5, fits.Load())

	_, err = calib.BestK{Base: echo{}, K: -1}.Fit(t.Context(), data)
	require.ErrorIs(t, err, marginal.ErrSetting)
}

func TestThresholdsDoNotLoseOnFewCommonTags(t *testing.T) {
	for name, tags := range map[string]int{"scene": 6, "yeast": 14} {
		format := dataset.CSV{Tags: dataset.Last(tags)}
		train, test, base := readCSV(t, name+"/train", format), readCSV(t, name+"/test", format), knn.Classifier{K: 15}
		got := microF1(t, test.Y, predict(t, calib.Thresholds{Base: base}, train, test.X))
		for _, plain := range []marginal.Trainer{base, calib.BestK{Base: base, K: 1}, calib.BestK{Base: base}} {
			require.Greater(t, got, microF1(t, test.Y, predict(t, plain, train, test.X)), "%s: %+v", name, plain)
		}
	}
}

func BenchmarkThresholds(b *testing.B) {
	for _, rows := range []int{2000, 20_000} {
		data := longTail(1, rows, 100)
		var model *calib.Tagger
		var err error
		b.Run(fmt.Sprint("Fit/", rows), func(b *testing.B) {
			for b.Loop() {
				model, err = calib.Thresholds{Base: echo{}}.Fit(b.Context(), data)
				require.NoError(b, err)
			}
		})
		b.Run(fmt.Sprint("Predict/", rows), func(b *testing.B) {
			for b.Loop() {
				_, err = model.Predict(b.Context(), data.X)
				require.NoError(b, err)
			}
		})
	}
}

func ExampleThresholds() {
	ctx, train, test := context.Background(), longTail(1, 500, 20), longTail(2, 500, 20)
	base := knn.Classifier{K: 50}
	for _, trainer := range []marginal.Trainer{base, calib.BestK{Base: base, K: 3}, calib.Thresholds{Base: base}} {
		model, err := trainer.Train(ctx, train)
		if err != nil {
			log.Fatal(err)
		}
		p, err := model.Predict(ctx, test.X)
		if err != nil {
			log.Fatal(err)
		}
		f1, err := metrics.MicroF1(test.Y, p, nil)
		fmt.Printf("%T %.1f %v\n", trainer, f1, err)
	}
	// Output:
	// knn.Classifier 0.3 <nil>
	// calib.BestK 0.4 <nil>
	// calib.Thresholds 0.5 <nil>
}

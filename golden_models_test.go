package marginal_test

import (
	"bytes"
	"flag"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/svm"
	"github.com/marginal/marginal/svm/linear"
	"github.com/marginal/marginal/vision"
)

var addGolden = flag.Bool("add-golden", false, "save the models that testdata/models lacks; it never replaces one")

type goldenModel struct {
	trainer marginal.Trainer
	data    marginal.Dataset
}

// goldenModels reaches every stored type of the learners. Its data must never change.
func goldenModels(t testing.TB) map[string]goldenModel {
	t.Helper()
	const n, dim = 36, 4
	x, words := marginal.Dense{Data: make([]float32, n*dim), Dim: dim}, feature.Strings{Names: make([][]string, n)}
	names, tagged, values := make([]string, n), make([][]int, n), make(marginal.Values, n)
	for i := range n {
		for j := range dim {
			x.Row(i)[j] = float32((i*7+j*5)%11)/8 + float32(i%3*j%4)
		}
		names[i], tagged[i], values[i] = "abc"[i%3:][:1], []int{i % 3, 3 + i%2}, float64(x.Row(i)[1]-x.Row(i)[2])
		words.Names[i] = []string{"w" + strconv.Itoa(i%6), "p" + strconv.Itoa(i%5)}
	}
	table := marginal.Mixed{{Name: "size", Numbers: make([]float32, n)}, {Name: "colour", Text: make([]string, n)}}
	for i := range n {
		table[0].Numbers[i], table[1].Text[i] = x.Row(i)[1], []string{"red", "", "blue", "<0"}[i%4]
		if i%5 == 0 {
			table[0].Numbers[i] = float32(math.NaN())
		}
	}
	sets := make([]feature.Set, n)
	for i := range sets {
		sets[i] = feature.Set{Dim: 2, Values: x.Row(i), Positions: []feature.Position{{X: 0.25}, {X: 1, Y: float32(i%4) / 4}}}
	}
	classes := func(x marginal.Input) marginal.Dataset { return marginal.Dataset{X: x, Y: marginal.NewClasses(names)} }
	chains := func(nodes marginal.Input) marginal.Dataset {
		graphs, err := crf.Chains(nodes, []int{9, 12, 15})
		require.NoError(t, err)
		return classes(graphs)
	}
	text, err := crf.CoNLL{Templates: append(crf.Window(1), crf.Spelling(1)...)}.Read(strings.NewReader(
		"Émile B\nZola I\nwrote O\n\nin O\n1880 O\nNana B\nsold O\n"))
	require.NoError(t, err)
	grid, err := crf.Grids(x, []crf.Grid{{Rows: 3, Columns: 3}, {Rows: 1, Columns: 27}})
	require.NoError(t, err)
	grid, err = grid.WithEdgeFeatures(marginal.Dense{Dim: 1, Data: x.Data[:12+26]})
	require.NoError(t, err)
	smooth := crf.Linear{Distance: infer.Distance{Form: infer.TruncatedQuadratic, Limit: 3}}
	gram, err := kernel.Gram(t.Context(), kernel.Linear{}, x, x)
	require.NoError(t, err)
	dense, tags, views := classes(x), marginal.Dataset{X: x, Y: marginal.NewTags(tagged)}, classes(marginal.Views{{X: x}, {X: x.Sparse()}})
	images := classes(goldenImages(n))
	after := func(steps ...marginal.Step) marginal.Trainer {
		return feature.Pipeline{Steps: steps, Trainer: linear.Classifier{}}
	}
	return map[string]goldenModel{
		"knn-tags":         {knn.Classifier{Weighting: knn.InverseDistance}, tags},
		"svm-rbf":          {svm.Classifier{}, dense},
		"svm-linear":       {svm.Classifier{Kernel: kernel.Linear{}}, classes(x.Sparse())},
		"svm-precomputed":  {svm.Classifier{Kernel: kernel.Precomputed{}}, classes(kernel.Matrix{Values: gram})},
		"svm-regressor":    {svm.Regressor{Kernel: kernel.Polynomial{}}, marginal.Dataset{X: x, Y: values}},
		"svm-one-class":    {svm.OneClass{Kernel: kernel.Sigmoid{}}, marginal.Dataset{X: x}},
		"svm-logistic":     {svm.Logistic{Kernel: kernel.ChiSquared{}}, dense},
		"svm-perceptron":   {svm.Perceptron{Kernel: kernel.Intersection{}}, tags},
		"linear-softmax":   {linear.Classifier{Loss: linear.Log}, dense},
		"linear-ridge":     {linear.Regressor{}, marginal.Dataset{X: x, Y: values}},
		"scaling":          {after(feature.Power{}, feature.UnitLength{}, feature.Standard{}, feature.PCA{Components: 3}), dense},
		"kmeans":           {after(feature.KMeans{K: 4}), dense},
		"mixture":          {after(feature.GaussianMixture{K: 2}), dense},
		"fisher":           {after(feature.Fisher{K: 2}), classes(feature.SetsOf(sets...))},
		"vlad":             {after(feature.VLAD{K: 2}), classes(feature.SetsOf(sets...))},
		"bag-of-words":     {after(feature.BagOfWords{K: 3, Pyramid: []feature.Grid{{Columns: 2, Rows: 1}}}), classes(feature.SetsOf(sets...))},
		"kernel-maps":      {after(kernel.Nystrom{Components: 6}, kernel.Fourier{Components: 8}), dense},
		"dense-sift":       {after(vision.DenseSIFT{}, feature.VLAD{K: 1}), images},
		"hog":              {after(vision.HOG{Width: 18, Height: 12, Cell: 6}), images},
		"colour-histogram": {after(vision.ColourHistogram{Space: vision.HSV, Bins: [3]int{6, 2, 3}}), images},
		"perceptual-hash":  {after(vision.PerceptualHash{}), images},
		"hashing":          {after(feature.Hashing{Dim: 32}), classes(words)},
		"dictionary":       {after(feature.Dictionary{}), classes(words)},
		"table":            {after(feature.Impute{}, feature.OneHot{}), classes(table)},
		"views":            {after(feature.OnView{Step: feature.MinMax{}}, feature.SelectView{}), views},
		"concat-views":     {after(feature.MakeViews{}, feature.OnView{Step: feature.Power{}}, feature.ConcatViews{Weights: []float64{1, 0.5}}), dense},
		"search":           {cv.Search{Candidates: cv.List(knn.Classifier{K: 1}, knn.Classifier{K: 3})}, dense},
		"search-strings":   {cv.Search{Candidates: cv.List(after(feature.Dictionary{}))}, classes(words)},
		"platt":            {calib.Platt{Base: linear.Classifier{}}, dense},
		"isotonic":         {calib.Isotonic{Base: linear.Classifier{}}, tags},
		"fusion":           {calib.Fusion{Learners: []marginal.Trainer{linear.Classifier{}, knn.Classifier{}}}, views},
		"thresholds":       {calib.Thresholds{Base: linear.Classifier{}}, tags},
		"best-k":           {calib.BestK{Base: linear.Classifier{}, K: 2}, tags},
		"joined":           {joining{}, tags},
		"crf-strings":      {crf.LogLoss{}, chains(words)},
		"crf-templates":    {crf.LogLoss{L1: 0.1}, text.Dataset},
		"crf-distance":     {crf.LogLoss{Potential: smooth, Inference: crf.Inference{Gap: 0.05}}, classes(grid)},
		"crf-label-graph":  {crf.LogLoss{}, tags},
		"crf-neural":       {crf.LogLoss{Potential: crf.Neural{Hidden: []int{4}, Epochs: 20}}, chains(x)},
		"crf-kernel-hinge": {crf.Hinge{Potential: crf.Kernel{Kernel: kernel.RBF{}}}, chains(x)},
	}
}

// A golden file is a model and then the scores that it gave when it was saved.
func TestModelsSavedByEarlierVersionsPredictAsThen(t *testing.T) {
	for name, golden := range goldenModels(t) {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("testdata", "models", name+".mrgl")
			if _, err := os.Stat(path); *addGolden && os.IsNotExist(err) {
				golden.save(t, path)
			}
			contents, err := os.ReadFile(path)
			require.NoError(t, err)
			file := bytes.NewReader(contents)
			model, err := marginal.Load[marginal.Predictor](file)
			require.NoError(t, err)
			then, err := marginal.Load[marginal.Values](file)
			require.NoError(t, err)
			now, err := model.Predict(t.Context(), golden.data.X)
			require.NoError(t, err)
			require.Len(t, now.Scores, len(then))
			for i, want := range then { // CPUs differ in float32 rounding
				require.InDelta(t, want, now.Scores[i], 1e-4*(1+math.Abs(want)), "score %d", i)
			}
		})
	}
}

func (g goldenModel) save(t *testing.T, path string) {
	t.Helper()
	model, err := g.trainer.Train(t.Context(), g.data)
	require.NoError(t, err)
	p, err := model.Predict(t.Context(), g.data.X)
	require.NoError(t, err)
	var file bytes.Buffer
	require.NoError(t, marginal.Save(&file, model))
	require.NoError(t, marginal.Save(&file, marginal.Values(p.Scores)))
	require.NoError(t, os.WriteFile(path, file.Bytes(), 0o600))
}

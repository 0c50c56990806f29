package crf_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/dataset"
	"github.com/marginal/marginal/internal/testkit"
	"github.com/marginal/marginal/metrics"
	"github.com/marginal/marginal/svm/linear"
)

// tuned picks a candidate by cross-validation on train, and returns its accuracy on test.
func tuned(t *testing.T, candidates []cv.Candidate, train, test marginal.Dataset) float64 {
	t.Helper()
	best, err := cv.Search{Candidates: candidates, Split: cv.KFold{K: 3}, Measure: cv.Accuracy}.Fit(t.Context(), train)
	require.NoError(t, err)
	p, err := best.Model.Predict(t.Context(), test.X)
	require.NoError(t, err)
	accuracy, err := metrics.Accuracy(test.Y, p, nil)
	require.NoError(t, err)
	t.Logf("%+v: %.4f", best.Trainer, accuracy)
	return accuracy
}

// runLengths returns the lengths of the runs of equal values.
func runLengths[T comparable](values []T) (lengths []int) {
	for i, v := range values {
		if i == 0 || v != values[i-1] {
			lengths = append(lengths, 0)
		}
		lengths[len(lengths)-1]++
	}
	return lengths
}

func TestChunking(t *testing.T) {
	testkit.Long(t)
	train, err := crf.CoNLL{}.Read(testkit.Data(t, "conll2000/train.txt.gz"))
	require.NoError(t, err)
	test, err := crf.CoNLL{}.Like(train).Read(testkit.Data(t, "conll2000/test.txt.gz"))
	require.NoError(t, err)
	model, err := crf.LogLoss{}.Fit(t.Context(), train.Dataset)
	require.NoError(t, err)
	p, err := model.Predict(t.Context(), test.X)
	require.NoError(t, err)
	accuracy, err := metrics.Accuracy(test.Y, p, nil)
	require.NoError(t, err)
	chunks, err := metrics.Chunks(test.Y, p, nil, test.X.(crf.Graphs).Bounds())
	require.NoError(t, err)
	t.Logf("%+v: tokens %.4f, chunks %.4f", model.Summary(), accuracy, chunks.F1())
	assert.GreaterOrEqual(t, accuracy, 0.959)
	assert.GreaterOrEqual(t, chunks.F1(), 0.935)
}

// wordsRead holds the files that several tests read, and that none changes.
var wordsRead = map[string]marginal.Dataset{}

func readWords(t *testing.T, name string) marginal.Dataset {
	t.Helper()
	if data, ok := wordsRead[name]; ok {
		return data
	}
	data, err := dataset.LIBSVM{Dim: 128}.Read(testkit.Data(t, "ocr-letters/"+name+".svm.gz"))
	require.NoError(t, err)
	data.X, err = crf.Chains(data.X, runLengths(data.Groups))
	require.NoError(t, err)
	wordsRead[name] = data
	return data
}

func TestHandwrittenWords(t *testing.T) {
	testkit.Long(t)
	train, test := readWords(t, "fold0"), readWords(t, "folds1-9")
	for name, candidates := range map[string][]cv.Candidate{
		"log":   cv.Grid1([]float64{0.3, 1, 3}, func(l2 float64) marginal.Trainer { return crf.LogLoss{L2: l2} }),
		"hinge": cv.Grid1([]float64{0.03, 0.1, 0.3}, func(c float64) marginal.Trainer { return crf.Hinge{C: c} }),
	} {
		t.Run(name, func(t *testing.T) { assert.GreaterOrEqual(t, tuned(t, candidates, train, test), 0.78) })
	}
}

// readSnakes gives a cell the colours of the 3 by 3 cells around it, and an edge the
// colours of its ends.
func readSnakes(t *testing.T, name string) marginal.Dataset {
	t.Helper()
	const colours = 5
	table, err := dataset.CSV{Classes: dataset.Named("label"), Groups: dataset.Named("grid")}.Read(testkit.Data(t, "snakes/"+name+".csv.gz"))
	require.NoError(t, err)
	cells := table.X.(marginal.Dense) // row, column, colour
	colour := func(i int) int { return int(cells.Row(i)[2]) }
	nodes := marginal.Dense{Dim: 9 * colours, Data: make([]float32, 9*colours*cells.Len())}
	var grids []crf.Grid
	first := 0
	for _, n := range runLengths(table.Groups) {
		last := cells.Row(first + n - 1)
		grid := crf.Grid{Rows: int(last[0]) + 1, Columns: int(last[1]) + 1}
		for i := range n * 9 {
			r, c, seen := i/9/grid.Columns+i%9/3-1, i/9%grid.Columns+i%3-1, 0
			if r >= 0 && r < grid.Rows && c >= 0 && c < grid.Columns {
				seen = colour(first + r*grid.Columns + c)
			}
			nodes.Row(first + i/9)[i%9*colours+seen] = 1
		}
		grids, first = append(grids, grid), first+n
	}
	x, err := crf.Grids(nodes, grids)
	require.NoError(t, err)
	edges := marginal.Dense{Dim: 2 * colours}
	for g := range x.Count() {
		for _, e := range x.Edges(g) {
			row := make([]float32, edges.Dim)
			row[colour(x.Bounds()[g]+e.From)], row[colours+colour(x.Bounds()[g]+e.To)] = 1, 1
			edges.Data = append(edges.Data, row...)
		}
	}
	table.X, err = x.WithEdgeFeatures(edges)
	require.NoError(t, err)
	return table.Dataset
}

func TestSnakes(t *testing.T) {
	testkit.Long(t)
	candidates := cv.Grid1([]float64{0.01, 0.1, 1}, func(l2 float64) marginal.Trainer { return crf.LogLoss{L2: l2, Pseudo: true} })
	assert.GreaterOrEqual(t, tuned(t, candidates, readSnakes(t, "train"), readSnakes(t, "test")), 0.99)
}

func TestSceneTags(t *testing.T) {
	testkit.Long(t)
	read := func(name string) marginal.Dataset {
		table, err := dataset.CSV{Tags: dataset.Last(6)}.Read(testkit.Data(t, "scene/"+name+".csv.gz"))
		require.NoError(t, err)
		return table.Dataset
	}
	train, test, strengths := read("train"), read("test"), []float64{0.1, 1, 10}
	joint := cv.Grid1(strengths, func(l2 float64) marginal.Trainer { return crf.LogLoss{L2: l2} })
	apart := slices.Concat(
		cv.Grid1(strengths, func(c float64) marginal.Trainer { return linear.Classifier{Loss: linear.Log, C: c} }),
		cv.Grid1(strengths, func(c float64) marginal.Trainer { return linear.Classifier{C: c / 10} }))
	assert.Greater(t, tuned(t, joint, train, test), tuned(t, apart, train, test))
}

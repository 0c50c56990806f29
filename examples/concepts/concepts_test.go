package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/dataset"
	"github.com/marginal/marginal/examples/internal/fashion"
	"github.com/marginal/marginal/examples/internal/picture"
	"github.com/marginal/marginal/examples/internal/progress"
	"github.com/marginal/marginal/examples/internal/source"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/metrics"
	"github.com/marginal/marginal/vision"
)

// runOn runs the program and returns all that it prints, and the test MAP.
func runOn(t *testing.T, files source.Files, out string) (text string, testMAP float64) {
	t.Helper()
	var w strings.Builder
	require.NoError(t, run(progress.Show(t.Context(), &w), &w, files, out))
	_, after, _ := strings.Cut(w.String(), "Test MAP")
	_, err := fmt.Sscan(after, &testMAP)
	require.NoError(t, err)
	return w.String(), testMAP
}

// requireDrawing checks that a PNG decodes and is far from blank.
func requireDrawing(t *testing.T, path string) {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	img, err := png.Decode(file)
	require.NoError(t, err)
	coloured := 0
	for y := range img.Bounds().Dy() {
		for x := range img.Bounds().Dx() {
			if r, _, b, _ := img.At(x, y).RGBA(); r != b {
				coloured++
			}
		}
	}
	require.Greater(t, coloured, 2000)
}

func TestBuiltInImages(t *testing.T) {
	if testing.Short() {
		t.Skip("trains on 4,000 images")
	}
	out := t.TempDir()
	text, testMAP := runOn(t, source.Files{}, out)
	require.Greater(t, testMAP, 0.85)
	require.NotContains(t, text, "failed")
	require.Contains(t, text, "search [==============================]")
	for _, concept := range fashion.Concepts {
		require.Regexp(t, `(?m)^(0\.[4-9]|1\.0)\d+  `+concept+`$`, text)
	}
	for _, learner := range []string{"k-NN, k=15", "linear, C=0.1", "RBF SVM, C=10, gamma=1"} {
		require.Contains(t, text, learner)
	}
	for _, name := range []string{"neighbours", "precision-recall", "reliability", "svm-grid"} {
		requireDrawing(t, filepath.Join(out, name+".png"))
	}

	// The saved model is the one that was measured, and its probabilities hold.
	file, err := os.Open(filepath.Join(out, "model.mrgl"))
	require.NoError(t, err)
	defer file.Close()
	model, err := marginal.Load[marginal.RowScorer](file)
	require.NoError(t, err)
	_, test, err := source.Files{}.Load(t.Context())
	require.NoError(t, err)
	p, err := model.Predict(t.Context(), test.X)
	require.NoError(t, err)
	ap, err := metrics.MAP(test.Y, p, nil)
	require.NoError(t, err)
	require.InDelta(t, testMAP, ap.Mean, 1e-4)
	gap, err := metrics.CalibrationError(test.Y, p, nil)
	require.NoError(t, err)
	require.Less(t, gap, 0.05)

	request, err := os.ReadFile(filepath.Join(out, "request.json"))
	require.NoError(t, err)
	var got struct{ Rows [][]float32 }
	require.NoError(t, json.Unmarshal(request, &got))
	require.Equal(t, [][]float32{test.X.(marginal.Dense).Row(0)}, got.Rows)
}

func TestNeighboursEqualBruteForce(t *testing.T) {
	train, test, err := source.Files{}.Load(t.Context())
	require.NoError(t, err)
	if testing.Short() {
		train.X = train.X.(marginal.Dense).Slice(0, 300)
	}
	queries := test.Subset(firstOfEachConcept(test))
	index, err := buildIndex(t.Context(), feature.Transformers{}, train.X)
	require.NoError(t, err)
	hits, err := nearest(t.Context(), index, feature.Transformers{}, queries.X)
	require.NoError(t, err)
	require.Len(t, hits, len(fashion.Concepts))

	x := train.X.(marginal.Dense)
	for q, found := range hits {
		all := make([]knn.Hit, x.Len())
		for i := range all {
			row, sum := x.Row(i), 0.0
			for j, v := range queries.X.(marginal.Dense).Row(q) {
				d := float64(v) - float64(row[j])
				sum += d * d
			}
			all[i] = knn.Hit{ID: int64(i), Distance: math.Sqrt(sum)}
		}
		slices.SortStableFunc(all, func(a, b knn.Hit) int { return cmp.Compare(a.Distance, b.Distance) })
		require.Len(t, found, neighbours)
		for i, hit := range found {
			require.Equal(t, all[i].ID, hit.ID)
			require.InDelta(t, all[i].Distance, hit.Distance, 1e-9)
		}
	}
}

func TestOwnImagesAreLearntAndNothingIsReplaced(t *testing.T) {
	root := t.TempDir()
	for concept, colour := range map[string]color.RGBA{"red": {R: 200, A: 255}, "blue": {B: 200, A: 255}} {
		require.NoError(t, os.Mkdir(filepath.Join(root, concept), 0o777))
		for i := range 10 {
			colour.G = uint8(3 * i) // within one box of the histogram
			img := image.NewPaletted(image.Rect(0, 0, 10+i, 30-i), color.Palette{colour})
			_, err := picture.Save(filepath.Join(root, concept), "photo", img)
			require.NoError(t, err)
		}
	}
	mine := filepath.Join(root, "neighbours.png")
	require.NoError(t, os.WriteFile(mine, []byte("mine"), 0o666))

	text, testMAP := runOn(t, source.Files{Data: root}, root)
	require.InDelta(t, 1, testMAP, 1e-9)
	require.Equal(t, 2, strings.Count(text, "8 of 8"))
	requireDrawing(t, filepath.Join(root, "neighbours-2.png"))
	kept, err := os.ReadFile(mine)
	require.NoError(t, err)
	require.Equal(t, "mine", string(kept))
}

// stripes returns an image of black and white stripes, across or down.
func stripes(size, period int, across bool) image.Image {
	img := image.NewGray(image.Rect(0, 0, size, size))
	for i := range img.Pix {
		if across && i/size%period < period/2 || !across && i%size%period < period/2 {
			img.Pix[i] = 255
		}
	}
	return img
}

func TestTheModelOfPhotographsGoesFromPixelsToProbabilities(t *testing.T) {
	root, out := t.TempDir(), t.TempDir()
	for _, concept := range []string{"across", "down"} {
		require.NoError(t, os.Mkdir(filepath.Join(root, concept), 0o777))
		for i := range 10 {
			_, err := picture.Save(filepath.Join(root, concept), "photo", stripes(50+3*i, 6+i, concept == "across"))
			require.NoError(t, err)
		}
	}
	text, testMAP := runOn(t, source.Files{Data: root}, out)
	require.InDelta(t, 1, testMAP, 1e-9)
	require.Contains(t, text, "Fisher vectors")

	model, err := source.ReadFile(filepath.Join(out, "model.mrgl"), marginal.Load[marginal.Predictor])
	require.NoError(t, err)
	p, err := model.Predict(t.Context(), vision.InMemory(stripes(100, 10, false), stripes(70, 8, true)))
	require.NoError(t, err)
	require.InDeltaSlice(t, []float64{0, 1, 1, 0}, p.Probabilities, 0.3)

	require.NoError(t, os.WriteFile(filepath.Join(root, "down", "broken.png"), []byte("\x89PNG"), 0o666))
	require.ErrorContains(t, run(t.Context(), new(strings.Builder), source.Files{Data: root}, out), "broken.png")
}

func TestMisspeltConceptGetsANotice(t *testing.T) {
	items := source.Items{Dataset: marginal.Dataset{
		X: marginal.Dense{Data: []float32{1, 2, 3}, Dim: 1},
		Y: marginal.NewClasses([]string{"wren", "Wren", "wren"}),
	}}
	var w strings.Builder
	printData(&w, items, items)
	require.Contains(t, w.String(), `"Wren"`)
	require.NotContains(t, w.String(), `"wren"`)
}

func TestSparseRowsWithTags(t *testing.T) {
	var rows strings.Builder
	for i := range 15 {
		fmt.Fprintf(&rows, "1 1:%d\n2 2:%[1]d\n1,2 1:%[1]d 2:%[1]d\n", 20+i)
	}
	out := t.TempDir()
	path := filepath.Join(out, "rows.svm")
	require.NoError(t, os.WriteFile(path, []byte(rows.String()), 0o666))

	_, testMAP := runOn(t, source.Files{Data: path, Tags: true}, out)
	require.InDelta(t, 1, testMAP, 1e-9)
	requireDrawing(t, filepath.Join(out, "precision-recall.png"))
	require.NoFileExists(t, filepath.Join(out, "neighbours.png"))
}

func TestTableWithTextAndEmptyCells(t *testing.T) {
	out := t.TempDir()
	train, test := "id,status,amount,risk\n", "amount,status,id,risk\n"
	for i := range 90 {
		status, risk, amount := []string{"<0", "radio/tv", ""}[i%3], []string{"bad", "good", "good"}[i%3], fmt.Sprint(i%7)
		if i%10 == 0 {
			amount = ""
		}
		train += fmt.Sprintf("u%d,%s,%s,%s\n", i, status, amount, risk)
	}
	test += "3,radio/tv,v1,good\n,<0,v2,bad\n2,,v3,good\n5,<0,v4,bad\n1,new,v5,good\n"
	files := source.Files{Data: filepath.Join(out, "train.csv"), Test: filepath.Join(out, "test.csv")}
	require.NoError(t, os.WriteFile(files.Data, []byte(train), 0o666))
	require.NoError(t, os.WriteFile(files.Test, []byte(test), 0o666))
	text, testMAP := runOn(t, files, out)
	require.Contains(t, text, "text: id, status")
	require.NotContains(t, text, "failed")
	require.InDelta(t, 1, testMAP, 1e-9)

	// The saved model needs nothing from the training file.
	model, err := source.ReadFile(filepath.Join(out, "model.mrgl"), marginal.Load[marginal.Predictor])
	require.NoError(t, err)
	table, err := dataset.CSV{Classes: dataset.Last(1)}.Read(strings.NewReader(test))
	require.NoError(t, err)
	p, err := model.Predict(t.Context(), table.X)
	require.NoError(t, err)
	for row := range 4 {
		require.Equal(t, table.Y.(marginal.Classes).At(row), p.Decided.(marginal.Classes).At(row))
	}
}

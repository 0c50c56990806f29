package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/testkit"
)

func textOf(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// convert runs the program and opens what it saved.
func convert(t *testing.T, from string) marginal.Predictor {
	t.Helper()
	to := filepath.Join(t.TempDir(), "model.mrgl")
	require.NoError(t, run(t.Context(), io.Discard, from, to, 1e-4))
	model, file, err := marginal.Open[marginal.Predictor](to)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, file.Close()) })
	return model
}

// recorded is scikit-learn's own answers to rows that the exporter never saw.
type recorded struct {
	Rows                     [][]float32
	Classes, Labels          []marginal.Label
	Probabilities, Decisions []float64
}

func (r recorded) check(t *testing.T, name string, p *marginal.Prediction) {
	t.Helper()
	require.Equal(t, r.Classes, p.Labels)
	for i, want := range r.Labels {
		require.Equal(t, want, p.Decided.(marginal.Classes).At(i), "row %d", i)
	}
	require.InDeltaSlice(t, r.Probabilities, p.Probabilities, 1e-4)
	switch {
	case len(r.Decisions) == p.Len():
		require.InDeltaSlice(t, r.Decisions, p.Column(p.Columns()-1), 1e-4)
	case name == "linear-svc-many", name == "svc-break-ties":
		require.InDeltaSlice(t, r.Decisions, p.Scores, 1e-4)
	}
}

func TestModelsAnswerAsInScikitLearn(t *testing.T) {
	if testing.Short() {
		t.Skip("starts Python")
	}
	folder := t.TempDir()
	testkit.Python(t, "-B", "testdata/cases.py", folder)
	convert(t, filepath.Join(folder, "iris.json"))
	var cases map[string]recorded
	require.NoError(t, json.Unmarshal([]byte(textOf(t, filepath.Join(folder, "cases.json"))), &cases))
	require.NotEmpty(t, cases)
	for name, want := range cases {
		t.Run(name, func(t *testing.T) {
			model := convert(t, filepath.Join(folder, name+".json"))
			x, err := marginal.DenseFromRows(want.Rows)
			require.NoError(t, err)
			for _, x := range []marginal.Input{x, x.Sparse()} {
				p, err := model.Predict(t.Context(), x)
				require.NoError(t, err)
				want.check(t, name, p)
				scores, err := model.(marginal.RowScorer).AppendScores(t.Context(), nil, want.Rows[0])
				require.NoError(t, err)
				require.InDeltaSlice(t, p.Row(0), scores, 1e-4)
			}
		})
	}
}

func TestAModelThatAnswersOtherwiseIsNotSaved(t *testing.T) {
	convert(t, "testdata/iris.json")
	text, folder := textOf(t, "testdata/iris.json"), t.TempDir()
	from, to := filepath.Join(folder, "model.json"), filepath.Join(folder, "model.mrgl")
	for message, changed := range map[string]string{
		"from scikit-learn's":     strings.Replace(text, `"ProbA": [-`, `"ProbA": [-1`, 1),
		`in scikit-learn "other"`: strings.Replace(text, `"setosa", "setosa"`, `"other", "setosa"`, 1),
		"unknown kernel":          strings.Replace(text, `"rbf"`, `"laplacian"`, 1),
		"unknown field":           strings.Replace(text, `"Whiten"`, `"Bleach"`, 1),
		"unexpected EOF":          text[:len(text)/2],
		"no predictor":            "{}",
	} {
		require.NoError(t, os.WriteFile(from, []byte(changed), 0o600))
		require.ErrorContains(t, run(t.Context(), io.Discard, from, to, 1e-4), message)
		require.NoFileExists(t, to)
	}
}

func TestThePageShowsCodeThatRuns(t *testing.T) {
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	sources := map[string]string{"python": textOf(t, "train.py"), "go": textOf(t, "example_test.go"), "sh": textOf(t, "main.go")}
	blocks := regexp.MustCompile("(?s)```(\\w*)\n(.*?)```").FindAllStringSubmatch(textOf(t, "../../docs/importing.md"), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		require.Contains(t, squeeze(strings.ReplaceAll(sources[block[1]], "//\t", "")), squeeze(block[2]))
	}
}

package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/examples/internal/output"
	"github.com/marginal/marginal/examples/internal/service"
	"github.com/marginal/marginal/feature"
)

func TestASavedTaggerTakesWords(t *testing.T) {
	format := crf.CoNLL{Templates: append(crf.Window(1), crf.Spelling(1)...)}
	train, err := format.Read(strings.NewReader(strings.Repeat("to O\nParis PLACE\n\nOslo PLACE\nis O\ncold O\n\n", 5)))
	require.NoError(t, err)
	hashed := feature.Pipeline{Steps: []marginal.Step{feature.Hashing{Dim: 1 << 10}}, Trainer: crf.LogLoss{}}
	for _, trainer := range []marginal.Trainer{crf.LogLoss{}, hashed, cv.Search{Candidates: cv.List(crf.LogLoss{})}} {
		model, err := trainer.Train(t.Context(), train.Dataset)
		require.NoError(t, err)
		path, err := output.SaveModel(t.TempDir(), "tagger.mrgl", model)
		require.NoError(t, err)
		loaded, err := load(path)
		require.NoError(t, err)
		handler := newHandler(loaded, service.Timeout)
		for _, body := range []string{
			`{"words": ["near", "Århus"]}`, `{"columns": [["near", "Århus"]]}`,
			`{"features": [["1[0]=to"], ["1[0]=Paris", "case:1[0]=title"]], "values": [[9], [9, 9]]}`,
		} {
			w := send(t, handler, "POST", "/predict", body)
			var got response
			require.NoError(t, json.Unmarshal(w.Body.Bytes(), &got))
			require.Len(t, got.Rows, 2, w.Body.String())
			require.Equal(t, marginal.NewLabels("O", "PLACE"), append(got.Rows[0].Chosen, got.Rows[1].Chosen...), body)
		}
		for body, status := range map[string]int{
			`{}`: 400, `{"words": []}`: 400, `{"words": "to Paris"}`: 400, `{"words": [null]}`: 400,
			`{"words": ["a"], "features": [["b"]]}`: 400,
			`{"columns": [["a"], ["b"]]}`:           422, `{"columns": [[]]}`: 400, `{"sequence": [[1]]}`: 422, `{"rows": [[1]]}`: 422,
			`{"features": [["a"]], "values": [[1, 2]]}`:                  422,
			`{"words": [` + strings.Repeat(`"a",`, maxRows) + `"a"]}`:    413,
			`{"words": ["` + strings.Repeat("a", maxTextBytes+1) + `"]}`: 413,
		} {
			require.Equal(t, status, send(t, handler, "POST", "/predict", body).Code, "%.50s", body)
		}
	}
}

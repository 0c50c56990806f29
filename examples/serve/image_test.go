package main

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/examples/internal/output"
	"github.com/marginal/marginal/examples/internal/service"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/svm/linear"
	"github.com/marginal/marginal/vision"
)

func stripedPNG(t *testing.T, upright bool, period int) []byte {
	t.Helper()
	img := image.NewGray(image.Rect(0, 0, 64, 64))
	for i := range img.Pix {
		across := i / 64
		if upright {
			across = i % 64
		}
		img.Pix[i] = uint8(across % period * 255 / period)
	}
	var file bytes.Buffer
	require.NoError(t, png.Encode(&file, img))
	return file.Bytes()
}

func TestASavedModelGoesFromPixelsToProbabilities(t *testing.T) {
	var files [][]byte
	var classes []string
	for period := 5; period < 13; period++ {
		files, classes = append(files, stripedPNG(t, true, period), stripedPNG(t, false, period)), append(classes, "upright", "level")
	}
	base := feature.Pipeline{Steps: []marginal.Step{vision.DenseSIFT{}, feature.VLAD{K: 1}}, Trainer: linear.Classifier{}}
	model, err := calib.Platt{Base: base}.Train(t.Context(), marginal.Dataset{X: vision.Encoded(files...), Y: marginal.NewClasses(classes)})
	require.NoError(t, err)
	path, err := output.Write(t.TempDir(), "model.mrgl", func(w io.Writer) error { return marginal.Save(w, model) })
	require.NoError(t, err)
	loaded, err := load(path)
	require.NoError(t, err)
	handler, upload := newHandler(loaded, service.Timeout), stripedPNG(t, true, 14)

	w := send(t, handler, "POST", "/image", string(upload))
	require.Equal(t, http.StatusOK, w.Code)
	var got response
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &got))
	want, err := model.Predict(t.Context(), vision.Encoded(upload))
	require.NoError(t, err)
	require.Equal(t, []result{{marginal.NewLabels("upright"), want.Scores, want.Probabilities}}, got.Rows)

	for body, status := range map[string]int{
		"": 400, "a caption": 400, string(upload[:len(upload)/2]): 400, "GIF89a\xff\xff\xff\xff\x00\x00\x00": 413,
	} {
		require.Equal(t, status, send(t, handler, "POST", "/image", body).Code, "%q", body)
	}
	require.Equal(t, 405, send(t, handler, "GET", "/image", "").Code)
	require.Equal(t, 422, send(t, handler, "POST", "/predict", `{"rows": [[1]]}`).Code)
	onRows, _ := saved(t)
	require.Equal(t, 422, send(t, newHandler(onRows, service.Timeout), "POST", "/image", string(upload)).Code)
}

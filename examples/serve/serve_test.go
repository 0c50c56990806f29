package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/examples/internal/output"
	"github.com/marginal/marginal/examples/internal/service"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/svm"
)

// saved returns a model of the kind that the concepts example saves, and its file.
func saved(t *testing.T) (marginal.Predictor, string) {
	t.Helper()
	data := marginal.Dataset{
		X: marginal.Dense{Dim: 2, Data: []float32{1, 0, 2, 1, 3, 0, 2, 0, 11, 1, 12, 0, 13, 1, 12, 1}},
		Y: marginal.NewClasses([]string{"low", "low", "low", "low", "high", "high", "high", "high"}),
	}
	base := feature.Pipeline{Steps: []marginal.Step{feature.Standard{}}, Trainer: svm.Classifier{}}
	model, err := calib.Platt{Base: base}.Train(t.Context(), data)
	require.NoError(t, err)
	path, err := output.Write(t.TempDir(), "model.mrgl", func(w io.Writer) error { return marginal.Save(w, model) })
	require.NoError(t, err)
	return model, path
}

func send(t *testing.T, handler http.Handler, method, path, body string) *httptest.ResponseRecorder {
	t.Helper()
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), method, path, strings.NewReader(body)))
	return w
}

func TestAnswersEqualThoseOfTheModelThatWasSaved(t *testing.T) {
	model, path := saved(t)
	loaded, err := load(path)
	require.NoError(t, err)
	w := send(t, newHandler(loaded, service.Timeout), "POST", "/predict", `{"rows": [[2, 0], [12.5, 1]]}`)
	require.Equal(t, http.StatusOK, w.Code)
	var got response
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &got))

	want, err := model.Predict(t.Context(), marginal.Dense{Dim: 2, Data: []float32{2, 0, 12.5, 1}})
	require.NoError(t, err)
	require.Equal(t, response{Labels: marginal.NewLabels("high", "low"), Rows: []result{
		{marginal.NewLabels("low"), want.Row(0), want.Probabilities[:2]},
		{marginal.NewLabels("high"), want.Row(1), want.Probabilities[2:]},
	}}, got)

	require.NoError(t, os.Truncate(path, 100))
	_, err = load(path)
	require.ErrorIs(t, err, marginal.ErrFormat)
}

func TestMistakesAreExplained(t *testing.T) {
	model, _ := saved(t)
	handler := newHandler(model, service.Timeout)
	for _, c := range []struct {
		method, path, body string
		status             int
		says               string
	}{
		{"GET", "/predict", "", 405, "POST"},
		{"GET", "/", "", 404, "/predict"},
		{"POST", "/predict", "", 400, "want JSON"},
		{"POST", "/predict", `{"row": [[1, 2]]}`, 400, "no rows"},
		{"POST", "/predict", `{"rows": [1, 2]}`, 400, "unexpected number"},
		{"POST", "/predict", `{"rows": [[1, 2]]} {}`, 400, "after top-level value"},
		{"POST", "/predict", `{"rows": [[1, null]]}`, 400, "null is not a finite number"},
		{"POST", "/predict", `{"rows": [[1, "2"]]}`, 400, "not a finite number"},
		{"POST", "/predict", `{"rows": [[1, 2], [3]]}`, 422, "row 1 has 1 features"},
		{"POST", "/predict", `{"rows": [[1, 2, 3]]}`, 422, "want 2"},
		{"POST", "/predict", `{"rows": [[1, 1e99]]}`, 422, "overflows"},
		{"POST", "/predict", `{"rows": [` + strings.Repeat("[1, 2],", maxRows) + `[1, 2]]}`, 413, "1000 rows"},
		{"POST", "/predict", strings.Repeat(" ", maxBodyBytes+1), 413, "4194304 bytes"},
	} {
		w := send(t, handler, c.method, c.path, c.body)
		require.Equal(t, c.status, w.Code, c.says)
		var failure struct{ Error string }
		require.NoError(t, json.Unmarshal(w.Body.Bytes(), &failure))
		require.Contains(t, failure.Error, c.says)
	}
	require.Equal(t, http.StatusNoContent, send(t, handler, "GET", "/healthz", "").Code)
}

func TestExcessRowsAreNotDecoded(t *testing.T) {
	for _, row := range []string{"[],", "[1],", "null,"} {
		body := []byte(`{"rows": [` + strings.Repeat(row, 100*maxRows) + `[1]]}`)
		require.Less(t, testing.AllocsPerRun(1, func() {
			_, err := readRows(body)
			require.ErrorIs(t, err, marginal.ErrTooLarge)
		}), 2.0*maxRows)
	}
}

type stub func(context.Context) (*marginal.Prediction, error)

func (s stub) Predict(ctx context.Context, _ marginal.Input) (*marginal.Prediction, error) {
	return s(ctx)
}

const oneRow = `{"rows": [[1]]}`

func TestOtherModels(t *testing.T) {
	for want, p := range map[string]*marginal.Prediction{
		`{"labels": [7], "rows": [{"chosen": [], "scores": [-1.7976931348623157e308]}]}`: marginal.DecideTags(marginal.NewLabels(7), []float64{math.Inf(-1)}, 0),
		`{"rows": [{"scores": [2.5]}]}`: marginal.DecideValues([]float64{2.5}),
	} {
		model := stub(func(context.Context) (*marginal.Prediction, error) { return p, nil })
		require.JSONEq(t, want, send(t, newHandler(model, service.Timeout), "POST", "/predict", oneRow).Body.String())
	}
}

func TestSlowPredictionIsCutOff(t *testing.T) {
	endless := stub(func(ctx context.Context) (*marginal.Prediction, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	})
	require.Equal(t, http.StatusServiceUnavailable, send(t, newHandler(endless, time.Millisecond), "POST", "/predict", oneRow).Code)
}

// A watchedListener says when it is closed.
type watchedListener struct {
	net.Listener
	closed chan struct{}
}

func (l watchedListener) Close() error {
	defer close(l.closed)
	return l.Listener.Close()
}

func TestShutdownFinishesTheRequestUnderWay(t *testing.T) {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	listener := watchedListener{inner, make(chan struct{})}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	ended := make(chan error, 1)
	model := stub(func(ctx context.Context) (*marginal.Prediction, error) {
		interrupt()
		<-listener.closed
		select {
		case <-ended:
			return nil, errors.New("serve did not wait")
		case <-time.After(20 * time.Millisecond):
			return marginal.DecideValues([]float64{1}), ctx.Err()
		}
	})
	go func() { ended <- service.Serve(ctx, listener, newHandler(model, service.Timeout)) }()

	reply, err := http.Post("http://"+listener.Addr().String()+"/predict", "application/json", strings.NewReader(oneRow))
	require.NoError(t, err)
	defer reply.Body.Close()
	require.Equal(t, http.StatusOK, reply.StatusCode)
	require.NoError(t, <-ended)
}

package main

import (
	"context"
	"net/http"
	"time"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/examples/internal/service"
)

const maxBodyBytes = 4 << 20

// newHandler returns the routes. Requests share the model, which is safe for that.
func newHandler(model marginal.Predictor, patience time.Duration) http.Handler {
	mux := service.NewMux("POST /image, POST /predict")
	bodies := service.NewBodyReader(maxBodyBytes)
	mux.HandleFunc("POST /predict", func(w http.ResponseWriter, r *http.Request) {
		body, release, err := bodies.Read(w, r)
		if err != nil {
			service.Fail(w, service.StatusOf(err), err)
			return
		}
		defer release()
		p, err := predict(r.Context(), model, body, patience)
		if err != nil {
			service.Fail(w, service.StatusOf(err), err)
			return
		}
		service.Answer(w, http.StatusOK, newResponse(p))
	})
	mux.Handle("/predict", service.AllowOnly("POST"))
	handleImages(mux, model, patience)
	return mux
}

func predict(ctx context.Context, model marginal.Predictor, body []byte, patience time.Duration) (*marginal.Prediction, error) {
	x, err := readInput(model, body)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return model.Predict(ctx, x)
}

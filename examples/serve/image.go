package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/examples/internal/service"
	"github.com/marginal/marginal/vision"
)

// A small file can hold many pixels, so these bound the server's memory together.
const (
	maxImageBytes  = 32 << 20
	maxImagePixels = 1 << 26
	imagesAtOnce   = 4
)

// handleImages adds POST /image, whose body is one image file.
func handleImages(mux *http.ServeMux, model marginal.Predictor, patience time.Duration) {
	bodies, decoding := service.NewBodyReader(maxImageBytes), semaphore.NewWeighted(imagesAtOnce)
	predictImage := func(w http.ResponseWriter, r *http.Request) (*marginal.Prediction, error) {
		file, release, err := bodies.Read(w, r)
		if err != nil {
			return nil, err
		}
		defer release()
		ctx, cancel := context.WithTimeout(r.Context(), patience)
		defer cancel()
		if err := decoding.Acquire(ctx, 1); err != nil {
			return nil, fmt.Errorf("the server is busy: %w", err)
		}
		defer decoding.Release(1)
		x := vision.Encoded(file)
		x.MaxPixels = maxImagePixels
		return model.Predict(ctx, x)
	}
	mux.HandleFunc("POST /image", func(w http.ResponseWriter, r *http.Request) {
		switch p, err := predictImage(w, r); {
		case errors.Is(err, marginal.ErrFormat), errors.Is(err, marginal.ErrEmpty):
			service.Fail(w, http.StatusBadRequest, fmt.Errorf("want an image file as the whole body: %w", err))
		case err != nil:
			service.Fail(w, service.StatusOf(err), err)
		default:
			service.Answer(w, http.StatusOK, newResponse(p))
		}
	})
	mux.Handle("/image", service.AllowOnly("POST"))
}

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strconv"

	"golang.org/x/sync/semaphore"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/examples/internal/service"
	"github.com/marginal/marginal/vision"
)

const (
	maxBodyBytes = 16 << 20
	maxPixels    = 50_000_000
	maxMatches   = 1000
)

type response struct {
	Matches []match `json:"matches"`
}

type server struct {
	images   library
	bodies   *service.BodyReader
	decoders *semaphore.Weighted // a decoded image is far larger than its file
}

func newHandler(images library) http.Handler {
	s := server{images, service.NewBodyReader(maxBodyBytes), semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))}
	mux := service.NewMux("PUT and DELETE /images/{id}, POST /search")
	mux.Handle("PUT /images/{id}", route(s.put))
	mux.Handle("DELETE /images/{id}", route(s.remove))
	mux.Handle("/images/{id}", service.AllowOnly("PUT, DELETE"))
	mux.Handle("POST /search", route(s.search))
	mux.Handle("/search", service.AllowOnly("POST"))
	return mux
}

// A route answers a request, or returns why it cannot.
type route func(context.Context, http.ResponseWriter, *http.Request) error

func (answer route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 3*service.Timeout) // to wait, to read and to work
	defer cancel()
	if err := answer(ctx, w, r); err != nil {
		service.Fail(w, service.StatusOf(err), err)
	}
}

func (s server) put(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	id, err := readID(r)
	if err != nil {
		return err
	}
	d, err := s.readImage(ctx, w, r)
	if err != nil {
		return err
	}
	if err := s.images.put(ctx, id, d); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s server) remove(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	id, err := readID(r)
	if err != nil {
		return err
	}
	switch found, err := s.images.remove(ctx, id); {
	case err != nil:
		return err
	case found:
		w.WriteHeader(http.StatusNoContent)
	default:
		service.Fail(w, http.StatusNotFound, fmt.Errorf("there is no image %d", id))
	}
	return nil
}

func (s server) search(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	k, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("k"), "10"))
	if err != nil || k < 1 || k > maxMatches {
		return fmt.Errorf("%w: k must be a whole number from 1 to %d", service.ErrRequest, maxMatches)
	}
	radius, err := strconv.ParseFloat(cmp.Or(r.URL.Query().Get("radius"), fmt.Sprint(vision.CopyDistance)), 64)
	if err != nil || !(radius >= 0 && radius <= 2) {
		return fmt.Errorf("%w: radius must be a number from 0 to 2", service.ErrRequest)
	}
	d, err := s.readImage(ctx, w, r)
	if err != nil {
		return err
	}
	matches, err := s.images.search(ctx, d, k, radius)
	if err != nil {
		return err
	}
	service.Answer(w, http.StatusOK, response{matches})
	return nil
}

func readID(r *http.Request) (int64, error) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%w: the ID %.40q is not an integer of 64 bits", service.ErrRequest, r.PathValue("id"))
	}
	return id, nil
}

// readImage describes the image that is the body of r.
func (s server) readImage(ctx context.Context, w http.ResponseWriter, r *http.Request) (description, error) {
	file, release, err := s.bodies.Read(w, r)
	if err != nil {
		return description{}, err
	}
	defer release()
	if err := s.decoders.Acquire(ctx, 1); err != nil {
		return description{}, err
	}
	defer s.decoders.Release(1)
	img, err := vision.Decode(bytes.NewReader(file), maxPixels)
	if errors.Is(err, marginal.ErrTooLarge) {
		return description{}, err
	} else if err != nil {
		return description{}, fmt.Errorf("%w: the body must be an image file, as curl --data-binary sends it: %w", service.ErrRequest, err)
	}
	return describe(ctx, img)
}

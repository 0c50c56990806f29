package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strconv"

	"golang.org/x/sync/semaphore"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/examples/internal/photo"
	"github.com/marginal/marginal/examples/internal/service"
)

const (
	maxBodyBytes = 16 << 20
	maxPixels    = 50_000_000
	maxMatches   = 1000
)

type match struct {
	ID       int64   `json:"id"`
	Distance float64 `json:"distance"`
}

type response struct {
	Matches []match `json:"matches"`
}

type server struct {
	images   *store
	bodies   *service.BodyReader
	decoders *semaphore.Weighted // a decoded image is far larger than its file
}

func newHandler(images *store) http.Handler {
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
	row, err := s.readImage(ctx, w, r)
	if err != nil {
		return err
	}
	if err := s.images.put(ctx, id, row); err != nil {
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
	radius, err := strconv.ParseFloat(cmp.Or(r.URL.Query().Get("radius"), "0.05"), 64)
	if err != nil || !(radius >= 0 && radius <= 2) {
		return fmt.Errorf("%w: radius must be a number from 0 to 2", service.ErrRequest)
	}
	row, err := s.readImage(ctx, w, r)
	if err != nil {
		return err
	}
	hits, err := s.images.index.Search(ctx, row, k)
	if err != nil {
		return err
	}
	matches := []match{}
	for _, hit := range hits {
		if hit.Distance <= radius {
			matches = append(matches, match(hit))
		}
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
func (s server) readImage(ctx context.Context, w http.ResponseWriter, r *http.Request) ([]float32, error) {
	file, release, err := s.bodies.Read(w, r)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := s.decoders.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.decoders.Release(1)
	img, err := photo.Decode(file, maxPixels)
	if errors.Is(err, marginal.ErrTooLarge) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%w: the body must be a JPEG, PNG, GIF, WebP, TIFF or BMP file, as curl --data-binary sends it: %w", service.ErrRequest, err)
	}
	return describe(img)
}

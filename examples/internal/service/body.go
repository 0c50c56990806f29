package service

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"golang.org/x/sync/semaphore"
)

// bodiesAtOnce is how many bodies of the greatest size may be in memory together.
const bodiesAtOnce = 4

// A BodyReader bounds the memory of all the request bodies in use, and not only of each.
type BodyReader struct {
	maxBytes int64
	memory   *semaphore.Weighted
}

// NewBodyReader returns a reader of bodies of up to maxBytes each.
func NewBodyReader(maxBytes int64) *BodyReader {
	return &BodyReader{maxBytes, semaphore.NewWeighted(bodiesAtOnce * maxBytes)}
}

// Read waits up to [Timeout] for memory, and only then reads the body of r. Unless it
// fails, call release once the body and what was decoded from it are no longer needed.
func (b *BodyReader) Read(w http.ResponseWriter, r *http.Request) (body []byte, release func(), err error) {
	size := r.ContentLength
	if size > b.maxBytes {
		return nil, nil, b.unreadable(&http.MaxBytesError{Limit: b.maxBytes})
	} else if size < 0 { // not declared
		size = b.maxBytes
	}
	waiting, cancel := context.WithTimeout(r.Context(), Timeout)
	defer cancel()
	if err := b.memory.Acquire(waiting, size); err != nil {
		return nil, nil, fmt.Errorf("the server is busy: %w", err)
	}
	if r.ContentLength < 0 {
		body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, size))
	} else {
		body = make([]byte, size)
		_, err = io.ReadFull(r.Body, body)
	}
	if err != nil {
		b.memory.Release(size)
		return nil, nil, b.unreadable(err)
	}
	held := int64(len(body))
	b.memory.Release(size - held)
	return body, func() { b.memory.Release(held) }, nil
}

func (b *BodyReader) unreadable(cause error) error {
	return fmt.Errorf("%w: want a body of up to %d bytes: %w", ErrRequest, b.maxBytes, cause)
}

// Package service is what the HTTP examples share: a server with timeouts that stops
// gracefully, a bound on the memory of requests, and answers in JSON.
package service

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Timeout is the time allowed for each of waiting for memory, reading a request, working and answering.
const Timeout = 10 * time.Second

// UntilSignal returns a context that an interrupt or SIGTERM ends. A second signal
// ends the program at once.
func UntilSignal() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// Serve answers until ctx ends, and then waits for the requests under way.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: Timeout, ReadTimeout: 2 * Timeout, WriteTimeout: 4 * Timeout, IdleTimeout: time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), server.WriteTimeout)
	defer cancel()
	if err := server.Shutdown(grace); err != nil {
		return errors.Join(err, server.Close())
	}
	return nil
}

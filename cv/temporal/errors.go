package temporal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"go.temporal.io/api/serviceerror"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/metrics"
)

// ErrMismatch means that a worker lacks the caller's search, or has other settings
// or data under the same name. It wraps [marginal.ErrSetting].
var ErrMismatch = fmt.Errorf("%w: the worker differs from the caller", marginal.ErrSetting)

// sentinels are the errors whose identity travels, as their places here. Only append.
var sentinels = []error{
	ErrMismatch, marginal.ErrEmpty, marginal.ErrShape, marginal.ErrNotFinite, marginal.ErrValue,
	marginal.ErrSetting, marginal.ErrUnsupported, marginal.ErrTooLarge, marginal.ErrNotConverged,
	marginal.ErrFormat, marginal.ErrUnknownType, metrics.ErrUndefined,
	context.Canceled, context.DeadlineExceeded, io.EOF, io.ErrUnexpectedEOF, fs.ErrNotExist, fs.ErrPermission,
}

const (
	maxTextBytes = 4096
	failureType  = "marginal.cv.Failure"
)

// A remoteError is an error in the form that travels.
type remoteError struct {
	Text  string
	Wraps uint32 // a bit for each of the sentinels
}

func newRemoteError(err error) remoteError {
	e := remoteError{Text: err.Error()}
	if len(e.Text) > maxTextBytes {
		e.Text = strings.ToValidUTF8(e.Text[:maxTextBytes-len("…")], "") + "…"
	}
	for i, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			e.Wraps |= 1 << i
		}
	}
	return e
}

func (e remoteError) Error() string { return e.Text }

func (e remoteError) Unwrap() []error {
	var wrapped []error
	for i, sentinel := range sentinels {
		if e.Wraps&(1<<i) != 0 {
			wrapped = append(wrapped, sentinel)
		}
	}
	return wrapped
}

// A permanent error would only come again on another attempt.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// sent returns the failure of an activity in Temporal's terms.
func sent(err error) error {
	e := newRemoteError(err)
	return sdk.NewApplicationErrorWithOptions(strings.ToValidUTF8(e.Text, "\uFFFD"), failureType,
		sdk.ApplicationErrorOptions{NonRetryable: errors.As(err, new(permanent)), Details: []any{e.Wraps}})
}

// received returns the cause of a workflow's failure.
func received(err error) error {
	var wraps uint32
	if failure, ok := errors.AsType[*sdk.ApplicationError](err); ok && failure.Type() == failureType &&
		!sdk.IsTimeoutError(err) && failure.Details(&wraps) == nil { // a timeout wraps the failure before it
		return remoteError{failure.Message(), wraps}
	}
	if wasCancelled(err) {
		return fmt.Errorf("%w by another client", context.Canceled)
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.As(err, new(*serviceerror.DeadlineExceeded)) || errors.As(err, new(*serviceerror.Unavailable)) {
		return fmt.Errorf("the server does not answer; if the search goes on, the same Fit joins it: %w", err)
	}
	return err
}

func wasCancelled(err error) bool { return sdk.IsCanceledError(err) }

func wasNotFound(err error) bool { return errors.As(err, new(*serviceerror.NotFound)) }

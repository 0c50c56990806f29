package learntest

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/marginal/marginal"
)

// Run runs each check as a subtest of t, named as in the package's documentation.
func Run(t *testing.T, trainer marginal.Trainer, config Config) {
	t.Helper()
	problems, err := config.problems(trainer)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range checks {
		t.Run(c.name, func(t *testing.T) {
			if err := c.run(t.Context(), problems); err != nil {
				t.Error(err)
			}
		})
	}
}

// Check is [Run] for use outside a test. Its error lists every failure.
func Check(ctx context.Context, trainer marginal.Trainer, config Config) error {
	problems, err := config.problems(trainer)
	if err != nil {
		return err
	}
	var failures []error
	for _, c := range checks {
		failures = append(failures, c.run(ctx, problems))
	}
	return errors.Join(failures...)
}

type check struct {
	name string
	do   func(problem, context.Context)
}

var checks = []check{
	{"learns", problem.learns},
	{"bad-training", problem.badTraining},
	{"bad-rows", problem.badRows},
	{"unsupported", problem.unsupported},
	{"ownership", problem.ownership},
	{"repeatable", problem.repeatable},
	{"single-rows", problem.singleRows},
	{"concurrent", problem.concurrent},
	{"labels", problem.labels},
	{"row-order", problem.rowOrder},
	{"absent-class", problem.absentClass},
	{"unjudged", problem.unjudged},
	{"weights", problem.weights},
	{"sparse", problem.sparse},
	{"wide", problem.wide},
	{"decisions", problem.decisions},
	{"cancellation", problem.cancellation},
	{"storage", problem.storage},
	{"row-scorer", problem.rowScorer},
	{"warm-start", problem.warmStart},
	{"sharing", problem.sharing},
}

var runs atomic.Int64

// run marks its goroutine with a profiler label, which every goroutine that the
// trainer starts inherits. That tells them from those of tests running in parallel.
func (c check) run(ctx context.Context, problems []problem) error {
	var failures []error
	id := strconv.FormatInt(runs.Add(1), 10)
	pprof.Do(ctx, pprof.Labels("learntest", id), func(ctx context.Context) {
		for _, p := range problems {
			if err := catch(func() { c.do(p, ctx) }); err != nil {
				failures = append(failures, fmt.Errorf("learntest: %s: %s, %s: %w", c.name, p.target.name, p.form.name, err))
			}
		}
	})
	stack := goroutineMarked(id)
	for wait := time.Millisecond; stack != "" && wait < time.Second; wait *= 2 {
		time.Sleep(wait)
		stack = goroutineMarked(id)
	}
	if stack != "" {
		failures = append(failures, fmt.Errorf("learntest: %s: a goroutine is left behind:\n%s", c.name, stack))
	}
	return errors.Join(failures...)
}

// goroutineMarked returns the stack of a goroutine that bears the label id, or "".
func goroutineMarked(id string) string {
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // a Builder cannot fail
	for stack := range strings.SplitSeq(profile.String(), "\n\n") {
		if strings.Contains(stack, `"learntest":"`+id+`"`) {
			return stack
		}
	}
	return ""
}

// A failure ends a check, as testing.T.Fatal does a test. It travels as a panic,
// which catch must expect from the trainer anyway.
type failure struct{ err error }

func failf(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func must(what string, err error) {
	if err != nil {
		failf("%s: %w", what, err)
	}
}

func catch(do func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.err
		default:
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	do()
	return nil
}

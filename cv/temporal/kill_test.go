package temporal

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/svm"
)

// These tell a copy of the test binary to be a worker.
const queueVariable, folderVariable = "MARGINAL_TEST_QUEUE", "MARGINAL_TEST_FOLDER"

func TestMain(m *testing.M) {
	if queue := os.Getenv(queueVariable); queue != "" {
		workerProcess(queue, os.Getenv(folderVariable))
		return
	}
	m.Run()
}

// mixedSearch has pointers, maps and functions, which lie elsewhere in each process.
func mixedSearch(hook func(context.Context, hooked) error) cv.Search {
	s := hookedSearch(8, hook)
	s.Measure = cv.AUC
	s.Candidates = slices.Concat(
		cv.Grid3([]float64{1, 10}, []float64{0.5, 2}, []bool{false, true}, func(c, scale float64, piped bool) marginal.Trainer {
			var t marginal.Trainer = &svm.Classifier{C: c, Kernel: kernel.RBF{Scale: scale}}
			if piped {
				t = feature.Pipeline{Steps: []marginal.Step{&feature.PCA{Components: 4}}, Trainer: t}
			}
			return t
		}),
		[]cv.Candidate{{Name: "bad", Trainer: svm.Classifier{C: -1}}, {Name: "laden", Trainer: laden{Extra: tangle(1)}}},
		s.Candidates)
	return s
}

// workerProcess logs each load and each hooked fit. The first process to fit the
// candidate with Mix 0.75 says so, and hangs.
func workerProcess(queue, folder string) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); cancel() }() // it must not outlive the test
	journal := must(os.OpenFile(filepath.Join(folder, "journal"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	w := Worker{
		Client: must(client.Dial(client.Options{HostPort: os.Getenv("MARGINAL_TEMPORAL"), Logger: silent})),
		Queue:  queue, Options: eager,
		Load: func(ctx context.Context, reference string) (marginal.Dataset, error) {
			fmt.Fprintln(journal, "load")
			return loadBlobs(ctx, reference)
		},
		Searches: map[string]cv.Search{"search": mixedSearch(func(ctx context.Context, h hooked) error {
			fmt.Fprintln(journal, h.Mix)
			if h.Mix == 0.75 && os.Symlink(strconv.Itoa(os.Getpid()), filepath.Join(folder, "victim")) == nil {
				<-ctx.Done()
			}
			return nil
		})},
	}
	w.Options.MaxConcurrentActivityExecutionSize = 1
	if err := w.Run(ctx); err != nil {
		panic(err)
	}
}

func TestAKilledWorkerCostsOnlyItsBatch(t *testing.T) {
	c, folder := newCluster(t, mixedSearch(nil)), t.TempDir()
	c.HeartbeatTimeout = 4 * time.Second
	workers := map[string]*os.Process{}
	for range 2 {
		command := exec.CommandContext(t.Context(), must(os.Executable()))
		command.Env, command.Stderr = append(os.Environ(), queueVariable+"="+c.Queue, folderVariable+"="+folder), os.Stderr
		must(command.StdinPipe())
		require.NoError(t, command.Start())
		t.Cleanup(func() { _ = command.Wait() })
		workers[strconv.Itoa(command.Process.Pid)] = command.Process
	}
	var last marginal.Progress
	partial := make(chan struct{}, 64)
	wait := c.fitAside(marginal.WithProgress(c.ctx, func(p marginal.Progress) {
		if last = p; p.Done == p.Total-2 { // all but the hanging fit and the refit
			partial <- struct{}{}
		}
	}))
	receive(c, partial)
	require.NoError(t, workers[must(os.Readlink(filepath.Join(folder, "victim")))].Kill())

	c.requireLocal(wait())
	assert.Equal(t, marginal.Progress{Task: "search", Done: 37, Total: 37}, last)
	counts := map[string]int{}
	for _, line := range strings.Fields(string(must(os.ReadFile(filepath.Join(folder, "journal"))))) {
		counts[line]++
	}
	assert.Equal(t, map[string]int{"load": 2, "0": 2, "0.125": 2, "0.25": 2, "0.375": 2, "0.5": 2, "0.625": 2, "0.75": 3, "0.875": 2}, counts)
}

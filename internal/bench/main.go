// Bench times the public API on one job, for comparison with other libraries.
//
//	go run ./internal/bench [-cpuprofile file] job.json
//
// It writes the answer to the job's "out" and prints the seconds of each phase as
// JSON. docs/performance.md describes the jobs.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"time"

	"github.com/marginal/marginal/internal/bench/profile"
)

// A job names a task, its input files and its settings.
type job struct {
	Task    string `json:"task"`
	Threads int    `json:"threads"`
	Out     string `json:"out"`

	Base    string  `json:"base"`
	Queries string  `json:"queries"`
	Count   int     `json:"count"`
	K       int     `json:"k"`
	Batch   bool    `json:"batch"`
	Recall  float64 `json:"recall"`
	Metric  string  `json:"metric"` // of an lsh job: l2, the default, or ip

	X      string    `json:"x"`
	Y      string    `json:"y"`
	TestX  string    `json:"test_x"`
	Dim    int       `json:"dim"`
	C      float64   `json:"c"`
	Gamma  float64   `json:"gamma"`
	Loss   string    `json:"loss"`
	Folds  string    `json:"folds"`
	Cs     []float64 `json:"cs"`
	Gammas []float64 `json:"gammas"`

	Train string  `json:"train"`
	Test  string  `json:"test"`
	C2    float64 `json:"c2"`
}

// A task does a job and notes the time of each phase.
type task func(ctx context.Context, j job, seconds phases) error

// tasks is filled by the file of each task.
var tasks = map[string]task{}

// phases holds seconds by phase.
type phases map[string]float64

// time runs a phase up to three times, until 3 s are spent, and notes the best.
func (p phases) time(name string, run func() error) error {
	var spent float64
	for i := 0; i < 3 && spent < 3; i++ {
		runtime.GC()
		start := time.Now()
		if err := run(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		seconds := time.Since(start).Seconds()
		if spent += seconds; i == 0 || seconds < p[name] {
			p[name] = seconds
		}
	}
	return nil
}

func main() {
	log.SetFlags(0)
	profilePath := flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: bench [-cpuprofile file] job.json")
	}
	if err := profile.Run(*profilePath, func() error { return run(flag.Arg(0)) }); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var j job
	if err := json.Unmarshal(text, &j); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	do, ok := tasks[j.Task]
	if !ok {
		return fmt.Errorf("there is no task %q", j.Task)
	}
	runtime.GOMAXPROCS(j.Threads)
	seconds := phases{}
	if err := do(context.Background(), j, seconds); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(seconds)
}

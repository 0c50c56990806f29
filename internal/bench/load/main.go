// Load measures how the library behaves inside a busy service. Its test is a soak of the indexes.
//
//	go run ./internal/bench/load [-run regexp] [-span 150ms] [latency] [memory] [cancel] [pauses]
//
// With no part named, it runs all four. It needs about 4 GB of memory. A longer -span
// reaches the later stages of long calls. For a longer soak:
//
//	go test -race ./internal/bench/load -writes 1000 -seed 2
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"text/tabwriter"
	"time"

	"github.com/marginal/marginal/internal/bench/profile"
)

// A report is the table of one part, and the settings that fill it.
type report struct {
	*tabwriter.Writer
	wanted *regexp.Regexp
	span   time.Duration
}

func (r report) row(format string, cells ...any) { fmt.Fprintf(r, format+"\n", cells...) }

func main() {
	run := flag.String("run", "", "measure only the indexes and calls whose names match")
	span := flag.Duration("span", 150*time.Millisecond, "how long a call runs at most; other durations are in proportion")
	profilePath := flag.String("cpuprofile", "", "write a CPU profile to this file")
	flag.Parse()
	wanted, err := regexp.Compile(*run)
	if err != nil {
		log.Fatal(err)
	}
	parts := map[string]func(report){"latency": reportLatency, "memory": reportMemory, "cancel": reportCancelling, "pauses": reportPauses}
	names := flag.Args()
	if len(names) == 0 {
		names = []string{"memory", "latency", "cancel", "pauses"} // memory first, while the process is small
	}
	for _, name := range names {
		if parts[name] == nil {
			log.Fatalf("no part is named %q", name)
		}
	}
	check(profile.Run(*profilePath, func() error {
		for _, name := range names {
			r, start := report{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0), wanted, *span}, time.Now()
			parts[name](r)
			check(r.Flush())
			fmt.Printf("(%s: %.0f s on %d cores)\n\n", name, time.Since(start).Seconds(), runtime.GOMAXPROCS(0))
		}
		return nil
	}))
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

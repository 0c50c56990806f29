// Survey times every public operation on a usual and a tenfold input, beside a peer where there is one.
//
//	go run ./internal/bench/survey [-python path] [-sizes usual] [-cpuprofile file] [pattern...]
//
// A pattern is a regular expression that picks cases by name. The output is a
// tab-separated table. docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"regexp"
	"slices"
	"strings"

	"github.com/marginal/marginal/internal/bench/profile"
)

// An operation is the part of a case that is timed.
type operation func(ctx context.Context) error

// A benchmark is one case. Its setup makes the inputs for a trial's size, and is not timed.
type benchmark struct {
	name  string
	setup func(t *trial) operation
}

// benchmarks is filled by the file of each area.
var benchmarks []benchmark

func add(name string, setup func(t *trial) operation) {
	benchmarks = append(benchmarks, benchmark{name, setup})
}

func main() {
	log.SetFlags(0)
	python := flag.String("python", "", "time the peers with the interpreter at this `path`")
	sizes := flag.String("sizes", strings.Join(sizeNames[:], ","), "the sizes to time")
	profilePath := flag.String("cpuprofile", "", "write a CPU profile, setups included, to this `file`")
	seed := flag.Uint64("seed", 1, "the seed of the inputs")
	list := flag.Bool("list", false, "print the names of the cases, and time nothing")
	flag.Parse()

	pattern, err := regexp.Compile(strings.Join(flag.Args(), "|"))
	if err != nil {
		log.Fatal("survey: ", err)
	}
	chosen := slices.DeleteFunc(benchmarks, func(b benchmark) bool { return !pattern.MatchString(b.name) })
	if len(chosen) == 0 {
		log.Fatalf("survey: no case matches %q", pattern)
	}
	if *list {
		for _, b := range chosen {
			fmt.Println(b.name)
		}
		return
	}
	err = profile.Run(*profilePath, func() error { return run(chosen, strings.Split(*sizes, ","), *seed, *python) })
	if err != nil {
		log.Fatal("survey: ", err)
	}
}

func run(chosen []benchmark, sizes []string, seed uint64, python string) (err error) {
	for _, name := range sizes {
		if !slices.Contains(sizeNames[:], name) {
			return fmt.Errorf("there is no size %q", name)
		}
	}
	var others *peers
	if python != "" {
		if others, err = startPeers(python); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, others.close()) }()
	}

	fmt.Println(heading)
	var failures []error
	for _, b := range chosen {
		var usualSeconds float64
		for s, name := range sizeNames {
			if !slices.Contains(sizes, name) {
				continue
			}
			r, err := measure(b, size(s), seed, others)
			if err != nil {
				failures = append(failures, fmt.Errorf("%s, %s: %w", b.name, name, err))
				continue
			}
			if size(s) == tenfold && usualSeconds > 0 {
				r.growth = r.seconds / usualSeconds
			}
			if size(s) == usual {
				usualSeconds = r.seconds
			}
			fmt.Println(r)
		}
	}
	return errors.Join(failures...)
}

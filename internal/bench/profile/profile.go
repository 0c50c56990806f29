// Package profile serves the -cpuprofile flag of the benchmark programs.
package profile

import (
	"errors"
	"os"
	"runtime/pprof"
)

// Run calls work, and writes a CPU profile of it unless path is empty.
func Run(path string, work func() error) (err error) {
	if path == "" {
		return work()
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	if err := pprof.StartCPUProfile(f); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return work()
}

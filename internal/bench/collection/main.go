//go:build unix

// Collection measures package collection, alone and beside its peers.
//
//	go run ./internal/bench/collection -rows 1000000 speed
//	go run ./internal/bench/collection -rows 10000000 heap
//	go run ./internal/bench/collection -rows 100000 -postgres DIR/bin peers
//
// speed compares ingest and queries with those of a bare lsh.Cells, and times reopening.
// heap puts the rows, rewrites a third of them, and reports the largest heap.
// peers compares with chromem-go and with pgvector, whose server it starts on loopback and stops.
//
// Items have random keys of 32 characters and three attributes, and go in durable batches of 1,000.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/marginal/marginal/internal/bench/profile"
)

// A run is the settings of one measurement.
type run struct {
	data
	dir      string // is removed afterwards
	postgres string
}

func main() {
	log.SetFlags(0)
	rows := flag.Int("rows", 100_000, "`number` of items")
	dim := flag.Int("dim", 128, "`number` of features")
	npy := flag.String("npy", "", "take the vectors and the queries from this `file`, in place of clustered random ones")
	parent := flag.String("dir", "", "`folder` on the disk to measure; the temporary one by default")
	postgres := flag.String("postgres", "", "`folder` of the programs of a PostgreSQL that has pgvector")
	profilePath := flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	flag.Parse()
	measure := map[string]func(context.Context, run) error{"speed": measureSpeed, "heap": measureHeap, "peers": measurePeers}[flag.Arg(0)]
	if measure == nil || flag.NArg() != 1 || *rows < 2*batchSize || *dim < 1 {
		log.Fatal("usage: collection [flags] speed|heap|peers, with at least 2000 rows")
	}
	err := profile.Run(*profilePath, func() (err error) {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		r := run{data: clustered(*rows, *dim), postgres: *postgres}
		if *npy != "" {
			if r.data, err = readData(*npy, *rows); err != nil {
				return err
			}
		}
		if r.dir, err = os.MkdirTemp(*parent, "collection-bench"); err != nil {
			return err
		}
		return errors.Join(measure(ctx, r), os.RemoveAll(r.dir))
	})
	if err != nil {
		log.Fatal("collection: ", err)
	}
}

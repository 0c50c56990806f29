//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"time"

	"github.com/philippgille/chromem-go"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/collection"
	"github.com/marginal/marginal/knn"
)

// targetRecall is the floor for every system. The collection runs at its default, which names it.
const targetRecall = 0.95

// peerQueries is fewer than queryCount, since a peer's may take tens of milliseconds.
const peerQueries = 100

// A contest is the queries of each workload, with their answers.
type contest struct {
	queries   marginal.Dense
	workloads []workload
	truths    [][][]knn.Hit
}

// measurePeers uses the cosine distance, the only one that chromem-go has.
func measurePeers(ctx context.Context, r run) error {
	if r.postgres == "" {
		return errors.New("peers needs -postgres, as from: micromamba create -p DIR -c conda-forge postgresql pgvector")
	}
	r.held = r.vectors(0, r.rows)
	exact, err := knn.Exact{Metric: knn.Cosine}.Build(ctx, r.held, nil)
	if err != nil {
		return err
	}
	all := contest{queries: r.queries().Slice(0, peerQueries), workloads: workloads()}
	for _, w := range all.workloads {
		truth, err := w.truth(ctx, exact, all.queries)
		if err != nil {
			return err
		}
		all.truths = append(all.truths, truth)
	}
	fmt.Printf("%d rows of %d features\n", r.rows, r.dim)
	for _, measure := range []func(context.Context, contest) error{r.measureOurs, r.measureChromem, r.measurePgvector} {
		if err := measure(ctx, all); err != nil {
			return err
		}
	}
	return nil
}

func (r run) measureOurs(ctx context.Context, all contest) error {
	c, err := collection.Open(ctx, filepath.Join(r.dir, "items"), collection.Settings{Dim: r.dim, Metric: knn.Cosine})
	if err != nil {
		return err
	}
	defer c.Close()
	took, err := timed(func() error { return r.ingest(ctx, c, 0, r.rows) })
	if err != nil {
		return err
	}
	fmt.Printf("collection, ingest: %.0f rows/s, or %.0f until the background rests\n", perSecond(r.rows, took), perSecond(r.rows, took+awaitRest(ctx)))
	for i, w := range all.workloads {
		s, err := searcherOf(ctx, c, w.option).score(all.queries, all.truths[i])
		if err != nil {
			return err
		}
		fmt.Printf("collection, %s: %v\n", w.name, s)
	}
	return nil
}

// measureChromem uses the persistent form, which writes a file for each document and syncs none.
func (r run) measureChromem(ctx context.Context, all contest) error {
	db, err := chromem.NewPersistentDB(filepath.Join(r.dir, "chromem"), false)
	if err != nil {
		return err
	}
	// The default would call a web service for a document without a vector.
	c, err := db.CreateCollection("items", nil, func(context.Context, string) ([]float32, error) { return nil, errors.ErrUnsupported })
	if err != nil {
		return err
	}
	took, err := timed(func() (err error) {
		for from := 0; from < r.rows && err == nil; from += batchSize {
			var batch []chromem.Document
			for i := from; i < min(from+batchSize, r.rows); i++ {
				batch = append(batch, chromem.Document{ID: keyOf(i), Embedding: r.vectors(i, i+1).Data,
					Metadata: map[string]string{"tenant": tenantOf(i), "video": videoOf(i), "taken": timeOf(i).Format(time.RFC3339Nano)}})
			}
			err = c.AddDocuments(ctx, batch, runtime.GOMAXPROCS(0))
		}
		return err
	})
	if err != nil {
		return err
	}
	fmt.Printf("chromem-go, ingest: %.0f rows/s, with no sync\n", perSecond(r.rows, took))
	for i, w := range all.workloads {
		if w.sql != "" && w.chromem == nil {
			continue
		}
		s, err := searcher(func(query []float32) (found []int64, err error) {
			results, err := c.QueryEmbedding(ctx, query, k, w.chromem, nil)
			for _, result := range results {
				found = append(found, numberOf(result.ID))
			}
			return found, err
		}).score(all.queries, all.truths[i])
		if err != nil {
			return err
		}
		fmt.Printf("chromem-go, %s: %v\n", w.name, s)
	}
	return nil
}

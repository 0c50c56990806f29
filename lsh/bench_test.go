package lsh_test

import (
	"context"
	"flag"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

var largeRows = flag.Int("rows", 1_000_000, "the number of rows in BenchmarkLarge")

// descriptors yields batches of 128-dimensional rows from a mixture of 2,000 clusters,
// in a space of 24 dimensions with a little noise.
func descriptors(seed uint64, n int) iter.Seq2[marginal.Dense, error] {
	const dim, rank, size = 128, 24, 10_000
	return func(yield func(marginal.Dense, error) bool) {
		r := rand.New(rand.NewPCG(0, 0))
		axes, centres, noise := gaussian(r, rank, dim), gaussian(r, 2000, rank), gaussian(r, 1<<14, dim)
		r = rand.New(rand.NewPCG(seed, 1))
		batch := marginal.Dense{Data: make([]float32, size*dim), Dim: dim}
		for ; n > 0; n -= size {
			for i := range min(n, size) {
				copy(batch.Row(i), noise.Data[r.IntN(len(noise.Data)-dim):])
				for a, centre := range centres.Row(r.IntN(centres.Len())) {
					simd.Axpy(centre+float32(r.NormFloat64()), axes.Row(a), batch.Row(i))
				}
			}
			if !yield(batch.Slice(0, min(n, size)), nil) {
				return
			}
		}
	}
}

// megabytes returns a figure of Linux's status of the process, or 0 elsewhere.
func megabytes(name string) float64 {
	status, _ := os.ReadFile("/proc/self/status")
	match := regexp.MustCompile(name + `:\s*(\d+)`).FindSubmatch(status)
	if match == nil {
		return 0
	}
	return must(strconv.ParseFloat(string(match[1]), 64)) * 1024 / 1e6
}

// BenchmarkLarge builds an index from a stream, saves it, maps it and searches it. Run each
// size in a process of its own: go test ./lsh -run - -bench Large/lsh -rows 10000000.
func BenchmarkLarge(b *testing.B) {
	b.Run("lsh.Cells", func(b *testing.B) {
		mapped := benchmarkLarge(b, lsh.Cells{}.BuildStream)
		b.ReportMetric(must(mapped.MeasureRecall(b.Context(), largeQueries(), 10)), "recall")
	})
	b.Run("knn.Exact", func(b *testing.B) { benchmarkLarge(b, knn.Exact{}.BuildStream) })
}

func largeQueries() (queries marginal.Dense) {
	for batch := range descriptors(2, 1000) {
		queries = batch
	}
	return queries
}

func benchmarkLarge[I knn.Searcher](b *testing.B, build func(context.Context, iter.Seq2[marginal.Dense, error], func(int) int64) (I, error)) I {
	ctx, path, queries := b.Context(), filepath.Join(b.TempDir(), "index"), largeQueries()
	figures := map[string]float64{}
	timed := func(name string, do func()) {
		start := time.Now()
		do()
		figures[name] = time.Since(start).Seconds()
	}
	var index I
	timed("build-s", func() { index = must(build(ctx, descriptors(1, *largeRows), nil)) })
	timed("save-s", func() { require.NoError(b, marginal.SaveFile(path, index)) })
	figures["peak-MB"], figures["file-MB"] = megabytes("VmHWM"), float64(must(os.Stat(path)).Size())/1e6

	timed("open-s", func() {
		mapped, file, err := marginal.Open[I](path)
		require.NoError(b, err)
		b.Cleanup(func() { require.NoError(b, file.Close()) })
		index = mapped
	})
	debug.FreeOSMemory()
	timed("first-s", func() { must(index.Search(ctx, queries.Row(0), 10)) })
	figures["resident-MB"] = megabytes("VmRSS")
	must(index.SearchBatch(ctx, queries, 10)) // which checks the blocks that these queries need
	for i := 0; b.Loop(); i++ {
		must(index.Search(ctx, queries.Row(i%queries.Len()), 10))
	}
	for name, figure := range figures {
		b.ReportMetric(figure, name)
	}
	return index
}

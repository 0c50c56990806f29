package lsh

import (
	"context"
	"iter"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/knn"
)

// Cells holds the settings of an inverted file with quantised residuals. k-means divides
// the rows into cells, and each row's offset from its centre is coded in a few bits (RaBitQ).
// A search estimates distances from the codes of the most promising cells, and measures only
// the rows that could be hits within the estimates' errors.
type Cells struct {
	Metric  knn.Metric     // Euclidean, the default, Cosine or InnerProduct
	Recall  float64        // to reach, above 0 and up to 1; 0 means 0.95
	Queries marginal.Dense // at least 100 typical ones, to choose sizes for speed by; the recall does not need them
	Seed    uint64
	Rows    knn.Precision // in which they are kept; Float32 by default

	// The index picks each of these that is 0.
	Count  int // of cells in a segment, up to one for 16 rows
	Bits   int // for each dimension, in the codes that are scanned: 1, 2 or 4
	Probes int // cells for each segment that a search visits at least; if set, Recall is not aimed at
}

func (c Cells) method() *method {
	return &method{
		design: cellsDesign, metric: c.Metric, recall: c.Recall, queries: c.Queries, seed: c.Seed, rows: c.Rows,
		count: c.Count, bits: c.Bits, effort: c.Probes,
	}
}

// Build indexes a copy of x, which is [marginal.Dense], as [knn.Exact.Build] does.
func (c Cells) Build(ctx context.Context, x marginal.Input, ids []int64) (*Index, error) {
	return c.method().build(ctx, x, ids)
}

// BuildStream is Build for rows that come in batches, as [knn.Exact.BuildStream] is. Beside
// the index, it holds at most 2²⁴ rows or 8 GiB at a time.
func (c Cells) BuildStream(ctx context.Context, batches iter.Seq2[marginal.Dense, error], id func(row int) int64) (*Index, error) {
	return c.method().buildStream(ctx, batches, id)
}

// NewSearcher implements [knn.Builder].
func (c Cells) NewSearcher(ctx context.Context, x marginal.Input, ids []int64) (knn.Searcher, error) {
	return asSearcher(c.Build(ctx, x, ids))
}

// Hamming holds the settings of an index that hashes each row to a binary code. A
// search scans all codes for those nearest to the query's, and measures their rows.
type Hamming struct {
	Metric  knn.Metric     // Euclidean, the default, or Cosine
	Recall  float64        // to reach, above 0 and up to 1; 0 means 0.95
	Queries marginal.Dense // at least 100 typical ones, to choose sizes for speed by; the recall does not need them
	Seed    uint64
	Rows    knn.Precision // in which they are kept; Float32 by default
	Family  Family

	// The index picks each of these that is 0.
	Bits       int // in a code, up to 65,536
	Candidates int // rows that a search measures; if set, Recall is not aimed at
}

func (h Hamming) method() *method {
	return &method{
		design: hammingDesign, metric: h.Metric, recall: h.Recall, queries: h.Queries, seed: h.Seed, rows: h.Rows,
		family: h.Family, bits: h.Bits, effort: h.Candidates,
	}
}

// Build indexes a copy of x, which is [marginal.Dense], as [knn.Exact.Build] does.
func (h Hamming) Build(ctx context.Context, x marginal.Input, ids []int64) (*Index, error) {
	return h.method().build(ctx, x, ids)
}

// BuildStream is Build for rows that come in batches, as [knn.Exact.BuildStream] is.
func (h Hamming) BuildStream(ctx context.Context, batches iter.Seq2[marginal.Dense, error], id func(row int) int64) (*Index, error) {
	return h.method().buildStream(ctx, batches, id)
}

// NewSearcher implements [knn.Builder].
func (h Hamming) NewSearcher(ctx context.Context, x marginal.Input, ids []int64) (knn.Searcher, error) {
	return asSearcher(h.Build(ctx, x, ids))
}

// Tables holds the settings of an index of several hash tables. A search measures the
// rows in the query's buckets, and then in the buckets that it most narrowly missed.
// A table takes 4 bytes for each row and each bucket. Few sets of rows suit it better than
// an exact search, which it then uses unless Probes is set.
type Tables struct {
	Metric  knn.Metric     // Euclidean, the default, or Cosine
	Recall  float64        // to reach, above 0 and up to 1; 0 means 0.95
	Queries marginal.Dense // at least 100 typical ones, to choose sizes for speed by; the recall does not need them
	Seed    uint64
	Rows    knn.Precision // in which they are kept; Float32 by default
	Family  Family

	// The index picks each of these that is 0.
	Count  int // of tables, up to 256
	Bits   int // in the key of a table, up to 24, and to 4 more than log₂ of a segment's rows
	Probes int // buckets that a search visits in all; if set, Recall is not aimed at
}

func (t Tables) method() *method {
	return &method{
		design: tablesDesign, metric: t.Metric, recall: t.Recall, queries: t.Queries, seed: t.Seed, rows: t.Rows,
		family: t.Family, count: t.Count, bits: t.Bits, effort: t.Probes,
	}
}

// Build indexes a copy of x, which is [marginal.Dense], as [knn.Exact.Build] does.
func (t Tables) Build(ctx context.Context, x marginal.Input, ids []int64) (*Index, error) {
	return t.method().build(ctx, x, ids)
}

// BuildStream is Build for rows that come in batches, as [knn.Exact.BuildStream] is.
func (t Tables) BuildStream(ctx context.Context, batches iter.Seq2[marginal.Dense, error], id func(row int) int64) (*Index, error) {
	return t.method().buildStream(ctx, batches, id)
}

// NewSearcher implements [knn.Builder].
func (t Tables) NewSearcher(ctx context.Context, x marginal.Input, ids []int64) (knn.Searcher, error) {
	return asSearcher(t.Build(ctx, x, ids))
}

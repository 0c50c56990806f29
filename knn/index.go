package knn

import (
	"cmp"
	"context"
	"iter"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/exact"
	"github.com/marginal/marginal/internal/search"
)

// Exact holds the settings of an index whose hits are exactly the nearest rows.
type Exact struct {
	Metric Metric    // Euclidean by default
	Rows   Precision // in which dense rows are kept; Float32 by default
}

func (e Exact) space() search.Space {
	return search.Space{Metric: search.Metric(e.Metric), Precision: search.Precision(e.Rows)}
}

// Build indexes a copy of x, which is [marginal.Dense] or [marginal.Sparse]. Row i
// has the ID ids[i], or i if ids is nil; of rows with one ID, the last counts.
// To start empty, pass no rows of the right kind, such as marginal.Dense{Dim: 128}.
// An index holds up to 2³¹−1 rows.
func (e Exact) Build(ctx context.Context, x marginal.Input, ids []int64) (*Index, error) {
	rows, err := search.VectorsOf(x)
	if err = cmp.Or(e.Metric.validate(), err); err != nil {
		return nil, named(err)
	}
	index, err := search.Build(ctx, e.space(), exact.Method{}, rows, ids)
	return (*Index)(index), named(err)
}

// BuildStream is Build for rows that come in batches, such as those of
// dataset.FvecsBatches. Row i of the stream has the ID id(i), or i if id is nil.
// Beside the index, it holds at most two million rows or 4 GiB at a time.
func (e Exact) BuildStream(ctx context.Context, batches iter.Seq2[marginal.Dense, error], id func(row int) int64) (*Index, error) {
	if err := e.Metric.validate(); err != nil {
		return nil, named(err)
	}
	index, err := search.BuildStream(ctx, e.space(), exact.Method{}, batches, id)
	return (*Index)(index), named(err)
}

// NewSearcher implements [Builder].
func (e Exact) NewSearcher(ctx context.Context, x marginal.Input, ids []int64) (Searcher, error) {
	index, err := e.Build(ctx, x, ids)
	if err != nil {
		return nil, err
	}
	return index, nil
}

// An Index is a [Searcher] whose rows can change. All its methods are safe for
// concurrent use. Searches never wait: each sees the rows as the last finished write
// left them, from its first query to its last. A write happens whole or not at all.
//
// A write indexes its own rows, and does at most about a millisecond's work more. Larger merges,
// and those that free the memory of deleted rows, run on goroutines of the index, which leave
// one core free. They end when nothing is left to merge, or when the index is garbage collected.
//
// The zero Index has no rows and cannot get any: using or saving it is [marginal.ErrValue].
type Index search.Index

func (x *Index) engine() *search.Index { return (*search.Index)(x) }

// Upsert adds a copy of each of rows under ids[i], replacing any row with that ID.
func (x *Index) Upsert(ctx context.Context, rows marginal.Input, ids []int64) error {
	v, err := search.VectorsOf(rows)
	if err == nil {
		err = x.engine().Upsert(ctx, v, ids)
	}
	return named(err)
}

// Delete removes the rows with the given IDs, and returns how many there were.
func (x *Index) Delete(ctx context.Context, ids ...int64) (int, error) {
	deleted, err := x.engine().Delete(ctx, ids)
	return deleted, named(err)
}

// Compact merges the rows into as few segments as can be and frees the deleted ones, on all the
// workers that ctx allows, while searches and writes go on. No index needs it. It makes searches
// fastest, and an approximate index of one segment then gives the hits that Build would of the same rows.
func (x *Index) Compact(ctx context.Context) error { return named(x.engine().Compact(ctx)) }

// Contains reports whether there is a row with the ID. It fails only for a mapped index.
func (x *Index) Contains(id int64) (bool, error) { return x.Snapshot().Contains(id) }

// Snapshot returns the rows as they are now, for several searches that must agree
// with each other. It copies nothing, and later writes do not change it.
func (x *Index) Snapshot() *Snapshot { return &Snapshot{x.engine().Snapshot()} }

// Len returns the number of rows.
func (x *Index) Len() int { return x.engine().Snapshot().Len() }

// Dim returns the number of features in a row.
func (x *Index) Dim() int { return x.engine().Snapshot().Dim }

// Metric returns what the distances of hits mean.
func (x *Index) Metric() Metric { return Metric(x.engine().Snapshot().Metric) }

// Rows returns copies of the rows with the given IDs, as they are stored, in an input that SearchBatch
// takes. An ID that is not there is [marginal.ErrValue].
func (x *Index) Rows(ctx context.Context, ids ...int64) (marginal.Input, error) {
	return x.Snapshot().Rows(ctx, ids...)
}

// IDs returns the IDs of the rows, ascending. It fails only for a mapped index.
func (x *Index) IDs() ([]int64, error) { return x.Snapshot().IDs() }

// Search returns the k nearest rows.
func (x *Index) Search(ctx context.Context, query []float32, k int, options ...Option) ([]Hit, error) {
	return x.AppendSearch(ctx, nil, query, k, options...)
}

// AppendSearch is Search that appends to dst. It allocates nothing if dst has room.
func (x *Index) AppendSearch(ctx context.Context, dst []Hit, query []float32, k int, options ...Option) ([]Hit, error) {
	now := Snapshot{x.engine().Snapshot()} // where Snapshot is not inlined, it allocates
	return now.AppendSearch(ctx, dst, query, k, options...)
}

// SearchSparse is Search for a query that has the given values in ascending columns, and zeros in the others.
func (x *Index) SearchSparse(ctx context.Context, columns []int32, values []float32, k int, options ...Option) ([]Hit, error) {
	return x.Snapshot().SearchSparse(ctx, columns, values, k, options...)
}

// SearchBatch returns the k nearest rows for each query. It is several times
// faster than a Search for each, and uses all the workers that ctx allows.
func (x *Index) SearchBatch(ctx context.Context, queries marginal.Input, k int, options ...Option) ([][]Hit, error) {
	return x.Snapshot().SearchBatch(ctx, queries, k, options...)
}

// Within returns the rows at a distance of radius or less.
func (x *Index) Within(ctx context.Context, query []float32, radius float64, options ...Option) ([]Hit, error) {
	now := Snapshot{x.engine().Snapshot()}
	return now.Within(ctx, query, radius, options...)
}

// WithinBatch returns the rows at a distance of radius or less for each query.
func (x *Index) WithinBatch(ctx context.Context, queries marginal.Input, radius float64, options ...Option) ([][]Hit, error) {
	return x.Snapshot().WithinBatch(ctx, queries, radius, options...)
}

package knn

import (
	"cmp"
	"context"
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/topk"
)

// A Snapshot is a [Searcher] of the rows that an [Index] had at one moment.
// It keeps their memory in use for as long as it is. Its zero value is as that of an Index.
// Saved, it loads as the index that it is of: an [Index], or an lsh.Index.
type Snapshot struct{ rows search.Snapshot }

// Len returns the number of rows.
func (s *Snapshot) Len() int { return s.rows.Len() }

// Dim returns the number of features in a row.
func (s *Snapshot) Dim() int { return s.rows.Dim }

// Metric returns what the distances of hits mean.
func (s *Snapshot) Metric() Metric { return Metric(s.rows.Metric) }

// Rows is [Index.Rows].
func (s *Snapshot) Rows(ctx context.Context, ids ...int64) (marginal.Input, error) {
	rows, err := s.rows.Rows(ctx, ids)
	if err != nil {
		return nil, named(err)
	}
	return rows.Input(), nil
}

// IDs is [Index.IDs].
func (s *Snapshot) IDs() ([]int64, error) {
	ids, err := s.rows.IDs()
	return ids, named(err)
}

// Contains is [Index.Contains].
func (s *Snapshot) Contains(id int64) (bool, error) {
	found, err := s.rows.Contains(id)
	return found, named(err)
}

// SearchSparse is [Index.SearchSparse].
func (s *Snapshot) SearchSparse(ctx context.Context, columns []int32, values []float32, k int, options ...Option) ([]Hit, error) {
	goal, err := topk.Nearest(k, options)
	if err = cmp.Or(s.rows.CheckBuilt(), err); err != nil {
		return nil, named(err)
	}
	if len(columns) != len(values) {
		return nil, fmt.Errorf("knn: %w: the query has %d columns and %d values", marginal.ErrShape, len(columns), len(values))
	}
	v, err := search.VectorsOf(marginal.Sparse{Dim: s.Dim(), Offsets: []int{0, len(columns)}, Columns: columns, Values: values})
	if err != nil {
		return nil, fmt.Errorf("knn: the query: %w", err)
	}
	hits, err := search.One[Hit](ctx, nil, s.rows, &v, goal)
	return hits, named(err)
}

// Search returns the k nearest rows.
func (s *Snapshot) Search(ctx context.Context, query []float32, k int, options ...Option) ([]Hit, error) {
	return s.AppendSearch(ctx, nil, query, k, options...)
}

// AppendSearch is Search that appends to dst. It allocates nothing if dst has room.
func (s *Snapshot) AppendSearch(ctx context.Context, dst []Hit, query []float32, k int, options ...Option) ([]Hit, error) {
	goal, err := topk.Nearest(k, options)
	if err == nil {
		dst, err = s.searchOne(ctx, dst, query, goal)
	}
	return dst, named(err)
}

// Within returns the rows at a distance of radius or less.
func (s *Snapshot) Within(ctx context.Context, query []float32, radius float64, options ...Option) ([]Hit, error) {
	var hits []Hit
	goal, err := topk.Within(radius, options)
	if err == nil {
		hits, err = s.searchOne(ctx, nil, query, goal)
	}
	return hits, named(err)
}

// SearchBatch returns the k nearest rows for each query.
func (s *Snapshot) SearchBatch(ctx context.Context, queries marginal.Input, k int, options ...Option) ([][]Hit, error) {
	var hits [][]Hit
	goal, err := topk.Nearest(k, options)
	if err == nil {
		hits, err = s.searchMany(ctx, queries, goal)
	}
	return hits, named(err)
}

// WithinBatch returns the rows at a distance of radius or less for each query.
func (s *Snapshot) WithinBatch(ctx context.Context, queries marginal.Input, radius float64, options ...Option) ([][]Hit, error) {
	var hits [][]Hit
	goal, err := topk.Within(radius, options)
	if err == nil {
		hits, err = s.searchMany(ctx, queries, goal)
	}
	return hits, named(err)
}

func (s *Snapshot) searchOne(ctx context.Context, dst []Hit, query []float32, goal topk.Goal) ([]Hit, error) {
	if len(query) != s.Dim() {
		return dst, cmp.Or(s.rows.CheckBuilt(), fmt.Errorf("%w: the query has %d features, want %d", marginal.ErrShape, len(query), s.Dim()))
	}
	v := search.Vectors{Dense: marginal.Dense{Data: query, Dim: s.Dim()}}
	if err := v.Dense.Validate(); err != nil {
		return dst, fmt.Errorf("the query: %w", err)
	}
	return search.One(ctx, dst, s.rows, &v, goal)
}

func (s *Snapshot) searchMany(ctx context.Context, queries marginal.Input, goal topk.Goal) ([][]Hit, error) {
	v, err := search.VectorsOf(queries)
	if err != nil {
		return nil, fmt.Errorf("the queries: %w", err)
	}
	return search.Batch[Hit](ctx, s.rows, &v, goal)
}

func named(err error) error { return estimator.In("knn", err) }

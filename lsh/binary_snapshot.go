package lsh

import (
	"context"
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/topk"
	"github.com/marginal/marginal/knn"
)

// A BinarySnapshot is the codes that a [BinaryIndex] had at one moment. Saved, it loads as a BinaryIndex.
type BinarySnapshot struct {
	rows search.Snapshot
	bits int
}

// Len returns the number of codes.
func (s *BinarySnapshot) Len() int { return s.rows.Len() }

// Bits returns the length of a code.
func (s *BinarySnapshot) Bits() int { return s.bits }

// IDs returns the IDs of the codes, ascending. It fails only for a mapped index.
func (s *BinarySnapshot) IDs() ([]int64, error) {
	ids, err := s.rows.IDs()
	return ids, named(err)
}

// Contains reports whether there is a code with the ID. It fails only for a mapped index.
func (s *BinarySnapshot) Contains(id int64) (bool, error) {
	found, err := s.rows.Contains(id)
	return found, named(err)
}

// Codes returns copies of the codes with the given IDs. An ID that is not there is [marginal.ErrValue].
func (s *BinarySnapshot) Codes(ctx context.Context, ids ...int64) (Codes, error) {
	rows, err := s.rows.Rows(ctx, ids)
	if err != nil {
		return Codes{}, named(err)
	}
	return Codes{Words: search.RowsAsCodes(rows.Dense.Data), Bits: s.bits}, nil
}

// Search returns the k nearest codes.
func (s *BinarySnapshot) Search(ctx context.Context, code []uint64, k int, options ...knn.Option) ([]knn.Hit, error) {
	return s.AppendSearch(ctx, nil, code, k, options...)
}

// AppendSearch is Search that appends to dst. It allocates nothing if dst has room.
func (s *BinarySnapshot) AppendSearch(ctx context.Context, dst []knn.Hit, code []uint64, k int, options ...knn.Option) ([]knn.Hit, error) {
	goal, err := topk.Nearest(k, options)
	if err != nil {
		return dst, named(err)
	}
	return s.searchOne(ctx, dst, code, goal)
}

// SearchBatch returns the k nearest codes for each query.
func (s *BinarySnapshot) SearchBatch(ctx context.Context, queries Codes, k int, options ...knn.Option) ([][]knn.Hit, error) {
	goal, err := topk.Nearest(k, options)
	if err != nil {
		return nil, named(err)
	}
	return s.searchMany(ctx, queries, goal)
}

// Within returns the codes that differ in at most radius bits.
func (s *BinarySnapshot) Within(ctx context.Context, code []uint64, radius int, options ...knn.Option) ([]knn.Hit, error) {
	goal, err := topk.Within(float64(radius), options)
	if err != nil {
		return nil, named(err)
	}
	return s.searchOne(ctx, nil, code, goal)
}

// WithinBatch returns the codes that differ in at most radius bits for each query.
func (s *BinarySnapshot) WithinBatch(ctx context.Context, queries Codes, radius int, options ...knn.Option) ([][]knn.Hit, error) {
	goal, err := topk.Within(float64(radius), options)
	if err != nil {
		return nil, named(err)
	}
	return s.searchMany(ctx, queries, goal)
}

// vectors checks that codes are like those of s, and returns them as the engine's rows.
func (s *BinarySnapshot) vectors(codes Codes) (search.Vectors, error) {
	if err := s.rows.CheckBuilt(); err != nil {
		return search.Vectors{}, err
	}
	return codes.vectors(s.bits)
}

func (s *BinarySnapshot) searchOne(ctx context.Context, dst []knn.Hit, code []uint64, goal topk.Goal) ([]knn.Hit, error) {
	query := Codes{Words: code, Bits: s.bits}
	if len(code) != query.words() && s.bits > 0 {
		return dst, fmt.Errorf("lsh: %w: the query has %d words, want %d", marginal.ErrShape, len(code), query.words())
	}
	v, err := s.vectors(query)
	if err != nil {
		return dst, named(err)
	}
	dst, err = search.One(ctx, dst, s.rows, &v, goal)
	return dst, named(err)
}

func (s *BinarySnapshot) searchMany(ctx context.Context, queries Codes, goal topk.Goal) ([][]knn.Hit, error) {
	v, err := s.vectors(queries)
	if err != nil {
		return nil, named(err)
	}
	hits, err := search.Batch[knn.Hit](ctx, s.rows, &v, goal)
	return hits, named(err)
}

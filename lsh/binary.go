package lsh

import (
	"context"

	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/knn"
)

// Binary builds indexes of codes that the caller brings, such as perceptual hashes or
// binary embeddings, of up to 2²⁴ bits. It has no settings.
type Binary struct{}

// Build indexes a copy of codes. Code i has the ID ids[i], or i if ids is nil; of
// codes with one ID, the last counts. To start empty, pass Codes{Bits: 64} or the like.
func (Binary) Build(ctx context.Context, codes Codes, ids []int64) (*BinaryIndex, error) {
	rows, err := codes.vectors(codes.Bits)
	if err != nil {
		return nil, named(err)
	}
	engine, err := search.Build(ctx, search.Space{Metric: search.Hamming}, binaryMethod{codes.Bits}, rows, ids)
	if err != nil {
		return nil, named(err)
	}
	return &BinaryIndex{engine, codes.Bits}, nil
}

// A BinaryIndex finds exactly the codes nearest to a query. A hit's Distance is the
// number of bits in which they differ. In all else it behaves as a [knn.Index] does:
// the order of hits, the options, and writes during searches. It holds each code
// twice, once in the layout that the scan reads; a mapped index needs only that in memory.
type BinaryIndex struct {
	engine *search.Index
	bits   int
}

// Upsert adds a copy of each code under ids[i], replacing any code with that ID.
func (x *BinaryIndex) Upsert(ctx context.Context, codes Codes, ids []int64) error {
	rows, err := x.Snapshot().vectors(codes)
	if err == nil {
		err = x.engine.Upsert(ctx, rows, ids)
	}
	return named(err)
}

// Delete removes the codes with the given IDs, and returns how many there were.
func (x *BinaryIndex) Delete(ctx context.Context, ids ...int64) (int, error) {
	deleted, err := x.engine.Delete(ctx, ids)
	return deleted, named(err)
}

// Compact is [knn.Index.Compact].
func (x *BinaryIndex) Compact(ctx context.Context) error { return named(x.engine.Compact(ctx)) }

// Contains reports whether there is a code with the ID. It fails only for a mapped index.
func (x *BinaryIndex) Contains(id int64) (bool, error) { return x.Snapshot().Contains(id) }

// Snapshot returns the codes as they are now. Later writes do not change it.
func (x *BinaryIndex) Snapshot() *BinarySnapshot { return &BinarySnapshot{x.engine.Snapshot(), x.bits} }

// Len returns the number of codes.
func (x *BinaryIndex) Len() int { return x.engine.Snapshot().Len() }

// Bits returns the length of a code.
func (x *BinaryIndex) Bits() int { return x.bits }

// IDs returns the IDs of the codes, ascending. It fails only for a mapped index.
func (x *BinaryIndex) IDs() ([]int64, error) { return x.Snapshot().IDs() }

// Codes returns copies of the codes with the given IDs, as [knn.Index.Rows] does of rows.
// An ID that is not there is [github.com/marginal/marginal.ErrValue].
func (x *BinaryIndex) Codes(ctx context.Context, ids ...int64) (Codes, error) {
	return x.Snapshot().Codes(ctx, ids...)
}

// Search returns the k nearest codes.
func (x *BinaryIndex) Search(ctx context.Context, code []uint64, k int, options ...knn.Option) ([]knn.Hit, error) {
	return x.AppendSearch(ctx, nil, code, k, options...)
}

// AppendSearch is Search that appends to dst. It allocates nothing if dst has room.
func (x *BinaryIndex) AppendSearch(ctx context.Context, dst []knn.Hit, code []uint64, k int, options ...knn.Option) ([]knn.Hit, error) {
	now := BinarySnapshot{x.engine.Snapshot(), x.bits} // where Snapshot is not inlined, it allocates
	return now.AppendSearch(ctx, dst, code, k, options...)
}

// SearchBatch returns the k nearest codes for each query.
func (x *BinaryIndex) SearchBatch(ctx context.Context, queries Codes, k int, options ...knn.Option) ([][]knn.Hit, error) {
	return x.Snapshot().SearchBatch(ctx, queries, k, options...)
}

// Within returns the codes that differ in at most radius bits.
func (x *BinaryIndex) Within(ctx context.Context, code []uint64, radius int, options ...knn.Option) ([]knn.Hit, error) {
	now := BinarySnapshot{x.engine.Snapshot(), x.bits}
	return now.Within(ctx, code, radius, options...)
}

// WithinBatch returns the codes that differ in at most radius bits for each query.
func (x *BinaryIndex) WithinBatch(ctx context.Context, queries Codes, radius int, options ...knn.Option) ([][]knn.Hit, error) {
	return x.Snapshot().WithinBatch(ctx, queries, radius, options...)
}

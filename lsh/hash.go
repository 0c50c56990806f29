package lsh

import (
	"cmp"
	"context"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/knn"
)

// Hash holds the settings of a function from rows to binary codes, for those who keep
// the codes themselves or put them in a [Binary] index.
type Hash struct {
	Metric knn.Metric // that the codes should follow: Euclidean, the default, or Cosine
	Bits   int        // in a code, up to 65,536, rounded down to whole directions; 0 means 256
	Family Family
	Seed   uint64
}

// Fit learns the directions and split points from a sample of x.
func (h Hash) Fit(ctx context.Context, x marginal.Dense) (*Hasher, error) {
	bits := cmp.Or(h.Bits, 256)
	space := search.Space{Metric: search.Metric(h.Metric), Dim: x.Dim}
	err := cmp.Or(checkMetric(h.Metric), h.Family.validate(), h.Family.checkBits(bits), marginal.Dataset{X: x}.Validate())
	if err == nil {
		err = space.CheckRows(&search.Vectors{Dense: x})
	}
	if err != nil {
		return nil, named(err)
	}
	count := bits / h.Family.splits()
	p, err := h.Family.fit(ctx, search.MatrixOf(x), space.Metric, count, count, h.Seed)
	if err != nil {
		return nil, named(err)
	}
	return &Hasher{p}, nil
}

// A Hasher turns rows into codes, such that near rows differ in few bits.
// It is immutable and safe for concurrent use.
type Hasher struct{ projection *projection }

// Codes returns the code of each row.
func (h *Hasher) Codes(ctx context.Context, x marginal.Dense) (Codes, error) {
	p := h.projection
	if p == nil {
		return Codes{}, named(search.ErrZero)
	}
	space := search.Space{Metric: p.frame.Metric, Dim: p.directions.Dim}
	if err := cmp.Or(x.Validate(), space.CheckRows(&search.Vectors{Dense: x})); err != nil {
		return Codes{}, named(err)
	}
	codes := Codes{Words: make([]uint64, x.Len()*p.words()), Bits: len(p.splits.Data)}
	x.Dim = space.Dim // even if there are no rows
	if err := p.eachRow(ctx, search.MatrixOf(x), func(row int, along []float32, _ []uint64) { p.hash(codes.Row(row), along) }); err != nil {
		return Codes{}, named(err)
	}
	return codes, nil
}

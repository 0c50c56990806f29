package feature

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/kmeans"
	"github.com/marginal/marginal/internal/simd"
)

// KMeans finds centres that lie close to the rows, by Lloyd's algorithm from a
// greedy k-means++ start. It stops when a move gains under one part in 100,000.
// The result is a local optimum, which depends on Seed and on the order of the rows.
//
// As a step, it maps a row to its Euclidean distance from each centre. Centres are
// dense even for sparse rows; more than 1 GiB of them, or sparse rows of more than
// 2²⁶ features, are [marginal.ErrTooLarge].
type KMeans struct {
	// K is the number of centres, at most the number of rows. 0 means 8, or every
	// row if there are fewer. If it exceeds the distinct rows, some centres repeat.
	K int
	// MaxIterations limits the moves of the centres. 0 means 300.
	MaxIterations int
	// OneHot maps a row to a sparse one instead, with a 1 for its nearest centre.
	OneHot bool
	Seed   uint64
}

// Fit clusters dense or sparse rows. If its error is [marginal.ErrNotConverged],
// the codebook holds the best centres reached.
func (m KMeans) Fit(ctx context.Context, data marginal.Dataset) (*Codebook, error) {
	rows := weightedRows(data)
	s := kmeans.Settings{K: cmp.Or(m.K, min(8, rows)), Iterations: m.MaxIterations, Weights: data.Weights, Seed: m.Seed}
	fit := func(dim int, cluster func() (*kmeans.Result, error)) (*Codebook, error) {
		switch {
		case s.K > rows:
			return nil, fmt.Errorf("%w: %d rows for %d centres", marginal.ErrEmpty, rows, s.K)
		case s.K > maxValues/dim:
			return nil, fmt.Errorf("%w: %d centres of %d features; the limit is %d values", marginal.ErrTooLarge, s.K, dim, maxValues)
		}
		result, err := cluster()
		if err != nil {
			return nil, err
		}
		if !result.Converged {
			err = fmt.Errorf("%w: the centres were still moving; raise MaxIterations", marginal.ErrNotConverged)
		}
		return newCodebook(marginal.Dense{Data: result.Centres, Dim: dim}, result.Inertia, m.OneHot), err
	}
	return fitEachFeature(ctx, data, func(x marginal.Dense) (*Codebook, error) {
		return fit(x.Dim, func() (*kmeans.Result, error) { return kmeans.Fit(ctx, x.Data, x.Dim, s) })
	}, func(x marginal.Sparse) (*Codebook, error) {
		return fit(x.Dim, func() (*kmeans.Result, error) { return kmeans.FitSparse(ctx, x, s) })
	})
}

// Learn implements [marginal.Step].
func (m KMeans) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnt(m.Fit(ctx, data))
}

// A Codebook is the centres that [KMeans] found, or that [CodebookParameters] gave.
type Codebook struct {
	centres marginal.Dense
	inertia float64
	oneHot  bool

	packed    func() *kmeans.Codebook
	forSparse func() (centres stripTable, squaredNorms []float64)
}

func newCodebook(centres marginal.Dense, inertia float64, oneHot bool) *Codebook {
	b := &Codebook{centres: centres, inertia: inertia, oneHot: oneHot}
	b.packed = sync.OnceValue(func() *kmeans.Codebook { return kmeans.NewCodebook(centres) })
	b.forSparse = sync.OnceValues(func() (stripTable, []float64) {
		norms := make([]float64, centres.Len())
		for c := range norms {
			norms[c] = simd.Dot64(centres.Row(c), centres.Row(c))
		}
		return newStripTable(centres), norms
	})
	return b
}

// Centres returns the centres, one a row.
func (b *Codebook) Centres() marginal.Dense { return cloneDense(b.centres) }

// Inertia returns the weighted sum of squared distances from the training rows to
// their centres.
func (b *Codebook) Inertia() float64 { return b.inertia }

// Assign returns the nearest centre of each dense or sparse row. Of centres that
// are equally near, to within rounding, it takes any, but always the same one.
func (b *Codebook) Assign(ctx context.Context, x marginal.Input) ([]int, error) {
	if err := marginal.Validate(x); err != nil {
		return nil, named(err)
	}
	nearest, err := b.assign(ctx, marginal.Nodes(x))
	if err != nil {
		return nil, named(err)
	}
	index := make([]int, len(nearest))
	for i, c := range nearest {
		index[i] = int(c)
	}
	return index, nil
}

func (b *Codebook) assign(ctx context.Context, x marginal.Input) ([]int32, error) {
	x, err := conform(b, x)
	if err != nil {
		return nil, err
	}
	return byKind(x,
		func(x marginal.Dense) ([]int32, error) { return b.packed().Assign(ctx, x) },
		func(x marginal.Sparse) ([]int32, error) { return kmeans.AssignSparse(ctx, b.centres.Data, x) })
}

// Transform returns a feature for each centre, as [KMeans] describes.
func (b *Codebook) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	if !b.oneHot {
		return transformNumbers(ctx, b, x)
	}
	return mapNodes(ctx, x, func(x marginal.Input) (marginal.Input, error) {
		nearest, err := b.assign(ctx, x)
		n := len(nearest)
		return marginal.Sparse{Offsets: array.Range[int](0, n+1), Columns: nearest, Values: slices.Repeat([]float32{1}, n), Dim: b.centres.Len()}, err
	})
}

// AppendRow implements [RowTransformer].
func (b *Codebook) AppendRow(dst, row []float32) ([]float32, error) {
	return appendRow(dst, row, b.centres.Dim, b.centres.Len(), func(dst, x marginal.Dense) {
		if !b.oneHot {
			b.mapDense(dst, x)
			return
		}
		clear(dst.Data)
		dst.Data[b.packed().Nearest(x.Data)] = 1
	})
}

func (b *Codebook) dims() (in, out int) { return b.centres.Dim, b.centres.Len() }

func (b *Codebook) mapDense(dst, x marginal.Dense) {
	group := max(8192/x.Dim, 8) // centres that stay in the cache while the rows pass
	for from := 0; from < dst.Dim; from += group {
		to := min(from+group, dst.Dim)
		for i := range x.Len() {
			simd.SquaredDistanceRows(dst.Row(i)[from:to], x.Row(i), b.centres.Slice(from, to).Data)
		}
	}
	for i := range x.Len() {
		out := dst.Row(i)
		for c, v := range out {
			square := float64(v)
			if square < 1e-30 || square > 1e38 { // the root may fit where the square does not
				square = simd.SquaredDistance64(x.Row(i), b.centres.Row(c))
			}
			out[c] = float32(math.Sqrt(square))
		}
	}
}

func (b *Codebook) mapSparse(ctx context.Context, x marginal.Sparse) (marginal.Input, error) {
	centres, norms := b.forSparse()
	return centres.mapRows(ctx, x, len(norms), func(dst []float32, dots []float64, i, first int) {
		columns, values := x.Row(i)
		own := simd.Dot64(values, values)
		for c, dot := range dots {
			norm := norms[first+c]
			square := own + norm - 2*dot
			if square < 0x1p-20*norm { // it has cancelled
				square = kmeans.SparseDistance(columns, values, b.centres.Row(first+c), norm)
			}
			dst[c] = float32(math.Sqrt(square))
		}
	})
}

// span returns the integers from lo up to hi.
func span(lo, hi int) []int {
	out := make([]int, hi-lo)
	for i := range out {
		out[i] = lo + i
	}
	return out
}

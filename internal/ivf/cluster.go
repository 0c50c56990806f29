package ivf

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/kmeans"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A block is the points and heads of some rows.
type block struct {
	points, heads, inputs marginal.Dense
	row                   []float32
	norms                 []float64 // +Inf for a point out of range
}

func (f *File) place(b *block, x *search.Matrix, rows []int32) {
	b.points, b.norms = marginal.Dense{Data: array.Resize(b.points.Data, len(rows)*x.Dim), Dim: x.Dim}, array.Resize(b.norms, len(rows))
	for i, row := range rows {
		p := f.frame.Place(b.points.Row(i), x.Row(int(row), &b.row))
		b.norms[i] = p.Norm
		if p.OutOfRange() {
			b.norms[i] = p.Err
		}
	}
}

// eachBlock calls do, in parallel, with the points and heads of rows[first:], a few at a time.
func (f *File) eachBlock(ctx context.Context, x *search.Matrix, rows []int32, do func(b *block, first int) error) error {
	size := max(1<<15/x.Dim, 48)
	return work.ForWith(ctx, search.CeilDiv(len(rows), size), func() *block { return new(block) }, func(b *block, i int) error {
		f.place(b, x, rows[i*size:min((i+1)*size, len(rows))])
		b.heads = f.heads(b.heads.Data, b.points)
		return do(b, i*size)
	})
}

// maxNorm is the length to which clustering shortens a point. Typical ones have length 1,
// and a far longer one would cost them their precision.
const maxNorm = 64

// Under inner products, k-means sees a point's direction and the logarithm of its length.
const (
	leastNorm    = 0.25 // the length below which a direction counts for less
	lengthWeight = 1.5  // of the logarithm
)

// shorten limits the length of a block's points, or of their heads.
func (b *block) shorten(vectors marginal.Dense) {
	for i, norm := range b.norms {
		if norm > maxNorm {
			simd.ScaleBy(vectors.Row(i), vectors.Row(i), maxNorm/norm)
		}
	}
}

// kmeansInputs returns what k-means clusters for a block: its heads or, for inner products, their directions and the
// logarithms of their lengths. The long rows, which are most hits, then have tight cells of their own.
func (f *File) kmeansInputs(b *block) marginal.Dense {
	if !f.byProducts() {
		return b.heads
	}
	dim := b.heads.Dim
	b.inputs = marginal.Dense{Data: array.Resize(b.inputs.Data, len(b.norms)*(dim+1)), Dim: dim + 1}
	for i, norm := range b.norms {
		norm = max(norm, leastNorm)
		simd.ScaleBy(b.inputs.Row(i)[:dim], b.heads.Row(i), 1/norm)
		b.inputs.Row(i)[dim] = float32(lengthWeight * math.Log(min(norm, maxNorm)))
	}
	return b.inputs
}

// cluster learns the axes and the centres from a sample of the rows, and returns what assigns k-means inputs to cells.
func (f *File) cluster(ctx context.Context, x *search.Matrix, rows []int32, count int, seed uint64) (*kmeans.Codebook, error) {
	var few block
	f.place(&few, x, rows[:min(len(rows), max(2*count, 4096))])
	if f.byProducts() { // cells go by direction, so the axes must keep what near directions share
		for i, norm := range few.norms {
			simd.ScaleBy(few.points.Row(i), few.points.Row(i), 1/max(norm, leastNorm))
		}
	} else {
		few.shorten(few.points)
	}
	basis, err := chooseAxes(ctx, few.points, count, seed)
	if err != nil {
		return nil, err
	}
	f.setAxes(basis)
	f.centres.Dim = cmp.Or(basis.Len(), headWidth(x.Dim))
	inputs := marginal.Dense{Dim: f.kmeansInputs(&block{heads: f.centres}).Dim}
	inputs.Data = make([]float32, len(rows)*inputs.Dim)
	err = f.eachBlock(ctx, x, rows, func(b *block, first int) error {
		if !f.byProducts() {
			b.shorten(b.heads)
		}
		copy(inputs.Data[first*inputs.Dim:], f.kmeansInputs(b).Data)
		return nil
	})
	if err != nil {
		return nil, err
	}
	fit, err := kmeans.Fit(ctx, inputs.Data, inputs.Dim, kmeans.Settings{K: count, Iterations: 6, Seed: seed})
	if err != nil {
		return nil, err
	}
	inputs.Data = fit.Centres
	if f.centres.Data = inputs.Data; f.byProducts() { // a centre is its mean direction at its mean length
		f.centres.Data = make([]float32, count*f.centres.Dim)
		for i := range count {
			simd.ScaleBy(f.centres.Row(i), inputs.Row(i)[:f.centres.Dim], math.Exp(float64(inputs.Row(i)[f.centres.Dim])/lengthWeight))
		}
	}
	return kmeans.NewCodebook(inputs), nil
}

// assign gives each of the rows a slot in its nearest cell, and sets the moments of the squared residuals.
func (f *File) assign(ctx context.Context, book *kmeans.Codebook, x *search.Matrix, rows []int32) error {
	nearest, squares := make([]int32, len(rows)), make([]float64, len(rows))
	err := f.eachBlock(ctx, x, rows, func(b *block, first int) error {
		found, err := book.Assign(ctx, f.kmeansInputs(b))
		for i, cell := range found {
			head := b.heads.Row(i)
			outside := max(b.norms[i]*b.norms[i]-simd.Dot64(head, head), 0)
			nearest[first+i], squares[first+i] = cell, simd.SquaredDistance64(head, f.centres.Row(int(cell)))+outside
		}
		return err
	})
	if err != nil {
		return err
	}
	count, farthest := f.centres.Len(), f.findStrays(rows, nearest, squares)
	f.cells = make([]cell, count+1)
	sums := make([][2]float64, count+1)
	for i := range nearest {
		if squares[i] > farthest {
			nearest[i] = int32(f.overflow())
		}
		f.cells[nearest[i]].size++
		sums[nearest[i]][0] += squares[i]
		sums[nearest[i]][1] += squares[i] * squares[i]
	}
	f.meanSquares, f.variances = make([]float32, count), make([]float32, count)
	for i := range f.meanSquares {
		size := float64(max(f.cells[i].size, 1))
		mean := sums[i][0] / size
		f.meanSquares[i], f.variances[i] = float32(mean), float32(max(sums[i][1]/size-mean*mean, 0))
	}
	f.rows = slices.Repeat([]int32{-1}, f.layOut()*simd.LookupTile)
	filled := make([]int32, len(f.cells))
	for i, at := range nearest {
		f.slots(&f.cells[at])[filled[at]] = rows[i]
		filled[at]++
	}
	return nil
}

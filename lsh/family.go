package lsh

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/pca"
	"github.com/marginal/marginal/internal/rotation"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A Family says how rows become bits. Each bit tells on which side of a split point
// a row lies along some direction. The split points are quantiles of the data, so
// every bit is informative wherever the data lie. The zero value takes random
// directions and splits each at its median; below 16 dimensions the quantiles vary
// from one direction to the next.
type Family struct {
	// Splits is the number of split points, and so of bits, for each direction, up
	// to 8. Several suit rows of few dimensions. 0 means 1.
	Splits int
	// PCA, if not 0, keeps the directions within so many principal axes.
	PCA int
	// ITQ turns the directions so that the rows lie far from the splits (iterative
	// quantisation). It works within at most 256 principal axes.
	ITQ bool
}

const (
	mostSplits   = 8
	mostCodeBits = 1 << 16
	mostITQAxes  = 256
)

func (f Family) validate() error {
	if f.Splits < 0 || f.Splits > mostSplits || f.PCA < 0 {
		return fmt.Errorf("%w: Splits is %d and PCA is %d, want 0 to %d and 0 or more", marginal.ErrSetting, f.Splits, f.PCA, mostSplits)
	}
	return nil
}

func (f Family) checkBits(bits int) error {
	if bits > mostCodeBits {
		return fmt.Errorf("%w: Bits is %d, and the limit is %d", marginal.ErrTooLarge, bits, mostCodeBits)
	}
	if bits < f.splits() {
		return fmt.Errorf("%w: Bits is %d, too few for a direction of %d", marginal.ErrSetting, bits, f.splits())
	}
	return nil
}

func (f Family) splits() int { return max(f.Splits, 1) }

// A projection is fitted directions and their split points.
type projection struct {
	frame      *search.Frame
	directions marginal.Dense
	packed     *simd.Packed
	splits     marginal.Dense // ascending, for each direction
}

// fit learns so many directions. ITQ turns them in groups of at most block.
func (f Family) fit(ctx context.Context, x search.Matrix, metric search.Metric, count, block int, seed uint64) (*projection, error) {
	const sampleSize = 4096
	frame, sample := search.NewFrame(x, metric, sampleSize)
	random := rand.New(rand.NewPCG(seed, 3))
	p, axes := &projection{frame: frame}, min(f.PCA, x.Dim)
	if f.ITQ {
		axes = min(cmp.Or(axes, x.Dim), block, mostITQAxes)
	}
	var err error
	if p.directions, err = rotation.Axes(ctx, random, count, cmp.Or(axes, x.Dim)); err != nil {
		return nil, err
	}
	if axes > 0 {
		basis, err := pca.Fit(ctx, sample.Data, x.Dim, pca.Settings{Components: axes, Rough: true, Seed: seed})
		if err != nil {
			return nil, err
		}
		principal := marginal.Dense{Data: basis.Axes, Dim: x.Dim}
		if f.ITQ {
			if err := quantiseIteratively(ctx, p.directions, times(sample, packRows(principal))); err != nil {
				return nil, err
			}
		}
		p.directions = times(p.directions, packColumns(principal))
	}
	p.packed = packRows(p.directions)
	// Quantiles need no guard against outliers, and must not overlook a far cluster.
	sample = search.SampleRows(x, sampleSize)
	for i := range sample.Len() {
		frame.Place(sample.Row(i), sample.Row(i))
	}
	// In few dimensions, planes that all meet at the median would tell only a row's bearing from it.
	stagger := max(1-float64(cmp.Or(axes, x.Dim))/16, 0) * max(1-float64(cmp.Or(axes, x.Dim))/float64(count), 0)
	return p, p.split(ctx, sample, f.splits(), stagger)
}

// split puts each split point halfway between the two rows at its quantile. The
// quantiles of a direction are evenly spaced, and shifted by up to stagger spaces.
func (p *projection) split(ctx context.Context, sample marginal.Dense, splits int, stagger float64) error {
	n, packed := sample.Len(), packRows(sample)
	p.splits = marginal.Dense{Data: make([]float32, p.directions.Len()*splits), Dim: splits}
	const together = 12 // directions
	newRoom := func() []float32 { return make([]float32, together*n) }
	return work.ForWith(ctx, search.CeilDiv(p.directions.Len(), together), newRoom, func(along []float32, group int) error {
		first := group * together
		count := min(together, p.directions.Len()-first)
		simd.MulPacked(along, n, p.directions.Data[first*sample.Dim:], sample.Dim, count, packed)
		for i := range count {
			shift := stagger * (2*math.Mod(0.5+float64(first+i)*math.Phi, 1) - 1)
			for s := range splits {
				p.splits.Row(first + i)[s] = between(along[i*n:][:n], int((float64(s+1)+shift)*float64(n)/float64(splits+1)))
			}
		}
		return nil
	})
}

// between returns the point halfway between the values of rank at − 1 and at, counting from 0,
// or the least value if at is 0. It reorders them.
func between(values []float32, at int) float32 {
	above := array.Nth(values, at)
	return slices.Max(values[:max(at, 1)])/2 + above/2
}

func packRows(x marginal.Dense) *simd.Packed {
	p := new(simd.Packed)
	p.PackRows(x.Data, x.Len(), x.Dim, x.Dim)
	return p
}

func packColumns(x marginal.Dense) *simd.Packed {
	p := new(simd.Packed)
	p.PackColumns(x.Data, x.Dim, x.Len(), x.Dim)
	return p
}

// times returns the products of the rows of a with the vectors of b.
func times(a marginal.Dense, b *simd.Packed) marginal.Dense {
	c := marginal.Dense{Data: make([]float32, a.Len()*b.Len()), Dim: b.Len()}
	simd.MulPacked(c.Data, c.Dim, a.Data, a.Dim, a.Len(), b)
	return c
}

// rowsRoom is the points of a few rows, their coordinates, and a code.
var rowsRoom search.Pool[hashed]

// eachRow calls do, in parallel, with each row's coordinates along the directions, and room for its code.
func (p *projection) eachRow(ctx context.Context, x search.Matrix, do func(row int, along []float32, code []uint64)) error {
	const together = 24
	count := p.packed.Len()
	return work.Ranges(ctx, x.Len(), together*max(1<<19/len(p.directions.Data), 1), func(lo, hi int) error {
		h := rowsRoom.Get()
		defer rowsRoom.Put(h)
		h.point, h.along, h.code = array.Resize(h.point, together*x.Dim), array.Resize(h.along, together*count), array.Resize(h.code, p.words())
		for ; lo < hi; lo += together {
			rows := min(together, hi-lo)
			for i := range rows {
				p.frame.Place(h.point[i*x.Dim:][:x.Dim], x.Row(lo+i, &h.row))
			}
			simd.MulPacked(h.along, count, h.point, x.Dim, rows, p.packed)
			for i := range rows {
				do(lo+i, h.along[i*count:][:count], h.code)
			}
		}
		return nil
	})
}

// hashed is a query's coordinates along the directions, and its code.
type hashed struct {
	point, along, row []float32
	code              []uint64
}

// project fills in the walk's coordinates. It fails if the query is out of range.
func (p *projection) project(w *walk) bool {
	h := &w.hashed
	h.point, h.along = array.Resize(h.point, len(w.Dense)), array.Resize(h.along, p.packed.Len())
	if p.frame.Place(h.point, w.Dense).OutOfRange() {
		return false
	}
	simd.MulPacked(h.along, len(h.along), h.point, len(h.point), 1, p.packed)
	w.Cost += simd.ProjectionCost*float64(len(p.directions.Data)) + float64(len(p.splits.Data))
	return true
}

func (p *projection) words() int { return search.CeilDiv(len(p.splits.Data), 64) }

// hash sets bit s of code if the row lies above split point s.
func (p *projection) hash(code []uint64, along []float32) {
	if p.splits.Dim == 1 {
		simd.Above(code, along, p.splits.Data)
		return
	}
	var word uint64
	bit := 0
	for i, v := range along {
		for _, split := range p.splits.Data[i*p.splits.Dim:][:p.splits.Dim] {
			word |= above(v, split) << (bit % 64)
			if bit++; bit%64 == 0 {
				code[bit/64-1], word = word, 0
			}
		}
	}
	if bit%64 != 0 {
		code[bit/64] = word
	}
}

// above is 1 if v > split, and 0 if not. It compiles to no branch.
func above(v, split float32) (bit uint64) {
	if v > split {
		bit = 1
	}
	return bit
}

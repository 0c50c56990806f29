package feature

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/mixture"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A Pooler is a fitted [Fisher], [VLAD] or [BagOfWords]. It maps [Sets] to dense rows.
type Pooler struct {
	kind          pooling
	projection    *Projection
	positionScale float64 // of the two features that follow the components; 0 if there are none
	pyramid       []Grid
	mixture       *Mixture  // for Fisher vectors
	codebook      *Codebook // for the others

	k          int
	origins    []float64 // the means or centres
	deviations []float64 // of the mixture
}

// fisherCutoff is the share of a descriptor's greatest posterior under which the others may be dropped.
const fisherCutoff = 1e-4

const maxPooledValues = 1 << 24

// Projection returns the PCA of the descriptors.
func (p *Pooler) Projection() *Projection { return p.projection }

// Mixture returns the mixture of a [Fisher], or nil. Its features are those of the
// projection, followed by any positions, centred and scaled.
func (p *Pooler) Mixture() *Mixture { return p.mixture }

// Codebook returns the centres of a [VLAD] or a [BagOfWords], or nil. Their features are as for [Pooler.Mixture].
func (p *Pooler) Codebook() *Codebook { return p.codebook }

// Dim returns the length of a pooled vector.
func (p *Pooler) Dim() int { return p.cells() * p.k * p.valuesPerComponent() }

// dim returns the length of a reduced descriptor.
func (p *Pooler) dim() int {
	if p.positionScale > 0 {
		return len(p.projection.variances) + 2
	}
	return len(p.projection.variances)
}

func (p *Pooler) valuesPerComponent() int { return max(int(p.kind)*p.dim(), 1) }

func (p *Pooler) cells() (n int) {
	for _, g := range p.pyramid {
		n += g.Columns * g.Rows
	}
	return max(n, 1)
}

func (p *Pooler) checkSize(k int) error {
	if k > maxPooledValues/p.cells()/p.valuesPerComponent() {
		return fmt.Errorf("%w: %d cells of %d components of %d values; the limit is %d values in a vector",
			marginal.ErrTooLarge, p.cells(), k, p.valuesPerComponent(), maxPooledValues)
	}
	return checkComponents(k, p.dim())
}

// prepare derives the fields that are not saved.
func (p *Pooler) prepare() {
	if p.mixture == nil {
		p.k, p.origins = p.codebook.centres.Len(), mixture.Widen(p.codebook.centres.Data)
		return
	}
	m := p.mixture.model
	p.k, p.origins, p.deviations = len(m.Weights), m.Means, make([]float64, len(m.Variances))
	for j, v := range m.Variances {
		p.deviations[j] = math.Sqrt(v)
	}
}

// Transform returns a dense row for each of some [Sets]. It holds one set at a time for each worker.
func (p *Pooler) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	return mapNodes(ctx, x, func(x marginal.Input) (marginal.Input, error) {
		sets, err := asSets(x)
		if err != nil {
			return nil, err
		}
		if sets.Len() > math.MaxInt/4/p.Dim() {
			return nil, fmt.Errorf("%w: %d rows of %d values", marginal.ErrTooLarge, sets.Len(), p.Dim())
		}
		ctx, advance := marginal.StartTask(ctx, "pooling", sets.Len())
		out := marginal.Dense{Data: make([]float32, sets.Len()*p.Dim()), Dim: p.Dim()}
		return out, work.ForWith(ctx, sets.Len(), func() *poolingState { return &poolingState{Pooler: p} }, func(state *poolingState, row int) error {
			s, err := sets.at(ctx, row)
			if err != nil {
				return err
			}
			if err := state.pool(ctx, out.Row(row), s); err != nil {
				return sets.inRow(row, err)
			}
			advance(1)
			return nil
		})
	})
}

// checkSet checks a set that is not empty.
func (p *Pooler) checkSet(s Set) error {
	needsPositions := p.positionScale > 0 || slices.ContainsFunc(p.pyramid, func(g Grid) bool { return g != Grid{1, 1} })
	switch {
	case s.Dim != len(p.projection.mean):
		return fmt.Errorf("%w: the descriptors have %d features, want %d", marginal.ErrShape, s.Dim, len(p.projection.mean))
	case needsPositions && len(s.Positions) == 0:
		return fmt.Errorf("%w: the descriptors have no positions, and the pooling uses them", marginal.ErrShape)
	}
	return nil
}

// reduce sets dst to the principal components, and any positions, of up to
// [mixture.BlockRows] descriptors. The buffer has room for those descriptors.
func (p *Pooler) reduce(dst marginal.Dense, buffer []float32, s Set, lo, hi int) {
	x, pr := s.rows(buffer, lo, hi), p.projection
	simd.CentreRows(buffer[:len(x.Data)], x.Data, pr.mean, blockOfOnes[:hi-lo])
	simd.MulPacked(dst.Data, dst.Dim, buffer, s.Dim, hi-lo, pr.byAxis())
	if p.positionScale == 0 {
		return
	}
	for i, at := range s.Positions[lo:hi] {
		xy := dst.Data[(i+1)*dst.Dim-2:][:2]
		xy[0], xy[1] = float32(float64(at.X-0.5)*p.positionScale), float32(float64(at.Y-0.5)*p.positionScale)
	}
}

var blockOfOnes = slices.Repeat([]float64{1}, mixture.BlockRows)

// A poolingState is one worker's memory.
type poolingState struct {
	*Pooler
	descriptors, reduced []float32
	byCell               []mixture.Assignment
	sums                 mixture.Expectation // of each component in each cell
	vector               []float64
}

// pool sets dst, which holds zeros, to the vector of s.
func (p *poolingState) pool(ctx context.Context, dst []float32, s Set) error {
	if s.Len() == 0 {
		return nil
	}
	if err := p.checkSet(s); err != nil {
		return err
	}
	dim := p.dim()
	p.sums.Reset(p.cells()*p.k, min(int(p.kind), 1)*dim)
	p.descriptors, p.reduced = array.Resize(p.descriptors, mixture.BlockRows*s.Dim), array.Resize(p.reduced, mixture.BlockRows*dim)
	for lo := 0; lo < s.Len(); lo += mixture.BlockRows {
		hi := min(lo+mixture.BlockRows, s.Len())
		x := marginal.Dense{Data: p.reduced[:(hi-lo)*dim], Dim: dim}
		p.reduce(x, p.descriptors, s, lo, hi)
		simd.Prefetch(s.Bytes[min(hi*s.Dim, len(s.Bytes)):min((hi+mixture.BlockRows)*s.Dim, len(s.Bytes))])
		if at := simd.FirstNonFinite(x.Data); at >= 0 {
			return fmt.Errorf("%w: the components of descriptor %d overflow float32", marginal.ErrNotFinite, lo+at/dim)
		}
		if err := p.add(ctx, x, s.Positions[min(lo, len(s.Positions)):]); err != nil {
			return err
		}
	}
	p.finish(dst)
	return nil
}

// add adds a block of reduced descriptors to the sums.
func (p *poolingState) add(ctx context.Context, x marginal.Dense, positions []Position) error {
	switch {
	case p.kind != fisherVector:
		nearest, err := p.codebook.packed().Assign(ctx, x)
		if err != nil {
			return err
		}
		p.sums.Assignments = mixture.AppendNearest(p.sums.Assignments[:0], nearest)
	case len(p.pyramid) == 0:
		p.sums.Expect(p.mixture.model, x, blockOfOnes[:x.Len()], fisherCutoff)
		return ctx.Err()
	default:
		p.sums.Compute(p.mixture.model, x, fisherCutoff)
	}
	p.sums.Add(x, p.spread(p.sums.Assignments, positions), nil, p.origins)
	return ctx.Err()
}

// spread repeats the assignments for each grid, with the components of the row's cell.
func (p *poolingState) spread(assignments []mixture.Assignment, positions []Position) []mixture.Assignment {
	if len(p.pyramid) == 0 {
		return assignments
	}
	p.byCell = p.byCell[:0]
	first := 0
	for _, g := range p.pyramid {
		for _, a := range assignments {
			var at Position
			if len(positions) > 0 { // or else every grid is one cell
				at = positions[a.Row]
			}
			column, row := min(int(at.X*float32(g.Columns)), g.Columns-1), min(int(at.Y*float32(g.Rows)), g.Rows-1)
			a.Component += int32((first + row*g.Columns + column) * p.k)
			p.byCell = append(p.byCell, a)
		}
		first += g.Columns * g.Rows
	}
	return p.byCell
}

// finish turns the sums into the normalised vector. The signed roots of v/‖v‖₁ have length 1.
func (p *poolingState) finish(dst []float32) {
	switch p.kind {
	case wordCounts:
		p.vector = append(p.vector[:0], p.sums.Counts...)
	case residualSums:
		p.vector = append(p.vector[:0], p.sums.First...)
	case fisherVector:
		p.setGradients()
	}
	filled := 0
	for cell := range slices.Chunk(p.vector, len(p.vector)/p.cells()) {
		if norm := floats.Norm(cell, 1); norm >= 0x1p-1000 { // whose inverse is finite
			floats.Scale(1/norm, cell)
			filled++
		}
	}
	floats.Scale(1/float64(cmp.Or(filled, 1)), p.vector)
	simd.Narrow(dst, p.vector)
	simd.SignedPower(dst, dst, 0.5)
}

func (p *poolingState) setGradients() {
	p.sums.Flush(p.mixture.model)
	p.vector = array.Resize(p.vector, p.Dim())
	dim, weights := p.dim(), p.mixture.model.Weights
	for at, count := range p.sums.Counts {
		cell, c := at/p.k, at%p.k
		// The floor keeps a component that had next to no descriptors from dwarfing the others.
		scale := 1 / math.Sqrt(max(weights[c], 1e-3/float64(p.k)))
		byMean, byDeviation := p.vector[(2*cell*p.k+c)*dim:][:dim], p.vector[((2*cell+1)*p.k+c)*dim:][:dim]
		first, second := p.sums.First[at*dim:][:dim], p.sums.Second[at*dim:][:dim]
		for j, deviation := range p.deviations[c*dim:][:dim] {
			inverse := 1 / deviation
			byMean[j], byDeviation[j] = first[j]*inverse*scale, (second[j]*inverse*inverse-count)*scale*(1/math.Sqrt2)
		}
	}
}

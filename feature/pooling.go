package feature

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/kmeans"
	"github.com/marginal/marginal/internal/mixture"
	"github.com/marginal/marginal/internal/pca"
)

// Fisher pools each of some [Sets] into an improved Fisher vector (Perronnin, Sánchez and
// Mensink, 2010), which suits linear learners and search by Euclidean distance.
//
// It fits PCA and then a Gaussian mixture to a sample of the descriptors. A set becomes the
// gradient of its log-likelihood by the means and then by the deviations,
//
//	Σ γₖ(x)·z / √wₖ  and  Σ γₖ(x)·(z² − 1) / √(2wₖ),  for z = (x − μₖ)/σₖ,
//
// where γₖ is the posterior of component k. Each value is replaced by its signed square root,
// and the vector is scaled to length 1. An empty set gives zeros.
//
// If the sets have positions, they are two more features of each reduced descriptor (Sánchez,
// Perronnin and de Campos, 2012), unless there is a Pyramid. So the defaults give 2·64·66 values.
type Fisher struct {
	// K is the number of components. 0 means 64, or every descriptor if there are fewer.
	K int
	// Components is the most principal components that are kept of a descriptor. 0 means 64.
	Components int
	// Pyramid, if not empty, pools each cell of each of these grids on its own, row by row, and
	// gives the cells equal length (Lazebnik, Schmid and Ponce, 2006). A usual choice is
	// {{1, 1}, {2, 2}, {1, 3}}. One grid of one cell ignores the positions.
	Pyramid []Grid
	// Sample is the most descriptors to fit to. They are drawn evenly from the sets, and
	// have the weights of their rows. 0 means 32,768, or 128·K if that is more.
	Sample int
	Seed   uint64
}

// A Grid cuts an item into equal cells.
type Grid struct{ Columns, Rows int }

// VLAD pools each of some [Sets] into the sums of the differences between its descriptors and
// their nearest centres (Jégou et al., 2012). The centres are those of k-means. Its settings,
// its use of positions and its normalisation are those of [Fisher], and its vectors are half as long.
type VLAD Fisher

// BagOfWords pools each of some [Sets] into the numbers of its descriptors that are nearest to each
// centre (Csurka et al., 2004). It is otherwise like [VLAD], but a K of 0 means 1,024. The values are the
// square roots of a histogram, so their dot product is the Hellinger kernel, and a [Power] of 2 gives the histogram.
type BagOfWords Fisher

// Fit fits the mixture to the descriptors of some [Sets].
func (f Fisher) Fit(ctx context.Context, data marginal.Dataset) (*Pooler, error) {
	return f.fit(ctx, data, fisherVector)
}

// Fit fits the centres to the descriptors of some [Sets].
func (v VLAD) Fit(ctx context.Context, data marginal.Dataset) (*Pooler, error) {
	return Fisher(v).fit(ctx, data, residualSums)
}

// Fit fits the centres to the descriptors of some [Sets].
func (b BagOfWords) Fit(ctx context.Context, data marginal.Dataset) (*Pooler, error) {
	return Fisher(b).fit(ctx, data, wordCounts)
}

// Learn implements [marginal.Step].
func (f Fisher) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnt(f.Fit(ctx, data))
}

// Learn implements [marginal.Step].
func (v VLAD) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnt(v.Fit(ctx, data))
}

// Learn implements [marginal.Step].
func (b BagOfWords) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnt(b.Fit(ctx, data))
}

// A pooling is a way to sum a set. Its value is the order of the moments that it keeps, and is saved.
type pooling int

const (
	wordCounts pooling = iota
	residualSums
	fisherVector
)

// Pooled vectors gain nothing from components that are fitted to convergence, so a fit
// that reaches these limits is no error.
const (
	poolingIterations = 20
	poolingTolerance  = 0.01
	// poolingFloor keeps a component of repeated descriptors, such as those of flat patches,
	// from dwarfing the other gradients.
	poolingFloor = 0.01
)

func (f Fisher) fit(ctx context.Context, data marginal.Dataset, kind pooling) (*Pooler, error) {
	p, err := f.fitPooler(ctx, data, kind)
	return p, named(err)
}

func (f Fisher) fitPooler(ctx context.Context, data marginal.Dataset, kind pooling) (*Pooler, error) {
	k := cmp.Or(f.K, [...]int{wordCounts: 1024, residualSums: 64, fisherVector: 64}[kind])
	if err := cmp.Or(f.check(), checkComponents(k, 1)); err != nil {
		return nil, err
	}
	x, err := trainingSets(ctx, data)
	if err != nil {
		return nil, err
	}
	sample, weights, err := sampleDescriptors(ctx, x, data.Weights, cmp.Or(f.Sample, max(1<<15, 128*k)), f.Seed)
	if err != nil {
		return nil, err
	}
	if f.K == 0 {
		k = min(k, sample.Len())
	}
	if sample.Len() < max(k, 1) {
		return nil, fmt.Errorf("%w: %d descriptors were drawn from the sets, want at least %d", marginal.ErrEmpty, sample.Len(), max(k, 1))
	}
	p := &Pooler{kind: kind, pyramid: slices.Clone(f.Pyramid)}
	if p.projection, err = f.project(ctx, sample, weights); err != nil {
		return nil, err
	}
	if len(f.Pyramid) == 0 && len(sample.Positions) > 0 {
		// Each coordinate gets a sixteenth of the descriptors' variance, if it is spread evenly.
		p.positionScale = math.Sqrt(cmp.Or(floats.Sum(p.projection.variances), 1) * 12 / 16)
	}
	if err := cmp.Or(p.checkSize(k), p.checkSet(sample)); err != nil {
		return nil, err
	}
	rows, err := fillDense(ctx, sample.Len(), p.dim(), func(dst marginal.Dense, lo, hi int) {
		buffer := p.projection.blocks.get((hi - lo) * sample.Dim)
		defer p.projection.blocks.put(buffer)
		p.reduce(dst, *buffer, sample, lo, hi)
	})
	if err != nil {
		return nil, err
	}
	if err := p.fitComponents(ctx, rows, weights, k, f.Seed); err != nil {
		return nil, err
	}
	p.prepare()
	return p, nil
}

func (f Fisher) check() error {
	if f.K < 0 || f.Components < 0 || f.Sample < 0 {
		return fmt.Errorf("%w: K is %d, Components %d and Sample %d; none may be negative", marginal.ErrSetting, f.K, f.Components, f.Sample)
	}
	return checkPyramid(f.Pyramid)
}

const maxCells = 1 << 12

func checkPyramid(pyramid []Grid) error {
	cells := 0
	for _, g := range pyramid {
		if g.Columns < 1 || g.Rows < 1 {
			return fmt.Errorf("%w: a grid of the Pyramid has %d columns and %d rows", marginal.ErrSetting, g.Columns, g.Rows)
		}
		if g.Columns > (maxCells-cells)/g.Rows {
			return fmt.Errorf("%w: the Pyramid has more than %d cells", marginal.ErrTooLarge, maxCells)
		}
		cells += g.Columns * g.Rows
	}
	return nil
}

// project fits PCA. It leaves out axes without variance, whose rounding noise a mixture would
// blow up. Axes that are still moving span the descriptors as well as the final ones.
func (f Fisher) project(ctx context.Context, sample Set, weights []float64) (*Projection, error) {
	s := pca.Settings{Components: min(cmp.Or(f.Components, 64), sample.Dim, sample.Len()), Weights: weights, Seed: f.Seed}
	b, err := pca.Fit(ctx, sample.Values, sample.Dim, s)
	if err != nil {
		return nil, err
	}
	kept := len(b.Variances)
	for kept > 1 && b.Variances[kept-1] == 0 {
		kept--
	}
	return newProjection(b.Mean64, b.Axes[:kept*sample.Dim], b.Variances[:kept], b.TotalVariance, false), nil
}

func (p *Pooler) fitComponents(ctx context.Context, rows marginal.Dense, weights []float64, k int, seed uint64) error {
	if p.kind == fisherVector {
		model, _, err := mixture.Fit(ctx, rows, mixture.Settings{
			K: k, Iterations: poolingIterations, Tolerance: poolingTolerance, Floor: poolingFloor, Weights: weights, Seed: seed,
		})
		p.mixture = &Mixture{model: model}
		return err
	}
	clusters, err := kmeans.Fit(ctx, rows.Data, rows.Dim, kmeans.Settings{K: k, Iterations: poolingIterations, Weights: weights, Seed: seed})
	if err != nil {
		return err
	}
	p.codebook = newCodebook(marginal.Dense{Data: clusters.Centres, Dim: rows.Dim}, clusters.Inertia, true)
	return nil
}

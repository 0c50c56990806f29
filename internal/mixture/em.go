package mixture

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/kmeans"
	"github.com/marginal/marginal/internal/pca/moments"
	"github.com/marginal/marginal/internal/work"
)

// Settings says how to fit a mixture. No number has a default.
type Settings struct {
	K          int
	Iterations int
	// Tolerance is the gain in mean log-likelihood under which an iteration is the last.
	Tolerance float64
	// Floor is the least variance of a component, as a share of that of the feature.
	Floor float64
	// Weights, if not nil, has a valid weight for each row.
	Weights []float64
	Seed    uint64
}

const (
	startIterations = 10     // of k-means, which EM goes on to refine
	emCutoff        = 1e-6   // of the posteriors
	leastWeight     = 1e-100 // that of a component with no rows
)

// Fit fits a mixture to finite rows, starting from the clusters of k-means.
func Fit(ctx context.Context, x marginal.Dense, s Settings) (_ *Model, converged bool, _ error) {
	ctx, advance := marginal.StartTask(ctx, "Gaussian mixture", 0)
	e, err := newEM(ctx, x, s)
	if err != nil {
		return nil, false, err
	}
	m, err := e.start(ctx)
	if err != nil {
		return nil, false, err
	}
	previous := math.Inf(-1)
	for iteration := 0; iteration < s.Iterations && !converged; iteration++ {
		likelihood, err := e.expect(ctx, m)
		if err != nil {
			return nil, false, err
		}
		m = e.maximise(m.Means, m.Variances)
		converged, previous = likelihood-previous < s.Tolerance, likelihood
		advance(1)
	}
	return m, converged, nil
}

type em struct {
	Settings
	x         marginal.Dense
	shares    []float64 // of the rows, the greatest of which is 1
	variances []float64 // of the features
	parts     []part
	partRows  int
}

// A part is the sums over a range of rows. The ranges do not depend on the workers.
type part struct {
	Expectation
	likelihood float64
}

func newEM(ctx context.Context, x marginal.Dense, s Settings) (*em, error) {
	shares := moments.Shares(s.Weights, x.Len())
	whole, err := moments.Dense(ctx, x, shares)
	if err != nil {
		return nil, err
	}
	floats.Scale(1/floats.Max(shares), shares)
	// A constant feature has no scale of its own, so it borrows that of the others.
	borrowed := cmp.Or(floats.Sum(whole.Variance)/float64(x.Dim), 1)
	for j, v := range whole.Variance {
		whole.Variance[j] = cmp.Or(v, borrowed)
	}
	const maxParts, maxValues, leastBlocks = 32, 1 << 24, 8
	blocks := (x.Len() + BlockRows - 1) / BlockRows
	parts := max(min(maxParts, maxValues/(s.K*(x.Dim+BlockRows))), 1)
	partBlocks := max((blocks+parts-1)/parts, leastBlocks)
	return &em{
		Settings: s, x: x, shares: shares, variances: whole.Variance,
		parts: make([]part, (blocks+partBlocks-1)/partBlocks), partRows: partBlocks * BlockRows,
	}, nil
}

func (e *em) start(ctx context.Context) (*Model, error) {
	clusters, err := kmeans.Fit(ctx, e.x.Data, e.x.Dim, kmeans.Settings{K: e.K, Iterations: startIterations, Weights: e.Weights, Seed: e.Seed})
	if err != nil {
		return nil, err
	}
	nearest, err := kmeans.Assign(ctx, clusters.Centres, e.x.Data, e.x.Dim)
	if err != nil {
		return nil, err
	}
	means := Widen(clusters.Centres)
	err = e.sum(ctx, func(p *part, lo, hi int) {
		p.Assignments = AppendNearest(p.Assignments[:0], nearest[lo:hi])
		p.Add(e.x.Slice(lo, hi), p.Assignments, e.shares[lo:hi], means)
	})
	if err != nil {
		return nil, err
	}
	return e.maximise(means, slices.Repeat(e.variances, e.K)), nil
}

// expect sums the statistics under the posteriors of m, and returns its mean log-likelihood.
func (e *em) expect(ctx context.Context, m *Model) (float64, error) {
	err := e.sum(ctx, func(p *part, lo, hi int) {
		p.Expect(m, e.x.Slice(lo, hi), e.shares[lo:hi], emCutoff)
		if last := hi%e.partRows == 0 || hi == e.x.Len(); last {
			p.Flush(m)
		}
		var sum float64
		for i, share := range e.shares[lo:hi] {
			sum += share * p.LogDensity(i)
		}
		p.likelihood += sum
	})
	return e.parts[0].likelihood / floats.Sum(e.shares), err
}

// sum has each block of rows added to its part, and leaves the sums over all of them in the first part.
func (e *em) sum(ctx context.Context, add func(p *part, lo, hi int)) error {
	err := work.Ranges(ctx, e.x.Len(), e.partRows, func(from, to int) error {
		p := &e.parts[from/e.partRows]
		p.Reset(e.K, e.x.Dim)
		p.likelihood = 0
		for lo := from; lo < to && ctx.Err() == nil; lo += BlockRows {
			add(p, lo, min(lo+BlockRows, to))
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	for i := 1; i < len(e.parts); i++ {
		e.parts[0].merge(&e.parts[i].Statistics)
		e.parts[0].likelihood += e.parts[i].likelihood
	}
	return nil
}

// maximise returns the mixture that suits the sums best, which were taken about the given
// means. A component with no rows stays as it is.
func (e *em) maximise(means, variances []float64) *Model {
	s, dim := &e.parts[0].Statistics, e.x.Dim
	weights, means, variances := make([]float64, e.K), slices.Clone(means), slices.Clone(variances)
	total := floats.Sum(s.Counts)
	for c, count := range s.Counts {
		weights[c] = max(count/total, leastWeight)
		for j, whole := range e.variances {
			at := c*dim + j
			if weights[c] > leastWeight {
				shift := s.First[at] / count
				means[at], variances[at] = means[at]+shift, s.Second[at]/count-shift*shift
			}
			variances[at] = max(variances[at], e.Floor*whole, MinVariance)
		}
	}
	return New(weights, means, variances)
}

// Widen returns values as float64.
func Widen(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, v := range values {
		wide[i] = float64(v)
	}
	return wide
}

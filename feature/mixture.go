package feature

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/mixture"
	"github.com/marginal/marginal/internal/work"
)

// GaussianMixture models rows as drawn from Gaussians with diagonal covariances. It is fitted
// by expectation-maximisation from the clusters of k-means. The result is a local optimum,
// which depends on Seed and on the order of the rows.
//
// As a step, it maps a row to its posterior probability of each component. Sparse rows are
// filled in. More than 2²⁴ components times features, or 2¹⁶ components, are [marginal.ErrTooLarge].
type GaussianMixture struct {
	// K is the number of components, at most the number of rows. 0 means 8, or every row if
	// there are fewer. If it exceeds the distinct rows, some get a weight of almost 0.
	K int
	// MaxIterations limits the iterations. 0 means 300.
	MaxIterations int
	// Tolerance ends the fit when an iteration adds less to the mean log-density of the rows.
	// 0 means 0.001.
	Tolerance float64
	// MinVariance is the least variance of a component, as a share of the feature's own, up to 1.
	// It keeps the density finite at repeated rows. 0 means 10⁻⁶.
	MinVariance float64
	Seed        uint64
}

const (
	maxComponents      = 1 << 16
	maxComponentValues = 1 << 24
)

// Fit fits the mixture to dense or sparse rows. If its error is
// [marginal.ErrNotConverged], the mixture is the best one reached.
func (g GaussianMixture) Fit(ctx context.Context, data marginal.Dataset) (*Mixture, error) {
	if g.K < 0 || g.MaxIterations < 0 || !(g.Tolerance >= 0) || !(g.MinVariance >= 0 && g.MinVariance <= 1) {
		return nil, fmt.Errorf("feature: %w: %+v; want no negative number, and a MinVariance up to 1", marginal.ErrSetting, g)
	}
	rows := weightedRows(data)
	s := mixture.Settings{
		K: cmp.Or(g.K, min(8, rows)), Iterations: cmp.Or(g.MaxIterations, 300), Tolerance: cmp.Or(g.Tolerance, 1e-3),
		Floor: cmp.Or(g.MinVariance, 1e-6), Weights: data.Weights, Seed: g.Seed,
	}
	fit := func(x marginal.Dense) (*Mixture, error) {
		if s.K > rows {
			return nil, fmt.Errorf("%w: %d rows for %d components", marginal.ErrEmpty, rows, s.K)
		}
		if err := checkComponents(s.K, x.Dim); err != nil {
			return nil, err
		}
		model, converged, err := mixture.Fit(ctx, x, s)
		if err != nil {
			return nil, err
		}
		if !converged {
			err = fmt.Errorf("%w: the likelihood was still rising; raise MaxIterations", marginal.ErrNotConverged)
		}
		return &Mixture{model: model}, err
	}
	return fitNumbers(ctx, data, fit, func(x marginal.Sparse) (*Mixture, error) {
		if x.Len() > maxValues/x.Dim {
			return nil, fmt.Errorf("%w: %d sparse rows of %d features to fill in; the limit is %d values", marginal.ErrTooLarge, x.Len(), x.Dim, maxValues)
		}
		return fit(x.Dense())
	})
}

// Learn implements [marginal.Step].
func (g GaussianMixture) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnt(g.Fit(ctx, data))
}

func checkComponents(k, dim int) error {
	if k > maxComponents || k > maxComponentValues/dim {
		return fmt.Errorf("%w: %d components of %d features; the limits are %d components and %d values",
			marginal.ErrTooLarge, k, dim, maxComponents, maxComponentValues)
	}
	return nil
}

// A Mixture is the density that [GaussianMixture] found, or that [MixtureParameters] gave.
type Mixture struct{ model *mixture.Model }

// posteriorCutoff is the share of a row's greatest posterior under which the others are 0.
const posteriorCutoff = 1e-10

var posteriorPool = sync.Pool{New: func() any { return new(mixture.Posteriors) }}

// Parameters returns a copy of the weights, means and variances.
func (m *Mixture) Parameters() MixtureParameters {
	rows := func(values []float64) [][]float64 {
		return slices.Collect(slices.Chunk(slices.Clone(values), m.model.Dim))
	}
	return MixtureParameters{Weights: slices.Clone(m.model.Weights), Means: rows(m.model.Means), Variances: rows(m.model.Variances)}
}

// LogDensity returns the natural logarithm of the density at each dense or sparse row.
// It is finite however far a row lies.
func (m *Mixture) LogDensity(ctx context.Context, x marginal.Input) ([]float64, error) {
	if err := cmp.Or(ctx.Err(), marginal.Validate(x)); err != nil {
		return nil, named(err)
	}
	x, err := conform(m, marginal.Nodes(x))
	if err != nil {
		return nil, named(err)
	}
	densities := make([]float64, x.Len())
	err = work.ForWith(ctx, (x.Len()+mixture.BlockRows-1)/mixture.BlockRows, func() *mixture.Posteriors { return new(mixture.Posteriors) },
		func(p *mixture.Posteriors, block int) error {
			lo, hi := block*mixture.BlockRows, min((block+1)*mixture.BlockRows, x.Len())
			rows, err := byKind(x,
				func(x marginal.Dense) (marginal.Dense, error) { return x.Slice(lo, hi), nil },
				func(x marginal.Sparse) (marginal.Dense, error) { return x.Slice(lo, hi).Dense(), nil })
			p.Compute(m.model, rows, posteriorCutoff)
			for i := lo; i < hi; i++ {
				densities[i] = p.LogDensity(i - lo)
			}
			return err
		})
	if err != nil {
		return nil, named(err)
	}
	return densities, nil
}

// Transform returns the posterior probability of each component for dense or sparse rows.
// One under 10⁻¹⁰ of its row's greatest is 0.
func (m *Mixture) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	return transformNumbers(ctx, m, x)
}

// AppendRow implements [RowTransformer].
func (m *Mixture) AppendRow(dst, row []float32) ([]float32, error) {
	return appendRow(dst, row, m.model.Dim, len(m.model.Weights), m.mapDense)
}

func (m *Mixture) dims() (in, out int) { return m.model.Dim, len(m.model.Weights) }

func (m *Mixture) mapDense(dst, x marginal.Dense) {
	p, _ := posteriorPool.Get().(*mixture.Posteriors)
	defer posteriorPool.Put(p)
	p.Compute(m.model, x, posteriorCutoff)
	clear(dst.Data)
	for _, a := range p.Assignments {
		dst.Row(int(a.Row))[a.Component] = a.Share
	}
}

func (m *Mixture) mapSparse(ctx context.Context, x marginal.Sparse) (marginal.Input, error) {
	return fillDense(ctx, x.Len(), len(m.model.Weights), func(dst marginal.Dense, lo, hi int) { m.mapDense(dst, x.Slice(lo, hi).Dense()) })
}

// MixtureParameters describes a [Mixture].
type MixtureParameters struct {
	Weights          []float64   // of the components: positive, and with a sum of 1
	Means, Variances [][]float64 // for each component, of each feature
}

// Mixture checks the parameters and returns their mixture, which keeps a copy of them.
func (p MixtureParameters) Mixture() (*Mixture, error) {
	k := len(p.Weights)
	if len(p.Means) != k || len(p.Variances) != k {
		return nil, fmt.Errorf("feature: %w: %d Weights, %d Means and %d Variances", marginal.ErrShape, k, len(p.Means), len(p.Variances))
	}
	for c := range k {
		if dim := len(p.Means[0]); len(p.Means[c]) != dim || len(p.Variances[c]) != dim {
			return nil, fmt.Errorf("feature: %w: component %d has %d means and %d variances, want %d", marginal.ErrShape, c, len(p.Means[c]), len(p.Variances[c]), dim)
		}
	}
	m, err := newMixture(slices.Clone(p.Weights), slices.Concat(p.Means...), slices.Concat(p.Variances...))
	return m, named(err)
}

// newMixture checks parameters that hold one component after the other, and keeps them.
func newMixture(weights, means, variances []float64) (*Mixture, error) {
	k := len(weights)
	switch {
	case k == 0 || len(means) == 0:
		return nil, fmt.Errorf("%w: a mixture has no components or no features", marginal.ErrEmpty)
	case len(means)%k != 0 || len(variances) != len(means):
		return nil, errInconsistent
	case !array.Finite(weights...) || !array.Finite(means...) || !array.Finite(variances...):
		return nil, fmt.Errorf("%w: a parameter of the mixture", marginal.ErrNotFinite)
	case slices.Min(weights) <= 0 || math.Abs(floats.Sum(weights)-1) > 1e-3:
		return nil, fmt.Errorf("%w: the Weights are not all positive, or their sum is not 1", marginal.ErrValue)
	case !fitsFloat32(means):
		return nil, fmt.Errorf("%w: one of the Means is beyond float32", marginal.ErrValue)
	case !array.Within(variances, mixture.MinVariance, mixture.MaxVariance):
		return nil, fmt.Errorf("%w: one of the Variances is outside %g to %g", marginal.ErrValue, mixture.MinVariance, mixture.MaxVariance)
	}
	if err := checkComponents(k, len(means)/k); err != nil {
		return nil, err
	}
	return &Mixture{model: mixture.New(weights, means, variances)}, nil
}

// Package kmeans clusters rows by Lloyd's algorithm, and finds their nearest centres.
//
// From a k-means++ start (seed.go), the algorithm assigns each row to its nearest centre
// (codebook.go, sparse.go) and moves each centre to the mean of its rows (move.go), in turn.
// Neither step can raise the inertia, the sum of squared distances, so it ends at a local minimum.
package kmeans

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/pca/moments"
)

// Settings says how to cluster.
type Settings struct {
	// K is the number of centres. If it exceeds the distinct rows, some repeat.
	K int
	// Iterations limits the moves of the centres. 0 means 300, or 4 if Rough.
	Iterations int
	// Weights, if not nil, has a valid weight for each row.
	Weights []float64
	Seed    uint64
	// Rough starts from random rows, and does not measure the last move:
	// Inertia is then an upper bound.
	Rough bool
}

// A Result is K centres, one after the other.
type Result struct {
	Centres []float32
	// Inertia is the weighted sum of squared distances to the nearest centre.
	Inertia float64
	// Converged is whether the last move lowered Inertia by under one part in 100,000.
	Converged bool
}

// points is dense or sparse rows.
type points interface {
	Len() int
	// nearest finds each row's centre and, unless distances is nil, its squared distance.
	nearest(ctx context.Context, centres []float32, index []int32, distances []float64) error
	// distanceTo returns a function that gives a row's squared distance to centre.
	distanceTo(centre []float32) func(i int) float64
	// measurer returns a function that sets dst to the squared distances from up to sampleSize rows
	// to a centre, to the precision of float32 at least. It may keep a copy of the rows in room.
	measurer(rows []int, room *[]float32) func(dst []float64, centre []float32)
	copyRow(dst []float32, i int)
	// addRows adds each of the rows, times its share and the sign, to sum.
	addRows(sum []float64, rows []int, shares []float64, sign float64)
}

// Fit clusters x, which is finite rows of dim values.
func Fit(ctx context.Context, x []float32, dim int, s Settings) (*Result, error) {
	return fit(ctx, densePoints{marginal.Dense{Data: x, Dim: dim}}, dim, s)
}

// FitSparse is [Fit] for valid sparse rows. The centres are dense.
func FitSparse(ctx context.Context, x marginal.Sparse, s Settings) (*Result, error) {
	return fit(ctx, sparsePoints{x}, x.Dim, s)
}

type lloyd struct {
	points
	centres   marginal.Dense
	shares    []float64
	index     []int32   // each row's centre
	distances []float64 // and its squared distance, to the precision of float32 at least
	random    *rand.Rand

	clusters      []cluster
	previous      []int32 // index, as the sums of the clusters have it
	inertiaOfSums float64 // when they were last all made afresh
}

func fit(ctx context.Context, x points, dim int, s Settings) (*Result, error) {
	n := x.Len()
	switch {
	case n == 0:
		return nil, fmt.Errorf("%w: k-means has no rows", marginal.ErrEmpty)
	case s.K < 1 || s.K > math.MaxInt32 || s.Iterations < 0:
		return nil, fmt.Errorf("%w: %d centres and %d iterations", marginal.ErrSetting, s.K, s.Iterations)
	}
	l := &lloyd{
		points: x, centres: marginal.Dense{Data: make([]float32, s.K*dim), Dim: dim},
		shares: moments.Shares(s.Weights, n), index: make([]int32, n), distances: make([]float64, n),
		random:   rand.New(rand.NewPCG(s.Seed, 0)),
		clusters: make([]cluster, s.K), previous: make([]int32, n), inertiaOfSums: math.Inf(1),
	}
	for c := range l.clusters {
		l.clusters[c].sum = make([]float64, dim)
	}
	if s.Rough {
		s.Iterations = cmp.Or(s.Iterations, 4)
		l.seedAtRandom()
	} else if err := l.seedGreedily(ctx); err != nil {
		return nil, err
	}
	result, err := l.run(ctx, cmp.Or(s.Iterations, 300), s.Rough)
	if err != nil {
		return nil, err
	}
	if s.Weights == nil {
		result.Inertia *= float64(n)
	} else {
		result.Inertia *= floats.Sum(s.Weights)
	}
	return result, nil
}

func (l *lloyd) run(ctx context.Context, iterations int, rough bool) (*Result, error) {
	ctx, advance := marginal.StartTask(ctx, "k-means", 0)
	result := &Result{Centres: l.centres.Data, Inertia: math.Inf(1)}
	for iteration := 0; !rough || iteration < iterations; iteration++ {
		if err := l.nearest(ctx, l.centres.Data, l.index, l.distances); err != nil {
			return nil, err
		}
		inertia := floats.Dot(l.shares, l.distances)
		result.Converged = inertia == 0 || result.Inertia-inertia <= 1e-5*inertia
		result.Inertia = inertia
		if result.Converged || iteration == iterations {
			break
		}
		if err := l.move(ctx, inertia); err != nil {
			return nil, err
		}
		advance(1)
	}
	var err error
	result.Inertia, err = l.inertia(ctx)
	return result, err
}

// inertia measures each row against its centre in float64.
func (l *lloyd) inertia(ctx context.Context) (sum float64, _ error) {
	distance := make([]func(int) float64, l.centres.Len())
	for c := range distance {
		distance[c] = l.distanceTo(l.centres.Row(c))
	}
	for i, c := range l.index {
		if i%1024 == 0 && ctx.Err() != nil {
			return 0, ctx.Err()
		}
		sum += l.shares[i] * distance[c](i)
	}
	return sum, nil
}

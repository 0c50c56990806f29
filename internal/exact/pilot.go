package exact

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/pca"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// A pilot search, of some points of a sample for the others, tells which
// kinds of pruning would pay.
type pilot struct {
	sample  marginal.Dense
	rows    int   // in the segment
	queries []int // rows of the sample
	// For each query, the squared distance to its nearest neighbour, and to that of rank farRank.
	near, far []float32

	distances []float32 // scratch
}

const (
	typicalK = 10 // the number of hits that the structure is chosen for
	farRank  = 8
)

func newPilot(sample marginal.Dense, rows int) *pilot {
	const queries = 32
	s := &pilot{sample: sample, rows: rows}
	for i := range queries {
		s.queries = append(s.queries, i*sample.Len()/queries)
	}
	for distances := range slices.Chunk(s.compare(sample), sample.Len()) {
		var least [1 + farRank]float32 // the query itself comes first
		for rank := range least {
			at := simd.ArgMin(distances)
			least[rank], distances[at] = distances[at], math.MaxFloat32
		}
		s.near, s.far = append(s.near, least[1]), append(s.far, least[farRank])
	}
	return s
}

// compare returns the squared distances from each query to all the points, which are images of
// the sample. The next call overwrites them.
func (s *pilot) compare(points marginal.Dense) []float32 {
	n, m, dim := points.Len(), len(s.queries), points.Dim
	queries := simd.NewPacked(m, dim, func(dst []float32, i int) { copy(dst, points.Row(s.queries[i])) })
	s.distances = array.Resize(s.distances, 2*m*n)
	byQuery, byPoint := s.distances[:m*n], s.distances[m*n:]
	simd.SquaredTerm.SumPacked(byPoint, m, points.Data, dim, n, queries, 0, m)
	simd.Transpose(byQuery, n, byPoint, m, n, m)
	return byQuery
}

// hasContrast reports whether neighbours are so much nearer than other rows that
// whole clusters can be ruled out. It holds where the rows fill few dimensions,
// however many features they have.
func (s *pilot) hasContrast() bool {
	reach := slices.Sorted(slices.Values(s.near))[len(s.near)/2]
	return float64(reach) < 0.7*simd.Dot64(s.sample.Data, s.sample.Data)/float64(s.sample.Len())
}

// finderBytes returns what a finder with a narrow level takes for each row, given the width of its wide codes.
func finderBytes(width, wide, dim, rows int) float64 {
	cells := min(float64(rows)/cellRows, mostCells)
	slots := float64(rows) + 0.6*simd.CodeTile*cells
	return (slots*float64(width+wide+28) + (8*float64(dim)+4*cells)*float64(width)) / float64(rows)
}

// narrowLevel returns the narrow level that promises the fastest search, if any
// beats the wide one.
func (s *pilot) narrowLevel(ctx context.Context, f *search.Frame, wide *level, spareBytes float64) (l level, ok bool, err error) {
	dim := s.sample.Dim
	widths := slices.DeleteFunc([]int{16, 32, 48, 64, 96, 128, 192, 256}, func(width int) bool {
		return finderBytes(width, wide.codedWidth(), dim, s.rows) > spareBytes || width > 3*dim/5 || width > s.rows/32
	})
	if len(widths) == 0 || f.Metric == search.L1 {
		return l, false, nil
	}
	count := slices.Max(widths) - 1
	basis, err := pca.Fit(ctx, s.sample.Data, dim, pca.Settings{Components: count, Rough: true})
	if err != nil {
		return l, false, err
	}
	cost := func(width int, survivors float64, together int) float64 {
		return float64(s.rows)*simd.ScanCost(width, together) + survivors*simd.MeasureCost(dim)
	}
	// The width suits a batch, or one query that skips most cells.
	best, survivors := 0, s.survivors(basis.Axes, widths)
	for i, width := range widths {
		if cost(width, survivors[i], 8) < cost(widths[best], survivors[best], 8) {
			best = i
		}
	}
	// The level pays if it speeds up one query: a batch can still use the wide one.
	if cost(widths[best], survivors[best], 2)+simd.ProjectionCost*float64(widths[best]*dim) > 0.7*(float64(s.rows)*wide.scanCost(2)+4*typicalK*simd.MeasureCost(dim)) {
		return l, false, nil
	}
	return newNarrowLevel(f, basis.Axes, widths[best], dim), true, nil
}

// survivors estimates, for each width, how many rows a search would measure.
func (s *pilot) survivors(axes []float32, widths []int) []float64 {
	n, dim, count := s.sample.Len(), s.sample.Dim, slices.Max(widths)-1
	var packed simd.Packed
	packed.PackRows(axes, count, dim, dim)
	y, images := marginal.Dense{Data: make([]float32, n*count), Dim: count}, make([]float32, n*(count+1))
	simd.MulPacked(y.Data, count, s.sample.Data, dim, n, &packed)
	squares := make([]float32, n)
	simd.SquaredDistanceRows(squares, make([]float32, dim), s.sample.Data)
	near, far := make([]float64, len(widths)), make([]float64, len(widths))
	for w, width := range widths {
		points := marginal.Dense{Data: images[:n*width], Dim: width}
		for i, squared := range squares {
			along := y.Row(i)[:width-1]
			points.Row(i)[copy(points.Row(i), along)] = float32(math.Sqrt(float64(max(squared-simd.Dot(along, along), 0))))
		}
		bounds := s.compare(points)
		for at, q := range s.queries {
			reach := s.far[at]
			for i, bound := range bounds[at*n:][:n] {
				if bound > reach || i == q {
					continue
				}
				if far[w]++; bound <= s.near[at] {
					near[w]++
				}
			}
		}
	}
	// The count grows as a power of the rank, and rank k of the segment is rank
	// k/thinning of the sample. Rounding and a bound that starts loose triple it.
	thinning := float64(s.rows) / float64(n)
	power := math.Log(typicalK/thinning) / math.Log(farRank)
	for w := range widths {
		near[w] = 3 * thinning * near[w] / float64(len(s.queries)) * math.Pow((far[w]+1)/(near[w]+1), power)
	}
	return near
}

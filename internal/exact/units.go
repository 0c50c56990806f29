package exact

import (
	"math"

	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// units convert one query's distances to those between points.
type units struct{ shift, factor float64 }

// placeQuery is Place for a query. Under InnerProduct its point is its direction w,
// and −w·z = (distance + q·centre)·scale/‖q‖.
func placeQuery(f *search.Frame, z []float32, q *search.Query) (search.Point, units) {
	if f.Metric != search.InnerProduct {
		return f.Place(z, q.Dense), units{factor: float64(f.Scale) * (1 + search.Rounding(len(z)))}
	}
	if q.SquaredNorm == 0 {
		return search.Point{Err: math.Inf(1)}, units{}
	}
	search.Normalize(z, q.Dense)
	norm := math.Sqrt(q.SquaredNorm)
	lost := search.Rounding(len(z)) * norm * math.Sqrt(simd.Dot64(f.Centre, f.Centre))
	return search.Point{Norm: math.Sqrt(simd.Dot64(z, z)), Err: 2 * search.Unit},
		units{shift: simd.Dot64(q.Dense, f.Centre) + lost, factor: float64(f.Scale) / norm}
}

// reach returns the most that the true point of a row within bound can be from the query's.
func (r units) reach(f *search.Frame, bound float64) float64 {
	switch f.Metric {
	case search.Cosine:
		return math.Sqrt(search.SquaredChord(bound, len(f.Centre))) * r.factor
	case search.InnerProduct:
		reach := (bound + r.shift) * r.factor
		return max(reach*(1+search.Unit), reach*(1-search.Unit))
	}
	return max(bound, 0) * r.factor
}

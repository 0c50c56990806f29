package knn_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/knn"
)

// padded returns x with features of zero added, which change no distance.
func padded(x marginal.Dense, dim int) marginal.Dense {
	wide := marginal.Dense{Data: make([]float32, x.Len()*dim), Dim: dim}
	for i := range x.Len() {
		copy(wide.Row(i), x.Row(i))
	}
	return wide
}

// In many dimensions the errors of rounding point every way, and even a bound that is
// too high by a third misses nothing. In a plane they often add up, and so do the
// sides of the triangles that rule out cells. A large radius also makes a search give
// up the principal axes for the codes of whole rows.
func TestBoundsHoldWhereTheyAreTight(t *testing.T) {
	queries := 50
	if testing.Short() {
		queries = 10
	}
	for _, kind := range []struct {
		name      string
		rows, dim int
		sparse    bool
	}{
		{"tree", 400, 2, false},
		{"scan", 1000, 9, false},
		{"cells", 4200, 9, false},
		{"principal axes", 4200, 128, false},
		{"sparse", 400, 2, true},
	} {
		r := rand.New(rand.NewPCG(5, 6))
		plane := gaussianRows(r, kind.rows, 2)
		var x marginal.Input = padded(plane, kind.dim)
		if kind.sparse {
			x = plane.Sparse()
		}
		for _, metric := range allMetrics {
			t.Run(fmt.Sprint(kind.name, "/", metric), func(t *testing.T) {
				index, distances := build(t, metric, x, nil), make([]float64, kind.rows)
				for range queries {
					query := gaussianRows(r, 1, 2)
					for i := range distances {
						distance, doubt := plainDistance(metric, query.Data, plane.Row(i))
						distances[i] = distance + doubt
					}
					slices.Sort(distances)
					for rank := 1; rank < kind.rows; rank *= 4 {
						hits, err := index.Within(t.Context(), padded(query, kind.dim).Data, distances[rank-1])
						require.NoError(t, err)
						require.Equal(t, rank, len(hits), "hits of %v", query.Data) //nolint:testifylint // Len would print every hit
					}
				}
			})
		}
	}
}

// Within a narrow cone, scaling rows to unit length in float32 moves them past each other.
func TestBoundsHoldForTinyAngles(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	cone := gaussianRows(r, 700, 2)
	for i := range cone.Len() {
		row, length := cone.Row(i), 1+r.Float32()
		row[0], row[1] = length*(3+row[0]*1e-5), length*4
	}
	rows := padded(cone, 9)
	scanned, scored := build(t, knn.Cosine, rows, nil), build(t, knn.Cosine, rows.Slice(0, 100), nil)
	for i, index := range slices.Repeat([]*knn.Index{scanned, scored}, 50) {
		all := search(t, index, rows.Row(i), rows.Len())
		for rank := 1; rank < len(all); rank *= 2 {
			near, err := index.Within(t.Context(), rows.Row(i), all[rank].Distance)
			require.NoError(t, err)
			require.Greater(t, len(near), rank)
		}
	}
}

// A few rows are scored in float32, which puts about half of them beyond their own distance.
func TestFewRowsAreFoundAtTheirOwnDistance(t *testing.T) {
	ctx, x := marginal.WithWorkers(t.Context(), 1), gaussianRows(rand.New(rand.NewPCG(11, 12)), 21, 50)
	for _, h := range hardships {
		rows := h.apply(x)
		for _, metric := range allMetrics {
			index, copies := build(t, metric, rows.Slice(1, 21), nil), rows.Subset(make([]int, 8))
			for rank, hit := range search(t, index, rows.Row(0), 20) {
				require.Greater(t, len(must(index.WithinBatch(ctx, copies, hit.Distance))[7]), rank, "%s, %v", h.name, metric)
				require.Greater(t, len(must(index.Within(ctx, rows.Row(0), hit.Distance))), rank, "%s, %v", h.name, metric)
			}
		}
	}
}

// Lengths and products are summed in float32, whose errors add up where all terms are alike,
// and whose squares underflow or overflow long before the rows do.
func TestFewRowsAreFoundAtEveryScale(t *testing.T) {
	const n, dim = 8, 3000
	r := rand.New(rand.NewPCG(15, 16))
	for _, metric := range []knn.Metric{knn.Cosine, knn.InnerProduct} {
		for _, exponent := range []int{-140, -80, -74, -72, -60, -46, -40, 0, 33, 40, 58, 120} {
			x, query := marginal.Dense{Dim: dim}, slices.Repeat([]float32{1 + r.Float32()}, dim)
			for i := range n {
				x.Data = append(x.Data, slices.Repeat([]float32{float32(math.Ldexp(1+r.Float64(), exponent+i%2))}, dim)...)
			}
			index := build(t, metric, x, nil)
			for rank, hit := range search(t, index, query, n) {
				require.Greater(t, len(must(index.Within(t.Context(), query, hit.Distance))), rank, "2^%d, %v", exponent, metric)
			}
		}
	}
}

func TestZeroQueryTiesEveryInnerProduct(t *testing.T) {
	index := build(t, knn.InnerProduct, gaussianRows(rand.New(rand.NewPCG(7, 8)), 100, 20), nil)
	require.Equal(t, []knn.Hit{{ID: 0}, {ID: 1}, {ID: 2}}, search(t, index, make([]float32, 20), 3))
}

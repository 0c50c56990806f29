package vision

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/kmeans"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// An image's descriptors are searched once, by all of another's, which takes less time than
// an index of package lsh takes to build. So they are compared by matrix products: all with
// all, or within the cells of an inverted file that is neither tuned nor coded.
const (
	manyKeypoints = 2048 // in each image, beyond which cells are used
	cellsProbed   = 10
)

// A neighbour is a row b near a row a. Its score is |b|² − 2a·b, or |a − b|² less a constant.
type neighbour struct {
	row   int32
	score float32
}

var noNeighbour = neighbour{-1, float32(math.Inf(1))}

// nearestRows returns k rows of b for each of some rows of a, nearest first.
func nearestRows(ctx context.Context, a marginal.Dense, some []int32, b marginal.Dense, k int) ([]neighbour, error) {
	const rowsAtOnce = 48
	var packed simd.Packed
	packed.PackRows(b.Data, b.Len(), b.Dim, b.Dim)
	squares, nearest := make([]float32, b.Len()), make([]neighbour, k*len(some))
	for j := range squares {
		squares[j] = simd.Dot(b.Row(j), b.Row(j))
	}
	scratch := func() []float32 { return make([]float32, rowsAtOnce*(b.Len()+a.Dim)) }
	return nearest, work.ForWith(ctx, (len(some)+rowsAtOnce-1)/rowsAtOnce, scratch, func(s []float32, block int) error {
		first := block * rowsAtOnce
		n, products := min(rowsAtOnce, len(some)-first), s[rowsAtOnce*a.Dim:]
		for i := range n {
			simd.ScaleBy(s[i*a.Dim:][:a.Dim], a.Row(int(some[first+i])), -2)
		}
		simd.MulPacked(products, b.Len(), s[:n*a.Dim], a.Dim, n, &packed)
		for i := range n {
			row := products[i*b.Len():][:b.Len()]
			for rank := range k {
				j, score := simd.ArgMinSum(row, squares)
				nearest[(first+i)*k+rank], row[j] = neighbour{int32(j), score}, noNeighbour.score
			}
		}
		return nil
	})
}

// twoNearestInCells divides the n rows of b into 2√n cells by k-means. For each row of a, it
// returns the two nearest in the nearest cells, or noNeighbour where those have too few.
func twoNearestInCells(ctx context.Context, a, b marginal.Dense, seed uint64) ([]neighbour, error) {
	count := int(2 * math.Sqrt(float64(b.Len())))
	fit, err := kmeans.Fit(ctx, b.Data, b.Dim, kmeans.Settings{K: count, Iterations: 2, Seed: seed, Rough: true})
	if err != nil {
		return nil, err
	}
	centres := marginal.Dense{Data: fit.Centres, Dim: b.Dim}
	members, err := rowsByCell(ctx, b, centres, 1)
	if err != nil {
		return nil, err
	}
	visitors, err := rowsByCell(ctx, a, centres, cellsProbed)
	if err != nil {
		return nil, err
	}
	best, cell := slices.Repeat([]neighbour{noNeighbour}, 2*a.Len()), marginal.Dense{Dim: b.Dim}
	for c := range count {
		k := min(2, len(members[c]))
		if k == 0 {
			continue
		}
		cell.Data = cell.Data[:0]
		for _, j := range members[c] {
			cell.Data = append(cell.Data, b.Row(int(j))...)
		}
		found, err := nearestRows(ctx, a, visitors[c], cell, k)
		if err != nil {
			return nil, err
		}
		for i, n := range found {
			two := best[2*visitors[c][i/k]:]
			if n.row = members[c][n.row]; n.score < two[0].score {
				two[0], two[1] = n, two[0]
			} else if n.score < two[1].score {
				two[1] = n
			}
		}
	}
	return best, nil
}

// rowsByCell lists each row under its k nearest centres.
func rowsByCell(ctx context.Context, x, centres marginal.Dense, k int) ([][]int32, error) {
	nearest, err := nearestRows(ctx, x, array.Range[int32](0, x.Len()), centres, k)
	cells := make([][]int32, centres.Len())
	for i, n := range nearest {
		cells[n.row] = append(cells[n.row], int32(i/k))
	}
	return cells, err
}

package linalg

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A Pivoted is an incomplete Cholesky factor L of a positive semi-definite matrix K, so K ≈ LLᵀ
// (Fine and Scheinberg, 2001). Each column of L comes from one column of K, the pivot, and makes
// LLᵀ exact in that row and column. Taking the pivots with the most left on the diagonal of
// K − LLᵀ gives a good factor of low rank, and the rest of K is never read:
//
//	for pivot := l.Largest(noise); pivot >= 0 && len(l.Pivots) < rank; pivot = l.Largest(noise) {
//		err := l.Add(ctx, pivot, column(pivot))
//	}
//
// L is kept in F, and its sums are in float64.
type Pivoted[F float32 | float64] struct {
	Rows   [][]F     // of L, which are 0 from len(Pivots) on
	Pivots []int     // one for each column of L
	Left   []float64 // the diagonal of K − LLᵀ

	diagonal []float64
	taken    []bool
}

// NewPivoted starts a factor of the matrix with the given diagonal, with room for width columns.
func NewPivoted[F float32 | float64](diagonal []float64, width int) *Pivoted[F] {
	n := len(diagonal)
	l := &Pivoted[F]{Rows: make([][]F, n), Left: slices.Clone(diagonal), diagonal: diagonal, taken: make([]bool, n)}
	for i, all := 0, make([]F, n*width); i < n; i++ {
		l.Rows[i] = all[i*width:][:width:width]
	}
	return l
}

// Largest returns the row that has the most left, among those with more than the share noise of
// their diagonal. It returns −1 if there is none.
func (l *Pivoted[F]) Largest(noise float64) int {
	pivot, most := -1, 0.0
	for i, left := range l.Left {
		if left > most && left > noise*l.diagonal[i] {
			pivot, most = i, left
		}
	}
	return pivot
}

// LargestShare is Largest for the greatest share of a row's diagonal, which ignores the scales of rows.
func (l *Pivoted[F]) LargestShare(noise float64) int {
	pivot, most := -1, noise
	for i, left := range l.Left {
		if share := left / l.diagonal[i]; left > 0 && share > most {
			pivot, most = i, share
		}
	}
	return pivot
}

// Add extends L by a column, given that of K at the pivot. If that column shows that
// what seemed left of the pivot was mostly rounding, it only retires the pivot.
func (l *Pivoted[F]) Add(ctx context.Context, pivot int, column []float64) error {
	rank := len(l.Pivots)
	own, expected := l.Rows[pivot][:rank], l.Left[pivot]
	square := column[pivot] - dot(own, own)
	if l.Left[pivot] = 0; !(square > expected/2) {
		return nil
	}
	root := math.Sqrt(square)
	l.Rows[pivot][rank], l.taken[pivot], l.Pivots = F(root), true, append(l.Pivots, pivot)
	return work.Ranges(ctx, len(l.Rows), 1<<17/(rank+16)+1, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			if row := l.Rows[i]; !l.taken[i] {
				row[rank] = F((column[i] - dot(row[:rank], own)) / root)
				l.Left[i] -= float64(row[rank]) * float64(row[rank])
			}
		}
		return nil
	})
}

// Triangle returns the rows of L at the pivots, each up to its diagonal. They are the Cholesky
// factor of K among the pivots, and share memory with Rows.
func (l *Pivoted[F]) Triangle() [][]F {
	rows := make([][]F, len(l.Pivots))
	for a, pivot := range l.Pivots {
		rows[a] = l.Rows[pivot][:a+1]
	}
	return rows
}

func dot[F float32 | float64](a, b []F) float64 {
	if a, ok := any(a).([]float32); ok {
		b, _ := any(b).([]float32)
		return simd.Dot64(a, b)
	}
	x, _ := any(a).([]float64)
	y, _ := any(b).([]float64)
	return floats.Dot(x, y)
}

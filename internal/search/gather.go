package search

import (
	"context"
	"iter"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/live"
	"github.com/marginal/marginal/internal/work"
)

// gather returns a body, with no finder, of copies of the selected rows.
func gather(ctx context.Context, s live.Selection[*Body]) (*Body, error) {
	if s.Bodies[0].IsSparse {
		return gatherSparse(ctx, s)
	}
	readAhead(ctx, s)
	m, files := s.Bodies[0].Matrix, filesOf(s.Bodies...)
	m.Words = make([]uint32, len(s.Rows)*m.Width)
	return &Body{Matrix: m}, work.Ranges(ctx, len(s.Rows), 1<<17/m.Width, func(lo, hi int) error {
		return container.Guard(files, func() error { return copyRows(m.Words[lo*m.Width:], s.Bodies, s.Rows[lo:hi]) })
	})
}

// readAhead reads whole bodies if most of their rows are selected, as a disk is faster in order.
func readAhead(ctx context.Context, s live.Selection[*Body]) {
	total := 0
	for _, b := range s.Bodies {
		total += b.Len()
	}
	for _, b := range s.Bodies {
		if 2*len(s.Rows) > total {
			_ = b.CheckAll(ctx) // damage matters only in the selected rows
		}
	}
}

func copyRows(dst []uint32, bodies []*Body, rows []live.Ref) error {
	for first, count := range runs(rows) {
		b, row := bodies[first.Body], int(first.Row)
		if err := b.Check(row, row+count); err != nil {
			return err
		}
		dst = dst[copy(dst, b.Matrix.Words[row*b.Matrix.Width:][:count*b.Matrix.Width]):]
	}
	return nil
}

// runs yields the first of each stretch of consecutive rows, and their number.
func runs(rows []live.Ref) iter.Seq2[live.Ref, int] {
	return func(yield func(live.Ref, int) bool) {
		for start, end := 0, 1; start < len(rows); end++ {
			if end == len(rows) || rows[end] != (live.Ref{Body: rows[start].Body, Row: rows[end-1].Row + 1}) {
				if !yield(rows[start], end-start) {
					return
				}
				start = end
			}
		}
	}
}

// isWhole reports whether rows are all n of a body, in order.
func isWhole(rows []live.Ref, n int) bool {
	for _, count := range runs(rows) {
		return count == n
	}
	return false
}

func gatherSparse(ctx context.Context, s live.Selection[*Body]) (*Body, error) {
	x, stored := marginal.Sparse{Dim: s.Bodies[0].Dim(), Offsets: make([]int, 1, len(s.Rows)+1)}, 0
	for _, ref := range s.Rows {
		columns, _ := s.Bodies[ref.Body].Sparse.Row(int(ref.Row))
		stored += len(columns)
		x.Offsets = append(x.Offsets, stored)
	}
	x.Columns, x.Values = make([]int32, stored), make([]float32, stored)
	return &Body{Sparse: x, IsSparse: true}, work.Ranges(ctx, len(s.Rows), (1<<16)/(1+stored/len(s.Rows)), func(lo, hi int) error {
		return container.Guard(filesOf(s.Bodies...), func() error {
			at := x.Offsets[lo]
			for first, count := range runs(s.Rows[lo:hi]) {
				source := &s.Bodies[first.Body].Sparse
				from, to := source.Offsets[first.Row], source.Offsets[int(first.Row)+count]
				copy(x.Columns[at:], source.Columns[from:to])
				at += copy(x.Values[at:], source.Values[from:to])
			}
			return nil
		})
	})
}

// filesOf returns the mappings that some bodies lie in.
func filesOf(bodies ...*Body) (files []*container.Mapping) {
	for _, b := range bodies {
		files = b.appendFiles(files)
	}
	return files
}

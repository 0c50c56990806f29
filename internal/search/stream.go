package search

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/huge"
	"github.com/marginal/marginal/internal/work"
)

// BuildStream is Build for rows that come in batches. Beside the index, it holds
// the rows of one segment.
func BuildStream(ctx context.Context, metric Metric, method Method, batches iter.Seq2[marginal.Dense, error], id func(row int) int64) (*Index, error) {
	var s stream
	for batch, err := range batches {
		if err == nil {
			err = cmp.Or(ctx.Err(), batch.Validate())
		}
		if err == nil && s.index == nil && batch.Dim > 0 {
			s.index, err = newIndex(Space{Metric: metric, Dim: batch.Dim}, method)
		}
		if err == nil && batch.Len() > 0 {
			err = s.add(ctx, batch, id)
		}
		if err != nil {
			return nil, fmt.Errorf("the batch that starts at row %d: %w", s.rows, err)
		}
	}
	if s.index == nil {
		return nil, fmt.Errorf("%w: the stream has no rows to tell the dimension", marginal.ErrEmpty)
	}
	if err := s.flush(ctx); err != nil {
		return nil, err
	}
	return s.index, nil
}

// A stream holds rows back until they fill a segment, so that none is indexed twice.
type stream struct {
	index *Index
	rows  int // so far
	data  []float32
	ids   []int64
}

func (s *stream) add(ctx context.Context, batch marginal.Dense, id func(row int) int64) error {
	idOf := func(i int) int64 { return appendIDs(nil, s.rows+i, 1, id)[0] }
	if err := s.index.space.check(&Vectors{Dense: batch}, "row", idOf); err != nil {
		return err
	}
	for limit := s.index.space.segmentRows(); batch.Len() > 0; {
		n := min(batch.Len(), limit-len(s.ids))
		if need := len(s.ids) + n; need*batch.Dim > cap(s.data) {
			held := s.data
			s.data = huge.Make[float32](min(4*need, limit) * batch.Dim)[:0]
			if err := s.hold(ctx, held); err != nil {
				return err
			}
		}
		if err := s.hold(ctx, batch.Slice(0, n).Data); err != nil {
			return err
		}
		s.ids = appendIDs(s.ids, s.rows, n, id)
		s.rows, batch = s.rows+n, batch.Slice(n, batch.Len())
		if len(s.ids) == limit {
			if err := s.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// hold appends values to data, which has room. One long copy could not be cancelled.
func (s *stream) hold(ctx context.Context, values []float32) error {
	room := s.data[len(s.data) : len(s.data)+len(values)]
	s.data = s.data[:len(s.data)+len(values)]
	return work.Ranges(ctx, len(values), 1<<18, func(lo, hi int) error {
		copy(room[lo:hi], values[lo:hi])
		return nil
	})
}

func (s *stream) flush(ctx context.Context) error {
	rows, ids := Vectors{Dense: marginal.Dense{Data: s.data, Dim: s.index.space.Dim}}, s.ids
	s.data, s.ids = s.data[:0], s.ids[:0]
	return s.index.Upsert(ctx, rows, ids)
}

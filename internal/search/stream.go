package search

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/live"
	"github.com/marginal/marginal/internal/work"
)

// BuildStream is Build for rows that come in batches. Beside the index, it holds
// the rows of one segment.
func BuildStream(ctx context.Context, space Space, method Method, batches iter.Seq2[marginal.Dense, error], id func(row int) int64) (*Index, error) {
	var s stream
	for batch, err := range batches {
		if err == nil {
			err = cmp.Or(ctx.Err(), batch.Validate())
		}
		if err == nil && s.index == nil && batch.Dim > 0 {
			space.Dim = batch.Dim
			s.index, err = newIndex(space, method, nil)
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
	index  *Index
	rows   int // so far
	chunks [][]uint32
	ids    []int64
}

// chunkValues is the size of a chunk. A longer copy could not be cancelled in time.
const chunkValues = 1 << 18

func (s *stream) add(ctx context.Context, batch marginal.Dense, id func(row int) int64) error {
	idOf := func(i int) int64 { return appendIDs(nil, s.rows+i, 1, id)[0] }
	b, err := s.index.core.space.bodyOf(ctx, Vectors{Dense: batch}, idOf)
	if err != nil {
		return err
	}
	for limit, m := s.index.core.store.Most, b.Matrix; m.Len() > 0; {
		n := min(m.Len(), limit-len(s.ids))
		if err := s.hold(ctx, m.Words[:n*m.Width]); err != nil {
			return err
		}
		s.ids = appendIDs(s.ids, s.rows, n, id)
		s.rows, m.Words = s.rows+n, m.Words[n*m.Width:]
		if len(s.ids) == limit {
			if err := s.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// hold appends values to the chunks.
func (s *stream) hold(ctx context.Context, values []uint32) error {
	for len(values) > 0 && ctx.Err() == nil {
		if len(s.chunks) == 0 || len(s.chunks[len(s.chunks)-1]) == chunkValues {
			s.chunks = append(s.chunks, make([]uint32, 0, chunkValues))
		}
		last := &s.chunks[len(s.chunks)-1]
		n := min(len(values), chunkValues-len(*last))
		*last, values = append(*last, values[:n]...), values[n:]
	}
	return ctx.Err()
}

// flush makes a segment of the rows that are held.
func (s *stream) flush(ctx context.Context) error {
	c := s.index.core
	rows, ids := newMatrix(nil, c.space.Dim, c.space.Precision), s.ids
	rows.Words = make([]uint32, len(ids)*rows.Width)
	err := work.For(ctx, len(s.chunks), func(i int) error {
		copy(rows.Words[i*chunkValues:], s.chunks[i])
		return nil
	})
	if s.chunks, s.ids = nil, nil; err == nil {
		_, err = c.store.Write(ctx, live.Change[*Body]{Add: &Body{Matrix: rows, spare: true}, IDs: ids})
	}
	return err
}

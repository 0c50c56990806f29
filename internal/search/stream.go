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
	index  *Index
	rows   int // so far
	chunks [][]float32
	ids    []int64
}

// chunkValues is the size of a chunk. A longer copy could not be cancelled in time.
const chunkValues = 1 << 18

func (s *stream) add(ctx context.Context, batch marginal.Dense, id func(row int) int64) error {
	idOf := func(i int) int64 { return appendIDs(nil, s.rows+i, 1, id)[0] }
	if err := s.index.space.check(&Vectors{Dense: batch}, "row", idOf); err != nil {
		return err
	}
	for limit := s.index.store.Limits.Most; batch.Len() > 0; {
		n := min(batch.Len(), limit-len(s.ids))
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

// hold appends values to the chunks.
func (s *stream) hold(ctx context.Context, values []float32) error {
	for len(values) > 0 && ctx.Err() == nil {
		if len(s.chunks) == 0 || len(s.chunks[len(s.chunks)-1]) == chunkValues {
			s.chunks = append(s.chunks, make([]float32, 0, chunkValues))
		}
		last := &s.chunks[len(s.chunks)-1]
		n := min(len(values), chunkValues-len(*last))
		*last, values = append(*last, values[:n]...), values[n:]
	}
	return ctx.Err()
}

// flush makes a segment of the rows that are held.
func (s *stream) flush(ctx context.Context) error {
	dim := s.index.space.Dim
	rows, ids := marginal.Dense{Data: make([]float32, len(s.ids)*dim), Dim: dim}, s.ids
	err := work.For(ctx, len(s.chunks), func(i int) error {
		copy(rows.Data[i*chunkValues:], s.chunks[i])
		return nil
	})
	if s.chunks, s.ids = nil, nil; err == nil {
		_, err = s.index.write(ctx, live.Change[*Body]{Add: &Body{Vectors: Vectors{Dense: rows}, spare: true}, IDs: ids})
	}
	return err
}

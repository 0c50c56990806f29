package exact

import (
	"context"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// postings is the finder for sparse rows: an inverted file, in blocks of so few
// rows that an entry takes three bytes and a query's sums stay in cache.
type postings struct {
	metric search.Metric
	blocks []postingLists
}

const (
	listRows    = 1 << 16
	leastPosted = 32 // fewer rows are measured faster than a query's features are looked up
)

func newPostings(ctx context.Context, x marginal.Sparse, metric search.Metric) (*postings, error) {
	p := &postings{metric: metric, blocks: make([]postingLists, search.CeilDiv(x.Len(), listRows))}
	return p, work.Ranges(ctx, x.Len(), listRows, func(lo, hi int) (err error) {
		p.blocks[lo/listRows], err = newPostingLists(ctx, x.Slice(lo, hi), metric)
		return err
	})
}

// sparseMargin is the share of a term's size that covers float64 sums of any length.
const sparseMargin = 0x1p-19

// An accumulator has a sum and a bound for each row of a block.
type accumulator struct {
	sums   []float64
	bounds []float32 // rounded to nearest, as reach is, which keeps their order
}

var accumulatorPool search.Pool[accumulator]

func (p *postings) Find(ctx context.Context, segment *search.Segment, queries []search.Query) error {
	if queries[0].Set != nil && filterIsNarrow(ctx, segment, queries, float64(len(segment.IDs))*simd.FilterCost) {
		return exhaustive{}.Find(ctx, segment, queries)
	}
	t := accumulatorPool.Get()
	for i := range p.blocks {
		s := &p.blocks[i]
		t.sums, t.bounds = array.Resize(t.sums, len(s.terms)), array.Resize(t.bounds, len(s.terms))
		for j := range queries {
			if err := ctx.Err(); err != nil {
				return err
			}
			q := &queries[j]
			s.accumulate(t.sums, q, p.metric)
			s.toBounds(t.bounds, t.sums, q, p.metric)
			measureBestFirst(t.bounds, q.K, p.reach(q), func(at int) float32 {
				if row := i*listRows + at; q.Admits(segment, row) {
					q.Measure(segment, row)
				}
				return p.reach(q)
			})
		}
	}
	accumulatorPool.Put(t)
	return nil
}

// reach converts q's Bound to what toBounds writes.
func (p *postings) reach(q *search.Query) float32 {
	if p.metric == search.Euclidean {
		return float32(q.Bound * q.Bound)
	}
	return float32(q.Bound)
}

// accumulate sets each row's sum to q·code or, under L1, to its overlap with q:
// Σ min(|q|, |x̂|) over the features in which they have the same sign.
func (s *postingLists) accumulate(sums []float64, q *search.Query, metric search.Metric) {
	clear(sums)
	var buf rareEntries
	for j, column := range q.Columns {
		v := float64(q.Values[j])
		rows, codes := s.entries(column, &buf)
		codes = codes[:len(rows)]
		if metric != search.L1 {
			for i, row := range rows {
				sums[row] += v * float64(codes[i])
			}
			continue
		}
		size, sign := math.Abs(v), int(math.Copysign(1, v))
		for i, row := range rows {
			alike := sign * int(codes[i])
			sums[row] += min(size, s.terms[row].step*float64(alike&^(alike>>8))) // 0 if the signs differ
		}
	}
}

// toBounds turns sums into lower bounds on the distance, squared if Euclidean.
// It rests on q·x ≤ q·x̂ + ‖q‖·err, and on the triangle inequality under L1.
func (s *postingLists) toBounds(bounds []float32, sums []float64, q *search.Query, metric search.Metric) {
	norm, terms, bounds := math.Sqrt(q.SquaredNorm), s.terms[:len(sums)], bounds[:len(sums)]
	switch metric {
	case search.Euclidean:
		for i, t := range terms {
			bounds[i] = float32((q.SquaredNorm+t.size*t.size)*(1-sparseMargin) - 2*(t.step*sums[i]+norm*t.err))
		}
	case search.Cosine:
		for i, t := range terms {
			bounds[i] = float32(1 - (t.step*sums[i]+norm*t.err)/(norm*t.size))
		}
	case search.InnerProduct:
		for i, t := range terms {
			bounds[i] = float32(-t.step*sums[i] - norm*t.err)
		}
	case search.L1:
		var size float64
		for _, v := range q.Values {
			size += math.Abs(float64(v)) * (1 - sparseMargin)
		}
		for i, t := range terms {
			bounds[i] = float32(size + t.size - 2*sums[i] - t.err)
		}
	}
}

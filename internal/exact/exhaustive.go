package exact

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// exhaustive is the finder with no structure, for a few rows or the few that a filter
// allows. It scores dense rows in float32, and measures those that rounding leaves in doubt.
type exhaustive struct{}

// packedQueries is the least number of queries for which rows are worth packing.
const packedQueries = 6

// scores reports whether the rows can be scored before they are measured.
func scores(b *search.Body) bool {
	return !b.IsSparse && b.Metric != search.Hamming && b.Dim() <= simd.MaxCodeDim
}

// byProducts reports whether a metric's scores come from dot products.
func byProducts(metric search.Metric) bool {
	return metric == search.Cosine || metric == search.InnerProduct
}

var panelPool search.Pool[panel]

func (exhaustive) Find(ctx context.Context, segment *search.Segment, queries []search.Query) error {
	const mostRows, mostValues = 1024, 1 << 17
	s, q := panelPool.Get(), &queries[0]
	size := min(max(mostValues/segment.Body.Dim(), simd.PanelWidth), mostRows)
	s.rows = s.rows[:0]
	list := s.searchAllowed
	if _, bySet := listingCost(segment, q); bySet {
		list = s.searchSet
	}
	if err := list(ctx, segment, queries, size); err != nil {
		return err
	}
	if err := s.search(ctx, segment, queries); err != nil {
		return err
	}
	panelPool.Put(s)
	return nil
}

// searchAllowed asks the filter about every row, and searches each full panel of those that pass.
func (s *panel) searchAllowed(ctx context.Context, segment *search.Segment, queries []search.Query, size int) (err error) {
	for first, n, step := 0, len(segment.IDs), min(size, 256); first < n && err == nil; first += step {
		if s.admit(segment, queries[0].Filter, first, min(first+step, n)); len(s.rows) >= size {
			err, s.rows = s.search(ctx, segment, queries), s.rows[:0]
		} else {
			err = ctx.Err()
		}
	}
	return err
}

// searchSet is searchAllowed that looks up the IDs of the queries' set.
func (s *panel) searchSet(ctx context.Context, segment *search.Segment, queries []search.Query, size int) (err error) {
	for id := range queries[0].Set.Range(segment.Span()) {
		if row, ok := segment.Find(id); ok && queries[0].Filter(id) {
			s.rows = append(s.rows, row)
		}
		if len(s.rows) >= size {
			if err, s.rows = s.search(ctx, segment, queries), s.rows[:0]; err != nil {
				break
			}
		}
	}
	return err
}

// A panel is some admitted rows, and their scores for a group of queries. A score is
// the distance in float32, squared if Euclidean, and times ‖q‖ less ‖q‖ under Cosine.
type panel struct {
	rows    []int // ascending, but −1 in a gap that gather has left
	copied  []float32
	packed  simd.Packed
	factors []float32 // that turn each row's dot products into scores
	longest float64   // of the rows, or +Inf if one is too short for a factor
	origin  []float32 // zeros

	queries, scores []float32
}

// admit adds those of the rows from first up to end that the snapshot has and the filter allows.
func (s *panel) admit(segment *search.Segment, filter func(id int64) bool, first, end int) {
	for row := first; row < end; row++ {
		if filter != nil {
			row += refused(segment.IDs[row:end], filter)
		}
		if row < end && segment.Has(row) {
			s.rows = append(s.rows, row)
		}
	}
}

// refused returns how many IDs come before the first that the filter allows.
// On its own, the loop has few registers to restore after each call.
//
//go:noinline
func refused(ids []int64, filter func(id int64) bool) int {
	for i, id := range ids {
		if filter(id) {
			return i
		}
	}
	return len(ids)
}

func (s *panel) search(ctx context.Context, segment *search.Segment, queries []search.Query) error {
	const group = 24
	b, n := segment.Body, len(s.rows)
	if segment.ByID != nil {
		slices.Sort(s.rows)
	}
	if n <= queries[0].K && math.IsInf(queries[0].Bound, 1) || n < 4 || !scores(b) {
		for i := range queries {
			if err := ctx.Err(); err != nil {
				return err
			}
			s.measureAll(segment, &queries[i])
		}
		return ctx.Err()
	}
	values, err := s.gather(b)
	if err != nil {
		return err
	}
	n = len(s.rows)
	packed := len(queries) >= packedQueries && b.Metric != search.L1
	if packed {
		s.packed.PackRows(values, n, b.Dim(), b.Dim())
	}
	if byProducts(b.Metric) {
		s.weigh(b, values)
	}
	for ; len(queries) > 0 && ctx.Err() == nil; queries = queries[min(group, len(queries)):] {
		some := queries[:min(group, len(queries))]
		s.scores = array.Resize(s.scores, len(some)*n)
		if packed {
			s.scorePacked(b.Metric, some)
		}
		for i := range some {
			q, scores := &some[i], s.scores[i*n:][:n]
			switch {
			case packed:
			case byProducts(b.Metric):
				simd.DotRows(scores, q.Dense, values)
			default:
				scoreRows(scores, b.Metric, q.Dense, values)
			}
			s.measure(segment, q, scores)
		}
	}
	return ctx.Err()
}

func (s *panel) measureAll(segment *search.Segment, q *search.Query) {
	for _, row := range s.rows {
		if row >= 0 {
			q.Measure(segment, row)
		}
	}
}

// gather returns the rows' values, end to end. If few are missing between them,
// it leaves gaps in s.rows for those, since scoring them costs less than a copy.
func (s *panel) gather(b *search.Body) ([]float32, error) {
	if lo, hi := s.rows[0], s.rows[len(s.rows)-1]+1; hi-lo <= len(s.rows)*5/4 {
		s.spread(lo, hi)
		if err := b.Check(lo, hi); err != nil {
			return nil, err
		}
		return b.Matrix.Rows(lo, hi, &s.copied), nil
	}
	s.copied = array.Resize(s.copied, len(s.rows)*b.Dim())
	for i, row := range s.rows {
		b.Matrix.Prefetch(s.rows[min(i+search.PrefetchDepth(b.Matrix.Width), len(s.rows)-1)])
		if err := b.Check(row, row+1); err != nil {
			return nil, err
		}
		b.Matrix.CopyRow(s.copied[i*b.Dim():], row)
	}
	return s.copied, nil
}

// spread moves each row to its place among those from lo up to hi.
func (s *panel) spread(lo, hi int) {
	left := len(s.rows)
	s.rows = array.Resize(s.rows, hi-lo)
	for at := hi - lo - 1; at >= left; at-- {
		if s.rows[at] = -1; s.rows[left-1] == lo+at {
			s.rows[at], left = lo+at, left-1
		}
	}
}

// weigh sets the factors and longest, from lengths summed in float32. The root halves the
// error of such a sum, so with that of a dot product it comes to 3/4 of [sumRounding].
func (s *panel) weigh(b *search.Body, values []float32) {
	s.factors, s.origin = array.Resize(s.factors, len(s.rows)), array.Resize(s.origin, b.Dim())
	simd.SquaredDistanceRows(s.factors, s.origin, values)
	const shortest = 1 / search.Longest // a lesser length may be lost to underflow
	s.longest = max(math.Sqrt(float64(simd.MaxAbs(s.factors))), shortest)
	if b.Metric == search.InnerProduct {
		for i := range s.factors {
			s.factors[i] = -1
		}
		return
	}
	for i, squared := range s.factors {
		if s.factors[i] = -1 / float32(math.Sqrt(float64(squared))); squared < shortest*shortest {
			s.longest = math.Inf(1)
		}
	}
}

// inRange reports whether products with a vector of some length stay clear of overflow and underflow.
func inRange(length float64) bool {
	return length <= search.Longest && (length >= 1/search.Longest || length == 0)
}

func (s *panel) scorePacked(metric search.Metric, queries []search.Query) {
	n, dim := len(s.rows), s.packed.Dim()
	s.queries = s.queries[:0]
	for i := range queries {
		s.queries = append(s.queries, queries[i].Dense...)
	}
	if metric == search.Euclidean {
		simd.SquaredTerm.SumPacked(s.scores, n, s.queries, dim, len(queries), &s.packed, 0, n)
		return
	}
	simd.MulPacked(s.scores, n, s.queries, dim, len(queries), &s.packed)
}

// scoreRows writes the L1 distances from q to rows, or else the squared Euclidean ones.
func scoreRows(scores []float32, metric search.Metric, q, rows []float32) {
	if metric == search.L1 {
		simd.L1DistanceRows(scores, q, rows)
	} else {
		simd.SquaredDistanceRows(scores, q, rows)
	}
}

// sumRounding bounds the error of a float32 sum of n terms, relative to the sum of their sizes.
func sumRounding(n int) float64 { return 2 * float64(n+8) * search.Unit }

// mostScore returns the most that float32 can make of a sum of n terms, none negative.
func mostScore(sum float64, n int) float32 {
	const underflow = 0x1p-120
	return float32(sum*(1+sumRounding(n)) + underflow)
}

func (s *panel) measure(segment *search.Segment, q *search.Query, scores []float32) {
	metric, dim, length := segment.Body.Metric, len(q.Dense), math.Sqrt(q.SquaredNorm)
	if byProducts(metric) {
		if !inRange(length) || !inRange(s.longest) {
			s.measureAll(segment, q)
			return
		}
		for j, factor := range s.factors[:len(scores)] {
			scores[j] *= factor
		}
	}
	reach := func() float32 {
		switch metric {
		case search.Euclidean:
			return mostScore(q.Bound*q.Bound, dim)
		case search.Cosine:
			return float32((q.Bound - 1 + sumRounding(dim)) * length)
		case search.InnerProduct:
			return float32(q.Bound + sumRounding(dim)*length*s.longest)
		}
		return mostScore(q.Bound, dim)
	}
	measureBestFirst(scores, q.K, reach(), func(i int) float32 {
		if row := s.rows[i]; row >= 0 {
			q.Measure(segment, row)
		}
		return reach()
	})
}

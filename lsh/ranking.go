package lsh

import (
	"context"
	"math"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/recall"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// ranking is the order of [Hamming]: rows by the Hamming distance of their codes.
type ranking struct {
	*projection
	codes codeBlocks
}

func (r *ranking) size() (count, bits int) { return 0, len(r.splits.Data) }

func newRanking(ctx context.Context, m *method, b *search.Body, bits int) (*ranking, error) {
	count := bits / m.family.splits()
	p, err := m.family.fit(ctx, b.Matrix, b.Metric, count, count, m.seed)
	if err != nil {
		return nil, err
	}
	r := &ranking{p, newCodeBlocks(b.Len(), p.words())}
	return r, p.eachRow(ctx, b.Matrix, func(row int, along []float32, code []uint64) {
		p.hash(code, along)
		simd.PutHammingCodes(r.codes.blocks, row, code, r.codes.words)
	})
}

// shells is a walk's place in a ranking. A shell is the rows at one Hamming distance.
type shells struct {
	nearestCodes
	listed []int32 // by the last scan
	taken  int
	shell  int // that of the next row, or less
}

// If the depths of the hits are normal, the risk is 0.25 when 4% are still to come, and 0.5 when half are.
func (*ranking) ceiling(miss float64) float64 { return min(5*miss, 0.4) }

func (r *ranking) start(w *walk) bool {
	if r.scanCost(w) > recall.GiveUp*w.exactCost || !r.project(w) {
		return false
	}
	w.hashed.code = array.Resize(w.hashed.code, r.codes.words)
	r.hash(w.hashed.code, w.hashed.along)
	w.shells.listed, w.shells.taken, w.shells.shell, w.shells.want = nil, 0, 0, 0
	return true
}

func (r *ranking) next(ctx context.Context, w *walk) (batch, error) {
	s := &w.shells
	if s.taken == len(s.listed) && s.taken >= s.want && (w.fixed == 0 || s.taken < w.fixed || w.Bound == math.Inf(1)) {
		if err := r.list(ctx, w); err != nil {
			return batch{}, err
		}
	}
	if s.taken >= len(s.listed) { // more only if a filter has changed its answers
		return batch{depth: math.Inf(1)}, nil
	}
	for int(s.counts[s.shell]) <= s.taken {
		s.shell++
	}
	// A row's distance is about binomial, and 2√bits·arcsin √(distance/bits) has a deviation of 1.
	bits := float64(len(r.splits.Data))
	b := batch{
		rows: s.listed[s.taken:min(int(s.counts[s.shell]), len(s.listed))], taken: s.taken,
		depth: 2 * math.Sqrt(bits) * math.Asin(math.Sqrt(min(float64(s.shell)/bits, 1))),
	}
	s.taken += len(b.rows)
	return b, nil
}

// list scans all codes for more of the nearest rows than have been taken.
func (r *ranking) list(ctx context.Context, w *walk) error {
	s, n := &w.shells, len(w.segment.IDs)
	want := max(w.fixed, 4*min(s.taken, math.MaxInt32/4))
	if w.fixed == 0 { // a second scan costs more than a long list
		want = max(want, n/64)
	}
	// A copy of the query has its code, as may any number of other rows.
	wholeShells := w.fixed == 0 || w.K == math.MaxInt
	s.start(r.codes, want, math.MaxInt, wholeShells)
	for from, to := range r.codes.stretches(n, 1) {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.scan(r.codes, w.hashed.code, w.segment, w.Query, from, to)
	}
	if wholeShells {
		s.want = max(want, s.inside)
	}
	s.listed = s.ranked()
	w.Cost += r.scanCost(w) + 5*float64(len(s.hits))
	return nil
}

func (r *ranking) scanCost(w *walk) float64 {
	return float64(len(w.segment.IDs)) * float64(r.codes.words) * simd.HammingWordCost
}

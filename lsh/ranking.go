package lsh

import (
	"context"
	"math"

	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/seq"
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
	p, err := m.family.fit(ctx, b.Dense, b.Metric, count, count, m.seed)
	if err != nil {
		return nil, err
	}
	r := &ranking{p, newCodeBlocks(b.Len(), p.words())}
	return r, p.eachRow(ctx, b.Dense, func(row int, along []float32, code []uint64) {
		p.hash(code, along)
		simd.PutHammingCodes(r.codes.blocks, row, code, r.codes.words)
	})
}

// codeScanCost is the rough time to scan the codes of so many rows.
func codeScanCost(rows, bits int) float64 {
	return 8 * float64(rows) * float64(search.CeilDiv(bits, 64)) / 50
}

func (r *ranking) walk(ctx context.Context, w *walk) error {
	if !r.project(w) {
		return w.MeasureAll(ctx, w.segment)
	}
	w.hashed.code = seq.Resize(w.hashed.code, r.codes.words)
	r.hash(w.hashed.code, w.hashed.along)
	w.nearest.notesHidden = !w.budget.fixed
	byRadius := w.Radius < math.Inf(1)
	for want := w.wanted(); w.seen < want; want = w.wanted() {
		if w.seen > 0 { // another scan should be the last
			want = max(want, 2*min(w.seen, math.MaxInt32/2))
		}
		w.nearest.start(r.codes, want, math.MaxInt, byRadius)
		for from, to := range r.codes.stretches(len(w.segment.IDs), 1) {
			if err := ctx.Err(); err != nil {
				return err
			}
			w.nearest.scan(r.codes, w.hashed.code, w.segment, w.Query, from, to)
		}
		w.Cost += codeScanCost(len(w.segment.IDs), len(r.splits.Data)) + 5*float64(len(w.nearest.hits))
		if byRadius { // a copy of the query has its code, as may any number of other rows
			w.nearest.want = max(want, int(w.nearest.counts[0]))
		}
		w.hidden = w.hidden[:0]
		for _, hit := range w.nearest.hidden {
			if int(hit.Distance) <= w.nearest.threshold {
				w.hidden = append(w.hidden, hit.Row)
			}
		}
		rows := w.nearest.ranked()
		rows = rows[min(w.seen, len(rows)):]
		for _, row := range rows {
			w.note(int(row))
			w.seen++
		}
		if err := w.measureRows(ctx, rows); err != nil || w.seen < want {
			return err
		}
	}
	return nil
}

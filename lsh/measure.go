package lsh

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/exact"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/topk"
	"github.com/marginal/marginal/knn"
)

// MeasureRecall returns the mean share of the true k nearest rows that searches now
// find. If queries is nil it uses those of the settings or, failing that, a thousand
// of the rows, each without itself. It reads every row, and for a moment takes a
// quarter of their bytes.
func (x *Index) MeasureRecall(ctx context.Context, queries marginal.Input, k int, options ...knn.Option) (float64, error) {
	share, err := x.measureRecall(ctx, queries, k, options)
	return share, named(err)
}

func (x *Index) measureRecall(ctx context.Context, queries marginal.Input, k int, options []knn.Option) (float64, error) {
	if k < 1 {
		return 0, fmt.Errorf("%w: k is %d", marginal.ErrSetting, k)
	}
	s := x.engine().Snapshot()
	p, err := x.probeSet(ctx, s, queries)
	if err != nil {
		return 0, err
	}
	goal, err := topk.Nearest(p.depth(min(k, s.Len())), options)
	if err != nil {
		return 0, err
	}
	hits, err := search.Batch[topk.Hit](ctx, s, &p.vectors, goal)
	if err != nil {
		return 0, err
	}
	if s, err = s.Reindexed(ctx, exact.Method{Untuned: true}); err != nil {
		return 0, err
	}
	if p.truth, err = search.Batch[topk.Hit](ctx, s, &p.vectors, goal); err != nil {
		return 0, err
	}
	var sum, judged float64
	for i := range hits {
		if found, due := p.judge(i, hits[i], k); due > 0 {
			sum, judged = sum+float64(found)/float64(due), judged+1
		}
	}
	if judged == 0 {
		return 0, fmt.Errorf("%w: no query has a neighbour", marginal.ErrEmpty)
	}
	return sum / judged, nil
}

func (x *Index) probeSet(ctx context.Context, s search.Snapshot, queries marginal.Input) (p probeSet, err error) {
	if m, ok := x.engine().Method().(*method); ok && queries == nil && m.queries.Len() > 0 {
		queries = m.queries
	}
	if queries != nil {
		p.vectors, err = search.VectorsOf(queries)
		return p, err
	}
	ids, err := s.IDs()
	if err != nil {
		return p, err
	}
	const most = 1000
	p.selves = array.Sample(rand.New(rand.NewPCG(0, 0)), ids, most)
	p.vectors, err = s.Rows(ctx, p.selves)
	return p, err
}

// A probeSet is queries whose true neighbours are known.
type probeSet struct {
	vectors search.Vectors
	selves  []int64 // if the queries are rows, their IDs: no row counts as its own hit
	truth   [][]topk.Hit
}

// depth is how many hits to ask for, to get k that count.
func (p *probeSet) depth(k int) int { return k + min(len(p.selves), 1) }

// judge returns how many of query i's hits are as near as its true k-th, so that
// ties do not matter, and how many there should be.
func (p *probeSet) judge(i int, hits []topk.Hit, k int) (found, due int) {
	counts := func(h topk.Hit) bool { return p.selves == nil || h.ID != p.selves[i] }
	var farthest float64
	for _, h := range p.truth[i] {
		if due < k && counts(h) {
			farthest, due = h.Distance, due+1
		}
	}
	for _, h := range hits {
		if found < due && counts(h) && h.Distance <= farthest {
			found++
		}
	}
	return found, due
}

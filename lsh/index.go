package lsh

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/exact"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/topk"
	"github.com/marginal/marginal/knn"
)

// An Index is an approximate [knn.Searcher]. It has all the methods of the
// [knn.Index] that it embeds: searches by k and by radius, one query or a batch,
// Upsert and Delete during searches, and snapshots.
type Index struct {
	*knn.Index
}

func newIndex(engine *search.Index, err error) (*Index, error) {
	if err != nil {
		return nil, named(err)
	}
	return &Index{(*knn.Index)(engine)}, nil
}

func asSearcher(index *Index, err error) (knn.Searcher, error) {
	if err != nil {
		return nil, err
	}
	return index, nil
}

func (x *Index) engine() *search.Index { return (*search.Index)(x.Index) }

// A Tuning is what an index chose for one segment of its rows.
type Tuning struct {
	Rows   int
	Recall float64 // measured at k = 10 when the segment was built; 1 if Exact
	Exact  bool    // the segment is not hashed, and the fields below are 0

	Count int // of cells or tables
	Bits  int // as in the settings
	// Candidates is how many rows a search for 10 hits looks at, unless Probes is fixed.
	// Cells estimates their distances; the other designs measure them.
	Candidates int
}

// Tuning returns what was chosen for each segment. A new index of up to two million
// rows has one. It fails only for a mapped index.
func (x *Index) Tuning() ([]Tuning, error) {
	s := x.engine().Snapshot()
	var all []Tuning
	err := s.Use(func() error {
		for _, segment := range s.Segments {
			t := Tuning{Rows: segment.Count(), Recall: 1, Exact: true}
			if f, ok := segment.Body.Finder.(*finder); ok {
				t = Tuning{Rows: t.Rows, Recall: f.recall, Candidates: max(f.budget.rows(10), f.floors(len(segment.IDs)).usual)}
				t.Count, t.Bits = f.order.size()
			}
			all = append(all, t)
		}
		return nil
	})
	return all, named(err)
}

// MeasureRecall returns the mean share of the true k nearest rows that searches now
// find. If queries is nil it uses those of the settings or, failing that, a thousand
// of the rows, each without itself. It reads every row, and for a moment takes a
// quarter of their bytes.
func (x *Index) MeasureRecall(ctx context.Context, queries marginal.Input, k int, options ...knn.Option) (float64, error) {
	recall, err := x.measureRecall(ctx, queries, k, options)
	return recall, named(err)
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
	if s, err = s.Reindexed(ctx, exact.Method{Brief: true}); err != nil {
		return 0, err
	}
	if p.truth, err = search.Batch[topk.Hit](ctx, s, &p.vectors, goal); err != nil {
		return 0, err
	}
	var sum, judged float64
	for i := range hits {
		if found, due := p.judge(i, hits[i], k); due > 0 {
			sum, judged = sum+float64(len(found))/float64(due), judged+1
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
	// The seed is one that tuning does not use.
	for _, at := range choose(rand.New(rand.NewPCG(0, 0)), len(ids), tuningQueries) {
		p.selves = append(p.selves, ids[at])
	}
	p.vectors, err = s.Rows(ctx, p.selves)
	return p, err
}

package lsh

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/exact"
	"github.com/marginal/marginal/internal/ivf"
	"github.com/marginal/marginal/internal/recall"
	"github.com/marginal/marginal/internal/search"
)

// A finder searches a segment approximately, until its rule lets the query stop.
// A query that has not stopped at part of the cost of an exact search gets that instead.
type finder struct {
	*method
	cells  *ivf.File // or else
	hashed order
	exact  search.Finder
	rule   recall.Rule
	measurements
}

// measurements are of searches for ten hits, when the segment was built.
type measurements struct {
	measuredRecall, candidates float64
	cost, exactCost            float64
}

// stoppingShare of the hits that may be lost are left to the rule. The rest covers the
// errors of estimates, and queries that fall between the kinds of probe.
const stoppingShare = 0.8

// A session is the memory of some searches.
type session struct {
	cells     ivf.Searcher
	walk      walk
	hashed    []*search.Segment
	abandoned []search.Query // that have given up
	places    []int          // of those
}

var sessions search.Pool[session]

// Find implements [search.Finder].
func (f *finder) Find(ctx context.Context, segment *search.Segment, queries []search.Query) error {
	return f.FindAll(ctx, []search.Segment{*segment}, queries)
}

// Order implements [search.JointFinder].
func (f *finder) Order(ctx context.Context, queries marginal.Dense) ([]int32, error) {
	if f.cells == nil {
		return nil, nil
	}
	return f.cells.Order(ctx, queries)
}

// FindAll implements [search.JointFinder].
func (f *finder) FindAll(ctx context.Context, segments []search.Segment, queries []search.Query) error {
	s := sessions.Get()
	if err := s.findAll(ctx, f.method, segments, queries); err != nil {
		return err
	}
	sessions.Put(s)
	return nil
}

// An effort says how far a search goes.
type effort struct {
	miss      float64 // the share of the hits that it may lose
	fixed     int     // if not 0, the cells, rows or buckets to take from each segment
	threshold float64 // the risk at which it stops
	exactCost float64 // of the search that it gets if it gives up
}

func (m *method) effortFor(q *search.Query) effort {
	switch {
	case q.Recall > 0:
		return effort{miss: 1 - q.Recall, threshold: math.Inf(1)}
	case m.effort > 0:
		return effort{miss: 1 - m.recall, fixed: m.effort, threshold: math.Inf(1), exactCost: math.Inf(1)}
	}
	return effort{miss: 1 - m.recall, threshold: math.Inf(1)}
}

// include makes an effort enough for a query in one more segment.
func (e *effort) include(f *finder, q *search.Query) {
	if e.fixed == 0 {
		e.threshold, e.exactCost = min(e.threshold, f.rule.Threshold(q.Dense, stoppingShare*e.miss)), e.exactCost+f.exactCost
	}
}

func (s *session) findAll(ctx context.Context, m *method, segments []search.Segment, queries []search.Query) error {
	e := m.effortFor(&queries[0])
	if e.miss == 0 && e.fixed == 0 {
		return findExactly(ctx, segments, queries)
	}
	// What is searched exactly goes first, as its hits shorten the rest.
	s.hashed = s.hashed[:0]
	for i := range segments {
		segment := &segments[i]
		f, approximate := segment.Body.Finder.(*finder)
		var err error
		switch {
		case !approximate:
			err = segment.Body.Finder.Find(ctx, segment, queries)
		case exact.FilterIsNarrow(ctx, segment, &queries[0], f.filteredCost):
			err = exact.FindByListing(ctx, segment, queries)
		default:
			s.add(f, segment)
		}
		if err != nil {
			return err
		}
	}
	s.abandoned, s.places = s.abandoned[:0], s.places[:0]
	for i := range queries {
		done, err := s.find(ctx, &queries[i], e)
		if err != nil {
			return err
		}
		if !done {
			queries[i].Restart()
			s.abandoned, s.places = append(s.abandoned, queries[i]), append(s.places, i)
		}
	}
	s.cells.Clear()
	clear(s.hashed)
	if len(s.abandoned) == 0 {
		return nil
	}
	err := findExactly(ctx, segments, s.abandoned)
	for at, i := range s.places {
		queries[i] = s.abandoned[at]
	}
	clear(s.abandoned)
	return err
}

func (s *session) add(f *finder, segment *search.Segment) {
	if s.hashed = append(s.hashed, segment); f.cells != nil {
		s.cells.Add(f.cells, segment, &f.rule)
	}
}

// find searches the segments that were added, and reports false if it has given up.
func (s *session) find(ctx context.Context, q *search.Query, e effort) (done bool, err error) {
	q.Cost = 0 // a batch makes exact segments cheaper, and must not change the hits
	if len(s.hashed) > 1 && s.hashed[0].Body.Metric == search.InnerProduct {
		// Each segment was calibrated alone. Under inner products its cells differ too much for the leads of another to speak for them.
		e.miss /= 4
	} else if q.Group != nil { // its hits lie deeper and farther apart than those of any probe
		e.miss /= 2
	}
	for _, segment := range s.hashed {
		f, _ := segment.Body.Finder.(*finder)
		e.include(f, q)
	}
	for _, segment := range s.hashed {
		f, _ := segment.Body.Finder.(*finder)
		if f.cells != nil {
			s.cells.Effort = ivf.Effort{
				Threshold: e.threshold, ExactCost: e.exactCost, LeastCells: min(e.fixed, math.MaxInt32/len(s.hashed)) * len(s.hashed),
				Deviations: distuv.UnitNormal.Quantile(1 - min(max(e.miss, 1e-6), 0.05)/4),
			}
			if e.fixed == 0 {
				s.cells.Miss = stoppingShare * e.miss
			}
			return s.cells.Search(ctx, q)
		}
		if done, err := s.walk.run(ctx, f.hashed, segment, q, e); !done {
			return false, err
		}
	}
	return true, nil
}

func findExactly(ctx context.Context, segments []search.Segment, queries []search.Query) error {
	for i := range segments {
		exact := segments[i].Body.Finder
		if f, ok := exact.(*finder); ok {
			exact = f.exact
		}
		if err := exact.Find(ctx, &segments[i], queries); err != nil {
			return err
		}
	}
	return nil
}

// filteredCost is the rough time of a search under a filter that passes some share of the rows.
// Its hits lie as deep as those of a search for so many times more.
func (f *finder) filteredCost(share float64) float64 { return f.cost * math.Pow(share, -0.7) }

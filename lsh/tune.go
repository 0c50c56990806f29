package lsh

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/radix"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/topk"
	"github.com/marginal/marginal/internal/work"
)

const (
	tuningQueries     = 1000
	mostTuningQueries = 10_000
	scoutQueries      = 200 // to compare orders by
	// confidence is the normal quantile for being 95% sure.
	confidence = 1.645
)

// A tuner chooses the order and the budget for a segment.
type tuner struct {
	*method
	probeSet
	body    *search.Body
	segment *search.Segment    // whose IDs are its row numbers
	ceiling float64            // the cost of a search above which hashing is of no use
	rival   float64            // that of an exact search, or the ceiling until it is known
	hiding  []func(int64) bool // for each query, its filter or nil
}

func newTuner(ctx context.Context, m *method, b *search.Body, unhashed search.Finder, ceiling float64) (*tuner, error) {
	t := &tuner{method: m, body: b, ceiling: ceiling, rival: ceiling}
	t.wary = true
	// A higher target takes more queries to tell.
	count := int(min(max(tuningQueries, 30/(1-m.recall)), mostTuningQueries))
	source := m.queries
	if source.Len() == 0 {
		source, count = b.Dense, min(count, b.Len()/2)
	}
	rows := choose(rand.New(rand.NewPCG(m.seed, 1)), source.Len(), count)
	t.vectors.Dense, _ = source.Subset(rows).(marginal.Dense)
	for i := 0; i < len(rows) && m.queries.Len() == 0; i++ {
		t.selves = append(t.selves, int64(rows[i]))
	}
	alone, deep := search.Alone(b, unhashed), t.queriesFor(deepest)
	if m.effort > 0 { // only the recall of 10 hits is measured
		deep = 0
	}
	err := cmp.Or(t.findTruth(ctx, alone, deep, deepest), t.findTruth(ctx, alone, t.vectors.Len(), anchors[1]))
	if err == nil {
		err = t.hideCopies(ctx, alone)
	}
	t.segment, alone.Segments[0].Body = &alone.Segments[0], b
	return t, err
}

// queriesFor returns how many queries tell the recall of k hits. Many hits need fewer.
func (t *tuner) queriesFor(k int) int {
	if n := t.vectors.Len(); k < deepest || n < tuningQueries {
		return n
	}
	return t.vectors.Len() * 2 / 5
}

// findTruth finds k true hits for those of the first so many queries that have none yet.
func (t *tuner) findTruth(ctx context.Context, alone search.Snapshot, queries, k int) error {
	rest := search.Vectors{Dense: t.vectors.Dense.Slice(len(t.truth), queries)}
	truth, err := search.Batch[topk.Hit](ctx, alone, &rest, t.goal(k))
	t.truth = append(t.truth, truth...)
	return err
}

// hideCopies makes each query that is a row with several copies search without them.
// They take no effort to find, and an unseen query will have none.
func (t *tuner) hideCopies(ctx context.Context, alone search.Snapshot) error {
	t.hiding = make([]func(int64) bool, t.vectors.Len())
	return work.For(ctx, len(t.selves), func(i int) error {
		if t.truth[i][2].Distance > 0 {
			return nil
		}
		query, goal := search.Vectors{Dense: t.vectors.Dense.Slice(i, i+1)}, t.goal(deepest)
		goal.Filter = func(row int64) bool { return !slices.Equal(t.body.Dense.Row(int(row)), query.Dense.Data) }
		truth, err := search.One[topk.Hit](ctx, nil, alone, &query, goal)
		if len(truth) == goal.K {
			t.truth[i], t.hiding[i] = truth, goal.Filter
		}
		return err
	})
}

func (t *tuner) goal(k int) topk.Goal { return topk.Goal{K: t.depth(k), Radius: math.Inf(1)} }

// tune returns the best finder and its cost, or nil if none reaches the target in time.
func (t *tuner) tune(ctx context.Context) (search.Finder, float64, error) {
	best, err := t.chooseOrder(ctx)
	if err != nil || best.order == nil || best.cost >= t.rival { // being sure will only cost more
		return nil, 0, err
	}
	f := &finder{order: best.order, budget: t.fixedBudget()}
	for i := 0; i < searchedAnchors && !f.budget.fixed; i++ {
		guess, ceiling := best.rows*[...]int{1, 3, 6}[i]/2, t.ceiling*float64(1+i*i)
		rows, err := t.leastRows(ctx, f.order, anchors[i], t.queriesFor(anchors[i]), guess, ceiling)
		if err != nil || rows == 0 && i < 2 {
			return nil, 0, err
		}
		// An order that cannot serve the largest k in time takes every row for it.
		f.budget.anchored[i] = max(cmp.Or(rows, t.body.Len()), f.budget.anchored[max(i-1, 0)])
	}
	if c, ok := f.order.(*cells); ok && !f.budget.fixed {
		deep, err := t.deepBudgets(ctx, c)
		if err != nil {
			return nil, 0, err
		}
		for _, rows := range deep {
			f.budget.anchored = append(f.budget.anchored, max(rows, f.budget.anchored[searchedAnchors-1]))
		}
	}
	t.wary = false
	settled := *f // so that hiding copies does not raise the budget, as a filter would
	settled.budget = flatBudget(max(f.budget.rows(anchors[1]), f.floors(t.body.Len()).usual))
	settled.budget.probes = f.budget.probes
	final, err := t.try(ctx, &settled, anchors[1], t.vectors.Len())
	f.recall = float64(len(final.finds)) / float64(anchors[1]*t.vectors.Len())
	// The more of the rows a search reads, the more an exact batch gains by reading them once for all.
	share := float64(f.budget.rows(anchors[1])) / float64(t.body.Len())
	return f, final.cost * (1 + 2*share), err
}

func (t *tuner) fixedBudget() budget {
	switch {
	case t.effort == 0:
		return budget{anchored: make([]int, searchedAnchors)}
	case t.design == hammingDesign:
		return flatBudget(t.effort)
	}
	return budget{anchored: make([]int, searchedAnchors), fixed: true, probes: t.effort}
}

func flatBudget(rows int) budget { return budget{anchored: []int{rows, rows, rows}, fixed: true} }

// A choice is an order, with the rows and the time that it needs for 10 hits.
type choice struct {
	order order
	rows  int
	cost  float64
}

// chooseOrder tries the sizes that the caller has left open.
func (t *tuner) chooseOrder(ctx context.Context) (best choice, err error) {
	n := t.body.Len()
	switch t.design {
	case cellsDesign:
		return t.climb(ctx, best, []int{t.bits}, func(bits int) (order, error) { return newCells(ctx, t.method, t.body, bits, t.selves) })
	case hammingDesign:
		sizes := slices.DeleteFunc(t.sizes(t.bits, 256, 128, 256, 512, 1024), func(bits int) bool {
			dim := t.body.Dim()
			least := projectionCost(bits/t.family.splits(), dim, bits) + codeScanCost(n, bits) + float64(anchors[1])*search.MeasureCost(dim)
			return t.effort == 0 && least >= t.rival
		})
		return t.climb(ctx, best, sizes, func(bits int) (order, error) {
			return newRanking(ctx, t.method, t.body, bits)
		})
	}
	log := min(bits.Len(uint(n)), mostKeyBits)
	best, err = t.climb(ctx, best, t.sizes(t.bits, log-2, log-4, log-2, log), func(bits int) (order, error) {
		return newTables(ctx, t.method, t.body, cmp.Or(t.count, 16), min(bits, log+3))
	})
	if err != nil || best.order == nil || t.count > 0 || t.effort > 0 {
		return best, err
	}
	_, keyBits := best.order.size()
	return t.climb(ctx, best, []int{32, 64}, func(count int) (order, error) { return newTables(ctx, t.method, t.body, count, keyBits) })
}

// sizes returns the values to try for a setting. With a fixed effort there is no
// target to compare them by.
func (t *tuner) sizes(given, typical int, choices ...int) []int {
	if given > 0 || t.effort > 0 {
		return []int{cmp.Or(given, typical)}
	}
	return choices
}

// climb tries sizes in turn, for as long as they improve on the best choice.
func (t *tuner) climb(ctx context.Context, best choice, sizes []int, build func(size int) (order, error)) (choice, error) {
	for _, size := range sizes {
		o, err := build(size)
		if err != nil || t.effort > 0 {
			return choice{order: o}, err
		}
		ceiling, scouts := cmp.Or(best.cost, min(t.ceiling, 1.5*t.rival)), min(scoutQueries, t.vectors.Len())
		rows, err := t.leastRows(ctx, o, anchors[1], scouts, cmp.Or(best.rows, 256), ceiling)
		cost := math.Inf(1)
		if err == nil && rows > 0 {
			var outcome trial
			outcome, err = t.try(ctx, &finder{order: o, budget: flatBudget(rows)}, anchors[1], scouts)
			cost = outcome.cost
		}
		if err != nil || cost >= ceiling && best.order != nil {
			return best, err
		}
		if cost < ceiling {
			best = choice{o, rows, cost}
		}
	}
	return best, nil
}

// leastRows returns the least budget with which so many queries reach the target for
// k hits, or 0 if that would cost more than the ceiling. One search with a larger
// budget tells the recall of all smaller ones.
func (t *tuner) leastRows(ctx context.Context, o order, k, queries, guess int, ceiling float64) (int, error) {
	for rows := max(guess, 2*k); ; rows *= 3 {
		rows = min(rows, t.body.Len())
		outcome, err := t.try(ctx, &finder{order: o, budget: flatBudget(rows)}, k, queries)
		if err != nil {
			return 0, err
		}
		enough := outcome.enough(k, queries, t.recall, queries == t.queriesFor(k))
		if enough > 0 || outcome.cost > ceiling || rows == t.body.Len() {
			return enough, nil
		}
	}
}

// A trial is the outcome of some searches.
type trial struct {
	finds []uint64 // for each true neighbour found, the budget that reaches it, then the query; ascending
	cost  float64  // of a search, on average
}

// newTrial takes the finds of each query.
func newTrial(ctx context.Context, finds [][]uint64, cost float64) (trial, error) {
	sorted, _, err := radix.Sort(ctx, slices.Concat(finds...), nil, 32)
	return trial{sorted, cost}, err
}

// enough returns the least budget at which the recall is the target, or 0. If it has
// to be sure, it takes the lower confidence limit, and adds a query that finds nothing
// so that a small sample without a miss does not look certain.
func (t trial) enough(k, queries int, target float64, sure bool) int {
	found, n, z := make([]int, queries), float64(queries), 0.0
	if sure {
		n, z = n+1, confidence
	}
	var sum, squares float64
	for _, find := range t.finds {
		count := &found[uint32(find)]
		sum, squares = sum+1/float64(k), squares+float64(2**count+1)/float64(k*k)
		*count++
		if mean := sum / n; mean >= target && mean-z*math.Sqrt(max(squares/n-mean*mean, 0)/n) >= target {
			return int(find >> 32)
		}
	}
	return 0
}

// try searches for the k nearest rows to each of the first so many queries.
func (t *tuner) try(ctx context.Context, f *finder, k, queries int) (trial, error) {
	finds, costs := make([][]uint64, queries), make([]float64, queries)
	newWalk := func() *walk { return &walk{Query: new(search.Query), places: make([]int32, t.body.Len())} }
	err := work.ForWith(ctx, queries, newWalk, func(w *walk, i int) error {
		w.Start(&t.vectors, i, false, t.goal(k))
		w.Filter = t.hiding[i]
		if err := w.run(ctx, f, t.segment, w.Query); err != nil {
			return err
		}
		found, _ := t.judge(i, topk.Append([]topk.Hit(nil), &w.Collector), k)
		finds[i] = make([]uint64, len(found))
		for at, hit := range found {
			finds[i][at] = uint64(w.places[hit.ID])<<32 | uint64(i)
		}
		costs[i] = w.Cost
		return nil
	})
	if err != nil {
		return trial{}, err
	}
	return newTrial(ctx, finds, stat.Mean(costs, nil))
}

// exactCost returns the cost of one search by an exact finder.
func (t *tuner) exactCost(ctx context.Context, f search.Finder) (float64, error) {
	costs := make([]float64, leastQueries/2)
	err := work.For(ctx, len(costs), func(i int) error {
		var q [1]search.Query
		q[0].Start(&t.vectors, i, false, t.goal(anchors[1]))
		err := f.Find(ctx, t.segment, q[:])
		costs[i] = q[0].Cost
		return err
	})
	return stat.Mean(costs, nil), err
}

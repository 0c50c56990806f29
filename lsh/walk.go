package lsh

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/live"
	"github.com/marginal/marginal/internal/recall"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/topk"
)

// An order is the way in which [Hamming] or [Tables] takes the rows of a segment: in batches,
// the likeliest hits first.
type order interface {
	// start hashes the query. It fails if the query is out of range, or cannot afford a first batch.
	start(w *walk) bool
	// next returns the next batch. Its depth is +Inf after the last, and NaN if the order cannot go on.
	next(ctx context.Context, w *walk) (batch, error)
	// ceiling is the highest threshold for a share of lost hits.
	ceiling(miss float64) float64
	size() (count, bits int)
	encode(rows *live.Rows) *container.Record
}

// A batch is the admitted rows of a Hamming shell or of a bucket.
type batch struct {
	rows []int32
	// depth is how far into the order the batch lies, on a scale where chance moves a row by about 1.
	depth float64
	taken int // the rows or buckets before it
}

// A walk is one query's way along an order.
//
// The hits that it has yet to find are about as near as those that it has, so they lie at like
// depths, give or take chance. Its risk is the mean of exp(depth of a hit − depth reached).
type walk struct {
	*search.Query
	effort
	segment  *search.Segment
	measured int // rows

	// nearest is the hits of this segment, and at least [recall.Depth] rows. Its IDs are places in depths.
	nearest topk.Collector
	depths  []float64
	offered int64             // the ID of the row that is being offered
	groupOf func(int64) int64 // gives its subgroup
	inside  float64           // the log of the sum of exp(depth) over the rows within the radius
	within  int               // and their number

	probe *recall.Probe // while calibrating
	risks []float64

	hashed   hashed
	shells   shells
	multiple multiProbe
}

// run searches a segment, and reports false if it has given up.
func (w *walk) run(ctx context.Context, o order, segment *search.Segment, q *search.Query, e effort) (done bool, err error) {
	w.Query, w.effort, w.segment = q, e, segment
	w.measured, w.depths, w.inside, w.within = 0, w.depths[:0], math.Inf(-1), 0
	recall.StartEvidence(&w.nearest, q, w.group())
	if o.start(w) {
		done, err = w.follow(ctx, o)
	}
	w.Query, w.segment = nil, nil
	return done, err
}

func (w *walk) group() func(int64) int64 {
	if w.groupOf == nil {
		w.groupOf = func(int64) int64 { return recall.Subgroup(w.Query, w.offered) }
	}
	return w.groupOf
}

func (w *walk) follow(ctx context.Context, o order) (bool, error) {
	const step = 0.05 // of depth, from one look at the risk to the next
	leastRisk, looked := math.Inf(1), math.Inf(-1)
	for {
		b, err := o.next(ctx, w)
		if err != nil || math.IsInf(b.depth, 1) || w.fixed > 0 && b.taken >= w.fixed && w.Bound < math.Inf(1) {
			return err == nil, err
		}
		if w.fixed == 0 && b.depth >= looked+step {
			if leastRisk, looked = min(leastRisk, w.risk(b.depth)), b.depth; leastRisk <= w.threshold {
				return true, nil
			}
		}
		if math.IsNaN(b.depth) || w.Cost+float64(len(b.rows))*simd.MeasureCost(len(w.Dense)) > recall.GiveUp*w.exactCost {
			w.reach(func(int32) bool { return true }, leastRisk)
			return false, nil
		}
		if w.probe != nil {
			b.rows = slices.DeleteFunc(b.rows, func(row int32) bool { return slices.Contains(w.probe.Hidden, row) })
			if w.reach(func(row int32) bool { return slices.Contains(b.rows, row) }, leastRisk); !slices.Contains(w.risks, 0) {
				return true, nil
			}
		}
		if err := w.measure(ctx, b); err != nil {
			return false, err
		}
	}
}

// reach notes the risk for those of a probe's hits that the walk has now come to.
func (w *walk) reach(now func(row int32) bool, risk float64) {
	for i := range w.risks {
		if w.risks[i] == 0 && now(w.probe.Hits[i]) {
			w.risks[i] = risk
		}
	}
}

func (w *walk) risk(depth float64) float64 {
	if w.nearest.Len() < w.nearest.K {
		return math.Inf(1)
	}
	if w.within > w.nearest.K {
		return math.Exp(w.inside-depth) / float64(w.within)
	}
	var sum float64
	for _, hit := range w.nearest.Hits() {
		sum += math.Exp(w.depths[hit.ID] - depth)
	}
	return sum / float64(w.nearest.K)
}

// measure measures the rows of a batch, fetching a few ahead.
func (w *walk) measure(ctx context.Context, b batch) error {
	x, within := &w.segment.Body.Matrix, w.within
	ahead := search.PrefetchDepth(x.Width)
	for i := -ahead; i < len(b.rows); i++ {
		if i+ahead < len(b.rows) {
			x.Prefetch(int(b.rows[i+ahead]))
		}
		if i < 0 {
			continue
		}
		if w.measured++; w.measured%64 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		distance := w.Measure(w.segment, int(b.rows[i]))
		if distance <= w.nearest.Bound {
			w.offered, w.depths = w.segment.IDs[b.rows[i]], append(w.depths, b.depth)
			w.nearest.Offer(int64(len(w.depths)-1), distance)
		}
		if w.K == math.MaxInt && distance <= w.Radius {
			w.within++
		}
	}
	if w.within > within {
		w.inside = b.depth + math.Log(math.Exp(w.inside-b.depth)+float64(w.within-within))
	}
	return nil
}

// tracer returns the tracer of an order, given the cost of an exact search.
func tracer(o order, segment *search.Segment, exactCost float64) recall.Tracer {
	var walks search.Pool[walk]
	return func(ctx context.Context, p *recall.Probe, risks []float64) error {
		w, q := walks.Get(), new(search.Query)
		p.Start(q)
		w.probe, w.risks = p, risks
		done, err := w.run(ctx, o, segment, q, effort{threshold: recall.LeastRisk, exactCost: exactCost})
		if !done { // the exact search finds the rest
			w.reach(func(int32) bool { return true }, math.Inf(1))
		}
		walks.Put(w)
		return err
	}
}

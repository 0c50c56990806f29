package ivf

import (
	"context"
	"math"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/topk"
)

// fineDeviations is by how many more standard deviations a fine estimate may be off than a coarse one.
// Its deviation is small, so few more rows are measured.
const fineDeviations = 0.7

// reranking is the last step of a search.
type reranking struct {
	slots, sums  []int32 // of the rows that are being refined
	listedBounds []float32
	runs         []run
	refined      []refined
	upperBounds  topk.Collector // upper confidence bounds on the values of the best refined rows
	pending      search.Pending
}

// A run is the slots up to end, which are of one visit.
type run struct {
	visit *visit
	end   int
}

// A refined row has been estimated from its fine code.
type refined struct {
	part            *part
	slot            int32
	value, errBound float32
}

// rerank refines each scanned row that could be a hit, and then measures those that still
// could. It reports false if it gives up.
func (s *Searcher) rerank(ctx context.Context) (bool, error) {
	for i := range s.parts {
		if p := &s.parts[i]; p.cells[p.overflow()].size > 0 {
			s.scan(visit{part: p, cell: p.overflow(), home: true}, nil)
		}
	}
	// The rows that could beat the shortlist tell how far out the hits really are.
	first := lesser(float32(s.shortlist.Bound), s.bound)
	if !s.parts[0].refines {
		return s.measureScanned(ctx, first) && s.measureScanned(ctx, maxValue), ctx.Err()
	}
	goal := topk.Goal{K: s.query.K, Radius: float64(s.bound), Grouping: s.query.Grouping}
	if s.query.Group != nil {
		goal.Group = s.groupOf
	}
	s.upperBounds.Reset(goal)
	s.refined = s.refined[:0]
	if !s.refine(first) || ctx.Err() != nil || !s.refine(maxValue) {
		return false, ctx.Err()
	}
	for i := range s.parts {
		p := &s.parts[i]
		reach := p.toLocal(float32(s.upperBounds.Bound))
		for _, r := range s.refined {
			if r.part == p && r.value-r.errBound <= reach {
				if row := p.admitted(s.query, p.segment, p.rows[r.slot]); row >= 0 {
					s.pending.Add(int(row), r.value, r.errBound)
				}
			}
		}
		if !s.measure(ctx, p) {
			return false, ctx.Err()
		}
	}
	return true, nil
}

// measureScanned measures the rows whose lower bounds are within limit and could be hits. It reports false if it gives up.
func (s *Searcher) measureScanned(ctx context.Context, limit float32) bool {
	for i := range s.parts {
		p := &s.parts[i]
		s.listPart(p, lesser(p.toLocal(limit), p.reach(s.query)))
		for i, slot := range s.slots {
			if row := p.admitted(s.query, p.segment, p.rows[slot]); row >= 0 {
				s.pending.Add(int(row), s.listedBounds[i], 0)
			}
		}
		if !s.measure(ctx, p) {
			return false
		}
	}
	return true
}

// refine estimates again, from their fine codes, the rows whose lower bounds are within limit and
// within the upperBounds. It reports false if they are too many.
func (s *Searcher) refine(limit float32) bool {
	for i := range s.parts {
		p := &s.parts[i]
		s.listPart(p, p.toLocal(lesser(limit, float32(s.upperBounds.Bound))))
		cost := float64(len(s.slots)) * (simd.RefineCost + 2*simd.CodeByteCost*float64(p.fine.RowBytes()))
		if !s.affords(cost) {
			return false
		}
		s.query.Cost += cost
		s.estimateListed(p)
	}
	return true
}

// listPart lists the slots of a part whose lower bounds are within limit, and that have not been listed.
func (s *Searcher) listPart(p *part, limit float32) {
	s.slots, s.listedBounds, s.runs = s.slots[:0], s.listedBounds[:0], s.runs[:0]
	for at := range s.visits {
		if v := &s.visits[at]; v.part == p {
			s.list(v, limit)
		}
	}
}

// list adds the rows of a visit whose lower bounds are within limit to those being refined.
func (s *Searcher) list(v *visit, limit float32) {
	if limit = lesser(limit+v.roundingErr, maxValue); !(v.leastBound <= limit) {
		return
	}
	c, before := &v.part.cells[v.cell], len(s.slots)
	first, lowerBounds := c.from*simd.LookupTile, s.lowerBounds[v.first:][:(c.to-c.from)*simd.LookupTile]
	s.slots = simd.AppendAtMost(s.slots, lowerBounds, limit, int(first))
	for _, slot := range s.slots[before:] {
		s.listedBounds, lowerBounds[slot-first] = append(s.listedBounds, lowerBounds[slot-first]-v.roundingErr), float32(math.NaN())
	}
	s.runs = append(s.runs, run{v, len(s.slots)})
}

func (s *Searcher) estimateListed(p *part) {
	n := len(s.slots)
	s.sums, s.slots = array.Resize(s.sums, n), array.Resize(s.slots, n+simd.NibblesAhead)[:n]
	p.fine.Dots(s.sums, s.slots, p.levels)
	i, reach := 0, p.toLocal(float32(s.upperBounds.Bound))
	for _, r := range s.runs {
		v := r.visit
		perScale, rounding := s.errBound(v, p.fineNoise, p.fineErr, s.Deviations+fineDeviations), p.rounding()
		for ; i < r.end; i++ {
			terms := p.fine.Terms(s.slots[i])
			value := v.centre + terms.Base() - terms.Scale()*(p.fineGain*float32(s.sums[i])-p.fineBias)
			errBound := rounding + perScale*terms.Scale() + simd.BaseRounding*magnitude(terms.Base())
			if !(value-errBound <= reach) {
				continue
			}
			s.refined = append(s.refined, refined{p, s.slots[i], value, errBound})
			if value+errBound < reach && value > outOfRangeValue/2 && !s.byRadius && s.admits(p, s.slots[i]) {
				s.upperBounds.Offer(0, float64(p.toCommon(value+errBound)))
				reach = p.toLocal(float32(s.upperBounds.Bound))
			}
		}
	}
}

func magnitude(v float32) float32 { return math.Float32frombits(math.Float32bits(v) &^ (1 << 31)) }

// measure measures the pending rows of a part, best first, while they could still be hits.
// It reports false if they are too many, or it is cancelled.
func (s *Searcher) measure(ctx context.Context, p *part) bool {
	q, measured := s.query, 0
	if !s.affords(float64(max(s.pending.Len()-q.K, 0)) * simd.MeasureCost(p.segment.Body.Matrix.Width)) {
		s.pending.Clear()
		return false
	}
	bound := q.Bound
	if s.pending.Slack, s.pending.Limit = 1, p.reach(q); s.pending.Len() > 256 {
		s.pending.Rank()
	}
	s.pending.Measure(p.segment, q, func(row int, distance float64) {
		if p.nextCopy != nil && distance <= q.Bound {
			s.offerCopies(p, int32(row), distance)
		}
		if measured++; measured%64 == 0 && ctx.Err() != nil {
			s.pending.Limit = float32(math.Inf(-1))
		} else if q.Bound != bound {
			bound, s.pending.Limit = q.Bound, min(s.pending.Limit, p.reach(q))
		}
	})
	return ctx.Err() == nil
}

// offerCopies offers the later copies of a measured row.
func (s *Searcher) offerCopies(p *part, row int32, distance float64) {
	q, most := s.query, math.MaxInt
	if q.Group == nil && p.segment.ByID == nil { // ties go to the least IDs, which come first
		most = q.K
	}
	for range most - 1 {
		if row = p.admitted(q, p.segment, p.copyAfter(row)); row < 0 {
			return
		}
		q.Offer(p.segment.IDs[row], distance)
	}
}

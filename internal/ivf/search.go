package ivf

import (
	"context"
	"math"
	"unsafe"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/recall"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/topk"
)

// Effort says how far a search goes.
type Effort struct {
	Threshold  float64 // the risk at which it stops
	Miss       float64 // if not 0, the share of lost hits for which a stray query gets a lower Threshold
	LeastCells int     // that it scans
	Deviations float64 // by which a row's estimate may exceed the worst hit's value, and the row still be measured
	// ExactCost is that of an exact search. A query gives up rather than cost much more.
	ExactCost float64
}

// A Searcher searches some files as one. It keeps its memory from one query to the next.
type Searcher struct {
	Effort
	// Scanned is the number of rows whose distances the last search estimated.
	Scanned int

	parts    []part
	query    *search.Query
	trace    *trace  // while calibrating
	fullCost float64 // of scanning every cell

	queue       []visit // to scan in this round
	visits      []visit
	estimates   []float32 // for each slot of the last visit
	lowerBounds []float32 // for each slot of all visits, a lower confidence bound on its value; NaN once refined

	// The shortlist is the admitted rows with the least estimates. They stand in for the hits
	// until the cells are chosen.
	shortlist  topk.Collector
	offered    int64             // the ID of the row that is being offered
	groupOf    func(int64) int64 // gives its group
	subgroupOf func(int64) int64
	bound      float32 // the query's own, from its radius and other segments
	byRadius   bool

	leastValue float32
	leastRisk  float64
	tail       simd.Tail

	reranking
	point, scratch []float32
	passed         []int32
}

// A part is a file, and the query as that file sees it.
type part struct {
	*File
	segment *search.Segment
	rule    *recall.Rule
	route
	codedQuery
	search.Point

	needed, leastNeeded []float32 // the forecast's, for each cell and each group of cells
	bestGroup           int
	squares             float64 // the weighted sum of its squared leads
	evidence            float32 // the sum of those weights
	neededUnit          float32 // turns its needed leads into those of the common tail

	// Each file has a frame of its own. Values are compared in that of the first:
	// there, a value v is ratio·v + shift, and a lead l is leadUnit·l.
	ratio, shift, leadUnit float32
}

func (p *part) toCommon(value float32) float32 { return p.ratio*value + p.shift }

func (p *part) toLocal(value float32) float32 { return lesser((value-p.shift)/p.ratio, maxValue) }

// A visit is a cell that a search has taken.
type visit struct {
	part                    *part
	cell                    int
	first                   int     // place in the lowerBounds
	home                    bool    // it may hold a copy of the query
	mean                    float32 // the value that its rows were expected to have; in common units once scanned
	lead, weight            float32 // as evidence for the forecast
	centre                  float32 // the value of its centre
	best                    float32 // of its shortlisted rows, in common units
	leastBound, roundingErr float32 // the least of its rows' lower bounds, and what rounding may have added to each
}

// Add makes a file one of those to search.
func (s *Searcher) Add(f *File, segment *search.Segment, rule *recall.Rule) {
	s.parts = array.Resize(s.parts, len(s.parts)+1)
	p := &s.parts[len(s.parts)-1]
	p.File, p.segment, p.rule = f, segment, rule
}

// Clear lets go of the files and the query.
func (s *Searcher) Clear() {
	for i := range s.parts {
		s.parts[i].File, s.parts[i].segment, s.parts[i].rule = nil, nil, nil
	}
	s.parts, s.query, s.trace = s.parts[:0], nil, nil
}

// Search offers q the rows that are likely to be hits. It reports false if it has given
// up, because an exact search is the quicker way on or the query is out of the range of the codes.
func (s *Searcher) Search(ctx context.Context, q *search.Query) (bool, error) {
	if !s.start(q) {
		return false, nil
	}
	if done, err := s.scanCells(ctx); !done {
		return false, err
	}
	return s.rerank(ctx)
}

// overBudget reports whether to give up scanning. If scanning every cell is cheap, it never is.
func (s *Searcher) overBudget() bool {
	return s.query.Cost > recall.GiveUp*s.ExactCost && s.fullCost > 0.75*s.ExactCost
}

// affords reports whether a step of the reranking, and about half as much after it, is better than giving up.
func (s *Searcher) affords(cost float64) bool { return 1.5*cost < s.ExactCost }

// start routes the query, and queues its home cells.
func (s *Searcher) start(q *search.Query) bool {
	s.query, s.queue, s.visits, s.lowerBounds, s.Scanned = q, s.queue[:0], s.visits[:0], s.lowerBounds[:0], 0
	s.fullCost, s.leastValue, s.leastRisk = 0, maxValue, math.Inf(1)
	for i := range s.parts {
		p := &s.parts[i]
		if !s.place(p) {
			return false
		}
		if s.Miss > 0 {
			s.Threshold = min(s.Threshold, p.rule.StrayThreshold(p.remoteness(&p.route), s.Miss))
		}
		s.fullCost += simd.CellCost*float64(len(p.cells)) + simd.CodeByteCost*float64(len(p.coarse.Bytes))
		for _, cell := range p.homes(&p.route, p.Norm, p.Err) {
			s.take(p, int(cell))
			s.queue[len(s.queue)-1].home = true
		}
	}
	if s.groupOf == nil {
		s.groupOf = func(int64) int64 { return s.query.Group(s.offered) }
		s.subgroupOf = func(int64) int64 { return recall.Subgroup(s.query, s.offered) }
	}
	recall.StartEvidence(&s.shortlist, q, s.subgroupOf)
	s.shortlist.Bound, s.byRadius = maxValue, q.K == math.MaxInt
	s.bound = s.parts[0].reach(q)
	return true
}

// place prepares a part for the query, unless that is out of its range.
func (s *Searcher) place(p *part) bool {
	q, first := s.query, &s.parts[0]
	s.point = array.Resize(s.point, p.rotation.Dim())
	point := s.point[:len(q.Dense)]
	clear(s.point[len(point):])
	p.Point = p.placeQuery(point, q.Dense)
	length := float64(first.frame.Scale) / float64(p.frame.Scale)
	if p.OutOfRange() || length > 0x1p20 || length < 0x1p-20 {
		return false
	}
	p.ratio, p.shift = float32(length*length), 0
	if p.byProducts() {
		shift := simd.Dot64(point, first.frame.Centre) - simd.Dot64(point, p.frame.Centre)
		p.ratio, p.shift = float32(length), float32(2*shift*float64(first.frame.Scale))
	}
	p.leadUnit = p.ratio / float32(math.Pow(length, p.widthPower()))
	p.compare(&p.route, point, p.Norm)
	s.scratch = array.Resize(s.scratch, len(s.point))
	p.codeQuery(&p.codedQuery, s.point, s.scratch)
	p.needed, p.leastNeeded = array.Resize(p.needed, len(p.rough)), array.Resize(p.leastNeeded, len(p.rough)/simd.TailGroup)
	q.Cost += float64(len(p.rough)+4*p.basis.Dim)*simd.ScanCost(p.centres.Dim, 1) + 3*float64(len(point))
	return math.Abs(float64(p.shift)) < search.Longest
}

// placeQuery writes the point of a query, which for inner products is its direction.
func (f *File) placeQuery(point, query []float32) search.Point {
	if !f.byProducts() {
		return f.frame.Place(point, query)
	}
	if simd.MaxAbs(query) == 0 {
		return search.Point{Err: math.Inf(1)}
	}
	search.Normalize(point, query)
	return search.Point{Norm: 1}
}

// reach returns the value of a row at the query's bound. No row of a greater one can be a hit.
func (p *part) reach(q *search.Query) float32 {
	scale := float64(p.frame.Scale)
	if p.byProducts() {
		value := 2 * scale * (q.Bound + simd.Dot64(q.Dense, p.frame.Centre)) / math.Sqrt(q.SquaredNorm)
		return float32(min(max(value, outOfRangeValue/2), maxValue))
	}
	distance := max(q.Bound, 0)
	if p.frame.Metric == search.Cosine {
		distance = math.Sqrt(search.SquaredChord(distance, len(q.Dense)))
	}
	distance = distance*scale + 2*p.Err
	return float32(min(distance*distance, maxValue))
}

// limit returns the value that a row must beat, as far as the estimates tell.
func (s *Searcher) limit() float32 {
	if s.byRadius {
		return max(float32(s.shortlist.Bound), s.bound)
	}
	if s.query.K < s.shortlist.K { // the bound is that of too few hits
		return float32(s.shortlist.Bound)
	}
	return lesser(float32(s.shortlist.Bound), s.bound)
}

// take queues a cell for this round.
func (s *Searcher) take(p *part, cell int) {
	s.queue = append(s.queue, visit{part: p, cell: cell, mean: p.rough[cell] + p.offset + p.meanShifts[cell]})
	p.rough[cell] = float32(math.Inf(1))
	simd.Prefetch(p.centres.Row(cell))
	simd.Prefetch(unsafe.Slice(&p.cells[cell].from, 1))
	s.trace.noteTaken(cell, s.leastRisk)
}

// scanQueued scans the cells of a round, and takes the evidence and the shortlist from them.
func (s *Searcher) scanQueued(ctx context.Context) error {
	for i, v := range s.queue {
		if i%32 == 31 && (ctx.Err() != nil || s.overBudget()) {
			break
		}
		var ahead []uint8
		if i+1 < len(s.queue) {
			next := &s.queue[i+1]
			ahead = next.part.tiles(&next.part.cells[next.cell])
		}
		least := s.scan(v, ahead)
		scanned := &s.visits[len(s.visits)-1]
		scanned.noteLead(least)
		s.fillShortlist(scanned, least)
	}
	s.queue = s.queue[:0]
	return ctx.Err()
}

// scan estimates the values of a cell's rows, adds it to the visits, and returns the least estimate.
func (s *Searcher) scan(v visit, ahead []uint8) (least float32) {
	p := v.part
	c := &p.cells[v.cell]
	slots, tiles := len(p.slots(c)), p.tiles(c)
	v.first, v.centre, v.best = len(s.lowerBounds), p.value(&p.route, v.cell), float32(math.Inf(1))
	v.roundingErr = p.rounding() + simd.BaseRounding*c.maxBase
	s.estimates, s.lowerBounds = array.Resize(s.estimates, slots), array.Resize(s.lowerBounds, v.first+slots)
	least, v.leastBound = p.tables.Scan(s.estimates, s.lowerBounds[v.first:], tiles, ahead, v.centre, s.errBound(&v, p.coarseNoise, p.coarseErr, s.Deviations))
	if s.trace != nil {
		least = s.trace.hide(c, s.estimates)
	}
	s.visits, s.Scanned = append(s.visits, v), s.Scanned+int(c.size)
	s.query.Cost += simd.CellCost + simd.CodeByteCost*float64(len(tiles))
	return least
}

// errBound returns by how much an estimate in a cell may be off, for each unit of the row's scale.
func (s *Searcher) errBound(v *visit, noise, queryErr, deviations float64) float32 {
	// The query's rounding is all the error that a copy of it has, and no copy may be lost.
	const certain = 6 // deviations
	if v.home {
		queryErr *= certain / deviations
	}
	orthogonal := float64(v.centre)
	if v.part.byProducts() {
		// A few long rows are the hits of most queries, so their errors do not average out.
		const forHubs = 0.4
		orthogonal, deviations = 1, deviations+forHubs
	}
	return float32(deviations * math.Sqrt(noise*noise*orthogonal+queryErr*queryErr))
}

// rounding bounds what float32 adds to the error of an estimate.
func (p *part) rounding() float32 { return float32(floatRounding * p.Norm * p.Norm) }

// fillShortlist offers the shortlist those rows of the last visit that beat the limit.
func (s *Searcher) fillShortlist(v *visit, least float32) {
	p, limit := v.part, s.limit()
	if least = p.toCommon(least); !(least <= limit) {
		return
	}
	s.leastValue = lesser(s.leastValue, least)
	first := p.cells[v.cell].from * simd.LookupTile
	s.passed = simd.AppendAtMost(s.passed[:0], s.estimates, p.toLocal(limit), 0)
	for _, at := range s.passed {
		value := p.toCommon(s.estimates[at])
		if value > limit {
			continue
		}
		s.query.Cost += simd.OfferCost
		admitted := s.admits(p, first+at)
		if admitted {
			v.best = lesser(v.best, value)
		}
		if admitted || s.byRadius {
			s.shortlist.Offer(0, float64(value))
			limit = s.limit()
		}
	}
}

// admits reports whether the query admits the row of a slot or a copy of it, and notes its ID.
func (s *Searcher) admits(p *part, slot int32) bool {
	q := s.query
	if q.Filter == nil && q.Group == nil && p.segment.Count() == len(p.segment.IDs) {
		return true
	}
	row := p.admitted(q, p.segment, p.rows[slot])
	if row >= 0 {
		s.offered = p.segment.IDs[row]
	}
	return row >= 0
}

// lesser is min without its care for NaN and −0.
func lesser(a, b float32) float32 {
	if b < a {
		return b
	}
	return a
}

package exact

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// A scan is the search of one coded segment by a batch of queries.
type scan struct {
	*coded
	segment *search.Segment
	seekers []seeker
	probes  [2]simd.Probes // for each level
	visits  [2][]visit     // for each level, to the current cell
	block   block
	placed  []search.Point // the queries' points before projection
}

// A seeker is one query's progress through a segment.
type seeker struct {
	*search.Query
	index int32
	rows  int // in the segment
	ruler ruler
	level int
	probe probe

	bound, reach float64 // Bound when the test was set, and what it comes to between points
	pending      search.Pending

	toCells []float32 // the distance, or minus the inner product, to each centre
	cellErr float64   // of the point that toCells measures from
	// credit is the time that the narrow level has saved over the wide one so far.
	credit float64
}

// A visit is the tiles of a cell that a seeker needs.
type visit struct{ seeker, from, to int32 }

// visited marks a cell in toCells.
var visited = float32(math.Inf(1))

// leastGentle is the number of rows from which a faster scan makes up for coarser probes.
const leastGentle = 2048

var scanPool search.Pool[scan]

func (c *coded) Find(ctx context.Context, segment *search.Segment, queries []search.Query) error {
	if filterIsNarrow(ctx, segment, queries, float64(c.cells.rows)*ScanCost(len(c.frame.Centre), len(queries))/2) {
		return exhaustive{}.Find(ctx, segment, queries)
	}
	s := scanPool.Get()
	s.coded, s.segment = c, segment
	if err := s.start(ctx, queries); err != nil {
		return err
	}
	if err := s.seed(ctx); err != nil {
		return err
	}
	for cell := range c.cells.count() {
		if err := s.sweep(ctx, cell); err != nil {
			return err
		}
	}
	for i := range s.seekers {
		s.measure(&s.seekers[i])
	}
	s.coded, s.segment = nil, nil
	scanPool.Put(s)
	return nil
}

// start makes a seeker of each query, and answers at once those that are wild.
func (s *scan) start(ctx context.Context, queries []search.Query) error {
	dim, b := len(s.frame.Centre), &s.block
	s.seekers, b.points, b.z = array.Resize(s.seekers, len(queries)), b.points[:0], array.Resize(b.z, len(queries)*stride(dim))
	for i := range queries {
		n := len(b.points)
		z := b.z[n*stride(dim):][:stride(dim)]
		clear(z[dim:])
		p, ruler := placeQuery(s.frame, z[:dim], &queries[i])
		if p.Wild() {
			if err := queries[i].MeasureAll(ctx, s.segment); err != nil {
				return err
			}
			continue
		}
		k := &s.seekers[n]
		*k = seeker{Query: &queries[i], index: int32(n), rows: s.cells.rows, ruler: ruler, pending: k.pending, toCells: k.toCells[:0]}
		b.points = append(b.points, p)
	}
	s.seekers, s.placed = s.seekers[:len(b.points)], append(s.placed[:0], b.points...)
	for i := range s.levels {
		s.probes[i].Reset(len(s.seekers), &s.levels[i].codes)
		s.probes[i].Gentle = len(s.seekers) > 1 && s.cells.rows >= leastGentle && s.frame.Metric != search.L1
	}
	l := &s.levels[0]
	points, room := l.project(&b.y, b.z, b.points), stride(l.width)
	for i := range s.seekers {
		k, y := &s.seekers[i], points[i*room:][:room]
		k.probe, k.cellErr = l.newProbe(&b.coder, &s.probes[0], i, y, b.points[i]), b.points[i].Err
		k.credit = float64(s.cells.rows) * s.saving() / 8
		s.tighten(k)
		s.locate(k, y)
	}
	return nil
}

// saving is the time that scanning one row at the first level saves over the last.
func (s *scan) saving() float64 {
	return ScanCost(len(s.frame.Centre), len(s.seekers)) - ScanCost(s.levels[0].width, len(s.seekers))
}

// tighten brings a seeker's test up to date with its hits.
func (s *scan) tighten(k *seeker) {
	k.bound, k.reach = k.Bound, k.ruler.reach(s.frame, k.Bound)
	k.pending.Slack, k.pending.Limit = k.probe.test(s.frame.Metric, k.reach)
	s.probes[k.level].SetTest(int(k.index), k.pending.Slack, k.pending.Limit)
}

// widen moves a seeker to the wide level. The narrow one lets too many rows
// through for a query unlike the rows, a large k or a selective filter.
func (s *scan) widen(k *seeker) {
	s.measure(k)
	i, room := int(k.index), stride(len(s.frame.Centre))
	k.level = 1
	k.probe = s.levels[1].newProbe(&s.block.coder, &s.probes[1], i, s.block.z[i*room:][:room], s.placed[i])
	s.tighten(k)
}

// locate compares the query's point y with the centres.
func (s *scan) locate(k *seeker, y []float32) {
	k.toCells = array.Resize(k.toCells, len(s.cells.centreNorms))
	switch s.frame.Metric {
	case search.L1:
		simd.L1DistanceRows(k.toCells, y, s.cells.centres)
	case search.InnerProduct:
		simd.DotRows(k.toCells, y, s.cells.centres)
		for cell, dot := range k.toCells {
			k.toCells[cell] = -dot
		}
	default:
		simd.SquaredDistanceRows(k.toCells, y, s.cells.centres)
		for cell, squared := range k.toCells {
			k.toCells[cell] = float32(math.Sqrt(float64(squared)))
		}
	}
}

// need returns the tiles of a cell in which a seeker may have hits.
func (s *scan) need(k *seeker, cell int) visit {
	if len(k.toCells) == 0 {
		return visit{k.index, s.cells.starts[cell], s.cells.starts[cell+1]}
	}
	if k.toCells[cell] == visited {
		return visit{}
	}
	toCentre, lost := float64(k.toCells[cell]), float64(s.levels[0].width+8)*2*search.Unit
	hi, reach := math.Inf(1), k.reach
	if s.frame.Metric == search.InnerProduct { // w·z ≤ w·centre + radius
		reach += (k.cellErr + lost*(1+k.cellErr)) * float64(s.cells.centreNorms[cell])
	} else {
		reach += k.cellErr + lost*toCentre
		hi = toCentre + reach
	}
	from, to := s.cells.ring(cell, toCentre-reach, hi)
	return visit{k.index, int32(from), int32(to)}
}

// seed scans each seeker's nearest cells, so that the sweep starts with tight bounds.
// The first few seekers tell whether the narrow level is worth its while for this batch.
func (s *scan) seed(ctx context.Context) error {
	const nearest, scouts = 2, 4
	var wasted float64
	for i := 0; i < len(s.seekers) && s.cells.order != nil; i++ {
		k := &s.seekers[i]
		// The sweep wastes about as much again, and saves on about a third of the rows.
		if i >= scouts && len(s.levels) > 1 && 2*wasted/scouts > float64(s.cells.rows)/3*s.saving() {
			s.widen(k)
		}
		credit := k.credit
		for seen, rows := 0, 0; seen < len(k.toCells) && (seen < nearest || rows < k.choice()); seen++ {
			cell := simd.ArgMin(k.toCells)
			rows += int(s.cells.starts[cell+1]-s.cells.starts[cell]) * simd.CodeTile
			if err := s.scanTiles(ctx, k.level, []visit{s.need(k, cell)}); err != nil {
				return err
			}
			k.toCells[cell] = visited
		}
		if s.measure(k); i < scouts {
			wasted += credit - k.credit
		}
		k.credit = credit // here any level lets many rows through
	}
	return nil
}

// sweep scans a cell for all the seekers that need it.
func (s *scan) sweep(ctx context.Context, cell int) error {
	s.visits[0], s.visits[1] = s.visits[0][:0], s.visits[1][:0]
	for i := range s.seekers {
		k := &s.seekers[i]
		v := s.need(k, cell)
		if v.from == v.to {
			continue
		}
		if k.level+1 < len(s.levels) {
			if k.credit < 0 {
				s.widen(k)
			}
			k.credit += float64(v.to-v.from) * simd.CodeTile * s.saving()
		}
		s.visits[k.level] = append(s.visits[k.level], v)
	}
	for level, visits := range s.visits {
		if len(visits) > simd.ProbeGroup && s.cells.order != nil { // like rings share a scan
			slices.SortFunc(visits, func(a, b visit) int { return int(a.from - b.from) })
		}
		for ; len(visits) > 0; visits = visits[min(simd.ProbeGroup, len(visits)):] {
			if err := s.scanTiles(ctx, level, visits[:min(simd.ProbeGroup, len(visits))]); err != nil {
				return err
			}
		}
	}
	return nil
}

// scanTiles scans the tiles that any of a group of visits needs.
func (s *scan) scanTiles(ctx context.Context, level int, group []visit) error {
	codes, probes := &s.levels[level].codes, &s.probes[level]
	var which [simd.ProbeGroup]int32
	from, to := group[0].from, group[0].to
	for i, v := range group {
		which[i], from, to = v.seeker, min(from, v.from), max(to, v.to)
		s.seekers[v.seeker].Cost += float64(v.to-v.from) * simd.CodeTile * ScanCost(codes.Dim, len(group))
	}
	if err := s.levels[level].check(); err != nil {
		return err
	}
	for tile := int(from); ; tile++ {
		tile = codes.Scan(probes, which[:len(group)], tile, int(to))
		if err := ctx.Err(); err != nil || tile == int(to) {
			return err
		}
		for i, v := range group {
			if passed := probes.Passed[i]; passed != 0 {
				s.collect(&s.seekers[v.seeker], tile, passed, probes.Values[i*simd.CodeTile:])
			}
		}
	}
}

// collect notes the rows of a tile that passed.
func (s *scan) collect(k *seeker, tile int, passed uint64, values []float32) {
	slacks := s.levels[k.level].codes.Slacks(tile)
	for ; passed != 0; passed &= passed - 1 {
		lane := bits.TrailingZeros64(passed)
		slot := tile*simd.CodeTile + lane
		if row := s.cells.row(slot); row >= 0 && k.Admits(s.segment, row) {
			k.pending.Add(row, values[lane], slacks[lane])
		}
	}
	if k.pending.Ripe(k.Query) && (k.Len() == k.K || k.pending.Len() >= k.choice()) {
		s.measure(k)
	}
}

// choice is how many rows to choose the first hits from. The more, the fewer hits are replaced later.
func (k *seeker) choice() int {
	if k.K > k.rows {
		return 0
	}
	return 4 * min(k.K, 1<<13)
}

func (s *scan) measure(k *seeker) {
	if min(k.K, k.pending.Len()) > 48 {
		k.pending.Rank()
	}
	k.pending.Measure(s.segment, k.Query, func(int, float64) {
		if k.Bound != k.bound {
			s.tighten(k)
		} else {
			k.credit -= search.MeasureCost(len(s.frame.Centre))
		}
	})
}

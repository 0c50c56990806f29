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
	segment  *search.Segment
	cursors  []cursor
	probes   [2]simd.Probes // for each level
	visits   [2][]visit     // for each level, to the current cell
	block    block
	borrowed borrowedCodes
}

// A cursor is one query's progress through a segment.
type cursor struct {
	*search.Query
	index int32
	rows  int      // in the segment
	units [2]units // for each level
	level int
	probe probe

	bound, reach float64 // Bound when the test was set, and what it comes to between points
	pending      search.Pending

	toCells []float32 // the distance, or minus the inner product, to each centre
	cellErr float64   // of the point that toCells measures from
	// saved is the time that the narrow level has saved over the wide one so far.
	saved float64
}

// A visit is the tiles of a cell that a cursor needs.
type visit struct{ cursor, from, to int32 }

// visited marks a cell in toCells.
var visited = float32(math.Inf(1))

var scanPool search.Pool[scan]

func (c *coded) Find(ctx context.Context, segment *search.Segment, queries []search.Query) error {
	if filterIsNarrow(ctx, segment, queries, float64(c.cells.rows)*simd.ScanCost(len(c.frame.Centre), len(queries))/2) {
		return exhaustive{}.Find(ctx, segment, queries)
	}
	s := scanPool.Get()
	s.coded, s.segment = c, segment
	s.borrowed.reset(len(c.frame.Centre))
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
	for i := range s.cursors {
		s.measure(&s.cursors[i])
	}
	s.coded, s.segment, s.borrowed.tile.Words, s.borrowed.tile.Terms = nil, nil, nil, nil
	scanPool.Put(s)
	return nil
}

// start makes a cursor of each query, and answers at once those that are out of range.
func (s *scan) start(ctx context.Context, queries []search.Query) error {
	dim, b := len(s.frame.Centre), &s.block
	s.cursors, b.points, b.z = array.Resize(s.cursors, len(queries)), b.points[:0], array.Resize(b.z, len(queries)*stride(dim))
	for i := range queries {
		n := len(b.points)
		z := b.z[n*stride(dim):][:stride(dim)]
		clear(z[dim:])
		p, toPoints := placeQuery(s.levels[0].frame, z[:dim], &queries[i])
		if p.OutOfRange() {
			if err := queries[i].MeasureAll(ctx, s.segment); err != nil {
				return err
			}
			continue
		}
		k := &s.cursors[n]
		*k = cursor{Query: &queries[i], index: int32(n), rows: s.cells.rows, units: [2]units{toPoints}, pending: k.pending, toCells: k.toCells[:0]}
		b.points = append(b.points, p)
	}
	s.cursors = s.cursors[:len(b.points)]
	for i := range s.levels {
		s.probes[i].Reset(len(s.cursors), &simd.Codes{Dim: s.levels[i].width, Sum: s.levels[i].sum()})
	}
	l := &s.levels[0]
	points, room := l.project(&b.y, b.z, b.points), stride(l.width)
	for i := range s.cursors {
		k, y := &s.cursors[i], points[i*room:][:room]
		k.probe, k.cellErr = l.newProbe(&b.coder, &s.probes[0], i, y, b.points[i]), b.points[i].Err
		k.saved = float64(s.cells.rows) * s.saving() / 8
		s.tighten(k)
		s.locate(k, y)
	}
	return nil
}

// saving is the time that scanning one row at the first level saves over the last.
func (s *scan) saving() float64 {
	return s.levels[len(s.levels)-1].scanCost(len(s.cursors)) - s.levels[0].scanCost(len(s.cursors))
}

// tighten brings a cursor's test up to date with its hits.
func (s *scan) tighten(k *cursor) {
	k.bound, k.reach = k.Bound, k.units[0].reach(s.frame, k.Bound)
	reach := k.reach
	if k.level > 0 {
		reach = k.units[1].reach(s.frame, k.Bound)
	}
	k.pending.Slack, k.pending.Limit = k.probe.test(s.frame.Metric, reach)
	s.probes[k.level].SetTest(int(k.index), k.pending.Slack, k.pending.Limit)
}

// widen moves a cursor to the wide level. The narrow one lets too many rows
// through for a query unlike the rows, a large k or a selective filter.
func (s *scan) widen(k *cursor) {
	s.measure(k)
	wide, room := &s.levels[1], stride(len(k.Dense))
	z := s.block.z[int(k.index)*room:][:room]
	p, toPoints := placeQuery(wide.frame, z[:len(k.Dense)], k.Query)
	if p.OutOfRange() {
		k.saved = math.MaxFloat64
		return
	}
	k.level, k.units[1], k.probe = 1, toPoints, wide.newProbe(&s.block.coder, &s.probes[1], int(k.index), z, p)
	s.tighten(k)
}

// locate compares the query's point y with the centres.
func (s *scan) locate(k *cursor, y []float32) {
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

// need returns the tiles of a cell in which a cursor may have hits.
func (s *scan) need(k *cursor, cell int) visit {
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

// seed scans each cursor's nearest cells, so that the sweep starts with tight bounds.
// The first few cursors tell whether the narrow level is worth its while for this batch.
func (s *scan) seed(ctx context.Context) error {
	const nearest, trials = 2, 4
	var wasted float64
	for i := 0; i < len(s.cursors) && s.cells.order != nil; i++ {
		k := &s.cursors[i]
		// The sweep wastes about as much again, and saves on about a third of the rows.
		if i >= trials && len(s.levels) > 1 && 2*wasted/trials > float64(s.cells.rows)/3*s.saving() {
			s.widen(k)
		}
		saved := k.saved
		for seen, rows := 0, 0; seen < len(k.toCells) && (seen < nearest || rows < k.choice()); seen++ {
			cell := simd.ArgMin(k.toCells)
			rows += int(s.cells.starts[cell+1]-s.cells.starts[cell]) * simd.CodeTile
			if err := s.scanTiles(ctx, k.level, []visit{s.need(k, cell)}); err != nil {
				return err
			}
			k.toCells[cell] = visited
		}
		if s.measure(k); i < trials {
			wasted += saved - k.saved
		}
		k.saved = saved // here any level lets many rows through
	}
	return nil
}

// sweep scans a cell for all the cursors that need it.
func (s *scan) sweep(ctx context.Context, cell int) error {
	s.visits[0], s.visits[1] = s.visits[0][:0], s.visits[1][:0]
	for i := range s.cursors {
		k := &s.cursors[i]
		v := s.need(k, cell)
		if v.from == v.to {
			continue
		}
		if k.level+1 < len(s.levels) {
			if k.saved < 0 {
				s.widen(k)
			}
			k.saved += float64(v.to-v.from) * simd.CodeTile * s.saving()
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
		which[i], from, to = v.cursor, min(from, v.from), max(to, v.to)
		s.cursors[v.cursor].Cost += float64(v.to-v.from) * simd.CodeTile * s.levels[level].scanCost(len(group))
	}
	if err := s.levels[level].check(); err != nil {
		return err
	}
	if s.levels[level].borrowed {
		if err := s.segment.Body.CheckAll(ctx); err != nil {
			return err
		}
	}
	for tile := int(from); ; tile++ {
		if s.levels[level].borrowed {
			tile = s.scanBorrowed(codes, probes, which[:len(group)], tile, int(to))
		} else {
			tile = codes.Scan(probes, which[:len(group)], tile, int(to))
		}
		if err := ctx.Err(); err != nil || tile == int(to) {
			return err
		}
		for i, v := range group {
			if passed := probes.Passed[i]; passed != 0 {
				s.collect(&s.cursors[v.cursor], tile, passed, probes.Values[i*simd.CodeTile:])
			}
		}
	}
}

// collect notes the rows of a tile that passed.
func (s *scan) collect(k *cursor, tile int, passed uint64, values []float32) {
	slacks := s.levels[k.level].codes.Slacks(tile)
	for ; passed != 0; passed &= passed - 1 {
		lane := bits.TrailingZeros64(passed)
		slot := tile*simd.CodeTile + lane
		if row := s.cells.row(slot); row >= 0 && k.Admits(s.segment, row) {
			k.pending.Add(row, values[lane], slacks[lane])
		}
	}
	if k.pending.Enough(k.Query) && (k.Len() == k.K || k.pending.Len() >= k.choice()) {
		s.measure(k)
	}
}

// choice is how many rows to choose the first hits from. The more, the fewer hits are replaced later.
func (k *cursor) choice() int {
	if k.K > k.rows {
		return 0
	}
	return 4 * min(k.K, 1<<13)
}

func (s *scan) measure(k *cursor) {
	if min(k.K, k.pending.Len()) > 48 {
		k.pending.Rank()
	}
	k.pending.Measure(s.segment, k.Query, func(int, float64) {
		if k.Bound != k.bound {
			s.tighten(k)
		} else {
			k.saved -= simd.MeasureCost(len(s.frame.Centre))
		}
	})
}

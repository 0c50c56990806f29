package lsh

import (
	"context"
	"math"
	"math/bits"

	"github.com/marginal/marginal/internal/exact"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/seq"
	"github.com/marginal/marginal/internal/simd"
)

// cellsWalk is a walk's state in cells.
type cellsWalk struct {
	point, rounded []float32
	code           []int8
	rough, probe   simd.Probes
	norm, pointErr float64 // of the point, whose error is that of float32
	roundingErr    float64 // of its code
	roundedSquared float64 // the length of that code
	queryDoubt     float64 // the squared offset that would add the same deviation as the rounding

	ranks     []float32 // the rough distance of each centre, until its cell is scanned
	queue     cellQueue
	leastLift float32 // of a cell so wide that its rank is as good as its distance
	toNearest float32 // squared, of the centres so far

	hidden hiddenRows

	// In a search for the k best, nothing is measured until the budget is spent:
	// the k best estimates stand in for the hits.
	guesses     guesses
	guessing    bool
	guessMargin float32
	pending     search.Pending
	bound       float64 // the Bound that reach was made from
	reach       float64 // the distance between points that it comes to
	toCentre    float32 // squared, of the cell being scanned
	refused     float32 // the estimate of the last row that was measured in vain
}

const (
	// The best of many estimates is too low, by some share of a row's doubt. It is more
	// beyond filtered or deleted rows, where many rows can be about as near as the hits.
	usualMargin, filteredMargin = 0.3, 0.7

	negligible = 5 // an error so many times less than another adds 2% to it
	certain    = 6 // deviations
)

var onlyProbe = []int32{0}

func (c *cells) walk(ctx context.Context, w *walk) error {
	s := &w.cells
	if !c.start(s, w.Dense) {
		return w.MeasureAll(ctx, w.segment)
	}
	offset := s.roundingErr / roundingTangents[c.codes.Sum]
	wide := negligible * (offset + c.centreErr*s.norm/roundingTangents[c.codes.Sum])
	s.leastLift = float32(lift * wide * wide)
	if w.Radius < math.Inf(1) { // a small radius leaves no room for rounding, yet a copy must be found
		offset, s.leastLift = offset*certain/c.doubt, math.MaxFloat32
	}
	s.queryDoubt = offset * offset
	w.Cost += float64(c.centres.Len())*exact.ScanCost(c.centres.Dim, 1) + 2*float64(c.centres.Dim)
	c.tighten(w)
	if s.guessMargin = usualMargin; !w.budget.fixed && (w.Filter != nil || w.segment.Count() < len(w.segment.IDs)) {
		s.guessMargin = filteredMargin
	}
	if s.guessing = w.Group == nil && w.K <= len(w.segment.IDs); s.guessing {
		s.guesses.start(w.K)
	} else {
		s.guesses.start(1)
	}
	cell := s.queue.next()
	wantsMore := func(want int) bool { return cell >= 0 && w.wantsMore(want) && !w.staysHome() }
	for want := w.wanted(); wantsMore(want); want = w.wanted() {
		for wantsMore(want) {
			if w.probes%8 == 7 && ctx.Err() != nil {
				return ctx.Err()
			}
			next := s.queue.next()
			if next >= 0 {
				if !c.rankSuffices(w, next) {
					simd.Prefetch(c.centres.Row(next))
				}
				c.codes.Prefetch(int(c.starts[next]), int(c.starts[next+1]))
				simd.Prefetch(c.slots(next)[:min(c.sizes[next], 256)])
			}
			if err := c.scan(ctx, w, cell); err != nil {
				return err
			}
			cell = next
		}
		c.measure(w)
	}
	err := c.scanHome(ctx, w)
	c.measure(w)
	return err
}

// start codes the query and ranks the centres. It fails if the query is wild.
func (c *cells) start(s *cellsWalk, query []float32) bool {
	dim := c.rotation.dim()
	s.point, s.rounded, s.code = seq.Resize(s.point, dim), seq.Resize(s.rounded, dim), seq.Resize(s.code, dim)
	clear(s.point[len(query):])
	point := c.frame.Place(s.point[:len(query)], query)
	if point.Wild() {
		return false
	}
	c.rotation.apply(s.point, s.rounded)
	s.norm, s.pointErr = point.Norm, 2*point.Err+32*search.Unit*point.Norm+math.Sqrt(2*search.Tiny)
	step := roundPoint(s.code, s.rounded, s.point, simd.ProbeLimit())
	s.roundingErr, s.roundedSquared = math.Sqrt(simd.SquaredDistance64(s.point, s.rounded)), simd.Dot64(s.rounded, s.rounded)
	s.probe.Reset(1, &c.codes)
	s.probe.Set(0, s.code, 2*step)
	s.rough.Reset(1, &c.rough)
	s.rough.Set(0, s.code, 2*step)
	s.rough.SetTest(0, 0, -math.MaxFloat32) // only the values are of use
	s.refused, s.pending.Slack, s.toNearest = float32(math.NaN()), 1, math.MaxFloat32
	s.hidden = hiddenRows{estimates: s.hidden.estimates[:0]}

	s.ranks = seq.Resize(s.ranks, c.centres.Len())
	for tile := range search.CeilDiv(len(s.ranks), simd.CodeTile) {
		c.rough.Scan(&s.rough, onlyProbe, tile, tile+1)
		copy(s.ranks[tile*simd.CodeTile:], s.rough.Values[:simd.CodeTile])
	}
	s.queue.start(s.ranks)
	return true
}

// tighten brings the test of pending rows up to date with the hits.
func (c *cells) tighten(w *walk) {
	s := &w.cells
	s.bound, s.reach = w.Bound, max(w.Bound, 0)
	if c.frame.Metric == search.Cosine {
		s.reach = math.Sqrt(2 * s.reach)
	}
	s.reach = s.reach*float64(c.frame.Scale) + s.pointErr
	s.pending.Limit = float32(min(s.reach*s.reach, math.MaxFloat32))
}

// setTest sets the test for the current cell. It returns the query's share of an
// estimate's error: for a hit, v⊥ is no longer than q − c nor than q − x.
func (c *cells) setTest(s *cellsWalk) (slack, limit float32) {
	limit = lesser(s.pending.Limit, s.guesses.bound())
	slack = float32(c.doubt * math.Sqrt(float64(lesser(s.toCentre, limit))+s.queryDoubt))
	s.probe.SetTest(0, slack, limit-s.toCentre)
	return slack, limit
}

// lesser is min for numbers that are not negative, without its care for NaN and −0.
func lesser(a, b float32) float32 {
	return math.Float32frombits(min(math.Float32bits(a), math.Float32bits(b)))
}

// rankSuffices reports whether the error of a centre's rough distance is lost among
// those of its rows' estimates, which spares reading the centre. The nearest cells,
// and all in a search by radius, may hold rows for which no error is small.
func (c *cells) rankSuffices(w *walk, cell int) bool {
	return w.probes >= 2 && -c.unlift[cell] > w.cells.leastLift
}

func (c *cells) scan(ctx context.Context, w *walk, cell int) error {
	s, from, to := &w.cells, int(c.starts[cell]), int(c.starts[cell+1])
	if c.rankSuffices(w, cell) {
		s.toCentre = max(s.ranks[cell]+c.unlift[cell]+float32(s.roundedSquared), 0)
	} else {
		s.toCentre = simd.SquaredDistance(s.point, c.centres.Row(cell)) * (1 - 1e-5) // so that rounding loses no copy of the query
		s.toNearest = lesser(s.toNearest, s.toCentre)
	}
	s.ranks[cell] = float32(math.Inf(1))
	for tile := from; tile < to; tile++ {
		slack, limit := c.setTest(s)
		if tile = c.codes.Scan(&s.probe, onlyProbe, tile, to); tile == to {
			break
		}
		c.collect(w, tile, slack, limit)
		if s.guessing && s.pending.Len() > 256+8*w.K || !s.guessing && s.pending.Ripe(w.Query) {
			if err := ctx.Err(); err != nil {
				return err
			}
			c.measure(w)
		}
	}
	w.Cost += 60 + float64((to-from)*c.codes.TileWords())*4/30
	w.probes++
	w.seen += c.counted(cell, len(w.segment.IDs))
	return nil
}

// collect notes the rows of a tile that passed, and still do as the guess improves.
func (c *cells) collect(w *walk, tile int, slack, limit float32) {
	s := &w.cells
	rows, values := (*[simd.CodeTile]int32)(c.rows[tile*simd.CodeTile:]), (*[simd.CodeTile]float32)(s.probe.Values)
	slacks := c.codes.Slacks(tile)
	for passed := s.probe.Passed[0]; passed != 0; passed &= passed - 1 {
		lane := bits.TrailingZeros64(passed) % simd.CodeTile
		row, estimate, doubt := int(rows[lane]), s.toCentre+values[lane], slack*slacks[lane]
		// The very same estimate is of a copy of the refused row.
		if !(estimate-doubt <= limit) || estimate == s.refused || row < 0 {
			continue
		}
		if !w.Admits(w.segment, row) {
			s.hidden.estimates = append(s.hidden.estimates, estimate)
			continue
		}
		s.pending.Add(row, estimate, doubt)
		w.note(row)
		if guess := estimate + s.guessMargin*doubt; s.guessing && guess < limit && guess > -math.MaxFloat32 {
			limit = lesser(limit, s.guesses.offer(guess))
		}
	}
}

// counted returns how many rows of a cell count towards the budget, in a segment of
// so many. A heap of copies must not use it up.
func (c *cells) counted(cell, rows int) int { return min(int(c.sizes[cell]), 4*rows/len(c.sizes)) }

func (c *cells) measure(w *walk) {
	s := &w.cells
	if s.pending.Len() > 128 && w.K > 32 {
		s.pending.Rank()
	}
	last := float32(math.NaN())
	s.pending.Measure(w.segment, w.Query, func(estimate float32, distance float64) {
		w.noteDistance(distance)
		if w.Bound != s.bound {
			c.tighten(w)
		} else if w.Len() == w.K && distance >= w.Bound {
			s.refused = estimate
		}
		// The worst hit has copies, which tie with it even if their estimate is too high.
		if estimate == last && distance == w.Bound {
			s.pending.Limit = max(s.pending.Limit, estimate)
		}
		last = estimate
	})
}

package lsh

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/marginal/marginal/internal/exact"
	"github.com/marginal/marginal/internal/ivf"
	"github.com/marginal/marginal/internal/recall"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/topk"
	"github.com/marginal/marginal/internal/work"
)

// NewFinder indexes a segment for approximate search, unless an exact one would be as fast.
func (m *method) NewFinder(ctx context.Context, b *search.Body) (search.Finder, error) {
	const leastRows = 2048
	exactly, err := exact.Method{Reserved: ivf.RowBytes(b.Len(), b.Dim())}.NewFinder(ctx, b)
	needless := m.recall == 1 || simd.ScanCost(b.Dim(), 1)*float64(b.Len()) < simd.LeastApproximateCost || exact.SuitsTree(&b.Matrix)
	if err != nil || b.Len() < leastRows || b.Dim() > ivf.MaxDim || needless && m.effort == 0 {
		return exactly, err
	}
	t, err := newTuner(ctx, m, b, exactly)
	if err != nil {
		return nil, err
	}
	var best *finder
	for _, size := range m.sizes(b.Len()) {
		f, err := t.try(ctx, size)
		if err != nil {
			return nil, err
		}
		if best != nil && f.cost >= best.cost {
			break
		}
		best = f
	}
	// The more rows a search reads, the more an exact batch gains by reading them once for all.
	if m.effort == 0 && best.cost*(1+2*best.candidates/float64(b.Len())) >= t.usualCost {
		return exactly, nil
	}
	return best, nil
}

// Sublinear implements [search.Method]. A search of cells takes about the square root of their rows.
func (m *method) Sublinear() bool { return m.design == cellsDesign }

// Brief implements [search.Method].
func (*method) Brief() search.Method { return exact.Method{Untuned: true} }

// A size is the Count and Bits of a design. Cells pick those that are 0 themselves.
type size struct{ count, bits int }

// sizes returns those to try, for as long as they improve. With a fixed effort there is no
// target to compare them by.
func (m *method) sizes(rows int) []size {
	var sizes []size
	switch log := min(bits.Len(uint(rows)), mostKeyBits); m.design {
	case cellsDesign:
		sizes = []size{{}}
	case hammingDesign:
		sizes = []size{{bits: 256}, {bits: 512}, {bits: 1024}}
	case tablesDesign:
		sizes = []size{{16, log - 2}, {32, log - 2}, {64, log - 2}}
	}
	for i, s := range sizes {
		sizes[i] = size{cmp.Or(m.count, s.count), cmp.Or(m.bits, s.bits)}
	}
	if m.effort > 0 {
		return sizes[:1]
	}
	return slices.Compact(sizes)
}

// A tuner calibrates and measures finders for one segment.
type tuner struct {
	*method
	body   *search.Body
	exact  search.Segment // whose IDs are its row numbers
	band   recall.Band
	probes []recall.Probe
	usual  []recall.Probe // the caller's queries, or else rows
	// The mean cost of an exact search, for the usual probes and for all.
	usualCost, exactCost float64
}

func probesOfAKind(b *search.Body) int { return min(b.Len()/64+32, 500) }

func newTuner(ctx context.Context, m *method, b *search.Body, exactly search.Finder) (*tuner, error) {
	const timed = 48
	alone := search.Alone(b, exactly)
	t := &tuner{method: m, body: b, exact: alone.Segments[0], band: recall.NewBand(b)}
	var err error
	if t.probes, err = recall.NewProbes(ctx, alone, m.queries, probesOfAKind(b), m.seed); err != nil {
		return nil, err
	}
	usual := recall.Row
	if m.queries.Len() > 0 {
		usual = recall.Given
	}
	t.usual = slices.DeleteFunc(slices.Clone(t.probes), func(p recall.Probe) bool { return p.Kind != usual })
	if len(t.usual) == 0 { // every row has many copies
		t.usual = t.probes
	}
	costOf := func(probes []recall.Probe) (float64, error) {
		var some []recall.Probe
		for i := 0; i < len(probes); i += len(probes)/timed + 1 {
			some = append(some, probes[i])
		}
		m, err := measure(ctx, some, func(q []search.Query) (int, error) { return 0, exactly.Find(ctx, &t.exact, q) })
		return m.cost, err
	}
	if t.usualCost, err = costOf(t.usual); err == nil {
		t.exactCost, err = costOf(t.probes)
	}
	return t, err
}

// try builds, calibrates and measures a finder of one size.
func (t *tuner) try(ctx context.Context, s size) (f *finder, err error) {
	f = &finder{method: t.method, exact: t.exact.Body.Finder, measurements: measurements{exactCost: t.exactCost}}
	switch t.design {
	case cellsDesign:
		f.cells, err = ivf.Build(ctx, t.body, ivf.Settings{Cells: s.count, Bits: s.bits, Seed: t.seed})
	case hammingDesign:
		f.hashed, err = newRanking(ctx, t.method, t.body, s.bits)
	case tablesDesign:
		f.hashed, err = newTables(ctx, t.method, t.body, s.count, min(s.bits, bits.Len(uint(t.body.Len()))+3))
	}
	if err != nil {
		return nil, err
	}
	if f.cells != nil {
		f.rule, err = t.calibrateCells(ctx, f.cells)
	} else {
		f.rule, err = recall.Calibrate(ctx, t.probes, t.band, f.hashed.ceiling, tracer(f.hashed, &t.exact, t.exactCost))
	}
	if err != nil {
		return nil, err
	}
	alone := search.Alone(t.body, f).Segments
	f.measurements, err = measure(ctx, t.usual, func(q []search.Query) (int, error) {
		s := sessions.Get()
		s.cells.Scanned, s.walk.measured = 0, 0
		if err := s.findAll(ctx, t.method, alone, q); err != nil {
			return 0, err
		}
		defer sessions.Put(s)
		return s.cells.Scanned + s.walk.measured, nil
	})
	f.exactCost = t.exactCost
	return f, err
}

func (t *tuner) calibrateCells(ctx context.Context, cells *ivf.File) (recall.Rule, error) {
	strays, err := cells.Strays(&t.body.Matrix, probesOfAKind(t.body)).Probes(ctx, search.Alone(t.body, t.exact.Body.Finder))
	if err != nil {
		return recall.Rule{}, err
	}
	return recall.Calibrate(ctx, slices.Concat(t.probes, strays), t.band, ivf.Ceiling, cells.Tracer(&t.exact))
}

// measure searches for each probe with find, which returns the number of candidates.
func measure(ctx context.Context, probes []recall.Probe, find func([]search.Query) (int, error)) (mean measurements, err error) {
	each := make([]measurements, len(probes))
	err = work.For(ctx, len(probes), func(i int) error {
		p, q := &probes[i], make([]search.Query, 1)
		p.Start(&q[0])
		q[0].K += min(len(p.Hidden), recall.Depth)
		candidates, err := find(q)
		found := 0
		for _, hit := range topk.Append([]topk.Hit(nil), &q[0].Collector) {
			if hit.Distance <= p.Farthest && !slices.Contains(p.Hidden, int32(hit.ID)) {
				found++
			}
		}
		each[i] = measurements{measuredRecall: math.Min(float64(found)/recall.Depth, 1), candidates: float64(candidates), cost: q[0].Cost}
		return err
	})
	for _, m := range each {
		n := float64(len(each))
		mean.measuredRecall, mean.candidates, mean.cost = mean.measuredRecall+m.measuredRecall/n, mean.candidates+m.candidates/n, mean.cost+m.cost/n
	}
	return mean, err
}

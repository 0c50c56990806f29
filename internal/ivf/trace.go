package ivf

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/recall"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// A trace follows the search for a calibration query, a [recall.Probe]. Its methods do nothing if it is nil.
type trace struct {
	cells  []int32   // of the hits, or −1 once taken
	risks  []float64 // of the hits
	left   int       // hits whose cells are not yet taken
	hidden []int32   // slots
}

// Tracer returns the file's tracer, for a segment with no deleted rows.
func (f *File) Tracer(segment *search.Segment) recall.Tracer {
	slotOf, cellOf := make([]int32, len(segment.IDs)), make([]int32, len(segment.IDs))
	for at := range f.cells {
		for i, row := range f.slots(&f.cells[at]) {
			for ; row >= 0; row = f.copyAfter(row) {
				slotOf[row], cellOf[row] = f.cells[at].from*simd.LookupTile+int32(i), int32(at)
			}
		}
	}
	var searchers search.Pool[Searcher]
	return func(ctx context.Context, p *recall.Probe, risks []float64) (err error) {
		t, s, q := &trace{risks: risks, left: len(risks)}, searchers.Get(), new(search.Query)
		for _, row := range p.Hits {
			t.cells = append(t.cells, cellOf[row])
		}
		if p.Start(q); p.Kind == recall.Filtered {
			q.Filter = func(id int64) bool { return !slices.Contains(p.Hidden, int32(id)) }
		} else {
			for _, row := range p.Hidden {
				t.hidden = append(t.hidden, slotOf[row])
			}
		}
		t.noteTaken(f.overflow(), math.Inf(1))
		s.Add(f, segment, nil)
		s.trace, s.Effort = t, Effort{Threshold: recall.LeastRisk, ExactCost: math.Inf(1)}
		if s.start(q) {
			p.Remoteness = f.remoteness(&s.parts[0].route)
			_, err = s.scanCells(ctx)
		} else { // it would be searched exactly
			for _, cell := range t.cells {
				t.noteTaken(int(cell), math.Inf(1))
			}
		}
		s.Clear()
		searchers.Put(s)
		return err
	}
}

// noteTaken gives the hits in a cell the risk at which the search took it.
func (t *trace) noteTaken(cell int, risk float64) {
	for i := 0; t != nil && i < len(t.cells); i++ {
		if cell >= 0 && int(t.cells[i]) == cell {
			t.cells[i], t.risks[i], t.left = -1, risk, t.left-1
		}
	}
}

func (t *trace) isComplete() bool { return t != nil && t.left == 0 }

// hide takes the hidden rows out of a cell's estimates, and returns the least of the others.
func (t *trace) hide(c *cell, estimates []float32) float32 {
	if len(estimates) == 0 {
		return float32(math.Inf(1))
	}
	for _, slot := range t.hidden {
		if at := int(slot - c.from*simd.LookupTile); at >= 0 && at < len(estimates) {
			estimates[at] = float32(math.Inf(1))
		}
	}
	return estimates[simd.ArgMin(estimates)]
}

package ivf

import (
	"context"
	"math"

	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// The forecast tells how many of the unscanned cells still hold a hit.
//
// The mean value of a cell's rows follows from its centre and its mean squared residual. How far below that
// its best row lies depends on the query: on the directions in which the cells around it
// stretch, and on the part of it that no row shares. So the query measures this lead in the
// cells that it scans, in units of each cell's width:
//
//	lead = (mean − least)/width
//
// To beat the worst hit so far, at τ, an unscanned cell needs a lead of (mean − τ)/width.
// Leads are extreme values, so their tail is about exponential, and the chance of that is
//
//	exp(tailRate·(1 − needed/typical))
//
// where typical is the root mean square of the leads so far. The risk of stopping is the sum of
// these chances, over the number of cells that hold the hits. Counting cells rather than rows
// keeps a group of near copies from passing for many pieces of evidence. The leads count all rows,
// admitted or not, so the forecast is of hits before any filter, and errs upwards under one.

const (
	// tailRate is a little steeper than leads really fall, so that the many far cells do not outweigh
	// the few near ones. On images, descriptors and word vectors, 16 to 22 scan the fewest rows.
	tailRate = 20

	fullCell   = 32  // the rows from which a cell's lead counts in full
	leastLeads = 2.5 // the full cells of evidence that a search needs before it may stop
	firstRound = 3   // cells after the home cells
)

// Ceiling is the highest threshold for a share of lost hits. Calibration comes close to it
// only where hits are spread over a hundred cells.
func Ceiling(miss float64) float64 { return 12 * miss * miss }

// widthPower is the power of a cell's radius that its leads grow with. Under inner products
// the cells of short rows are narrow, yet hold some of the rows that are most like a query.
func (f *File) widthPower() float64 {
	if f.byProducts() {
		return 0.6
	}
	return 1
}

// setWidths sets the meanShifts and the inverseWidths.
func (f *File) setWidths() {
	padded := search.CeilDiv(len(f.meanSquares), simd.TailGroup) * simd.TailGroup
	f.meanShifts, f.inverseWidths = make([]float32, padded), make([]float32, padded)
	var sum, rows float64
	for i, meanSquare := range f.meanSquares {
		sum, rows = sum+float64(meanSquare)*float64(f.cells[i].size), rows+float64(f.cells[i].size)
	}
	for i := range f.inverseWidths {
		f.meanShifts[i], f.inverseWidths[i] = float32(math.Inf(1)), 1
		if i >= len(f.meanSquares) || f.cells[i].size == 0 {
			continue
		}
		// A row's value varies with the direction of its residual, and with its length.
		// Half a row of the usual residual keeps a cell of one row from having no width.
		size, usual := float64(f.cells[i].size), sum/rows+search.Tiny
		squared := (size*float64(f.meanSquares[i])+usual/2)/(size+0.5) + 4*float64(f.variances[i])/usual
		f.meanShifts[i], f.inverseWidths[i] = f.meanSquares[i], float32(math.Pow(squared, -f.widthPower()/2))
		if f.byProducts() {
			f.meanShifts[i] = 0
		}
	}
}

// scanCells scans cells until the risk is low enough. It works in rounds, each of which may double
// the cells, and makes a new forecast for each. It reports false if it gives up.
func (s *Searcher) scanCells(ctx context.Context) (bool, error) {
	for last := false; ; {
		if err := s.scanQueued(ctx); err != nil || s.overBudget() {
			return false, err
		}
		if last {
			return true, nil
		}
		last = s.planRound()
	}
}

// planRound queues the cells of a round, and reports whether they bring the risk down to the threshold.
func (s *Searcher) planRound() (last bool) {
	limit := s.limit()
	typical, evidence := s.typicalLead(limit)
	s.tail = simd.Tail{Rate: tailRate, Unit: typical}
	unseen, holding := float64(s.forecast(limit)), float64(s.cellsWithin(limit))
	// Subtracting chances from their float32 sum leaves only so many digits.
	trusted := unseen * 1e-4
	if evidence < leastLeads {
		unseen = math.Inf(1)
	}
	// Whatever the forecast, even NaN, a round takes a cell or is the last.
	for most := max(len(s.visits), firstRound); len(s.queue) == 0 || len(s.queue) < most && unseen >= trusted; {
		if unseen < s.leastRisk*holding {
			s.leastRisk = unseen / holding
		}
		if limit < maxValue && s.leastRisk <= s.Threshold && len(s.visits)+len(s.queue) >= s.LeastCells || s.trace.isComplete() {
			return true
		}
		p, cell, needed := s.mostPromising()
		if p == nil {
			return true
		}
		s.take(p, cell)
		unseen -= float64(s.tail.At(needed))
	}
	return false
}

// maxValue stands for the limit of a search that has too few hits.
const maxValue = math.MaxFloat32

// forecast works out the lead that each unscanned cell needs to beat limit, and returns the sum of their chances.
func (s *Searcher) forecast(limit float32) (sum float32) {
	for i := range s.parts {
		p := &s.parts[i]
		toLocal := p.toLocal(limit) - p.offset
		if limit == maxValue { // any limit gives a fair order
			toLocal = p.toLocal(s.leastValue) - p.offset
		}
		tail := simd.Tail{Rate: s.tail.Rate, Unit: s.tail.Unit / p.neededUnit}
		sum += tail.Sum(p.needed, p.leastNeeded, p.rough, p.meanShifts, p.inverseWidths, toLocal)
		p.bestGroup = simd.ArgMin(p.leastNeeded)
		s.query.Cost += simd.ForecastCost * float64(len(p.needed))
	}
	return sum
}

// typicalLead returns the root mean square lead of the scanned cells whose mean is beyond limit, and their
// weighted number. The other cells are unlike those to come: a filter may have refused all their rows.
//
// Segments may hold rows of different kinds, so it also scales up the leads to expect of a part whose own are longer.
func (s *Searcher) typicalLead(limit float32) (typical, cells float32) {
	for i := range s.parts {
		s.parts[i].squares, s.parts[i].evidence = 0, 0
	}
	var squares float64 // those of a far query overflow float32
	for i := range s.visits {
		if v := &s.visits[i]; v.mean > limit {
			square := float64(v.weight*v.lead) * float64(v.lead)
			squares, cells = squares+square, cells+v.weight
			v.part.squares, v.part.evidence = v.part.squares+square, v.part.evidence+v.weight
		}
	}
	mean := squares / float64(max(cells, 1))
	for i := range s.parts {
		p := &s.parts[i]
		// The mean of all counts as one more cell, as a file may have had few.
		own := (p.squares + mean) / float64(p.evidence+1)
		if p.neededUnit = p.leadUnit; len(s.parts) > 1 && own > mean {
			p.neededUnit *= float32(math.Sqrt(mean / own))
		}
	}
	return float32(math.Sqrt(mean)) + search.Tiny, cells
}

// noteLead takes the least estimate of a scanned cell.
func (v *visit) noteLead(least float32) {
	p := v.part
	if lead := (v.mean - least) * p.inverseWidths[v.cell] * p.leadUnit; lead > -maxValue && lead < maxValue {
		v.lead, v.weight = lead, float32(min(p.cells[v.cell].size, fullCell))/fullCell
	}
	v.mean = p.toCommon(v.mean)
}

// cellsWithin returns the number of scanned cells that hold a hit, or 1.
func (s *Searcher) cellsWithin(limit float32) (cells int) {
	for i := range s.visits {
		if s.visits[i].best <= limit {
			cells++
		}
	}
	return max(min(cells, max(s.query.K, s.shortlist.K)), 1)
}

// mostPromising removes the cell that needs the least lead from the forecast. Without one, p is nil.
func (s *Searcher) mostPromising() (p *part, cell int, needed float32) {
	needed = float32(math.Inf(1))
	for i := range s.parts {
		if other := &s.parts[i]; other.leastNeeded[other.bestGroup]*other.neededUnit < needed {
			p, needed = other, other.leastNeeded[other.bestGroup]*other.neededUnit
		}
	}
	if p == nil {
		return nil, 0, 0
	}
	group := p.bestGroup
	members := p.needed[group*simd.TailGroup:][:simd.TailGroup]
	at := simd.ArgMin(members)
	members[at] = float32(math.Inf(1))
	p.leastNeeded[group] = members[simd.ArgMin(members)]
	p.bestGroup = simd.ArgMin(p.leastNeeded)
	return p, group*simd.TailGroup + at, needed
}

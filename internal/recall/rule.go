// Package recall tells an approximate search when it may stop.
//
// A search goes through the rows in some order, the likeliest hits first. From what it
// has seen so far it works out a risk, a number that grows with the share of the true
// hits that the rest may hold. It stops when its risk falls to a threshold, so an easy
// query stops early and a hard one late.
//
// The threshold for a recall is calibrated on probes, whose true hits are known. They are
// of several kinds, from rows of the index to pure noise, and the threshold is the highest
// at which every kind reaches the recall. The made-up kinds, unlike plain rows and the caller's own
// queries, may fall short of it by [extraMiss]. Queries like the rows that an index fits worst
// get a stricter threshold (strays.go).
package recall

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/work"
)

// misses are the shares of lost hits for which a rule has thresholds.
var misses = [...]float64{0.008, 0.012, 0.02, 0.03, 0.04, 0.06, 0.1, 0.2, 0.4, 0.8}

// extraMiss is how many more of their hits the hard kinds of probe may lose. At a high recall
// a few unlucky probes would otherwise set the pace of every search.
const extraMiss = 0.006

// LeastRisk is the risk below which a trace need not go.
const LeastRisk = 1e-20

// GiveUp is the share of an exact search's cost at which a search that is far from stopping
// gets that one instead.
const GiveUp = 0.4

// A Rule holds the thresholds for queries within the band of the rows, for the others, and for [Strays].
type Rule struct {
	band            Band
	inside, outside thresholds
	strays          [kinds - Stray]tier
}

// Threshold returns the risk at which a query should stop, so as to lose that share of its hits.
func (r *Rule) Threshold(query []float32, miss float64) float64 {
	if r.band.holds(query) {
		return r.inside.at(miss)
	}
	// Out there the probes are sparse, and a whole kind of query may fall between them.
	return r.outside.at(miss / 2)
}

// thresholds has one for each of misses.
type thresholds [len(misses)]float64

func (t *thresholds) at(miss float64) float64 {
	// Between two of the misses, the threshold grows as a power of the miss.
	above, _ := slices.BinarySearch(misses[:], miss)
	below, leastPower := above-1, 0.0
	switch above {
	case 0: // too few probes fail to tell, so the trend goes on
		below, above, leastPower = 0, len(misses)/2, 2
	case len(misses):
		return t[below]
	}
	if t[below] == 0 {
		return 0
	}
	power := math.Log(t[above]/t[below]) / math.Log(misses[above]/misses[below])
	return t[below] * math.Pow(miss/misses[below], max(power, leastPower))
}

// lower lowers the thresholds until probes of one kind, whose hits have these risks, lose no more
// than they may. A standard error is added to their loss. It is taken over probes, not hits,
// because a group of near copies is found or lost whole.
func (t *thresholds) lower(kind Kind, probes [][]float64) {
	type hit struct {
		risk  float64
		probe int
	}
	var hits []hit
	for probe, risks := range probes {
		for _, risk := range risks {
			hits = append(hits, hit{risk, probe})
		}
	}
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Compare(a.risk, b.risk) })
	allowance := extraMiss
	if kind == Row || kind >= Given {
		allowance = 0
	}
	lost, all, squares, next := make([]float64, len(probes)), float64(len(hits)), 0.0, 0
	for i, h := range hits {
		squares += 2*lost[h.probe] + 1
		lost[h.probe]++
		sum := float64(i + 1)
		miss := (sum + math.Sqrt(max(squares-sum*sum/float64(len(probes)), 0))) / all
		for ; next < len(misses) && miss > misses[next]+allowance; next++ {
			t[next] = min(t[next], math.Nextafter(h.risk, 0))
		}
	}
}

// A Tracer searches for a probe without stopping. For each of its hits, it writes the least
// risk that the search had before it came to that row: a higher threshold would lose the hit.
type Tracer func(ctx context.Context, p *Probe, risks []float64) error

// Calibrate returns the rule that suits every kind of probe. It allows no threshold above
// the ceiling for its miss, as probes that all succeed say little about other queries.
func Calibrate(ctx context.Context, probes []Probe, band Band, ceiling func(miss float64) float64, trace Tracer) (r Rule, err error) {
	risks := make([][]float64, len(probes))
	err = work.For(ctx, len(probes), func(i int) error {
		risks[i] = make([]float64, len(probes[i].Hits))
		return trace(ctx, &probes[i], risks[i])
	})
	if err != nil {
		return r, err
	}
	var inside, outside [kinds][][]float64
	for i, p := range probes {
		if band.holds(p.Vector) {
			inside[p.Kind] = append(inside[p.Kind], risks[i])
		} else {
			outside[p.Kind] = append(outside[p.Kind], risks[i])
		}
	}
	r.band = band
	for i, miss := range misses {
		r.inside[i], r.outside[i] = ceiling(miss), ceiling(miss)
	}
	r.strays = newTiers(probes, risks, r.outside)
	// A kind that is mostly outside the band is left to the thresholds there, which suit every kind as a whole.
	for kind := range Stray {
		all := slices.Concat(inside[kind], outside[kind])
		if r.outside.lower(kind, all); 4*len(inside[kind]) >= len(all) {
			r.inside.lower(kind, inside[kind])
		}
	}
	return r, nil
}

// Encode adds the rule to a record.
func (r *Rule) Encode(record *container.Record) {
	r.band.encode(record)
	container.Put(record, "inside", r.inside[:]...)
	container.Put(record, "outside", r.outside[:]...)
	var strays []float64
	for _, t := range r.strays {
		strays = append(append(strays, t.from), t.thresholds[:]...)
	}
	container.Put(record, "strays", strays...)
}

// DecodeRule reads what [Rule.Encode] wrote for the rows of b.
func DecodeRule(record *container.Reader, b *search.Body) (r Rule) {
	r.band = decodeBand(record, b)
	copy(r.inside[:], container.Sized[float64](record, "inside", len(misses)))
	copy(r.outside[:], container.Sized[float64](record, "outside", len(misses)))
	strays := container.Sized[float64](record, "strays", len(r.strays)*(1+len(misses)))
	for i := 0; len(strays) > 0; i, strays = i+1, strays[1+len(misses):] {
		r.strays[i] = tier{strays[0], thresholds(strays[1:])}
	}
	return r
}

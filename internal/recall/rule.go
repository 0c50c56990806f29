// Package recall tells an approximate search when it may stop.
//
// A search goes through the rows in some order, the likeliest hits first. From what it
// has seen so far it works out a risk, a number that grows with the share of the true
// hits that the rest may hold. It stops when its risk falls to a threshold, so an easy
// query stops early and a hard one late.
//
// The threshold for a recall is calibrated on probes, whose true hits are known. They are
// of several kinds, from rows of the index to pure noise, and the threshold is the highest
// at which every kind reaches the recall.
package recall

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/work"
)

// misses are the shares of lost hits for which a rule has thresholds.
var misses = [...]float64{0.008, 0.012, 0.02, 0.03, 0.04, 0.06, 0.1, 0.2, 0.4, 0.8}

// leeway is how many more of their hits the hard kinds of probe may lose. At a high recall
// a few unlucky probes would otherwise set the pace of every search.
const leeway = 0.003

// LeastRisk is the risk below which a trace need not go.
const LeastRisk = 1e-20

// GiveUp is the share of an exact search's cost at which a search that is far from stopping
// gets that one instead.
const GiveUp = 0.4

// A Rule holds the threshold for each of misses. The zero Rule never lets a search stop.
type Rule struct{ thresholds [len(misses)]float64 }

// Threshold returns the risk at which to stop, so as to lose that share of the hits.
func (r *Rule) Threshold(miss float64) float64 {
	// Between two of the misses, the threshold grows as a power of the miss.
	above, _ := slices.BinarySearch(misses[:], miss)
	below, leastPower := above-1, 0.0
	switch above {
	case 0: // too few probes fail to tell, so the trend goes on
		below, above, leastPower = 0, len(misses)/2, 2
	case len(misses):
		return r.thresholds[below]
	}
	if r.thresholds[below] == 0 {
		return 0
	}
	power := math.Log(r.thresholds[above]/r.thresholds[below]) / math.Log(misses[above]/misses[below])
	return r.thresholds[below] * math.Pow(miss/misses[below], max(power, leastPower))
}

// A Tracer searches for a probe without stopping. For each of its hits, it writes the least
// risk that the search had before it came to that row: a higher threshold would lose the hit.
type Tracer func(ctx context.Context, p *Probe, risks []float64) error

// Calibrate returns the rule that suits every kind of probe. It allows no threshold above
// the ceiling for its miss, as probes that all succeed say little about other queries.
func Calibrate(ctx context.Context, probes []Probe, ceiling func(miss float64) float64, trace Tracer) (r Rule, err error) {
	risks := make([][]float64, len(probes))
	err = work.For(ctx, len(probes), func(i int) error {
		risks[i] = make([]float64, len(probes[i].Hits))
		return trace(ctx, &probes[i], risks[i])
	})
	var byKind [kinds][]float64
	for i := range probes {
		byKind[probes[i].Kind] = append(byKind[probes[i].Kind], risks[i]...)
	}
	for i, miss := range misses {
		r.thresholds[i] = ceiling(miss)
	}
	for kind, risks := range byKind {
		slices.Sort(risks)
		for i := 0; i < len(misses) && len(risks) > 0; i++ {
			miss := misses[i]
			if Kind(kind) != Row && Kind(kind) != Given {
				miss += leeway
			}
			r.thresholds[i] = min(r.thresholds[i], math.Nextafter(risks[int(miss*float64(len(risks)))], 0))
		}
	}
	return r, err
}

// Encode adds the rule to a record.
func (r *Rule) Encode(record *container.Record) {
	container.Put(record, "thresholds", r.thresholds[:]...)
}

// DecodeRule reads what [Rule.Encode] wrote.
func DecodeRule(record *container.Reader) (r Rule) {
	copy(r.thresholds[:], container.Sized[float64](record, "thresholds", len(misses)))
	return r
}

package recall

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/topk"
)

// Strays are the rows that an index fits worst. Queries like them get a threshold of their own.
type Strays struct {
	Rows       []int32
	Directions marginal.Dense // for each row, a query for what the index does not capture of it
}

// Probes returns a probe of kind [Stray] and one of kind [Trait] for each row, with their hits in a snapshot like that of [NewProbes].
func (s Strays) Probes(ctx context.Context, exact search.Snapshot) ([]Probe, error) {
	b := exact.Segments[0].Body
	space, vectors := search.Space{Metric: b.Metric, Dim: b.Dim()}, marginal.Dense{Dim: b.Dim()}
	var probes []Probe
	add := func(kind Kind, v []float32, row int32) {
		if canSearch(space, v) {
			probes, vectors.Data = append(probes, Probe{Kind: kind, Hidden: []int32{row}}), append(vectors.Data, v...)
		}
	}
	var buffer []float32
	for i, row := range s.Rows {
		add(Stray, b.Matrix.Row(int(row), &buffer), row)
		add(Trait, s.Directions.Row(i), row)
	}
	nearest, err := search.Batch[topk.Hit](ctx, exact, &search.Vectors{Dense: vectors}, topk.Goal{K: 2 * Depth, Radius: math.Inf(1)})
	for i, hits := range nearest {
		p := &probes[i]
		p.Vector = vectors.Row(i)
		for _, hit := range hits {
			if len(p.Hits) < Depth && !slices.Equal(b.Matrix.Stored(int(hit.ID)), b.Matrix.Stored(int(p.Hidden[0]))) {
				p.Hits, p.Farthest = append(p.Hits, int32(hit.ID)), hit.Distance
			}
		}
	}
	return slices.DeleteFunc(probes, func(p Probe) bool { return len(p.Hits) < Depth }), err
}

// A tier is the thresholds that one kind of stray sets, for the queries that are as remote as its probes.
type tier struct {
	from float64
	thresholds
}

// Fence returns the value above which one of a sorted sample is unusual: among the highest 3%, or beyond
// Tukey's fence as the lower half gives it, which holds even if many are.
func Fence(sorted []float64) float64 {
	n := len(sorted)
	return min(sorted[n*97/100], sorted[n/2]+4*(sorted[n/2]-sorted[n/4]))
}

// newTiers returns those of the kinds Stray and Trait.
func newTiers(probes []Probe, risks [][]float64, ceiling thresholds) (tiers [kinds - Stray]tier) {
	var all, first [kinds][][]float64
	var remoteness [kinds][]float64
	for i, p := range probes {
		all[p.Kind], first[p.Kind] = append(all[p.Kind], risks[i]), append(first[p.Kind], risks[i][:1])
		remoteness[p.Kind] = append(remoteness[p.Kind], p.Remoteness)
	}
	least := -math.MaxFloat64
	if slices.Sort(remoteness[Row]); len(remoteness[Row]) > 0 {
		least = Fence(remoteness[Row])
	}
	for kind := Stray; kind < kinds; kind++ {
		t, sorted := tier{math.MaxFloat64, ceiling}, remoteness[kind]
		if slices.Sort(sorted); len(sorted) > 0 {
			// A query within the range of the stray rows is one like them, and not a bare trait.
			t.from, least = max(least, sorted[len(sorted)/100]), max(least, sorted[len(sorted)*9/10])
		}
		t.lower(kind, all[kind])
		t.lower(kind, first[kind]) // the few rows that share a trait come first, and are all that a search for one hit returns
		tiers[kind-Stray] = t
	}
	return tiers
}

// StrayThreshold is a further bound on the threshold of a query, by its [Probe.Remoteness].
func (r *Rule) StrayThreshold(remoteness, miss float64) float64 {
	threshold := math.Inf(1)
	for i := range r.strays {
		if t := &r.strays[i]; remoteness >= t.from {
			// Rows stray in many ways, so those that are like the query may be few of the probes.
			threshold = min(threshold, t.at(miss/4))
		}
	}
	return threshold
}

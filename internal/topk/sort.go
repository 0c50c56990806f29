package topk

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/marginal/marginal/internal/array"
)

// Compare is [Hit.Before] for sorting.
func Compare[H AnyHit](a, b H) int {
	return cmp.Or(cmp.Compare(Hit(a).Distance, Hit(b).Distance), cmp.Compare(Hit(a).ID, Hit(b).ID))
}

// fewHits are sorted fastest by insertion.
const fewHits = 32

// insertBack moves hits[at] back to its place among those before it, which are in order.
func insertBack(hits []Hit, at int) {
	hit := hits[at]
	for ; at > 0 && hit.Before(hits[at-1]); at-- {
		hits[at] = hits[at-1]
	}
	hits[at] = hit
}

// sortHits orders hits, in linear time if their distances are spread out.
func sortHits(hits []Hit) {
	if len(hits) > fewHits {
		d, _ := bucketSorters.Get().(*bucketSorter)
		if d == nil {
			d = new(bucketSorter)
		}
		d.distribute(hits)
		bucketSorters.Put(d)
	}
	for at := 1; at < len(hits); at++ {
		insertBack(hits, at)
	}
}

type bucketSorter struct {
	hits []Hit
	ends []int // of the buckets
}

var bucketSorters sync.Pool

// distribute puts each hit within fewHits of its place, by way of buckets of equal width.
func (d *bucketSorter) distribute(hits []Hit) {
	lo, hi := hits[0].Distance, hits[0].Distance
	for _, hit := range hits {
		if hit.Distance < lo {
			lo = hit.Distance
		}
		if hit.Distance > hi {
			hi = hit.Distance
		}
	}
	buckets := 2 * len(hits)
	scale := float64(buckets-1) / (hi - lo)
	if !(scale > 0 && scale <= math.MaxFloat64) {
		slices.SortFunc(hits, Compare)
		return
	}
	d.hits, d.ends = append(d.hits[:0], hits...), array.Resize(d.ends, buckets+1)
	ends := d.ends
	clear(ends)
	for _, hit := range hits {
		ends[1+int((hit.Distance-lo)*scale)]++
	}
	total := 0
	for i, count := range ends {
		total += count
		ends[i] = total
	}
	for _, hit := range d.hits {
		end := &ends[int((hit.Distance-lo)*scale)]
		hits[*end] = hit
		*end++
	}
	start := 0
	for _, end := range ends {
		if end-start > fewHits {
			slices.SortFunc(hits[start:end], Compare)
		}
		start = end
	}
}

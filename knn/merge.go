package knn

import (
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/topk"
)

// Merge returns the k nearest of the hits that several shards gave for one query.
// If each shard was asked for k hits with the same options as Merge, and is exact, the
// result is what one index of all their rows would give. IDs must be unique across
// the shards: one that two of them return counts once, at the lesser distance.
// To merge the results of Within, pass math.MaxInt as k.
func Merge(shards [][]Hit, k int, options ...Option) ([]Hit, error) {
	goal, err := topk.Nearest(k, options)
	if err != nil {
		return nil, fmt.Errorf("knn: %w", err)
	}
	heads, total := make(shardHeap, 0, len(shards)), 0
	for shard, hits := range shards {
		if !ascends(hits) {
			if i := slices.IndexFunc(hits, func(hit Hit) bool { return math.IsNaN(hit.Distance) }); i >= 0 {
				return nil, fmt.Errorf("knn: %w: shard %d has ID %d at distance NaN", marginal.ErrNotFinite, shard, hits[i].ID)
			}
			hits = slices.SortedFunc(slices.Values(hits), topk.Compare)
		}
		if total += len(hits); len(hits) > 0 {
			heads = append(heads, hits)
		}
	}
	for at := len(heads) / 2; at >= 0; at-- {
		heads.down(at)
	}
	merged, seen := slices.Grow([]Hit(nil), min(k, total)), make(map[int64]struct{}, min(k, total))
	for len(merged) < k && len(heads) > 0 {
		hit := heads.pop()
		if goal.Filter != nil && !goal.Filter(hit.ID) {
			continue
		}
		group := hit.ID
		if goal.Group != nil {
			group = goal.Group(hit.ID)
		}
		if seen[group] = struct{}{}; len(seen) > len(merged) {
			merged = append(merged, hit)
		}
	}
	return merged, nil
}

// ascends reports whether hits are in the order of a search, and none is at NaN.
func ascends(hits []Hit) bool {
	last := Hit{ID: math.MinInt64, Distance: math.Inf(-1)}
	for _, hit := range hits {
		if !last.before(hit) {
			return false
		}
		last = hit
	}
	return true
}

func (h Hit) before(other Hit) bool { return topk.Hit(h).Before(topk.Hit(other)) }

// A shardHeap is what is left of each shard, the one with the best hit first.
type shardHeap [][]Hit

func (h *shardHeap) pop() Hit {
	heads := *h
	hit := heads[0][0]
	if heads[0] = heads[0][1:]; len(heads[0]) == 0 {
		heads[0], *h = heads[len(heads)-1], heads[:len(heads)-1]
	}
	h.down(0)
	return hit
}

func (h shardHeap) down(at int) {
	for child := 2*at + 1; child < len(h); at, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1][0].before(h[child][0]) {
			child++
		}
		if !h[child][0].before(h[at][0]) {
			return
		}
		h[at], h[child] = h[child], h[at]
	}
}

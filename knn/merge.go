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
	lists, total := make([][]Hit, 0, len(shards)), 0
	for shard, hits := range shards {
		if !ascends(hits) {
			if i := slices.IndexFunc(hits, func(hit Hit) bool { return math.IsNaN(hit.Distance) }); i >= 0 {
				return nil, fmt.Errorf("knn: %w: shard %d has ID %d at distance NaN", marginal.ErrNotFinite, shard, hits[i].ID)
			}
			hits = slices.SortedFunc(slices.Values(hits), topk.Compare)
		}
		if total += len(hits); len(hits) > 0 {
			lists = append(lists, hits)
		}
	}
	return topk.Merge(lists, min(k, total), goal), nil
}

// ascends reports whether hits are in the order of a search, and none is at NaN.
func ascends(hits []Hit) bool {
	for i := 1; i < len(hits); i++ {
		if a, b := &hits[i-1], &hits[i]; !(a.Distance < b.Distance) && (a.Distance != b.Distance || a.ID >= b.ID) {
			return false
		}
	}
	return len(hits) != 1 || !math.IsNaN(hits[0].Distance)
}

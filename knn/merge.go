package knn

import (
	"fmt"
	"math"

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
	if goal.Group == nil {
		goal.Group = func(id int64) int64 { return id }
	}
	var best topk.Collector
	best.Reset(goal)
	for shard, hits := range shards {
		for _, hit := range hits {
			if math.IsNaN(hit.Distance) {
				return nil, fmt.Errorf("knn: %w: shard %d has ID %d at distance NaN", marginal.ErrNotFinite, shard, hit.ID)
			}
			if hit.Distance <= best.Bound && best.Allows(hit.ID) {
				best.Offer(hit.ID, hit.Distance)
			}
		}
	}
	return topk.Append([]Hit(nil), &best), nil
}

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
	nearest := map[int64]float64{}
	for shard, hits := range shards {
		for _, hit := range hits {
			if math.IsNaN(hit.Distance) {
				return nil, fmt.Errorf("knn: %w: shard %d has ID %d at distance NaN", marginal.ErrNotFinite, shard, hit.ID)
			}
			if distance, met := nearest[hit.ID]; !met || hit.Distance < distance {
				nearest[hit.ID] = hit.Distance
			}
		}
	}
	var best topk.Collector
	best.Reset(goal)
	for id, distance := range nearest {
		if distance <= best.Bound && best.Allows(id) {
			best.Offer(id, distance)
		}
	}
	return topk.Append([]Hit(nil), &best), nil
}

package lsh

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/topk"
	"github.com/marginal/marginal/internal/work"
)

// deepBudgets returns the budgets of cells for the anchors beyond the deepest that
// is searched for. The nearest k of every hundredth row are a fair sample of the
// nearest 100·k of all, and the order of cells tells which budget reaches each.
func (t *tuner) deepBudgets(ctx context.Context, c *cells) ([]int, error) {
	const every, mostQueries = 100, 256
	n, queries := t.body.Len(), min(mostQueries, t.vectors.Len())
	cellOf := make([]int32, n)
	for cell, size := range c.sizes {
		for _, row := range c.slots(cell)[:size] {
			cellOf[row] = int32(cell)
		}
	}
	places := make([][]uint64, queries) // as in a trial, the nearest row first
	newWalk := func() *walk { return &walk{Query: new(search.Query), places: make([]int32, len(c.sizes))} }
	err := work.ForWith(ctx, queries, newWalk, func(w *walk, i int) error {
		w.Start(&t.vectors, i, false, topk.Goal{K: anchors[len(anchors)-1] / every, Radius: math.Inf(1), Filter: t.hiding[i]})
		clear(w.places)
		if c.start(&w.cells, w.Dense) {
			for seen, cell := 0, w.cells.queue.next(); cell >= 0; cell = w.cells.queue.next() {
				w.places[cell], seen = int32(seen+1), seen+c.counted(cell, n)
			}
		}
		for row := i / 4 % every; row < n; row += every { // a few queries share rows while they are in cache
			if w.Admits(t.segment, row) {
				w.Measure(t.segment, row)
			}
		}
		for _, hit := range topk.Append([]topk.Hit(nil), &w.Collector) {
			places[i] = append(places[i], uint64(w.places[cellOf[hit.ID]])<<32|uint64(i))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var budgets []int
	for _, anchor := range anchors[searchedAnchors:] {
		nearest := make([][]uint64, queries)
		for i, found := range places {
			nearest[i] = found[:min(anchor/every, len(found))]
		}
		sample, err := newTrial(ctx, nearest, 0)
		if err != nil {
			return nil, err
		}
		target := 1 - (1-doubtShare)*(1-t.recall)
		budgets = append(budgets, cmp.Or(sample.enough(anchor/every, queries, target, true), n))
	}
	slices.Sort(budgets)
	return budgets, nil
}

package main

import (
	"context"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/examples/internal/source"
	"github.com/marginal/marginal/knn"
)

const (
	maxQueries = 10
	neighbours = 8 // of each query
)

// buildIndex indexes the rows that embed makes of x. The ID of a hit is its row in x.
func buildIndex(ctx context.Context, embed marginal.Transformer, x marginal.Input) (knn.Searcher, error) {
	rows, err := embed.Transform(ctx, x)
	if err != nil {
		return nil, err
	}
	return knn.Exact{Metric: knn.Euclidean}.Build(ctx, rows, nil)
}

// nearest returns each query's neighbours.
func nearest(ctx context.Context, index knn.Searcher, embed marginal.Transformer, queries marginal.Input) ([][]knn.Hit, error) {
	rows, err := embed.Transform(ctx, queries)
	if err != nil {
		return nil, err
	}
	return index.SearchBatch(ctx, rows, neighbours)
}

// firstOfEachConcept returns the rows in which a concept first appears.
func firstOfEachConcept(items source.Items) []int {
	var rows []int
	var seen []marginal.Label
	for row := 0; row < items.Len() && len(rows) < maxQueries; row++ {
		if concepts := items.Concepts(row); len(concepts) > 0 && !slices.Contains(seen, concepts[0]) {
			rows, seen = append(rows, row), append(seen, concepts[0])
		}
	}
	return rows
}

// overlap reports whether two rows have a concept in common.
func overlap(a, b []marginal.Label) bool {
	return slices.ContainsFunc(a, func(concept marginal.Label) bool { return slices.Contains(b, concept) })
}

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

// nearest returns each query's neighbours. The ID of a hit is its row in items.
func nearest(ctx context.Context, items, queries source.Items) ([][]knn.Hit, error) {
	if steps := encoding(items, queries); steps != nil {
		encoder, err := steps.Fit(ctx, items.Dataset)
		if err != nil {
			return nil, err
		}
		if items.X, err = encoder.Transform(ctx, items.X); err != nil {
			return nil, err
		}
		if queries.X, err = encoder.Transform(ctx, queries.X); err != nil {
			return nil, err
		}
	}
	index, err := knn.Exact{Metric: knn.Euclidean}.Build(ctx, items.X, nil)
	if err != nil {
		return nil, err
	}
	return index.SearchBatch(ctx, queries.X, neighbours)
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

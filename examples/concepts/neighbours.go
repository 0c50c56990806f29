package main

import (
	"context"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/examples/internal/source"
	"github.com/marginal/marginal/feature"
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

// withConcepts follows each dense row by its probabilities of the concepts, so that
// neighbours both look alike and show the same things.
type withConcepts struct{ detector marginal.Predictor }

func (w withConcepts) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	p, err := w.detector.Predict(ctx, x)
	if err != nil {
		return nil, err
	}
	concepts := marginal.Dense{Dim: p.Columns()}
	for _, probability := range p.Probabilities {
		concepts.Data = append(concepts.Data, float32(probability))
	}
	return feature.ConcatViews{}.Transform(ctx, marginal.Views{{X: x}, {X: concepts}})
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

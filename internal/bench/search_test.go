package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

func TestAJobNamesItsMetric(t *testing.T) {
	for name, want := range map[string]knn.Metric{"": knn.Euclidean, "l2": knn.Euclidean, "ip": knn.InnerProduct} {
		builder, err := approximateBuilder(job{Metric: name, Recall: 0.9})
		require.NoError(t, err)
		require.Equal(t, lsh.Cells{Metric: want, Recall: 0.9}, builder)
	}
	_, err := approximateBuilder(job{Metric: "l3"})
	require.ErrorContains(t, err, `"l3"`)
}

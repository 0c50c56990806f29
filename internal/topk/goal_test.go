package topk_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal/internal/topk"
)

func TestRecallReachesTheCollector(t *testing.T) {
	var c topk.Collector
	for _, test := range []struct {
		options []topk.Option
		want    float64
	}{{[]topk.Option{topk.Recall(0.9), {}}, 0.9}, {nil, 0}} {
		nearest, err := topk.Nearest(3, test.options)
		require.NoError(t, err)
		within, err := topk.Within(1, test.options)
		require.NoError(t, err)
		for _, goal := range []topk.Goal{nearest, within} {
			c.Reset(goal)
			require.InDelta(t, test.want, c.Recall, 0)
		}
	}
}

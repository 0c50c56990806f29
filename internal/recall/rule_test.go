package recall_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal/internal/recall"
)

// The hits of a kind have risks spread evenly up to some top, so a threshold t loses t/top of them.
func TestTheHardestKindSetsTheThreshold(t *testing.T) {
	var probes []recall.Probe
	for kind, top := range map[recall.Kind]float32{recall.Row: 0.1, recall.Noise: 1, recall.Mixture: 5} {
		for i := range 1000 {
			probes = append(probes, recall.Probe{Kind: kind, Vector: []float32{top * float32(i+1) / 1000}, Hits: []int32{0}})
		}
	}
	trace := func(_ context.Context, p *recall.Probe, risks []float64) error {
		risks[0] = float64(p.Vector[0])
		return nil
	}
	rule, err := recall.Calibrate(t.Context(), probes, func(miss float64) float64 { return min(miss, 0.03) }, trace)
	require.NoError(t, err)
	for _, miss := range []float64{0.01, 0.05, 0.15} {
		require.InDelta(t, 0.1*miss, rule.Threshold(miss), 0.00011)
	}
	require.InDelta(t, 0.03, rule.Threshold(0.5), 0, "the ceiling")
	require.Less(t, rule.Threshold(0.001), 0.1*0.001, "beyond what the probes can tell")
	require.Zero(t, rule.Threshold(0))
}

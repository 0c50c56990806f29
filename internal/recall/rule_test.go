package recall_test

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/recall"
	"github.com/marginal/marginal/internal/search"
)

// The hits of a kind have risks spread evenly up to some top, so a threshold t loses t/top of them.
func TestTheHardestKindSetsTheThreshold(t *testing.T) {
	rows := marginal.Dense{Dim: 2, Data: []float32{1, 0, -1, 0, 0, 2, 0, -2}}
	usual, far := []float32{1, 1}, []float32{9, 9}
	tops, vectors := map[recall.Kind]float64{recall.Row: 0.1, recall.Noise: 1, recall.Outlier: 0.01}, map[bool][]float32{false: usual, true: far}
	var probes []recall.Probe
	for kind := range tops {
		for i := range int32(1000) {
			probes = append(probes, recall.Probe{Kind: kind, Vector: vectors[kind == recall.Outlier], Hits: []int32{i + 1}})
		}
	}
	trace := func(_ context.Context, p *recall.Probe, risks []float64) error {
		risks[0] = tops[p.Kind] * float64(p.Hits[0]) / 1000
		return nil
	}
	band := recall.NewBand(&search.Body{Matrix: search.MatrixOf(rows)})
	rule, err := recall.Calibrate(t.Context(), probes, band, func(miss float64) float64 { return min(miss, 0.03) }, trace)
	require.NoError(t, err)
	for _, miss := range []float64{0.01, 0.05, 0.15} {
		lost := rule.Threshold(usual, miss) / 0.1
		require.InDelta(t, miss, lost+math.Sqrt(lost*(1-lost)/1000), 0.0011, "with a binomial's standard error")
		require.InDelta(t, 0.01*miss, rule.Threshold(far, 2*miss), 0.00005)
		require.InDelta(t, 0.01*miss, rule.Threshold([]float32{0, 0}, 2*miss), 0.00005)
	}
	require.InDelta(t, 0.03, rule.Threshold(usual, 0.5), 0, "the ceiling")
	require.Less(t, rule.Threshold(usual, 0.001), 0.1*0.001, "beyond what the probes can tell")
	require.Zero(t, rule.Threshold(usual, 0))
}

func TestACancelledCalibrationSaysSo(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	probes := []recall.Probe{{Kind: recall.Stray, Hits: []int32{1}}}
	_, err := recall.Calibrate(ctx, probes, recall.Band{}, math.Sqrt, func(context.Context, *recall.Probe, []float64) error { return nil })
	require.ErrorIs(t, err, context.Canceled)
}

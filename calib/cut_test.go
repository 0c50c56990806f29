package calib

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/metrics"
)

func TestBestCutIsTheBestOfAllRules(t *testing.T) {
	const rows, width = 15, 4
	labels, levels := marginal.NewLabels(0, 1, 2, 3), []float64{math.Inf(-1), -2, -1, 0, math.Nextafter(0, 1), 1, 2, math.Inf(1)}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 1))
		y, scores, weights := marginal.Tags{Labels: labels, Marks: make([]marginal.Mark, rows*width)}, make([]float64, rows*width), make([]float64, rows)
		for at := range scores {
			y.Marks[at], weights[at/width] = marginal.Mark(random.IntN(3)-1), float64(random.IntN(4))
			scores[at] = levels[random.IntN(len(levels)-1)+int(max(y.Marks[at], 0))*random.IntN(2)]
		}
		f1 := func(cut float64, least int) float64 {
			p, err := rule{labels, slices.Repeat([]Sigmoid{{A: -1}}, width), cut, least}.predict(t.Context(), scores, nil)
			require.NoError(t, err)
			f1, err := metrics.MicroF1(y, p, weights)
			require.NoError(t, err)
			return f1
		}
		var want float64
		for most := range width + 1 {
			for _, cut := range levels {
				want = max(want, f1(cut, most))
			}
			table := scoreTable{&plan{data: marginal.Dataset{Y: y, Weights: weights}, labels: labels}, array.Range[int](0, rows), scores}
			cut, least, err := table.bestCut(t.Context(), most)
			require.NoError(t, err)
			require.InDelta(t, want, f1(cut, least), 1e-12, "seed %d", seed)
		}
	}
}

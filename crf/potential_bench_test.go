package crf_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
)

// BenchmarkPotentials trains and decodes on noisy words of 8 letters, 26 labels and 128 features.
func BenchmarkPotentials(b *testing.B) {
	const words, length, labels, dim = 500, 8, 26, 128
	random, nodes := rand.New(rand.NewPCG(1, 1)), marginal.Dense{Dim: dim}
	y := make([]int, words*length)
	for i := range y {
		y[i] = random.IntN(labels)
		for j := range dim {
			nodes.Data = append(nodes.Data, float32(random.NormFloat64())+float32(1-min(1, (j+y[i])%labels)))
		}
	}
	x, err := crf.Chains(nodes, slices.Repeat([]int{length}, words))
	require.NoError(b, err)
	data := marginal.Dataset{X: x, Y: marginal.NewClasses(y)}
	for name, trainer := range map[string]marginal.Trainer{
		"neural":       crf.LogLoss{Potential: crf.Neural{}},
		"kernel-log":   crf.LogLoss{Potential: crf.Kernel{}},
		"kernel-hinge": crf.Hinge{Potential: crf.Kernel{}},
	} {
		b.Run(name+"/train", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := trainer.Train(b.Context(), data)
				require.NoError(b, err)
			}
		})
		b.Run(name+"/decode", func(b *testing.B) {
			model, err := trainer.Train(b.Context(), data)
			require.NoError(b, err)
			b.ReportAllocs()
			for b.Loop() {
				_, err := model.(*crf.Model).Decode(b.Context(), x)
				require.NoError(b, err)
			}
		})
	}
}

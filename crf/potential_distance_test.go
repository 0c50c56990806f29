package crf_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/kernel"
)

var (
	sameOrNot       = infer.Distance{Form: infer.Potts}
	truncatedLinear = infer.Distance{Form: infer.TruncatedLinear, Limit: 1.5}
)

// inFull returns the same scores as full tables.
func inFull(t crf.Tables) *crf.Tables {
	full := crf.Tables{Labels: t.Labels, Nodes: t.Nodes, PerEdge: t.PerEdge}
	for _, w := range t.Edges {
		for pair := range t.Labels * t.Labels {
			full.Edges = append(full.Edges, -w*t.Distance.Between(pair/t.Labels, pair%t.Labels))
		}
	}
	return &full
}

func TestLossesUnderADistance(t *testing.T) {
	type gradient func(context.Context, crf.Graphs, []int, *crf.Tables, *crf.Tables) (float64, error)
	r := rand.New(rand.NewPCG(3, 3))
	for trial := range 12 {
		data := smallGraphs(t, 8, featureForms["dense"], false)
		x, y := data.X.(crf.Graphs), data.Y.(marginal.Classes).Index
		scores := crf.Tables{
			Labels: smallLabels, Nodes: gaussianRows(r, x.Len(), smallLabels).Data, Edges: []float32{0.7, -0.4}, PerEdge: trial%2 == 0,
			Distance: []infer.Distance{sameOrNot, truncatedLinear, {Form: infer.TruncatedQuadratic}}[trial%3],
		}
		if scores.PerEdge {
			scores.Edges = gaussianRows(r, x.EdgeBounds()[x.Count()], 1).Data
		}
		for i := 0; trial >= 10 && i < len(y); i++ { // nearly certain
			scores.Nodes[i*smallLabels+y[i]] += 15
		}
		if trial < 4 {
			y = hideEveryFifth(&data)
		}
		for name, f := range map[string]gradient{"log": crf.LogLoss{}.Gradient, "pseudo": crf.LogLoss{Pseudo: true}.Gradient, "hinge": crf.Hinge{}.Gradient} {
			var d, unused crf.Tables
			loss, err := f(t.Context(), x, y, &scores, &d)
			require.NoError(t, err)
			want, err := f(t.Context(), x, y, inFull(scores), &unused)
			require.NoError(t, err)
			require.InDelta(t, want, loss, 1e-4, name)
			if name == "log" {
				require.InDelta(t, enumeratedLoss(x, y, inFull(scores), false), loss, 1e-4)
			}
			for k, w := range scores.Edges {
				const step = 0.005
				var ends [2]float64
				for side := range ends {
					scores.Edges[k] = w + step*float32(2*side-1)
					ends[side], err = f(t.Context(), x, y, &scores, &unused)
					require.NoError(t, err)
				}
				// A gradient of a convex function lies between the slopes on either side.
				scores.Edges[k] = w
				left, right, slope := (loss-ends[0])/step, (ends[1]-loss)/step, float64(d.Edges[k])
				require.True(t, min(left, right)-2e-3 <= slope && slope <= max(left, right)+2e-3, "%s: %v, %v, %v", name, left, slope, right)
			}
		}
	}
}

// patches returns grids of noisy patches. The one feature of an edge is 1 where it joins two of them.
func patches(t *testing.T, seed uint64, count int, size crf.Grid, labels int) marginal.Dataset {
	t.Helper()
	r, n := rand.New(rand.NewPCG(seed, 0)), size.Rows*size.Columns
	nodes, y := marginal.Dense{Dim: labels, Data: make([]float32, count*n*labels)}, make([]int, count*n)
	for i := range y {
		y[i] = rand.New(rand.NewPCG(seed+uint64(i/n), uint64(i%n/size.Columns/4<<16+i%size.Columns/4))).IntN(labels)
		for j := range labels {
			nodes.Row(i)[j] = float32(r.NormFloat64())
		}
		nodes.Row(i)[y[i]]++
	}
	x, err := crf.Grids(nodes, slices.Repeat([]crf.Grid{size}, count))
	require.NoError(t, err)
	contrast := marginal.Dense{Dim: 1}
	for g := range count {
		for _, e := range x.Edges(g) {
			contrast.Data = append(contrast.Data, float32(r.NormFloat64()/4)+sameOrNot.Between(y[g*n+e.From], y[g*n+e.To]))
		}
	}
	x, err = x.WithEdgeFeatures(contrast)
	require.NoError(t, err)
	return marginal.Dataset{X: x, Y: marginal.Classes{Labels: marginal.NewLabels(array.Range[int](0, labels)...), Index: y}}
}

func decodedRight(t *testing.T, model *crf.Model, data marginal.Dataset) (share float64) {
	t.Helper()
	found, err := model.Decode(t.Context(), data.X)
	require.NoError(t, err)
	truth := data.Y.(marginal.Classes).Index
	for g, l := range found {
		for i, label := range l.Labels.(marginal.Classes).Index {
			share += float64(1-sameOrNot.Between(label, truth[data.X.(crf.Graphs).Bounds()[g]+i])) / float64(len(truth))
		}
	}
	return share
}

func TestEveryLearnerSmoothsLessAcrossContrast(t *testing.T) {
	size := crf.Grid{Rows: 8, Columns: 8}
	train, test := patches(t, 1, 6, size, 3), patches(t, 100, 6, size, 3)
	linear := crf.Linear{Distance: truncatedLinear}
	for i, trainer := range []marginal.Trainer{
		crf.LogLoss{Potential: linear}, crf.LogLoss{Potential: linear, L1: 0.5}, crf.LogLoss{Potential: crf.Linear{Distance: sameOrNot}, Pseudo: true},
		crf.Hinge{Potential: linear}, crf.Hinge{Potential: linear, Solver: crf.CuttingPlane}, crf.Perceptron{Potential: linear, Epochs: 20},
		crf.Hinge{Potential: crf.Kernel{Kernel: kernel.Linear{}, Distance: sameOrNot}},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			train := train
			if l, ok := trainer.(crf.LogLoss); ok && l.Pseudo { // It learns the nodes well only on large graphs.
				train = patches(t, 1, 1, crf.Grid{Rows: 24, Columns: 24}, 3)
			}
			trained, err := trainer.Train(t.Context(), train)
			require.NoError(t, err)
			var file bytes.Buffer
			require.NoError(t, marginal.Save(&file, trained))
			model, err := marginal.Load[*crf.Model](&file)
			require.NoError(t, err)
			require.Greater(t, decodedRight(t, model, test), 0.9) // each node alone gets 0.63

			scores, err := model.Scores(t.Context(), test.X)
			require.NoError(t, err)
			contrast := test.X.(crf.Graphs).EdgeFeatures().(marginal.Dense).Data
			require.Len(t, scores.Edges, len(contrast))
			flat, sharp := slices.Index(contrast, slices.Min(contrast)), slices.Index(contrast, slices.Max(contrast))
			require.Greater(t, scores.Edges[flat], max(scores.Edges[sharp], 0))
		})
	}
}

func TestModelUnderADistance(t *testing.T) {
	for _, edgeFeatures := range []bool{false, true} {
		data := smallGraphs(t, 12, named, edgeFeatures)
		x, learner := data.X.(crf.Graphs), crf.LogLoss{Potential: crf.Linear{Distance: truncatedLinear}, Inference: crf.Inference{Gap: 0.5}}
		model, err := learner.Fit(t.Context(), data)
		require.NoError(t, err)
		scores, err := model.Scores(t.Context(), x)
		require.NoError(t, err)
		logs, err := model.LogProbability(t.Context(), x, data.Y)
		require.NoError(t, err)
		var loss float64
		for _, v := range logs {
			loss -= v
		}
		require.InDelta(t, enumeratedLoss(x, data.Y.(marginal.Classes).Index, inFull(*scores), false), loss, 1e-3)

		require.ErrorIs(t, failure(model.TransitionWeights()), marginal.ErrUnsupported)
		weights, err := model.DistanceWeights()
		require.NoError(t, err)
		require.Len(t, weights, map[bool]int{false: 2, true: 6}[edgeFeatures])
		for _, w := range weights {
			require.True(t, edgeFeatures || w.Feature.Bias && w.Weight == float64(scores.Edges[w.Kind]))
		}

		// Forbidding a pair brings in full tables.
		forbidding, err := model.Forbid(func(_ int, from, to marginal.Label) bool { return from.String()+to.String() == "ab" }).Scores(t.Context(), x)
		require.NoError(t, err)
		want := inFull(*scores)
		for at := 1; at < len(want.Edges); at += smallLabels * smallLabels {
			require.Less(t, forbidding.Edges[at], float32(-1e38))
			want.Edges[at] = forbidding.Edges[at]
		}
		require.Equal(t, want, forbidding)

		// Edges of another form are no start.
		plain, err := crf.LogLoss{}.Fit(t.Context(), data)
		require.NoError(t, err)
		again, err := learner.TrainFrom(t.Context(), data, plain)
		require.NoError(t, err)
		require.InEpsilon(t, model.Summary().Objective, again.(*crf.Model).Summary().Objective, 0.01)

		_, err = crf.LogLoss{Potential: crf.Linear{Distance: infer.Distance{Limit: 2}}}.Fit(t.Context(), data)
		require.ErrorIs(t, err, marginal.ErrSetting)
		_, err = learner.Fit(t.Context(), marginal.Dataset{X: marginal.Dense{Dim: 1, Data: []float32{0, 1}}, Y: marginal.NewTags([][]int{{0}, {1}})})
		require.ErrorIs(t, err, marginal.ErrUnsupported)
	}
}

func TestWhatWouldPassTheCapIsRefused(t *testing.T) {
	const labels, limit = 16, 16 << 20
	small, large := patches(t, 1, 1, crf.Grid{Rows: 4, Columns: 8}, labels), patches(t, 1, 1, crf.Grid{Rows: 100, Columns: 100}, labels)
	ctx := marginal.WithMemory(t.Context(), limit)
	most := uint64(1e5) // bytes, and less than a prediction takes
	refused := func(f func() error) {
		t.Helper()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := f()
		runtime.ReadMemStats(&after)
		require.ErrorIs(t, err, marginal.ErrTooLarge)
		require.ErrorContains(t, err, "Linear.Distance")
		require.Less(t, after.TotalAlloc-before.TotalAlloc, most)
	}
	full, err := crf.Perceptron{Epochs: 1}.Fit(ctx, small)
	require.NoError(t, err)
	smooth, err := crf.Perceptron{Potential: crf.Linear{Distance: sameOrNot}, Epochs: 1, Inference: crf.Inference{MaxIterations: 2}}.Fit(ctx, large)
	require.NoError(t, err)
	require.NoError(t, failure(smooth.Decode(ctx, large.X)))
	for _, model := range []*crf.Model{full, smooth.Forbid(func(_ int, from, to marginal.Label) bool { return from == to })} {
		refused(func() error { return failure(model.Decode(ctx, large.X)) })
		refused(func() error { return failure(model.Predict(ctx, large.X)) })
		refused(func() error { return failure(model.Scores(ctx, large.X)) })
	}
	most = limit / 2 // Training first indexes the features.
	for _, trainer := range []marginal.Trainer{crf.LogLoss{}, crf.LogLoss{Pseudo: true}, crf.Hinge{}, crf.Perceptron{}, crf.LogLoss{Potential: crf.Neural{}}} {
		refused(func() error { return failure(trainer.Train(ctx, large)) })
	}
	many := patches(t, 1, 40, crf.Grid{Rows: 16, Columns: 16}, labels) // Each fits, but keeps its messages.
	ctx = marginal.WithMemory(ctx, 2<<20)
	refused(func() error { return failure(crf.Hinge{Potential: crf.Linear{Distance: sameOrNot}}.Train(ctx, many)) })
}

func TestACapThatLeavesOneWorkspaceChangesNoBit(t *testing.T) {
	data := patches(t, 1, 4, crf.Grid{Rows: 1, Columns: 200}, 12)
	var want *marginal.Prediction
	for _, limit := range []int64{1 << 30, 1500e3} {
		ctx := marginal.WithMemory(t.Context(), limit)
		model, err := crf.LogLoss{MaxIterations: 3}.Fit(ctx, data)
		require.ErrorIs(t, err, marginal.ErrNotConverged)
		got, err := model.Predict(ctx, data.X)
		require.NoError(t, err)
		if want != nil {
			require.Equal(t, want, got)
		}
		want = got
	}
}

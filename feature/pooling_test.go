package feature_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/internal/simd"
)

// randomSet returns n descriptors of bytes, from three clusters whose sizes depend on seed%2.
func randomSet(seed, n, dim int) feature.Set {
	random, s := rand.New(rand.NewPCG(uint64(seed), 3)), feature.Set{Dim: dim, Scale: 0.25, Bytes: make([]uint8, 0, n*dim)}
	for range n {
		cluster := random.IntN(2 + seed%2)
		for j := range dim {
			s.Bytes = append(s.Bytes, uint8((cluster+j)%3*30+random.IntN(40)+random.IntN(40)))
		}
		s.Positions = append(s.Positions, feature.Position{X: random.Float32(), Y: float32(random.IntN(5)) / 4})
	}
	return s
}

func randomSets(count, n, dim int) (sets []feature.Set) {
	for i := range count {
		sets = append(sets, randomSet(i, n, dim))
	}
	return sets
}

func fitPooler(t *testing.T, step marginal.Step, sets ...feature.Set) *feature.Pooler {
	t.Helper()
	p, _ := learn(t, step, marginal.Dataset{X: feature.SetsOf(sets...)}).(*feature.Pooler)
	return p
}

func pool(t *testing.T, p *feature.Pooler, s feature.Set) []float64 {
	t.Helper()
	return widen(densify(transform(t, p, feature.SetsOf(s))).Data)
}

// requireRootsOf checks that got is the signed roots of raw, at length 1.
func requireRootsOf(t *testing.T, raw, got []float64) {
	t.Helper()
	require.Len(t, got, len(raw))
	norm := floats.Norm(raw, 1)
	for j, v := range got {
		require.InDelta(t, raw[j]/norm, v*math.Abs(v), 2e-5, "value %d", j)
	}
}

// reduced returns the descriptors of s as the components of p see them.
func reduced(t *testing.T, p *feature.Pooler, s feature.Set) (rows [][]float64) {
	t.Helper()
	x, scale := densify(transform(t, p.Projection(), s.Dense())), math.Sqrt(0.75*floats.Sum(p.Projection().Variances()))
	for i, at := range s.Positions {
		rows = append(rows, append(widen(x.Row(i)), scale*float64(at.X-0.5), scale*float64(at.Y-0.5)))
	}
	return rows
}

func TestFisherVectorAgreesWithScikitImage(t *testing.T) {
	want := readPeerAnswers(t)
	floats.Scale(-1, want.Gradients[9:]) // scikit-image negates the gradient by the deviations
	simd.EachPath(t, func(t *testing.T) {
		requireRootsOf(t, want.Gradients, pool(t, feature.FisherOf(made(want.Mixture())(t)), feature.Set{Dim: 3, Values: want.Queries}))
	})
}

func TestFisherVectorIsTheGradientOfTheLikelihood(t *testing.T) {
	p, s := fitPooler(t, feature.Fisher{K: 4, Components: 3}, randomSets(6, 100, 7)...), randomSet(9, 450, 7)
	m, rows := p.Mixture().Parameters(), reduced(t, p, s)
	slope := func(parameter *float64, step float64) (slope float64) {
		original := *parameter
		for _, sign := range []float64{1, -1} {
			*parameter = original + sign*1e-5*step
			for _, row := range rows {
				_, density := posteriorsOf(m, row)
				slope += sign * density / 2e-5
			}
		}
		*parameter = original
		return slope
	}
	var byMeans, byDeviations []float64
	for c, w := range m.Weights {
		for j, variance := range m.Variances[c] {
			byMeans = append(byMeans, slope(&m.Means[c][j], math.Sqrt(variance))/math.Sqrt(w))
			byDeviations = append(byDeviations, slope(&m.Variances[c][j], 2*variance)/math.Sqrt(2*w))
		}
	}
	requireRootsOf(t, slices.Concat(byMeans, byDeviations), pool(t, p, s))
}

func TestWordsAndResidualsAgreeWithAScan(t *testing.T) {
	sets, s := randomSets(6, 100, 7), randomSet(9, 450, 7)
	words, vlad := fitPooler(t, feature.BagOfWords{K: 9, Components: 3}, sets...), fitPooler(t, feature.VLAD{K: 9, Components: 3}, sets...)
	centres, counts, residuals := vlad.Codebook().Centres(), make([]float64, 9), make([]float64, 9*5)
	require.Equal(t, centres, words.Codebook().Centres())
	for _, row := range reduced(t, vlad, s) {
		var distances []float64
		for c := range centres.Len() {
			distances = append(distances, floats.Distance(row, widen(centres.Row(c)), 2))
		}
		c := floats.MinIdx(distances)
		counts[c]++
		floats.Sub(row, widen(centres.Row(c)))
		floats.Add(residuals[5*c:][:5], row)
	}
	requireRootsOf(t, counts, pool(t, words, s))
	requireRootsOf(t, residuals, pool(t, vlad, s))
}

func poolings(f feature.Fisher) []marginal.Step {
	return []marginal.Step{f, feature.VLAD(f), feature.BagOfWords(f)}
}

func TestAPyramidPoolsEachCellAlone(t *testing.T) {
	sets, s := randomSets(6, 50, 4), randomSet(9, 300, 4)
	cells := slices.Repeat([]feature.Set{{Dim: 4, Scale: s.Scale}}, 1+3*2)
	for i := range s.Positions {
		at := &s.Positions[i]
		at.X *= 0.6 // which leaves the last column empty
		for _, cell := range []int{0, 1 + int(at.X*3) + 3*min(int(at.Y*2), 1)} {
			cells[cell].Bytes = append(cells[cell].Bytes, s.Bytes[4*i:][:4]...)
		}
	}
	whole := poolings(feature.Fisher{K: 3, Pyramid: []feature.Grid{{1, 1}}})
	for i, step := range poolings(feature.Fisher{K: 3, Pyramid: []feature.Grid{{1, 1}, {Columns: 3, Rows: 2}}}) {
		want := widen(densify(transform(t, fitPooler(t, whole[i], sets...), feature.SetsOf(cells...))).Data)
		floats.Scale(1/math.Sqrt(5), want)
		require.InDeltaSlice(t, want, pool(t, reload(t, fitPooler(t, step, sets...)), s), 1e-6)
	}
}

func TestPoolingDependsOnlyOnTheDescriptors(t *testing.T) {
	sets := append(randomSets(30, 40, 6), feature.Set{})
	var values, larger []feature.Set
	for _, s := range sets {
		values = append(values, feature.Set{Dim: s.Dim, Values: s.Dense().Data, Positions: s.Positions})
		s.Scale *= 1024
		larger = append(larger, s)
	}
	for _, step := range poolings(feature.Fisher{K: 5, Sample: 500}) {
		p := fitPooler(t, step, sets...)
		want := densify(transform(t, p, feature.SetsOf(sets...)))
		require.Equal(t, p.Dim(), want.Dim)
		require.Equal(t, make([]float32, want.Dim), want.Row(30), "the empty set")
		require.Equal(t, want, fitTransform(t, step, feature.SetsOf(values...)))
		requireClose(t, want, fitTransform(t, step, feature.SetsOf(larger...)), 1e-3)
		require.Equal(t, want, transform(t, reload(t, p), feature.SetsOf(sets...)))
		require.Equal(t, sequence{want}, fitTransform(t, step, sequence{feature.SetsOf(sets...)}))
		alone := made(step.Learn(marginal.WithWorkers(t.Context(), 1), marginal.Dataset{X: feature.SetsOf(sets...)}))(t)
		require.Equal(t, want, transform(t, alone, feature.SetsOf(sets...)))
		require.Zero(t, transform(t, p, feature.Sets{}).Len())
	}
}

func TestDescriptorsHaveTheWeightsOfTheirRows(t *testing.T) {
	sets := feature.SetsOf(feature.Set{Dim: 1, Values: []float32{0, 2}}, feature.Set{Dim: -1}, feature.Set{Dim: 1, Values: []float32{9}})
	p := made(feature.Fisher{K: 1}.Fit(t.Context(), marginal.Dataset{X: sets, Weights: []float64{1, 0, 3}}))(t)
	require.InDelta(t, 29.0/5, p.Projection().Mean()[0], 1e-9)
	require.InDelta(t, 247.0/5-29.0*29/25, p.Mixture().Parameters().Variances[0][0], 1e-4)
}

func TestPoolingOfDegenerateSets(t *testing.T) {
	centre := []feature.Position{{X: 0.5}}
	for name, sets := range map[string][]feature.Set{
		"one descriptor": {{}, {Dim: 3, Values: []float32{1, 2, 3}}},
		"all zeros":      {{Dim: 3, Bytes: make([]uint8, 300), Positions: slices.Repeat(centre, 100)}},
		"on a line":      {{Dim: 3, Values: []float32{1, 2, 3, 2, 4, 6, 3, 6, 9, 1, 2, 3}}},
		"tiny":           {{Dim: 3, Values: []float32{1e-44, 0, 0, 0, 1e-44, 0}}},
	} {
		for _, step := range poolings(feature.Fisher{}) {
			p := reload(t, fitPooler(t, step, sets...))
			vector := pool(t, p, feature.Set{Dim: 3, Values: []float32{1e30, -4, 2}, Positions: centre})
			require.InDelta(t, 1, floats.Norm(vector, 2), 1e-5, "%s under %T", name, step)
		}
	}
}

func TestADistantDescriptorDoesNotOverflowTheSums(t *testing.T) {
	p := feature.FisherOf(made(readPeerAnswers(t).Mixture())(t))
	for far := float32(1); far < 1e38; far *= 100 {
		vector := pool(t, p, feature.Set{Dim: 3, Values: []float32{1, 1, 1, 0, 2, 0, far, 0, 0}})
		require.InDelta(t, 1, floats.Norm(vector, 2), 1e-5, "at %g", far)
	}
}

func TestBadSets(t *testing.T) {
	good := randomSet(0, 20, 2)
	p, at := fitPooler(t, feature.Fisher{K: 2}, good), []feature.Position{{}}
	for i, c := range []struct {
		feature.Set
		want error
	}{
		{feature.Set{Values: []float32{1}}, marginal.ErrShape},
		{feature.Set{Dim: 2, Values: []float32{1, 2, 3}}, marginal.ErrShape},
		{feature.Set{Dim: 2, Values: []float32{1}, Bytes: []uint8{1}}, marginal.ErrShape},
		{feature.Set{Dim: 2, Bytes: []uint8{1, 2, 3, 4}, Positions: at}, marginal.ErrShape},
		{feature.Set{Dim: 2, Bytes: []uint8{1, 2}}, marginal.ErrShape},
		{feature.Set{Dim: 1, Bytes: []uint8{1}, Positions: at}, marginal.ErrShape},
		{feature.Set{Dim: 2, Bytes: []uint8{1, 2}, Positions: []feature.Position{{X: 320}}}, marginal.ErrValue},
		{feature.Set{Dim: 2, Bytes: []uint8{1, 2}, Positions: at, Scale: 1e38}, marginal.ErrNotFinite},
		{feature.Set{Dim: 2, Values: []float32{1, float32(math.NaN())}, Positions: at}, marginal.ErrNotFinite},
	} {
		x := feature.SetsOf(good, good, c.Set).Subset([]int{2, 0})
		require.ErrorIs(t, refusal(feature.Fisher{K: 2}.Fit(t.Context(), marginal.Dataset{X: x})), c.want, "case %d", i)
		err := refusal(p.Transform(t.Context(), x))
		require.ErrorIs(t, err, c.want, "case %d", i)
		require.ErrorContains(t, err, "feature: set 2: ")
	}
	huge := feature.Set{Dim: 2, Values: []float32{3e38, 3e38, 3e38, -3e38}, Positions: slices.Repeat(at, 2)}
	require.ErrorIs(t, refusal(p.Transform(t.Context(), feature.SetsOf(huge))), marginal.ErrNotFinite)
	require.ErrorIs(t, refusal(p.Transform(t.Context(), dense(2, 1, 2))), marginal.ErrUnsupported)
	require.ErrorIs(t, refusal(p.Transform(t.Context(), feature.SetsOnDemand(1, nil))), marginal.ErrSetting)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, refusal(p.Transform(ctx, feature.SetsOf(good))), context.Canceled)
}

func TestBadPoolings(t *testing.T) {
	good := randomSet(0, 100, 70)
	for _, c := range []struct {
		step feature.Fisher
		set  feature.Set
		want error
	}{
		{feature.Fisher{K: -1}, good, marginal.ErrSetting},
		{feature.Fisher{Pyramid: []feature.Grid{{Columns: 2}}}, good, marginal.ErrSetting},
		{feature.Fisher{Pyramid: []feature.Grid{{math.MaxInt, math.MaxInt}}}, good, marginal.ErrTooLarge},
		{feature.Fisher{Pyramid: []feature.Grid{{64, 64}}}, good, marginal.ErrTooLarge},
		{feature.Fisher{K: math.MaxInt}, good, marginal.ErrTooLarge},
		{feature.Fisher{Pyramid: []feature.Grid{{2, 2}}}, feature.Set{Dim: 70, Bytes: good.Bytes}, marginal.ErrShape},
		{feature.Fisher{K: 101}, good, marginal.ErrEmpty},
		{feature.Fisher{}, feature.Set{}, marginal.ErrEmpty},
	} {
		require.ErrorIs(t, refusal(c.step.Fit(t.Context(), marginal.Dataset{X: feature.SetsOf(c.set)})), c.want, "%+v", c.step)
	}
}

func BenchmarkPooling(b *testing.B) {
	const descriptors = 4000
	sets := randomSets(16, descriptors, 128)
	for _, step := range poolings(feature.Fisher{}) {
		b.Run(fmt.Sprintf("%T", step), func(b *testing.B) {
			x := feature.SetsOf(sets...)
			p, err := step.Learn(b.Context(), marginal.Dataset{X: x})
			require.NoError(b, err)
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, refusal(p.Transform(b.Context(), x)))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(sets)*descriptors), "ns/descriptor")
		})
	}
}

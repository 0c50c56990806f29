package foe

import (
	"context"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

func TestLearningGradientEqualsFiniteDifferences(t *testing.T) {
	const sigma, weight, side = 40, 0.01, 10
	clean := shapesPlane(side, side, 1)
	noisy := plusNoise(clean, sigma, 1)
	for _, shape := range []struct{ size, experts, stages, every int }{{3, 4, 4, 1}, {5, 50, 2, 71}} {
		p, b := untrainedPrior(shape.size, shape.experts, shape.stages), newBasis(shape.size)
		c := p.blank()
		b.project(c, p)
		lossAt := func(i int, change float32) (loss float64) {
			moved, q := c.blank(), c.blank()
			copy(moved.values, c.values)
			moved.values[i] += change
			b.build(q, moved)
			for j, v := range plainDescent(q, noisy, sigma) {
				loss += weight * (v - float64(clean.Pix[j])) * (v - float64(clean.Pix[j]))
			}
			return loss
		}
		var want []float64
		for i := 0; i < len(c.values); i += shape.every {
			const h = 1.0 / 1024
			want = append(want, (lossAt(i, h)-lossAt(i, -h))/(2*h))
		}
		simd.EachPath(t, func(t *testing.T) {
			tape, byPrior, got := newTape(p, side), p.blank(), p.blank()
			for range 2 { // a tape is reused
				loss, err := tape.learn(t.Context(), byPrior, noisy, clean, sigma, weight)
				require.NoError(t, err)
				require.InEpsilon(t, lossAt(0, 0), loss, 1e-4)
				b.chain(got, byPrior, c)
				for i, d := range want {
					require.InDelta(t, d, got.values[i*shape.every], 0.02+2e-3*math.Abs(d), "number %d", i*shape.every)
				}
			}
		})
	}
}

func smallPlanes() []Plane {
	return []Plane{shapesPlane(90, 20, 1), shapesPlane(30, 100, 2), shapesPlane(70, 70, 3)}
}

func TestFitLearnsAndGoesOn(t *testing.T) {
	clean := shapesPlane(80, 80, 9)
	score := func(l Learner) (*Prior, float64) {
		p, err := l.FitPlanes(t.Context(), smallPlanes(), 255)
		require.NoError(t, err)
		got, err := p.denoise(t.Context(), plusNoise(clean, 25, 9), 25)
		require.NoError(t, err)
		return p, decibels(clean, got)
	}
	_, untrained := score(Learner{Size: 3, Stages: 3, Steps: 1, Rate: 1e-9})
	p, trained := score(Learner{Size: 3, Stages: 3, Steps: 100})
	require.Greater(t, trained, untrained+2)

	before := slices.Clone(p.values)
	_, resumed := score(Learner{Start: p, Steps: 1, Rate: 1e-9})
	require.InDelta(t, trained, resumed, 1e-3)
	require.Equal(t, before, p.values)
	for _, filter := range p.Filters() {
		var sum float32
		for _, k := range filter.Pix {
			sum += k
		}
		require.InDelta(t, 0, sum, 1e-5)
		require.InDelta(t, 1, simd.Dot(filter.Pix, filter.Pix), 1e-5)
	}
}

func TestFitDependsOnlyOnPixelsAndSeed(t *testing.T) {
	planes := smallPlanes()
	var images []image.Image
	for _, p := range planes {
		img := image.NewGray(image.Rect(0, 0, p.Width, p.Height).Add(image.Pt(-3, 7)))
		for i, v := range p.Pix {
			img.Pix[i] = uint8(v)
			p.Pix[i] = 2 * float32(img.Pix[i])
		}
		images = append(images, img)
	}
	l := Learner{Size: 3, Experts: 10, Stages: 2, Steps: 5}
	want, err := l.Fit(marginal.WithWorkers(t.Context(), 1), images)
	require.NoError(t, err)
	got, err := l.FitPlanes(marginal.WithWorkers(t.Context(), 5), planes, 2*255)
	require.NoError(t, err)
	require.Equal(t, want.values, got.values)
	l.Seed++
	got, err = l.Fit(t.Context(), images)
	require.NoError(t, err)
	require.NotEqual(t, want.values, got.values)
}

func TestFitReportsAndStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var done []int
	ctx = marginal.WithProgress(ctx, func(p marginal.Progress) {
		require.Equal(t, 1000, p.Total)
		if done = append(done, p.Done); p.Done == 3 {
			cancel()
		}
	})
	_, err := Learner{Size: 3, Steps: 1000}.FitPlanes(ctx, smallPlanes(), 255)
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, []int{1, 2, 3}, done)
}

func TestFitRejectsBadInput(t *testing.T) {
	for _, l := range []Learner{
		{Size: 4}, {Size: 1}, {Size: 13}, {Experts: -1}, {Experts: 129}, {Stages: -1}, {Stages: 101}, {Steps: -1},
		{Rate: -1}, {Rate: 1}, {Rate: math.NaN()}, {Start: &Prior{}}, {Start: Default(), Size: 5},
	} {
		_, err := l.FitPlanes(t.Context(), smallPlanes(), 255)
		require.ErrorIs(t, err, marginal.ErrSetting, "%+v", l)
	}
	good, broken := shapesPlane(20, 20, 1), shapesPlane(20, 20, 1)
	broken.Pix[7] = float32(math.Inf(1))
	for _, c := range []struct {
		image Plane
		want  error
	}{{newPlane(20, 15), marginal.ErrEmpty}, {Plane{good.Pix, 20, 21}, marginal.ErrShape}, {broken, marginal.ErrNotFinite}} {
		_, err := Learner{}.FitPlanes(t.Context(), []Plane{good, c.image}, 255)
		require.ErrorIs(t, err, c.want)
		require.ErrorContains(t, err, "image 1")
	}
	for _, images := range [][]image.Image{nil, {nil}} {
		_, err := Learner{}.Fit(t.Context(), images)
		require.ErrorIs(t, err, marginal.ErrEmpty)
	}
}

func TestPatchesTakeAllEightTurns(t *testing.T) {
	whole := plusNoise(newPlane(leastPatch, leastPatch), 1, 1)
	p, err := newPatches(1, func(int) (source, error) { return newPlaneSource(t.Context(), []Plane{whole}, 255, nil) })
	require.NoError(t, err)
	clean, noisy := newPlane(p.side, p.side), newPlane(p.side, p.side)
	random, seen := rand.New(rand.NewPCG(1, 1)), map[[2]float32]bool{}
	for range 100 {
		p.draw(clean, noisy, 1, random)
		require.Equal(t, slices.Sorted(slices.Values(whole.Pix)), slices.Sorted(slices.Values(clean.Pix)))
		seen[[2]float32(clean.Pix)] = true
	}
	require.Len(t, seen, 8)
}

func BenchmarkLearningStep(b *testing.B) {
	images := []Plane{shapesPlane(180, 180, 1)}
	b.ReportAllocs()
	_, err := Learner{Steps: b.N}.FitPlanes(b.Context(), images, 255)
	require.NoError(b, err)
}

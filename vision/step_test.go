package vision

import (
	"bytes"
	"context"
	"image"
	"image/color"
	"math"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/svm/linear"
)

var steps = []marginal.Step{DenseSIFT{}, HOG{}, ColourHistogram{}, PerceptualHash{}}

// stripes returns images of two classes, which differ in direction and in colour, and counts their loads.
func stripes(n int) (marginal.Dataset, *atomic.Int64) {
	loads, classes := new(atomic.Int64), make([]int, n)
	for i := range classes {
		classes[i] = i % 2
	}
	x := Loader(n, func(_ context.Context, i int) (image.Image, error) {
		loads.Add(1)
		img := image.NewRGBA(image.Rect(0, 0, 30+i, 40))
		for y := range 40 {
			for x := range 30 + i {
				level := uint8(128 + 100*math.Sin(float64([]int{x, y}[i%2])/3+float64(i)/40))
				img.SetRGBA(x, y, color.RGBA{R: level, G: level, B: uint8(200 * (i % 2)), A: 255})
			}
		}
		return img, nil
	})
	return marginal.Dataset{X: x, Y: marginal.NewClasses(classes)}, loads
}

func classifierOn(step marginal.Step, c float64) marginal.Trainer {
	p := feature.Pipeline{Steps: []marginal.Step{step}, Trainer: linear.Classifier{C: c}}
	if _, local := step.(DenseSIFT); local {
		p.Steps = append(p.Steps, feature.VLAD{K: 1})
	}
	return p
}

func TestASearchDescribesEachImageOnceForAllFolds(t *testing.T) {
	for _, step := range steps {
		data, loads := stripes(20)
		model, err := cv.Search{Candidates: cv.List(classifierOn(step, 1), classifierOn(step, 10))}.Train(t.Context(), data)
		require.NoError(t, err)
		require.LessOrEqual(t, loads.Load(), int64(2*20), "%T: once for the folds and once for the final fit", step)
		p, err := model.Predict(t.Context(), data.X)
		require.NoError(t, err)
		require.Equal(t, data.Y, p.Decided, "%T", step)
	}
}

func TestAFusionOfViewsOfTheSameImagesIsSavedWhole(t *testing.T) {
	data, _ := stripes(20)
	var fusion calib.Fusion
	for _, step := range steps {
		fusion.Learners = append(fusion.Learners, classifierOn(step, 1))
	}
	model, err := feature.Pipeline{Steps: []marginal.Step{feature.MakeViews{N: len(steps)}}, Trainer: fusion}.Train(t.Context(), data)
	require.NoError(t, err)
	want, err := model.Predict(t.Context(), data.X)
	require.NoError(t, err)
	require.Equal(t, data.Y, want.Decided)

	var file bytes.Buffer
	require.NoError(t, marginal.Save(&file, model))
	loaded, err := marginal.Load[marginal.Predictor](&file)
	require.NoError(t, err)
	got, err := loaded.Predict(marginal.WithWorkers(t.Context(), 1), data.X)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestBadSettingsAreRefused(t *testing.T) {
	data, _ := stripes(2)
	for _, step := range []marginal.Step{
		DenseSIFT{Patch: 10}, DenseSIFT{Patch: -4}, DenseSIFT{Step: -1}, DenseSIFT{Scales: 33}, DenseSIFT{Pixels: 100},
		HOG{Cell: -1}, HOG{Width: 60}, HOG{Height: 8}, HOG{Bins: 1},
		ColourHistogram{Space: 2}, ColourHistogram{Bins: [3]int{64, 64, 64}}, ColourHistogram{Bins: [3]int{-1, -1}}, PerceptualHash{Bits: 100},
	} {
		_, err := step.Learn(t.Context(), data)
		require.ErrorIs(t, err, marginal.ErrSetting, "%+v", step)
		_, err = step.(marginal.Transformer).Transform(t.Context(), data.X)
		require.ErrorIs(t, err, marginal.ErrSetting, "%+v", step)
		require.ErrorIs(t, marginal.Save(new(bytes.Buffer), step.(marginal.Storable)), marginal.ErrSetting, "%+v", step)
	}
}

func TestBadInputsAreRefused(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	small := InMemory(waves(1, 10, 10))
	small.MaxPixels = 99
	for _, step := range steps {
		describe := func(ctx context.Context, x marginal.Input) error {
			out, err := step.(marginal.Transformer).Transform(ctx, x)
			if sets, ok := out.(feature.Sets); ok && sets.Len() > 0 {
				_, err = sets.At(ctx, 0)
			}
			return err
		}
		require.NoError(t, describe(t.Context(), Images{}))
		require.ErrorIs(t, describe(cancelled, small), context.Canceled)
		require.ErrorIs(t, describe(t.Context(), small), marginal.ErrTooLarge)
		require.ErrorIs(t, describe(t.Context(), nil), marginal.ErrEmpty)
		require.ErrorIs(t, describe(t.Context(), marginal.Dense{Data: []float32{1}, Dim: 1}), marginal.ErrUnsupported)
		require.ErrorIs(t, describe(t.Context(), InMemory(nil)), marginal.ErrValue)
		require.ErrorIs(t, describe(t.Context(), InMemory(new(image.Gray))), marginal.ErrEmpty)
		require.ErrorIs(t, describe(t.Context(), Loader(1, nil)), marginal.ErrSetting)
		require.ErrorIs(t, describe(t.Context(), Encoded([]byte("text"))), marginal.ErrFormat)
	}
}

func TestImagesBeyondTheCapOnMemoryAreDecodedInTurn(t *testing.T) {
	file := markedJPEG(t, "")
	var held, visited atomic.Int64
	require.NoError(t, Encoded(file, file, file, file).Each(marginal.WithMemory(t.Context(), 1000), func(int, image.Image) error {
		defer held.Add(-1)
		if held.Add(1) == 1 {
			waves(1, 64, 64) // gives others time to overlap
			visited.Add(1)
		}
		return nil
	}))
	require.EqualValues(t, 4, visited.Load())
}

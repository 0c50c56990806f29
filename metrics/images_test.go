package metrics_test

import (
	"fmt"
	"image"
	"image/draw"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/metrics"
)

// rings returns a pattern and a dimmed, speckled copy of it.
func rings(width, height int) (truth, estimate *image.Gray) {
	truth, estimate = image.NewGray(image.Rect(0, 0, width, height)), image.NewGray(image.Rect(0, 0, width, height))
	for i := range truth.Pix {
		x, y := i%width, i/width
		v := ((x*x+3*y*y)/64 + x*y/16) % 256
		truth.Pix[i], estimate.Pix[i] = uint8(v), uint8(min(255, v*3/4+(x*7+y*y*13)%41))
	}
	return truth, estimate
}

func greyValues(img *image.Gray, peak float32) []float32 {
	values := make([]float32, len(img.Pix))
	for i, v := range img.Pix {
		values[i] = float32(v) / 255 * peak
	}
	return values
}

// The SSIM is that of scikit-image 0.19's structural_similarity, with gaussian_weights
// and without use_sample_covariance. The PSNR is from NumPy.
func TestImageMeasuresMatchReference(t *testing.T) {
	for _, want := range []struct {
		width, height int
		psnr, ssim    float64
	}{
		{11, 11, 21.245943, 0.0602798},
		{40, 23, 22.983291, 0.3203138},
		{257, 97, 20.297377, 0.8118971},
		{600, 200, 20.159021, 0.9069256},
	} {
		matches := func(tolerance, value float64) func(float64, error) {
			return func(got float64, err error) {
				require.NoError(t, err)
				require.InDelta(t, value, got, tolerance, "%d×%d", want.width, want.height)
			}
		}
		psnr, ssim := matches(1e-5, want.psnr), matches(1e-5, want.ssim)
		truth, estimate := rings(want.width, want.height)
		moved := image.NewNRGBA64(truth.Rect.Add(image.Pt(-5, 9)))
		draw.Draw(moved, moved.Rect, estimate, image.Point{}, draw.Src)
		for _, estimate := range []image.Image{estimate, moved, struct{ image.Image }{moved}} {
			psnr(metrics.PSNR(truth, estimate))
			ssim(metrics.SSIM(truth, estimate))
		}
		for _, peak := range []float32{1, 255, 65535} {
			x, y := greyValues(truth, peak), greyValues(estimate, peak)
			psnr(metrics.PlanePSNR(x, y, float64(peak)))
			ssim(metrics.PlaneSSIM(x, y, want.width, float64(peak)))
		}
	}
}

func TestImageMeasuresAverageChannels(t *testing.T) {
	truth, estimate := rings(40, 23)
	colour := image.NewRGBA(truth.Rect)
	draw.Draw(colour, colour.Rect, truth, image.Point{}, draw.Src)
	same, _ := metrics.SSIM(truth, colour)
	require.Equal(t, 1.0, same)
	same, _ = metrics.PSNR(truth, colour)
	require.True(t, math.IsInf(same, 1))

	for i, v := range estimate.Pix {
		colour.Pix[4*i+2] = v
	}
	one, _ := metrics.SSIM(truth, estimate)
	all, _ := metrics.SSIM(truth, colour)
	require.InDelta(t, (2+one)/3, all, 1e-9)
	one, _ = metrics.PSNR(truth, estimate)
	all, _ = metrics.PSNR(truth, colour)
	require.InDelta(t, one+10*math.Log10(3), all, 1e-9)
}

func TestImageMeasuresRefuseBadInput(t *testing.T) {
	fails := func(want error) func(float64, error) {
		return func(_ float64, err error) { t.Helper(); require.ErrorIs(t, err, want) }
	}
	wide, _ := rings(12, 10)
	tall, _ := rings(10, 12)
	fails(marginal.ErrShape)(metrics.PSNR(wide, tall))
	fails(marginal.ErrEmpty)(metrics.PSNR(wide, nil))
	fails(marginal.ErrTooLarge)(metrics.PSNR(image.Black, image.White))
	fails(metrics.ErrUndefined)(metrics.SSIM(wide, wide))
	fails(marginal.ErrEmpty)(metrics.PlanePSNR(nil, nil, 1))
	fails(marginal.ErrShape)(metrics.PlanePSNR([]float32{1}, nil, 1))
	fails(marginal.ErrSetting)(metrics.PlanePSNR([]float32{1}, []float32{1}, 0))
	fails(marginal.ErrNotFinite)(metrics.PlanePSNR([]float32{1}, []float32{float32(math.NaN())}, 1))
	fails(marginal.ErrShape)(metrics.PlaneSSIM(make([]float32, 121), make([]float32, 121), 12, 1))
}

func ExamplePlanePSNR() {
	psnr, err := metrics.PlanePSNR([]float32{0, 0.5, 1}, []float32{0.1, 0.4, 0.9}, 1)
	fmt.Printf("%.1f dB %v\n", psnr, err)
	// Output: 20.0 dB <nil>
}

package vision_test

import (
	"context"
	"encoding/json"
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/vision"
)

var sameView = vision.Homography{1, 0, 0, 0, 1, 0, 0, 0, 1}

// spotted draws a seeded scene of Gaussian spots over 160×120 pixels, as a map moves it.
// Each pixel is computed from the scene, so no resampling is shared with the code under test.
func spotted(seed uint64, view vision.Homography, width, height int) *image.Gray {
	random, back := rand.New(rand.NewPCG(seed, 0)), view.Inverse()
	grey := make([]float64, width*height)
	for range 500 {
		cx, cy, sigma, depth := 160*random.Float64(), 120*random.Float64(), 1.2*math.Exp2(2*random.Float64()), 70*(2*random.Float64()-1)
		u, v := view.Apply(cx, cy)
		reach := int(7 * sigma) // the views enlarge by less than 2
		for y := max(int(v)-reach, 0); y < min(int(v)+reach, height); y++ {
			for x := max(int(u)-reach, 0); x < min(int(u)+reach, width); x++ {
				px, py := back.Apply(float64(x)+0.5, float64(y)+0.5)
				if r := ((px-cx)*(px-cx) + (py-cy)*(py-cy)) / (sigma * sigma); r < 12 {
					grey[y*width+x] += depth * math.Exp(-r/2)
				}
			}
		}
	}
	img := image.NewGray(image.Rect(0, 0, width, height))
	for i, v := range grey {
		img.Pix[i] = uint8(128 + 127*math.Tanh(v/127))
	}
	return img
}

// turnedView scales the scene and turns it about its centre, which goes to (100, 100).
func turnedView(zoom, degrees float64) vision.Homography {
	sin, cos := math.Sincos(degrees * math.Pi / 180)
	sin, cos = zoom*sin, zoom*cos
	return vision.Homography{cos, -sin, 100 - 80*cos + 60*sin, sin, cos, 100 - 80*sin - 60*cos, 0, 0, 1}
}

func detected(t *testing.T, s vision.SIFT, img image.Image) vision.Features {
	t.Helper()
	f, err := s.Detect(t.Context(), img)
	require.NoError(t, err)
	require.NoError(t, f.Validate())
	return f
}

// counterparts returns the share of want's keypoints that got has too, and the mean cosine of their descriptors.
func counterparts(want, got vision.Features) (share, cosine float64) {
	for i, w := range want.Keypoints {
		j := slices.IndexFunc(got.Keypoints, func(g vision.Keypoint) bool {
			return math.Hypot(float64(g.X-w.X), float64(g.Y-w.Y)) < float64(w.Scale)/4 &&
				math.Abs(math.Log(float64(g.Scale/w.Scale))) < 0.1 && math.Cos(float64(g.Angle-w.Angle)) > math.Cos(0.2)
		})
		if j >= 0 {
			share, cosine = share+1, cosine+simd.Dot64(want.Descriptors.Row(i), got.Descriptors.Row(j))
		}
	}
	return share / float64(len(want.Keypoints)), cosine / share
}

// A Gaussian spot of width s and depth 1 has D = s²/(s² + σ²) − s²/(s² + k²σ²) at its centre,
// which is greatest at σ = s/√k, where it is (k − 1)/(k + 1).
func TestASpotIsFoundWhereTheorySays(t *testing.T) {
	k := math.Cbrt(2)
	for _, s := range []float64{3, 5, 11} {
		for _, pixels := range []int{0, 9000} {
			img := image.NewGray16(image.Rect(-7, 3, 143, 123))
			for i := range 150 * 120 {
				r := math.Hypot(float64(i%150)+0.5-70.3, float64(i/150)+0.5-61.8) / s
				img.SetGray16(i%150-7, i/150+3, color.Gray16{uint16(0xffff * math.Exp(-r*r/2))})
			}
			got := detected(t, vision.SIFT{Pixels: pixels}, img).Keypoints[0]
			require.InDelta(t, 70.3, got.X, 0.03*s)
			require.InDelta(t, 61.8, got.Y, 0.03*s)
			require.InEpsilon(t, s/math.Sqrt(k), got.Scale, 0.05)
			require.InEpsilon(t, (k-1)/(k+1), got.Contrast, 0.06)
		}
	}
}

// testdata/keypoints_opencv.py wrote the reference.
func TestKeypointsAgreeWithOpenCV(t *testing.T) {
	text, err := os.ReadFile("testdata/keypoints_opencv.json")
	require.NoError(t, err)
	var reference struct {
		Keypoints   []vision.Keypoint
		Descriptors []byte
	}
	require.NoError(t, json.Unmarshal(text, &reference))
	want := vision.Features{Keypoints: reference.Keypoints, Descriptors: marginal.Dense{Data: make([]float32, len(reference.Descriptors)), Dim: 128}}
	for i := range want.Keypoints {
		row := want.Descriptors.Row(i)
		simd.FloatsOfBytes(row, reference.Descriptors[128*i:][:128])
		simd.ScaleBy(row, row, 1/simd.AbsoluteSum(row))
		simd.SignedPower(row, row, 0.5)
	}
	img, err := vision.Read("testdata/keypoints.png", 0)
	require.NoError(t, err)
	simd.EachPath(t, func(t *testing.T) {
		got := detected(t, vision.SIFT{}, img)
		share, cosine := counterparts(want, got)
		t.Log(share, cosine, len(want.Keypoints), len(got.Keypoints))
		require.Greater(t, share, 0.85)
		require.Greater(t, cosine, 0.98)
		require.InEpsilon(t, len(want.Keypoints), len(got.Keypoints), 0.2)
	})
}

func TestKeypointsFollowTheImage(t *testing.T) {
	original := detected(t, vision.SIFT{Keypoints: 100}, spotted(1, sameView, 160, 120))
	for _, c := range []struct{ zoom, degrees float64 }{{1, 90}, {1, 17}, {0.7, 215}, {1.1, -45}} {
		view, want := turnedView(c.zoom, c.degrees), original
		want.Keypoints = slices.Clone(want.Keypoints)
		for i, k := range want.Keypoints {
			u, v := view.Apply(float64(k.X), float64(k.Y))
			want.Keypoints[i] = vision.Keypoint{X: float32(u), Y: float32(v), Scale: k.Scale * float32(c.zoom), Angle: k.Angle + float32(c.degrees*math.Pi/180)}
		}
		share, cosine := counterparts(want, detected(t, vision.SIFT{}, spotted(1, view, 200, 200)))
		t.Log(share, cosine)
		require.Greater(t, share, 0.75, c)
		require.Greater(t, cosine, 0.97, c)
	}
	mirrored := spotted(1, vision.Homography{-1, 0, 160, 0, 1, 0, 0, 0, 1}, 160, 120)
	share, cosine := counterparts(original.Mirror(), detected(t, vision.SIFT{}, mirrored))
	t.Log(share, cosine)
	require.Greater(t, share, 0.85)
	require.Greater(t, cosine, 0.99)
}

func TestALimitKeepsTheFirstKeypoints(t *testing.T) {
	img := spotted(2, sameView, 160, 120)
	all, some := detected(t, vision.SIFT{}, img), detected(t, vision.SIFT{Keypoints: 31}, img)
	require.Equal(t, all.Keypoints[:31], some.Keypoints)
	require.Equal(t, all.Descriptors.Data[:31*128], some.Descriptors.Data)
	for i, k := range all.Keypoints {
		require.InDelta(t, 1, simd.Dot64(all.Descriptors.Row(i), all.Descriptors.Row(i)), 1e-5)
		require.True(t, k.Angle >= 0 && k.Angle < 2*math.Pi && k.Contrast >= 0.04/3, k)
	}
}

func TestBlankAndTinyImagesHaveNoKeypoints(t *testing.T) {
	for _, size := range []image.Point{{1, 1}, {5, 5}, {1, 5000}, {5000, 2}, {6, 6}, {64, 64}} {
		require.Empty(t, detected(t, vision.SIFT{}, image.NewGray(image.Rectangle{Max: size})).Keypoints)
	}
	for side := 1; side < 30; side++ { // every size of the last octave
		detected(t, vision.SIFT{Contrast: 1e-6}, spotted(3, sameView, side, 31))
	}
}

func TestDetectRefusesMistakes(t *testing.T) {
	img := spotted(1, sameView, 40, 40)
	for _, s := range []vision.SIFT{{Pixels: -1}, {Pixels: 1 << 29}, {Keypoints: -1}, {Contrast: math.NaN()}, {EdgeRatio: 0.5}} {
		_, err := s.Detect(t.Context(), img)
		require.ErrorIs(t, err, marginal.ErrSetting, s)
	}
	_, err := vision.SIFT{}.Detect(t.Context(), nil)
	require.ErrorIs(t, err, marginal.ErrValue)
	_, err = vision.SIFT{}.Detect(t.Context(), &image.Gray{})
	require.ErrorIs(t, err, marginal.ErrEmpty)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = vision.SIFT{}.Detect(ctx, img)
	require.ErrorIs(t, err, context.Canceled)
}

func TestSIFTAsAStepGivesWhatDetectDoes(t *testing.T) {
	file, err := os.Open("testdata/keypoints.mrgl")
	require.NoError(t, err)
	defer file.Close()
	step, err := marginal.Load[marginal.Transformer](file)
	require.NoError(t, err)
	require.Equal(t, vision.SIFT{Pixels: 1 << 22, Keypoints: 50, Contrast: 0.04 / 3, EdgeRatio: 10}, step)

	img := spotted(1, sameView, 160, 120)
	x, err := step.Transform(t.Context(), vision.InMemory(img, image.NewGray(img.Rect)))
	require.NoError(t, err)
	set, err := x.(feature.Sets).At(t.Context(), 0)
	require.NoError(t, err)
	want := detected(t, vision.SIFT{Keypoints: 50}, img)
	require.InDeltaSlice(t, want.Descriptors.Data, set.Dense().Data, 1.0/1000)
	require.Equal(t, feature.Position{X: want.Keypoints[9].X / 160, Y: want.Keypoints[9].Y / 120}, set.Positions[9])
	set, err = x.(feature.Sets).At(t.Context(), 1)
	require.NoError(t, err)
	require.Zero(t, set.Len())
}

func BenchmarkSIFT(b *testing.B) {
	img := spotted(1, sameView, 160, 120)
	b.ReportAllocs()
	for b.Loop() {
		_, err := vision.SIFT{}.Detect(b.Context(), img)
		require.NoError(b, err)
	}
}

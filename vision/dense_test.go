package vision

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/internal/simd"
)

// waves draws a smooth picture that depends only on the seed, at any size.
func waves(seed uint64, width, height int) *image.RGBA {
	random, img := rand.New(rand.NewPCG(seed, 1)), image.NewRGBA(image.Rect(0, 0, width, height))
	var terms [12][4]float64
	for i := range terms {
		terms[i] = [4]float64{12 * random.NormFloat64(), 12 * random.NormFloat64(), 7 * random.Float64(), 15 + 15*random.Float64()}
	}
	for y := range height {
		for x := range width {
			c := [3]float64{128, 128, 128}
			for i, t := range terms {
				c[i%3] += t[3] * math.Sin(t[0]*(float64(x)+0.5)/float64(width)+t[1]*(float64(y)+0.5)/float64(height)+t[2])
			}
			img.SetRGBA(x, y, color.RGBA{uint8(c[0]), uint8(c[1]), uint8(c[2]), 255})
		}
	}
	return img
}

func denseSet(tb testing.TB, s DenseSIFT, img image.Image) feature.Set {
	tb.Helper()
	sets, err := s.Transform(tb.Context(), InMemory(img))
	require.NoError(tb, err)
	set, err := sets.(feature.Sets).At(tb.Context(), 0)
	require.NoError(tb, err)
	return set
}

// cellByPixels is the textbook histogram of the cell with the given centre: each pixel
// votes with its gradient's length, shared linearly by angle and by distance.
func cellByPixels(p *plane, centreX, centreY float64, side, bins int, circle float64) []float64 {
	histogram := make([]float64, bins)
	for y := max(int(centreY)-side, 0); y < min(int(centreY)+side+1, p.height); y++ {
		for x := max(int(centreX)-side, 0); x < min(int(centreX)+side+1, p.width); x++ {
			dx := float64(p.at(min(x+1, p.width-1), y) - p.at(max(x-1, 0), y))
			dy := float64(p.at(x, min(y+1, p.height-1)) - p.at(x, max(y-1, 0)))
			near := func(d float64) float64 { return max(0, 1-math.Abs(d)/float64(side)) }
			vote := math.Hypot(dx, dy) * near(float64(x)+0.5-centreX) * near(float64(y)+0.5-centreY)
			bin, part := math.Modf((math.Atan2(dy, dx) + 2*math.Pi) / circle * float64(bins))
			histogram[int(bin)%bins] += vote * (1 - part)
			histogram[(int(bin)+1)%bins] += vote * part
		}
	}
	return histogram
}

func rootSIFTByPixels(p *plane, centreX, centreY float64, cell int) []float32 {
	var values []float64
	var squares, sum float64
	for i := range 16 {
		x, y := float64(i/4)-1.5, float64(i%4)-1.5
		for _, v := range cellByPixels(p, centreX+x*float64(cell), centreY+y*float64(cell), cell, 8, 2*math.Pi) {
			v *= math.Exp(-(x*x + y*y) / 8)
			values, squares = append(values, v), squares+v*v
		}
	}
	for j := range values {
		values[j] = min(values[j], 0.2*math.Sqrt(squares))
		sum += values[j]
	}
	roots := make([]float32, len(values))
	for j, v := range values {
		roots[j] = float32(math.Sqrt(v / sum))
	}
	return roots
}

func TestDenseSIFTIsTheTextbookDescriptorOfEachPatch(t *testing.T) {
	img := waves(1, 91, 83)
	grey := planeByPixels(img)
	simd.EachPath(t, func(t *testing.T) {
		for _, s := range []DenseSIFT{{Patch: 16, Step: 6}, {Patch: 16, Step: 8}, {Patch: 20, Step: 7}, {Patch: 12, Step: 25}, {Patch: 8, Step: 9}} {
			s.Scales = 1
			set := denseSet(t, s, img)
			require.Equal(t, ((91-s.Patch)/s.Step+1)*((83-s.Patch)/s.Step+1), set.Len())
			rows := set.Dense()
			for i, at := range set.Positions {
				want := rootSIFTByPixels(grey, float64(at.X)*91, float64(at.Y)*83, s.Patch/4)
				require.Less(t, simd.SquaredDistance(want, rows.Row(i)), float32(0.04*0.04), "%+v, patch %d", s, i)
			}
		}
	})
}

func meanCosine(a, b feature.Set) float64 {
	return simd.Dot64(a.Dense().Data, b.Dense().Data) / float64(a.Len())
}

func TestDenseSIFTIgnoresResolutionAndLighting(t *testing.T) {
	s := DenseSIFT{Pixels: 120 * 90}
	want := denseSet(t, s, waves(2, 120, 90))
	large := denseSet(t, s, waves(2, 480, 360))
	require.Equal(t, want.Positions, large.Positions)
	require.Greater(t, meanCosine(want, large), 0.99)

	grey, dim := planeByPixels(waves(2, 120, 90)), image.NewGray16(image.Rect(0, 0, 120, 90))
	for i, v := range grey.pix {
		dim.SetGray16(i%120, i/120, color.Gray16{Y: uint16(30000 + 20000*v)})
	}
	require.Greater(t, meanCosine(want, denseSet(t, s, dim)), 0.999)
	require.Less(t, meanCosine(want, denseSet(t, s, waves(3, 120, 90))), 0.7)
}

func TestDenseSIFTScalesAreThoseOfSmallerImages(t *testing.T) {
	all, half := denseSet(t, DenseSIFT{Scales: 3}, waves(4, 160, 140)), denseSet(t, DenseSIFT{Scales: 1}, waves(4, 80, 70))
	first := all.Len() - half.Len()
	require.Equal(t, half.Positions, all.Positions[first:])
	all.Bytes = all.Bytes[first*all.Dim:]
	require.Greater(t, meanCosine(half, all), 0.99)
}

func TestDenseSIFTTakesAnyShapeAndFlatImages(t *testing.T) {
	for _, size := range []image.Point{{1, 1}, {8, 8}, {28, 28}, {1, 700}, {MaxImageSide, 1}, {5000, 17}, {1000, 750}} {
		flat := image.NewGray(image.Rectangle{Max: size})
		for i := range flat.Pix {
			flat.Pix[i] = 201
		}
		set := denseSet(t, DenseSIFT{}, flat)
		require.True(t, set.Len() >= 100 && set.Len() <= 4400, "%d descriptors for %v", set.Len(), size)
		require.Zero(t, simd.MaxAbs(set.Dense().Data), "%v", size)
	}
}

func BenchmarkDenseSIFT(b *testing.B) {
	for _, size := range []image.Point{{256, 256}, {1600, 1200}} {
		img := waves(1, size.X, size.Y)
		b.Run(fmt.Sprint(size.X), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				denseSet(b, DenseSIFT{}, img)
			}
		})
	}
}

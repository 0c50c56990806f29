package vision_test

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/vision"
)

func TestMatchAgreesWithBruteForce(t *testing.T) {
	from, to := detected(t, vision.SIFT{}, spotted(1, sameView, 160, 120)), detected(t, vision.SIFT{}, spotted(1, turnedView(0.6, 30), 200, 200))
	want := map[int]vision.Match{}
	for i := range from.Keypoints {
		var all []vision.Match
		for j := range to.Keypoints {
			all = append(all, vision.Match{From: i, To: j, Distance: math.Sqrt(simd.SquaredDistance64(from.Descriptors.Row(i), to.Descriptors.Row(j)))})
		}
		slices.SortFunc(all, func(a, b vision.Match) int { return cmp.Compare(a.Distance, b.Distance) })
		if other, taken := want[all[0].To]; all[0].Distance < 0.9*all[1].Distance && (!taken || all[0].Distance < other.Distance) {
			want[all[0].To] = all[0]
		}
	}
	got, err := vision.Matcher{Ratio: 0.9}.Match(t.Context(), from, to)
	require.NoError(t, err)
	require.Len(t, got, len(want))
	for _, m := range got {
		require.Equal(t, want[m.To].From, m.From)
		require.InDelta(t, want[m.To].Distance, m.Distance, 1e-5)
	}
}

func TestManyKeypointsAreMatchedWithinCells(t *testing.T) {
	const n, dim = 3000, 24
	from, to, _ := planted(n, n, shifted)
	from.Descriptors, to.Descriptors = marginal.Dense{Data: make([]float32, n*dim), Dim: dim}, marginal.Dense{Data: make([]float32, n*dim), Dim: dim}
	same, err := vision.Matcher{Approximate: true}.Match(t.Context(), from, to) // one cell holds them all
	require.NoError(t, err)
	require.Empty(t, same)

	random := rand.New(rand.NewPCG(3, 0))
	for i := range from.Descriptors.Data {
		from.Descriptors.Data[i] = random.Float32()
		to.Descriptors.Data[i] = from.Descriptors.Data[i] + 0.2*random.Float32() - 0.1
	}
	exact, err := vision.Matcher{}.Match(t.Context(), from, to)
	require.NoError(t, err)
	require.Len(t, exact, n)
	got, err := vision.Matcher{Approximate: true}.Match(t.Context(), from, to)
	require.NoError(t, err)
	right := slices.DeleteFunc(slices.Clone(got), func(m vision.Match) bool { return m.From != m.To })
	require.Greater(t, len(right), n*99/100)
	require.Less(t, len(got)-len(right), n/300)
}

func requireSameMap(t *testing.T, want, got vision.Homography, pixels float64) {
	t.Helper()
	for _, corner := range [][2]float64{{0, 0}, {160, 0}, {0, 120}, {160, 120}} {
		u, v := want.Apply(corner[0], corner[1])
		x, y := got.Apply(corner[0], corner[1])
		require.InDeltaSlice(t, []float64{u, v}, []float64{x, y}, pixels)
	}
}

func TestAlignRecoversTheView(t *testing.T) {
	from := detected(t, vision.SIFT{}, spotted(1, sameView, 160, 120))
	for _, view := range []vision.Homography{turnedView(0.7, 130), {1.1, 0.25, 0, -0.1, 0.8, 40, 0, 0, 1}, {1.2, 0.1, 5, 0, 1.3, 10, 0.002, 0.001, 1}} {
		a, err := vision.Matcher{Perspective: view[6] != 0}.Align(t.Context(), from, detected(t, vision.SIFT{}, spotted(1, view, 200, 200)))
		require.NoError(t, err)
		require.Greater(t, len(a.Inliers), 40)
		requireSameMap(t, view, a.Map, 0.7)
	}
	a, err := vision.Matcher{Ratio: 1}.Align(t.Context(), from, detected(t, vision.SIFT{}, spotted(2, sameView, 160, 120)))
	require.NoError(t, err)
	require.Zero(t, a)
}

// planted returns n matches of random keypoints, of which the first few are moved by move.
func planted(n, inliers int, move func(from *vision.Keypoint) vision.Keypoint) (from, to vision.Features, matches []vision.Match) {
	random := rand.New(rand.NewPCG(7, 0))
	draw := func() vision.Keypoint {
		return vision.Keypoint{X: 800 * random.Float32(), Y: 600 * random.Float32(), Scale: 1 + 3*random.Float32(), Angle: 6 * random.Float32()}
	}
	for i := range n {
		a, b := draw(), draw()
		if i < inliers {
			b = move(&a)
		}
		from.Keypoints, to.Keypoints, matches = append(from.Keypoints, a), append(to.Keypoints, b), append(matches, vision.Match{From: i, To: i})
	}
	from.Descriptors = marginal.Dense{Data: make([]float32, n), Dim: 1}
	to.Descriptors = from.Descriptors
	return from, to, matches
}

func shifted(k *vision.Keypoint) vision.Keypoint {
	return vision.Keypoint{X: k.X + 30, Y: k.Y - 20, Scale: k.Scale, Angle: k.Angle}
}

func TestVerifyFindsAFewInliersAmongMany(t *testing.T) {
	for inliers, m := range map[int]vision.Matcher{20: {Seed: 1}, 48: {Perspective: true}} {
		from, to, matches := planted(400, inliers, shifted)
		a, err := m.Verify(t.Context(), from, to, matches)
		require.NoError(t, err)
		require.Equal(t, matches[:inliers], a.Inliers)
		requireSameMap(t, vision.Homography{1, 0, 30, 0, 1, -20, 0, 0, 1}, a.Map, 1e-2)
		again, err := m.Verify(t.Context(), from, to, matches)
		require.NoError(t, err)
		require.Equal(t, a, again)
	}
}

func TestVerifyRejectsDegenerateMaps(t *testing.T) {
	for name, spoil := range map[string]func(from, to *vision.Keypoint){
		"mirrored":     func(_, to *vision.Keypoint) { to.X, to.Angle = -to.X, math.Pi-to.Angle },
		"crushed":      func(_, to *vision.Keypoint) { to.X, to.Y = to.X/20, to.Y/20 },
		"stretched":    func(_, to *vision.Keypoint) { to.X, to.Y = to.X*3, to.Y/3 },
		"on a line":    func(from, to *vision.Keypoint) { from.Y, to.Y = 50, 50 },
		"at one place": func(from, to *vision.Keypoint) { from.X, from.Y, to.X, to.Y = 1, 2, 3, 4 },
		"wrong angles": func(_, to *vision.Keypoint) { to.Angle++ },
	} {
		from, to, matches := planted(20, 20, func(from *vision.Keypoint) vision.Keypoint {
			to := shifted(from)
			spoil(from, &to)
			return to
		})
		for _, perspective := range []bool{false, true} {
			a, err := vision.Matcher{Perspective: perspective}.Verify(t.Context(), from, to, matches)
			require.NoError(t, err)
			require.Zero(t, a, name)
		}
	}
}

func TestMatcherRefusesMistakes(t *testing.T) {
	from, to, matches := planted(20, 20, shifted)
	for _, m := range []vision.Matcher{{Ratio: 2}, {Tolerance: -1}, {Inliers: 3}, {Inliers: 4, Perspective: true}} {
		_, err := m.Align(t.Context(), from, to)
		require.ErrorIs(t, err, marginal.ErrSetting, m)
	}
	var m vision.Matcher
	a, err := m.Align(t.Context(), vision.Features{}, to)
	require.NoError(t, err)
	require.Zero(t, a)
	_, err = m.Verify(t.Context(), from, to, []vision.Match{{To: 20}})
	require.ErrorIs(t, err, marginal.ErrValue)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = m.Verify(ctx, from, to, matches)
	require.ErrorIs(t, err, context.Canceled)
	_, err = m.Match(t.Context(), from, vision.Features{Keypoints: to.Keypoints[1:], Descriptors: to.Descriptors})
	require.ErrorIs(t, err, marginal.ErrShape)
	to.Keypoints[3].X = float32(math.NaN())
	_, err = m.Match(t.Context(), from, to)
	require.ErrorIs(t, err, marginal.ErrNotFinite)
	_, err = m.Verify(t.Context(), from, to, matches)
	require.ErrorIs(t, err, marginal.ErrNotFinite)
}

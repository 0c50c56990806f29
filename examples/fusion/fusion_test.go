package main

import (
	"fmt"
	"image"
	"image/draw"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal/examples/internal/source"
)

// runOn runs the program and returns the first number of each line, by its last words.
func runOn(t *testing.T, paths ...string) func(name string) float64 {
	t.Helper()
	var w strings.Builder
	require.NoError(t, run(t.Context(), &w, source.Files{}, paths))
	return func(name string) (number float64) {
		before, _, found := strings.Cut(w.String(), "  "+name+"\n")
		require.True(t, found, name)
		_, err := fmt.Sscan(before[strings.LastIndex(before, "\n"):], &number)
		require.NoError(t, err)
		return number
	}
}

func TestFusionBeatsEachDescriptorOfTheBuiltInImages(t *testing.T) {
	if testing.Short() {
		t.Skip("trains on 4,000 images")
	}
	result := runOn(t)
	for _, d := range descriptors {
		require.Greater(t, result(d.name+" alone"), 0.7)
		require.Greater(t, result("fused: learnt weights"), result(d.name+" alone"))
	}
}

// writeView writes 1,000 rows whose one feature is 1.5 times their concept, in unit noise.
func writeView(t *testing.T, name string, concept func(row int) int) string {
	t.Helper()
	return writeFeature(t, name, concept, func(c int) float64 { return 1.5 * float64(c) })
}

func writeFeature(t *testing.T, name string, concept func(row int) int, mean func(concept int) float64) string {
	t.Helper()
	random := rand.New(rand.NewPCG(uint64(len(name)), 0))
	text := []byte("feature,concept\n")
	for row := range 1000 {
		text = fmt.Appendf(text, "%.3f,%d\n", mean(concept(row))+random.NormFloat64(), concept(row))
	}
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, text, 0o666))
	return path
}

func TestOwnViews(t *testing.T) {
	names := []string{"hue.csv", "edge.csv", "sound.csv"} // whose lengths seed their noise
	var paths []string
	for _, name := range names {
		paths = append(paths, writeView(t, name, func(row int) int { return row % 2 }))
	}
	result := runOn(t, paths...)
	for _, name := range names {
		require.Greater(t, min(result("fused: mean"), result("fused: learnt weights")), result(name+" alone")+0.05)
		require.InDelta(t, 1.0/3, result(name), 0.1)
	}

	sorted := writeView(t, "sorted.csv", func(row int) int { return row / 500 })
	require.ErrorContains(t, run(t.Context(), nil, source.Files{}, []string{paths[0], sorted}), `data row 2 is "0" in one and "1" in the other`)
	require.ErrorContains(t, run(t.Context(), nil, source.Files{Data: sorted}, nil), "-view")
}

// Each view tells four concepts apart only in pairs, so alone its MAP is about 1/2.
func TestComplementaryViews(t *testing.T) {
	concept := func(row int) int { return row % 4 }
	result := runOn(t,
		writeFeature(t, "odd.csv", concept, func(c int) float64 { return 8 * float64(c%2) }),
		writeFeature(t, "high.csv", concept, func(c int) float64 { return 8 * float64(c/2) }))
	require.Less(t, max(result("odd.csv alone"), result("high.csv alone")), 0.6)
	require.Greater(t, result("fused: mean"), 0.9)
	require.Greater(t, result("fused: learnt weights"), 0.99)
}

func TestSilhouetteOfAWhiteRightHalf(t *testing.T) {
	img := image.NewGray(image.Rect(0, 0, side, side))
	draw.Draw(img, image.Rect(side/2, 0, side, side), image.White, image.Point{}, draw.Src)
	row := make([]float32, 4*side)
	trace(row, img)
	require.Equal(t, []float32{0.5, 0, 1, 1}, row[:4])
}

package main

import (
	"cmp"
	"context"
	"image"
	"image/color"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/disintegration/imaging"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal/vision"
)

var harderEdits = []edit{
	{"larger", func(m image.Image) image.Image { return imaging.Resize(m, 3*m.Bounds().Dx(), 0, imaging.Lanczos) }},
	{"tilted by 3° and trimmed", func(m image.Image) image.Image { return crop(imaging.Rotate(m, -3, color.Black), 0.85, imaging.Center) }},
	{"tilted by 40°", func(m image.Image) image.Image { return imaging.Rotate(m, 40, color.Black) }},
	{"cropped to a quarter", func(m image.Image) image.Image { return crop(m, 0.5, imaging.Center) }},
	{"mirrored, cropped, framed", func(m image.Image) image.Image { return frame(crop(imaging.FlipH(m), 0.7, imaging.Center)) }},
	{"tilted, cropped, captioned", func(m image.Image) image.Image {
		return caption(crop(imaging.Rotate(m, 8, color.Black), 0.7, imaging.Center))
	}},
}

// share returns that of some images for whose edited copy the default search gives matches that count.
func share(t *testing.T, l library, images vision.Images, e edit, counts func(i int, m match) bool) float64 {
	t.Helper()
	var n atomic.Int64
	require.NoError(t, images.Each(t.Context(), func(i int, img image.Image) error {
		_, matches, err := l.lookUp(t.Context(), img, e, 10, vision.CopyDistance)
		if slices.ContainsFunc(matches, func(m match) bool { return counts(i, m) }) {
			n.Add(1)
		}
		return err
	}))
	return float64(n.Load()) / float64(images.Len())
}

// checkCopies indexes the known images, and edits the first few. It then looks for unrelated
// images, also once they share a caption or a frame with some that are indexed.
func checkCopies(t *testing.T, known, unrelated vision.Images, edited int) {
	t.Helper()
	l := opened(t, filepath.Join(t.TempDir(), "index"))
	require.NoError(t, l.putAll(t.Context(), known))
	first := vision.Loader(edited, known.At)
	for _, e := range slices.Concat(edits, harderEdits) {
		found := share(t, l, first, e, func(i int, m match) bool { return m.ID == int64(i) })
		t.Logf("%-26s %5.1f%% found", e.name, 100*found)
		assert.GreaterOrEqual(t, found, 0.9, e.name)
	}
	for _, e := range []edit{{"unrelated", func(m image.Image) image.Image { return m }}, {"unrelated, same caption", caption}, {"unrelated, same frame", frame}} {
		require.NoError(t, l.putAll(t.Context(), vision.Loader(edited, func(ctx context.Context, i int) (image.Image, error) {
			img, err := known.At(ctx, i)
			if err != nil {
				return nil, err
			}
			return e.apply(img), nil
		})))
		matched := share(t, l, unrelated, e, func(i int, m match) bool {
			t.Logf("%s matches %s at %.3f", unrelated.Name(i), known.Name(int(m.ID)), m.Distance)
			return true
		})
		t.Logf("%-26s %5.1f%% matched", e.name, 100*matched)
		assert.LessOrEqual(t, matched, 0.02, e.name)
	}
}

// The data sets repeat some photographs, mostly as crops. These queries are copies of indexed
// images, and so are not unrelated. The search found the pairs, which are model-labelled from their pictures.
var alreadyCopies = []string{
	"bsd-train400/test_061.png", "Mountain/image_0057.jpg",
}

func TestCopiesAmongPhotographs(t *testing.T) {
	if os.Getenv("MARGINAL_SWEEPS") == "" {
		t.Skip("set MARGINAL_SWEEPS to index 1,500 photographs")
	}
	data := cmp.Or(os.Getenv("MARGINAL_DATA"), "../../../shared/data")
	if _, err := os.Stat(data); err != nil {
		t.Skip(err)
	}
	var paths []string
	for _, pattern := range []string{"scenes15/train/*/*.jpg", "bsd-train400/*.png", "bsd68/*.png"} {
		some, err := filepath.Glob(filepath.Join(data, pattern))
		require.NoError(t, err)
		paths = append(paths, some...)
	}
	require.Greater(t, len(paths), 1600)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	unrelated := slices.DeleteFunc(paths[1500:1600], func(path string) bool {
		return slices.ContainsFunc(alreadyCopies, func(name string) bool { return strings.HasSuffix(filepath.ToSlash(path), name) })
	})
	checkCopies(t, vision.Files(paths[:1500]), vision.Files(unrelated), 20)
}

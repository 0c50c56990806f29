package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/gif"
	"image/png"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/disintegration/imaging"
	"github.com/stretchr/testify/require"
	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"

	"github.com/marginal/marginal/vision"
)

// clouds returns a smooth image that differs with the seed.
func clouds(seed uint64) image.Image {
	random, coarse := rand.New(rand.NewPCG(seed, 0)), image.NewGray(image.Rect(0, 0, 8, 6))
	for i := range coarse.Pix {
		coarse.Pix[i] = uint8(random.IntN(200))
	}
	return imaging.Resize(coarse, 80, 60, imaging.CatmullRom)
}

func asPNG(t *testing.T, img image.Image) []byte {
	t.Helper()
	var file bytes.Buffer
	require.NoError(t, png.Encode(&file, img))
	return file.Bytes()
}

// leaves returns overlapping discs of all sizes, which have the statistics of photographs.
func leaves(seed uint64) image.Image {
	random, img := rand.New(rand.NewPCG(seed, 1)), imaging.New(160, 120, color.Gray{128})
	for i := range 400 {
		x, y, r := random.IntN(160), random.IntN(120), 2+random.IntN(1+240/(4+i/8))
		paint := color.NRGBA{uint8(random.IntN(230)), uint8(random.IntN(230)), uint8(random.IntN(230)), 255}
		for j := range 4 * r * r {
			if dx, dy := j%(2*r)-r, j/(2*r)-r; dx*dx+dy*dy < r*r {
				img.SetNRGBA(x+dx, y+dy, paint)
			}
		}
	}
	return img
}

func opened(t *testing.T, path string) library {
	t.Helper()
	images, err := openLibrary(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, images.Close()) })
	return images
}

func ask(t *testing.T, handler http.Handler, request string, body []byte) *httptest.ResponseRecorder {
	t.Helper()
	method, target, _ := strings.Cut(request, " ")
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), method, target, bytes.NewReader(body)))
	return w
}

func found(t *testing.T, handler http.Handler, query string, file []byte) (ids []int64) {
	t.Helper()
	w := ask(t, handler, "POST /search"+query, file)
	require.Equal(t, http.StatusOK, w.Code, w.Body)
	var got response
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &got))
	require.NotNil(t, got.Matches)
	for _, m := range got.Matches {
		ids = append(ids, m.ID)
	}
	return ids
}

func TestEditedCopiesAreFound(t *testing.T) {
	drawn := func(first, n int) vision.Images {
		return vision.Loader(n, func(_ context.Context, i int) (image.Image, error) { return leaves(uint64(first + i)), nil })
	}
	checkCopies(t, drawn(0, 30), drawn(100, 4), 2)
}

func TestAddReplaceDelete(t *testing.T) {
	images := opened(t, filepath.Join(t.TempDir(), "index"))
	handler, first, other := newHandler(images), asPNG(t, imaging.FlipH(leaves(1))), asPNG(t, clouds(99))
	require.Empty(t, found(t, handler, "", first))
	for id := range uint64(4) {
		require.Equal(t, http.StatusNoContent, ask(t, handler, fmt.Sprint("PUT /images/", id), asPNG(t, leaves(id))).Code)
	}
	require.Equal(t, []int64{1}, found(t, handler, "", first))
	require.Len(t, found(t, handler, "?radius=2&k=3", other), 3)
	require.Empty(t, found(t, handler, "", other))

	require.Equal(t, http.StatusNoContent, ask(t, handler, "PUT /images/1", other).Code)
	require.Empty(t, found(t, handler, "", first))
	require.Equal(t, []int64{1}, found(t, handler, "", other))
	require.Equal(t, http.StatusNoContent, ask(t, handler, "DELETE /images/1", nil).Code)
	require.Empty(t, found(t, handler, "", other))
	require.Equal(t, 3*(1+indexedKeys), images.Len())
}

func TestAnImageWithoutKeypointsIsFoundByItsLayout(t *testing.T) {
	handler, tiny := newHandler(opened(t, filepath.Join(t.TempDir(), "index"))), asPNG(t, imaging.Resize(clouds(1), 5, 4, imaging.Box))
	require.Equal(t, http.StatusNoContent, ask(t, handler, "PUT /images/-1", tiny).Code)
	require.Equal(t, []int64{-1}, found(t, handler, "", tiny))
}

func TestAStretchedCopyIsFoundByItsLayout(t *testing.T) {
	images := opened(t, filepath.Join(t.TempDir(), "index"))
	require.NoError(t, images.putAll(t.Context(), vision.InMemory(leaves(1))))
	require.Equal(t, []int64{0}, found(t, newHandler(images), "", asPNG(t, imaging.Resize(leaves(1), 160, 480, imaging.Linear))))
}

func TestASharedFrameMakesNoCopy(t *testing.T) {
	mounted := func(seed uint64) image.Image {
		return imaging.PasteCenter(imaging.New(240, 200, color.White), imaging.AdjustBrightness(imaging.AdjustContrast(leaves(seed), -60), -30))
	}
	images := opened(t, filepath.Join(t.TempDir(), "index"))
	require.NoError(t, images.putAll(t.Context(), vision.InMemory(mounted(0), mounted(1))))
	layout, err := layoutOf(mounted(1))
	require.NoError(t, err)
	alike, err := images.byLayout(t.Context(), layout, 2, vision.CopyDistance)
	require.NoError(t, err)
	require.Len(t, alike, 2)
	require.Equal(t, []int64{1}, found(t, newHandler(images), "", asPNG(t, mounted(1))))
}

func TestPagesOfOtherTextAreNoCopies(t *testing.T) {
	page := func(seed uint64) image.Image {
		random, img := rand.New(rand.NewPCG(seed, 2)), imaging.New(500, 640, color.White)
		pen := font.Drawer{Dst: img, Src: image.Black, Face: basicfont.Face7x13}
		for y := 60; y < 590; y += 14 {
			for pen.Dot = fixed.P(50, y); pen.Dot.X < fixed.I(450); {
				pen.DrawBytes([]byte{"etaoinshrdlu  "[random.IntN(14)]})
			}
		}
		return img
	}
	images := opened(t, filepath.Join(t.TempDir(), "index"))
	require.NoError(t, images.putAll(t.Context(), vision.InMemory(page(0), page(1))))
	require.Equal(t, []int64{1}, found(t, newHandler(images), "", asPNG(t, imaging.Resize(page(1), 300, 0, imaging.Lanczos))))
}

func TestMistakesAreExplainedAndChangeNothing(t *testing.T) {
	handler, good := newHandler(opened(t, filepath.Join(t.TempDir(), "index"))), asPNG(t, clouds(1))
	ask(t, handler, "PUT /images/1", good)
	var vast bytes.Buffer
	require.NoError(t, gif.Encode(&vast, clouds(1), nil))
	binary.LittleEndian.PutUint32(vast.Bytes()[6:], 60_000<<16|60_000) // the height and width
	for _, c := range []struct {
		request string
		body    []byte
		status  int
		says    string
	}{
		{"GET /", nil, 404, "/search"},
		{"GET /search", nil, 405, "POST"},
		{"POST /images/1", good, 405, "PUT"},
		{"DELETE /images/2", nil, 404, "no image 2"},
		{"PUT /images/cat", good, 400, `"cat" is not an integer`},
		{"POST /search?k=0", good, 400, "k must"},
		{"POST /search?radius=NaN", good, 400, "radius must"},
		{"PUT /images/1", nil, 400, "not a JPEG"},
		{"PUT /images/1", good[:len(good)/2], 400, "png"},
		{"PUT /images/1", asPNG(t, imaging.New(9, 9, image.White)), 422, "blank"},
		{"PUT /images/1", vast.Bytes(), 413, "60000×60000"},
		{"PUT /images/1", asPNG(t, image.NewGray(image.Rect(0, 0, 100_000, 1))), 413, "along a side"},
		{"PUT /images/1", make([]byte, maxBodyBytes+1), 413, "16777216 bytes"},
	} {
		w := ask(t, handler, c.request, c.body)
		require.Equal(t, c.status, w.Code, c.says)
		var failure struct{ Error string }
		require.NoError(t, json.Unmarshal(w.Body.Bytes(), &failure))
		require.Contains(t, failure.Error, c.says)
	}
	require.Equal(t, []int64{1}, found(t, handler, "", good))
}

func TestTrialFindsTheOriginalsAndLeavesAnIndex(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a few seconds")
	}
	var text strings.Builder
	out := t.TempDir()
	require.NoError(t, try(t.Context(), &text, out))
	counts := regexp.MustCompile(`(\d+) of 10`).FindAllStringSubmatch(text.String(), -1)
	require.Len(t, counts, len(edits))
	for _, count := range counts {
		first, err := strconv.Atoi(count[1])
		require.NoError(t, err)
		require.GreaterOrEqual(t, first, 9)
	}
	require.FileExists(t, filepath.Join(out, "duplicates.png"))
	file, err := os.ReadFile(filepath.Join(out, "copy.jpg"))
	require.NoError(t, err)
	require.Equal(t, []int64{0}, found(t, newHandler(opened(t, filepath.Join(out, "duplicates.mrgl"))), "?k=1", file))
}

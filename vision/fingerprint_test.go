package vision_test

import (
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/draw"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/vision"
)

func fingerprinted(t *testing.T, img image.Image) *vision.Fingerprint {
	t.Helper()
	f, err := vision.NewFingerprint(t.Context(), img)
	require.NoError(t, err)
	return f
}

func likeness(t *testing.T, a, b *vision.Fingerprint) vision.Likeness {
	t.Helper()
	l, err := a.Compare(t.Context(), b)
	require.NoError(t, err)
	return l
}

func TestFingerprintsAlignCopies(t *testing.T) {
	original := fingerprinted(t, spotted(1, sameView, 160, 120))
	index, err := knn.Exact{}.Build(t.Context(), original.Keys(1000), nil)
	require.NoError(t, err)
	for _, view := range []vision.Homography{turnedView(0.6, 40), turnedView(1.8, 0), {0, 1, 20, 1, 0, 10, 0, 0, 1}} {
		edited := fingerprinted(t, spotted(1, view, 200, 200))
		l := likeness(t, original, edited)
		require.Less(t, l.Distance, vision.CopyDistance/2)
		require.Equal(t, view[0] == 0, l.Mirrored)
		requireSameMap(t, view, l.Map, 1)
		require.Less(t, likeness(t, edited, original).Distance, vision.CopyDistance/2)

		nearest, err := index.SearchBatch(t.Context(), edited.Keys(1000), 1)
		require.NoError(t, err)
		require.Greater(t, len(slices.DeleteFunc(nearest, func(hits []knn.Hit) bool { return hits[0].Distance > 0.1 })), 7)
	}
}

func TestFingerprintsAlignAViewInPerspective(t *testing.T) {
	view := vision.Homography{1.5, 0.1, 5, 0, 1.5, 10, 0.003, 0.001, 1}
	l := likeness(t, fingerprinted(t, spotted(1, sameView, 160, 120)), fingerprinted(t, spotted(1, view, 200, 200)))
	require.Less(t, l.Distance, vision.CopyDistance/2)
	requireSameMap(t, view, l.Map, 1)
}

func TestOverlayLooksInsideASharedFrame(t *testing.T) {
	framed := func(seed uint64, zoom int) *vision.Fingerprint {
		z, img := float64(zoom), image.NewGray(image.Rect(0, 0, 220*zoom, 180*zoom))
		picture := spotted(seed, vision.Homography{z, 0, 0, 0, z, 0, 0, 0, 1}, 160*zoom, 120*zoom)
		draw.Draw(img, picture.Rect.Add(image.Pt(30, 30).Mul(zoom)), picture, image.Point{}, draw.Src)
		return fingerprinted(t, img)
	}
	original := framed(1, 1)
	distance, ok := original.Overlay(framed(1, 2))
	require.True(t, ok)
	require.Less(t, distance, vision.CopyDistance)
	distance, ok = original.Overlay(framed(2, 1))
	require.True(t, ok)
	require.Greater(t, distance, 0.5)
	for _, blank := range []*vision.Fingerprint{nil, {}, fingerprinted(t, image.NewGray(image.Rect(0, 0, 90, 90)))} {
		_, ok = original.Overlay(blank)
		require.False(t, ok)
	}
}

func TestASharedLogoNeitherMakesNorHidesACopy(t *testing.T) {
	stamped := func(img *image.Gray) *vision.Fingerprint {
		draw.Draw(img, image.Rect(0, 0, 160, 28), spotted(9, sameView, 160, 28), image.Point{}, draw.Src)
		return fingerprinted(t, img)
	}
	original := stamped(spotted(1, sameView, 160, 120))
	require.Greater(t, likeness(t, original, stamped(spotted(2, sameView, 160, 120))).Distance, 4*vision.CopyDistance)
	require.Less(t, likeness(t, original, stamped(spotted(1, vision.Homography{1.1, 0, -20, 0, 1.1, -5, 0, 0, 1}, 160, 120))).Distance, vision.CopyDistance)
	sky := func(grey uint8) *image.Gray {
		return &image.Gray{Pix: slices.Repeat([]uint8{grey}, 160*120), Stride: 160, Rect: image.Rect(0, 0, 160, 120)}
	}
	require.Greater(t, likeness(t, stamped(sky(90)), stamped(sky(200))).Distance, 4*vision.CopyDistance)
	require.Equal(t, vision.Likeness{Distance: 2}, likeness(t, original, fingerprinted(t, image.NewGray(image.Rect(0, 0, 1, 1)))))
}

func TestADetailedSurroundMakesNoCopy(t *testing.T) {
	framed := func(seed uint64) *vision.Fingerprint {
		img := spotted(9, sameView, 160, 120)
		draw.Draw(img, image.Rect(35, 25, 125, 95), spotted(seed, sameView, 160, 120), image.Pt(35, 25), draw.Src)
		return fingerprinted(t, img)
	}
	a, b := framed(1), framed(2)
	require.Greater(t, likeness(t, a, b).Distance, 4*vision.CopyDistance)
	overlay, _ := a.Overlay(b)
	require.Greater(t, overlay, 4*vision.CopyDistance)
}

func TestAStoredFingerprintLasts(t *testing.T) {
	golden, err := os.ReadFile("testdata/keypoints.fingerprint")
	require.NoError(t, err)
	img, err := vision.Read("testdata/keypoints.png", 0)
	require.NoError(t, err)
	var stored vision.Fingerprint
	require.NoError(t, stored.UnmarshalBinary(golden))
	fresh := fingerprinted(t, img)
	require.Less(t, likeness(t, fresh, &stored).Distance, 0.002)
	require.InDeltaSlice(t, stored.Keys(5).Data, fresh.Keys(5).Data, 0.01)

	data, err := fresh.MarshalBinary()
	require.NoError(t, err)
	require.NoError(t, stored.UnmarshalBinary(data))
	require.Equal(t, fresh, &stored)

	body := data[:len(data)-4]
	signed := func(body []byte) []byte {
		return binary.LittleEndian.AppendUint32(slices.Clip(body), crc32.ChecksumIEEE(body))
	}
	damaged := [][]byte{nil, body, signed(nil), signed(body[:100])}
	for at := 3; at < 24; at += 4 { // each field of the header
		spoilt := slices.Clone(body)
		spoilt[at] = 0xff
		damaged = append(damaged, signed(spoilt))
	}
	for _, data := range damaged {
		require.ErrorIs(t, stored.UnmarshalBinary(data), marginal.ErrFormat)
	}
	require.Equal(t, fresh, &stored)
}

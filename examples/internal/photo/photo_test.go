package photo

import (
	"bytes"
	"image"
	"image/jpeg"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOrientationIsFoundAmongOtherSegments(t *testing.T) {
	var plain bytes.Buffer
	require.NoError(t, jpeg.Encode(&plain, image.NewGray(image.Rect(0, 0, 3, 2)), nil))
	app1 := func(s string) string { return "\xff\xe1\x00" + string(rune(len(s)+2)) + s }
	turned := app1("Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00")
	xmp := app1("http://ns.adobe.com/xap/1.0/\x00<x/>")
	for segments, width := range map[string]int{
		"": 3, xmp: 3, app1(turned): 3, turned: 2, turned + xmp: 2, xmp + xmp + turned: 2, xmp + "\xff\xff" + turned: 2,
	} {
		file := []byte("\xff\xd8" + segments + plain.String()[2:])
		img, err := Decode(file, 100)
		require.NoError(t, err)
		require.Equal(t, width, img.Bounds().Dx(), "%q", segments)
		for n := range len(segments) + 8 {
			require.NotPanics(t, func() { exifFirst(file[:n:n]) })
		}
	}
}

// Package photo decodes and shrinks images.
package photo

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"io"

	"github.com/disintegration/imaging"
	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // imaging registers the other formats

	"github.com/marginal/marginal"
)

// maxSide bounds the memory of scaling, which grows with the longer side.
const maxSide = 1 << 16

// Decode reads a BMP, GIF, JPEG, PNG, TIFF or WebP file. A small file can hold a vast
// image, so one of more than maxPixels is refused by its header, as [marginal.ErrTooLarge].
func Decode(file []byte, maxPixels int) (image.Image, error) {
	size, _, err := image.DecodeConfig(bytes.NewReader(file))
	switch {
	case err != nil:
		return nil, err
	case size.Width < 1 || size.Height < 1:
		return nil, fmt.Errorf("%w: the image has no pixels", marginal.ErrEmpty)
	case size.Width > maxPixels/size.Height || max(size.Width, size.Height) > maxSide:
		return nil, fmt.Errorf("%w: %d×%d pixels, want up to %d in all and %d along a side",
			marginal.ErrTooLarge, size.Width, size.Height, maxPixels, maxSide)
	}
	// Cameras store a turned photograph as it was shot, with a note of the turn.
	return imaging.Decode(exifFirst(file), imaging.AutoOrientation(true))
}

// exifFirst repeats a JPEG's Exif segment at its start. Package imaging looks for the
// orientation only in the first APP1 segment, which may hold something else, such as XMP.
func exifFirst(file []byte) io.Reader {
	const startOfImage, app1, startOfScan = "\xff\xd8", 0xe1, 0xda
	rest, isJPEG := bytes.CutPrefix(file, []byte(startOfImage))
	// A segment is 0xff, a marker, a length that counts itself, and data.
	for isJPEG && len(rest) >= 4 && rest[0] == 0xff && rest[1] != startOfScan {
		size := min(2+int(binary.BigEndian.Uint16(rest[2:])), len(rest))
		if rest[1] == 0xff { // a fill byte
			size = 1
		} else if rest[1] == app1 && bytes.HasPrefix(rest[4:], []byte("Exif\x00")) {
			return io.MultiReader(bytes.NewReader(file[:2]), bytes.NewReader(rest[:size]), bytes.NewReader(file[2:]))
		}
		rest = rest[size:]
	}
	return bytes.NewReader(file)
}

// Thumbnail returns a square copy of img, laid on white.
func Thumbnail(img image.Image, side int) *image.RGBA {
	small := image.NewRGBA(image.Rect(0, 0, side, side))
	draw.Draw(small, small.Rect, image.White, image.Point{}, draw.Src)
	draw.BiLinear.Scale(small, small.Rect, img, img.Bounds(), draw.Over, nil)
	return small
}

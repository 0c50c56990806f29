package vision

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/draw"
	_ "image/gif" // registers the format
	"image/jpeg"
	"image/png"
	"io"
	"math"
	"os"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
	_ "golang.org/x/image/webp" // registers the format

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/estimator"
)

// Limits on the size of one image. A small file can hold a vast image, so they are
// checked against its header, before any pixel is decoded.
const (
	DefaultMaxPixels = 1 << 27 // 134 megapixels
	MaxImageSide     = 1 << 16
)

func named(err error) error { return estimator.In("vision", err) }

// Read is [Decode] for a file. Its errors name the file.
func Read(path string, maxPixels int) (image.Image, error) {
	file, err := readFile(path, maxPixels)
	var img image.Image
	if err == nil {
		img, err = file.decode()
	}
	return materialised(img), named(errIn(path, err))
}

// Decode reads a JPEG, PNG, GIF, WebP, BMP or TIFF image, or one of any other format
// that the program has registered with package image. Of an animated GIF or PNG it
// reads the first frame. The image is turned and mirrored as its Exif data say.
//
// An image of more than maxPixels is [marginal.ErrTooLarge], and 0 means
// [DefaultMaxPixels]. A damaged file, or one that is no image, is [marginal.ErrFormat].
// So are a few rare kinds of valid file; others are [marginal.ErrUnsupported].
func Decode(r io.Reader, maxPixels int) (image.Image, error) {
	file, err := readEncoded(r, maxPixels)
	if err != nil {
		return nil, named(err)
	}
	img, err := file.decode()
	return materialised(img), named(err)
}

// errIn puts the name of an image before an error, unless that has it already.
func errIn(name string, err error) error {
	if inPath, ok := errors.AsType[*os.PathError](err); err == nil || ok && inPath.Path == name {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// An encoded image is a file whose header is within the limits.
type encoded struct {
	data   []byte
	format string
	size   image.Point
}

func readFile(path string, maxPixels int) (encoded, error) {
	f, err := os.Open(path)
	if err != nil {
		return encoded{}, err
	}
	defer f.Close()
	return readEncoded(f, maxPixels)
}

// readEncoded reads beyond the header only if that is acceptable.
func readEncoded(r io.Reader, maxPixels int) (encoded, error) {
	seen := &recorder{r: r}
	config, format, err := image.DecodeConfig(seen)
	if err != nil {
		return encoded{}, cmp.Or(seen.err, errDecoding(err))
	}
	size := image.Pt(config.Width, config.Height)
	if err := checkSize(size, maxPixels); err != nil {
		return encoded{}, err
	}
	_, err = seen.data.ReadFrom(r)
	return encoded{seen.data.Bytes(), format, size}, cmp.Or(seen.err, err)
}

// A recorder keeps what is read through it, and the reader's failure, which
// package image would report as an unknown format.
type recorder struct {
	r    io.Reader
	data bytes.Buffer
	err  error
}

func (r *recorder) Read(p []byte) (int, error) {
	n, err := r.r.Read(p)
	r.data.Write(p[:n])
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

func checkSize(size image.Point, maxPixels int) error {
	switch limit := cmp.Or(maxPixels, DefaultMaxPixels); {
	case limit < 0:
		return fmt.Errorf("%w: the limit on pixels is %d", marginal.ErrSetting, limit)
	case size.X < 1 || size.Y < 1:
		return fmt.Errorf("%w: the image has no pixels", marginal.ErrEmpty)
	case size.X > limit/size.Y || max(size.X, size.Y) > MaxImageSide:
		return fmt.Errorf("%w: %d×%d pixels, and the limits are %d in all and %d along a side",
			marginal.ErrTooLarge, size.X, size.Y, limit, MaxImageSide)
	}
	return nil
}

func errDecoding(err error) error {
	switch {
	case errors.Is(err, image.ErrFormat):
		return fmt.Errorf("%w, or one of an unsupported kind: not a JPEG, PNG, GIF, WebP, BMP or TIFF image", marginal.ErrFormat)
	case errors.As(err, new(jpeg.UnsupportedError)), errors.As(err, new(png.UnsupportedError)),
		errors.As(err, new(tiff.UnsupportedError)), errors.Is(err, bmp.ErrUnsupported):
		return fmt.Errorf("%w: %w", marginal.ErrUnsupported, err)
	}
	// The decoders take some valid files for damaged ones, such as progressive JPEGs with
	// restart markers and subsampled colour.
	return fmt.Errorf("%w, or one of an unsupported kind: %w", marginal.ErrFormat, err)
}

func (e encoded) decode() (image.Image, error) {
	if e.format == "webp" && webpChunk(e.data, "ANIM") != nil {
		return nil, fmt.Errorf("%w: an animated WebP image", marginal.ErrUnsupported)
	}
	if err := checkTIFF(e.data); err != nil {
		return nil, err
	}
	img, _, err := image.Decode(bytes.NewReader(e.data))
	if err != nil {
		return nil, errDecoding(err)
	}
	if canvas := (image.Rectangle{Max: e.size}); img.Bounds() != canvas { // a GIF's frame may cover only a part
		whole := image.NewRGBA(canvas)
		draw.Draw(whole, canvas, img, image.Point{}, draw.Src)
		img = whole
	}
	switch e.format {
	case "webp":
		expandVideoRange(img)
	case "tiff":
		correctFax(img, e.data)
	}
	return upright(img, exifOrientation(e.data, e.format)), nil
}

// expandVideoRange corrects the colours of a lossy WebP image. The format has luma from
// 16 to 235 and chroma from 16 to 240 (Rec. 601), and the decoder leaves them so,
// but [image.YCbCr] means JPEG's range of 0 to 255.
func expandVideoRange(img image.Image) {
	if withAlpha, ok := img.(*image.NYCbCrA); ok {
		img = &withAlpha.YCbCr
	}
	if m, ok := img.(*image.YCbCr); ok {
		stretch(m.Y, 16, 0, 255.0/219)
		stretch(m.Cb, 128, 128, 255.0/224)
		stretch(m.Cr, 128, 128, 255.0/224)
	}
}

// stretch maps each sample v to (v − from)·gain + to.
func stretch(samples []uint8, from, to, gain float64) {
	var table [256]uint8
	for v := range table {
		table[v] = uint8(min(max(math.Round((float64(v)-from)*gain+to), 0), 255))
	}
	for i, v := range samples {
		samples[i] = table[v]
	}
}

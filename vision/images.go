package vision

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"image"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/work"
)

// Images is a [marginal.Input] with an image in each row. It holds only the means to
// get them: a step decodes each image when it needs it, on all cores, and drops the
// pixels once it has the descriptor. [Files], [Encoded], [InMemory] and [Loader] make one.
type Images struct {
	// MaxPixels is the limit on the size of each image. 0 means [DefaultMaxPixels].
	MaxPixels int

	source *source
	rows   []int // of the source
}

// A source has either open or load. Its functions take the row before any Subset.
type source struct {
	open func(row, maxPixels int) (encoded, error)
	load func(ctx context.Context, row int) (image.Image, error)
	name func(row int) string
	err  error // in the arguments that made it
}

func newImages(n int, s source) Images {
	if s.name == nil {
		s.name = func(row int) string { return fmt.Sprint("image ", row) }
	}
	return Images{source: &s, rows: array.Range[int](0, n)}
}

// Files returns the images in the named files, which are read as by [Read].
func Files(paths []string) Images {
	paths = slices.Clone(paths)
	return newImages(len(paths), source{
		open: func(row, maxPixels int) (encoded, error) { return readFile(paths[row], maxPixels) },
		name: func(row int) string { return paths[row] },
	})
}

// Encoded returns the images in files that are held in memory, such as uploads. They
// are read as by [Decode], and must not change while the result is in use.
func Encoded(files ...[]byte) Images {
	files = slices.Clone(files)
	return newImages(len(files), source{
		open: func(row, maxPixels int) (encoded, error) { return readEncoded(bytes.NewReader(files[row]), maxPixels) },
	})
}

// InMemory returns images that are already decoded. They must not change while the result is in use.
func InMemory(images ...image.Image) Images {
	images = slices.Clone(images)
	return Loader(len(images), func(_ context.Context, i int) (image.Image, error) { return images[i], nil })
}

// Loader returns n images that load supplies, from an object store or a video, say.
// It is called from several goroutines at once, and may be asked for an image again.
func Loader(n int, load func(ctx context.Context, i int) (image.Image, error)) Images {
	s := source{load: load}
	switch {
	case n < 0:
		s.err = fmt.Errorf("%w: a loader of %d images", marginal.ErrSetting, n)
	case load == nil:
		s.err = fmt.Errorf("%w: the loader is nil", marginal.ErrSetting)
	}
	return newImages(max(n, 0), s)
}

// Len returns the number of images.
func (x Images) Len() int { return len(x.rows) }

// Subset returns the Images of the given rows. It reads none of them.
func (x Images) Subset(rows []int) marginal.Input {
	x.rows = array.Pick(x.rows, rows)
	return x
}

// Validate checks the settings. It reads no image.
func (x Images) Validate() error {
	if x.source != nil && x.source.err != nil {
		return x.source.err
	}
	return checkSize(image.Pt(1, 1), x.MaxPixels)
}

// Name returns what errors call image i: its path, or else its number before any Subset.
func (x Images) Name(i int) string { return x.source.name(x.rows[i]) }

// At returns image i. It panics if i is out of range.
func (x Images) At(ctx context.Context, i int) (img image.Image, err error) {
	if err := cmp.Or(ctx.Err(), named(x.Validate())); err != nil {
		return nil, err
	}
	err = x.use(ctx, i, func(loaded image.Image) error {
		img = materialised(loaded)
		return nil
	})
	return img, err
}

// Each calls do with every image, from several goroutines at once, which makes a
// descriptor of your own a few lines. It stops at the first error, and puts the image's
// name before it. Large files wait for each other, to stay within the context's cap on memory.
func (x Images) Each(ctx context.Context, do func(i int, img image.Image) error) error {
	return x.each(ctx, func(i int, img image.Image) error { return do(i, materialised(img)) })
}

// each is Each without moving the pixels of an [oriented] image.
func (x Images) each(ctx context.Context, do func(i int, img image.Image) error) error {
	if err := x.Validate(); err != nil {
		return named(err)
	}
	// The cap is shared afresh, since do may reserve from the caller's.
	decoding := work.ShareMemory(work.WithMemory(ctx, work.Memory(ctx)), x.Len())
	err := work.For(ctx, x.Len(), func(i int) error {
		return x.use(decoding, i, func(img image.Image) error { return do(i, img) })
	})
	return cmp.Or(ctx.Err(), err)
}

// use calls do with image i, and names the image in any error.
func (x Images) use(ctx context.Context, i int, do func(image.Image) error) error {
	if err := x.visit(ctx, x.rows[i], do); err != nil {
		return named(errIn(x.Name(i), err))
	}
	return nil
}

// decodingBytes is the memory that a pixel takes in the deepest colour model.
const decodingBytes = 8

func (x Images) visit(ctx context.Context, row int, use func(image.Image) error) error {
	if x.source.load != nil {
		img, err := x.source.load(ctx, row)
		if err != nil {
			return err
		}
		if img == nil {
			return fmt.Errorf("%w: the image is nil", marginal.ErrValue)
		}
		if err := checkSize(img.Bounds().Size(), x.MaxPixels); err != nil {
			return err
		}
		return use(img)
	}
	file, err := x.source.open(row, x.MaxPixels)
	if err != nil {
		return err
	}
	release, err := work.Reserve(ctx, decodingBytes*float64(file.size.X)*float64(file.size.Y))
	if err != nil {
		return err
	}
	defer release()
	img, err := file.decode()
	if err != nil {
		return err
	}
	return use(img)
}

// asImages returns x if it is valid images.
func asImages(x marginal.Input) (Images, error) {
	if err := marginal.Validate(x); err != nil {
		return Images{}, named(err)
	}
	images, ok := x.(Images)
	if !ok {
		return Images{}, named(fmt.Errorf("%w: the rows are a %T, want vision.Images", marginal.ErrUnsupported, x))
	}
	return images, nil
}

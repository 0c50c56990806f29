package vision

import (
	"cmp"
	"context"
	"fmt"
	"image"

	"github.com/marginal/marginal"
)

// A descriptor is the settings of a step of this package, which is its own transformer.
type descriptor[D any] interface {
	marginal.Transformer
	// resolved returns the settings with their defaults filled in, if they are valid.
	resolved() (D, error)
}

func errSetting(format string, args ...any) error {
	return fmt.Errorf("%w: %s", marginal.ErrSetting, fmt.Sprintf(format, args...))
}

func checkRange(name string, value, least, most int) error {
	if value < least || value > most {
		return errSetting("%s is %d, want %d to %d", name, value, least, most)
	}
	return nil
}

// prepare checks the arguments of a Transform.
func prepare[D descriptor[D]](ctx context.Context, d D, x marginal.Input) (D, Images, error) {
	d, invalid := d.resolved()
	images, err := asImages(x)
	return d, images, cmp.Or(ctx.Err(), named(invalid), err)
}

// learnNothing is the Learn of a descriptor.
func learnNothing[D descriptor[D]](ctx context.Context, d D, data marginal.Dataset) (marginal.Transformer, error) {
	d, _, err := prepare(ctx, d, data.X)
	if err = cmp.Or(err, named(data.Validate())); err != nil {
		return nil, err
	}
	return d, nil
}

// describeEach returns a row of dim values for each image, and reports progress as the task "images".
func describeEach[T any](ctx context.Context, images Images, dim int, describe func(row []T, img image.Image) error) ([]T, error) {
	rows := make([]T, images.Len()*dim)
	ctx, advance := marginal.StartTask(ctx, "images", images.Len())
	return rows, images.each(ctx, func(i int, img image.Image) error {
		defer advance(1)
		return describe(rows[i*dim:][:dim], img)
	})
}

// describeDense is describeEach for a Transform that gives dense rows.
func describeDense(ctx context.Context, images Images, dim int, describe func(row []float32, img image.Image) error) (marginal.Input, error) {
	rows, err := describeEach(ctx, images, dim, describe)
	if err != nil {
		return nil, err
	}
	return marginal.Dense{Data: rows, Dim: dim}, nil
}

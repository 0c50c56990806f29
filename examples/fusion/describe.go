package main

import (
	"context"
	"errors"
	"image"

	"golang.org/x/image/draw"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/examples/internal/source"
	"github.com/marginal/marginal/vision"
)

const side = 28 // images are described in grey, at about this width and height

var descriptors = []struct {
	name string
	marginal.Transformer
}{
	{"gradients", vision.HOG{Width: side, Height: side, Cell: 7}},
	{"hash", vision.PerceptualHash{Bits: 256}},
	{"silhouette", silhouette{}},
}

// describe returns a view of the images for each descriptor.
func describe(ctx context.Context, items source.Items) (marginal.Views, error) {
	if items.Picture == nil {
		return nil, errors.New("-data must be images; for tables of features, give each file with -view")
	}
	images := vision.Loader(items.Len(), func(_ context.Context, row int) (image.Image, error) { return items.Picture(row) })
	var views marginal.Views
	for _, d := range descriptors {
		x, err := d.Transform(ctx, images)
		if err != nil {
			return nil, err
		}
		views = append(views, marginal.View{Name: d.name, X: x})
	}
	return views, nil
}

// A silhouette shows how to write a descriptor of your own.
type silhouette struct{}

func (silhouette) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	rows := marginal.Dense{Data: make([]float32, x.Len()*4*side), Dim: 4 * side}
	return rows, x.(vision.Images).Each(ctx, func(i int, img image.Image) error {
		grey := image.NewGray(image.Rect(0, 0, side, side))
		draw.Draw(grey, grey.Rect, image.White, image.Point{}, draw.Src)
		if img.Bounds() == grey.Rect {
			draw.Draw(grey, grey.Rect, img, image.Point{}, draw.Over)
		} else {
			draw.BiLinear.Scale(grey, grey.Rect, img, img.Bounds(), draw.Over, nil)
		}
		trace(rows.Row(i), grey)
		return nil
	})
}

// trace sets row to how far each row and column of img runs, from either end, before it
// meets something that differs from the top left corner.
func trace(row []float32, img *image.Gray) {
	const tolerance = 20 // grey levels
	depth := func(x, y, dx, dy int) float32 {
		for n := range side {
			if d := int(img.GrayAt(x+n*dx, y+n*dy).Y) - int(img.Pix[0]); max(d, -d) > tolerance {
				return float32(n) / side
			}
		}
		return 1
	}
	for i := range side {
		copy(row[4*i:], []float32{depth(0, i, 1, 0), depth(side-1, i, -1, 0), depth(i, 0, 0, 1), depth(i, side-1, 0, -1)})
	}
}

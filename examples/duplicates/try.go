package main

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"os"

	"github.com/disintegration/imaging"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/examples/internal/output"
	"github.com/marginal/marginal/examples/internal/photo"
	"github.com/marginal/marginal/examples/internal/picture"
	"github.com/marginal/marginal/examples/internal/source"
	"github.com/marginal/marginal/lsh"
)

const (
	copies = 500 // of each kind
	shown  = 6   // nearest images for each copy in the picture
)

// An edit spoils an image.
type edit struct {
	name       string
	scale      float64
	brightness float64 // to add, in percent of white
	quality    int     // of the JPEG file
}

var edits = []edit{
	{"smaller", 0.75, 0, 95},
	{"larger", 3, 0, 95},
	{"compressed", 1, 0, 30},
	{"brighter", 1, 20, 95},
	{"all at once", 0.75, 20, 30},
}

// apply returns the file of a copy of img.
func (e edit) apply(img image.Image) ([]byte, error) {
	img = imaging.Resize(img, int(e.scale*float64(img.Bounds().Dx())), 0, imaging.Lanczos)
	var file bytes.Buffer
	err := jpeg.Encode(&file, imaging.AdjustBrightness(img, e.brightness), &jpeg.Options{Quality: e.quality})
	return file.Bytes(), err
}

// A gallery is images and their index, in which an ID is a place in the list.
type gallery struct {
	images []image.Image
	index  *lsh.Index
}

func builtInGallery(ctx context.Context) (g gallery, err error) {
	items, _, err := source.Files{}.Load(ctx)
	if err != nil {
		return g, err
	}
	rows := marginal.Dense{Dim: dim}
	for i := range items.Len() {
		img, err := items.Picture(i)
		if err != nil {
			return g, err
		}
		row, err := describe(img)
		if err != nil {
			return g, err
		}
		g.images, rows.Data = append(g.images, img), append(rows.Data, row...)
	}
	g.index, err = settings.Build(ctx, rows, nil)
	return g, err
}

// lookUp returns a copy of an image, followed by the images nearest to that copy.
func (g gallery) lookUp(ctx context.Context, original int, e edit) ([]picture.Tile, error) {
	file, err := e.apply(g.images[original])
	if err != nil {
		return nil, err
	}
	spoilt, err := photo.Decode(file, maxPixels)
	if err != nil {
		return nil, err
	}
	row, err := describe(spoilt)
	if err != nil {
		return nil, err
	}
	hits, err := g.index.Search(ctx, row, shown)
	tiles := []picture.Tile{{Image: spoilt, Caption: e.name}}
	for _, hit := range hits {
		tiles = append(tiles, picture.Tile{Image: g.images[hit.ID], Caption: fmt.Sprintf("%.4f", hit.Distance), Match: hit.ID == int64(original)})
	}
	return tiles, err
}

// try looks for the originals of copies of the built-in images.
func try(ctx context.Context, w io.Writer, out string) error {
	g, err := builtInGallery(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "Copies whose original comes first among %d images of clothes:\n", len(g.images))
	sheet := make([][]picture.Tile, len(edits))
	for i, e := range edits {
		first := 0
		for original := range copies {
			tiles, err := g.lookUp(ctx, original, e)
			if err != nil {
				return err
			}
			if tiles[1].Match {
				first++
			}
			if original == 3*i {
				sheet[i] = tiles
			}
		}
		fmt.Fprintf(w, "  %-12s %d of %d  (size ×%g, brightness +%g%%, JPEG quality %d)\n", e.name, first, copies, e.scale, e.brightness, e.quality)
	}
	return g.leave(w, out, picture.Sheet(sheet, "the original", "another image"))
}

// leave writes the picture, the index and a copy to look for.
func (g gallery) leave(w io.Writer, out string, sheet image.Image) error {
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	drawn, err := picture.Save(out, "duplicates", sheet)
	if err != nil {
		return err
	}
	index, err := output.SaveModel(out, "duplicates.mrgl", g.index)
	if err != nil {
		return err
	}
	query, err := output.Write(out, "copy.jpg", func(w io.Writer) error {
		file, err := edits[len(edits)-1].apply(g.images[0])
		if err == nil {
			_, err = w.Write(file)
		}
		return err
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "\nWrote %s. To serve these images and look for a copy of image 0:\n", drawn)
	fmt.Fprintf(w, "  go run ./examples/duplicates -index %s\n  curl --data-binary @%s http://127.0.0.1:8080/search\n", index, query)
	return nil
}

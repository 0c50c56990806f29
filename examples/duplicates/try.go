package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
	"os"

	"github.com/disintegration/imaging"

	"github.com/marginal/marginal/examples/internal/output"
	"github.com/marginal/marginal/examples/internal/picture"
	"github.com/marginal/marginal/examples/internal/source"
	"github.com/marginal/marginal/vision"
)

const (
	originals = 100
	copies    = 10 // of each kind
	shown     = 5  // nearest images for each copy in the picture
)

// collages returns pictures of 16 built-in images each, since one alone is too small to crop.
func collages(ctx context.Context) (images []image.Image, err error) {
	items, _, err := source.Files{}.Load(ctx)
	if err != nil {
		return nil, err
	}
	const tile, across = 28, 4
	for i := range originals {
		collage := imaging.New(across*tile, across*tile, color.Black)
		for j := range across * across {
			img, err := items.Picture(i*across*across + j)
			if err != nil {
				return nil, err
			}
			collage = imaging.Paste(collage, img, image.Pt(j%across, j/across).Mul(tile))
		}
		images = append(images, collage)
	}
	return images, nil
}

// putAll adds images, on all cores. An ID is a place in the list.
func (l library) putAll(ctx context.Context, images vision.Images) error {
	return images.Each(ctx, func(i int, img image.Image) error {
		d, err := describe(ctx, img)
		if err != nil {
			return err
		}
		return l.put(ctx, int64(i), d)
	})
}

// lookUp returns an edited copy of an image, and what a search for that finds.
func (l library) lookUp(ctx context.Context, img image.Image, e edit, k int, radius float64) (image.Image, []match, error) {
	file, err := e.file(img)
	if err != nil {
		return nil, nil, err
	}
	if img, err = vision.Decode(bytes.NewReader(file), maxPixels); err != nil {
		return nil, nil, err
	}
	d, err := describe(ctx, img)
	if err != nil {
		return nil, nil, err
	}
	matches, err := l.search(ctx, d, k, radius)
	return img, matches, err
}

// try looks for the originals of copies of the built-in images.
func try(ctx context.Context, w io.Writer, out string) (err error) {
	images, err := collages(ctx)
	if err := errors.Join(err, os.MkdirAll(out, 0o777)); err != nil {
		return err
	}
	path, err := output.Write(out, "duplicates.mrgl", func(io.Writer) error { return nil }) // finds a free name
	if err != nil {
		return err
	}
	if err := os.Remove(path); err != nil {
		return err
	}
	l, err := openLibrary(ctx, path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	if err := l.putAll(ctx, vision.InMemory(images...)); err != nil {
		return err
	}

	fmt.Fprintf(w, "Compressed copies whose original is found first among %d collages of clothes:\n", len(images))
	sheet := make([][]picture.Tile, len(edits))
	for i, e := range edits {
		found := 0
		for original := range int64(copies) {
			edited, matches, err := l.lookUp(ctx, images[original], e, shown, 2)
			if err != nil {
				return err
			}
			if matches[0].ID == original && matches[0].Distance <= vision.CopyDistance {
				found++
			}
			if original == int64(i) {
				sheet[i] = []picture.Tile{{Image: edited, Caption: e.name}}
				for _, m := range matches {
					sheet[i] = append(sheet[i], picture.Tile{Image: images[m.ID], Caption: fmt.Sprintf("%.4f", m.Distance), Match: m.ID == original})
				}
			}
		}
		fmt.Fprintf(w, "  %-10s %d of %d\n", e.name, found, copies)
	}

	drawn, err := picture.Save(out, "duplicates", picture.Sheet(sheet, "the original", "another image"))
	if err != nil {
		return err
	}
	query, err := output.Write(out, "copy.jpg", func(w io.Writer) error {
		return imaging.Encode(w, caption(imaging.FlipH(images[0])), imaging.JPEG)
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "\nWrote %s. To serve these images and look for a copy of image 0:\n", drawn)
	fmt.Fprintf(w, "  go run ./examples/duplicates -index %s\n  curl --data-binary @%s http://127.0.0.1:8080/search\n", path, query)
	return nil
}

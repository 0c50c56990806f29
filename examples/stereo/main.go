// Stereo finds the depth of a scene from a rectified pair of pictures, with a Markov random
// field on the grid of pixels. A pixel's label is its disparity: how far to the left it appears in
// the right view. Neighbours pay for differing, but less across an edge in the picture.
//
//	go run ./examples/stereo
//	go run ./examples/stereo -left L.png -right R.png -disparities 64 -out D.png
//
// It writes the left view's disparity times 256 as a 16-bit PNG. Without a pair it makes
// its own, and draws the result beside the truth. It never replaces a file: if D.png
// exists, it writes D-2.png.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/marginal/marginal/examples/internal/output"
	"github.com/marginal/marginal/vision"
)

// unit is the value of a disparity of one pixel in the file, whose 16 bits then hold up to maxDisparities.
const unit, maxDisparities = 256, 256

type options struct {
	left, right, out string
	disparities      int
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("stereo: ")
	var o options
	flag.StringVar(&o.left, "left", "", "image `file` of the left view (default a demonstration)")
	flag.StringVar(&o.right, "right", "", "image `file` of the right view")
	flag.IntVar(&o.disparities, "disparities", 64, "`number` of disparities to try, from 0 on")
	flag.StringVar(&o.out, "out", "", "PNG `file` to write (default disparity.png, or stereo.png for the demonstration)")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("want no arguments, got %q; name the pictures with -left and -right", flag.Arg(0))
	}
	if err := run(context.Background(), os.Stdout, o); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, w io.Writer, o options) error {
	if err := o.check(); err != nil {
		return err
	}
	var result image.Image
	var err error
	if o.left == "" {
		o.out = cmp.Or(o.out, "stereo.png")
		result, err = demonstrate(ctx, w, o.disparities)
	} else {
		o.out = cmp.Or(o.out, "disparity.png")
		result, err = matchFiles(ctx, o)
	}
	if err != nil {
		return err
	}
	path, err := output.Write(filepath.Dir(o.out), filepath.Base(o.out), func(w io.Writer) error { return png.Encode(w, result) })
	if err == nil {
		fmt.Fprintln(w, "Wrote", path)
	}
	return err
}

func (o options) check() error {
	switch {
	case (o.left == "") != (o.right == ""):
		return errors.New("want both -left and -right, or neither")
	case o.disparities < 1 || o.disparities > maxDisparities:
		return fmt.Errorf("-disparities is %d, want 1 to %d", o.disparities, maxDisparities)
	case o.out != "" && !strings.EqualFold(filepath.Ext(o.out), ".png"):
		return fmt.Errorf("-out is %q, want a name that ends in .png", o.out)
	}
	_, err := os.Stat(filepath.Dir(o.out))
	return err
}

func matchFiles(ctx context.Context, o options) (image.Image, error) {
	left, err := vision.Read(o.left, 0)
	if err != nil {
		return nil, err
	}
	right, err := vision.Read(o.right, 0)
	if err != nil {
		return nil, err
	}
	disparity, err := match(ctx, left, right, o.disparities)
	if err != nil {
		return nil, err
	}
	img := image.NewGray16(image.Rectangle{Max: left.Bounds().Size()})
	for i, d := range disparity {
		img.SetGray16(i%img.Rect.Dx(), i/img.Rect.Dx(), color.Gray16{Y: uint16(d * unit)})
	}
	return img, nil
}

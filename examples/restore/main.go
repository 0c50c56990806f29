// Restore takes the noise out of a photograph, or fills holes in it, with the built-in
// Field of Experts.
//
//	go run ./examples/restore
//	go run ./examples/restore -in noisy.png -out clean.png [-sigma 25]
//	go run ./examples/restore -in scratched.jpg -out clean.png -mask mask.png
//
// With no flags it damages a photograph of its own, restores it, and writes restored.png.
// It never replaces a file: if clean.png exists, it writes clean-2.png.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/marginal/marginal/crf/foe"
	"github.com/marginal/marginal/examples/internal/output"
	"github.com/marginal/marginal/examples/internal/progress"
	"github.com/marginal/marginal/vision"
)

type options struct {
	in, out, mask string
	sigma         float64
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("restore: ")
	o := options{sigma: foe.Auto}
	flag.StringVar(&o.in, "in", "", "PNG or JPEG `file` to restore (default a demonstration)")
	flag.StringVar(&o.out, "out", "restored.png", "PNG or JPEG `file` to write")
	flag.StringVar(&o.mask, "mask", "", "`file` that shows the holes to fill, in white on black or on a transparent background")
	flag.Float64Var(&o.sigma, "sigma", o.sigma, "standard `deviation` of the noise, where white is 255 at any depth; -1 estimates it, or with -mask leaves it")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("want no arguments, got %q; name the image with -in", flag.Arg(0))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(progress.Show(ctx, os.Stderr), os.Stdout, o)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, w io.Writer, o options) error {
	asJPEG, err := checkOutput(o.out)
	if err != nil {
		return err
	}
	var result image.Image
	switch {
	case o.sigma != foe.Auto && !(o.sigma >= 0 && o.sigma <= 255):
		return fmt.Errorf("-sigma is %g, want 0 to 255, also for a 16-bit image", o.sigma)
	case o.in != "":
		result, err = restore(ctx, w, o, asJPEG)
	case o.mask != "":
		return errors.New("-mask needs -in")
	default:
		result, err = demonstrate(ctx, w, o.sigma)
	}
	if err != nil {
		return err
	}

	// Encoding is slow, so it ends before the file begins.
	var file bytes.Buffer
	if asJPEG {
		err = jpeg.Encode(&file, result, &jpeg.Options{Quality: 95})
	} else {
		err = png.Encode(&file, result)
	}
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	path, err := output.Write(filepath.Dir(o.out), filepath.Base(o.out), func(w io.Writer) error {
		_, err := file.WriteTo(w)
		return err
	})
	if err != nil {
		return err
	}
	if path != filepath.Clean(o.out) {
		fmt.Fprintln(w, o.out, "exists, and is left as it was")
	}
	fmt.Fprintln(w, "Wrote", path)
	return nil
}

func checkOutput(path string) (asJPEG bool, err error) {
	extension := strings.ToLower(filepath.Ext(path))
	asJPEG = extension == ".jpg" || extension == ".jpeg"
	if !asJPEG && extension != ".png" {
		return false, fmt.Errorf("-out is %q, want a name that ends in .png or .jpg", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return false, fmt.Errorf("the folder of -out: %w", err)
	}
	return asJPEG, nil
}

func restore(ctx context.Context, w io.Writer, o options, asJPEG bool) (image.Image, error) {
	img, err := load(o.in)
	if err != nil {
		return nil, err
	}
	if asJPEG && !fitsJPEG(img) {
		return nil, fmt.Errorf("JPEG would lose the 16 bits or the transparency of %s; end -out in .png", o.in)
	}
	if o.mask != "" {
		mask, err := load(o.mask)
		if err != nil {
			return nil, err
		}
		if img, err = foe.Inpaint(ctx, img, mask); err != nil || o.sigma == foe.Auto {
			return img, err
		}
	}
	if o.sigma == foe.Auto {
		if o.sigma, err = foe.EstimateNoise(ctx, img); err != nil {
			return nil, err
		}
		fmt.Fprintf(w, "The noise is about %.1f in 255; if some remains, give a higher -sigma\n", o.sigma)
	}
	return foe.Denoise(ctx, img, o.sigma)
}

func load(path string) (image.Image, error) { return vision.Read(path, foe.MaxPixels) }

func fitsJPEG(img image.Image) bool {
	switch img := img.(type) {
	case *image.Gray16, *image.RGBA64, *image.NRGBA64:
		return false
	case interface{ Opaque() bool }:
		return img.Opaque()
	}
	return true
}

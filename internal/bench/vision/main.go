// Vision times the descriptors of package vision beside OpenCV's, each on one core.
//
//	micromamba create -p opencv -c conda-forge py-opencv
//	go run ./internal/bench/vision -python opencv/bin/python photo.jpg ...
//
// Both sides start from decoded pixels and use the same settings; decoding has a line of its own.
// A time is the least of several rounds, in microseconds an image. Without -python, only ours is given.
package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"image"
	"image/draw"
	"log"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/vision"
)

//go:embed opencv.py
var peerScript string

const (
	rounds = 5
	batch  = 16 // images in a call
)

func main() {
	log.SetFlags(0)
	python := flag.String("python", "", "`interpreter` that has OpenCV with its img_hash module")
	round := flag.Duration("round", 20*time.Millisecond, "least `duration` of a round")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("name some image files")
	}
	runtime.GOMAXPROCS(1)
	for _, path := range flag.Args() {
		if err := compare(context.Background(), path, *python, *round); err != nil {
			log.Fatal(err)
		}
	}
}

// A task processes so many images in each run. Its name is also the peer's.
type task struct {
	name   string
	images int
	run    func() error
}

func compare(ctx context.Context, path, python string, round time.Duration) error {
	file, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	img, err := vision.Decode(bytes.NewReader(file), 0)
	if err != nil {
		return err
	}
	peer, err := timePeer(ctx, python, path, round)
	if err != nil {
		return err
	}
	fmt.Printf("%s, %d×%d\n%-22s %9s %9s %6s\n", path, img.Bounds().Dx(), img.Bounds().Dy(), "", "ours", "OpenCV", "ratio")
	for _, t := range tasks(ctx, file, img) {
		ours, err := t.time(round)
		if err != nil {
			return err
		}
		fmt.Printf("%-22s %9.1f", t.name, ours)
		if theirs, ok := peer[t.name]; ok {
			fmt.Printf(" %9.1f %6.2f", theirs, theirs/ours)
		}
		if theirs, ok := peer[t.name+", aliased"]; ok {
			fmt.Printf("   (%.1f and %.2f if OpenCV shrinks by sampling, which aliases)", theirs, theirs/ours)
		}
		fmt.Println()
	}
	return nil
}

func tasks(ctx context.Context, file []byte, img image.Image) []task {
	rgba := image.NewRGBA(img.Bounds())
	draw.Draw(rgba, rgba.Rect, img, image.Point{}, draw.Src)
	describe := func(name string, step marginal.Transformer, img image.Image) task {
		x := vision.InMemory(slices.Repeat([]image.Image{img}, batch)...)
		return task{name, batch, func() error {
			out, err := step.Transform(ctx, x)
			sets, onDemand := out.(feature.Sets)
			for i := 0; onDemand && i < batch && err == nil; i++ {
				_, err = sets.At(ctx, i)
			}
			return err
		}}
	}
	return []task{
		describe("dense SIFT", vision.DenseSIFT{}, img),
		describe("HOG 64×64", vision.HOG{}, img),
		describe("HOG 256×256", vision.HOG{Width: 256, Height: 256}, img),
		describe("RGB histogram", vision.ColourHistogram{}, rgba),
		describe("HSV histogram", vision.ColourHistogram{Space: vision.HSV}, rgba),
		describe("perceptual hash", vision.PerceptualHash{}, img),
		{"decoding", 1, func() error {
			_, err := vision.Decode(bytes.NewReader(file), 0)
			return err
		}},
	}
}

func (t task) time(round time.Duration) (microseconds float64, err error) {
	microseconds = math.Inf(1)
	for range rounds {
		images, start := 0, time.Now()
		for ; err == nil && (images == 0 || time.Since(start) < round); images += t.images {
			err = t.run()
		}
		microseconds = min(microseconds, 1e6*time.Since(start).Seconds()/float64(images))
	}
	return microseconds, err
}

func timePeer(ctx context.Context, python, path string, round time.Duration) (microseconds map[string]float64, err error) {
	if python == "" {
		return nil, nil
	}
	command := exec.CommandContext(ctx, python, "-c", peerScript, path, fmt.Sprint(rounds), fmt.Sprint(round.Seconds()))
	command.Stderr = os.Stderr
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", python, err)
	}
	err = json.Unmarshal(out, &microseconds)
	return microseconds, err
}
